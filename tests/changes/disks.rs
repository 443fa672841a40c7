//! A full disk and read-only folders. `scripts/test` runs these where the system allows user namespaces.

use std::{fs, path::Path};

use ramet_test_support::{Sandbox, json, may_mount, wait_until, write};

use crate::project::{Project, of_task};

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
        let Err(refusal) = outcome else { return assert!(blocks > 0 || method == "undo") };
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
#[ignore = "needs user namespaces"]
fn a_full_disk() {
    if !may_mount() {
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
#[ignore = "needs user namespaces"]
fn a_read_only_folder_on_another_filesystem() {
    if !may_mount() {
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

#[test]
#[ignore = "needs user namespaces"]
fn a_read_only_git_folder() {
    if !may_mount() {
        return;
    }
    let project = Project::new();
    project.busy_task();
    project.create("other");
    project.task("cleanup", json!({ "branch": "other" }));
    let git_dir = project.git_dir().display().to_string();
    project.run("/", "mount", &["--bind", "--read-only", &git_dir, &git_dir]);
    for (method, branch) in [("create", "new"), ("merge", "task"), ("cleanup", "task"), ("undo", "other")] {
        let refusal = project.refused("git", method, json!({ "branch": branch, "force": true }));
        assert!(refusal.message.contains("Read-only"), "{refusal:?}");
    }
    project.run("/", "umount", &["--lazy", &git_dir]);
    assert_eq!(project.undo()["branch"], "other");
}

#[test]
#[ignore = "needs user namespaces"]
fn a_spare_is_kept_only_while_the_disk_has_room() {
    if !may_mount() {
        return;
    }
    // A tmpfs takes no memory for the room that it has.
    let project = Project::with(|sandbox| {
        mount(sandbox, &sandbox.dir.join("disk"), "size=1g");
        sandbox.repo_with("disk/shop", &[])
    });
    let disk = project.dir.join("disk");
    let resize = |size| project.run("/", "mount", &["-o", &format!("remount,size={size}"), disk.to_str().unwrap()]);
    (0..1500).for_each(|number| drop(write(&project.main, &format!("many/{number}"), "x")));
    project.git(&project.main, &["add", "many"]);
    project.git(&project.main, &["commit", "--quiet", "--message", "Many"]);
    let spare = project.main.join(".git/ramet/spare");
    for (size, has_room) in [("1g", false), ("2g", true)] {
        resize(size);
        project.client.call("worktree/prepare", json!({}));
        assert_eq!(spare.exists(), has_room, "{size}");
    }

    resize("1g");
    project.client.crash_daemon();
    let _next_daemon = project.connect(&project.main);
    wait_until("the spare to go", || !spare.exists());
    project.run("/", "umount", &["--lazy", disk.to_str().unwrap()]);
}
