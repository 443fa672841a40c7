//! The user's git hooks, signing, filters, drivers and settings are honoured.

use ramet_test_support::{git_is_at_least, json, write, write_script};

use crate::project::{Project, STRATEGIES, of_task, read};

#[test]
fn a_hooks_refusal_is_shown_and_leaves_everything_as_it_was() {
    let project = Project::new();
    project.busy_task();
    let refusing = [
        ("pre-commit", "merge", "true"),
        ("commit-msg", "merge", "true"),
        ("pre-merge-commit", "merge", "true"),
        ("commit-msg", "merge", "grep -q Merge \"$1\""),
        ("pre-commit", "squash", "test -e theirs.txt"),
        ("pre-rebase", "rebase", "true"),
    ];
    for (name, strategy, condition) in refusing {
        let hook = project.hook(name, &format!("if {condition}; then echo 'not today'; exit 1; fi"));
        let refusal = project.refused("hookFailed", "merge", json!({ "strategy": strategy }));
        assert!(refusal.message.contains("not today"), "{refusal:?}");
        std::fs::remove_file(hook).unwrap();
    }
    project.assert_sound();
}

#[test]
fn merge_hooks_see_the_merged_files_and_may_edit_the_message() {
    let project = Project::new();
    project.busy_task();
    project.hook("pre-merge-commit", "cat theirs.txt committed.txt > ~/seen; git diff --cached --name-only >> ~/seen");
    project.hook("commit-msg", "printf '\\n\\nChecked-by: hook\\n' >> \"$1\"");
    project.hook("post-merge", "pwd > ~/post-merge");
    let before = project.world();
    project.task("merge", json!({}));
    assert_eq!(read(&project.dir, "seen"), "theirs\ncommitted\nREADME.md\nboth.txt\ncommitted.txt\nlink\nnew/run.sh\n");
    assert_eq!(project.git(&project.main, &["log", "-1", "--format=%B"]), "Merge branch 'task'\n\nChecked-by: hook");
    assert_eq!(read(&project.dir, "post-merge").trim(), project.main.to_str().unwrap());
    project.undo_after_gc();
    assert_eq!(project.world(), before);
}

#[test]
fn what_a_formatter_stages_is_merged_and_what_a_hook_leaves_keeps_the_worktree() {
    let project = Project::new();
    let task = project.create("task");
    write(&task, "new.txt", "rough\n");
    project.hook("pre-commit", "echo tidy > new.txt; git add new.txt; echo late > late.txt");
    assert_eq!(project.task("merge", json!({}))["removed"], false);
    assert_eq!(read(&project.main, "new.txt"), "tidy\n");
    assert_eq!(project.status(&task), "?? late.txt");
}

#[test]
fn huskys_hooks_run_in_a_worktree_that_lacks_their_folder() {
    let project = Project::new();
    write(&project.main, ".husky/_/.gitignore", "*\n");
    write_script(&project.main, ".husky/_/pre-commit", "echo 'secret found'; exit 1");
    project.git(&project.main, &["config", "core.hooksPath", ".husky/_"]);
    project.git(&project.main, &["worktree", "add", "--quiet", "../task"]);
    write(&project.dir, "task/new.txt", "new\n");
    assert!(project.refused("hookFailed", "merge", json!({})).message.contains("secret found"));
}

#[test]
fn cancelling_ends_a_git_hook_or_the_signing_and_leaves_everything_as_it_was() {
    for is_signing in [false, true] {
        let (project, slow) = (Project::new(), "touch ~/started; sleep 600");
        project.busy_task();
        if is_signing {
            let gpg = write_script(&project.dir, "bin/slow-gpg", slow);
            project.git(&project.main, &["config", "gpg.program", gpg.to_str().unwrap()]);
            project.git(&project.main, &["config", "branch.main.mergeOptions", "-S"]);
        } else {
            project.hook("pre-merge-commit", slow);
        }
        let before = project.world();
        let request = project.client.begin("worktree/merge", of_task(json!({})));
        ramet_test_support::wait_until("the slow program", || project.dir.join("started").exists());
        project.client.notify("$/cancelRequest", json!({ "id": request }));
        assert_eq!(project.client.finish(request).unwrap_err().code, -32800);
        assert_eq!(project.world(), before);
        project.assert_sound();
    }
}

