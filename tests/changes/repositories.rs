//! Every kind of real repository goes through merge, cleanup and undo.

use std::path::{Path, PathBuf};

use ramet_test_support::{Sandbox, files, git_is_at_least, json, write};

use crate::project::{Project, STRATEGIES, read};

/// Each strategy, and a forced cleanup, gives the right result and comes back whole.
fn round_trip(project: &Project) {
    let task = project.busy_task();
    let before = project.world();
    for strategy in STRATEGIES {
        project.task("merge", json!({ "strategy": strategy }));
        assert_eq!([read(&project.main, "both.txt"), project.status(&project.main)], ["staged, then edited\n", ""]);
        assert!(!task.exists());
        project.undo_after_gc();
        assert_eq!(project.world(), before, "after {strategy}");
    }
    project.task("cleanup", json!({ "force": true, "deleteBranch": true }));
    project.undo_after_gc();
    assert_eq!(project.world(), before);
}

fn clone_of_history(sandbox: &Sandbox, flag: &str) -> PathBuf {
    let upstream = sandbox.repo_with("upstream", &[]);
    sandbox.commit(&upstream, &[("README.md", "second\n")]);
    sandbox.git(&upstream, &["config", "uploadpack.allowFilter", "true"]);
    sandbox.git(&sandbox.dir, &["clone", "--quiet", flag, &format!("file://{}", upstream.display()), "shop"]);
    sandbox.dir.join("shop")
}

#[test]
fn reftable() {
    if git_is_at_least(2, 45) {
        round_trip(&Project::with(|sandbox| sandbox.repo_with("shop", &["--ref-format=reftable"])));
    }
}

#[test]
fn refs_that_are_kept_outside_the_git_folder() {
    for format in ["files", "reftable"].into_iter().filter(|_| git_is_at_least(2, 54)) {
        let project = Project::with(|sandbox| {
            let init = format!("mkdir refs; GIT_REFERENCE_BACKEND={format}://$PWD/refs git init -q shop");
            sandbox.run(&sandbox.dir, "bash", &["-c", &init]);
            sandbox.commit(sandbox.dir.join("shop"), &[("README.md", "shop\n"), (".gitignore", ".env\n")]);
            sandbox.dir.join("shop")
        });
        project.hook("commit-msg", "git rev-parse HEAD");
        project.git(&project.main, &["config", "merge.log", "true"]);
        round_trip(&project);
        // Another worktree takes the name of the git folder, and with it the folder of the private refs.
        let before = project.world();
        let undo_id = project.task("cleanup", json!({ "force": true }))["undoId"].clone();
        project.git(&project.main, &["worktree", "add", "--quiet", "--detach", "../task"]);
        project.client.call("worktree/undo", json!({ "undoId": undo_id }));
        project.git(&project.main, &["worktree", "remove", project.dir.join("task").to_str().unwrap()]);
        assert_eq!(project.world(), before);
        project.client.call("worktree/list", json!({}));
        project.client.heard("worktree/changed");
        project.git(&project.main, &["commit", "--quiet", "--allow-empty", "--message", "Outside"]);
        project.client.event("worktree/changed", |_| true);
    }
}

#[test]
fn worktrees_that_are_linked_by_relative_paths() {
    let project = Project::new();
    project.git(&project.main, &["config", "worktree.useRelativePaths", "true"]);
    round_trip(&project);
}

#[test]
fn git_crypt_gives_a_worktree_the_plain_text_and_the_repository_none() {
    let project = Project::new();
    let main = &project.main;
    project.run(main, "git-crypt", &["init"]);
    project.commit(main, &[(".gitattributes", "*.vault filter=git-crypt diff=git-crypt\n"), ("a.vault", "plain\n")]);
    project.hook("pre-merge-commit", "git cat-file --filters :a.vault | grep -q '^more'");
    let task = project.create("task");
    assert_eq!(read(&task, "a.vault"), "plain\n");
    write(&task, "a.vault", "plain\nmore\n");
    project.commit(main, &[("b.vault", "theirs\n")]);
    let before = project.world();
    project.task("merge", json!({}));
    assert_eq!(read(main, "a.vault"), "plain\nmore\n");
    let stored = project.command(main, "git").args(["cat-file", "blob", "main:a.vault"]).output().unwrap().stdout;
    assert!(stored.starts_with(b"\0GITCRYPT"));
    project.undo_after_gc();
    assert_eq!(project.world(), before);
}

