//! Trust follows a stranger's commits, under whatever name they are checked out.

use std::path::PathBuf;

use ramet_test_support::{Client, Value, json, path_of, write};

use crate::team::{Team, listed};

/// A team that copies a secret into trusted worktrees, and its untrusted checkout of pull request 7 for `target`.
fn checked_out(target: &str) -> (Team, Client, PathBuf) {
    let team = Team::new();
    write(&team.repo, ".worktreeinclude", ".env\n");
    write(&team.repo, ".git/info/exclude", ".env\n.worktreeinclude\n");
    write(&team.repo, ".env", "TOKEN=1\n");
    team.colleague_pushes("main", &format!("refs/heads/{target}"), &[("ours.txt", "ours\n")]);
    team.colleague_pushes(target, "refs/pull/7/head", &[("theirs.txt", "theirs\n")]);
    team.colleague_pushes("refs/pull/7/head", "refs/pull/7/head", &[("more.txt", "more\n")]);
    let details = json!({ "number": 7, "url": "https://example.test/7", "baseRefName": target });
    write(&team.sandbox.dir, "bin/gh", format!("#!/bin/sh\necho '{details}'\n"));
    let client = team.connect();
    let folder = path_of(&client.call("worktree/create", json!({ "pr": 7, "trust": false })));
    (team, client, folder)
}

fn gets_secret(client: &Client, params: Value) -> bool {
    path_of(&client.call("worktree/create", params)).join(".env").exists()
}

fn clean_up(client: &Client, branch: &str) {
    client.call("worktree/cleanup", json!({ "branch": branch, "force": true }));
}

#[test]
fn no_other_name_makes_them_trusted() {
    let (team, client, folder) = checked_out("main");
    let refused = |params| drop(client.refused("untrusted", "worktree/create", params));
    team.git(&team.repo, &["branch", "copy", "pr-7"]);
    refused(json!({ "branch": "copy" }));
    assert!(!gets_secret(&client, json!({ "branch": "derived", "base": "pr-7", "trust": false })));
    team.sandbox.commit(path_of(&listed(&client, "derived")), &[("mine.txt", "mine\n")]);
    clean_up(&client, "derived");
    team.git(&team.repo, &["push", "--quiet", "origin", "pr-7:pushed"]);
    team.git(&folder, &["branch", "--move", "renamed"]);
    clean_up(&client, "renamed");

    for branch in ["copy", "derived", "renamed", "pushed"] {
        refused(json!({ "branch": branch }));
    }
    for base in ["refs/heads/copy", "copy~0", "copy~1", "origin/pushed", &team.tip(&team.repo, "copy")] {
        refused(json!({ "branch": "mine", "base": base }));
    }
    assert!(gets_secret(&client, json!({ "branch": "mine", "base": "copy~2" })));
}

#[test]
fn nor_does_rewriting_them_in_the_untrusted_worktree() {
    let (team, client, folder) = checked_out("main");
    team.git(&folder, &["reset", "--quiet", "--soft", "origin/main"]);
    team.git(&folder, &["commit", "--quiet", "--message", "Squashed"]);
    team.git(&folder, &["branch", "squashed"]);
    clean_up(&client, "pr-7");

    client.refused("untrusted", "worktree/create", json!({ "branch": "squashed" }));
}

#[test]
fn they_are_trusted_once_approved_or_merged() {
    let (team, client, _) = checked_out("main");
    assert!(gets_secret(&client, json!({ "branch": "approved", "base": "pr-7~1", "trust": true })));
    assert!(gets_secret(&client, json!({ "branch": "next", "base": "approved" })));
    client.refused("untrusted", "worktree/create", json!({ "branch": "whole", "base": "pr-7" }));

    team.git(&team.repo, &["push", "--quiet", "origin", "pr-7:main"]);
    assert!(gets_secret(&client, json!({ "branch": "whole", "base": "pr-7" })));
}

#[test]
fn the_branch_that_a_pull_request_is_for_stays_the_teams() {
    let (_team, client, _) = checked_out("release");
    assert!(!gets_secret(&client, json!({ "branch": "derived", "base": "pr-7~0", "trust": false })));

    assert!(gets_secret(&client, json!({ "branch": "fix", "base": "origin/release" })));
}

#[test]
fn any_branch_can_be_checked_out_without_trust() {
    let (team, client, _) = checked_out("main");
    team.colleague_pushes("main", "refs/heads/unknown", &[("unknown.txt", "?\n")]);
    for branch in ["new", "unknown"] {
        assert!(!gets_secret(&client, json!({ "branch": branch, "trust": false })));
    }
    clean_up(&client, "unknown");

    team.sandbox.configure("[worktree]\nbranch-prefix = 'me/'\n");
    let said = team.sandbox.ramet(&team.repo, &["new", "again", "--base", "origin/unknown"]).stderr;
    assert!(String::from_utf8_lossy(&said).contains("--no-trust"));
}
