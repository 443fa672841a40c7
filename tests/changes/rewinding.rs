//! Rewinding to a checkpoint, and carrying work to a new worktree.

use std::{
    fs,
    path::{Path, PathBuf},
};

use ramet_test_support::{FAKE_AGENT, Value, files, json, wait_until, write};

use crate::project::{Project, read};

impl Project {
    /// Has an agent write `one.txt`, which leaves a checkpoint before and one after. Returns its session.
    pub fn run_agent(&self, task: &Path) -> String {
        self.configure(&format!("[agents.fake]\ncommand = [{FAKE_AGENT:?}]\n"));
        let session = self.client.spawn(json!({ "cwd": task, "agent": "fake", "prompt": "write one.txt" }));
        wait_until("two checkpoints", || self.checkpoints().len() == 2);
        session
    }

    fn checkpoints(&self) -> Vec<Value> {
        self.task("checkpoints", json!({}))["checkpoints"].as_array().unwrap().clone()
    }
}

#[test]
fn a_rewind_puts_the_files_back_and_can_be_undone() {
    let project = Project::new();
    let task = project.create("task");
    write(&task, "notes.txt", "before the agent\n");
    let at_start = files(&task);
    let session = project.run_agent(&task);
    let checkpoints = || project.checkpoints();
    assert_eq!((&checkpoints()[1]["session"], &checkpoints()[1]["turn"]), (&json!(session), &json!(1)));
    assert_eq!(project.task("diff", json!({ "lastTurn": true }))["files"][0]["path"], "one.txt");

    write(&task, "notes.txt", "edited\r\nsince\n");
    fs::remove_dir_all(task.join("src")).unwrap();
    let before = project.world();
    project.refused("notFound", "rewind", json!({ "checkpoint": "99" }));
    project.task("rewind", json!({ "checkpoint": checkpoints()[0]["id"] }));
    assert_eq!(files(&task), at_start);
    write(&task, "one.txt", "later\n");
    assert_eq!(project.refused("moved", "undo", json!({})).paths, ["one.txt"]);
    fs::remove_file(task.join("one.txt")).unwrap();
    project.undo_after_gc();
    assert_eq!(project.world(), before);
}

#[test]
fn what_a_sync_brought_is_no_turns_work_and_outlasts_a_rewind() {
    let project = Project::new();
    let task = project.create("task");
    let session = project.run_agent(&task);
    project.commit(&project.main, &[("theirs.txt", "theirs\n")]);
    project.task("sync", json!({}));
    project.client.call("pty/send", json!({ "ids": [session], "text": "write two.txt" }));
    project.client.call("pty/wait", json!({ "id": session, "turn": 2 }));
    let changed = |which: Value| {
        let diff = project.task("diff", which);
        diff["files"].as_array().unwrap().iter().map(|file| file["path"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(changed(json!({ "lastTurn": true })), ["two.txt"]);
    assert_eq!(changed(json!({ "checkpoint": "2" })), ["one.txt"]);

    project.task("rewind", json!({ "checkpoint": "2" }));
    assert_eq!(changed(json!({})), ["one.txt"]);
    assert_eq!(read(&task, "theirs.txt"), "theirs\n");

    project.commit(&project.main, &[("two.txt", "theirs\n")]);
    project.task("sync", json!({}));
    assert_eq!(project.refused("moved", "rewind", json!({ "checkpoint": "3" })).paths, ["two.txt"]);
}

#[test]
fn carried_work_arrives_as_it_was_and_undo_moves_it_back() {
    let project = Project::new();
    let task = project.busy_task();
    project.task("switch", json!({}));
    let (status, before) = (project.status(&task), project.picture(&task));
    let mut work = files(&task);
    let created = project.client.call("worktree/create", json!({ "branch": "moved", "base": "task", "carry": true }));
    let moved = PathBuf::from(created["path"].as_str().unwrap());
    work.remove(&PathBuf::from(".env"));
    assert_eq!((project.status(&moved), files(&moved)), (status, work));
    assert_eq!([project.status(&task), read(&task, ".env")], ["", "TOKEN=1\n"]);
    project.undo_after_gc();
    assert_eq!(project.picture(&task), before);
    assert_eq!(project.status(&moved), "");
}

#[test]
fn work_is_carried_onto_another_base_unless_it_conflicts() {
    let project = Project::new();
    let task = project.create("task");
    let cart = read(&task, "src/cart.txt");
    project.commit(&project.main, &[("src/cart.txt", &cart.replace("line 1\n", "theirs\n"))]);
    project.task("switch", json!({}));
    let params = json!({ "branch": "moved", "base": "main", "carry": true });
    write(&task, "src/cart.txt", cart.replace("line 1\n", "ours\n"));
    assert_eq!(project.refused("conflict", "create", params.clone()).paths, ["src/cart.txt"]);
    write(&task, "src/cart.txt", cart.replace("line 30\n", "ours\n"));
    let moved = project.task("create", params);
    let both = cart.replace("line 1\n", "theirs\n").replace("line 30\n", "ours\n");
    assert_eq!(read(moved["path"].as_str().unwrap(), "src/cart.txt"), both);
}

#[test]
fn an_agent_starts_on_carried_work() {
    let project = Project::new();
    project.configure("[agents.reader]\ncommand = ['sh', '-c', 'cat notes.txt > ~/seen; exec cat']\n");
    write(&project.main, "notes.txt", "begun\n");
    assert!(project.run(&project.main, "ramet", &["new", "task", "--carry", "--agent", "reader"]).contains("undo"));
    wait_until("the agent", || read(&project.dir, "seen") == "begun\n");
    assert_eq!(project.status(&project.main), "");
    assert!(!project.run(&project.main, "ramet", &["new", "other", "--carry"]).contains("undo"));
}
