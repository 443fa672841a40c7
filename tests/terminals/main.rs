//! Sessions, through the built binary on real PTYs.

mod running;

use ramet_test_support::{Client, Sandbox, Value, json};

/// A sandbox and an editor that has its home open, with no git.
fn editor() -> (Sandbox, Client) {
    let sandbox = Sandbox::new();
    let client = sandbox.connect(&sandbox.dir);
    (sandbox, client)
}

fn run(client: &Client, script: &str) -> String {
    client.spawn(json!({ "command": ["bash", "-c", script] }))
}

/// An interactive shell that has shown its prompt.
fn shell(client: &Client) -> String {
    let id = client.spawn(json!({ "command": ["bash", "--norc"], "env": { "PS1": "ready> " } }));
    client.expect_output(&id, "ready> ");
    id
}

fn exit_of(client: &Client, id: &str) -> Value {
    client.event("pty/exit", |exit| exit["id"] == id)
}

fn text(client: &Client, id: &str, scrollback: usize) -> String {
    client.call("pty/read", json!({ "id": id, "scrollback": scrollback }))["text"].as_str().unwrap().to_owned()
}
