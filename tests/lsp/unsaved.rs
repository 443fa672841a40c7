//! Unsaved buffers stop merge and cleanup, and nothing else about a buffer does.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use ramet_test_support::{Value, json, wait_until, write};

use crate::editor::{CART, Editor, range};

fn with_worktree() -> (Editor, PathBuf) {
    let editor = Editor::new();
    let worktree = editor.create("topic");
    editor.sandbox.commit(&worktree, &[("new.txt", "new\n")]);
    (editor, worktree)
}

/// The files that stop a merge. It keeps the worktree, and always has something to bring.
fn unsaved(editor: &Editor, worktree: &Path) -> Vec<String> {
    write(worktree, "scratch", editor.sandbox.git(worktree, &["rev-parse", "HEAD"]));
    match editor.try_call("worktree/merge", json!({ "branch": "topic", "keep": true })) {
        Err(refusal) if refusal.kind == "unsavedBuffers" => refusal.paths,
        other => other.map(|_| Vec::new()).unwrap(),
    }
}

#[test]
fn an_edit_stops_other_clients_until_it_is_saved() {
    let (editor, worktree) = with_worktree();
    let (file, other) = (worktree.join("README.md"), editor.sandbox.connect(&editor.repo));
    editor.open(&file);
    editor.edit(&file, Value::Null, "edited\n");
    editor.daemon_pid();
    for method in ["worktree/merge", "worktree/cleanup"] {
        assert_eq!(other.refused("unsavedBuffers", method, json!({ "branch": "topic" })).paths, ["README.md"]);
    }
    fs::write(&file, "edited\n").unwrap();
    editor.report("didSave", &file);
    editor.call("worktree/merge", json!({ "branch": "topic" }));
    assert_eq!(fs::read_to_string(editor.repo.join("README.md")).unwrap(), "edited\n");
}

#[test]
fn a_buffer_that_is_edited_back_is_saved() {
    let (editor, worktree) = with_worktree();
    let file = worktree.join(CART);
    editor.open(&file);
    editor.edit(&file, range((3, 0), (3, 0)), "😀é");
    assert_eq!(unsaved(&editor, &worktree), [CART]);
    editor.edit(&file, range((3, 0), (3, 3)), "");
    assert_eq!(unsaved(&editor, &worktree), [""; 0]);
}

#[test]
fn a_buffer_that_an_agent_left_behind_is_saved() {
    let (editor, worktree) = with_worktree();
    let file = worktree.join("README.md");
    editor.open(&file);
    editor.daemon_pid();
    fs::write(&file, "first\n").unwrap();
    assert_eq!(unsaved(&editor, &worktree), [""; 0]);

    editor.edit(&file, Value::Null, "first\n");
    editor.daemon_pid();
    fs::write(&file, "second\n").unwrap();
    assert_eq!(unsaved(&editor, &worktree), [""; 0]);

    editor.edit(&file, Value::Null, "first, and mine\n");
    assert_eq!(unsaved(&editor, &worktree), ["README.md"]);
}

#[test]
fn text_that_was_never_on_disk_is_unsaved_from_the_start() {
    let (editor, worktree) = with_worktree();
    let link = editor.sandbox.dir.join("link é");
    symlink(&worktree, &link).unwrap();
    editor.open_as(&link.join("README.md"), "restored after a crash\n");
    editor.open_as(&link.join("docs/new.md"), "never saved\n");
    editor.open_as(&link.join("empty.md"), "");
    assert_eq!(unsaved(&editor, &worktree), ["README.md", "docs/new.md"]);
    editor.report("didClose", &link.join("docs/new.md"));
    editor.report("didSave", &link.join("README.md"));
    assert_eq!(unsaved(&editor, &worktree), [""; 0]);
}

#[test]
fn the_way_a_file_is_encoded_is_no_change() {
    let (editor, worktree) = with_worktree();
    editor.open_as(&write(&worktree, "windows.txt", "\u{feff}one\r\ntwo"), "one\ntwo\n");
    let latin = write(&worktree, "latin.txt", b"caf\xe9\n");
    editor.open_as(&latin, "café\n");
    assert_eq!(unsaved(&editor, &worktree), [""; 0]);
    editor.edit(&latin, Value::Null, "cafés\n");
    assert_eq!(unsaved(&editor, &worktree), ["latin.txt"]);
}

#[test]
fn an_editor_that_has_gone_holds_nothing() {
    let (editor, worktree) = with_worktree();
    editor.open_as(&worktree.join("README.md"), "edited\n");
    assert_eq!(unsaved(&editor, &worktree), ["README.md"]);
    let other = editor.sandbox.connect(&editor.repo);
    editor.close_stdin();
    wait_until("the merge to go through", || other.try_call("worktree/merge", json!({ "branch": "topic" })).is_ok());
}
