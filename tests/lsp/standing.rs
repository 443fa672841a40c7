//! The unsaved buffers of an editor that speaks ramet stay guarded after its `ramet serve` has ended with the daemon.
//!
//! The editor is the parent of `ramet serve`: the test's own process, or a shell that stands for it.

use std::{fs, path::PathBuf, process::Stdio};

use ramet_test_support::{Client, Sandbox, Value, json, wait_for_exit, wait_until};

use crate::{
    editor::{CART, Editor, uri},
    reconnect::{ENDINGS, assert_guarded},
};

/// Runs `ramet serve`, and lives on after it with no hold on its output.
fn shell(sandbox: &Sandbox, prefix: &str, variables: &[(&str, &str)]) -> Client {
    let script = format!("{prefix} ramet serve; exec sleep 600 >&-");
    Client::start(
        sandbox.command(&sandbox.dir, "sh").args(["-c", &script]).envs(variables.to_vec()).stderr(Stdio::null()),
    )
}

fn with_unsaved_file(start: impl FnOnce(&Sandbox) -> Client) -> (Editor, PathBuf) {
    let editor = Editor::new().through(start);
    let file = editor.create("topic").join(CART);
    editor.open(&file);
    editor.edit(&file, Value::Null, "edited\n");
    editor.daemon_pid();
    (editor, file)
}

fn crash(editor: &Editor) {
    editor.kill_daemon();
    editor.wait("`ramet serve` to end", |inbox| inbox.ended.then_some(()));
}

fn lists(editor: &Editor) -> Vec<PathBuf> {
    fs::read_dir(editor.sandbox.ramet_home().join("unsaved")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[track_caller]
fn assert_released(editor: &Editor) {
    editor.shell(&["cleanup", "topic", "--yes"]);
}

#[test]
fn a_buffer_is_guarded_however_the_daemon_ends_until_its_editor_says_otherwise() {
    let (mut editor, file) = with_unsaved_file(Sandbox::serve);
    for end_daemon in ENDINGS {
        end_daemon(&editor);
        assert_eq!(editor.wait_for_exit().code(), Some(1));
        assert_guarded(&editor, CART);
        editor = editor.through(Sandbox::serve);
        editor.open_as(&file, "edited\n");
        editor.daemon_pid();
        assert_guarded(&editor, CART);
    }
    crash(&editor);
    let editor = editor.through(Sandbox::serve);
    editor.refused("unsavedBuffers", "worktree/cleanup", json!({ "branch": "topic" }));
    editor.open(&file);
    editor.call("worktree/cleanup", json!({ "branch": "topic" }));
    assert_eq!(lists(&editor), [] as [PathBuf; 0]);
}

#[test]
fn a_buffer_that_is_not_opened_again_was_closed() {
    let (editor, _) = with_unsaved_file(Sandbox::serve);
    crash(&editor);
    let editor = editor.through(Sandbox::serve);
    wait_until("the list to go", || lists(&editor).is_empty());
    assert_released(&editor);
}

#[test]
fn only_the_end_of_the_editor_releases_what_it_never_reported_again() {
    let (editor, file) = with_unsaved_file(|sandbox| shell(sandbox, "", &[]));
    crash(&editor);
    let other = editor.sandbox.connect(&editor.repo);
    let document = json!({ "uri": uri(&file), "languageId": "", "version": 1, "text": "" });
    other.notify("textDocument/didOpen", json!({ "textDocument": document }));
    other.notify("textDocument/didSave", json!({ "textDocument": document }));
    other.refused("unsavedBuffers", "worktree/cleanup", json!({ "branch": "topic" }));
    editor.signal("KILL", editor.pid());
    wait_for_exit(editor.pid());
    assert_released(&editor);
    assert_eq!(lists(&editor), [] as [PathBuf; 0]);
}

#[test]
fn a_later_process_with_the_editors_pid_guards_nothing() {
    let (editor, _) = with_unsaved_file(Sandbox::serve);
    crash(&editor);
    let path = lists(&editor).remove(0);
    let mut list: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    list["editor"]["started"] = json!(list["editor"]["started"].as_u64().unwrap() - 1);
    fs::write(path, list.to_string()).unwrap();
    assert_released(&editor);
}

#[test]
fn a_write_is_a_save_only_after_the_disconnection_and_while_the_editor_runs() {
    let (editor, file) = with_unsaved_file(|sandbox| shell(sandbox, "", &[]));
    fs::write(&file, "an agent's\n").unwrap();
    editor.shell(&["restart"]);
    editor.wait("`ramet serve` to end", |inbox| inbox.ended.then_some(()));
    assert_guarded(&editor, CART);
    editor.signal("STOP", editor.pid());
    fs::write(&file, "edited\n").unwrap();
    assert_guarded(&editor, CART);
    editor.signal("CONT", editor.pid());
    editor.shell(&["merge", "topic", "--yes"]);
}

#[test]
fn an_editor_that_disconnects_by_itself_leaves_no_list() {
    let (editor, _) = with_unsaved_file(Sandbox::serve);
    editor.close_stdin();
    assert!(editor.wait_for_exit().success());
    editor.shell(&["restart"]);
    assert_released(&editor);
}

#[test]
fn sshd_is_no_editor_but_an_editor_in_an_ssh_login_is_one() {
    let (remote, _) = with_unsaved_file(|sandbox| shell(sandbox, "SSH_CONNECTION=there", &[]));
    assert_guarded(&remote, CART);
    crash(&remote);
    assert_released(&remote);

    let (local, _) = with_unsaved_file(|sandbox| shell(sandbox, "", &[("SSH_CONNECTION", "there")]));
    crash(&local);
    assert_guarded(&local, CART);
}

#[test]
fn an_editor_that_is_let_go_for_not_reading_stays_guarded() {
    let (editor, _) = with_unsaved_file(Sandbox::serve);
    let other = editor.sandbox.connect(&editor.repo);
    editor.call("prompt/add", json!({ "title": "Long", "text": "x".repeat(256 << 10) }));
    editor.set_reading(false);
    for _ in 0..80 {
        editor.begin("prompt/list", json!({}));
    }
    wait_until("the editor to be let go", || {
        editor.begin("ramet/status", json!({}));
        other.call("ramet/status", json!({}))["clients"] == 1
    });
    assert_guarded(&editor, CART);
}
