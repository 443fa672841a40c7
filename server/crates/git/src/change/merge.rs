//! Commits a worktree's work, merges it into a branch, and removes the worktree: all of it, or nothing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::checkout::Checkout;
use super::cleanup::{self, Occupants};
use super::combine::Combination;
use super::commit::Uncommitted;
use super::journal::Kind;
use super::merge_rules::MergeRules;
use super::replay::{Replayed, replay};
use super::steps::{Advance, Branching, Journal, Move};
use super::{difference, hooks, objects, review, signing, state, submodules};
use crate::{
    Base, BranchName, Context, Diff, DiffOptions, Error, ErrorKind, Hooks, Oid, Repository, Result, Scan, Status,
    TrialMerge, Worktree,
};

/// A merge that takes longer looks at the worktree again before it removes it.
const QUICK: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    #[default]
    Merge,
    Squash,
    Rebase,
}

#[derive(Clone, Debug, Default)]
pub struct MergeOptions {
    /// `None` is the worktree's base, or its local branch.
    pub into: Option<BranchName>,
    pub strategy: Strategy,
    pub keep: bool,
    /// Removes the worktree although something uncommitted is left in it, such as work inside a submodule.
    pub force: bool,
    pub include: Vec<PathBuf>,
}

pub struct Messages<'a> {
    /// For the commit of what is uncommitted.
    pub commit: Option<String>,
    /// For a merge commit or a squash. `None` is git's own, or the messages of the squashed commits.
    pub combined: Option<String>,
    /// Completes a message that is made here, for example with a trailer.
    pub finish: &'a dyn Fn(String) -> String,
}

/// A merge that has been looked at. What was found holds only while the repository's lock does.
pub struct Merge {
    pub uncommitted: Uncommitted,
    pub into: BranchName,
    /// `None` before the target's first commit.
    target_tip: Option<Oid>,
    /// The remote branch that the target starts from, if there is no local one yet.
    target_origin: Option<Base>,
    /// Where the target is checked out.
    target: Option<Worktree>,
    options: MergeOptions,
    looked_at: Instant,
}

/// What a merge would do.
pub struct Preview {
    /// How many commits the target lacks.
    pub commits: usize,
    pub diff: Diff,
    pub conflicts: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Merged {
    pub commit: Oid,
    pub undo_id: String,
    pub removed: bool,
}

impl Merge {
    /// Finds the two sides and scans the worktree. Refuses only what cannot be merged at all.
    pub fn look(cx: &Context, repo: &Repository, worktree: &Worktree, options: MergeOptions) -> Result<Self> {
        let reader = repo.reader(cx)?;
        let default_branch = reader.default_branch()?;
        let of_base = || worktree.base.as_ref()?.local_branch().filter(|base| Some(base) != worktree.branch.as_ref());
        let into = options.into.clone().or_else(of_base).unwrap_or(default_branch.clone());
        if worktree.branch.as_ref() == Some(&into) {
            return Err(Error::new(ErrorKind::Protected, format!("{into} cannot be merged into itself"))
                .hint("Name the worktree to merge, or another branch to merge it into."));
        }
        let target = reader.worktrees(&default_branch)?.into_iter().find(|other| other.branch.as_ref() == Some(&into));
        let local_tip = reader.branch_tip(&into)?;
        let is_its_namesake = |base: &Base| base.remote().is_some() && base.local_branch().as_ref() == Some(&into);
        let target_origin =
            worktree.base.clone().filter(|it| local_tip.is_none() && target.is_none() && is_its_namesake(it));
        let target_tip = target_origin.as_ref().map_or(Ok(local_tip), |origin| reader.find_ref(origin.full_ref()))?;
        if target_tip.is_none() && target.is_none() && into != default_branch {
            return Err(Error::new(ErrorKind::NotFound, format!("there is no local branch {into} to merge into"))
                .hint("Name another branch to merge into, or publish this one."));
        }
        let uncommitted = Uncommitted::scan(cx, repo, worktree, &options.include)?;
        Ok(Self { uncommitted, into, target_tip, target_origin, target, options, looked_at: Instant::now() })
    }

