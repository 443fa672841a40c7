//! The kinds of repository that people really have.

use super::*;

/// Creates two worktrees, and checks the list, the diff and the forecast as they come to conflict.
#[track_caller]
fn does_the_daily_work(sandbox: &Sandbox, root: &Path) -> Client {
    let client = sandbox.connect(root);
    let [one, two] = ["one", "two"].map(|branch| client.create(branch));
    assert_as_git_makes_it(sandbox, &one);
    assert_eq!(listed(&client, "one")["dirty"], false);
    edit_cart(&one, 5, "one");
    sandbox.git(&one, &["commit", "-qam", "One"]);
    edit_cart(&two, 5, "two");
    let standing = |branch| ["dirty", "ahead", "behind"].map(|key| listed(&client, branch)[key].clone());
    assert_eq!(json!([standing("one"), standing("two")]), json!([[false, 1, 0], [true, 0, 0]]));
    let diff = client.call("worktree/diff", json!({ "branch": "two", "contents": false }));
    assert_eq!(diff["files"], json!([{ "path": "src/cart.txt", "status": "modified", "added": 1, "removed": 1 }]));
    let conflicts = client.call("worktree/conflicts", json!({}));
    assert_eq!(conflicts["conflicts"][0]["paths"], json!(["src/cart.txt"]));
    assert_eq!(conflicts["conflicts"][0]["regions"][0]["startLine"], 5);
    client
}

fn clone(sandbox: &Sandbox, args: &[&str], name: &str) -> PathBuf {
    let repo = sandbox.repo();
    sandbox.commit(&repo, &[("api/server", "api\n")]);
    sandbox.git(&repo, &["config", "uploadpack.allowFilter", "true"]);
    sandbox.git(&sandbox.dir, &[&["clone", "-q"], args, &[&format!("file://{}", repo.display()), name]].concat());
    sandbox.dir.join(name)
}

#[test]
fn reftable() {
    if ramet_test_support::git_is_at_least(2, 45) {
        let sandbox = Sandbox::new();
        does_the_daily_work(&sandbox, &sandbox.repo_with("shop", &["--ref-format=reftable"]));
    }
}

#[test]
fn a_git_that_is_too_old_is_refused_up_front() {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo();
    write_script(&sandbox.dir, "bin/git", "echo 'git version 2.38.1'");
    for command in [&["list"][..], &["new", "task"]] {
        let said = String::from_utf8(sandbox.ramet(&repo, command).stderr).unwrap();
        assert!(said.contains("git version 2.38.1") && said.contains("Install git 2.39"), "{said}");
    }
}

#[test]
fn sha256() {
    let sandbox = Sandbox::new();
    does_the_daily_work(&sandbox, &sandbox.repo_with("shop", &["--object-format=sha256"]));
}

#[test]
fn a_separate_git_folder_with_a_split_index_and_crlf() {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo_with("shop", &["--separate-git-dir=elsewhere.git"]);
    for (key, value) in [("core.splitIndex", "true"), ("index.version", "4"), ("core.autocrlf", "input")] {
        sandbox.git(&repo, &["config", key, value]);
    }
    let client = does_the_daily_work(&sandbox, &repo);
    assert_eq!(path_of(&listed(&client, "main")), repo);
}

#[test]
fn shallow_clone() {
    let sandbox = Sandbox::new();
    does_the_daily_work(&sandbox, &clone(&sandbox, &["--depth=1"], "shallow"));
}

#[test]
fn partial_clone_that_lacks_the_blobs() {
    let sandbox = Sandbox::new();
    let repo = clone(&sandbox, &["--filter=blob:none", "--no-checkout"], "partial");
    sandbox.git(&repo, &["read-tree", "HEAD"]);
    sandbox.git(&repo, &["checkout", "--", "README.md", ".gitignore"]);
    assert_eq!(read(&sandbox.connect(&repo).create("first"), "api/server"), "api\n");
    sandbox.git(&repo, &["checkout", "--", "."]);
    does_the_daily_work(&sandbox, &repo);
}

#[test]
fn sparse_index() {
    let sandbox = Sandbox::new();
    let repo = clone(&sandbox, &[], "sparse");
    sandbox.git(&repo, &["sparse-checkout", "set", "--sparse-index", "src"]);
    let client = does_the_daily_work(&sandbox, &repo);
    assert!(!path_of(&listed(&client, "two")).join("api").exists());
}

