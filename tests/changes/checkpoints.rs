//! How long checkpoints last.

use ramet_test_support::{Value, json, write};

use crate::project::{Project, read};

impl Project {
    fn checkpoint_ids(&self) -> Vec<Value> {
        self.checkpoints().iter().map(|checkpoint| checkpoint["id"].clone()).collect()
    }

    /// Makes every snapshot a year old, and takes another, which trims them.
    fn age_snapshots(&self) {
        self.run(
            self.git_dir(),
            "find",
            &["ramet/objects", "-type", "f", "-exec", "touch", "-t", "202001010000", "{}", "+"],
        );
        write(&self.main, "trim.txt", format!("{:?}", std::time::SystemTime::now()));
        self.task("diff", json!({ "branch": "main" }));
    }

    fn has_snapshot_of(&self, blob: &str) -> bool {
        self.git_dir().join("ramet/objects").join(&blob[..2]).join(&blob[2..]).exists()
    }
}

#[test]
fn checkpoints_outlast_other_snapshots_also_in_the_trash() {
    let project = Project::new();
    let task = project.create("task");
    write(&task, "deep/down/notes.txt", "at the start\n");
    project.run_agent(&task);
    write(&task, "deep/down/notes.txt", "in no checkpoint\n");
    project.task("diff", json!({}));
    let passing = project.git(&task, &["hash-object", "deep/down/notes.txt"]);
    assert!(project.has_snapshot_of(&passing));
    write(&task, "deep/down/notes.txt", "later\n");
    project.age_snapshots();
    assert!(!project.has_snapshot_of(&passing));

    project.task("cleanup", json!({ "force": true }));
    project.age_snapshots();
    project.undo_after_gc();
    assert_eq!(project.checkpoint_ids(), ["1", "2"]);
    assert_eq!(project.task("diff", json!({ "lastTurn": true }))["files"][0]["path"], "one.txt");
    project.task("rewind", json!({ "checkpoint": "1" }));
    assert_eq!(read(&task, "deep/down/notes.txt"), "at the start\n");
}

#[test]
fn a_checkpoint_that_has_lost_a_file_is_not_listed_and_says_so() {
    let project = Project::new();
    let task = project.create("task");
    let session = project.run_agent(&task);
    let take_turn = |turn: u64| {
        project.client.call("pty/send", json!({ "ids": [session], "text": format!("write one.txt {turn}") }));
        project.client.call("pty/wait", json!({ "id": session, "turn": turn }));
        project.checkpoint_ids()
    };
    // A checkpoint borrows what is staged from the repository.
    write(&task, "src/staged.txt", "staged\n");
    project.git(&task, &["add", "src/staged.txt"]);
    assert_eq!(take_turn(2), ["1", "2", "3"]);
    project.git(&task, &["rm", "--quiet", "--force", "src/staged.txt"]);
    project.gc();

    assert_eq!(project.checkpoint_ids(), ["1", "2"]);
    for (method, params) in [("diff", json!({ "lastTurn": true })), ("rewind", json!({ "checkpoint": "3" }))] {
        let refusal = project.refused("notFound", method, params);
        assert!(refusal.message.contains("checkpoint 3 of task are no longer kept"), "{}", refusal.message);
    }
    assert_eq!(take_turn(3), ["1", "2", "4"]);
}
