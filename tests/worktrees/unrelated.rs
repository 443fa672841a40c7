//! A worktree that has no merge base with its base.

use super::*;

#[track_caller]
fn assert_says(sandbox: &Sandbox, repo: &Path, client: &Client, words: &str) {
    let has_words = |text: &Value| text.as_str().is_some_and(|text| text.contains(words));
    let topic = listed(client, "topic");
    assert!(has_words(&topic["unrelated"]), "{topic}");
    write(path_of(&topic), "new.txt", "new\n");
    let diff = client.call("worktree/diff", json!({ "branch": "topic" }));
    assert!(has_words(&diff["warning"]) && diff["base"].is_null() && diff["files"][0]["path"] == "new.txt", "{diff}");
    let unjudged = &client.call("worktree/conflicts", json!({}))["unjudged"];
    assert!(unjudged[0]["branches"] == json!(["topic", "main"]) && has_words(&unjudged[0]["message"]), "{unjudged}");
    for method in ["worktree/preview", "worktree/merge", "worktree/sync"] {
        let refusal = client.refused("git", method, json!({ "branch": "topic", "strategy": "rebase" }));
        assert!(refusal.message.contains(words), "{refusal:?}");
    }
    for (args, succeeds) in [("list", true), ("conflicts", true), ("diff topic --stat", true), ("diff topic", false)] {
        let output = sandbox.ramet(repo, &args.split(' ').collect::<Vec<_>>());
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(said.contains(words) && !said.contains(['✓', '↑']) && output.status.success() == succeeds, "{said}");
    }
    fs::remove_file(path_of(&topic).join("new.txt")).unwrap();
    client.refused("unmerged", "worktree/cleanup", json!({ "branch": "topic", "deleteBranch": true }));
}

#[test]
fn a_shallow_clone_says_so_until_it_has_the_history() {
    let sandbox = Sandbox::new();
    let origin = sandbox.repo();
    sandbox.git(&origin, &["switch", "-qc", "topic"]);
    sandbox.commit(&origin, &[("topic.txt", "topic\n")]);
    sandbox.commit(&origin, &[("README.md", "topic\n")]);
    sandbox.git(&origin, &["switch", "-q", "main"]);
    sandbox.commit(&origin, &[("README.md", "main\n")]);
    let url = format!("file://{}", origin.display());
    sandbox.git(&sandbox.dir, &["clone", "-q", "--depth=1", "--no-single-branch", &url, "thin"]);
    let (repo, client) = (sandbox.dir.join("thin"), sandbox.connect(sandbox.dir.join("thin")));
    client.create("topic");
    sandbox.git(&repo, &["remote", "remove", "origin"]);
    assert_says(&sandbox, &repo, &client, "shallow clone");

    sandbox.git(&repo, &["fetch", "-q", "--unshallow", &url, "main", "topic"]);
    let topic = listed(&client, "topic");
    assert_eq!([&topic["ahead"], &topic["behind"], &topic["unrelated"]], [&json!(2), &json!(1), &Value::Null]);
    let forecast = client.call("worktree/conflicts", json!({}));
    assert_eq!((&forecast["conflicts"][0]["paths"], &forecast["unjudged"]), (&json!(["README.md"]), &Value::Null));
}

#[test]
fn a_history_of_its_own_says_so() {
    let (sandbox, repo, client) = shop();
    sandbox.git(&repo, &["switch", "-q", "--orphan", "topic"]);
    sandbox.commit(&repo, &[("index.html", "pages\n")]);
    sandbox.git(&repo, &["switch", "-q", "main"]);
    client.create("topic");
    assert_says(&sandbox, &repo, &client, "unrelated histor");
}
