//! Cleanup, and the sweep of finished worktrees.

use std::fs;

use ramet_test_support::{Value, json, write};

use crate::project::{Project, read};

#[test]
fn one_untracked_file_is_named_and_a_forced_cleanup_can_be_undone() {
    let project = Project::new();
    project.git(&project.main, &["config", "status.showUntrackedFiles", "no"]);
    let task = project.create("task");
    write(&task, "notes.txt", "mine\n");
    assert_eq!(project.refused("dirty", "cleanup", json!({})).paths, ["notes.txt"]);
    let before = project.world();
    assert_eq!(project.task("cleanup", json!({ "force": true }))["branchDeleted"], true);
    assert!(!task.exists());
    let restored = project.undo_after_gc();
    assert_eq!((&restored["path"], &restored["dirty"]), (&json!(task), &json!(true)));
    assert_eq!(project.world(), before);
}

#[test]
fn ignored_files_and_hidden_edits_come_back() {
    let project = Project::new();
    let task = project.create("task");
    write(&task, ".env", "TOKEN=1\n");
    project.git(&task, &["update-index", "--assume-unchanged", "README.md"]);
    write(&task, "README.md", "an edit that git does not show\n");
    let before = project.world();
    project.task("cleanup", json!({}));
    assert_eq!(project.slimmed_trash()[0]["onlyCopy"], true);
    project.undo_after_gc();
    assert_eq!(project.world(), before);
}

#[test]
fn an_unmerged_branch_stays_unless_its_deletion_is_forced() {
    let project = Project::new();
    project.commit(project.create("task"), &[("new.txt", "new\n")]);
    project.git(&project.main, &["config", "branch.task.description", "two\nlines"]);
    let before = project.world();
    assert_eq!(project.task("cleanup", json!({}))["branchDeleted"], false);
    project.git(&project.main, &["branch", "-D", "task"]);
    project.undo_after_gc();
    assert_eq!(project.world(), before);

    project.git(&project.main, &["config", "branch.task.description", "two\nlines"]);
    project.refused("unmerged", "cleanup", json!({ "deleteBranch": true }));
    assert_eq!(project.task("cleanup", json!({ "deleteBranch": true, "force": true }))["branchDeleted"], true);
    assert!(!read(project.git_dir(), "config").contains("task"));
    assert_eq!(project.git(&project.main, &["log", "--all", "--format=%s"]), "Change README.md");
    project.undo_after_gc();
    assert_eq!(project.world(), before);
    assert_eq!(project.git(&project.main, &["config", "branch.task.description"]), "two\nlines");
}

#[test]
fn commits_on_a_detached_head_are_unmerged() {
    let project = Project::new();
    let task = project.create("task");
    project.git(&task, &["checkout", "--detach"]);
    project.commit(&task, &[("new.txt", "new\n")]);
    project.refused("unmerged", "cleanup", json!({ "path": task }));
    let before = project.world();
    project.task("cleanup", json!({ "path": task, "force": true }));
    project.undo_after_gc();
    assert_eq!(project.world(), before);
}

#[test]
fn a_squash_merge_counts_as_merged_even_once_it_is_built_on() {
    let project = Project::new();
    let task = project.create("task");
    project.commit(&task, &[("a.txt", "one\n")]);
    project.commit(&task, &[("a.txt", "two\n"), ("b.txt", "two\n")]);
    project.commit(&project.main, &[("theirs.txt", "theirs\n")]);
    project.git(&project.main, &["merge", "--squash", "task"]);
    project.git(&project.main, &["commit", "-m", "Squashed"]);
    assert_eq!(project.task("cleanup", json!({}))["branchDeleted"], true);
    project.undo();
    project.git(&task, &["rm", "b.txt"]);
    project.git(&task, &["commit", "-m", "Take back part of what was squashed"]);
    assert_eq!(project.task("cleanup", json!({}))["branchDeleted"], false);
    project.undo();
    project.git(&task, &["reset", "--hard", "HEAD~"]);
    project.commit(&project.main, &[("a.txt", "three\n")]);
    assert_eq!(project.task("cleanup", json!({}))["branchDeleted"], true);
    project.undo();
    project.commit(&task, &[("b.txt", "two \n")]);
    assert_eq!(project.task("cleanup", json!({}))["branchDeleted"], false);
}

