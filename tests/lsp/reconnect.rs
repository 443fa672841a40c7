//! `ramet serve` outlives the daemon for an editor with no plugin, whose unsaved buffers stay guarded.

use std::{fs, path::PathBuf};

use ramet_test_support::{Inbox, Value, json, wait_until, write, write_script};

use crate::editor::{CART, Editor, change_line, range};

/// An editor whose buffer of a task's cart is still as the file has it.
fn with_open_file() -> (Editor, PathBuf) {
    let editor = Editor::new();
    let worktree = editor.create("topic");
    editor.sandbox.commit(&worktree, &[("new.txt", "new\n")]);
    editor.open(&worktree.join(CART));
    editor.daemon_pid();
    (editor, worktree)
}

#[track_caller]
pub fn assert_guarded(editor: &Editor, file: &str) {
    for command in ["cleanup", "merge"] {
        let output = editor.sandbox.ramet(&editor.repo, &[command, "topic", "--yes"]);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains("unsaved") && said.contains(file), "{command}: {said}");
    }
}

/// Returns once `ramet serve` has read all that was sent before, which it shows by refusing one more message itself.
fn wait_for_relay(editor: &Editor) {
    editor.forget_messages();
    editor.send_body("not JSON");
    editor.wait("an error", |inbox| inbox.messages.iter().find(|message| message["error"]["code"] == -32700).map(drop));
}

fn starts(editor: &Editor) -> usize {
    let log = fs::read_to_string(editor.sandbox.ramet_home().join("ramet.log")).unwrap();
    log.lines().filter(|line| line.contains(" started ")).count()
}

/// The daemon's pid, once the editor has reconnected with no request of its own.
fn wait_for_reconnect(editor: &Editor) -> u64 {
    let mut status = Value::Null;
    wait_until("the editor to reconnect", || {
        status = serde_json::from_slice(&editor.sandbox.ramet(&editor.repo, &["status", "--json"]).stdout).unwrap();
        status["clients"] == 2
    });
    status["pid"].as_u64().unwrap()
}

pub const ENDINGS: [fn(&Editor); 3] = [
    |editor| drop(editor.shell(&["restart"])),
    |editor| drop(editor.shell(&["stop"])),
    |editor| _ = editor.kill_daemon(),
];

#[test]
fn an_unsaved_buffer_is_guarded_however_the_daemon_ends() {
    let (editor, worktree) = with_open_file();
    let file = worktree.join(CART);
    editor.edit(&file, range((3, 0), (3, 0)), "😀");
    for end_daemon in ENDINGS {
        editor.daemon_pid();
        end_daemon(&editor);
        assert_guarded(&editor, CART);
        wait_for_reconnect(&editor);
        assert_guarded(&editor, CART);
    }
    // The last daemon has the text that the buffer began from, and the text that it has now.
    editor.edit(&file, range((3, 0), (3, 2)), "");
    editor.run("ramet.merge", json!(["topic"]));
}

#[test]
fn a_suspended_editor_is_guarded_until_it_is_gone() {
    let (editor, worktree) = with_open_file();
    editor.edit(&worktree.join(CART), Value::Null, "edited\n");
    editor.daemon_pid();
    editor.signal("STOP", editor.pid());
    editor.shell(&["restart"]);
    assert_guarded(&editor, CART);
    editor.signal("KILL", editor.pid());
    editor.wait_for_exit();
    editor.shell(&["merge", "topic", "--yes"]);
    assert_eq!(fs::read_dir(editor.sandbox.ramet_home().join("unsaved")).unwrap().count(), 0);
}

#[test]
fn typing_starts_no_stopped_daemon_and_is_guarded_by_the_next() {
    let (editor, worktree) = with_open_file();
    editor.shell(&["stop"]);
    editor.edit(&worktree.join(CART), Value::Null, "edited\n");
    wait_for_relay(&editor);
    assert!(editor.shell(&["status"]).contains("No daemon is running"));
    editor.signal("STOP", editor.pid());
    assert_guarded(&editor, CART);
    editor.signal("CONT", editor.pid());
    assert_eq!(starts(&editor), 2);

    wait_for_reconnect(&editor);
    editor.shell(&["stop"]);
    editor.report("didClose", &worktree.join(CART));
    editor.run("ramet.merge", json!(["topic"]));
}

