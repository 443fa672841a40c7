//! Removes a worktree into the trash.

use std::path::PathBuf;

use super::difference::{self, Difference};
use super::journal::{Event, Kind};
use super::steps::{Journal, Removal};
use super::{Waiver, commit, disk, merged, objects, slim, state, submodules};
use crate::{Context, Error, ErrorKind, Repository, Result, Status, Worktree};

#[derive(Clone, Debug, Default)]
pub struct CleanupOptions {
    /// May let it take uncommitted work, and commits that no branch holds.
    pub waiver: Waiver,
    /// `None` deletes the branch only if it is merged.
    pub delete_branch: Option<bool>,
    /// Refuses a worktree that is not merged, although its branch would keep the commits.
    pub only_merged: bool,
}

/// Whatever runs in a worktree that is about to go.
pub trait Occupants {
    /// For the record, from which an undo or a recovery brings them back. Null if there are none.
    fn describe(&self) -> serde_json::Value;
    fn end(&self);
}

/// A cleanup that has passed its checks. They hold only while the repository's lock does.
pub struct Cleanup {
    pub worktree: Worktree,
    status: Status,
    deletes_branch: bool,
    takes_commits: bool,
}

#[derive(Clone, Debug)]
pub struct CleanedUp {
    pub undo_id: String,
    pub branch_deleted: bool,
}

impl Cleanup {
    pub fn check(cx: &Context, repo: &Repository, worktree: &Worktree, options: CleanupOptions) -> Result<Self> {
        check_removable(cx, repo, worktree)?;
        let status = scan(cx, repo, worktree)?;
        if status.is_dirty() {
            let refusal = Error::new(ErrorKind::Dirty, format!("{} has uncommitted work", worktree.label()))
                .hint("Commit or merge it, or force the cleanup; undo brings it back.");
            options.waiver.require("dirty", refusal.paths(status.paths()))?;
        }
        let stays = worktree.branch.is_some() && options.delete_branch == Some(false);
        let is_merged = !stays && merged::is_merged(cx, repo, worktree)?;
        if options.only_merged && !is_merged {
            return Err(Error::new(
                ErrorKind::Unmerged,
                format!("{} has commits that are not merged", worktree.label()),
            )
            .hint("Merge them first."));
        }
        let deletes_branch = worktree.branch.is_some() && options.delete_branch.unwrap_or(is_merged);
        let lets_go = deletes_branch || worktree.branch.is_none();
        let takes_commits = lets_go && !is_merged && !is_held_elsewhere(cx, repo, worktree)?;
        if takes_commits {
            let cause = format!("{} has commits that no other branch holds", worktree.label());
            let hint = "Merge them or keep them on a branch, or force the cleanup; undo brings them back.";
            options.waiver.require("unmerged", Error::new(ErrorKind::Unmerged, cause).hint(hint))?;
        }
        Ok(Self { worktree: worktree.clone(), status, deletes_branch, takes_commits })
    }

    pub fn run(self, cx: &Context, repo: &Repository, occupants: &dyn Occupants) -> Result<CleanedUp> {
        let worktree = &self.worktree;
        let mut journal = Journal::about(cx, repo, Kind::Cleanup, format!("clean up {}", worktree.label()), worktree)?;
        if self.takes_commits {
            journal.record.append(Event::OnlyCopy)?;
        }
        remove_within(&mut journal, worktree, self.status, self.deletes_branch, occupants)?;
        Ok(CleanedUp { undo_id: journal.finish()?, branch_deleted: self.deletes_branch && worktree.head.is_some() })
    }
}

