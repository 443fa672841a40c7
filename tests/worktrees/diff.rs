//! `worktree/diff`.

use super::*;

#[test]
fn shows_committed_and_uncommitted_work_but_not_the_bases() {
    let (sandbox, repo, client) = shop();
    sandbox.commit(&repo, &[("doomed", "a\nb\n")]);
    let path = client.create("task");
    sandbox.commit(&repo, &[("later-on-main", "")]);
    sandbox.commit(&path, &[("README.md", "shop\nopen\n")]);
    fs::remove_file(path.join("doomed")).unwrap();
    fs::rename(path.join("src/cart.txt"), path.join("src/basket.txt")).unwrap();
    for (name, content) in [("image", "\0\x01"), ("né w\t.txt", "1\n2\n3\n"), (".env", "ignored")] {
        write(&path, name, content);
    }

    let diff = client.call("worktree/diff", json!({ "contents": false }));
    let expected = json!([
        { "path": "README.md", "status": "modified", "added": 1, "removed": 0 },
        { "path": "doomed", "status": "deleted", "added": 0, "removed": 2 },
        { "path": "image", "status": "added" },
        { "path": "né w\t.txt", "status": "added", "added": 3, "removed": 0 },
        { "path": "src/basket.txt", "status": "renamed", "oldPath": "src/cart.txt", "added": 0, "removed": 0 },
    ]);
    assert_eq!(diff, json!({ "worktree": path, "base": "main", "files": expected }));

    let diff = client.call("worktree/diff", json!({ "paths": ["README.md"], "patch": true }));
    assert_eq!(diff["files"].as_array().unwrap().len(), 1);
    assert_eq!(diff["files"][0]["oldContent"], "c2hvcAo=");
    assert!(diff["patch"].as_str().unwrap().ends_with("@@ -1 +1,2 @@\n shop\n+open\n"), "{diff}");
    for (named, found) in [("src/basket.txt", 4..5), ("src/cart.txt", 4..5), ("src", 4..5), ("../x", 0..0), ("", 0..5)]
    {
        let diff = client.call("worktree/diff", json!({ "paths": [named], "contents": false }));
        assert_eq!(diff["files"].as_array().unwrap(), &expected.as_array().unwrap()[found], "{named}");
    }
    assert!(!sandbox.git(&repo, &["log", "--all", "--stat"]).contains("image"));
}

#[test]
fn the_main_checkout_shows_what_is_uncommitted() {
    let (_sandbox, repo, client) = shop();
    assert_eq!(client.call("worktree/diff", json!({}))["files"], json!([]));
    edit_cart(&repo, 3, "changed");
    assert_eq!(client.call("worktree/diff", json!({}))["files"][0]["path"], "src/cart.txt");
}

#[test]
fn a_merge_from_the_base_that_is_under_way_is_not_the_worktrees_work() {
    let (sandbox, repo, client) = shop();
    let path = client.create("task");
    sandbox.commit(&repo, &[("theirs", "")]);
    sandbox.commit(&path, &[("ours", "")]);
    sandbox.git(&path, &["merge", "-q", "--no-commit", "main"]);
    let diff = client.call("worktree/diff", json!({}));
    assert_eq!(diff["files"], json!([{ "path": "ours", "status": "added", "added": 0, "removed": 0 }]));
}
