//! `pty/send`, `pty/wait` and the user's notices.

use ramet_test_support::{json, wait_until, write_script};

use crate::{Desk, pasted};

#[test]
fn a_prompt_arrives_whole_and_its_escape_sequences_stay_text() {
    let desk = Desk::new();
    let id = desk.agent("fake");
    let long = "x".repeat(20_000);
    assert_eq!(desk.send(&id, &format!("one\r\ntwo \x1b[201~\x03 é\n{long}\n")), 1);
    assert_eq!(desk.outcome(&id, 1), "completed");
    assert_eq!(desk.notes(&id, "input"), [pasted(&format!("one\ntwo ␛[201~␃ é\n{long}"))]);
}

#[test]
fn a_broadcast_reaches_each_session_once_or_none_at_all() {
    let desk = Desk::new();
    let (first, second) = (desk.agent("fake"), desk.agent("fake"));
    desk.send(&second, "ask");
    assert_eq!(desk.reaches(&second, "waiting", 1)["question"], "May I?");
    let broadcast = json!({ "ids": [first, second, first], "text": "all" });
    desk.client.refused("busy", "pty/send", broadcast.clone());
    desk.client.refused("notFound", "pty/send", json!({ "ids": [first, "nobody"], "text": "all" }));

    desk.client.type_in(&second, "y\r");
    desk.outcome(&second, 1);
    assert_eq!(desk.client.call("pty/send", broadcast)["turns"], json!({ &first: 1, &second: 2 }));
    desk.outcome(&first, 1);
    desk.outcome(&second, 2);
    assert_eq!(desk.notes(&first, "input"), [pasted("all")]);
    assert_eq!(desk.notes(&second, "input"), [pasted("ask"), "y".into(), pasted("all")]);
}

#[test]
fn half_typed_input_refuses_a_prompt_but_terminal_reports_do_not() {
    let desk = Desk::new();
    let id = desk.agent("fake");
    desk.client.type_in(&id, "ab");
    let refusal = desk.client.refused("busy", "pty/send", json!({ "ids": [id], "text": "mine" }));
    assert!(refusal.message.contains("half-typed"), "{refusal:?}");
    desk.client.type_in(&id, "\x7f\x7f\x1b[I\x1b[<0;3;4M");
    assert_eq!(desk.send(&id, "mine"), 1);
}

#[test]
fn a_prompt_during_a_turn_joins_it() {
    let desk = Desk::new();
    let id = desk.agent("fake");
    assert_eq!([desk.send(&id, "hold"), desk.send(&id, "more")], [1, 1]);
}

#[test]
fn bad_prompts_and_ended_sessions_are_refused() {
    let desk = Desk::new();
    let send = |id: &str, text: &str| json!({ "ids": [id], "text": text });
    let cat = desk.client.spawn(json!({ "command": ["cat"] }));
    assert_eq!(desk.client.try_call("pty/send", send(&cat, " \n")).unwrap_err().code, -32602);
    desk.client.refused("limit", "pty/send", send(&cat, &"x\n".repeat(1 << 20)));
    desk.client.refused("limit", "pty/send", send(&cat, &"x".repeat(5000)));
    desk.client.type_in(&cat, "\x04");
    desk.client.event("pty/exit", |exit| exit["id"] == cat);
    desk.client.refused("notFound", "pty/send", send(&cat, "late"));
}

#[test]
fn wait_ends_at_a_dialog_or_when_the_queue_has_run_down() {
    let desk = Desk::new();
    let id = desk.agent("fake");
    let waiting = desk.client.begin("pty/wait", json!({ "id": id }));
    for prompt in ["one", "ask", "fail"] {
        desk.enqueue(&id, prompt);
    }
    let session = &desk.client.finish(waiting).unwrap()["session"];
    assert_eq!(
        [&session["state"], &session["turn"], &session["question"]],
        [&json!("waiting"), &json!(2), &json!("May I?")]
    );

    desk.client.type_in(&id, "\r");
    desk.outcome(&id, 2);
    let waited = desk.client.call("pty/wait", json!({ "id": id }));
    assert_eq!([&waited["session"]["turn"], &waited["outcome"]], [&json!(3), &json!("failed")]);
    assert!(desk.explanation(&id).contains("it reported error (OSC 7501)"));

    let waiting = desk.client.begin("pty/wait", json!({ "id": id, "turn": 4 }));
    desk.client.call("pty/kill", json!({ "id": id }));
    assert!(
        desk.client.finish(waiting).map_or_else(|it| it.kind == "notFound", |it| it["session"]["state"] == "exited")
    );
}

#[test]
fn the_users_command_runs_on_waiting_and_on_done_with_no_editor_open() {
    let desk = Desk::configured("[notify]\ncommand = ['tell-me']");
    let note =
        r#"printf '%s\0' "$RAMET_MESSAGE/$RAMET_STATE/$RAMET_QUESTION/$RAMET_OUTCOME" >>~/"$RAMET_SESSION.told""#;
    write_script(&desk.sandbox.dir, "bin/tell-me", note);
    let id = desk.agent("fake");
    desk.send(&id, "ask");
    wait_until("a notice", || desk.notes(&id, "told") == ["fake on main is waiting for you/waiting/May I?/"]);
    desk.client.type_in(&id, "\r");
    wait_until("a notice", || desk.notes(&id, "told").len() == 2);
    desk.send(&id, "hold then fail");
    desk.client.close_stdin();
    desk.client.wait_for_exit();
    desk.release(&id);
    wait_until("a notice", || desk.notes(&id, "told").len() == 3);
    assert_eq!(
        desk.notes(&id, "told")[1..],
        ["fake on main is done/done//completed", "fake on main has failed/done//failed"]
    );
}
