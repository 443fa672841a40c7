//! The stated limits on messages, and on what they may store.

use ramet_test_support::{Sandbox, json, wait_until};

#[test]
fn params_may_nest_128_levels() {
    let sandbox = Sandbox::new();
    let client = sandbox.connect(&sandbox.dir);
    let code = |id: u64, method: &str, levels: usize| {
        let value = "[".repeat(levels - 1) + &"]".repeat(levels - 1);
        let params = format!(r#"{{"key":"commit.template","value":{value}}}"#);
        client.send_body(&format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#));
        client.finish(id).unwrap_err().code
    };
    // Within the limit a request gets as far as being found wrong in another way.
    assert_eq!([code(100, "no/such", 128), code(101, "config/set", 128)], [-32601, -32803]);
    for (id, levels) in [(110, 129), (120, 1_000_000)] {
        assert_eq!([code(id, "no/such", levels), code(id + 1, "config/set", levels)], [-32602; 2]);
    }
}

#[test]
fn an_oversized_frame_is_refused_before_its_body_comes() {
    let sandbox = Sandbox::new();
    let client = sandbox.connect(&sandbox.dir);
    let daemon = client.daemon_pid();
    let request = r#"{"jsonrpc":"2.0","id":100,"method":"ramet/status"}"#;
    client.send_body(&(request.to_owned() + &" ".repeat((32 << 20) - request.len())));
    assert!(client.finish(100).is_ok());
    client.send_raw(format!("Content-Length: {}\r\n\r\n", (32 << 20) + 1).as_bytes());
    let error = client.wait("an error", |inbox| inbox.messages.iter().find_map(|m| m.get("error").cloned()));
    assert!(error["message"].as_str().unwrap().contains("limit"));
    assert_eq!(sandbox.connect(&sandbox.dir).daemon_pid(), daemon);
}

#[test]
fn a_client_that_leaves_16_mib_unread_is_let_go() {
    let sandbox = Sandbox::new();
    let (hung, other) = (sandbox.connect(&sandbox.dir), sandbox.connect(&sandbox.dir));
    hung.call("prompt/add", json!({ "title": "Long", "text": "x".repeat(256 << 10) }));
    hung.set_reading(false);
    for _ in 0..80 {
        hung.begin("prompt/list", json!({}));
    }
    wait_until("the client to be let go", || {
        // It goes when there is one more message for it.
        hung.begin("ramet/status", json!({}));
        other.call("ramet/status", json!({}))["clients"] == 1
    });
}

#[test]
fn what_is_too_large_to_keep_is_refused() {
    let sandbox = Sandbox::new();
    let client = sandbox.connect(sandbox.repo());
    let tabs = |count| json!({ "tabs": vec![json!({ "kind": "file", "target": "README.md" }); count] });
    client.call("layout/set", tabs(1000));
    client.refused("limit", "layout/set", tabs(1001));
    client.refused("limit", "prompt/add", json!({ "title": "Long", "text": "x".repeat((256 << 10) + 1) }));
    client.refused("limit", "task/start", json!({ "branch": "fix", "agents": vec!["any"; 33] }));
    client.spawn(json!({ "command": ["true"], "name": "é".repeat(200) }));
    client.refused("invalidName", "pty/spawn", json!({ "command": ["true"], "name": "é".repeat(201) }));
    sandbox.configure(&"#".repeat(1 << 20));
    client.call("config/get", json!({}));
    sandbox.configure(&"#".repeat((1 << 20) + 1));
    client.refused("config", "config/get", json!({}));
}
