//! Turns in a shell, and in programs that have no profile.

use ramet_test_support::{json, wait_until, write};

use crate::Desk;

const SHELLS: [&[&str]; 4] = [&["bash", "--norc"], &["dash"], &["zsh", "-f"], &["fish", "--no-config"]];

fn state(desk: &Desk, id: &str) -> String {
    desk.client.session(id)["state"].as_str().unwrap().to_owned()
}

#[test]
fn each_command_is_one_turn() {
    let desk = Desk::new();
    for shell in SHELLS {
        let id = desk.client.spawn(json!({ "command": shell }));
        // The first is typed before the shell has shown a prompt.
        for (turn, line) in (1..).zip(["sleep 0.3; touch $RAMET_SESSION", "cd .", "true", "ls"]) {
            desk.client.type_in(&id, format!("{line}\r"));
            assert_eq!(desk.outcome(&id, turn), "completed", "{shell:?}");
            assert!(desk.repo.join(&id).exists(), "{shell:?}");
        }
        desk.client.type_in(&id, "\r");
        assert_eq!(desk.send(&id, "sleep 1000"), 5, "{shell:?}");
        wait_until("the job", || desk.explanation(&id).contains("sleep, run by the shell"));
        assert_eq!(state(&desk, &id), "working");
        desk.client.type_in(&id, "\x03");
        assert_eq!(desk.outcome(&id, 5), "cancelled", "{shell:?}");
    }
    assert_eq!(desk.client.heard("pty/done").len(), 5 * SHELLS.len());
}

#[test]
fn a_shell_that_marks_its_commands_tells_failure() {
    let desk = Desk::new();
    let env = json!({ "PROMPT_COMMAND": r#"printf '\033]133;D;%s\007' $?"# });
    let id = desk.client.spawn(json!({ "command": ["bash", "--norc"], "env": env }));
    desk.send(&id, "false");
    assert_eq!(desk.outcome(&id, 1), "failed");
}

#[test]
fn a_question_from_a_command_is_waiting_and_a_pagers_keys_are_no_draft() {
    let desk = Desk::new();
    let id = desk.client.spawn(json!({ "command": ["bash", "--norc"] }));
    desk.send(&id, "read -p 'Go on? [y/N] '; less README.md");
    assert_eq!(desk.reaches(&id, "waiting", 1)["question"], "Go on? [y/N]");
    desk.client.type_in(&id, "y\r");
    desk.client.expect_output(&id, "(END)");
    assert!(desk.explanation(&id).contains("less, run by the shell"));
    desk.client.type_in(&id, "q");
    desk.outcome(&id, 1);
    assert_eq!(desk.send(&id, "true"), 2);
}

#[test]
fn an_agent_started_by_hand_is_recognised_until_it_leaves() {
    let desk = Desk::new();
    let program = desk.install("codex");
    let id = desk.client.spawn(json!({ "command": ["bash", "--norc"] }));
    desk.send(&id, program.to_str().unwrap());
    desk.outcome(&id, 1);
    assert_eq!(desk.client.session(&id)["agent"], "codex");
    desk.send(&id, "ask");
    desk.reaches(&id, "waiting", 2);
    desk.client.type_in(&id, "\r");
    desk.outcome(&id, 2);
    desk.send(&id, "quit");
    desk.outcome(&id, 3);
    assert!(desk.client.session(&id).get("agent").is_none());
}

#[test]
fn an_unknown_program_is_done_when_it_falls_silent_or_exits() {
    let desk = Desk::new();
    write(&desk.repo, "talk", "read; echo answer; read; exit 1");
    let id = desk.client.spawn(json!({ "command": ["bash", "talk"], "prompt": "first" }));
    assert_eq!(desk.outcome(&id, 1), "completed");
    assert!(desk.explanation(&id).contains("printed nothing for 3 s"));
    desk.send(&id, "second");
    assert_eq!(desk.outcome(&id, 2), "failed");
}
