//! A debug build panics wherever it meets the word in `RAMET_TEST_PANIC_AT`: in a method's name, or in output.
#![cfg(debug_assertions)]

use std::fs;

use ramet_test_support::{Client, Sandbox, json, wait_until};

fn panicking_at(word: &str) -> (Sandbox, Client) {
    let mut sandbox = Sandbox::new();
    sandbox.env.insert("RAMET_TEST_PANIC_AT".into(), word.into());
    let client = sandbox.connect(&sandbox.dir);
    (sandbox, client)
}

fn log(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.ramet_home().join("ramet.log")).unwrap()
}

#[test]
fn a_panic_in_a_request_or_a_notification_ends_no_other() {
    // The start of `pty/read` and `pty/resize`.
    let (sandbox, client) = panicking_at("pty/re");
    let id = client.spawn(json!({ "command": ["head", "-1"] }));
    let under_way = client.begin("pty/wait", json!({ "id": id }));

    let refusal = client.try_call("pty/read", json!({ "id": id })).unwrap_err();
    assert!(refusal.code == -32603 && refusal.message.contains("ramet.log"), "{refusal:?}");
    client.notify("pty/resize", json!({ "id": id, "cols": 9, "rows": 9 }));
    client.event("window/logMessage", |logged| logged["message"].as_str().unwrap().contains("pty/resize failed"));

    client.type_in(&id, "the end\r");
    assert!(client.finish(under_way).is_ok());
    assert_eq!(client.event("pty/exit", |_| true)["code"], 0);
    assert_eq!(log(&sandbox).matches("panic").count(), 2);
}

#[test]
fn a_panic_in_a_session_costs_its_screen_and_only_endless_ones_its_program() {
    let (sandbox, client) = panicking_at("%");
    let [unlucky, bystander] =
        [(); 2].map(|()| client.spawn(json!({ "command": ["sh", "-c", "stty -echo; echo before; cat"] })));
    [&unlucky, &bystander].iter().for_each(|id| client.expect_output(id, "before"));
    client.type_in(&unlucky, "%\r");
    wait_until("the panic", || log(&sandbox).contains("panic"));

    let doomed = client.spawn(json!({ "command": ["yes", "%"] }));
    assert!(client.event("pty/exit", |exit| exit["id"] == doomed)["signal"].is_number());
    for (id, screen) in [(unlucky, "after"), (bystander, "before\nafter")] {
        client.type_in(&id, "after\r");
        client.expect_output(&id, "after");
        assert_eq!(client.call("pty/read", json!({ "id": id }))["text"].as_str().unwrap().trim(), screen);
    }
}
