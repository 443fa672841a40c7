//! Opening and following pull requests, with stand-ins for the tools. `real_tools` checks the real ones.

use std::fs;

use ramet_test_support::{json, wait_until, write, write_script};

use crate::team::{Team, listed};

const GITHUB: &str = "git@github.example.test:acme/shop.git";

#[test]
fn without_a_pull_request_there_is_a_reason_and_a_link() {
    let team = Team::new().hosted_at(GITHUB);
    let client = team.connect();
    write(client.create("fix/a#1"), "fix.txt", "fix\n");

    let published = client.call("worktree/publish", json!({}));

    assert!(published["notice"].as_str().unwrap().ends_with("gh pr failed: not logged in"), "{published}");
    assert_eq!(published["compareUrl"], "https://github.example.test/acme/shop/compare/main...fix/a%231?expand=1");
}

#[test]
fn an_unknown_forge_may_offer_its_own_link() {
    let team = Team::new();
    write_script(&team.remote, "hooks/post-receive", "echo 'Review it at https://review.example.test/new/fix'");
    let client = team.connect();
    write(client.create("fix"), "fix.txt", "fix\n");

    assert_eq!(client.call("worktree/publish", json!({}))["compareUrl"], "https://review.example.test/new/fix");
}

#[test]
fn a_configured_command_gets_its_context_as_text_and_needs_trust() {
    let team = Team::new();
    let script = r#"printf '%s|' "$@" "$RAMET_REMOTE" "$RAMET_BRANCH" "$RAMET_BASE" "$RAMET_TITLE" "$RAMET_BODY" >~/seen
                    echo 'Opened https://review.example.test/12'"#;
    write_script(&team.sandbox.dir, "bin/review", script);
    let client = team.connect();
    let fix = client.create("fix$(id)");
    write(&team.repo, ".ramet.toml", "[publish]\ncommand = ['review', 'two words']\n");
    team.sandbox.commit(&fix, &[("one.txt", "1\n")]);
    team.sandbox.commit(&fix, &[("two.txt", "2\n")]);
    write(&fix, "three.txt", "3\n");

    client.refused("untrusted", "worktree/publish", json!({}));
    client.call("project/trust", json!({}));

    let url = "https://review.example.test/12";
    assert_eq!(client.call("worktree/publish", json!({})), json!({ "remote": "origin", "url": url }));
    let seen = fs::read_to_string(team.sandbox.dir.join("seen")).unwrap();
    assert_eq!(seen, "two words|origin|fix$(id)|main|Change one.txt|- Change one.txt\n- Change two.txt|");
    assert_eq!(listed(&client, "fix$(id)")["pullRequest"], json!({ "url": url, "number": 12, "state": "open" }));
}

#[test]
fn the_list_answers_first_and_tells_later_of_a_pull_request_opened_elsewhere() {
    let team = Team::new().hosted_at(GITHUB);
    let fix = team.sandbox.dir.join("fix");
    team.git(&team.repo, &["worktree", "add", "--quiet", "../fix"]);
    team.git(&fix, &["push", "--quiet", "origin", "fix"]);
    let url = |number| format!("https://github.example.test/acme/shop/pull/{number}");
    let found = json!([
        { "number": 9, "url": url(9), "state": "OPEN", "isCrossRepository": true, "headRepositoryOwner": { "login": "stranger" } },
        { "number": 8, "url": url(8), "state": "MERGED", "headRefOid": "1".repeat(40) },
        { "number": 7, "url": url(7), "state": "OPEN", "isDraft": true },
    ]);
    team.sandbox.run(&team.sandbox.dir, "mkfifo", &["forge"]);
    write_script(&team.sandbox.dir, "bin/gh", "cat ~/forge");
    let client = team.connect();

    assert!(listed(&client, "fix").get("pullRequest").is_none());
    write(&team.sandbox.dir, "forge", found.to_string());

    client.event("worktree/changed", |_| true);
    wait_until("the pull request", || listed(&client, "fix").get("pullRequest").is_some());
    assert_eq!(listed(&client, "fix")["pullRequest"], json!({ "url": url(7), "number": 7, "state": "draft" }));
}

#[test]
fn the_forge_vouches_for_a_merge_that_git_cannot_see() {
    let team = Team::new().hosted_at(GITHUB);
    let client = team.connect();
    let fix = client.create("fix");
    let head = team.sandbox.commit(&fix, &[("fix.txt", "fix\n")]);
    client.call("worktree/publish", json!({}));
    team.colleague_pushes("main", "refs/heads/main", &[("fix.txt", "fix, reworded while merging\n")]);
    let merged =
        json!([{ "url": "https://github.example.test/acme/shop/pull/7", "state": "MERGED", "headRefOid": head }]);
    write_script(&team.sandbox.dir, "bin/gh", &format!("echo '{merged}'"));

    assert_eq!(client.call("worktree/sweep", json!({ "dryRun": true }))["removed"][0]["branch"], "fix");
    assert_eq!(listed(&client, "fix")["pullRequest"]["state"], "merged");

    team.sandbox.commit(&fix, &[("later.txt", "later\n")]);
    assert_eq!(client.call("worktree/sweep", json!({}))["removed"], json!([]));
}

#[test]
fn from_a_fork_the_branch_goes_to_origin_and_the_pull_request_names_its_owner() {
    let team = Team::new().hosted_at(GITHUB);
    team.git(&team.repo, &["remote", "rename", "origin", "upstream"]);
    team.git(&team.repo, &["remote", "add", "origin", "git@github.example.test:me/shop.git"]);
    let theirs =
        json!([{ "url": "https://github.example.test/acme/shop/pull/1", "headRepositoryOwner": { "login": "acme" } }]);
    let create = r#"echo "$*" >~/seen; echo https://github.example.test/acme/shop/pull/2"#;
    write_script(&team.sandbox.dir, "bin/gh", &format!("if [ $2 = list ]; then echo '{theirs}'; else {create}; fi"));
    let client = team.connect();
    write(client.create("fix"), "fix.txt", "fix\n");

    let published = client.call("worktree/publish", json!({ "title": "T", "body": "B" }));

    assert_eq!(published, json!({ "remote": "origin", "url": "https://github.example.test/acme/shop/pull/2" }));
    let seen = fs::read_to_string(team.sandbox.dir.join("seen")).unwrap();
    assert_eq!(seen, "pr create --title T --body B --head me:fix --base main\n");
}
