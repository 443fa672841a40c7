use std::{fs, path::Path};

use ramet_test_support::{Client, Sandbox, json, write_script};

const TRAILERS: &str = "--format=%s:%(trailers:key=Co-authored-by,valueonly,separator=%x2c)";
const RAMET: &str = "ramet <noreply@ramet.invalid>";

fn run(client: &Client, agent: Option<&str>, script: &str) -> i64 {
    let session = client.spawn(json!({ "command": ["bash", "-ec", script], "agent": agent }));
    client.event("pty/exit", |exit| exit["id"] == session)["code"].as_i64().unwrap()
}

fn last(sandbox: &Sandbox, repo: &Path) -> String {
    sandbox.git(repo, &["log", "-1", TRAILERS])
}

#[test]
fn only_an_agents_own_commits_get_the_trailer_and_only_once() {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo();
    let client = sandbox.connect(&repo);
    run(&client, Some("claude"), "git commit --allow-empty -m Off");
    assert_eq!(last(&sandbox, &repo), "Off:");

    sandbox.configure("commit.attribution = true");
    run(
        &client,
        Some("claude"),
        "git commit --allow-empty --no-verify -m Agent; git commit --allow-empty --amend -C HEAD",
    );
    assert_eq!(last(&sandbox, &repo), format!("Agent:{RAMET}"));
    run(&client, Some("claude"), "GIT_EDITOR='echo Edited >' git commit --allow-empty");
    assert_eq!(last(&sandbox, &repo), format!("Edited:{RAMET}"));
    run(&client, None, "echo new > file; git add file; git commit -m User");
    assert_eq!(last(&sandbox, &repo), "User:");
    assert_eq!(
        run(&client, Some("claude"), "git rebase --force-rebase HEAD~; git reset --hard HEAD~; git cherry-pick @{1}"),
        0
    );
    assert_eq!(last(&sandbox, &repo), "User:");
}

#[test]
fn the_users_hooks_still_run_and_refuse() {
    let sandbox = Sandbox::new();
    sandbox.configure("commit.attribution = true");
    let repo = sandbox.repo();
    write_script(&repo, ".git/hooks/prepare-commit-msg", r#"sed -i.old '1s/^/[T-1] /' "$1""#);
    let client = sandbox.connect(&repo);
    run(&client, Some("codex"), "git commit --allow-empty -m Work");
    assert_eq!(last(&sandbox, &repo), format!("[T-1] Work:{RAMET}"));

    write_script(&repo, ".husky/pre-commit", "exit 1");
    sandbox.git(&repo, &["config", "core.hooksPath", ".husky"]);
    let config = fs::read(repo.join(".git/config")).unwrap();
    assert_eq!(run(&client, Some("codex"), "cd src; git commit --allow-empty -m Refused"), 1);
    assert_eq!(fs::read(repo.join(".git/config")).unwrap(), config);
}

#[test]
fn a_commit_by_ramet_gets_the_trailer() {
    let sandbox = Sandbox::new();
    sandbox.configure("commit.attribution = true");
    let repo = sandbox.repo();
    let client = sandbox.connect(&repo);
    ramet_test_support::write(client.create("task"), "new.txt", "new\n");
    client.call(
        "worktree/merge",
        json!({ "branch": "task", "message": "Add it\n\nSigned-off-by: Test <test@example.com>" }),
    );
    assert_eq!(last(&sandbox, &repo), format!("Add it:{RAMET}"));
    assert_eq!(sandbox.git(&repo, &["log", "-1", "--format=%(trailers)"]).lines().count(), 2);
}

#[test]
fn an_agent_that_merges_runs_the_users_hooks_through_the_stand_ins() {
    let sandbox = Sandbox::new();
    sandbox.configure("commit.attribution = true");
    let repo = sandbox.repo();
    let client = sandbox.connect(&repo);
    sandbox.commit(client.create("task"), &[("new.txt", "new\n")]);
    sandbox.commit(&repo, &[("theirs.txt", "theirs\n")]);
    write_script(&repo, ".git/hooks/prepare-commit-msg", r#"sed -i.old '1s/^/[T-1] /' "$1""#);
    assert_eq!(run(&client, Some("claude"), "ramet merge task --yes"), 0);
    assert_eq!(last(&sandbox, &repo), format!("[T-1] Merge branch 'task':{RAMET}"));
}
