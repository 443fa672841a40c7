//! Sessions and changes behave as if their caller had run them, and go on working after it has gone.

mod checkouts;
mod hook_jobs;
mod identity;
mod limits;
mod shared_servers;
mod ssh_agent;
mod terminal;

use std::{
    fs,
    path::{Path, PathBuf},
};

use ramet_test_support::{Client, Sandbox, binary, json, wait_until};

/// An editor that is started from a shell after `set_up`, such as `umask 077`.
fn connect_after(sandbox: &Sandbox, root: &Path, set_up: &str) -> Client {
    let mut shell = sandbox.command(root, "bash");
    let client = Client::start(shell.args(["-c", &format!("{set_up}; exec \"$0\" serve")]).arg(binary()));
    client.initialize(Some(root), json!({ "experimental": { "ramet": true } }));
    client
}

/// What a script prints in a session of its own.
fn output_in(client: &Client, folder: &Path, script: &str) -> String {
    let id = client.spawn(json!({ "cwd": folder, "command": ["bash", "-c", script] }));
    client.event("pty/exit", |exit| exit["id"] == id);
    String::from_utf8(client.printed(&id)).unwrap().trim().replace("\r\n", "\n")
}

/// The content of a file in the home folder, once it ends in a newline.
#[track_caller]
fn written(sandbox: &Sandbox, name: &str) -> String {
    let read = || fs::read_to_string(sandbox.dir.join(name)).unwrap_or_default();
    wait_until(name, || read().ends_with('\n'));
    read().trim_end().to_owned()
}

#[track_caller]
fn message_with(client: &Client, text: &str) -> String {
    let shown = client.event("window/showMessage", |shown| shown["message"].as_str().unwrap().contains(text));
    shown["message"].as_str().unwrap().to_owned()
}

fn shop() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo();
    (sandbox, repo)
}
