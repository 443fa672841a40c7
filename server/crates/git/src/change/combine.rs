//! Makes the commit that joins two lines of history, with the user's drivers, hooks and signing. No branch moves.

use std::path::{Path, PathBuf};

use super::difference;
use super::signing::commit_tree;
use super::steps::{Files, Head, Index, Journal, Merging};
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
            journal.for_a_while(|journal| {
                self.stage(journal, tree, is_merge)?;
                hooks.run(journal, gate, &[], None)?;
                if !is_merge {
                    tree = journal.cx.git(&self.workplace.path).arg("write-tree").oid()?;
                }
                let file = journal.slot("message");
                let name = file.to_string_lossy();
                std::fs::write(&file, &message).at(&file)?;
                hooks.run(journal, "prepare-commit-msg", &[&name, source], None)?;
                hooks.run(journal, "commit-msg", &[&name], None)?;
                message = std::fs::read(&file).at(&file)?;
                Ok(())
            })?;
        }
        let parents = if is_merge { &[self.ours, self.theirs][..] } else { &[self.ours] };
        commit_tree(&journal.cx, &journal.repo, journal.cx.git(&self.workplace.path), tree, parents)?
            .input(message)
            .oid()
    }

    /// Hooks expect to find the merge staged and its files checked out. The target's own checkout may be in use.
    fn stage(&self, journal: &mut Journal, tree: Oid, is_merge: bool) -> Result<()> {
        let worktree = self.workplace;
        let head = worktree.head.unwrap_or(self.ours);
        let differences = difference::between(&journal.cx, &journal.repo, Some(head), Some(tree))?;
        check_no_obstacle(worktree, journal.checkout(&worktree.path).in_the_way(&differences))?;
        let index = Index::save(journal, worktree)?;
        Files::save(journal, &worktree.path, &differences)?;
        journal.switch_trees(worktree, head, tree)?;
        index.seal(journal, worktree)?;
        if head != self.ours {
            let detach =
                Head { worktree: worktree.path.clone(), branch: worktree.branch.clone(), old: head, new: self.ours };
            detach.take(journal, "ramet: run the hooks of a merge")?;
        }
        if is_merge {
            Merging::save(journal, worktree, self.theirs)?;
            let merge_head = worktree.git_dir.join("MERGE_HEAD");
            std::fs::write(&merge_head, format!("{}\n", self.theirs)).at(&merge_head)?;
        }
        Ok(())
    }
}

pub fn check_no_obstacle(worktree: &Worktree, paths: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let error = Error::new(
        ErrorKind::WouldOverwrite,
        format!("untracked or ignored files in {} are in the way", worktree.path),
    )
    .hint("Move them, then try again.")
    .paths(paths);
    if error.paths.is_empty() { Ok(()) } else { Err(error) }
}
