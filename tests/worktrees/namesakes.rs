//! A name that is new here, and taken on a remote.

use super::*;

/// Returns the tip of the new branch, which the repository has not fetched.
fn branch_on(sandbox: &Sandbox, remote: &Path, name: &str) -> String {
    let message = format!("{name} on {}", remote.display());
    let tip = sandbox.git(remote, &["commit-tree", "-p", "main", "-m", &message, "main^{tree}"]);
    sandbox.git(remote, &["branch", name, &tip]);
    tip
}

fn warnings(client: &Client) -> Vec<Value> {
    let is_warning = |shown: &Value| shown["type"] == 2;
    client.heard("window/showMessage").into_iter().filter(is_warning).map(|shown| shown["message"].clone()).collect()
}

#[test]
fn a_branch_that_was_never_fetched_is_fetched_and_tracked() {
    let (sandbox, repo, _) = shop();
    let origin = add_origin(&sandbox, &repo);
    sandbox.git(&sandbox.dir, &["clone", "-q", "--depth=1", &format!("file://{}", origin.display()), "thin"]);
    let tips = ["topic", "me/mine"].map(|name| branch_on(&sandbox, &origin, name));
    sandbox.configure("worktree.branch-prefix = 'me/'");
    for clone in [repo, sandbox.dir.join("thin")] {
        let client = sandbox.connect(&clone);
        for ((typed, branch), tip) in [("topic", "topic"), ("mine", "me/mine")].into_iter().zip(&tips) {
            let created = client.call("worktree/create", json!({ "branch": typed }));
            assert_eq!((&created["branch"], &created["head"]), (&json!(branch), &json!(tip)));
            assert_eq!(sandbox.git(&clone, &["config", &format!("branch.{branch}.remote")]), "origin");
        }
        assert_eq!(client.call("worktree/create", json!({ "branch": "new" }))["branch"], "me/new");
        assert_eq!(warnings(&client), [""; 0]);
    }
}

#[test]
fn a_remote_branch_s_full_name_is_not_taken() {
    let (sandbox, repo, client) = shop();
    add_origin(&sandbox, &repo);
    client.refused("exists", "worktree/create", json!({ "branch": "origin/main" }));
    client.create("origin/of-species");
}

#[test]
fn of_several_remotes_one_must_be_chosen() {
    let (sandbox, repo, client) = shop();
    let origin = add_origin(&sandbox, &repo);
    sandbox.git(&sandbox.dir, &["clone", "-q", "--bare", "shop", "fork.git"]);
    sandbox.git(&repo, &["remote", "add", "fork", "../fork.git"]);
    let [_, on_fork] =
        [&origin, &sandbox.dir.join("fork.git")].map(|it| ["a", "b"].map(|name| branch_on(&sandbox, it, name)));

    // The second time, both have been fetched.
    for _ in 0..2 {
        let refusal = client.refused("exists", "worktree/create", json!({ "branch": "a" }));
        assert!(refusal.message.contains("fork/a, origin/a"), "{refusal:?}");
    }
    let created = client.call("worktree/create", json!({ "branch": "a", "base": "fork/a" }));
    assert_eq!((&created["head"], &created["base"]), (&json!(on_fork[0]), &json!("main")));
    sandbox.git(&repo, &["config", "checkout.defaultRemote", "fork"]);
    assert_eq!(client.call("worktree/create", json!({ "branch": "b" }))["head"], on_fork[1]);
}

#[test]
fn a_remote_that_never_answers_is_waited_for_once_and_named() {
    let (sandbox, repo, client) = shop();
    let ssh = write_script(&sandbox.dir, "bin/silent-ssh", "echo asked >>~/asked; exec tail -f /dev/null");
    sandbox.git(&repo, &["config", "core.sshCommand", ssh.to_str().unwrap()]);
    sandbox.git(&repo, &["config", "ssh.variant", "simple"]);
    sandbox.git(&repo, &["remote", "add", "origin", "git.example.test:shop.git"]);
    for name in ["one", "two"] {
        client.create(name);
        client.event("window/showMessage", |shown| {
            shown["message"]
                .as_str()
                .unwrap()
                .starts_with(&format!("Could not ask origin whether it has a branch {name}"))
        });
    }
    assert_eq!(read(&sandbox.dir, "asked"), "asked\n");
}

#[test]
fn the_remotes_can_be_left_unasked() {
    let (sandbox, repo, client) = shop();
    let tip = branch_on(&sandbox, &add_origin(&sandbox, &repo), "topic");
    sandbox.configure("worktree.check-remotes = false");
    assert_ne!(client.call("worktree/create", json!({ "branch": "topic" }))["head"], tip);
}
