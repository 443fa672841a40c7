//! `kill -9` at every step, a full disk and a read-only folder.

use std::{fs, path::Path};

use ramet_test_support::{Sandbox, Value, json, wait_for_exit, wait_until, write, write_script};

use crate::project::{Project, of_task, read};

impl Project {
    fn restart(&mut self) {
        self.client.crash_daemon();
        self.client = self.sandbox.connect(&self.main);
    }

    /// False if the request was answered before it came to that step.
    fn crash_at(&mut self, step: usize, method: &str, params: &Value) -> bool {
        self.sandbox.env.insert("RAMET_TEST_CRASH_AT".into(), step.to_string());
        self.restart();
        self.sandbox.env.remove("RAMET_TEST_CRASH_AT");
        let (pid, id) = (self.client.daemon_pid(), self.client.begin(method, of_task(params.clone())));
        let reply = self.client.wait("a reply or the end", |inbox| {
            let reply = inbox.messages.iter().find(|message| message["id"] == id && message.get("method").is_none());
            reply.cloned().or(inbox.ended.then_some(Value::Null))
        });
        if reply.get("result").is_some() {
            return false;
        }
        assert!(reply["error"]["code"] != -32803, "{reply}");
        wait_for_exit(pid);
        true
    }

    /// A daemon that is told of no repository must find the unfinished operation by itself.
    fn recover(&mut self) {
        let visitor = self.serve();
        visitor.initialize(None, json!({}));
        self.assert_sound();
        self.client = self.sandbox.connect(&self.main);
    }

    fn can_undo(&self) -> bool {
        self.client.call("worktree/history", json!({}))["operations"][0]["undone"] == false
    }
}

/// After a crash at any step the operation is reverted, or else finished such that undo takes it back.
fn crash_everywhere(mut project: Project, method: &str, params: Value, is_finished: impl Fn(&Project) -> bool) {
    let before = project.world();
    let mut step = 1;
    while project.crash_at(step, method, &params) {
        project.recover();
        if project.can_undo() {
            assert!(is_finished(&project), "half-done after step {step}");
            project.undo();
        }
        assert_eq!(project.world(), before, "after step {step}");
        step += 1;
    }
    assert!(step > 5 && is_finished(&project));
}

fn is_merged_and_gone(project: &Project) -> bool {
    let branches = project.git(&project.main, &["branch", "--format=%(refname:short)"]);
    branches == "main" && project.main.join("both.txt").exists() && project.status(&project.main).is_empty()
}

#[test]
fn a_merge() {
    let project = Project::new();
    project.busy_task();
    crash_everywhere(project, "worktree/merge", json!({}), is_merged_and_gone);
}

#[test]
fn a_merge_whose_hooks_have_the_result_checked_out() {
    let project = Project::new();
    project.busy_task();
    project.hook("pre-merge-commit", "true");
    crash_everywhere(project, "worktree/merge", json!({}), is_merged_and_gone);
}

#[test]
fn a_cleanup() {
    let project = Project::new();
    let task = project.busy_task();
    let is_gone =
        |project: &Project| !task.exists() && project.git(&project.main, &["branch", "--list", "task"]).is_empty();
    crash_everywhere(project, "worktree/cleanup", json!({ "force": true, "deleteBranch": true }), is_gone);
}

#[test]
fn a_sync_that_conflicts() {
    let project = Project::new();
    let task = project.conflicting_task();
    crash_everywhere(project, "worktree/sync", json!({}), |_| read(&task, "README.md").contains("<<<<<<<"));
}

#[test]
fn a_create() {
    let mut project = Project::new();
    let (before, folder) = (project.world(), project.dir.join("shop.worktrees/task"));
    let mut step = 1;
    while project.crash_at(step, "worktree/create", &json!({})) {
        project.recover();
        if folder.exists() {
            assert_eq!([project.status(&folder), read(&folder, "README.md")], ["", "shop\n"]);
            project.task("cleanup", json!({}));
        }
        assert_eq!(project.world(), before, "after step {step}");
        step += 1;
    }
    assert!(step > 5);
}

#[test]
fn an_undo() {
    let mut project = Project::new();
    project.busy_task();
    let before = project.world();
    for step in 1.. {
        project.task("merge", json!({}));
        project.slimmed_trash();
        let merged = project.world();
        if !project.crash_at(step, "worktree/undo", &json!({})) {
            return assert!(step > 10);
        }
        project.recover();
        if project.can_undo() {
            assert_eq!(project.world(), merged, "after step {step}");
            project.undo();
        }
        assert_eq!(project.world(), before, "after step {step}");
    }
}

/// Kills the daemon while the merge's git waits in a program that `arrange` has set up to run `stall`.
fn crash_inside_git(project: &Project, arrange: impl FnOnce(&str)) {
    write_script(&project.dir, "bin/stall", "if mkdir ~/stalled 2>/dev/null; then sleep 600; fi");
    arrange("stall");
    project.client.begin("worktree/merge", of_task(json!({})));
    wait_until("git to stall", || project.dir.join("stalled").exists());
    project.client.crash_daemon();
}

#[test]
fn a_git_that_outlives_the_daemon_is_ended_and_later_edits_stay() {
    let mut project = Project::new();
    project.commit(&project.main, &[(".gitattributes", "*.sh filter=slow\n")]);
    let task = project.busy_task();
    let before = project.picture(&task);
    crash_inside_git(&project, |stall| {
        drop(project.git(&project.main, &["config", "filter.slow.smudge", &format!("{stall}; cat")]))
    });
    assert_eq!(read(&project.main, "both.txt"), "staged, then edited\n");
    write(&project.main, "both.txt", "edited after the crash\n");
    project.recover();
    assert_eq!(project.picture(&task), before);
    assert_eq!(
        [project.status(&project.main), read(&project.main, "both.txt")],
        ["?? both.txt", "edited after the crash\n"]
    );
}

