//! The spare checkout: when there is one, and that a worktree made from it equals a fresh one.

use std::{
    os::unix::fs::{MetadataExt, symlink},
    time::{Duration, SystemTime},
};

use super::*;

fn large_shop() -> (Sandbox, PathBuf, Client) {
    let (sandbox, repo, client) = shop();
    for number in 0..1800 {
        write(&repo, &format!("pkg/{}/{number}.txt", number % 20), format!("file {}\n", number % 7));
    }
    commit_all(&sandbox, &repo);
    (sandbox, repo, client)
}

fn commit_all(sandbox: &Sandbox, repo: &Path) {
    sandbox.git(repo, &["add", "--all"]);
    sandbox.git(repo, &["commit", "-qm", "More"]);
}

fn spare(client: &Client) -> Option<PathBuf> {
    client.call("ramet/status", json!({}))["spares"].get(0).map(path_of)
}

/// Prepares, lets `meanwhile` happen, creates, and checks the result. True if the spare was used.
#[track_caller]
fn create_after(sandbox: &Sandbox, client: &Client, branch: &str, meanwhile: impl FnOnce(&Path)) -> bool {
    client.call("worktree/prepare", json!({}));
    let spare = spare(client).expect("a spare");
    // Held open, so that no other file can get its number.
    let file = fs::File::open(spare.join("pkg/9/9.txt")).unwrap();
    meanwhile(&spare);
    let path = client.create(branch);
    assert_as_git_makes_it(sandbox, &path);
    assert_eq!(listed(client, branch)["dirty"], false);
    path.join("pkg/9/9.txt").metadata().unwrap().ino() == file.metadata().unwrap().ino()
}

#[test]
fn it_follows_the_base_through_every_kind_of_change() {
    let (sandbox, repo, client) = large_shop();
    assert!(create_after(&sandbox, &client, "same", |_| assert_eq!(list(&client).len(), 1)));
    sandbox.commit(&repo, &[(".gitattributes", "*.bat eol=crlf\n")]);
    assert!(create_after(&sandbox, &client, "moved", |_| {
        for folder in ["pkg/1", "pkg/2", "pkg/3"] {
            fs::remove_dir_all(repo.join(folder)).unwrap();
        }
        fs::remove_file(repo.join("README.md")).unwrap();
        for name in ["pkg/1", "README.md/inside", "pkg/4/4.txt", "new/deep/run.bat", "pkg.txt"] {
            write(&repo, name, "new\n");
        }
        symlink("5", repo.join("pkg/2")).unwrap();
        write_script(&repo, "pkg/6/6.txt", "true");
        sandbox.git(&repo, &["add", "--all"]);
        let gitlink = format!("160000,{},vendor/library", "1".repeat(40));
        sandbox.git(&repo, &["update-index", "--add", "--cacheinfo", &gitlink]);
        sandbox.git(&repo, &["commit", "-qm", "Reshape"]);
    }));
    assert!(create_after(&sandbox, &client, "back", |_| drop(sandbox.git(&repo, &["reset", "-q", "--hard", "HEAD~"]))));
}

#[test]
fn a_stray_edit_never_reaches_a_worktree() {
    let (sandbox, repo, client) = large_shop();
    assert!(!create_after(&sandbox, &client, "edited", |spare| drop(write(spare, "pkg/0/0.txt", "FILE 0\n"))));
    assert!(!create_after(&sandbox, &client, "littered", |spare| drop(write(spare, "pkg/0/.env", ""))));

    client.call("worktree/prepare", json!({}));
    let folder = spare(&client).unwrap();
    client.crash_daemon();
    write(folder, "pkg/0/0.txt", "FILE 0\n");
    assert_as_git_makes_it(&sandbox, &sandbox.connect(&repo).create("unwatched"));
}

