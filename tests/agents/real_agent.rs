//! The whole day with the real Claude Code. `run-real-agent` installs it and runs this away from the network.

use std::{env, thread, time::Duration};

use ramet_test_support::{Sandbox, Value, json, wait_until, write};

use crate::{Desk, mock_model::MockModel};

const MADE_UP_KEY: &str = "only-for-the-mock-00";
/// Claude Code ignores keys that come just after a dialog opens, so they are pressed again.
const KEY_REPEAT: Duration = Duration::from_secs(1);

#[test]
#[ignore = "run by tests/agents/run-real-agent"]
fn claude_code_goes_from_task_to_merge() {
    let command = json!([env::var("RAMET_TEST_CLAUDE").unwrap(), "--permission-mode", "manual"]);
    let model = MockModel::start("touch notes.txt");
    let mut sandbox = Sandbox::new();
    let variables = [
        ("ANTHROPIC_BASE_URL", model.url.as_str()),
        ("ANTHROPIC_API_KEY", MADE_UP_KEY),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ];
    sandbox.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
    sandbox.configure(&format!("[commit]\ngenerator = 'agent'\n[agents.claude]\ncommand = {command}"));
    let onboarded = json!({ "hasCompletedOnboarding": true, "customApiKeyResponses": { "approved": [MADE_UP_KEY] } });
    write(&sandbox.dir, ".claude.json", onboarded.to_string());
    let repo = sandbox.repo();
    let mut desk = Desk { client: sandbox.connect(&repo), repo, sandbox };

    let task = json!({ "branch": "notes", "agents": ["claude"], "prompt": "Create the notes" });
    let id = desk.client.call("task/start", task)["tasks"][0]["session"]["id"].as_str().unwrap().to_owned();
    desk.enqueue(&id, "Check them\nline by line");
    answer(&desk, &id, "trust", "\x1b[B", "❯ Yes, I trust");
    answer(&desk, &id, "touch notes.txt", "", "❯ 1. Yes");
    completes(&desk, &id, 1);
    completes(&desk, &id, 2);
    assert!(model.has_heard(&["Create the notes", "Check them\\nline by line"]));

    desk.client.call("pty/rename", json!({ "id": id, "name": "saved" }));
    desk.restart_daemon();
    assert_eq!(desk.client.session(&id)["state"], "interrupted");
    desk.client.call("pty/resume", json!({ "id": id }));
    assert_eq!(desk.send(&id, "Carry on"), 3);
    completes(&desk, &id, 3);
    assert!(model.has_heard(&["Create the notes", "Carry on"]));

    desk.client.call("worktree/merge", json!({ "branch": "notes" }));
    assert!(desk.repo.join("notes.txt").exists());
    assert_eq!(desk.sandbox.git(&desk.repo, &["log", "-1", "--format=%s"]), "Add the notes");
}

fn completes(desk: &Desk, id: &str, turn: u64) {
    let screen = || desk.client.call("pty/read", json!({ "id": id }))["text"].as_str().unwrap().to_owned();
    assert_eq!(desk.outcome(id, turn), "completed", "turn {turn}: {}\n{}", desk.explanation(id), screen());
}

/// Waits for a dialog, moves to a choice and takes it.
fn answer(desk: &Desk, id: &str, question: &str, keys: &str, choice: &str) {
    let asks = |text: &Value| text.as_str().is_some_and(|text| text.contains(question));
    desk.client.event("pty/state", |change| change["state"] == "waiting" && asks(&change["question"]));
    desk.client.refused("busy", "pty/send", json!({ "ids": [id], "text": "not into the dialog" }));
    let is_chosen = || desk.client.call("pty/read", json!({ "id": id }))["text"].as_str().unwrap().contains(choice);
    wait_until(question, || {
        let is_open = asks(&desk.client.session(id)["question"]);
        if is_open {
            desk.client.type_in(id, if is_chosen() { "\r" } else { keys });
            thread::park_timeout(KEY_REPEAT);
        }
        !is_open
    });
}