#[test]
fn the_next_daemon_tells_an_outdated_buffer_from_an_edited_one() {
    let (editor, worktree) = with_open_file();
    let latin = write(&worktree, "latin.txt", b"caf\xe9\n");
    editor.open_as(&latin, "café\n");
    editor.edit(&latin, Value::Null, "cafés\n");
    editor.open_as(&worktree.join("never-saved.txt"), "new\n");
    editor.daemon_pid();
    change_line(&worktree, 5, "an agent's");
    editor.kill_daemon();
    wait_for_reconnect(&editor);
    let refusal = editor.refused("unsavedBuffers", "worktree/merge", json!({ "branch": "topic" }));
    assert_eq!(refusal.paths, ["latin.txt", "never-saved.txt"]);
}

#[test]
fn a_request_in_flight_fails_and_is_not_sent_again() {
    let editor = Editor::with_capabilities(json!({ "window": { "workDoneProgress": true } }));
    let runs = editor.sandbox.dir.join("runs");
    editor.add_origin();
    write_script(&editor.repo, ".git/hooks/pre-push", &format!("echo run >>{runs:?}; exec sleep 600"));
    write(editor.create("topic"), "new.txt", "new\n");
    let publish =
        editor.begin("workspace/executeCommand", json!({ "command": "ramet.publish", "arguments": ["topic"] }));
    wait_until("the hook", || runs.exists());
    for _ in editor.heard("window/workDoneProgress/create") {
        editor.answer("window/workDoneProgress/create", Value::Null);
    }
    editor.event("$/progress", |_| true);
    editor.kill_daemon();
    assert_eq!(editor.finish(publish).unwrap_err().code, -32603);
    editor.expect_message("the ramet daemon ended before it replied");
    let count = |kind: &str| editor.heard("$/progress").iter().filter(|it| it["value"]["kind"] == kind).count();
    assert!(count("begin") > 0 && count("begin") == count("end"));
    editor.call("worktree/list", json!({}));
    assert_eq!(fs::read_to_string(runs).unwrap(), "run\n");
    let replies = |inbox: &Inbox| {
        Some(
            inbox
                .messages
                .iter()
                .filter(|it| it["id"].is_string() || it["id"] == publish && it["method"].is_null())
                .count(),
        )
    };
    assert_eq!(editor.wait("the replies", replies), 1);
}

#[test]
fn diagnostics_end_with_their_daemon_and_come_back_with_the_next() {
    let (editor, worktree) = with_open_file();
    change_line(&worktree, 5, "topic");
    change_line(&editor.repo, 5, "main");
    editor.sandbox.git(&editor.repo, &["commit", "--quiet", "--all", "--message", "Change"]);
    let (file, conflict) = (worktree.join(CART), [(5, 5, "Would conflict with main")]);
    editor.expect_diagnostics(&file, &conflict);
    editor.shell(&["stop"]);
    editor.expect_diagnostics(&file, &[]);
    editor.shell(&["list"]);
    editor.expect_diagnostics(&file, &conflict);
}

#[test]
fn a_daemon_that_keeps_dying_is_started_again_only_on_request() {
    let (editor, worktree) = with_open_file();
    editor.edit(&worktree.join(CART), Value::Null, "edited\n");
    for start in 2..=5 {
        editor.kill_daemon();
        wait_until("a restart", || starts(&editor) == start);
    }
    editor.kill_daemon();
    editor.expect_message("keeps ending");
    assert_eq!(starts(&editor), 5);
    editor.refused("unsavedBuffers", "worktree/cleanup", json!({ "branch": "topic" }));
}

#[test]
fn a_daemon_that_cannot_start_is_an_error_reply() {
    let editor = Editor::new();
    let lock = editor.sandbox.ramet_home().join("daemon.lock");
    editor.shell(&["stop"]);
    fs::remove_file(&lock).and_then(|()| fs::create_dir(&lock)).unwrap();
    let error = editor.try_call("ramet/status", json!({})).unwrap_err();
    assert!(error.message.contains("daemon.lock"), "{error:?}");
    fs::remove_dir(&lock).unwrap();
    editor.daemon_pid();
}

#[test]
fn an_editor_can_leave_while_no_daemon_runs() {
    let leavings: [fn(&Editor); 2] = [
        |editor| editor.close_stdin(),
        |editor| {
            assert_eq!(editor.call("shutdown", Value::Null), Value::Null);
            editor.notify("exit", Value::Null);
        },
    ];
    for leave in leavings {
        let editor = Editor::new();
        editor.shell(&["stop"]);
        leave(&editor);
        assert!(editor.wait_for_exit().success());
        assert_eq!(starts(&editor), 1);
    }
}
