//! A disk that ignores case and Unicode form, as a Mac's does. `scripts/test` runs these where the system allows user
//! namespaces and FUSE.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::Stdio,
};

use ramet_test_support::{Sandbox, json, may_mount, path_of, write};

use crate::project::{Project, read};

const FILESYSTEM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/changes/loose-disk.py");
const COMPOSED: &str = "caf\u{e9}";
const DECOMPOSED: &str = "cafe\u{301}";

fn repo_on_loose_disk(sandbox: &Sandbox) -> PathBuf {
    ["store", "disk"].iter().for_each(|name| fs::create_dir(sandbox.dir.join(name)).unwrap());
    let mut python = sandbox.command(&sandbox.dir, "/usr/bin/python3");
    python.arg(FILESYSTEM).args(["store", "disk"].map(|name| sandbox.dir.join(name)));
    #[expect(clippy::zombie_processes, reason = "it ends with the sandbox")]
    let server = python.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    assert_eq!(BufReader::new(server.stdout.unwrap()).lines().next().unwrap().unwrap(), "mounted");
    sandbox.repo_with("disk/shop", &[])
}

fn on_loose_disk(test: impl FnOnce(&Project)) {
    if may_mount() {
        let project = Project::with(repo_on_loose_disk);
        test(&project);
        project.run("/", "umount", &["--lazy", project.dir.join("disk").to_str().unwrap()]);
    }
}

fn branches(project: &Project) -> String {
    project.git(&project.main, &["for-each-ref", "--format=%(refname:short)", "refs/heads"]).replace('\n', " ")
}

fn create(project: &Project, name: &str) -> String {
    project.client.call("worktree/create", json!({ "branch": name }))["branch"].as_str().unwrap().to_owned()
}

fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        folder.read_dir().unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    names
}

#[test]
fn a_disk_that_tells_spellings_apart_has_a_branch_for_each() {
    let project = Project::new();
    if project.main.join("readme.md").exists() {
        return;
    }
    project.git(&project.main, &["config", "core.ignoreCase", "true"]);
    for name in ["Main", COMPOSED, DECOMPOSED] {
        assert_eq!(create(&project, name), name);
    }
    project.task("cleanup", json!({ "branch": "Main" }));
    assert_eq!(branches(&project), format!("{DECOMPOSED} {COMPOSED} main"));
}

#[test]
#[ignore = "needs user namespaces and FUSE"]
fn another_spelling_means_the_branch_that_exists_be_it_loose_or_packed() {
    on_loose_disk(|project| {
        for name in ["idle", "feature/y", COMPOSED] {
            project.git(&project.main, &["branch", name]);
        }
        for is_packed in [false, true] {
            if is_packed {
                project.git(&project.main, &["pack-refs", "--all"]);
            }
            for taken in ["Main", "MAIN/x", "Feature"] {
                project.refused("exists", "create", json!({ "branch": taken }));
            }
            for (typed, meant) in [("IDLE", "idle"), ("Feature/Y", "feature/y"), (DECOMPOSED, COMPOSED)] {
                assert_eq!(create(project, typed), meant);
                project.task("cleanup", json!({ "branch": typed, "deleteBranch": false }));
            }
            assert_eq!(create(project, "Feature/New"), "feature/New");
            project.task("cleanup", json!({ "branch": "FEATURE/new" }));
            assert_eq!(branches(project), format!("{COMPOSED} feature/y idle main"));
        }
    });
}

#[test]
#[ignore = "needs user namespaces and FUSE"]
fn a_base_a_target_and_a_folder_may_be_spelt_otherwise() {
    on_loose_disk(|project| {
        let task = project.task("create", json!({ "base": "Main" }));
        assert_eq!(task["base"], "main");
        write(path_of(&task), "New.txt", "new\n");
        let shouted = project.dir.join("disk/SHOP.worktrees/TASK");
        let diff = project.task("diff", json!({ "path": shouted, "paths": ["new.TXT"] }));
        assert_eq!((&diff["worktree"], &diff["files"][0]["path"]), (&task["path"], &json!("New.txt")));
        let list = project.connect(project.dir.join("disk/Shop")).call("worktree/list", json!({}));
        assert_eq!((&list["repo"], &list["worktrees"][1]["broken"]), (&json!(project.main), &json!(null)));

        let session = project.client.spawn(json!({ "command": ["cat"], "cwd": shouted }));
        assert_eq!(project.client.session(&session)["cwd"], task["path"]);
        project.client.call("pty/kill", json!({ "id": "Task" }));

        write(path_of(&task), "tls.key", "key\n");
        assert_eq!(project.task("merge", json!({ "into": "MAIN", "include": ["TLS.key"] }))["into"], "main");
        assert_eq!((read(&project.main, "New.txt"), project.status(&project.main)), ("new\n".into(), String::new()));
    });
}

