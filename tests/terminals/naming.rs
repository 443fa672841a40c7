//! Names, order and hiding.

use ramet_test_support::{Client, Sandbox, json};

use crate::{editor, exit_of, shell};

fn names(client: &Client) -> Vec<String> {
    let list = client.call("pty/list", json!({}));
    list["sessions"].as_array().unwrap().iter().map(|session| session["name"].as_str().unwrap().into()).collect()
}

#[test]
fn a_session_is_found_by_name_or_branch_unless_that_is_ambiguous() {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo();
    sandbox.git(&repo, &["worktree", "add", "--quiet", "-b", "fix/login", "../login"]);
    let client = sandbox.connect(sandbox.dir.join("login"));
    exit_of(&client, &client.spawn(json!({ "command": ["true"] })));
    let id = shell(&client);
    for name in ["bash", "fix/login"] {
        assert_eq!(client.call("pty/seen", json!({ "id": name }))["id"], id);
    }
    let second = shell(&client);
    let refusal = client.refused("notFound", "pty/kill", json!({ "id": "fix/login" }));
    assert!(refusal.message.contains(&id) && refusal.message.contains(&second), "{refusal:?}");
    assert_eq!(names(&client), ["true", "bash", "bash-2"]);
}

#[test]
fn names_order_and_hiding_outlast_the_daemon() {
    let (sandbox, client) = editor();
    let ids = [shell(&client), shell(&client), shell(&client)];
    client.forget_messages();
    assert_eq!(client.call("pty/rename", json!({ "id": ids[0], "name": "tests\x1b[2J" }))["name"], "tests [2J");
    client.event("pty/changed", |_| true);
    client.refused("invalidName", "pty/rename", json!({ "id": ids[0], "name": " " }));
    client.call("pty/reorder", json!({ "ids": [ids[2], ids[0]] }));
    assert_eq!(client.call("pty/close", json!({ "id": ids[1] }))["closed"], true);
    client.type_in(&ids[1], "echo $((40 + 2))\r");
    client.expect_output(&ids[1], "42");
    client.crash_daemon();

    let client = sandbox.connect(&sandbox.dir);
    assert_eq!(names(&client), ["bash-3", "bash-2", "tests [2J"]);
    assert_eq!(client.session(&ids[1])["closed"], true);
    assert_eq!(client.call("pty/reopen", json!({ "id": ids[1] }))["closed"], false);
}

#[test]
fn sessions_that_start_at_once_get_different_names() {
    let (_sandbox, client) = editor();
    let requests = [(); 3].map(|()| client.begin("pty/spawn", json!({ "command": ["cat"] })));
    requests.into_iter().for_each(|request| drop(client.finish(request).unwrap()));
    assert_eq!(names(&client), ["cat", "cat-2", "cat-3"]);
}