#[test]
fn force_lifts_neither_protection_nor_a_lock() {
    let project = Project::new();
    let task = project.create("task");
    let force = |branch: &str| json!({ "branch": branch, "force": true });
    project.refused("protected", "cleanup", force("main"));
    project.git(&task, &["worktree", "add", "--quiet", "inner"]);
    project.refused("protected", "cleanup", force("task"));
    project.git(&task, &["worktree", "lock", "--reason", "on a stick", "inner"]);
    write(&task, "inner/new.txt", "new\n");
    assert!(project.refused("locked", "cleanup", force("inner")).message.contains("on a stick"));
    project.refused("locked", "merge", force("inner"));
}

#[test]
fn a_broken_worktree_is_cleaned_up_with_what_is_left_of_it() {
    let project = Project::new();
    let [gone, unlinked, taken] = ["gone", "unlinked", "taken"].map(|branch| project.create(branch));
    fs::remove_dir_all(gone).unwrap();
    write(&unlinked, "notes.txt", "mine\n");
    for folder in [&unlinked, &taken] {
        fs::remove_file(folder.join(".git")).unwrap();
    }
    project.git(&taken, &["init", "--quiet"]);
    project.client.refused("dirty", "worktree/cleanup", json!({ "branch": "unlinked" }));
    for branch in ["gone", "taken", "unlinked"] {
        project.task("cleanup", json!({ "branch": branch, "force": branch == "unlinked" }));
    }
    assert_eq!(project.git(&project.main, &["worktree", "list"]).lines().count(), 1);
    assert!(taken.join("README.md").exists() && !unlinked.exists());
    project.undo_after_gc();
    assert_eq!([read(&unlinked, "notes.txt"), read(&unlinked, "README.md")], ["mine\n", "shop\n"]);
}

#[test]
fn the_sweep_takes_what_was_merged_upstream_and_nothing_newer() {
    let project = Project::with(|sandbox| {
        sandbox.repo_with("upstream", &[]);
        sandbox.git(&sandbox.dir, &["clone", "--quiet", "upstream", "shop"]);
        sandbox.dir.join("shop")
    });
    let upstream = project.dir.join("upstream");
    project.create("new");
    for branch in ["forwarded", "squashed", "dirty", "newer", "pushed"] {
        let worktree = project.create(branch);
        project.commit(&worktree, &[(&format!("{branch}.txt"), "work\n")]);
        project.git(&worktree, &["push", "--quiet", "--set-upstream", "origin", branch]);
        match branch {
            "pushed" => continue,
            "forwarded" => project.git(&upstream, &["merge", branch]),
            _ => project.commit(&upstream, &[(&format!("{branch}.txt"), "work\n"), ("CHANGES", branch)]),
        };
        match branch {
            "dirty" => drop(write(&worktree, "more.txt", "more\n")),
            "newer" => drop(project.commit(&worktree, &[("more.txt", "more\n")])),
            _ => {}
        }
    }
    let branches = |list: &Value| list.as_array().unwrap().iter().map(|it| it["branch"].clone()).collect::<Vec<_>>();
    let planned = project.client.call("worktree/sweep", json!({ "dryRun": true }));
    assert_eq!(branches(&planned["removed"]), ["forwarded", "squashed"]);
    assert_eq!(branches(&planned["kept"]), ["dirty"]);
    assert_eq!(branches(&project.client.call("worktree/sweep", json!({}))["removed"]), ["forwarded", "squashed"]);
    let left = project.git(&project.main, &["branch", "--format=%(refname:short)"]);
    assert_eq!(left, "dirty\nmain\nnew\nnewer\npushed");
    assert_eq!(project.subjects("main").len(), 1);
}

#[test]
fn taking_back_a_part_of_what_was_squashed_is_unmerged_work() {
    let project = Project::new();
    let task = project.create("task");
    project.commit(&task, &[("kept.txt", "kept\n"), ("dropped.txt", "dropped\n")]);
    project.task("merge", json!({ "strategy": "squash", "keep": true }));
    project.commit(&project.main, &[("theirs.txt", "theirs\n")]);
    project.git(&task, &["rm", "--quiet", "dropped.txt"]);
    for message in ["Drop it", "Run the checks again"] {
        project.git(&task, &["commit", "--quiet", "--allow-empty", "--message", message]);
        project.refused("unmerged", "cleanup", json!({ "deleteBranch": true }));
    }
}