#[test]
fn a_git_crypt_key_outlives_its_task_and_locking_leaks_no_plain_text() {
    let project = Project::new();
    let (main, task) = (&project.main, project.create("task"));
    project.run(&task, "git-crypt", &["init"]);
    project.commit(&task, &[(".gitattributes", "*.vault filter=git-crypt\n"), ("a.vault", "plain\n")]);
    project.task("merge", json!({}));
    assert_eq!(read(main, "a.vault"), "plain\n");
    write(project.create("task"), "a.vault", "plain\nmore\n");
    project.run(main, "git-crypt", &["lock"]);
    assert_eq!(project.refused("needsReview", "merge", json!({})).paths, ["a.vault"]);
}

#[test]
fn a_stash_in_a_submodule_outlives_its_task() {
    let project = with_submodule();
    let (main, task) = (&project.main, project.create("task"));
    project.git(&task, &["submodule", "update", "--quiet", "--init"]);
    let stashes = ["older", "newer"].map(|content| {
        write(&task, "lib/README.md", content);
        project.git(task.join("lib"), &["stash", "--quiet"]);
        project.git(task.join("lib"), &["rev-parse", "stash"])
    });
    project.task("cleanup", json!({}));
    let kept =
        stashes.map(|stash| project.git(main.join("lib"), &["show", &format!("refs/ramet/kept/{stash}:README.md")]));
    assert_eq!(kept, ["older", "newer"]);
}

#[test]
fn a_clone_without_trees() {
    let project = Project::with(|sandbox| clone_of_history(sandbox, "--filter=tree:0"));
    let created = project.client.call("worktree/create", json!({ "branch": "old", "base": "main~" }));
    assert_eq!(read(created["path"].as_str().unwrap(), "README.md"), "shop\n");
    round_trip(&project);
}

#[test]
fn a_bare_repository_inside_a_clone_is_refused_where_git_refuses_it() {
    let project = Project::new();
    project.git(&project.main, &["clone", "--quiet", "--bare", ".", "vendor/planted"]);
    project.git(&project.main, &["config", "--global", "safe.bareRepository", "explicit"]);
    let output = project.ramet(project.main.join("vendor/planted"), &["new", "task"]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("safe.bareRepository"), "{output:?}");
}

#[test]
fn sha256() {
    round_trip(&Project::with(|sandbox| sandbox.repo_with("shop", &["--object-format=sha256"])));
}

#[test]
fn a_shallow_clone() {
    round_trip(&Project::with(|sandbox| clone_of_history(sandbox, "--depth=1")));
}

#[test]
fn a_partial_clone() {
    round_trip(&Project::with(|sandbox| clone_of_history(sandbox, "--filter=blob:none")));
}

#[test]
fn a_split_index() {
    round_trip(&Project::with(|sandbox| {
        sandbox.git(&sandbox.dir, &["config", "--global", "core.splitIndex", "true"]);
        sandbox.repo()
    }));
}

#[test]
fn a_symlinked_path_with_odd_characters() {
    let project = Project::with(|sandbox| {
        std::os::unix::fs::symlink(sandbox.repo_with("bü \"cher\": 店", &[]), sandbox.dir.join("link")).unwrap();
        sandbox.dir.join("link")
    });
    round_trip(&project);
}

#[test]
fn file_names_that_are_not_text() {
    let project = Project::new();
    let task = project.create("task");
    let names = "for name in $'line\\nbreak' '*' ':(top)x' -rf 'é' $'\\xff'; do echo new > \"./$name\" || true; done";
    project.run(&task, "bash", &["-c", names]);
    let before = project.world();
    project.task("merge", json!({}));
    assert_eq!([read(&project.main, "line\nbreak"), project.status(&project.main)], ["new\n", ""]);
    project.undo_after_gc();
    assert_eq!(project.world(), before);
}