#[test]
fn changed_attributes_and_settings_apply_to_every_file() {
    let (sandbox, repo, client) = large_shop();
    create_after(&sandbox, &client, "tracked", |_| {
        drop(sandbox.commit(&repo, &[("pkg/3/.gitattributes", "*.txt eol=crlf\n")]))
    });
    create_after(&sandbox, &client, "local", |_| drop(write(&repo, ".git/info/attributes", "pkg/4/* eol=crlf\n")));
    create_after(&sandbox, &client, "config", |_| {
        drop(sandbox.git(&repo, &["config", "--global", "core.autocrlf", "true"]))
    });
}

#[test]
fn filters_run_when_the_worktree_is_made() {
    let (sandbox, repo, client) = large_shop();
    sandbox.commit(&repo, &[(".gitattributes", "README.md filter=case\n")]);
    sandbox.git(&repo, &["config", "filter.case.clean", "tr A-Z a-z"]);
    sandbox.git(&repo, &["config", "filter.case.smudge", "smudge"]);
    write_script(&sandbox.dir, "bin/smudge", "cat");
    assert!(create_after(&sandbox, &client, "task", |_| drop(write_script(&sandbox.dir, "bin/smudge", "tr a-z A-Z"))));
    assert_eq!(read(&path_of(&listed(&client, "task")), "README.md"), "SHOP\n");
}

#[test]
fn gc_and_sparse_patterns_do_no_harm() {
    let (sandbox, repo, client) = large_shop();
    sandbox.commit(&repo, &[("pkg/0/short-lived", "text\n")]);
    create_after(&sandbox, &client, "after-gc", |_| {
        for args in [
            &["reset", "-q", "--hard", "HEAD~"][..],
            &["reflog", "expire", "--expire=now", "--all"],
            &["gc", "-q", "--prune=now"],
        ] {
            sandbox.git(&repo, args);
        }
    });
    client.call("worktree/switch", json!({ "branch": "main" }));
    client.call("worktree/prepare", json!({}));
    sandbox.git(&repo, &["sparse-checkout", "set", "src"]);
    assert!(!client.create("sparse").join("pkg").exists());
}

#[test]
fn it_comes_after_a_create_and_goes_when_unused_or_turned_off() {
    let (sandbox, repo, client) = large_shop();
    list(&client);
    assert_eq!(spare(&client), None);
    client.create("first");
    wait_until("it is filled", || spare(&client).is_some());
    // This waits for the end of the filling.
    client.call("worktree/prepare", json!({}));
    let folder = spare(&client).unwrap();
    client.crash_daemon();
    let manifest = fs::File::open(folder.with_file_name("manifest.json")).unwrap();
    manifest.set_modified(SystemTime::now() - Duration::from_secs(8 * 24 * 60 * 60)).unwrap();
    let client = sandbox.connect(&repo);
    wait_until("it has expired", || !folder.exists());

    client.call("worktree/prepare", json!({}));
    assert!(folder.exists());
    sandbox.configure("worktree.spare = false");
    client.call("worktree/prepare", json!({}));
    assert!(spare(&client).is_none() && !folder.exists());
}

#[test]
fn a_crash_while_it_is_claimed_spoils_nothing() {
    let (mut sandbox, repo, first) = large_shop();
    first.crash_daemon();
    for step in 1.. {
        sandbox.env.insert("RAMET_TEST_CRASH_AT".into(), step.to_string());
        let (doomed, branch) = (sandbox.connect(&repo), format!("task{step}"));
        doomed.call("worktree/prepare", json!({}));
        if sandbox.ramet(&repo, &["new", &branch]).status.success() {
            break;
        }
        sandbox.env.remove("RAMET_TEST_CRASH_AT");
        let client = sandbox.connect(&repo);
        let kept = list(&client).iter().find(|worktree| worktree["branch"] == branch).map(path_of);
        let path = kept.unwrap_or_else(|| client.create(&branch));
        assert!(path.ends_with(&branch) && files(&path) == files(&repo), "step {step}");
        assert_eq!(sandbox.git(&path, &["status", "--porcelain"]), "", "step {step}");
        client.crash_daemon();
    }
}

#[test]
fn a_small_repository_has_none() {
    let (_sandbox, repo, client) = shop();
    client.call("worktree/prepare", json!({}));
    assert!(spare(&client).is_none() && !repo.join(".git/ramet/spare").exists());
}
