use ramet_test_support::{Client, Sandbox, Value, json, wait_for_exit};

#[test]
fn initialize_names_the_protocol() {
    let sandbox = Sandbox::new();
    let client = sandbox.serve();
    assert_eq!(client.try_call("ramet/status", json!({})).unwrap_err().code, -32002);
    let reply = client.initialize(None, json!({}));
    assert_eq!(reply["capabilities"]["experimental"]["ramet"], json!({ "protocol": 1 }));
    assert_eq!(client.call("ramet/status", json!({}))["version"], reply["serverInfo"]["version"]);
}

#[test]
fn no_params_may_be_spelt_four_ways() {
    let sandbox = Sandbox::new();
    let client = sandbox.connect(&sandbox.dir);
    client.send(json!({ "id": 100, "method": "ramet/status" }));
    assert!(client.finish(100).unwrap()["pid"].is_u64());
    for params in [Value::Null, json!([]), json!({}), json!({ "fromALaterVersion": 1 })] {
        assert!(client.call("ramet/status", params)["pid"].is_u64());
    }
}

#[test]
fn a_bad_message_gets_an_error_and_the_connection_goes_on() {
    let sandbox = Sandbox::new();
    let plain = sandbox.serve();
    plain.initialize(None, json!({}));
    for client in [sandbox.connect(&sandbox.dir), plain] {
        send_bad_messages(&client);
    }
}

fn send_bad_messages(client: &Client) {
    let deep = "[".repeat(100_000);
    let bodies = [
        ("{", -32700),
        ("", -32700),
        ("7", -32600),
        ("[]", -32600),
        (r#"{"jsonrpc":"2.0"}"#, -32600),
        (r#"{"jsonrpc":"2.0","id":7}"#, -32600),
    ];
    for (body, code) in bodies.into_iter().chain([(&*format!(r#"{{"params":{deep}"#), -32700)]) {
        client.forget_messages();
        client.send_body(body);
        let reply = client.wait("an error", |inbox| inbox.messages.iter().find(|m| m["error"].is_object()).cloned());
        assert_eq!((reply.get("id"), &reply["error"]["code"]), (Some(&Value::Null), &json!(code)), "{body:.20}");
    }
    client.send_raw(b"Content-Type: text\r\n\r\n");
    client.send(json!({ "id": "unknown", "method": "no/such" }));
    let reply = client.wait("an error", |inbox| inbox.messages.iter().find(|m| m["id"] == "unknown").cloned());
    assert_eq!(reply["error"], json!({ "code": -32601, "message": "there is no method no/such" }));
    let error = client.try_call("ramet/stop", json!({ "force": "yes" })).unwrap_err();
    assert!(error.code == -32602 && error.message.contains("force"), "{error:?}");
    assert_eq!(client.try_call("ramet/status", json!([1])).unwrap_err().code, -32602);
}

#[test]
fn serve_ends_on_exit_and_on_end_of_input() {
    let sandbox = Sandbox::new();
    let client = sandbox.connect(&sandbox.dir);
    assert_eq!(client.call("shutdown", json!({})), Value::Null);
    client.notify("exit", Value::Null);
    assert!(client.wait_for_exit().success());

    let client = sandbox.connect(&sandbox.dir);
    let last_request = client.begin("ramet/status", json!({}));
    client.close_stdin();
    assert!(client.finish(last_request).is_ok());
    assert!(client.wait_for_exit().success());
}

#[test]
fn serve_fails_when_the_daemon_of_a_client_that_speaks_ramet_dies() {
    let sandbox = Sandbox::new();
    let client = sandbox.connect(&sandbox.dir);
    client.crash_daemon();
    assert_eq!(client.wait_for_exit().code(), Some(1));
}

#[test]
fn serve_ends_on_end_of_input_even_if_nobody_reads_it() {
    let sandbox = Sandbox::new();
    let client = sandbox.connect(&sandbox.dir);
    client.call("prompt/add", json!({ "title": "Long", "text": "x".repeat(200_000) }));
    client.set_reading(false);
    for _ in 0..10 {
        client.begin("prompt/list", json!({}));
    }
    client.close_stdin();
    wait_for_exit(client.pid());
}

#[test]
fn requests_that_are_sent_together_take_effect_in_order() {
    let sandbox = Sandbox::new();
    let client = sandbox.connect(&sandbox.dir);
    let titles: Vec<_> = (0..200).map(|number| number.to_string()).collect();
    let add = |title| client.begin("prompt/add", json!({ "title": title, "text": "Do it" }));
    for request in titles.iter().map(add).collect::<Vec<_>>() {
        client.finish(request).unwrap();
    }
    let list = client.call("prompt/list", json!({}));
    let own = list["prompts"].as_array().unwrap().iter().filter(|prompt| prompt["builtIn"] != true);
    assert_eq!(own.map(|prompt| prompt["title"].as_str().unwrap()).collect::<Vec<_>>(), titles);
}