#[test]
fn bare_layouts() {
    for (git_dir, root, folder) in
        [("site/.bare", "site", "site.worktrees"), ("site.git", "site.git", "site.worktrees")]
    {
        let sandbox = Sandbox::new();
        let bare = clone(&sandbox, &["--bare"], git_dir);
        let root = sandbox.dir.join(root);
        if root != bare {
            write(&root, ".git", "gitdir: ./.bare\n");
        }
        let client = does_the_daily_work(&sandbox, &root);
        assert_eq!(client.create("main"), sandbox.dir.join(folder).join("main"));
        let from_inside = sandbox.connect(sandbox.dir.join(folder).join("one/src")).call("worktree/list", json!({}));
        assert_eq!((&from_inside["repo"], &from_inside["defaultBranch"]), (&json!(root), &json!("main")));
        assert!(list(&client).iter().map(|worktree| &worktree["isMain"]).eq([false; 3].map(Value::from).iter()));
    }
}

#[test]
fn opened_through_a_symlink_to_a_non_ascii_folder() {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo_with("größe ✓", &[]);
    std::os::unix::fs::symlink(&repo, sandbox.dir.join("link")).unwrap();
    let client = does_the_daily_work(&sandbox, &sandbox.dir.join("link"));
    let by_git = sandbox.git(&repo, &["worktree", "list", "--porcelain"]);
    let by_git: Vec<_> = by_git.lines().filter_map(|line| line.strip_prefix("worktree ")).map(PathBuf::from).collect();
    assert_eq!(list(&client).iter().map(path_of).collect::<Vec<_>>(), by_git);
}

#[test]
fn lfs() {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo();
    sandbox.git(&repo, &["lfs", "install"]);
    sandbox.commit(&repo, &[(".gitattributes", "*.png filter=lfs diff=lfs merge=lfs -text\n"), ("logo.png", "pixels")]);
    let client = does_the_daily_work(&sandbox, &repo);
    let path = client.create("art");
    assert_eq!(read(&path, "logo.png"), "pixels");
    write(&path, "logo.png", "pixels");
    assert_eq!(listed(&client, "art")["dirty"], false);
    write(&path, "logo.png", "PIXELS");
    let patch = client.call("worktree/diff", json!({ "patch": true }))["patch"].to_string();
    assert!(patch.contains("+oid sha256:"), "{patch}");
}

#[test]
fn submodules() {
    let sandbox = Sandbox::new();
    let (repo, library) = (sandbox.repo(), sandbox.repo_with("library", &[]));
    sandbox.git(&repo, &["submodule", "add", "-q", library.to_str().unwrap(), "vendor/library"]);
    sandbox.git(&repo, &["commit", "-qm", "Add the library"]);
    let client = does_the_daily_work(&sandbox, &repo);
    let path = client.create("bump");
    let is_dirty = || listed(&client, "bump")["dirty"] == true;
    assert!(!is_dirty());
    sandbox.git(&path, &["submodule", "update", "-q", "--init"]);
    assert!(!is_dirty());
    edit_cart(&path.join("vendor/library"), 1, "inside");
    assert!(is_dirty());
    sandbox.git(path.join("vendor/library"), &["commit", "-qam", "Inside"]);
    assert_eq!(client.call("worktree/diff", json!({}))["files"][0]["path"], "vendor/library");

    let inside = sandbox.connect(repo.join("vendor/library"));
    assert_eq!(list(&inside).iter().map(path_of).collect::<Vec<_>>(), [repo.join("vendor/library")]);
}

#[test]
fn no_commits_yet() {
    let sandbox = Sandbox::new();
    sandbox.git(&sandbox.dir, &["init", "-q", "-b", "trunk", "empty"]);
    let client = sandbox.connect(sandbox.dir.join("empty"));
    assert_eq!(client.call("worktree/list", json!({}))["defaultBranch"], "trunk");
    let path = client.create("first");
    assert_eq!(listed(&client, "first").get("head"), None);
    write(&path, "file", "text\n");
    assert_eq!(client.call("worktree/diff", json!({}))["files"][0]["added"], 1);
    assert_eq!(client.call("worktree/conflicts", json!({})), json!({ "conflicts": [] }));
    client.call("worktree/prepare", json!({}));
    let head = sandbox.commit(&path, &[("file", "text\n")]);
    assert_eq!(listed(&client, "first")["head"], head);
}