#[test]
fn a_bare_layout_whose_default_branch_is_never_removed() {
    let project = Project::with(|sandbox| {
        sandbox.repo_with("upstream", &[]);
        sandbox.git(&sandbox.dir, &["clone", "--quiet", "--bare", "upstream", "shop/.bare"]);
        write(&sandbox.dir, "shop/.git", "gitdir: ./.bare\n");
        sandbox.git(&sandbox.dir, &["config", "--global", "safe.bareRepository", "explicit"]);
        sandbox.dir.join("shop")
    });
    write(project.create("first"), "first.txt", "first\n");
    project.task("merge", json!({ "branch": "first" }));
    let project = Project { main: project.create("main"), ..project };
    assert_eq!(read(&project.main, "first.txt"), "first\n");
    project.refused("protected", "cleanup", json!({ "branch": "main", "force": true }));
    round_trip(&project);
}

#[test]
fn sparse_checkouts_stay_sparse() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let project = Project::new();
        let main = &project.main;
        project.commit(main, &[("far/edited.txt", "old\n"), ("far/deleted.txt", "old\n"), ("new/keep", "")]);
        let full = project.create("full");
        project.git(main, &["sparse-checkout", "set", index, "src", "new"]);
        round_trip(&project);

        write(&full, "far/edited.txt", "new\n");
        write(&full, "far/added.txt", "new\n");
        std::fs::remove_file(full.join("far/deleted.txt")).unwrap();
        let before = project.world();
        project.task("merge", json!({ "branch": "full" }));
        assert!(!main.join("far").exists() && project.git(main, &["show", "main:far/edited.txt"]) == "new");
        project.undo_after_gc();
        assert_eq!(project.world(), before);
    }
}

#[test]
fn lfs() {
    let project = Project::with(|sandbox| {
        let main = sandbox.repo();
        sandbox.git(&main, &["lfs", "install"]);
        let attributes = "*.bin filter=lfs diff=lfs merge=lfs -text\n";
        sandbox.commit(&main, &[(".gitattributes", attributes), ("model.bin", "old\n"), ("other.bin", "other\n")]);
        main
    });
    write(project.create("task"), "model.bin", "new\n");
    let before = project.world();
    let record = project.record(&project.task("merge", json!({}))["undoId"]);
    assert_eq!(read(&project.main, "model.bin"), "new\n");
    assert!(project.git(&project.main, &["cat-file", "blob", "main:model.bin"]).starts_with("version https:"));
    project.slimmed_trash();
    assert!(files(record).keys().all(|path| path.extension().is_none_or(|extension| extension != "bin")));
    std::fs::remove_dir_all(project.git_dir().join("lfs/objects")).unwrap();
    project.undo_after_gc();
    assert_eq!(project.world(), before);
}

#[test]
fn no_commits_yet() {
    let project = Project::with(|sandbox| {
        sandbox.git(&sandbox.dir, &["init", "--quiet", "shop"]);
        sandbox.dir.join("shop")
    });
    let task = project.create("task");
    project.refused("notFound", "merge", json!({}));
    project.task("cleanup", json!({}));
    project.undo();
    write(&task, "first.txt", "first\n");
    let before = project.world();
    assert_eq!(project.task("preview", json!({}))["newFiles"], json!(["first.txt"]));
    project.task("merge", json!({}));
    assert_eq!(read(&project.main, "first.txt"), "first\n");
    project.undo_after_gc();
    assert_eq!(project.world(), before);
}

/// Returns a commit that only the worktree's copy of the submodule has.
fn commit_in_submodule(project: &Project, task: &Path) -> String {
    project.git(task, &["submodule", "update", "--init", "--quiet"]);
    project.commit(task.join("lib"), &[("patch.txt", "patch\n")])
}

fn with_submodule() -> Project {
    Project::with(|sandbox| {
        let (library, main) = (sandbox.repo_with("library", &[]), sandbox.repo());
        sandbox.git(&main, &["submodule", "add", "--quiet", library.to_str().unwrap(), "lib"]);
        sandbox.git(&main, &["commit", "-m", "Add the library"]);
        main
    })
}

