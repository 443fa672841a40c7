//! The settings, and the operations on which each has a bearing. A git that lacks a setting ignores it on both sides.

use ramet_test_support::git_is_at_least;

use super::{ALL, Operation::*, compare};

macro_rules! table {
    ($($name:ident: $succeeds:literal $operations:expr, $script:expr;)*) => {$(
        #[test]
        fn $name() {
            assert!(compare(&[], $operations, $script).iter().all(|&succeeded| succeeded == $succeeds));
        }
    )*};
}

table! {
    no_settings: true ALL, "";
    a_setting_that_ramet_has_not_heard_of: true ALL, "for s in core merge rebase; do git config $s.future true; done";

    hooks_in_files: true ALL, r#"for event in $events; do hook $event "echo $event \$# \$(wc -l) >>~/ran"; done"#;
    hooks_see_the_branch: true &[Merge, Elsewhere, Squash, Rebase, Sync],
        r#"hook prepare-commit-msg 'echo "On: $(git branch --show-current)" >>"$1"'"#;
    post_merge_is_told_of_a_squash: true &[Merge, Squash], "hook post-merge 'echo $1 >>~/ran'";
    post_checkout_gets_no_git_folder: true &[Create], r#"hook post-checkout 'echo "file $GIT_DIR" >>~/ran'
        git config hook.log.event post-checkout; git config hook.log.command 'echo "setting $GIT_DIR" >>~/ran; true'"#;
    hooks_in_settings: true ALL, r#"for event in $events; do
        git config hook.log-$event.event $event; git config hook.log-$event.command "echo $event >>~/ran; true"; done"#;
    a_hook_in_settings_that_is_switched_off: true &[Merge, Rebase],
        "git config hook.no.command false; git config hook.no.enabled false; for event in $events; do git config --add hook.no.event $event; done";

    cleanup_strip: true &[Commit, Merge, Squash, Rebase, Sync],
        r#"git config commit.cleanup strip; hook prepare-commit-msg 'echo \# Name the ticket. >>"$1"'"#;
    cleanup_with_another_comment_sign: true &[Merge, Squash],
        r#"git config commit.cleanup strip; git config core.commentChar ';'; hook commit-msg 'echo "; gone" >>"$1"'"#;
    cleanup_verbatim: true &[Commit, Merge], r#"git config commit.cleanup verbatim; hook commit-msg 'printf "a  \n\n\n" >>"$1"'"#;
    cleanup_of_white_space: true &[Merge, Squash], r#"hook commit-msg 'printf "\n\n\n# kept  \n\n" >>"$1"'"#;
    an_empty_message: false &[Commit, Merge, Squash, Sync], r#"hook commit-msg ': >"$1"'"#;
    another_encoding: true &[Merge, Rebase], "put $task more.txt more 'Café'; git config i18n.commitEncoding ISO-8859-1";

    merge_log: true &[Merge, Elsewhere, Sync], "git config merge.log 1";
    merge_log_switched_off_for_the_branch: true &[Merge], "git config merge.log true; git config branch.main.mergeOptions --no-log";
    branch_description: true &[Merge], "git config merge.log true; git config merge.branchdesc true; git config branch.task.description Why";
    suppressed_destination: true &[Merge, Sync], "git config merge.suppressDest task";
    no_fast_forward: true &[FastForward], "git config merge.ff false";
    only_fast_forward: false &[Merge], "git config merge.ff only";
    options_for_white_space: true &[Merge, Elsewhere, Squash, Sync],
        "edit . 's/^line 3$/line  3/'; for b in main task; do git config branch.$b.mergeOptions '-X ignore-space-change --signoff'; done";
    options_that_settle_only_one_conflict: true &[Sync],
        "edit . 's/^line 3$/line  3/'; put . new.txt other; git config branch.task.mergeOptions -Xignore-space-change";
    options_that_do_not_settle_a_conflict: false &[Merge, Squash, Rebase], "put . new.txt other; git config branch.main.mergeOptions -Xpatience";
    options_that_pick_a_side: true &[Merge], "put . new.txt other; git config branch.main.mergeOptions '--strategy-option=theirs'";
    options_that_pick_a_strategy: true &[Merge, FastForward], "git config branch.main.mergeOptions '-s ours'";
    options_that_skip_hooks: true &[Merge], "hook pre-merge-commit false; hook commit-msg false; git config branch.main.mergeOptions --no-verify";
    options_that_sign: true &[Merge, FastForward, Squash], "signer; git config branch.main.mergeOptions '-S --no-ff'";
    options_abbreviated: true &[Merge], r#"git config branch.main.mergeOptions '--clean strip'; hook commit-msg 'echo \# gone >>"$1"'"#;
    options_that_git_lacks: false &[Merge], "git config branch.main.mergeOptions --frobnicate";
    a_default_strategy: true &[Merge], "git config pull.twohead ours";
    a_driver_in_the_repository: true &[Merge, Rebase], r#"
        printf '#!/bin/sh\ncat "$2" >>"$1"\n' >join; chmod +x join; git add join; put . .gitattributes 'new.txt merge=join'
        git -C $task merge -q --no-edit main; put . new.txt other; git config merge.join.driver './join %A %B'
        git config merge.renormalize true"#;
    a_driver_among_the_ignored_files: true &[Merge], r#"
        mkdir node_modules; printf '#!/bin/sh\ncat "$2" >>"$1"\n' >node_modules/join; chmod +x node_modules/join
        put . .gitattributes 'new.txt merge=join'; put . new.txt other
        git config merge.join.driver 'node_modules/join %A %B'; git config merge.log true"#;
    attributes_that_the_task_adds: true &[Rebase], "
        git -C $task reset -q --hard HEAD~; put $task .gitattributes 'new.txt merge=union'; put $task new.txt new; put . new.txt other";
    a_submodule_that_both_have_moved: true &[Merge], r#"
        export GIT_COMMITTER_DATE=$GIT_AUTHOR_DATE; git init -q ../lib; for n in 1 2 3; do put ../lib n $n; done
        git submodule add -q ../lib; at() { git -C "$1" update-index --cacheinfo "160000,$(git -C lib rev-parse "$2"),lib"; git -C "$1" commit -qm Move; }
        at . main~2; git -C $task merge -q --no-edit main; at $task main; at . main~; git config merge.log true"#;
    renormalized_line_ends: true &[Merge, Rebase], r#"
        git -C $task reset -q --hard main; sed -i.old 's/$/\r/' $task/src/cart.txt; edit $task 's/^line 3\r/three\r/'
        put . .gitattributes '*.txt text'; edit . 's/^line 20$/twenty/'; git config merge.renormalize true"#;

    a_picked_commit_that_was_reverted: true &[Rebase], "git cherry-pick task; git revert -n HEAD; git commit -qm Revert";
    a_picked_commit_that_was_built_on: true &[Rebase], "git cherry-pick task; put . new.txt better";
    empty_commits: true &[Rebase], "git commit -q --allow-empty -m None; git -C $task commit -q --allow-empty -m Nothing";
    a_sync_before_the_rebase: true &[Rebase], "git -C $task merge -q --no-edit main; put $task more.txt more";
    notes_that_follow: true &[Rebase], "git notes add -m Reviewed task~; git config notes.rewriteRef refs/notes/commits";
    branches_that_follow: true &[Rebase], "git branch part task~; git config rebase.updateRefs true";
    branches_that_stay: true &[Rebase], "git branch part task~";
    rebased_merges: true &[Rebase], "
        git -C $task switch -qc side HEAD~; put $task side.txt side; git -C $task switch -q task; git -C $task merge -q --no-edit side
        git config rebase.rebaseMerges true; git config rebase.updateRefs true; signer; git config commit.gpgSign true";
    the_apply_backend: true &[Rebase], "git config rebase.backend apply";
    autosquash_is_only_for_an_editor: true &[Rebase], "put $task new.txt newer 'fixup! Add a file'; git config rebase.autoSquash true";

    the_targets_settings_by_branch: true &[Commit, Merge, Elsewhere, Squash, Rebase, Sync],
        r#"signer; printf "$RELEASE" >~/release; git config includeIf.onbranch:main.path ~/release"#;
    the_tasks_settings_by_branch: true &[Commit, Merge, Squash, Rebase, Sync],
        r#"signer; printf "$RELEASE" >~/release; git config includeIf.onbranch:task.path ~/release"#;
    settings_by_git_folder: true &[Commit, Merge, Sync], r#"signer; printf "$RELEASE" >~/release; git config includeIf.gitdir:**/worktrees/task.path ~/release"#;
    settings_by_parent_folder: true &[Create, Merge], r#"signer; printf "$RELEASE" >~/release; git config --global 'includeIf.gitdir:~/shop/.path' ~/release"#;
    settings_by_folder: true &[Create, Commit, Merge, Sync],
        r#"signer; printf "$RELEASE[core]\nautocrlf = true\n" >~/release; git config includeIf.worktree:**/shop.worktrees/*.path ~/release"#;
    settings_by_remote: true &[Create, Merge], r#"signer; printf "$RELEASE" >~/release; git remote add origin ssh://work.test/shop
        git config --global 'includeIf.hasconfig:remote.*.url:ssh://work.test/**.path' ~/release"#;
    settings_of_one_worktree: true &[Create, Commit, Merge, Elsewhere, Sync],
        "git config extensions.worktreeConfig true; git config --worktree user.email main@example.test; git -C $task config --worktree user.name Agent";

    line_ends: true &[Create, Merge], "git config core.autocrlf true; for dir in . $task; do rm $dir/src/cart.txt; git -C $dir checkout -q .; done";
    many_files: true &[Create], "git config feature.manyFiles true";
    an_index_version: true &[Create], "git config index.version 4";
    ignored_file_times: true &[Create], "git config core.ignoreStat true";
    a_shared_repository: true &[Create, Merge], "git config core.sharedRepository group";
    no_reflogs: true &[Create, Commit], "git config core.logAllRefUpdates false";
    relative_paths: true &[Create, Merge], "git config worktree.useRelativePaths true";
    heads_that_are_links: true &[Create, Merge], "git config core.preferSymlinkRefs true; git -C $task symbolic-ref HEAD refs/heads/task";
    a_sparse_checkout: true &[Create, Merge], "put . top.txt top; git sparse-checkout set other";
    a_replaced_commit: true &[Merge], "git replace --graft task task~2";
}

#[test]
fn a_hook_in_settings_refuses() {
    let script =
        "git config hook.no.command false; for event in $events; do git config --add hook.no.event $event; done";
    let outcomes = compare(&[], &[Commit, Merge, Squash, Rebase, Sync], script);
    assert_eq!(outcomes, [!git_is_at_least(2, 54); 5]);
}

#[test]
fn other_formats_with_hooks_and_options() {
    let script = r#"hook prepare-commit-msg 'git rev-parse HEAD >/dev/null && echo "On: $(git branch --show-current)" >>"$1"'
        git config branch.main.mergeOptions --signoff; git config rebase.backend merge; git config merge.renormalize true"#;
    let reftable = git_is_at_least(2, 45).then_some("--ref-format=reftable");
    for format in ["--object-format=sha256"].into_iter().chain(reftable) {
        assert_eq!(compare(&[format], &[Merge, Rebase], script), [true; 2]);
    }
}
