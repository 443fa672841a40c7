//! Queued prompts.

use ramet_test_support::{Value, json};

use crate::{Desk, pasted};

fn queue(desk: &Desk, id: &str) -> (Vec<String>, Value) {
    let queue = desk.client.call("queue/list", json!({ "id": id }));
    let texts = queue["items"].as_array().unwrap().iter().map(|item| item["text"].as_str().unwrap().to_owned());
    (texts.collect(), queue["paused"].clone())
}

#[test]
fn prompts_go_one_a_turn_in_order() {
    let desk = Desk::new();
    let id = desk.agent("fake");
    desk.send(&id, "hold");
    let items = ["two", "dropped", "three"].map(|text| desk.enqueue(&id, text));
    desk.client.call("queue/remove", json!({ "id": id, "itemId": items[1] }));
    desk.client.refused("notFound", "queue/remove", json!({ "id": id, "itemId": items[1] }));
    assert_eq!(queue(&desk, &id).0, ["two", "three"]);
    desk.release(&id);
    desk.outcome(&id, 3);
    assert_eq!(desk.notes(&id, "input"), ["hold", "two", "three"].map(pasted));
    assert_eq!(desk.client.heard("pty/done").len(), 3);
    assert!(desk.client.heard("queue/changed").contains(&json!({ "id": id })));
}

#[test]
fn a_first_prompt_waits_for_the_trust_dialog() {
    let desk = Desk::new();
    let id = desk.client.spawn(json!({ "agent": "untrusting", "prompt": "first" }));
    desk.reaches(&id, "waiting", 0);
    assert!(desk.explanation(&id).contains("held by a dialog"));
    desk.client.type_in(&id, "yes\r");
    desk.outcome(&id, 1);
    assert_eq!(desk.notes(&id, "input"), ["yes".into(), pasted("first")]);
}

#[test]
fn it_waits_for_what_the_user_has_half_typed() {
    let desk = Desk::new();
    let id = desk.agent("fake");
    desk.client.type_in(&id, "my ");
    desk.enqueue(&id, "queued");
    assert!(desk.explanation(&id).contains("held by half-typed input"));
    desk.client.type_in(&id, "own\r");
    desk.outcome(&id, 2);
    assert_eq!(desk.notes(&id, "input"), ["my own".into(), pasted("queued")]);
}

#[test]
fn a_failed_or_interrupted_turn_pauses_it() {
    let desk = Desk::new();
    for (word, outcome) in [("fail", "failed"), ("stop", "cancelled")] {
        let id = desk.agent("fake");
        desk.send(&id, &format!("hold then {word}"));
        desk.enqueue(&id, "next");
        desk.release(&id);
        assert_eq!(desk.client.call("pty/wait", json!({ "id": id }))["outcome"], outcome);
        assert_eq!(queue(&desk, &id), (vec!["next".into()], json!(true)));
        desk.client.call("queue/resume", json!({ "id": id }));
        assert_eq!(desk.outcome(&id, 2), "completed");
    }
}

#[test]
fn it_comes_back_paused_after_a_crash() {
    let mut desk = Desk::new();
    let id = desk.agent("fake");
    desk.send(&id, "hold");
    desk.enqueue(&id, "later");
    desk.restart_daemon();
    desk.client.call("pty/resume", json!({ "id": id }));
    desk.send(&id, "now");
    desk.client.call("pty/wait", json!({ "id": id }));
    assert_eq!(queue(&desk, &id), (vec!["later".into()], json!(true)));
    assert_eq!(desk.client.call("queue/clear", json!({ "id": id })), json!({ "items": [], "paused": false }));
}

#[test]
fn it_holds_8_mib() {
    let desk = Desk::new();
    let id = desk.agent("untrusting");
    let text = "x".repeat(1 << 20);
    for _ in 0..8 {
        desk.enqueue(&id, &text);
    }
    desk.client.refused("limit", "queue/add", json!({ "id": id, "text": "one more" }));
}

#[test]
fn it_holds_1000_prompts() {
    let desk = Desk::new();
    let id = desk.agent("untrusting");
    let requests = [(); 1001].map(|()| desk.client.begin("queue/add", json!({ "id": id, "text": "next" })));
    assert_eq!(desk.client.finish(requests[1000]).unwrap_err().kind, "limit");
    assert_eq!(queue(&desk, &id).0.len(), 1000);
}