#[test]
fn a_commit_made_in_a_submodule_survives_the_merge() {
    let project = with_submodule();
    let (main, task) = (&project.main, project.create("task"));
    let commit = commit_in_submodule(&project, &task);
    write(&task, "lib/uncommitted.txt", "uncommitted\n");
    assert_eq!(project.refused("dirty", "merge", json!({})).paths, ["lib"]);
    let before = project.world();
    let record = project.record(&project.task("merge", json!({ "force": true }))["undoId"]);
    assert_eq!(project.slimmed_trash()[0]["onlyCopy"], true);
    assert_eq!(read(record, "files/lib/uncommitted.txt"), "uncommitted\n");
    project.undo_after_gc();
    assert_eq!(project.world(), before);

    std::fs::remove_file(task.join("lib/uncommitted.txt")).unwrap();
    project.task("merge", json!({}));
    project.client.call("trash/empty", json!({}));
    project.git(main.join("lib"), &["gc", "--quiet", "--prune=now"]);
    project.git(main, &["submodule", "update", "--no-fetch"]);
    assert_eq!(project.git(main.join("lib"), &["rev-parse", "HEAD"]), commit);
}

#[test]
fn it_survives_where_the_main_checkout_has_not_set_the_submodule_up() {
    let project = with_submodule();
    let (main, task) = (&project.main, project.create("task"));
    project.git(main, &["submodule", "deinit", "--all"]);
    std::fs::remove_dir_all(main.join(".git/modules")).unwrap();
    let commit = commit_in_submodule(&project, &task);
    project.task("merge", json!({}));
    project.client.call("trash/empty", json!({}));
    project.git(main, &["submodule", "update", "--init"]);
    assert_eq!(project.git(main.join("lib"), &["rev-parse", "HEAD"]), commit);
    assert!(project.git(main.join("lib"), &["remote", "get-url", "origin"]).ends_with("/library"));
}

#[test]
fn it_survives_where_a_submodules_repository_is_inside_its_folder() {
    let project = Project::new();
    let (main, task, library) = (&project.main, project.create("task"), project.repo_with("library", &[]));
    for root in [main, &task] {
        project.git(root, &["clone", "--quiet", library.to_str().unwrap(), "lib"]);
        project.git(root, &["submodule", "add", "--quiet", library.to_str().unwrap(), "lib"]);
        project.git(root, &["commit", "-m", "Add the library"]);
    }
    project.task("sync", json!({}));
    let commit = commit_in_submodule(&project, &task);
    project.task("merge", json!({}));
    assert_eq!(project.git(main.join("lib"), &["cat-file", "-t", &commit]), "commit");
}

#[test]
fn a_submodule_that_a_sync_left_behind_does_not_take_the_bases_commit_back() {
    let project = with_submodule();
    let (main, task) = (&project.main, project.create("task"));
    project.git(&task, &["submodule", "update", "--init", "--quiet"]);
    let newer = project.commit(main.join("lib"), &[("newer.txt", "newer\n")]);
    project.git(main, &["commit", "-am", "Update the library"]);
    project.task("sync", json!({}));
    write(&task, "new.txt", "new\n");
    project.task("merge", json!({}));
    assert_eq!(project.git(main, &["rev-parse", "main:lib"]), newer);

    project.git(main, &["worktree", "add", "--quiet", "-b", "other", "../elsewhere/task"]);
    project.undo();
    project.commit(task.join("lib"), &[("patch.txt", "patch\n")]);
    assert_eq!(project.refused("needsReview", "merge", json!({})).paths, ["lib"]);
}

#[test]
fn a_submodule_that_was_taken_back_on_purpose_is_not_passed_over() {
    let project = with_submodule();
    let main = &project.main;
    let old = project.git(main.join("lib"), &["rev-parse", "HEAD"]);
    project.commit(project.dir.join("library"), &[("bug.txt", "bug\n")]);
    project.git(main.join("lib"), &["pull", "--quiet"]);
    project.git(main, &["commit", "--quiet", "--all", "--message", "Update the library"]);
    let task = project.create("task");
    project.git(&task, &["submodule", "update", "--init", "--quiet"]);
    project.git(task.join("lib"), &["checkout", "--quiet", &old]);
    assert_eq!(project.refused("needsReview", "merge", json!({})).paths, ["lib"]);
    project.task("merge", json!({ "include": ["lib"] }));
    assert_eq!(project.git(main, &["rev-parse", "main:lib"]), old);
}
