//! Makes the commit that joins two lines of history, with the user's drivers, hooks and signing. No branch moves.

use std::fs;
use std::path::{Path, PathBuf};

use super::index::{IndexDraft, IndexLock};
use super::signing::commit_tree;
use super::steps::{Files, Journal};
use super::{difference, disk, state};
use crate::{Error, ErrorKind, Hooks, IoContext, Oid, Result, TrialMerge, Worktree};

/// Brings `theirs` to `ours`. Hooks run in `workplace`, a clean worktree that is at one of the two.
pub struct Combination<'a> {
    pub workplace: &'a Worktree,
    /// Whose `.gitattributes` choose the merge drivers.
    pub attributes_from: &'a Path,
    pub ours: Oid,
    pub theirs: Oid,
}

impl Combination<'_> {
    /// The merged tree, among the repository's own objects.
    pub fn tree(&self, journal: &Journal) -> Result<TrialMerge> {
        let reader = journal.repo.reader(&journal.cx)?;
        if let [base] = reader.merge_bases(self.ours, self.theirs)?[..] {
            let [base, ours, theirs] = [base, self.ours, self.theirs].map(|commit| reader.tree_of(commit));
            if let Some(tree) = reader.merge_apart([base?, ours?, theirs?]) {
                return Ok(TrialMerge::clean(tree));
            }
        }
        TrialMerge::by(journal.cx.git(self.attributes_from), None, &self.ours.to_string(), &self.theirs.to_string())
    }

    /// What `git merge` commits.
    pub fn merge(&self, journal: &mut Journal, tree: Oid, message: &str) -> Result<Oid> {
        self.commit(journal, tree, message, true)
    }

    /// What `git merge --squash && git commit` commits.
    pub fn squash(&self, journal: &mut Journal, tree: Oid, message: &str) -> Result<Oid> {
        self.commit(journal, tree, message, false)
    }

    fn commit(&self, journal: &mut Journal, tree: Oid, message: &str, is_merge: bool) -> Result<Oid> {
        let hooks = Hooks::of(&journal.cx, &journal.repo, self.workplace)?;
        let (gate, source) = if is_merge { ("pre-merge-commit", "merge") } else { ("pre-commit", "message") };
        let mut message = format!("{}\n", message.trim_end()).into_bytes();
        let mut tree = tree;
        if hooks.has_any(&[gate, "prepare-commit-msg", "commit-msg"]) {
            let git_dir = journal.scratch()?;
            let index = self.stage(journal, git_dir.path(), tree, is_merge)?;
            let hooks = hooks.with_git_dir(git_dir.path(), &index.path());
            if hooks.has_any(&[gate]) {
                self.with_files_of(journal, tree, |journal| {
                    index.refresh(journal)?;
                    hooks.run(journal, gate, &[], None)
                })?;
                if !is_merge {
                    tree = index.git(journal).arg("write-tree").oid()?;
                }
            }
            let file = git_dir.path().join(if is_merge { "MERGE_MSG" } else { "COMMIT_EDITMSG" });
            let name = file.to_string_lossy();
            fs::write(&file, &message).at(&file)?;
            hooks.run(journal, "prepare-commit-msg", &[&name, source], None)?;
            hooks.run(journal, "commit-msg", &[&name], None)?;
            message = fs::read(&file).at(&file)?;
        }
        let parents = if is_merge { &[self.ours, self.theirs][..] } else { &[self.ours] };
        commit_tree(&journal.cx, &journal.repo, journal.cx.git(&self.workplace.path), tree, parents)?
            .input(message)
            .oid()
    }

    /// Hooks expect to find the merge staged on top of `ours`. They get a git folder of their own for that, so the
    /// worktree's HEAD and index stay as its agent knows them.
    fn stage(&self, journal: &Journal, git_dir: &Path, tree: Oid, is_merge: bool) -> Result<IndexDraft> {
        let write = |name: &str, line: &[u8]| fs::write(git_dir.join(name), [line, b"\n"].concat()).at(git_dir);
        let own = &self.workplace.git_dir;
        write("commondir", journal.repo.common_dir().as_os_str().as_encoded_bytes())?;
        for name in ["config.worktree", "info/sparse-checkout"].into_iter().filter(|name| own.join(name).exists()) {
            disk::link_or_copy(&own.join(name), &git_dir.join(name))?;
        }
        if own.join("reftable").exists() {
            write("HEAD", b"ref: refs/heads/.invalid")?;
            fs::create_dir(git_dir.join("reftable")).at(git_dir)?;
            let git =
                journal.cx.git(&self.workplace.path).env("GIT_DIR", git_dir).config("core.hooksPath", "/dev/null");
            git.args(["update-ref", "--no-deref", "HEAD", &self.ours.to_string()]).run()?;
        } else {
            write("HEAD", self.ours.to_string().as_bytes())?;
        }
        if is_merge {
            write("MERGE_HEAD", self.theirs.to_string().as_bytes())?;
        }
        let index = IndexDraft::new(self.workplace, git_dir)?;
        index.reset_all(journal, tree).map(|()| index)
    }

    /// A hook that runs the tests needs the merged files, and the worktree's dependencies. So it borrows the worktree,
    /// whose index stays locked meanwhile: nobody must commit those files as their own.
    fn with_files_of(&self, journal: &mut Journal, tree: Oid, work: impl FnOnce(&Journal) -> Result<()>) -> Result<()> {
        let _lock = IndexLock::take(journal, self.workplace)?;
        let worktree = journal.reread(self.workplace)?;
        state::check_no_operation(&worktree)?;
        let differences = difference::between(&journal.cx, &journal.repo, worktree.head, Some(tree))?;
        check_no_obstacle(&worktree, journal.checkout(&worktree.path).obstacles(&differences)?)?;
        journal
            .for_a_while(|journal| Files::replace(journal, &worktree.path, &differences).and_then(|()| work(journal)))
    }
}

pub fn check_no_obstacle(worktree: &Worktree, paths: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let error = Error::new(
        ErrorKind::WouldOverwrite,
        format!("uncommitted or ignored files in {} are in the way", worktree.path),
    )
    .hint("Move them, then try again.")
    .paths(paths);
    if error.paths.is_empty() { Ok(()) } else { Err(error) }
}
