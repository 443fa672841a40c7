//! What a hook leaves running goes on, and holds nothing up.

use ramet_test_support::{json, wait_for_exit, write, write_script};

use crate::{message_with, shop, written};

/// Waits for `~/go`, prints more than a pipe or a terminal holds, and then writes the file that it is named.
const JOB: &str = "set -e; until [ -e ~/go ]; do sleep 0.05; done; seq 100000; seq 100000 >&2; echo done > ~/$1";

#[test]
fn jobs_outlive_their_hooks_and_the_daemon_and_can_still_print() {
    let (sandbox, repo) = shop();
    write_script(&sandbox.dir, "bin/job", JOB);
    let (ramets, gits) = (["post-create", "pre-merge", "pre-remove"], ["post-checkout", "post-commit", "post-merge"]);
    sandbox.configure(&ramets.map(|hook| format!("hooks.{hook} = 'cd; job {hook} &'\n")).concat());
    gits.iter().for_each(|hook| drop(write_script(&repo, &format!(".git/hooks/{hook}"), &format!("cd; job {hook} &"))));
    let client = sandbox.connect(&repo);
    for (count, branch) in ["kept", "merged", "removed"].into_iter().enumerate() {
        client.create(branch);
        client.wait("the set-up", |inbox| inbox.heard("pty/exit").nth(count).map(drop));
    }
    write(sandbox.dir.join("shop.worktrees/merged"), "README.md", "changed\n");
    client.call("worktree/merge", json!({ "branch": "merged", "message": "Change" }));
    client.call("worktree/cleanup", json!({ "branch": "removed" }));
    let daemon = client.daemon_pid();
    assert!(sandbox.ramet(&repo, &["stop", "--yes"]).status.success());
    wait_for_exit(daemon);

    write(&sandbox.dir, "go", "");
    for hook in ramets.into_iter().chain(gits) {
        assert_eq!(written(&sandbox, hook), "done");
    }
}

#[test]
fn a_job_that_floods_a_git_hooks_output_holds_nothing_up() {
    let (sandbox, repo) = shop();
    write_script(&repo, ".git/hooks/post-checkout", "yes &");
    sandbox.connect(&repo).create("task");
}

#[test]
fn a_set_ups_job_ends_with_its_task_and_is_named() {
    let (sandbox, repo) = shop();
    sandbox.configure("hooks.post-create = '''perl -e '$| = 1; print qq($$\\n); sleep' > ~/pid &'''\n");
    let client = sandbox.connect(&repo);
    client.create("task");
    client.event("pty/exit", |exit| exit["code"] == 0);
    let job = written(&sandbox, "pid");
    client.call("worktree/cleanup", json!({ "branch": "task" }));
    assert_eq!(message_with(&client, "Ended"), format!("Ended perl (process {job})."));
}
