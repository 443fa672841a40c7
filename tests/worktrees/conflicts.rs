//! The conflict forecast.

use super::*;

fn forecast(client: &Client) -> Value {
    let conflicts = client.call("worktree/conflicts", json!({}))["conflicts"].as_array().unwrap().clone();
    conflicts.iter().map(|conflict| json!([conflict["branches"], conflict["paths"]])).collect()
}

#[test]
fn follows_uncommitted_edits_down_to_the_line() {
    let (_sandbox, _repo, client) = shop();
    let [a, b] = ["a", "b"].map(|branch| client.create(branch));
    edit_cart(&a, 0, "three\nnew\nlines");
    edit_cart(&a, 20, "from a");
    edit_cart(&b, 30, "from b");
    assert_eq!(forecast(&client), json!([]));

    edit_cart(&b, 20, "also from b");
    client.event("worktree/conflictsChanged", |_| true);
    let region = |worktree, line: u32, other| json!({ "worktree": worktree, "path": "src/cart.txt", "startLine": line, "endLine": line + 1, "otherBranch": other });
    let expected = json!({ "branches": ["a", "b"], "paths": ["src/cart.txt"], "regions": [region(&a, 22, "b"), region(&b, 20, "a")] });
    assert_eq!(client.call("worktree/conflicts", json!({}))["conflicts"], json!([expected]));

    write(&b, "src/cart.txt", read(&b, "src/cart.txt").replace("also from b", "from a"));
    assert_eq!(forecast(&client), json!([]));
}

#[test]
fn covers_the_base_wherever_it_is() {
    let (sandbox, repo, client) = shop();
    let task = client.create("task");
    write(&task, "README.md", "task\n");
    write(&repo, "README.md", "main\n");
    let expected = json!([[["task", "main"], ["README.md"]]]);
    assert_eq!(forecast(&client), expected);
    sandbox.git(&repo, &["commit", "-qam", "Main"]);
    client.create("has-no-work-yet");
    assert_eq!(forecast(&client), expected);
    sandbox.git(&repo, &["switch", "-q", "--detach", "HEAD~"]);
    assert_eq!(forecast(&client), expected);
}

#[test]
fn knows_renames_deletions_and_merge_drivers() {
    let (sandbox, repo, client) = shop();
    sandbox.commit(
        &repo,
        &[(".gitattributes", "CHANGES merge=union\n*.lock -merge\n"), ("CHANGES", "old\n"), ("a.lock", "1\n2\n3\n4\n")],
    );
    let [a, b] = ["a", "b"].map(|branch| client.create(branch));
    write(&a, "CHANGES", "old\na\n");
    write(&b, "CHANGES", "old\nb\n");
    edit_cart(&a, 7, "a");
    fs::rename(a.join("src/cart.txt"), a.join("src/basket.txt")).unwrap();
    edit_cart(&b, 30, "b");
    assert_eq!(forecast(&client), json!([]));

    edit_cart(&b, 7, "b");
    fs::remove_file(a.join("README.md")).unwrap();
    write(&b, "README.md", "kept\n");
    write(&a, "a.lock", "a\n2\n3\n4\n");
    write(&b, "a.lock", "1\n2\n3\nb\n");
    assert_eq!(forecast(&client), json!([[["a", "b"], ["README.md", "a.lock", "src/basket.txt"]]]));
}

#[test]
fn a_write_to_plain_text_starts_no_git() {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo();
    let git = sandbox.run(&repo, "sh", &["-c", "command -v git"]);
    write_script(
        &sandbox.dir,
        "bin/git",
        &format!(r#"[ "$*" = version ] || echo "$*" >> ~/commands; exec {git} "$@""#),
    );
    let client = sandbox.connect(&repo);
    for (line, branch) in ["a", "b", "c"].into_iter().enumerate() {
        edit_cart(&client.create(branch), line / 2, branch);
        list(&client);
    }
    assert_eq!(forecast(&client).as_array().unwrap().len(), 3);
    assert_eq!(fs::read_to_string(sandbox.dir.join("commands")).unwrap_or_default(), "");
}