#[test]
fn every_new_commit_is_signed_and_the_passphrase_is_asked_of_the_user() {
    for (strategy, commits) in STRATEGIES.into_iter().zip([2, 2, 3]) {
        let project = Project::new();
        project.busy_task();
        project.run(&project.dir, "ssh-keygen", &["-q", "-t", "ed25519", "-N", "open sesame", "-f", "key"]);
        for (key, value) in [("gpg.format", "ssh"), ("user.signingKey", "~/key"), ("commit.gpgSign", "true")] {
            project.git(&project.main, &["config", key, value]);
        }
        let request = project.client.begin("worktree/merge", of_task(json!({ "strategy": strategy })));
        for _ in 0..commits {
            project.client.answer("ramet/ask", json!({ "answer": "open sesame" }));
        }
        project.client.finish(request).unwrap();
        assert!(project.git(&project.main, &["cat-file", "commit", "main"]).contains("BEGIN SSH SIGNATURE"));
    }
}

#[test]
fn gpgs_passphrase_is_asked_of_the_user_too() {
    let project = Project::new();
    project.busy_task();
    let generate = ["--batch", "--passphrase", "open sesame", "--quick-generate-key", "Test <test@example.com>"];
    write(&project.dir, ".gnupg/gpg-agent.conf", "s2k-count 65536\n");
    project.run(&project.dir, "gpg", &[&generate[..], &["ed25519"]].concat());
    project.run(&project.dir, "gpgconf", &["--reload", "gpg-agent"]);
    project.git(&project.main, &["config", "commit.gpgSign", "true"]);
    let before = project.world();
    let request = project.client.begin("worktree/merge", of_task(json!({})));
    project.client.answer("ramet/ask", json!({}));
    // Older git keeps gpg's words to itself.
    let cause = if git_is_at_least(2, 42) { "no passphrase was given" } else { "gpg failed to sign" };
    assert!(project.client.finish(request).unwrap_err().message.contains(cause));
    assert_eq!(project.world(), before);

    let request = project.client.begin("worktree/merge", of_task(json!({})));
    project.client.answer("ramet/ask", json!({ "answer": "open sesame" }));
    project.client.finish(request).unwrap();
    project.git(&project.main, &["verify-commit", "main", "main^2"]);
}

#[test]
fn merge_drivers_and_filters_apply() {
    for strategy in STRATEGIES {
        let project = Project::new();
        let main = &project.main;
        project.git(main, &["config", "filter.case.clean", "tr a-z A-Z"]);
        project.git(main, &["config", "filter.case.smudge", "tr A-Z a-z"]);
        project.git(main, &["config", "merge.join.driver", "cat %B >> %A"]);
        let attributes = "*.up filter=case\n*.log merge=join\n*.bat eol=crlf\n";
        project.commit(
            main,
            &[(".gitattributes", attributes), ("a.log", "base\n"), ("a.up", "old\n"), ("a.bat", "a\r\n")],
        );
        let task = project.create("task");
        project.commit(main, &[("a.log", "theirs\n")]);
        for (name, content) in [("a.log", "ours\n"), ("a.up", "new\n"), ("a.bat", "b\r\n")] {
            write(&task, name, content);
        }
        let before = project.world();
        project.task("merge", json!({ "strategy": strategy }));
        assert_eq!(["a.log", "a.up", "a.bat"].map(|name| read(main, name)), ["theirs\nours\n", "new\n", "b\r\n"]);
        assert_eq!(project.git(main, &["cat-file", "blob", "main:a.up"]), "NEW");
        assert_eq!(project.slimmed_trash()[0]["onlyCopy"], false);
        project.undo_after_gc();
        assert_eq!(project.world(), before);
    }
}

