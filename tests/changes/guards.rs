//! Sessions, unsaved buffers, git operations in progress, and the `pre-merge` and `pre-remove` hooks.

use ramet_test_support::{FAKE_AGENT, Value, is_alive, json, wait_until, write};

use crate::project::{Project, of_task, read};

fn sessions(project: &Project) -> Vec<Value> {
    project.client.call("pty/list", json!({}))["sessions"].as_array().unwrap().clone()
}

#[test]
fn a_running_job_is_named_and_undo_brings_its_session_back_as_interrupted() {
    let project = Project::new();
    let task = project.busy_task();
    let shell = project.client.spawn(json!({ "cwd": task }));
    project.client.type_in(&shell, "sh -c 'echo $((6 * 7)); exec sleep 600'\r");
    project.client.expect_output(&shell, "42");
    assert!(project.refused("busy", "merge", json!({})).message.contains("sleep"));
    let pid = project.client.session(&shell)["pid"].as_u64().unwrap();
    project.client.call("queue/add", json!({ "id": shell, "text": "echo later" }));
    project.task("merge", json!({ "force": true }));
    assert!(!is_alive(pid) && sessions(&project).is_empty());
    project.undo();
    assert_eq!(project.client.session(&shell)["state"], "interrupted");
    let queue = project.client.call("queue/list", json!({ "id": shell }));
    assert_eq!((&queue["items"][0]["text"], &queue["paused"]), (&json!("echo later"), &json!(true)));
    assert_eq!(project.client.call("pty/resume", json!({ "id": shell }))["cwd"], json!(task));
}

#[test]
fn work_is_not_carried_away_from_an_agent_in_its_turn() {
    let project = Project::new();
    write(&project.main, "begun.txt", "half\n");
    let agent = json!({ "cwd": project.main, "command": [FAKE_AGENT], "agent": "aider", "prompt": "hold" });
    let id = project.client.spawn(agent);
    project.client.event("pty/state", |change| change["id"] == id && change["state"] == "working");
    project.client.refused("busy", "worktree/create", json!({ "branch": "elsewhere", "carry": true }));
    assert!(project.main.join("begun.txt").exists());
}

#[test]
fn an_agent_may_merge_its_own_worktree_and_hears_the_outcome() {
    let project = Project::new();
    let task = project.busy_task();
    let session = project.client.spawn(json!({ "cwd": task }));
    project.client.type_in(&session, "ramet merge --yes; echo code=$?\r");
    project.client.expect_output(&session, "code=0");
    assert!(!task.exists() && project.main.join("both.txt").exists());
    wait_until("its session to end", || sessions(&project).is_empty());
}

#[test]
fn unsaved_buffers_stop_merge_cleanup_and_commit() {
    let project = Project::new();
    let task = project.create("task");
    let uri = format!("file://{}/README.md", task.display());
    let document = json!({ "uri": uri, "languageId": "text", "version": 1, "text": "unsaved\n" });
    project.client.notify("textDocument/didOpen", json!({ "textDocument": document }));
    project.refused("unsavedBuffers", "commit", json!({}));
    write(&task, "#README.md#", "as Emacs leaves it\n");
    for method in ["merge", "cleanup", "commit"] {
        assert_eq!(project.refused("unsavedBuffers", method, json!({})).paths, ["README.md"]);
    }
    project.task("cleanup", json!({ "force": true }));
}

#[test]
fn a_rebase_or_merge_that_ramet_did_not_start_is_never_touched() {
    let project = Project::new();
    let task = project.conflicting_task();
    for (worktree, operation, other) in
        [(&task, "rebase", "main"), (&task, "merge", "main"), (&project.main, "merge", "task")]
    {
        assert!(!project.command(worktree, "git").args([operation, other]).output().unwrap().status.success());
        let methods = if *worktree == task { &["merge", "cleanup", "commit", "sync"][..] } else { &["merge"] };
        for method in methods {
            assert!(project.refused("busy", method, json!({ "force": true })).message.contains(operation));
        }
        project.git(worktree, &[operation, "--abort"]);
    }
}

#[test]
fn a_failing_hook_refuses_with_its_output() {
    let project = Project::new();
    project.busy_task();
    for (hook, method) in [("pre-merge", "merge"), ("pre-remove", "merge"), ("pre-remove", "cleanup")] {
        project.configure(&format!("[hooks]\n{hook} = 'echo $RAMET_BRANCH is not ready; exit 3'\n"));
        let refusal = project.refused("hookFailed", method, json!({ "force": true }));
        assert!(refusal.message.contains(hook) && refusal.message.contains("task is not ready"), "{refusal:?}");
    }
}

#[test]
fn the_repositorys_own_hook_needs_trust() {
    let project = Project::new();
    project.busy_task();
    write(&project.main, ".ramet.toml", "[hooks]\npre-merge = 'echo $RAMET_TARGET > ~/ran'\n");
    assert!(project.refused("untrusted", "merge", json!({})).message.contains("~/ran"));
    project.client.call("project/trust", json!({}));
    project.task("merge", json!({}));
    assert_eq!(read(&project.dir, "ran"), "main\n");
    assert!(sessions(&project).is_empty());
}