    fn worktree(&self) -> &Worktree {
        &self.uncommitted.worktree
    }

    /// The checks that seldom need a trial merge.
    pub fn check(&self, cx: &Context, repo: &Repository) -> Result<()> {
        if !self.options.keep {
            cleanup::check_removable(cx, repo, self.worktree())?;
        }
        if let Some(target) = &self.target {
            target.check_intact()?;
            state::check_idle(target)?;
        }
        // If it would replace the ignored file, naming it would not help.
        if self.uncommitted.concerns.iter().any(|concern| concern.reason == review::IGNORED_IN_MAIN) {
            self.check_by_rehearsal(cx, repo)?;
        }
        self.uncommitted.check()?;
        if self.options.keep || self.options.force {
            return Ok(());
        }
        let dirty = self.uncommitted.dirty_submodules(cx)?;
        if dirty.is_empty() {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Dirty, format!("submodules of {} have uncommitted work", self.worktree().label()))
            .hint("Commit it inside each submodule first, or keep the worktree.")
            .paths(dirty))
    }

    pub fn preview(&self, cx: &Context, repo: &Repository) -> Result<Preview> {
        let (reader, work) = (repo.reader(cx)?, self.uncommitted.snapshot(cx, repo)?);
        let (commits, fork) = match (self.worktree().head, self.target_tip) {
            (Some(head), Some(tip)) => {
                // An unfinished sync has moved the fork, which only the snapshot shows.
                let fork = repo.git_with_snapshots(cx, repo.command_dir())?.arg("merge-base");
                let fork = fork.args([work, tip].map(String::from)).optional_line()?.map(|id| id.parse());
                (reader.ahead_behind(head, tip)?.0, fork.transpose()?)
            }
            (Some(head), None) => {
                (cx.read(repo.command_dir()).args(["rev-list", &head.to_string(), "--"]).line()?.lines().count(), None)
            }
            (None, _) => (0, None),
        };
        let diff = repo.diff(cx, difference::or_empty_tree(repo, fork), work, &DiffOptions::default())?;
        let mut conflicts = self.uncommitted.unresolved();
        if conflicts.is_empty() {
            conflicts = self.trial(cx, repo, work)?.conflicts;
        }
        Ok(Preview { commits, diff, conflicts })
    }

    /// `work` is the worktree's snapshot.
    fn trial(&self, cx: &Context, repo: &Repository, work: Oid) -> Result<TrialMerge> {
        let Some(tip) = self.target_tip else { return Ok(TrialMerge { tree: work, conflicts: Vec::new() }) };
        let mut trial = repo.trial_merge_in(cx, self.attributes_from(), tip, work)?;
        // Commit by commit, a rebase may get past what conflicts as a whole, such as a cherry-pick that was built on.
        if !trial.conflicts.is_empty() && self.options.strategy == Strategy::Rebase && self.shares_a_patch(cx, repo)? {
            trial.conflicts.clear();
        }
        Ok(trial)
    }

    /// Refuses, before anything slow or visible is run, what the merge itself would refuse.
    pub fn check_by_rehearsal(&self, cx: &Context, repo: &Repository) -> Result<()> {
        let TrialMerge { conflicts, tree: result } = self.trial(cx, repo, self.uncommitted.snapshot(cx, repo)?)?;
        if !conflicts.is_empty() {
            return Err(self.conflict(conflicts));
        }
        let Some(target) = &self.target else { return Ok(()) };
        let differences = difference::between(cx, repo, self.target_tip, Some(result))?;
        Advance::check_room(&Checkout { cx, repo, root: &target.path }, self.target_tip, &differences)
    }

    fn shares_a_patch(&self, cx: &Context, repo: &Repository) -> Result<bool> {
        let (Some(tip), Some(head)) = (self.target_tip, self.worktree().head) else { return Ok(false) };
        let marked = cx.read(repo.command_dir()).args(["rev-list", "--cherry", &format!("{tip}...{head}"), "--"]);
        Ok(marked.line()?.contains('='))
    }

