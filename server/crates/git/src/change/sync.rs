//! Brings a worktree's base into it, and leaves any conflicts there to be resolved.

use std::path::PathBuf;

use super::combine::Combination;
use super::commit::Uncommitted;
use super::difference;
use super::journal::Kind;
use super::merge_rules::MergeRules;
use super::state::UnfinishedSync;
use super::steps::{Advance, Files, Index, Journal, Merging, Move};
use crate::{Base, BranchName, Context, Error, ErrorKind, Hooks, Oid, Repository, Result, TrialMerge, Worktree};

/// A sync that has passed its checks. They hold only while the repository's lock does.
pub struct Syncing {
    pub uncommitted: Uncommitted,
    pub base: Base,
    branch: BranchName,
    /// The base's tip, unless the worktree has it already.
    incoming: Option<Oid>,
}

#[derive(Clone, Debug, Default)]
pub struct Synced {
    pub conflicts: Vec<PathBuf>,
    /// `None` if there was nothing to do.
    pub undo_id: Option<String>,
}

impl Syncing {
    pub fn check(cx: &Context, repo: &Repository, worktree: &Worktree, include: &[PathBuf]) -> Result<Self> {
        let uncommitted = Uncommitted::scan(cx, repo, worktree, include)?;
        let (Some(branch), Some(base)) = (worktree.branch.clone(), worktree.base.clone()) else {
            return Err(Error::new(ErrorKind::Protected, format!("{} has no base to sync with", worktree.label()))
                .hint("Sync a worktree that is on a branch other than the default one."));
        };
        let reader = repo.reader(cx)?;
        let tip = reader.find_ref(base.full_ref())?;
        let has_it = tip.zip(worktree.head).map(|(tip, head)| reader.is_ancestor(tip, head)).transpose()?;
        let sync = Self { uncommitted, base, branch, incoming: tip.filter(|_| has_it != Some(true)) };
        if sync.has_work() {
            sync.uncommitted.check()?;
        }
        Ok(sync)
    }

    /// If not, nothing is committed either.
    pub fn has_work(&self) -> bool {
        self.incoming.is_some()
    }

    /// What is uncommitted is committed first, with `message`: git merges commits, and the stash is never used.
    pub fn run(
        self,
        cx: &Context,
        repo: &Repository,
        message: Option<&str>,
        finish: &dyn Fn(String) -> String,
    ) -> Result<Synced> {
        let Some(theirs) = self.incoming else { return Ok(Synced::default()) };
        let (base, branch) = (&self.base, &self.branch);
        let summary = format!("sync {branch} with {base}");
        let mut journal = Journal::about(cx, repo, Kind::Sync, summary, &self.uncommitted.worktree)?;
        let head = self.uncommitted.commit_within(&mut journal, message)?;
        let worktree = Worktree { head, operation: None, ..self.uncommitted.worktree.clone() };
        cx.report(format!("Merging {base}"));
        let reader = repo.reader(cx)?;
        let rules = MergeRules::of(cx, repo, &reader, branch)?;
        rules.verify(theirs, &base.to_string())?;
        let new = match head {
            Some(ours) if reader.is_ancestor(theirs, ours)? => ours,
            Some(ours) if !reader.is_ancestor(ours, theirs)? => {
                let kind = if base.remote().is_some() { "remote-tracking branch" } else { "branch" };
                let message = finish(rules.message(kind, &base.to_string(), ours, theirs)?);
                let sides = Combination { workplace: &worktree, attributes_from: &worktree.path, ours, theirs };
                let trial = sides.tree(&journal)?;
                if !trial.conflicts.is_empty() {
                    // Again, for the conflict markers that `git merge` will write.
                    let trial = TrialMerge::by(cx.git(&worktree.path), None, "HEAD", &self.label(&journal, theirs)?)?;
                    let conflicts = self.leave_conflicts(&mut journal, &worktree, theirs, trial, &message)?;
                    return Ok(Synced { conflicts, undo_id: Some(journal.finish()?) });
                }
                sides.merge(&mut journal, trial.tree, &message)?
            }
            _ => theirs,
        };
        if head != Some(new) {
            let to = Move { branch: branch.clone(), old: head, new };
            Advance::take(&mut journal, to, &format!("merge {base}"))?;
        }
        Ok(Synced { conflicts: Vec::new(), undo_id: Some(journal.finish()?) })
    }

    /// The name for conflict markers: the base's own, unless git would take it for something else.
    fn label(&self, journal: &Journal, theirs: Oid) -> Result<String> {
        let name = self.base.to_string();
        let is_clear = journal.repo.reader(&journal.cx)?.resolve(&name)? == Some(theirs);
        Ok(if is_clear { name } else { theirs.to_string() })
    }

    /// A plain `git merge`, so that every tool knows the state that it leaves.
    fn leave_conflicts(
        &self,
        journal: &mut Journal,
        worktree: &Worktree,
        theirs: Oid,
        trial: TrialMerge,
        message: &str,
    ) -> Result<Vec<PathBuf>> {
        let differences = difference::between(&journal.cx, &journal.repo, worktree.head, Some(trial.tree))?;
        Advance::check_room(&journal.checkout(&worktree.path), worktree.head, &differences)?;
        Merging::save(journal, worktree, theirs)?;
        let index = Index::save(journal, worktree)?;
        let files = Files::save(journal, &worktree.path, &differences)?;
        let git = Hooks::of(&journal.cx, &journal.repo, worktree)?.git();
        let git = git.config(&format!("branch.{}.mergeOptions", self.branch), "");
        let merge = git.args(["merge", "--no-commit", "--no-ff", "--no-autostash", "--no-overwrite-ignore"]);
        let merge = merge.args(["--no-log", "--no-verify-signatures", "-m", message]);
        let output = journal.act(merge.arg(self.label(journal, theirs)?), b"")?;
        if worktree.merge_head() != Some(theirs) {
            return Err(output.error());
        }
        // Git may have written other text than the trial did: rerere replays earlier resolutions.
        files.amend(journal, &trial.conflicts)?;
        index.seal(journal, worktree)?;
        UnfinishedSync::record(worktree, theirs, &trial.conflicts)?;
        Ok(trial.conflicts)
    }
}
