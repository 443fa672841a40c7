//! Carries out a merge that has passed its checks.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Merge, Strategy};
use crate::change::cleanup::{self, Occupants};
use crate::change::combine::Combination;
use crate::change::journal::Kind;
use crate::change::merge_rules::MergeRules;
use crate::change::replay::{Replayed, replay};
use crate::change::steps::{Advance, Branching, Journal, Move};
use crate::change::{hooks, objects, signing, submodules};
use crate::{Context, Error, ErrorKind, Hooks, Oid, Repository, Result, Status, Worktree};

/// A merge that takes longer looks at the worktree again before it removes it.
const QUICK: Duration = Duration::from_secs(1);

pub struct Messages<'a> {
    /// For the commit of what is uncommitted.
    pub commit: Option<String>,
    /// For a merge commit or a squash. `None` is git's own, or the messages of the squashed commits.
    pub combined: Option<String>,
    /// Completes a message that is made here, for example with a trailer.
    pub finish: &'a dyn Fn(String) -> String,
}

#[derive(Clone, Debug)]
pub struct Merged {
    pub commit: Oid,
    pub undo_id: String,
    pub removed: bool,
}

impl Merge {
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
        if !was_slow && !self.options.waiver.lifts("dirty") {
            return Ok(Some(Status::default()));
        }
        let mut status = journal.repo.status(&journal.cx, &now)?;
        submodules::pass_over_stale(&journal.cx, &now.path, &mut status)?;
        Ok(Some(status).filter(|status| self.options.waiver.lifts("dirty") || !status.is_dirty()))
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