    pub fn run(
        mut self,
        cx: &Context,
        repo: &Repository,
        messages: &Messages,
        occupants: &dyn Occupants,
    ) -> Result<Merged> {
        let worktree = &self.uncommitted.worktree;
        let hooks = Hooks::of(cx, repo, worktree)?;
        let signs = signing::is_wanted(cx, repo)?;
        // A commit that only this process sees can simply be taken back, which saves the rehearsal.
        if !self.uncommitted.is_empty() && (signs || hooks.has_any(&hooks::OF_COMMIT)) {
            self.check_by_rehearsal(cx, repo)?;
        }
        let (label, into) = (worktree.label(), &self.into);
        let mut journal = Journal::about(cx, repo, Kind::Merge, format!("merge {label} into {into}"), worktree)?;
        if let (Some(origin), Some(tip)) = (&self.target_origin, self.target_tip) {
            Branching::take(&mut journal, into, origin, tip)?;
        }
        let head = self.uncommitted.commit_within(&mut journal, messages.commit.as_deref())?.ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("{label} has nothing to merge")).hint("Add a file to it first.")
        })?;
        let committed = Worktree { head: Some(head), operation: None, ..worktree.clone() };
        // The commit's hooks may have taken long.
        self.target_tip = repo.reader(cx)?.branch_tip(into)?;

        cx.report(format!("Merging into {into}"));
        let (commit, rewritten) = match self.target_tip {
            Some(tip) => self.combine(&mut journal, &committed, tip, head, messages)?,
            None => (head, Vec::new()),
        };
        if let Some(heir) = self.target.as_ref().filter(|target| self.options.keep || !target.is_main) {
            submodules::hand_over(&journal, &committed, &heir.path, &heir.git_dir)?;
        }
        if Some(commit) != self.target_tip {
            let to = Move { branch: into.clone(), old: self.target_tip, new: commit };
            Advance::take(&mut journal, to, &format!("merge {label}"))?;
        }
        // The merge has landed and its hooks have seen it. From here on, only a failure takes it back.
        journal.cx = journal.cx.uncancellable();
        let has_hooks = hooks.has_any(&hooks::OF_MERGE) || hooks.has_any(&hooks::OF_COMMIT);
        let is_slow = signs || has_hooks || self.looked_at.elapsed() > QUICK;
        let left_over = if self.options.keep { None } else { self.left_over(&journal, head, is_slow)? };
        if let Some(branch) = worktree.branch.clone().filter(|_| self.options.keep && !rewritten.is_empty()) {
            objects::keep_commits(&journal, &committed)?;
            let to = Move { branch, old: Some(head), new: commit };
            Advance::take(&mut journal, to, &format!("rebase onto {into}"))?;
        }
        self.announce_commits(&journal, &hooks, commit, &rewritten);
        let removed = left_over.is_some();
        if let Some(status) = left_over {
            cleanup::remove_within(&mut journal, &committed, status, true, occupants)?;
        }
        Ok(Merged { commit, undo_id: journal.finish()?, removed })
    }

    /// Returns the target's new tip and, for a rebase, each old commit with its new one.
    fn combine(
        &self,
        journal: &mut Journal,
        worktree: &Worktree,
        ours: Oid,
        theirs: Oid,
        messages: &Messages,
    ) -> Result<(Oid, Vec<(Oid, Oid)>)> {
        let (cx, repo) = (journal.cx.clone(), journal.repo.clone());
        let reader = repo.reader(&cx)?;
        if reader.is_ancestor(theirs, ours)? {
            return Ok((ours, Vec::new()));
        }
        let rules = MergeRules::of(&cx, &repo, &reader, &self.into)?;
        rules.verify(theirs, &worktree.label())?;
        let sides = Combination { workplace: worktree, attributes_from: self.attributes_from(), ours, theirs };
        if self.options.strategy == Strategy::Rebase {
            return match replay(journal, &sides, self.into.as_str())? {
                Replayed::Onto(tip, rewritten) => Ok((tip, rewritten)),
                Replayed::Conflicts(paths) => Err(self.conflict(paths)),
            };
        }
        let is_ahead = reader.is_ancestor(ours, theirs)?;
        if self.options.strategy == Strategy::Merge && rules.fast_forwards(is_ahead)? {
            return Ok((theirs, Vec::new()));
        }
        let tree = match is_ahead {
            true => reader.tree_of(theirs)?,
            false => match sides.tree(journal)? {
                trial if trial.conflicts.is_empty() => trial.tree,
                trial => return Err(self.conflict(trial.conflicts)),
            },
        };
        let commit = match self.options.strategy {
            Strategy::Squash if tree == reader.tree_of(ours)? => ours,
            Strategy::Squash => {
                let joined = || joined_messages(&cx, &repo, ours, theirs).map(messages.finish);
                sides.squash(journal, tree, &messages.combined.clone().map_or_else(joined, Ok)?)?
            }
            _ => {
                let (kind, name) =
                    worktree.branch.as_ref().map_or(("commit", theirs.to_string()), |it| ("branch", it.to_string()));
                let usual = || rules.message(kind, &name, ours, theirs).map(messages.finish);
                sides.merge(journal, tree, &messages.combined.clone().map_or_else(usual, Ok)?)?
            }
        };
        Ok((commit, Vec::new()))
    }

    /// Runs the hooks that git runs once commits stand. As in git, their failure changes nothing.
    fn announce_commits(&self, journal: &Journal, hooks: &Hooks, commit: Oid, rewritten: &[(Oid, Oid)]) {
        if !rewritten.is_empty() {
            let pairs: String = rewritten.iter().map(|(old, new)| format!("{old} {new}\n")).collect();
            let _ = hooks.run(journal, "post-rewrite", &["rebase"], Some(&pairs));
        }
        let squashed = self.options.strategy == Strategy::Squash && Some(commit) != self.target_tip;
        if let Some(Ok(hooks)) =
            self.target.as_ref().filter(|_| squashed).map(|it| Hooks::of(&journal.cx, &journal.repo, it))
        {
            let _ = hooks.run(journal, "post-commit", &[], None);
        }
    }

    /// What removing the worktree would take beyond what was merged, or `None` if it must stay for that.
    /// Hooks, signing and filters give others time to write there.
    fn left_over(&self, journal: &Journal, head: Oid, was_slow: bool) -> Result<Option<Status>> {
        let Some(now) = journal.worktree(&self.worktree().path)?.filter(|now| now.head == Some(head)) else {
            return Ok(None);
        };
        if !was_slow && !self.options.force {
            return Ok(Some(Status::default()));
        }
        let mut status = journal.repo.status(&journal.cx, &now, Scan::Changes)?;
        submodules::pass_over_stale(&journal.cx, &now.path, &mut status)?;
        Ok(Some(status).filter(|status| self.options.force || !status.is_dirty()))
    }

    fn attributes_from(&self) -> &Path {
        &self.target.as_ref().filter(|target| !target.broken).unwrap_or(self.worktree()).path
    }

    fn conflict(&self, paths: Vec<PathBuf>) -> Error {
        Error::new(ErrorKind::Conflict, format!("{} would conflict with {}", self.worktree().label(), self.into))
            .hint("Sync the worktree, resolve the conflicts there, then merge again.")
            .paths(paths)
    }
}

/// Oldest first, so that the first commit's subject is the squash's. Each co-author is named once, at the end.
fn joined_messages(cx: &Context, repo: &Repository, base: Oid, tip: Oid) -> Result<String> {
    let log = cx.read(repo.command_dir()).args(["log", "--no-show-signature", "--no-merges", "--reverse", "-z"]);
    let messages = log.args(["--format=%B", "--encoding=UTF-8", &format!("{base}..{tip}"), "--"]).line()?;
    let is_credit = |line: &&str| line.to_ascii_lowercase().starts_with("co-authored-by: ");
    let credits: BTreeSet<_> = messages.split(['\0', '\n']).filter(is_credit).collect();
    let body = |message: &str| message.lines().filter(|line| !is_credit(line)).collect::<Vec<_>>().join("\n");
    let mut parts: Vec<_> = messages.split_terminator('\0').map(|message| body(message).trim().to_owned()).collect();
    parts.dedup();
    parts.push(Vec::from_iter(credits).join("\n"));
    Ok(parts.join("\n\n"))
}
