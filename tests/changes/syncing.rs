//! The way forward from a conflict.

use ramet_test_support::{json, write};

use crate::project::{Project, STRATEGIES, read};

#[test]
fn a_clean_sync_commits_merges_and_can_be_undone() {
    let project = Project::new();
    let task = project.busy_task();
    let before = project.world();
    assert_eq!(project.task("sync", json!({}))["conflicts"], json!([]));
    assert_eq!(project.subjects("task")[0], "Merge branch 'main' into task");
    assert_eq!(read(&task, "theirs.txt"), "theirs\n");
    assert_eq!(project.task("sync", json!({})), json!({ "base": "main", "conflicts": [] }));
    project.undo_after_gc();
    assert_eq!(project.world(), before);
}

#[test]
fn conflicts_stay_in_the_worktree_and_merge_carries_on_once_they_are_resolved() {
    for strategy in STRATEGIES {
        let project = Project::new();
        let task = project.conflicting_task();
        project.commit(&project.main, &[("fixtures/test.key", "the base's own\n")]);
        assert_eq!(project.task("sync", json!({}))["conflicts"], json!(["README.md"]));
        assert_eq!(read(&task, "README.md"), "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main\n");
        assert_eq!(project.refused("conflict", "merge", json!({})).paths, ["README.md"]);
        if strategy == "squash" {
            project.git(&task, &["add", "README.md"]);
            project.refused("conflict", "commit", json!({}));
        }
        write(&task, "README.md", "resolved\n");
        assert_eq!(project.task("preview", json!({}))["conflicts"], json!([]));
        let resolved = project.world();
        project.task("merge", json!({ "strategy": strategy }));
        assert_eq!(read(&project.main, "README.md"), "resolved\n");
        assert_eq!(project.git(&project.main, &["rev-list", "--merges", "main"]).is_empty(), strategy != "merge");
        project.undo_after_gc();
        assert_eq!(project.world(), resolved);
        project.task("merge", json!({ "strategy": strategy }));
    }
}

#[test]
fn a_conflict_without_markers_needs_a_decision() {
    let project = Project::new();
    let task = project.create("task");
    project.commit(&task, &[("README.md", "ours\n")]);
    project.git(&project.main, &["rm", "README.md"]);
    project.git(&project.main, &["commit", "-m", "Remove"]);
    project.task("sync", json!({}));
    assert_eq!(project.refused("conflict", "merge", json!({})).paths, ["README.md"]);
    project.git(&task, &["add", "README.md"]);
    project.task("merge", json!({}));
    assert_eq!(read(&project.main, "README.md"), "ours\n");
}

#[test]
fn a_conflicted_sync_is_undone_unless_resolving_has_begun() {
    let project = Project::new();
    let task = project.conflicting_task();
    write(&task, "notes.txt", "uncommitted\n");
    let before = project.world();
    project.task("sync", json!({}));
    project.undo_after_gc();
    assert_eq!(project.world(), before);
    project.task("sync", json!({}));
    write(&task, "README.md", "resolved\n");
    assert_eq!(project.refused("moved", "undo", json!({})).paths, ["README.md"]);
}

#[test]
fn it_replaces_no_ignored_file() {
    let project = Project::new();
    project.busy_task();
    project.commit(&project.main, &[(".env", "the base's\n")]);
    assert_eq!(project.refused("wouldOverwrite", "sync", json!({})).paths, [".env"]);
    project.commit(&project.main, &[("README.md", "conflicting\n")]);
    assert_eq!(project.refused("wouldOverwrite", "sync", json!({})).paths, [".env"]);
}

#[test]
fn rerere_records_a_resolution_and_the_next_sync_replays_it() {
    let project = Project::new();
    let task = project.conflicting_task();
    project.git(&project.main, &["config", "rerere.enabled", "true"]);
    project.git(&project.main, &["config", "rerere.autoUpdate", "true"]);
    project.task("sync", json!({}));
    write(&task, "README.md", "resolved\n");
    project.task("commit", json!({}));
    project.git(&task, &["reset", "--hard", "HEAD~"]);
    let before = project.world();
    // Git too stops, so that somebody looks at what rerere did.
    project.refused("conflict", "merge", json!({}));
    project.task("sync", json!({}));
    project.undo();
    assert_eq!(project.world(), before);
    project.task("sync", json!({}));
    project.task("merge", json!({}));
    assert_eq!(read(&project.main, "README.md"), "resolved\n");
}
