//! Forecast conflicts as diagnostics.

use std::fs;

use ramet_test_support::json;

use crate::editor::{CART, Editor, change_line, range};

#[test]
fn every_client_is_warned_on_the_very_lines_for_as_long_as_they_conflict() {
    for capabilities in [json!({}), json!({ "experimental": { "ramet": true } })] {
        let editor = Editor::with_capabilities(capabilities);
        let (ours, theirs) = (editor.create("ours"), editor.create("theirs"));
        let original = fs::read_to_string(theirs.join(CART)).unwrap();
        change_line(&ours, 10, "ours");
        change_line(&ours, 30, "only ours");
        let file = ours.join(CART);
        editor.open(&file);

        change_line(&theirs, 10, "theirs");
        editor.expect_diagnostics(&file, &[(10, 10, "Would conflict with theirs")]);
        editor.edit(&file, range((0, 0), (0, 0)), "two\nmore\n");
        editor.expect_diagnostics(&file, &[(12, 12, "Would conflict with theirs")]);
        fs::write(theirs.join(CART), original).unwrap();
        editor.expect_diagnostics(&file, &[]);
    }
}

#[test]
fn both_sides_of_a_conflict_with_the_base_are_marked_while_they_are_open() {
    let editor = Editor::new();
    let topic = editor.create("topic");
    change_line(&topic, 5, "topic");
    change_line(&editor.repo, 5, "main");
    editor.sandbox.git(&editor.repo, &["commit", "--quiet", "--all", "--message", "Change"]);
    editor.open(&topic.join(CART));
    editor.open(&editor.repo.join(CART));
    editor.expect_diagnostics(&topic.join(CART), &[(5, 5, "Would conflict with main")]);
    editor.expect_diagnostics(&editor.repo.join(CART), &[(5, 5, "Would conflict with topic")]);
    editor.report("didClose", &topic.join(CART));
    editor.expect_diagnostics(&topic.join(CART), &[]);
    editor.open(&topic.join(CART));
    editor.expect_diagnostics(&topic.join(CART), &[(5, 5, "Would conflict with main")]);
}

#[test]
fn a_file_that_the_other_side_deleted_is_marked() {
    let editor = Editor::new();
    let (ours, theirs) = (editor.create("ours"), editor.create("theirs"));
    fs::write(ours.join("README.md"), "ours\n").unwrap();
    fs::remove_file(theirs.join("README.md")).unwrap();
    editor.open(&ours.join("README.md"));
    editor.expect_diagnostics(&ours.join("README.md"), &[(0, 0, "Would conflict with theirs")]);
}

#[test]
fn a_file_of_another_repository_is_watched_too() {
    let editor = Editor::new();
    let other = editor.sandbox.repo_with("other", &[]);
    editor.open(&other.join(CART));
    editor.sandbox.git(&other, &["worktree", "add", "--quiet", "-b", "by-hand", "../by-hand"]);
    change_line(&editor.sandbox.dir.join("by-hand"), 5, "by hand");
    change_line(&other, 5, "main");
    editor.expect_diagnostics(&other.join(CART), &[(5, 5, "Would conflict with by-hand")]);
}
