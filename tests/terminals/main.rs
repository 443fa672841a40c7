//! Sessions, through the built binary on real PTYs.

mod attach_command;
mod attaching;
mod ending;
mod flow;
mod limits;
mod naming;
mod queries;
mod running;
mod tmux;

use ramet_test_support::{Client, Sandbox, Value, json, wait_until};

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

fn attach(client: &Client, id: &str) {
    client.call("pty/attach", json!({ "id": id }));
    client.event("pty/output", |output| output["id"] == id && output["reset"] == true);
}

/// The screen, once it shows this text.
#[track_caller]
fn screen_with(client: &Client, id: &str, wanted: &str) -> String {
    wait_until(&format!("{wanted:?} on the screen"), || text(client, id, 0).contains(wanted));
    text(client, id, 0)
}

fn printed(client: &Client, id: &str) -> String {
    String::from_utf8_lossy(&client.printed(id)).into_owned()
}