#[test]
fn a_git_that_was_killed_too_leaves_no_lock() {
    let mut project = Project::new();
    project.commit(&project.main, &[(".gitattributes", "*.sh filter=slow\n")]);
    project.busy_task();
    let before = project.world();
    crash_inside_git(&project, |stall| {
        project.git(&project.main, &["config", "filter.slow.smudge", &format!("{stall}; cat")]);
    });
    project.run(project.git_dir(), "bash", &["-c", "kill -KILL -- -$(cat ramet/operations/*/command.pid)"]);
    assert!(project.git_dir().join("index.lock").exists());
    project.recover();
    assert_eq!(project.world(), before);
}

#[test]
fn a_commit_is_taken_back_although_it_was_never_heard_of() {
    let mut project = Project::new();
    project.busy_task();
    let before = project.world();
    crash_inside_git(&project, |stall| drop(project.hook("post-commit", stall)));
    project.recover();
    assert_eq!(project.world(), before);
}

#[test]
fn a_merge_that_was_built_on_after_the_crash_stands() {
    let mut project = Project::new();
    let task = project.busy_task();
    crash_inside_git(&project, |stall| drop(project.hook("post-merge", stall)));
    project.commit(&project.main, &[("later.txt", "later\n")]);
    project.recover();
    assert_eq!(project.subjects("main")[..2], ["Change later.txt", "Merge branch 'task'"]);
    assert_eq!(project.status(&task), "");
}

/// Small filesystems need a mount namespace, so the test runs again inside one. False in the outer run.
fn may_mount(test: &str) -> bool {
    if std::env::var_os("RAMET_TEST_MAY_MOUNT").is_some() {
        return true;
    }
    let unshare = || {
        let mut command = std::process::Command::new("unshare");
        command.args(["--user", "--map-root-user", "--mount"]).env("RAMET_TEST_MAY_MOUNT", "1");
        command
    };
    if unshare().arg("true").status().is_ok_and(|status| status.success()) {
        let inner = unshare().arg(std::env::current_exe().unwrap()).args(["--exact", test]).output().unwrap();
        let said = String::from_utf8_lossy(&inner.stdout);
        assert!(inner.status.success() && said.contains("1 passed"), "{said}");
    } else {
        eprintln!("skipped: {test} needs user namespaces");
    }
    false
}

fn mount(sandbox: &Sandbox, folder: &Path, options: &str) {
    fs::create_dir_all(folder).unwrap();
    sandbox.run("/", "mount", &["-t", "tmpfs", "-o", options, "tmpfs", folder.to_str().unwrap()]);
}

/// Gives the request a little more room each time. Until it has enough, it must change nothing.
fn squeeze(project: &Project, disk: &Path, method: &str) {
    let (before, filler) = (project.world(), disk.join("filler"));
    for blocks in 0.. {
        let _ = fs::write(&filler, vec![1; 4 << 20]);
        let file = fs::File::options().write(true).open(&filler).unwrap();
        file.set_len(file.metadata().unwrap().len().saturating_sub(blocks * 4096)).unwrap();
        let outcome = project.client.try_call(&format!("worktree/{method}"), of_task(json!({ "force": true })));
        drop(file);
        fs::remove_file(&filler).unwrap();
        let Err(refusal) = outcome else { return assert!(blocks > 0) };
        assert_eq!(refusal.kind, "git", "{refusal:?}");
        // Any change recovers first what could not be rolled back for want of room.
        project.client.refused("protected", "worktree/cleanup", json!({ "branch": "main" }));
        project.assert_sound();
        if method == "undo" && !project.can_undo() {
            return;
        }
        assert_eq!(project.world(), before, "with {blocks} blocks free: {refusal:?}");
    }
}

#[test]
fn a_full_disk() {
    if !may_mount("crashes::a_full_disk") {
        return;
    }
    let project = Project::with(|sandbox| {
        mount(sandbox, &sandbox.dir.join("disk"), "size=2m");
        sandbox.repo_with("disk/shop", &[])
    });
    let disk = project.dir.join("disk");
    squeeze(&project, &disk, "create");
    project.task("cleanup", json!({}));
    write(project.busy_task(), "large.txt", "large\n".repeat(5000));
    let before = project.world();
    for method in ["merge", "cleanup"] {
        squeeze(&project, &disk, method);
        project.slimmed_trash();
        squeeze(&project, &disk, "undo");
        assert_eq!(project.world(), before);
    }
    project.run("/", "umount", &["--lazy", disk.to_str().unwrap()]);
}

#[test]
fn a_read_only_folder_on_another_filesystem() {
    if !may_mount("crashes::a_read_only_folder_on_another_filesystem") {
        return;
    }
    let project = Project::new();
    let folder = project.dir.join("shop.worktrees");
    mount(&project, &folder, "size=2m");
    let remount =
        |how: &str| project.run("/", "mount", &["-o", &format!("remount,bind,{how}"), folder.to_str().unwrap()]);
    project.busy_task();
    let before = project.world();
    remount("ro");
    project.refused("git", "create", json!({ "branch": "other" }));
    project.refused("git", "merge", json!({}));
    project.refused("git", "cleanup", json!({ "force": true }));
    remount("rw");
    project.task("merge", json!({}));
    project.slimmed_trash();
    remount("ro");
    project.refused("git", "undo", json!({}));
    remount("rw");
    project.undo_after_gc();
    assert_eq!(project.world(), before);
    assert!(!folder.join(".ramet-trash").exists());
    project.run("/", "umount", &["--lazy", folder.to_str().unwrap()]);
}
