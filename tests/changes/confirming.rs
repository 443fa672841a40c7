//! What lands is what was shown and checked, and forcing lifts only what was shown.

use ramet_test_support::{Value, json, write};

use crate::project::{Project, of_task, read};

#[test]
fn files_that_differ_from_the_preview_are_not_merged_or_committed() {
    let project = Project::new();
    let task = project.busy_task();
    let confirmed = || json!({ "confirmed": project.task("preview", json!({}))["fingerprint"] });
    for (name, method) in [("unseen.txt", "merge"), ("both.txt", "commit")] {
        let stale = confirmed();
        write(&task, name, "written after the preview\n");
        project.refused("moved", method, stale);
    }
    let stale = confirmed();
    project.commit(&task, &[("unseen-commit.txt", "unseen\n")]);
    project.refused("moved", "merge", stale);

    let current = confirmed();
    project.git(&task, &["add", "--all"]);
    project.commit(&project.main, &[("more.txt", "more\n")]);
    assert_eq!(project.task("merge", current)["removed"], true);
}

#[test]
fn a_confirmation_holds_only_for_its_target_and_its_commits() {
    let project = Project::new();
    project.git(&project.main, &["switch", "--quiet", "--create", "dev"]);
    project.commit(&project.main, &[("unreleased.txt", "dropped\n")]);
    project.task("create", json!({ "base": "dev" }));
    for meanwhile in [&["reset", "--quiet", "--hard", "HEAD~"][..], &["branch", "--move", "dev2"]] {
        let stale = json!({ "confirmed": project.task("preview", json!({}))["fingerprint"] });
        project.git(&project.main, meanwhile);
        project.refused("moved", "merge", stale);
    }
}

#[test]
fn what_a_git_hook_stages_is_checked_and_reviewed_too() {
    let project = Project::new();
    let task = project.busy_task();
    project.hook("pre-commit", "echo secret > .env.production; git add --all");
    assert_eq!(project.client.refused("needsReview", "worktree/merge", of_task(json!({}))).paths, [".env.production"]);
    assert_eq!(project.subjects("task").len(), 2);
    std::fs::remove_file(task.join(".env.production")).unwrap();

    project.hook("pre-commit", "echo $RANDOM > bad; git add --all");
    project.configure("[hooks]\npre-merge = 'test ! -e bad'\n");
    project.client.refused("hookFailed", "worktree/merge", of_task(json!({})));
    assert!(!project.main.join("bad").exists());
}

#[test]
fn pre_merge_runs_again_if_a_file_was_away_while_it_looked() {
    let project = Project::new();
    write(project.create("task"), "README.md", "broken\n");
    let stashed_once = "if mkdir ~/stashed; then git stash; ! grep broken README.md && git stash pop; else ! grep broken README.md; fi";
    project.configure(&format!("[hooks]\npre-merge = '{stashed_once}'\n"));
    project.refused("hookFailed", "merge", json!({}));
}

#[test]
fn a_file_that_is_written_while_it_is_staged_is_not_merged_unseen() {
    let project = Project::new();
    project.commit(&project.main, &[(".gitattributes", "*.slow filter=slow\n")]);
    let task = project.create("task");
    write(&task, "a.slow", "slow\n");
    write(&task, "b.txt", "shown\n");
    let confirmed = json!({ "confirmed": project.task("preview", json!({}))["fingerprint"] });
    let filter = "case $GIT_INDEX_FILE in */operations/*) echo unseen > b.txt;; esac; cat";
    project.git(&project.main, &["config", "filter.slow.clean", filter]);
    project.client.refused("moved", "worktree/merge", of_task(confirmed));
    assert_eq!(project.subjects("task").len(), 2);
}

#[test]
fn pre_merge_runs_again_until_it_has_passed_the_files_that_land() {
    let project = Project::new();
    let task = project.busy_task();
    project.configure("[hooks]\npre-merge = 'test ! -e bad && touch bad'\n");
    project.client.refused("hookFailed", "worktree/merge", of_task(json!({})));
    project.configure("[hooks]\npre-merge = 'echo again >> bad'\n");
    project.client.refused("moved", "worktree/merge", of_task(json!({})));
    assert_eq!(read(&task, "bad"), "again\n".repeat(3));
    project.configure("[hooks]\npre-merge = 'echo ran >> ~/runs; echo tidy > bad'\n");
    project.task("merge", json!({}));
    assert_eq!([read(&project.dir, "runs"), read(&project.main, "bad")], ["ran\nran\n", "tidy\n"]);
}

fn open_unsaved(project: &Project, file: &std::path::Path) {
    let uri = format!("file://{}", file.display());
    let document = json!({ "uri": uri, "languageId": "text", "version": 1, "text": "unsaved\n" });
    project.client.notify("textDocument/didOpen", json!({ "textDocument": document }));
}

#[test]
fn waiving_one_guard_lifts_no_other() {
    let project = Project::new();
    let task = project.busy_task();
    project.client.spawn(json!({ "cwd": task, "command": ["sleep", "600"] }));
    let mut params = of_task(json!({ "deleteBranch": true }));
    for (kind, typed_in) in
        [("busy", "README.md"), ("unsavedBuffers", "both.txt"), ("unsavedBuffers", ""), ("dirty", ""), ("unmerged", "")]
    {
        let id = project.client.begin("worktree/cleanup", params.clone());
        let is_reply = |message: &&Value| message["id"] == id && message.get("method").is_none();
        let reply = project.client.wait("the refusal", |inbox| inbox.messages.iter().find(is_reply).cloned());
        assert_eq!(reply["error"]["data"]["kind"], kind);
        params["waive"] = reply["error"]["data"]["waive"].clone();
        if !typed_in.is_empty() {
            open_unsaved(&project, &task.join(typed_in));
        }
    }
    project.task("cleanup", params);
    assert!(!task.exists());
}

#[test]
fn text_that_is_typed_during_a_hook_keeps_the_worktree() {
    let project = Project::new();
    let task = project.busy_task();
    project.hook("post-merge", &project.pause());
    let merged = project.meanwhile("merge", json!({}), || {
        open_unsaved(&project, &task.join("README.md"));
        project.client.call("worktree/list", json!({}));
    });
    assert!(merged.unwrap()["removed"] == false && task.exists());
}
