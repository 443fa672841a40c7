use std::fs;

use ramet_test_support::{Sandbox, json, write};

use crate::{after_crash, column};

#[test]
fn an_editors_repository_is_open_for_every_client_and_after_a_crash() {
    let sandbox = Sandbox::new();
    let (repo, other) = (sandbox.repo(), sandbox.connect(&sandbox.dir));
    let client = sandbox.connect(repo.join("src"));
    let shop = json!({ "path": repo, "name": "shop", "expanded": true, "isRepository": true, "missing": false });
    assert_eq!(client.call("project/list", json!({})), json!({ "projects": [shop], "recent": [shop] }));
    other.event("project/changed", |_| true);

    client.call("project/update", json!({ "name": "Shop front", "expanded": false }));
    let projects = &after_crash(&sandbox, client).call("project/list", json!({}))["projects"];
    assert_eq!((column(projects, "name"), column(projects, "expanded")), (json!(["Shop front"]), json!([false])));
}

#[test]
fn the_fifty_most_recent_are_kept_newest_first() {
    let sandbox = Sandbox::new();
    let client = sandbox.connect(&sandbox.dir);
    for number in (0..52).chain([10]) {
        let folder = sandbox.dir.join(number.to_string());
        fs::create_dir_all(&folder).unwrap();
        assert_eq!(client.call("project/open", json!({ "repo": folder }))["isRepository"], false);
        client.call("project/close", json!({ "repo": folder }));
    }
    let list = client.call("project/list", json!({}));
    let recent = column(&list["recent"], "name");
    assert_eq!((&list["projects"], recent.as_array().unwrap().len()), (&json!([]), 50));
    assert_eq!([&recent[0], &recent[1], &recent[49]], ["10", "51", "2"]);
}

#[test]
fn a_missing_project_is_marked_until_it_is_back() {
    let sandbox = Sandbox::new();
    let (repo, away) = (sandbox.repo(), sandbox.dir.join("unmounted"));
    let client = sandbox.connect(&repo);
    client.call("project/open", json!({}));
    fs::rename(&repo, &away).unwrap();
    let client = after_crash(&sandbox, client);
    assert_eq!(column(&client.call("project/list", json!({}))["projects"], "missing"), json!([true]));
    fs::rename(&away, &repo).unwrap();
    assert_eq!(column(&client.call("project/list", json!({}))["projects"], "missing"), json!([false]));
}

#[test]
fn a_removed_project_takes_its_records_with_it() {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo();
    write(&repo, ".ramet.toml", "hooks.pre-merge = 'true'");
    let client = sandbox.connect(&repo);
    client.call("project/trust", json!({}));
    client.create("task");
    client.call("layout/set", json!({ "tabs": [{ "kind": "file", "target": "README.md" }] }));
    client.spawn(json!({ "command": ["cat"] }));
    let client = after_crash(&sandbox, client);
    fs::remove_dir_all(&repo).unwrap();

    client.call("project/remove", json!({ "repo": repo }));
    assert_eq!(client.call("pty/list", json!({}))["sessions"], json!([]));
    let state = fs::read_to_string(sandbox.ramet_home().join("runtime-state.json")).unwrap();
    assert!(!state.contains("shop"), "{state}");
    client.refused("notFound", "project/remove", json!({ "repo": repo }));
}

#[test]
fn each_worktree_has_a_layout_of_its_own() {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo();
    let (client, other) = (sandbox.connect(&repo), sandbox.connect(&repo));
    let task = client.create("task");
    let session = client.spawn(json!({ "command": ["cat"] }));
    let tabs =
        json!([{ "kind": "diff", "target": "src/cart.txt" }, { "kind": "preview", "target": "http://localhost" }]);
    client.call("layout/set", json!({ "tabs": tabs }));
    client.call("layout/set", json!({ "activeSession": session }));
    other.event("layout/changed", |changed| changed["path"] == json!(task));

    let client = after_crash(&sandbox, client);
    assert_eq!(client.call("layout/get", json!({ "path": task })), json!({ "activeSession": session, "tabs": tabs }));
    assert_eq!(client.call("layout/get", json!({ "path": repo })), json!({ "tabs": [] }));
    client.call("pty/kill", json!({ "id": session }));
    assert_eq!(client.call("layout/get", json!({ "path": task })), json!({ "tabs": tabs }));
}

#[test]
fn indexing_runs_only_after_a_yes_and_then_in_each_new_worktree() {
    let sandbox = Sandbox::new();
    sandbox.configure("index.command = ['cat']");
    let repo = sandbox.repo();
    let client = sandbox.connect(&repo);
    client.create("unasked");
    assert_eq!(client.call("project/index", json!({ "enabled": false }))["index"], false);
    client.create("declined");
    assert_eq!(client.call("project/index", json!({ "enabled": true }))["index"], true);
    let task = client.create("accepted");
    let sessions = &client.call("pty/list", json!({}))["sessions"];
    assert_eq!((column(sessions, "name"), column(sessions, "cwd")), (json!(["index", "index"]), json!([repo, task])));
}

#[test]
fn a_yes_for_all_indexes_a_newly_opened_project() {
    let sandbox = Sandbox::new();
    sandbox.configure("[index]\ncommand = ['cat']\nalways = true");
    let repo = sandbox.repo();
    let client = sandbox.connect(&repo);
    client.call("project/open", json!({}));
    assert_eq!(column(&client.call("pty/list", json!({}))["sessions"], "cwd"), json!([repo]));
}
