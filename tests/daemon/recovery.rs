//! Recovery that comes later than the daemon's start.

use std::fs;

use ramet_test_support::{Sandbox, json, wait_for_exit};

#[test]
fn the_sessions_come_back_with_their_worktree_when_a_repository_is_opened() {
    let mut sandbox = Sandbox::new();
    let (repo, away) = (sandbox.repo(), sandbox.dir.join("away"));
    let mut client = sandbox.connect(&repo);
    let task = client.create("task");
    client.spawn(json!({ "command": ["cat"], "name": "dev" }));
    let mut restorations = 0;
    for step in 1.. {
        client.crash_daemon();
        sandbox.env.insert("RAMET_TEST_CRASH_AT".into(), step.to_string());
        client = sandbox.connect(&repo);
        sandbox.env.remove("RAMET_TEST_CRASH_AT");
        let pid = client.daemon_pid();
        client.begin("worktree/cleanup", json!({ "branch": "task", "force": true }));
        wait_for_exit(pid);

        fs::rename(&repo, &away).unwrap();
        client = sandbox.connect(&sandbox.dir);
        let count_sessions = || client.call("pty/list", json!({}))["sessions"].as_array().unwrap().len();
        let was_ended = count_sessions() == 0;
        fs::rename(&away, &repo).unwrap();
        client.call("worktree/list", json!({ "repo": repo }));
        if !task.exists() {
            break;
        }
        assert_eq!(count_sessions(), 1, "after step {step}");
        restorations += u32::from(was_ended);
    }
    assert!(restorations > 0);
}
