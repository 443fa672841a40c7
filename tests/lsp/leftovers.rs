//! Buffers that are left over from a removed worktree.

use std::path::{Path, PathBuf};

use ramet_test_support::{Value, json, write};

use crate::editor::{CART, Editor, change_line, uri};

/// An editor in the cart of a task that has something to merge.
fn in_a_task() -> (Editor, PathBuf) {
    let editor = Editor::new();
    let worktree = editor.create("topic");
    change_line(&worktree, 5, "topic");
    let file = worktree.join(CART);
    editor.open(&file);
    editor.daemon_pid();
    (editor, file)
}

fn expect_warning(editor: &Editor, file: &Path) {
    let counterpart = editor.repo.join(CART);
    let warning = format!("topic was removed, so edits here reach no branch. Edit {} instead", counterpart.display());
    editor.expect_diagnostics(file, &[(0, 1, &warning)]);
}

#[test]
fn a_merge_from_a_shell_moves_the_user_to_the_main_checkout() {
    let (editor, file) = in_a_task();
    editor.shell(&["merge", "topic", "--yes"]);
    editor.event("window/showDocument", |shown| shown["uri"] == json!(uri(&editor.repo.join(CART))));
    expect_warning(&editor, &file);
    editor.shell(&["undo"]);
    editor.expect_diagnostics(&file, &[]);
}

#[test]
fn someone_who_is_writing_elsewhere_is_not_moved() {
    let (editor, file) = in_a_task();
    editor.open_as(&editor.sandbox.dir.join("notes.txt"), "half a senten");
    editor.daemon_pid();
    editor.shell(&["merge", "topic", "--yes"]);
    expect_warning(&editor, &file);
    assert!(editor.heard("window/showDocument").is_empty());
}

#[test]
fn an_edit_and_a_save_are_told_where_they_went_also_by_the_next_daemon() {
    let (editor, file) = in_a_task();
    editor.run("ramet.merge", json!(["topic"]));
    expect_warning(&editor, &file);
    editor.forget_messages();
    editor.kill_daemon();
    expect_warning(&editor, &file);

    editor.edit(&file, Value::Null, "late\n");
    editor.expect_message("edits here reach no branch");
    write(file.parent().unwrap(), "cart.txt", "late\n");
    editor.report("didSave", &file);
    editor.expect_message(&format!(
        "It is only in {}; copy it to {}",
        file.display(),
        editor.repo.join(CART).display()
    ));

    assert!(editor.titles(&file)[1].starts_with("Undo: "));
    editor.pick(&file, "Go to this file in the main checkout").unwrap();
    assert_eq!(editor.shown_file(), editor.repo.join(CART));
}