/// The refusals that `force` does not lift.
pub fn check_removable(cx: &Context, repo: &Repository, worktree: &Worktree) -> Result<()> {
    let protected = |cause: String, hint: &str| Err(Error::new(ErrorKind::Protected, cause).hint(hint));
    if worktree.is_main || repo.common_dir().starts_with(&worktree.path) {
        return protected(
            format!("{} is the main checkout, which is never removed", worktree.path),
            "Name a linked worktree or, in a merge, keep this one.",
        );
    }
    if worktree.branch == Some(repo.default_branch(cx)?) {
        let cause = format!("{} is the default branch, whose worktree is never removed", worktree.label());
        return protected(cause, "Name another worktree or, in a merge, keep this one.");
    }
    if let Some(reason) = &worktree.locked {
        let reason = if reason.is_empty() { String::new() } else { format!(": {reason}") };
        return Err(Error::new(ErrorKind::Locked, format!("{} is locked{reason}", worktree.label()))
            .hint("Unlock it with `git worktree unlock`, then try again."));
    }
    let is_inside = |other: &Worktree| other.path != worktree.path && other.path.starts_with(&worktree.path);
    if let Some(inner) = repo.worktrees(cx)?.into_iter().find(|other| is_inside(other) && !other.broken) {
        let cause = format!("the worktree {} lies inside {}", inner.path, worktree.label());
        return protected(cause, "Clean that one up first.");
    }
    if has_folder(worktree) { state::check_at_rest(worktree) } else { Ok(()) }
}

/// `status` is what was last seen to be uncommitted there.
pub fn remove_within(
    journal: &mut Journal,
    worktree: &Worktree,
    mut status: Status,
    deletes_branch: bool,
    occupants: &dyn Occupants,
) -> Result<()> {
    journal.cx.report("Moving the worktree to the trash");
    submodules::hand_over(journal, worktree, journal.repo.root(), journal.repo.common_dir())?;
    objects::keep_commits(journal, worktree)?;
    journal.cx.check_cancelled()?;
    // Sessions that have been ended cannot be taken back as they were.
    journal.cx = journal.cx.uncancellable();
    let sessions = occupants.describe();
    if !sessions.is_null() {
        journal.record.append(Event::Sessions(sessions))?;
        occupants.end();
        // They may have written until the last moment.
        if journal.worktree(&worktree.path)?.is_some_and(|now| now.head != worktree.head) {
            return Err(Error::new(ErrorKind::Busy, format!("a session has just committed in {}", worktree.label()))
                .hint("Try again."));
        }
        status = scan(&journal.cx, &journal.repo, worktree)?;
    }
    let was_staged = (worktree.broken || commit::has_staged(&status))
        && worktree.git_dir.join("index").exists()
        && objects::keep_staged(journal, worktree)?;
    if status.is_dirty() || was_staged {
        let unknown = |path: &PathBuf| Difference { path: path.clone(), from: None, to: None };
        difference::store(&journal.slot(slim::UNCOMMITTED), &status.paths().map(unknown).collect::<Vec<_>>())?;
        journal.record.append(Event::OnlyCopy)?;
    }
    Removal::take(journal, worktree, has_folder(worktree), deletes_branch)
}

/// A broken worktree's folder is still its own, unless another repository has moved in.
fn has_folder(worktree: &Worktree) -> bool {
    disk::is_dir(&worktree.path) && !(worktree.broken && disk::exists(&worktree.path.join(".git")))
}

fn scan(cx: &Context, repo: &Repository, worktree: &Worktree) -> Result<Status> {
    if !worktree.broken {
        return repo.status(cx, worktree);
    }
    if !has_folder(worktree) {
        return Ok(Status::default());
    }
    let cx = cx.clone().with_var("GIT_DIR", &worktree.git_dir).with_var("GIT_WORK_TREE", worktree.path.as_os_str());
    repo.status(&cx, &Worktree { broken: false, ..worktree.clone() })
}

fn is_held_elsewhere(cx: &Context, repo: &Repository, worktree: &Worktree) -> Result<bool> {
    let Some(head) = worktree.head else { return Ok(true) };
    let git =
        cx.read(repo.command_dir()).args(["for-each-ref", "--format=%(if)%(symref)%(then)%(else)%(refname)%(end)"]);
    let holders = git.args([&format!("--contains={head}"), "refs/heads", "refs/remotes", "refs/tags"]).line()?;
    let own = worktree.branch.as_ref().map(crate::BranchName::full_ref);
    Ok(holders.lines().any(|holder| !holder.is_empty() && Some(holder) != own.as_deref()))
}