#[test]
fn merge_ff_decides_whether_there_is_a_merge_commit() {
    let project = Project::new();
    write(project.create("task"), "new.txt", "new\n");
    project.git(&project.main, &["config", "merge.ff", "false"]);
    project.task("merge", json!({ "keep": true }));
    assert_eq!(project.subjects("main")[0], "Merge branch 'task'");
    project.undo();
    project.git(&project.main, &["config", "merge.ff", "only"]);
    project.commit(&project.main, &[("theirs.txt", "theirs\n")]);
    project.refused("git", "merge", json!({}));
    project.task("merge", json!({ "strategy": "rebase" }));
}

#[test]
fn what_the_user_does_in_the_target_while_a_hook_runs_is_respected() {
    let project = Project::new();
    write(project.create("task"), "new.txt", "new\n");
    let meanwhile = "git commit --quiet --allow-empty -m Meanwhile && git switch --quiet --create other";
    let clear = "unset $(git rev-parse --local-env-vars)";
    project.hook("pre-commit", &format!("rm \"$0\"; {clear}; cd '{}' && {meanwhile}", project.main.display()));
    project.task("merge", json!({}));
    assert_eq!(project.git(&project.main, &["show", "main:new.txt"]), "new");
    assert!(project.subjects("main").contains(&"Meanwhile".into()));
    assert_eq!([&project.subjects("other")[0], &project.status(&project.main)], ["Meanwhile", ""]);
}

/// A task that changes `logo.bin`, whose filter fails while `~/offline` exists.
fn with_remote_filter() -> Project {
    let project = Project::new();
    for (key, value) in [("clean", "tr a-z A-Z"), ("smudge", "test ! -e ~/offline && tr A-Z a-z"), ("required", "true")]
    {
        project.git(&project.main, &["config", &format!("filter.remote.{key}"), value]);
    }
    project.commit(&project.main, &[(".gitattributes", "*.bin filter=remote\n"), ("logo.bin", "old\n")]);
    write(project.busy_task(), "logo.bin", "new\n");
    project
}

#[test]
fn a_filter_that_fails_leaves_the_targets_files_in_place() {
    let project = with_remote_filter();
    write(&project.dir, "offline", "");
    assert!(project.refused("git", "merge", json!({})).message.contains("logo.bin"));
    project.assert_sound();
}

#[test]
fn undo_needs_no_filter_for_the_files_that_the_merge_replaced() {
    let project = with_remote_filter();
    let before = project.world();
    project.task("merge", json!({}));
    write(&project.dir, "offline", "");
    project.undo_after_gc();
    assert_eq!(project.world(), before);
}

#[test]
fn a_filter_that_undo_does_need_fails_before_anything_changes() {
    let project = with_remote_filter();
    let before = project.world();
    project.git(&project.main, &["switch", "--quiet", "--detach"]);
    project.task("merge", json!({}));
    project.git(&project.main, &["switch", "--quiet", "main"]);
    let offline = write(&project.dir, "offline", "");
    assert!(project.refused("git", "undo", json!({})).message.contains("logo.bin"));
    project.assert_sound();
    std::fs::remove_file(offline).unwrap();
    project.undo();
    assert_eq!(project.world(), before);
}

#[test]
fn merge_verify_signatures_lets_in_only_what_git_would() {
    let project = Project::new();
    let (main, task) = (&project.main, project.busy_task());
    for key in ["trusted", "unknown"] {
        project.run(&project.dir, "ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-f", key]);
    }
    write(&project.dir, "signers", format!("test@example.com {}", read(&project.dir, "trusted.pub")));
    let set = |key: &str, value: &str| project.git(main, &["config", key, value]);
    set("gpg.format", "ssh");
    set("gpg.ssh.allowedSignersFile", "~/signers");
    set("branch.main.mergeOptions", "--verify-signatures");
    for strategy in STRATEGIES {
        let refusal = project.refused("git", "merge", json!({ "strategy": strategy }));
        assert!(refusal.message.contains("task has no trusted signature"), "{refusal:?}");
    }
    set("branch.main.mergeOptions", "");
    set("merge.verifySignatures", "true");
    assert!(project.refused("git", "sync", json!({})).message.contains("main has no trusted signature"));
    set("commit.gpgSign", "true");
    set("user.signingKey", "~/unknown");
    project.refused("git", "merge", json!({}));
    set("user.signingKey", "~/trusted");
    project.task("merge", json!({}));
    assert!(!task.exists());
}

