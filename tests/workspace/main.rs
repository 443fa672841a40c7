//! Projects, layout, settings, the prompt library and what ramet writes into commits.

mod attribution;
mod messages;
mod projects;
mod prompts;
mod settings;

use ramet_test_support::{Client, Sandbox, Value};

/// One field of each item in a list.
fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

/// A client of the next daemon, with no folder of its own.
fn after_crash(sandbox: &Sandbox, client: Client) -> Client {
    client.crash_daemon();
    sandbox.connect(&sandbox.dir)
}
