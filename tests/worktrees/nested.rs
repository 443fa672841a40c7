//! A repository that lies inside another's checkout.

use super::*;

/// `shop`, with the submodule `lib`, which has the submodule `inner`.
fn with_submodules(sandbox: &Sandbox) -> PathBuf {
    let [inner, lib, shop] = ["inner", "lib", "shop"].map(|name| sandbox.repo_with(name, &[]));
    for (parent, child) in [(&lib, &inner), (&shop, &lib)] {
        sandbox.git(parent, &["submodule", "add", "-q", child.to_str().unwrap()]);
        sandbox.git(parent, &["commit", "-qm", "Add a submodule"]);
    }
    sandbox.git(&shop, &["submodule", "update", "-q", "--init", "--recursive"]);
    shop
}

#[test]
fn its_worktrees_leave_every_checkout_around_it_clean() {
    let sandbox = Sandbox::new();
    let shop = with_submodules(&sandbox);
    let clone = sandbox.repo_with("shop/vendor/clone", &[]);
    write(&shop, ".git/info/exclude", "/vendor/clone/\n");
    // A folder that holds only worktrees is hidden too, whoever made it.
    sandbox.git(&clone, &["worktree", "add", "-q", "../clone.worktrees/earlier"]);
    for repo in [clone, shop.join("lib"), shop.join("lib/inner")] {
        let client = sandbox.connect(&repo);
        write(client.create("task"), "new.txt", "new\n");
        assert_eq!(sandbox.git(&shop, &["status", "--porcelain"]), "", "{repo:?}");
        client.call("worktree/cleanup", json!({ "branch": "task", "force": true }));
        assert_eq!(sandbox.git(&shop, &["status", "--porcelain"]), "", "{repo:?}");
    }
}

#[test]
fn a_worktree_stays_while_a_submodule_of_it_has_one() {
    let sandbox = Sandbox::new();
    let client = sandbox.connect(with_submodules(&sandbox));
    let outer = client.create("outer");
    sandbox.git(&outer, &["submodule", "update", "-q", "--init", "--recursive"]);
    let in_submodule = sandbox.connect(outer.join("lib/inner"));
    let task = in_submodule.create("task");

    let refusal = client.refused("protected", "worktree/cleanup", json!({ "branch": "outer" }));
    assert!(refusal.message.contains(task.to_str().unwrap()), "{refusal:?}");
    in_submodule.call("worktree/cleanup", json!({ "branch": "task" }));
    client.call("worktree/cleanup", json!({ "branch": "outer" }));
}
