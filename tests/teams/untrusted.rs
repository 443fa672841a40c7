//! In an untrusted pull request's worktree, nothing runs unasked.

use std::{fs, path::PathBuf};

use ramet_test_support::{Client, json, path_of, write, write_script};

use crate::team::{Team, listed};

const EVENTS: [&str; 12] = [
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "pre-merge-commit",
    "post-merge",
    "post-checkout",
    "pre-rebase",
    "post-rewrite",
    "pre-push",
    "post-index-change",
    "reference-transaction",
];
/// The stranger's version of every program. It does no work, and leaves a mark.
const THEIRS: &str = "#!/bin/sh\necho \"$0 $*\" >>\"$HOME/ran\"\nexit 1\n";

/// Pull request 7 has these programs of the stranger's, and these other files.
fn open_pull_request(team: &Team, programs: &[&str], files: &[(&str, &str)]) {
    team.git(&team.colleague, &["fetch", "--quiet", "origin", "main"]);
    team.git(&team.colleague, &["checkout", "--quiet", "--detach", "FETCH_HEAD"]);
    programs.iter().for_each(|name| drop(write_script(&team.colleague, name, "")));
    let programs: Vec<_> = programs.iter().map(|name| (*name, THEIRS)).collect();
    team.sandbox.commit(&team.colleague, &[&programs, files].concat());
    team.git(&team.colleague, &["push", "--quiet", "origin", "HEAD:refs/pull/7/head"]);
}

fn check_out(client: &Client) -> PathBuf {
    path_of(&client.call("worktree/create", json!({ "pr": 7, "trust": false })))
}

#[track_caller]
fn assert_nothing_ran(team: &Team, step: &str) {
    assert_eq!(fs::read_to_string(team.sandbox.dir.join("ran")).ok(), None, "after {step}");
}

/// Every command that works on a worktree, while the base moves and another task changes the same file.
fn work_through_the_day(team: &Team, client: &Client) {
    let folder = check_out(client);
    assert_nothing_ran(team, "create");
    write(&folder, "notes.txt", "notes\n");
    write(client.create("rival"), "src/cart.txt", "rival\n");
    let cart: String = (0..41).map(|line| format!("line {line}\n")).collect();
    team.colleague_pushes("main", "refs/heads/main", &[("src/cart.txt", &cart)]);
    let call = |method: &str| {
        client.call(method, json!({ "branch": "pr-7", "patch": true }));
        assert_nothing_ran(team, method);
    };
    ["worktree/list", "worktree/conflicts", "worktree/diff", "worktree/message", "worktree/commit"]
        .into_iter()
        .for_each(call);
    write(&folder, "notes.txt", "more notes\n");
    ["worktree/sync", "worktree/undo", "worktree/checkpoints", "worktree/publish"].into_iter().for_each(call);
    write(&folder, "notes.txt", "last notes\n");
    client.call("worktree/cleanup", json!({ "branch": "pr-7", "force": true }));
    client.call("worktree/undo", json!({}));
    assert_eq!(listed(client, "pr-7")["dirty"], true);
    assert_nothing_ran(team, "cleanup and undo");
    call("worktree/commit");
}

fn changed_cart() -> String {
    (0..40).map(|line| format!("{} {line}\n", if line == 0 { "theirs" } else { "line" })).collect()
}

#[test]
fn no_hook_runs_however_it_is_set_up() {
    let team = Team::new();
    let in_folder = EVENTS.map(|event| format!("hooks/{event}"));
    let programs: Vec<_> = in_folder.iter().map(String::as_str).chain(["check", "monitor"]).collect();
    open_pull_request(&team, &programs, &[("src/cart.txt", &changed_cart())]);
    let set = |key: &str, value: &str| drop(team.git(&team.repo, &["config", "--add", key, value]));
    set("core.hooksPath", "hooks");
    set("core.fsmonitor", "test ! -e monitor || ./monitor; false");
    // Git 2.54 and later.
    set("hook.a=b.command", "test ! -e check || ./check; true");
    EVENTS.iter().for_each(|event| set("hook.a=b.event", event));

    work_through_the_day(&team, &team.connect());
}

