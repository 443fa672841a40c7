//! What the trash holds, for how long, and the format that it is kept in.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::Path,
    time::{Duration, SystemTime},
};

use ramet_test_support::{files, json, write};

use crate::project::{Project, read};

#[test]
fn it_holds_only_what_git_cannot_restore_and_only_its_owner_may_read_it() {
    let project = Project::new();
    let ignored = ".env\nnode_modules/\ntarget/\n.venv/\n";
    project.commit(&project.main, &[(".gitignore", ignored), ("lib/node_modules/patched.js", "tracked\n")]);
    let task = project.create("task");
    write(&task, "node_modules/left-pad/index.js", "cache\n");
    write(&task, "target/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n");
    write(&task, ".venv/pyvenv.cfg", "home = /usr/bin\n");
    let kept = [".env", "lib/node_modules/patched.js", "scripts/mine.py", "scripts/pyvenv.cfg"];
    kept.into_iter().for_each(|name| drop(write(&task, name, "mine\n")));
    let record = project.record(&project.task("cleanup", json!({ "force": true }))["undoId"]);
    let entry = &project.slimmed_trash()[0];
    assert!(entry["bytes"].as_u64().unwrap() > 0 && entry["branch"] == "task");
    assert_eq!(files(record.join("files")).into_keys().collect::<Vec<_>>(), kept.map(Path::new));
    assert_eq!(record.metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn slimming_follows_no_symlink_out_of_the_trash() {
    let project = Project::new();
    let task = project.create("task");
    fs::remove_dir_all(task.join("src")).unwrap();
    write(&project.main, "node_modules/left-pad/index.js", "shared\n");
    for name in ["src", "node_modules"] {
        std::os::unix::fs::symlink(project.main.join(name), task.join(name)).unwrap();
    }
    let before = project.world();
    project.task("cleanup", json!({ "force": true }));
    project.undo_after_gc();
    assert_eq!(project.world(), before);
}

#[test]
fn old_entries_expire_unless_they_hold_an_only_copy_which_stays_until_emptied() {
    let project = Project::new();
    project.create("clean");
    write(project.create("dirty"), "notes.txt", "mine\n");
    project.commit(project.create("unmerged"), &[("new.txt", "new\n")]);
    project.create("recent");
    project.create("inhabited");
    for (branch, days) in [("inhabited", 15), ("clean", 15), ("dirty", 15), ("unmerged", 15), ("recent", 13)] {
        let removed = project.task("cleanup", json!({ "branch": branch, "force": true, "deleteBranch": true }));
        let time = project.slimmed_trash()[0]["time"].as_u64().unwrap();
        let record = project.record(&removed["undoId"]);
        if branch == "inhabited" {
            // As a program that still stands in the folder would, a day later.
            let late = fs::File::create(record.join("files/late.txt")).unwrap();
            late.set_modified(SystemTime::now() + Duration::from_secs(86400)).unwrap();
        }
        let aged =
            read(&record, "manifest.jsonl").replace(&format!(":{time}}}"), &format!(":{}}}", time - days * 86400));
        write(record, "manifest.jsonl", aged);
    }
    let entries = project.slimmed_trash();
    assert_eq!(
        entries.iter().map(|entry| &entry["branch"]).collect::<Vec<_>>(),
        ["recent", "unmerged", "dirty", "inhabited"]
    );
    let emptied = project.client.call("trash/empty", json!({ "undoIds": [entries[1]["undoId"]] }));
    assert_eq!(emptied["entries"], json!([entries[1]]));
    assert_eq!(project.client.call("trash/empty", json!({}))["entries"].as_array().unwrap().len(), 3);
    assert!(files(project.git_dir().join("ramet/operations")).is_empty());
}

#[test]
fn a_record_that_is_damaged_or_newer_is_left_as_it_is() {
    let project = Project::new();
    write(project.create("task"), "notes.txt", "mine\n");
    let removed = project.task("cleanup", json!({ "force": true }));
    project.slimmed_trash();
    let record = project.record(&removed["undoId"]);
    for manifest in [r#"{"version":2}"#, "\0\0\0"] {
        write(&record, "manifest.jsonl", manifest);
        assert!(project.refused("git", "undo", removed.clone()).hint.contains(record.to_str().unwrap()));
        project.client.call("trash/empty", json!({}));
        assert_eq!(read(&record, "files/notes.txt"), "mine\n");
    }
}

#[test]
fn a_file_that_a_program_outside_writes_at_the_last_moment_is_an_only_copy() {
    let project = Project::new();
    write(project.create("task"), ".env", "ignored\n");
    let late = "for files in .git/ramet/operations/*/files; do echo late > \"$files/notes.txt\"; done";
    let hook = project.hook("reference-transaction", late);
    project.task("cleanup", json!({}));
    fs::remove_file(hook).unwrap();
    assert_eq!(project.slimmed_trash()[0]["onlyCopy"], true);
}
