//! A new worktree is ready to use: copied files, hooks and ports.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

#[test]
fn only_files_that_are_named_and_ignored_are_copied() {
    let (sandbox, repo, client) = shop();
    let include = "\u{feff}.env\r\n*.key\r!old.key\n/local/wanted/\r\nnotes\r\nlink\r\nREADME.md";
    sandbox.commit(
        &repo,
        &[(".gitignore", ".env\n*.key\nlocal/\nnode_modules/\nlink\n*.log\n"), (".worktreeinclude", include)],
    );
    let copied = [".env", "src/.env", "local/deep/tls.key", "local/wanted/a/b"];
    let left = ["old.key", "local/other", "notes", "debug.log", "node_modules/package/.env"];
    for name in copied.iter().chain(&left).chain(&["README.md"]) {
        write(&repo, name, "local");
    }
    fs::set_permissions(repo.join(".env"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("/nowhere", repo.join("link")).unwrap();

    let made = client.call("worktree/create", json!({ "branch": "task" }));
    let path = path_of(&made);
    assert_eq!(made["dirty"], false);
    copied.iter().for_each(|name| assert_eq!(read(&path, name), "local"));
    left.iter().for_each(|name| assert!(!path.join(name).exists(), "{name}"));
    assert_eq!(read(&path, "README.md"), "shop\n");
    assert_eq!(path.join(".env").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(path.join("link").read_link().unwrap(), Path::new("/nowhere"));
}

#[test]
fn a_copy_never_replaces_a_file_or_follows_the_branchs_symlink() {
    let (sandbox, repo, client) = shop();
    let (other, outside) = (client.create("other"), sandbox.dir.join("outside"));
    fs::create_dir(&outside).unwrap();
    symlink(&outside, other.join("config")).unwrap();
    sandbox.git(&other, &["add", "config"]);
    sandbox.commit(&other, &[(".env", "tracked")]);
    for name in [".env", "config/.env", ".worktreeinclude"] {
        write(&repo, name, ".env");
    }
    let path = path_of(&client.call("worktree/create", json!({ "branch": "task", "base": "other" })));
    assert_eq!(read(&path, ".env"), "tracked");
    assert!(files(&outside).is_empty());
}

#[test]
fn huskys_hooks_run_in_a_new_worktree() {
    let (sandbox, repo, client) = shop();
    write(&repo, ".husky/_/.gitignore", "*");
    write_script(&repo, ".husky/_/pre-commit", "exit 1");
    sandbox.git(&repo, &["config", "core.hooksPath", ".husky/_"]);
    let path = client.create("task");
    assert_eq!(listed(&client, "task")["dirty"], false);
    let commit = sandbox.command(&path, "git").args(["commit", "--allow-empty", "-m", "Leak"]).output().unwrap();
    assert!(!commit.status.success());
}

#[test]
fn post_create_runs_as_a_session_that_create_does_not_wait_for() {
    let (sandbox, repo, client) = shop();
    sandbox.configure(
        r#"hooks.post-create = 'echo "$PWD $RAMET_BRANCH $RAMET_BASE $RAMET_REPO" > ~/new; mv ~/new ~/ran; read line'"#,
    );
    let path = client.create("task");
    let session = &client.call("pty/list", json!({}))["sessions"][0];
    assert_eq!((&session["name"], &session["worktree"]), (&json!("post-create"), &json!(path)));
    wait_until("the hook has run", || sandbox.dir.join("ran").exists());
    assert_eq!(read(&sandbox.dir, "ran"), format!("{} task main {}\n", path.display(), repo.display()));

    let id = session["id"].as_str().unwrap();
    client.type_in(id, "\r");
    client.event("pty/exit", |exit| exit["code"] == 0);
    wait_until("it no longer asks for attention", || client.session(id)["unseen"] == false);
}

#[test]
fn what_the_repository_asks_for_needs_trust_after_each_change() {
    let (sandbox, repo, client) = shop();
    for (branch, config, shown) in
        [("a", "hooks.post-create = 'touch ~/ran'", "touch ~/ran"), ("b", "worktree.base-dir = '~/far'", "~/far")]
    {
        write(&repo, ".ramet.toml", config);
        let before = traces(&sandbox, &repo);
        let refusal = client.refused("untrusted", "worktree/create", json!({ "branch": branch }));
        assert!(refusal.message.contains(shown), "{refusal:?}");
        assert_eq!(traces(&sandbox, &repo), before);
        client.call("project/trust", json!({}));
        client.create(branch);
    }
    wait_until("the hook has run", || sandbox.dir.join("ran").exists());
    assert!(sandbox.dir.join("far/b").exists());
}

#[test]
fn each_worktree_keeps_a_block_of_ports_of_its_own() {
    let (sandbox, repo, client) = shop();
    let paths = [repo.clone(), client.create("a"), client.create("b"), sandbox.repo_with("blog", &[])];
    let ports = |client: &Client| {
        paths.each_ref().map(|path| {
            let id = client.spawn(json!({ "cwd": path, "command": ["sh", "-c", "echo $RAMET_PORT end"] }));
            client.expect_output(&id, "end");
            let printed = String::from_utf8(client.printed(&id)).unwrap();
            printed
                .split(" end")
                .next()
                .unwrap()
                .rsplit(|c: char| !c.is_ascii_digit())
                .next()
                .unwrap()
                .parse::<u16>()
                .unwrap()
        })
    };
    let first = ports(&client);
    assert!(
        first.iter().all(|port| first.iter().filter(|other| port.abs_diff(**other) < 10).count() == 1),
        "{first:?}"
    );
    assert_eq!(listed(&client, "a")["port"], first[1]);
    client.crash_daemon();
    assert_eq!(ports(&sandbox.connect(&repo)), first);
}

#[test]
fn an_included_link_leads_to_the_same_content() {
    let (sandbox, repo, client) = shop();
    sandbox.commit(&repo, &[(".gitignore", "*.local\n"), (".worktreeinclude", "*.local\n!left.local\n")]);
    write(&sandbox.dir, "secrets/env", "outside");
    write(&repo, "left.local", "left behind");
    write(&repo, "copied.local", "copied");
    let links = [
        ("outside.local", "../secrets/env", false),
        ("src/deep.local", "../../secrets/env", false),
        ("to-left.local", "left.local", false),
        ("chain.local", "outside.local", true),
        ("to-copy.local", "copied.local", true),
        ("to-tracked.local", "README.md", true),
    ];
    links.iter().for_each(|(link, target, _)| std::os::unix::fs::symlink(target, repo.join(link)).unwrap());
    let path = client.create("task");
    for (link, target, stays) in links {
        assert_eq!(read(&path, link), read(&repo, link), "{link}");
        assert_eq!(path.join(link).read_link().unwrap() == Path::new(target), stays, "{link}");
    }
}
