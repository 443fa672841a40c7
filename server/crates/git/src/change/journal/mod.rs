//! The journal: every step of a change is written down before it is taken.
//!
//! Each step knows how to take itself back without overwriting a later edit. So rolling back a refusal, recovering
//! from a crash and undoing are one thing: reverting the recorded steps, last first.

mod leftovers;
mod record;
mod workbench;

use std::fs::File;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;

pub(super) use record::{Event, now};
pub use record::{Header, Kind, Record, State};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use workbench::Workbench;

use super::{crash_point, disk};
use crate::{Context, IoContext, Repository, Result, Worktree, sys};

/// All that the journal knows of a step.
pub trait Reversible: Serialize + DeserializeOwned {
    /// Takes back whatever of the step is still in place, and leaves later work alone.
    fn revert(&self, journal: &Journal<Self>, occasion: Occasion) -> Result<()>;
}

/// Why a step is taken back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    /// The operation failed just now, so nobody has had time to build on the step.
    Refusal,
    /// The step may be half-taken or half-reverted, and anything may have happened since.
    Crash,
    /// The step was completed, and has passed its `check`.
    Undo,
}

/// An operation under way, with the repository's lock held. Dropping it unfinished rolls it back.
#[must_use]
pub struct Journal<Step: Reversible> {
    bench: Workbench,
    pub(super) record: Record<Step>,
    rolls_back_on_drop: bool,
}

impl<Step: Reversible> Journal<Step> {
    fn new(cx: Context, repo: &Repository, record: Record<Step>, rolls_back_on_drop: bool) -> Self {
        Self { bench: Workbench { cx, repo: repo.clone(), dir: record.dir.clone() }, record, rolls_back_on_drop }
    }

    pub(super) fn begin(cx: &Context, repo: &Repository, header: Header) -> Result<Self> {
        cx.check_cancelled()?;
        repo.private_dir()?;
        let id = record::next_id(repo);
        mark_pending(repo, &id)?;
        crash_point();
        let record = Record::create(repo, id, header)?;
        Ok(Self::new(cx.clone(), repo, record, true))
    }

    pub(super) fn about(cx: &Context, repo: &Repository, kind: Kind, summary: String, on: &Worktree) -> Result<Self> {
        Self::begin(cx, repo, Header::new(kind, summary, &on.path, on.branch.as_ref()))
    }

    /// Takes up an operation of the past, to undo or recover it. That must run to its end.
    pub(super) fn resume(cx: &Context, repo: &Repository, record: Record<Step>) -> Self {
        Self::new(cx.uncancellable(), repo, record, false)
    }

    /// Writes down a step that is about to be taken.
    pub(super) fn announce(&mut self, step: impl Into<Step>) -> Result<()> {
        crash_point();
        self.record.append(Event::Step(step.into()))?;
        crash_point();
        Ok(())
    }

    /// Takes steps that are only a means to an end, and takes them back once it is reached.
    pub(super) fn for_a_while<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let lasting = self.record.steps.len();
        let result = work(self)?;
        self.keep_first(lasting, Occasion::Refusal).map(|()| result)
    }

    /// Takes back all steps but the first `count`.
    pub(super) fn keep_first(&mut self, count: usize, occasion: Occasion) -> Result<()> {
        while let Some(step) = self.record.steps[count..].last() {
            step.revert(self, occasion)?;
            self.record.append(Event::Reverted)?;
        }
        Ok(())
    }

    /// Ends the operation, and returns the id that undoes it. A create or a commit leaves no record.
    pub fn finish(mut self) -> Result<String> {
        self.conclude()?;
        Ok(self.record.id.clone())
    }

    pub(super) fn conclude(&mut self) -> Result<()> {
        crash_point();
        self.record.append(Event::Done)?;
        self.rolls_back_on_drop = false;
        crash_point();
        // The operation stands now. Whatever fails here, the next recovery does.
        let _ = self.tidy();
        Ok(())
    }

    /// From here on, a crash does not stop the undo: recovery finishes it.
    pub(super) fn begin_undoing(&mut self) -> Result<()> {
        mark_pending(&self.repo, &self.record.id)?;
        crash_point();
        self.record.append(Event::Undoing)
    }

    /// Ends the git command that a crash left running, and removes the lock files of one that was killed.
    pub(super) fn clear_leftovers(&self) -> Result<()> {
        leftovers::end_command(&self.dir);
        leftovers::remove_locks(&self.repo, &self.record)
    }

    pub(super) fn revert_all(&self, occasion: Occasion) -> Result<()> {
        self.record.steps.iter().rev().try_for_each(|step| {
            crash_point();
            step.revert(self, occasion)
        })
    }

    pub(super) fn roll_back(&mut self, occasion: Occasion) -> Result<()> {
        self.cx = self.cx.uncancellable();
        self.revert_all(occasion)?;
        self.record.delete()?;
        disk::remove_file(&pending_folder(&self.repo).join(&self.record.id))
    }

    /// Clears away what an operation that has ended no longer needs.
    pub(super) fn tidy(&self) -> Result<()> {
        match (self.record.header.kind, self.record.state) {
            (Kind::Create | Kind::Commit, _) => self.record.delete()?,
            (_, State::Undone) => self.record.delete_data()?,
            _ => leftovers::forget_command(&self.record.dir)?,
        }
        disk::remove_file(&pending_folder(&self.repo).join(&self.record.id))
    }
}

impl<Step: Reversible> Deref for Journal<Step> {
    type Target = Workbench;

    fn deref(&self) -> &Workbench {
        &self.bench
    }
}

impl<Step: Reversible> DerefMut for Journal<Step> {
    fn deref_mut(&mut self) -> &mut Workbench {
        &mut self.bench
    }
}

impl<Step: Reversible> Drop for Journal<Step> {
    fn drop(&mut self) {
        if self.rolls_back_on_drop
            && let Err(error) = self.roll_back(Occasion::Refusal)
        {
            tracing::warn!(id = self.record.id, %error, "the roll-back is left to the next recovery");
        }
    }
}

/// The ids of the unfinished operations, oldest first.
pub(super) fn pending(repo: &Repository) -> Vec<String> {
    record::ids_in(&pending_folder(repo))
}

/// Forgets an operation that crashed before its header was written, so that nothing else can have been.
/// False if it got further.
pub(super) fn forget_if_blank(repo: &Repository, id: &str) -> Result<bool> {
    if !record::is_blank(repo, id) {
        return Ok(false);
    }
    disk::remove_tree(&record::folder(repo).join(id))?;
    disk::remove_file(&pending_folder(repo).join(id)).map(|()| true)
}

/// Holds an empty file for each unfinished operation, so that finding none takes one look.
fn pending_folder(repo: &Repository) -> PathBuf {
    repo.private_path().join("pending")
}

fn mark_pending(repo: &Repository, id: &str) -> Result<()> {
    let folder = pending_folder(repo);
    sys::create_private_dir(&folder).and_then(|()| File::create(folder.join(id))).map(drop).at(&folder)
}
