//! Which worktree is current.

use super::*;

fn current(client: &Client) -> Vec<Value> {
    list(client)
        .into_iter()
        .filter(|worktree| worktree["isCurrent"] == true)
        .map(|worktree| worktree["branch"].clone())
        .collect()
}

#[test]
fn each_connection_has_its_own_and_the_next_on_that_root_inherits_it() {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo();
    let [one, other] = [(); 2].map(|()| sandbox.connect(repo.join("src")));
    assert_eq!(current(&other), ["main"]);
    let made = path_of(&one.call("worktree/create", json!({ "branch": "task", "switch": false })));
    assert_eq!(current(&one), ["main"]);

    assert_eq!(one.call("worktree/switch", json!({ "path": made }))["isCurrent"], true);
    assert_eq!(one.heard("worktree/switched"), [json!({ "from": repo, "to": made })]);
    assert_eq!([current(&one), current(&other)], [["task"], ["main"]]);
    assert_eq!(one.call("pty/spawn", json!({ "command": ["true"] }))["cwd"], json!(made));
    assert!(other.heard("worktree/switched").is_empty());

    one.crash_daemon();
    assert_eq!(current(&sandbox.connect(repo.join("src"))), ["task"]);
    assert_eq!(current(&sandbox.connect(&repo)), ["main"]);
    fs::remove_dir_all(&made).unwrap();
    assert_eq!(current(&sandbox.connect(repo.join("src"))), ["main"]);
}

#[test]
fn one_that_vanishes_gives_way_to_the_main_checkout_and_its_session_stays() {
    let (sandbox, repo, first) = shop();
    let path = first.create("task");
    let client = sandbox.connect(&path);
    assert_eq!(current(&client), ["task"]);
    let session = client.spawn(json!({ "command": ["sleep", "600"] }));

    sandbox.git(&repo, &["worktree", "remove", path.to_str().unwrap()]);
    assert_eq!(client.event("worktree/switched", |_| true), json!({ "from": path, "to": repo }));
    assert_eq!(current(&client), ["main"]);
    assert_eq!(client.session(&session)["worktree"], json!(path));
    client.call("pty/kill", json!({ "id": session }));
}

#[test]
fn a_switch_to_nothing_is_refused() {
    let (sandbox, repo, client) = shop();
    let path = client.create("task");
    sandbox.git(&repo, &["branch", "no-worktree"]);
    for params in [
        json!({ "branch": "no-worktree" }),
        json!({ "path": sandbox.dir }),
        json!({ "path": path.join("missing") }),
        json!({ "path": path, "branch": "main" }),
    ] {
        client.refused("notFound", "worktree/switch", params);
    }
    assert_eq!(current(&client), ["task"]);
}

#[test]
fn repo_names_another_repository() {
    let (sandbox, _repo, client) = shop();
    let other = sandbox.repo_with("blog", &[]);
    let params = json!({ "repo": other.join("src"), "branch": "post", "switch": false });
    assert_eq!(path_of(&client.call("worktree/create", params)), sandbox.dir.join("blog.worktrees/post"));
    assert_eq!(client.call("worktree/list", json!({ "repo": other }))["worktrees"].as_array().unwrap().len(), 2);
    assert_eq!(current(&client), ["main"]);

    let rootless = sandbox.serve();
    rootless.initialize(None, json!({}));
    rootless.refused("notARepository", "worktree/list", json!({}));
    assert_eq!(rootless.call("worktree/switch", json!({ "repo": other, "branch": "post" }))["isCurrent"], true);
    assert_eq!(current(&rootless), ["post"]);
}