#[test]
fn undo_takes_back_the_branches_that_followed_a_rebase() {
    let project = Project::new();
    project.busy_task();
    project.git(&project.main, &["branch", "part", "task"]);
    project.git(&project.main, &["config", "rebase.updateRefs", "true"]);
    let before = project.world();
    project.task("merge", json!({ "strategy": "rebase" }));
    assert_eq!(project.git(&project.main, &["rev-parse", "part"]), project.git(&project.main, &["rev-parse", "main~"]));
    project.undo_after_gc();
    assert_eq!(project.world(), before);
}

#[test]
fn the_preview_and_the_strategy_follow_the_targets_merge_options() {
    let project = Project::new();
    project.conflicting_task();
    project.git(&project.main, &["config", "branch.main.mergeOptions", "--squash -Xtheirs"]);
    assert_eq!(project.task("preview", json!({}))["conflicts"], json!([]));
    project.task("merge", json!({}));
    assert_eq!(read(&project.main, "README.md"), "ours\n");
    assert_eq!(project.git(&project.main, &["rev-list", "--merges", "main"]), "");
    project.assert_sound();
}

#[test]
fn a_message_reads_back_whatever_encoding_git_is_set_to() {
    let project = Project::new();
    project.busy_task();
    project.git(&project.main, &["config", "i18n.commitEncoding", "ISO-8859-1"]);
    project.task("commit", json!({ "message": "Café" }));
    project.task("merge", json!({ "strategy": "squash", "keep": true }));
    for branch in ["task", "main"] {
        assert!(
            project.git(&project.main, &["log", "-1", "--encoding=UTF-8", "--format=%B", branch]).ends_with("Café")
        );
    }
}

#[test]
fn a_merge_hook_that_uses_git_in_a_folder_of_its_own_cannot_harm_the_repository() {
    let project = Project::new();
    project.busy_task();
    let fixture = "git commit -q --no-verify --allow-empty -m Fixture; cd \"$(mktemp -dp ~)\"; git init -q; exit 1";
    project.hook("pre-merge-commit", fixture);
    let config = read(project.git_dir(), "config");
    project.refused("hookFailed", "merge", json!({}));
    assert_eq!(read(project.git_dir(), "config"), config);
}

#[test]
fn a_branch_that_is_an_alias_means_the_branch_behind_it() {
    let project = Project::new();
    project.busy_task();
    project.git(&project.main, &["symbolic-ref", "refs/heads/master", "refs/heads/main"]);
    project.task("merge", json!({ "into": "master" }));
    assert_eq!(read(&project.main, "committed.txt"), "committed\n");
    assert_eq!(project.git(&project.main, &["symbolic-ref", "refs/heads/master"]), "refs/heads/main");
}

#[test]
fn conflict_markers_are_known_whatever_their_length_or_encoding() {
    for (attribute, encode) in [("conflict-marker-size=3", "cat"), ("working-tree-encoding=UTF-16", "iconv -t UTF-16")]
    {
        let project = Project::new();
        let put = |worktree: &std::path::Path, line: &str| {
            project.run(
                worktree,
                "bash",
                &["-c", &format!("echo {line} | {encode} >notes; git add .; git commit -qm Note")],
            )
        };
        write(&project.main, ".gitattributes", format!("notes {attribute}\n"));
        put(&project.main, "base");
        let task = project.create("task");
        put(&task, "ours");
        put(&project.main, "theirs");
        project.task("sync", json!({}));
        project.git(&task, &["add", "notes"]);
        assert_eq!(project.refused("conflict", "merge", json!({})).paths, ["notes"]);
    }
}

#[test]
fn a_carried_file_that_was_only_announced_is_not_staged_empty() {
    let project = Project::new();
    write(&project.main, "new.txt", "new\n");
    project.git(&project.main, &["add", "--intent-to-add", "new.txt"]);
    let created = project.client.call("worktree/create", json!({ "branch": "task", "carry": true }));
    assert_eq!(
        [project.status(created["path"].as_str().unwrap().as_ref()), project.status(&project.main)],
        [" A new.txt", ""]
    );
}