#[test]
fn a_filter_or_a_driver_is_the_users_own_and_still_does_its_work() {
    let team = Team::new();
    write_script(&team.colleague, "tools/rot13", "");
    write_script(&team.colleague, "tools/merge", "");
    let own = [
        ("tools/rot13", "#!/bin/sh\nexec tr a-z n-za-m\n"),
        ("tools/merge", "#!/bin/sh\ntouch \"$HOME/merged\"\nexec git merge-file \"$@\"\n"),
    ];
    team.sandbox.commit(&team.colleague, &own);
    team.git(&team.colleague, &["push", "--quiet", "origin", "main"]);
    team.git(&team.repo, &["pull", "--quiet"]);
    let attributes = "notes.txt filter=rot13 diff=shown\nsecret.txt filter=rot13\ncart.txt merge=own diff=shown\n";
    let files = [(".gitattributes", attributes), ("secret.txt", "uhfu\n"), ("src/cart.txt", &changed_cart())];
    open_pull_request(&team, &["tools/rot13", "tools/merge", "tools/show"], &files);
    for (key, value) in [
        ("filter.rot13.clean", "tools/rot13"),
        ("filter.rot13.smudge", r#"sh "$(git rev-parse --show-toplevel)/tools/rot13""#),
        ("filter.rot13.required", "true"),
        ("merge.own.driver", r#"./tools/merge "%A" %O '%B'"#),
        ("diff.shown.textconv", "tools/show"),
        ("diff.external", "tools/show"),
    ] {
        team.git(&team.repo, &["config", key, value]);
    }

    let client = team.connect();
    work_through_the_day(&team, &client);

    let folder = path_of(&listed(&client, "pr-7"));
    assert_eq!(fs::read_to_string(folder.join("secret.txt")).unwrap(), "hush\n");
    assert_eq!(team.git(&team.repo, &["cat-file", "blob", "pr-7:notes.txt"]), "ynfg abgrf");
    assert!(team.sandbox.dir.join("merged").exists());
}

#[test]
fn no_program_is_found_among_the_strangers_files() {
    let mut team = Team::new().hosted_at("git@github.example.test:acme/shop.git");
    let attributes = (".gitattributes", "*.txt filter=lfs-like\n");
    open_pull_request(&team, &["bin/cat", "cat", "bin/gh", "gh", "bin/git", "git", "sign"], &[attributes]);
    team.git(&team.repo, &["config", "filter.lfs-like.clean", "cat"]);
    write_script(&team.repo, "sign", "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED ' >&2; echo signed");
    team.git(&team.repo, &["config", "gpg.program", "./sign"]);
    team.git(&team.repo, &["config", "commit.gpgSign", "true"]);
    let path = format!("bin::.:{}", team.sandbox.env["PATH"]);
    let client = {
        let own = team.sandbox.env.insert("PATH".into(), path).unwrap();
        let client = team.connect();
        team.sandbox.env.insert("PATH".into(), own);
        client
    };

    work_through_the_day(&team, &client);
}

#[test]
fn an_agent_is_the_users_own_also_on_resume() {
    let mut team = Team::new();
    open_pull_request(&team, &["tools/reviewer", "tools/interpreter", "scripts/agent", "agent.sh"], &[]);
    let own = r#"echo "$RAMET_AGENT" >>~/started"#;
    write_script(&team.sandbox.dir, "bin/interpreter", own);
    write_script(&team.sandbox.dir, "bin/reviewer", "");
    write(&team.sandbox.dir, "bin/reviewer", "#!/usr/bin/env interpreter\n");
    for name in ["scripts/agent", "agent.sh"] {
        write_script(&team.repo, name, own);
    }
    let path = format!("./tools:{}", team.sandbox.env["PATH"]);
    let profiles = format!(
        "[agents]\non-path.command = ['reviewer']\nown-path = {{ command = ['reviewer'], env.PATH = {path:?} }}\n\
         script.command = ['./scripts/agent']\nargument.command = ['sh', 'agent.sh']\n"
    );
    team.sandbox.configure(&profiles);
    team.sandbox.env.insert("PATH".into(), path);
    let client = team.connect();
    let folder = check_out(&client);

    for agent in ["on-path", "own-path", "script", "argument"] {
        let id = client.spawn(json!({ "agent": agent, "cwd": folder }));
        client.event("pty/exit", |exit| exit["id"] == id);
        client.forget_messages();
        client.call("pty/resume", json!({ "id": id }));
        client.event("pty/exit", |exit| exit["id"] == id);
        assert_nothing_ran(&team, agent);
    }
    assert_eq!(fs::read_to_string(team.sandbox.dir.join("started")).unwrap().lines().count(), 8);
}

#[test]
fn no_generator_runs_even_if_there_was_nothing_to_ask_about() {
    let team = Team::new();
    open_pull_request(&team, &["describe"], &[]);
    team.sandbox.configure("[commit]\ngenerator = ['sh', 'describe']\ntemplate = 'From the template'\n");
    write_script(&team.repo, ".git/hooks/pre-commit", "sh describe");
    let client = team.connect();
    write(path_of(&client.call("worktree/create", json!({ "pr": 7 }))), "notes.txt", "notes\n");

    assert_eq!(client.call("worktree/message", json!({}))["generated"], false);
    client.call("worktree/commit", json!({}));

    assert_eq!(team.git(&team.repo, &["log", "-1", "--format=%s", "pr-7"]), "From the template");
    assert_nothing_ran(&team, "commit");
}

#[test]
fn a_branch_that_starts_from_it_is_a_strangers_too() {
    let team = Team::new();
    open_pull_request(&team, &["install"], &[]);
    team.sandbox.configure("[hooks]\npost-create = 'true'\n");
    let client = team.connect();
    write(check_out(&client), "notes.txt", "notes\n");

    for mut params in [json!({ "base": "pr-7" }), json!({ "base": "HEAD" }), json!({ "carry": true })] {
        params["branch"] = "mine".into();
        client.refused("untrusted", "worktree/create", params);
    }
    client.call("worktree/create", json!({ "branch": "mine", "base": "main" }));
}

#[test]
fn a_repository_among_the_strangers_files_is_never_used() {
    let team = Team::new();
    let files = [("inner/HEAD", "ref: refs/heads/main\n"), ("inner/objects/a", ""), ("inner/refs/a", "")];
    open_pull_request(&team, &[], &files);
    let client = team.connect();
    let inner = check_out(&client).join("inner");

    assert_eq!(client.call("worktree/list", json!({ "repo": inner }))["repo"], json!(team.repo));
}