#[test]
#[ignore = "needs user namespaces and FUSE"]
fn what_plain_git_has_misspelt_never_costs_a_branch() {
    on_loose_disk(|project| {
        project.git(&project.main, &["worktree", "add", "--quiet", "../second", "Main"]);
        project.refused("protected", "cleanup", json!({ "path": project.dir.join("disk/second"), "force": true }));

        // As in a clone from a disk that told the two apart.
        let tip = project.git(&project.main, &["rev-parse", "HEAD"]);
        write(project.git_dir(), "packed-refs", format!("{tip} refs/heads/Twin\n{tip} refs/heads/twin\n"));
        assert!(project.refused("exists", "create", json!({ "branch": "twin" })).message.contains("one name"));
    });
}

#[test]
#[ignore = "needs user namespaces and FUSE"]
fn undo_brings_no_branch_back_over_another_spelling() {
    on_loose_disk(|project| {
        project.create("task");
        project.task("cleanup", json!({}));
        project.commit(&project.main, &[("later.txt", "later\n")]);
        project.git(&project.main, &["branch", "Task"]);
        project.git(&project.main, &["pack-refs", "--all"]);
        project.refused("exists", "undo", json!({}));
        project.git(&project.main, &["branch", "--move", "Task", "other"]);
        assert_eq!(project.undo()["branch"], "task");
    });
}

#[test]
#[ignore = "needs user namespaces and FUSE"]
fn a_merge_replaces_no_file_that_is_only_spelt_otherwise() {
    on_loose_disk(|project| {
        let task = project.create("task");
        project.commit(&task, &[("NOTES", "theirs\n"), (".ENV", "theirs\n"), (COMPOSED, "theirs\n")]);
        for name in ["Notes", ".env", DECOMPOSED] {
            let file = write(&project.main, name, "mine\n");
            project.refused("wouldOverwrite", "merge", json!({}));
            fs::remove_file(file).unwrap();
        }
    });
}

#[test]
#[ignore = "needs user namespaces and FUSE"]
fn a_rename_to_another_spelling_is_merged_carried_and_undone() {
    on_loose_disk(|project| {
        project.commit(&project.main, &[("été", "summer\n"), ("Doc", "doc\n")]);
        let task = project.create("task");
        fs::create_dir(task.join("folder")).unwrap();
        project.git(&task, &["mv", "Doc", "folder"]);
        for (old, new) in [("README.md", "Readme.md"), ("été", "Été"), ("src", "Src"), ("folder", "doc")] {
            project.git(&task, &["mv", old, "between"]);
            project.git(&task, &["mv", "between", new]);
        }
        write(&task, "Readme.md", "renamed\n");
        let (before, renamed) = (project.world(), ["Readme.md", "Src", "doc", "Été"]);
        project.task("merge", json!({}));
        assert_eq!(
            (names_in(&project.main), project.status(&project.main)),
            (renamed.map(String::from).into(), String::new())
        );
        assert_eq!(read(&project.main, "Readme.md"), "renamed\n");
        project.undo_after_gc();
        assert_eq!(project.world(), before);

        project.task("switch", json!({}));
        let carried = path_of(&project.task("create", json!({ "branch": "carried", "carry": true })));
        assert_eq!((names_in(&carried), project.status(&task)), (renamed.map(String::from).into(), String::new()));
        project.undo();
        assert_eq!((names_in(&task), read(&task, "Readme.md")), (renamed.map(String::from).into(), "renamed\n".into()));
    });
}

#[test]
#[ignore = "needs user namespaces and FUSE"]
fn a_new_file_is_committed_under_its_composed_name() {
    on_loose_disk(|project| {
        project.git(&project.main, &["config", "core.precomposeUnicode", "true"]);
        let task = project.create("task");
        write(&task, &format!("{DECOMPOSED}/{DECOMPOSED}.txt"), "new\n");
        project.task("merge", json!({}));
        let added = project.git(&project.main, &["diff", "-z", "--name-only", "HEAD^"]);
        assert_eq!(added, format!("{COMPOSED}/{COMPOSED}.txt\0"));
    });
}

#[test]
#[ignore = "needs user namespaces and FUSE"]
fn a_new_file_is_committed_in_the_folder_that_git_knows() {
    on_loose_disk(|project| {
        let task = project.create("task");
        fs::rename(task.join("src"), task.join("between"))
            .and_then(|()| fs::rename(task.join("between"), task.join("Src")))
            .unwrap();
        write(&task, "Src/deep/new.txt", "new\n");
        project.task("commit", json!({}));
        assert_eq!(project.git(&task, &["show", "--format=", "--name-only"]), "src/deep/new.txt");
    });
}
