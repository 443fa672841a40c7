//! Links that leave the repository, and secrets in tracked files.

use std::{fs, os::unix::fs::symlink};

use ramet_test_support::{json, write};

use crate::project::{Project, read};

fn token(seed: &str) -> String {
    format!("token = \"ghp_{}\"\n", seed.repeat(9))
}

#[track_caller]
fn assert_needs_review(project: &Project, paths: &[&str]) {
    for method in ["commit", "merge", "publish"] {
        assert_eq!(project.refused("needsReview", method, json!({})).paths, paths, "{method}");
    }
    assert_eq!(project.task("preview", json!({}))["needsReview"], json!(paths));
}

fn project_with_remote() -> Project {
    let project = Project::new();
    project.git(&project.dir, &["clone", "--quiet", "--bare", "shop", "remote.git"]);
    project.git(&project.main, &["remote", "add", "origin", "../remote.git"]);
    project
}

#[test]
fn a_link_needs_naming_when_it_comes_to_leave_the_repository() {
    let project = project_with_remote();
    for (link, target) in [("accepted", "/usr"), ("turned", "README.md")] {
        symlink(target, project.main.join(link)).unwrap();
    }
    project.git(&project.main, &["add", "."]);
    project.commit(&project.main, &[("was-a-file", "file\n")]);
    let task = project.create("task");
    ["turned", "was-a-file"].iter().for_each(|name| fs::remove_file(task.join(name)).unwrap());
    let leaving = [
        ("absolute", task.join("README.md")),
        ("node_modules", project.main.join("node_modules")),
        ("src/up", "../../task/README.md".into()),
        ("through", "accepted/bin".into()),
        ("turned", "../shop".into()),
        ("was-a-file", "/etc/hosts".into()),
    ];
    leaving.iter().for_each(|(link, target)| symlink(target, task.join(link)).unwrap());
    symlink("../README.md", task.join("src/inside")).unwrap();
    symlink("not-built-yet", task.join("dangling")).unwrap();

    let names = leaving.map(|(link, _)| link);
    assert_needs_review(&project, &names);
    project.task("merge", json!({ "include": names }));
    assert!(project.main.join("node_modules").is_symlink());
}

#[test]
fn a_tracked_file_needs_naming_only_for_a_secret_that_it_did_not_have() {
    let project = project_with_remote();
    let key = |body: &str| format!("{} PRIVATE KEY-----\n{}\n-----END\n", "-----BEGIN", body.repeat(16));
    project.commit(&project.main, &[("fixture.txt", &token("a1B2")), ("test.txt", &key("AAAA")), ("long.txt", "")]);
    let task = project.create("task");
    write(&task, "fixture.txt", format!("# Made up\n  {}", token("a1B2")));
    write(&task, "test.txt", key("AAAA").replace('\n', "\r\n"));
    project.task("commit", json!({}));

    write(&task, "README.md", token("a1B2"));
    project.git(&task, &["add", "README.md"]);
    write(&task, "fixture.txt", token("a1B2") + &token("c3D4"));
    write(&task, "long.txt", "filler\n".repeat(300_000) + &token("a1B2"));
    write(&task, "test.txt", key("BBBB"));
    let names = ["README.md", "fixture.txt", "long.txt", "test.txt"];
    assert_needs_review(&project, &names);
    project.task("merge", json!({ "include": names }));
    assert_eq!(read(&project.main, "README.md"), token("a1B2"));
}

#[test]
fn what_a_sync_brings_is_no_new_secret_but_what_a_hook_adds_is() {
    let project = Project::new();
    let task = project.conflicting_task();
    project.commit(&project.main, &[("src/cart.txt", &token("a1B2"))]);
    project.task("sync", json!({}));
    write(&task, "README.md", "both\n");
    project.task("commit", json!({}));

    project.hook("pre-commit", &format!("printf '{}' >>README.md; git add README.md", token("c3D4")));
    write(&task, "new.txt", "new\n");
    let refusal = project.client.refused("needsReview", "worktree/commit", json!({ "branch": "task" }));
    assert_eq!(refusal.paths, ["README.md"]);
}

#[test]
fn a_staged_secret_does_not_reach_the_generator() {
    let project = Project::new();
    project.configure("[commit]\ngenerator = ['sh', '-c', 'cat >~/given; echo Message']");
    // A filter leaves the snapshot to git.
    project.commit(&project.main, &[(".gitattributes", "*.txt filter=same\n")]);
    project.git(&project.main, &["config", "filter.same.clean", "cat"]);
    let task = project.create("task");
    write(&task, "new.txt", "harmless\n");
    write(&task, "README.md", token("a1B2"));
    project.git(&task, &["add", "README.md"]);
    project.task("message", json!({}));
    let given = read(&project.dir, "given");
    assert!(given.contains("harmless") && !given.contains("ghp_"), "{given}");
}