#[test]
fn a_hook_is_a_visible_session_outside_the_lock_and_the_checks_follow_it() {
    let project = Project::new();
    let task = project.busy_task();
    project.configure("[hooks]\npre-merge = 'read -r go'\n");
    let start = || {
        let request = project.client.begin("worktree/merge", of_task(json!({})));
        wait_until("the hook's session", || sessions(&project).iter().any(|session| session["name"] == "pre-merge"));
        (request, sessions(&project)[0]["id"].as_str().unwrap().to_owned())
    };
    let (request, _) = start();
    project.client.notify("$/cancelRequest", json!({ "id": request }));
    assert_eq!(project.client.finish(request).unwrap_err().code, -32800);
    assert!(sessions(&project).is_empty());

    let (request, hook) = start();
    project.create("meanwhile");
    write(&task, "id_rsa", "written while the hook ran\n");
    project.client.type_in(&hook, "\r");
    assert_eq!(project.client.finish(request).unwrap_err().paths, ["id_rsa"]);
}

#[test]
fn what_a_session_writes_as_it_ends_is_kept_for_good() {
    let project = Project::new();
    let task = project.create("task");
    let script = "trap 'echo last > notes.txt; exit' HUP TERM; echo ready; read -r never";
    let session = project.client.spawn(json!({ "cwd": task, "command": ["bash", "-c", script] }));
    project.client.expect_output(&session, "ready");
    project.task("merge", json!({ "force": true }));
    assert_eq!(project.slimmed_trash()[0]["onlyCopy"], true);
    project.undo();
    assert_eq!(read(&task, "notes.txt"), "last\n");
}

#[test]
fn a_session_outlives_a_removal_by_plain_git_and_can_be_ended() {
    let project = Project::new();
    let task = project.create("task");
    let session = project.client.spawn(json!({ "cwd": task }));
    project.git(&project.main, &["worktree", "remove", task.to_str().unwrap()]);
    project.refused("notFound", "cleanup", json!({}));
    let pid = project.client.session(&session)["pid"].as_u64().unwrap();
    project.client.call("pty/kill", json!({ "id": session }));
    assert!(!is_alive(pid));
}

#[test]
fn a_command_that_is_the_session_itself_or_is_suspended_is_a_job_too() {
    let project = Project::new();
    let task = project.create("task");
    write(&task, "half-migrated.sql", "begin;\n");
    let direct = project.client.spawn(json!({ "cwd": task, "command": ["sleep", "600"] }));
    for method in ["merge", "cleanup"] {
        assert!(project.refused("busy", method, json!({})).message.contains("running sleep"));
    }
    project.client.call("pty/kill", json!({ "id": direct }));

    let shell = project.client.spawn(json!({ "cwd": task }));
    project.client.type_in(&shell, "sh -c 'kill -STOP $$'; echo $((6 * 7))\r");
    project.client.expect_output(&shell, "42");
    wait_until("the shell's prompt", || project.client.session(&shell)["state"] == "done");
    assert!(project.refused("busy", "merge", json!({})).message.contains("holding sh, suspended"));
}

#[test]
fn a_job_in_the_background_is_named_but_a_prompts_server_is_not() {
    for (shell, line) in
        [("bash", "sleep 600 &"), ("bash", "(nohup sleep 600 >/dev/null &)"), ("zsh -f", "sleep 600 &!")]
    {
        let project = Project::new();
        let task = project.create("task");
        let shell = project.client.spawn(json!({ "cwd": task, "command": shell.split(' ').collect::<Vec<_>>() }));
        project.client.type_in(&shell, "(cd / && exec tail -f /dev/null) & echo $((6 * 7))\r");
        project.client.expect_output(&shell, "42");
        project.client.type_in(&shell, format!("{line}\r"));
        let is_named = || {
            let refusal =
                project.client.try_call("worktree/rewind", of_task(json!({ "checkpoint": "1" }))).unwrap_err();
            refusal.message.ends_with("running sleep in the background")
        };
        wait_until("the job to be named", is_named);
        project.refused("busy", "cleanup", json!({}));
    }
}

#[test]
fn a_session_from_elsewhere_counts_while_it_runs_a_job_there_and_is_never_ended() {
    let project = Project::new();
    let task = project.create("task");
    let shell = project.client.spawn(json!({ "cwd": project.main }));
    project.client.type_in(&shell, format!("cd '{}'; sh -c 'echo $((6 * 7)); exec sleep 600'\r", task.display()));
    project.client.expect_output(&shell, "42");
    assert!(project.refused("busy", "cleanup", json!({})).message.contains("is running"));
    project.client.type_in(&shell, "\x03");
    wait_until("the cleanup", || project.client.try_call("worktree/cleanup", of_task(json!({}))).is_ok());
    assert!(is_alive(project.client.session(&shell)["pid"].as_u64().unwrap()));
}
