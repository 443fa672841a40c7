//! The journal: every step of a change is written down before it is taken.
//!
//! Each step knows how to take itself back without overwriting a later edit. So rolling back a refusal, recovering
//! from a crash and undoing are one thing: reverting the recorded steps, last first.

mod leftovers;
mod record;
mod recovery;

use std::fs::File;
use std::path::{Path, PathBuf};

pub(super) use record::{Event, now};
pub use record::{Header, Kind, Record, State};
pub use recovery::{lock, recover};

use super::checkout::Checkout;
use super::steps::{Occasion, Step};
use super::{crash_point, disk};
use crate::{Context, Git, IoContext, Output, Repository, Result, Worktree, sys};

/// An operation under way, with the repository's lock held. Dropping it unfinished rolls it back.
#[must_use]
pub struct Journal {
    pub(super) cx: Context,
    pub(super) repo: Repository,
    pub(super) record: Record,
    rolls_back_on_drop: bool,
}

impl Journal {
    pub(super) fn begin(cx: &Context, repo: &Repository, header: Header) -> Result<Self> {
        cx.check_cancelled()?;
        repo.private_dir()?;
        let id = Record::next_id(repo);
        mark_pending(repo, &id)?;
        crash_point();
        let record = Record::create(repo, id, header)?;
        Ok(Self { cx: cx.clone(), repo: repo.clone(), record, rolls_back_on_drop: true })
    }

    pub(super) fn about(cx: &Context, repo: &Repository, kind: Kind, summary: String, on: &Worktree) -> Result<Self> {
        Self::begin(cx, repo, Header::new(kind, summary, &on.path, on.branch.as_ref()))
    }

    /// Takes up an operation of the past, to undo or recover it. That must run to its end.
    pub(super) fn resume(cx: &Context, repo: &Repository, record: Record) -> Self {
        Self { cx: cx.uncancellable(), repo: repo.clone(), record, rolls_back_on_drop: false }
    }

    /// Writes down a step that is about to be taken.
    pub(super) fn announce(&mut self, step: impl Into<Step>) -> Result<()> {
        crash_point();
        self.record.append(Event::Step(step.into()))?;
        crash_point();
        Ok(())
    }

    /// Makes a folder for a step's data, and returns its name.
    pub(super) fn new_slot(&self) -> Result<String> {
        let mut number = 1;
        while self.slot(&number.to_string()).exists() {
            number += 1;
        }
        let name = number.to_string();
        std::fs::create_dir(self.slot(&name)).at(&self.record.dir)?;
        Ok(name)
    }

    pub(super) fn slot(&self, name: &str) -> PathBuf {
        self.record.dir.join(name)
    }

    pub(super) fn checkout<'a>(&'a self, root: &'a Path) -> Checkout<'a> {
        Checkout { cx: &self.cx, repo: &self.repo, root }
    }

    /// Runs a git command that changes something, such that recovery can end it if it outlives this process.
    pub(super) fn act(&self, git: Git, input: &[u8]) -> Result<Output> {
        let output = leftovers::traceable(git, input, &self.record.dir)?.config("maintenance.auto", "false").output();
        crash_point();
        output
    }

    /// Like [`Journal::act`], where a failure needs no explaining.
    pub(super) fn run(&self, git: Git, input: &[u8]) -> Result<()> {
        let output = self.act(git, input)?;
        if output.success() { Ok(()) } else { Err(output.error()) }
    }

    /// Takes steps that are only a means to an end, and takes them back once it is reached.
    pub(super) fn for_a_while<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let lasting = self.record.steps.len();
        let result = work(self)?;
        while let Some(step) = self.record.steps[lasting..].last() {
            step.revert(self, Occasion::Refusal)?;
            self.record.append(Event::Reverted)?;
        }
        Ok(result)
    }

    /// Ends the operation, and returns the id that undoes it. A create or a commit leaves no record.
    pub fn finish(mut self) -> Result<String> {
        self.conclude()?;
        Ok(self.record.id.clone())
    }

    fn conclude(&mut self) -> Result<()> {
        crash_point();
        self.record.append(Event::Done)?;
        self.rolls_back_on_drop = false;
        crash_point();
        // The operation stands now. Whatever fails here, the next recovery does.
        let _ = self.tidy();
        Ok(())
    }

    /// Reverts every step of a finished operation. A crash half-way is finished by recovery.
    pub(super) fn undo(&mut self) -> Result<()> {
        mark_pending(&self.repo, &self.record.id)?;
        crash_point();
        self.record.append(Event::Undoing)?;
        self.finish_undoing(Occasion::Undo)
    }

    fn finish_undoing(&mut self, occasion: Occasion) -> Result<()> {
        let outcome = self.revert_all(occasion);
        match &outcome {
            Ok(()) => self.record.append(Event::Undone)?,
            // The worktree is the first thing to come back. While it has not, nothing has changed.
            Err(_) if self.record.removal().is_some_and(|removal| removal.is_complete(&self.record)) => {
                self.record.append(Event::Done)?;
            }
            Err(_) => return outcome,
        }
        crash_point();
        let _ = self.tidy();
        outcome
    }

    fn revert_all(&self, occasion: Occasion) -> Result<()> {
        self.record.steps.iter().rev().try_for_each(|step| {
            crash_point();
            step.revert(self, occasion)
        })
    }

    fn roll_back(&mut self, occasion: Occasion) -> Result<()> {
        self.cx = self.cx.uncancellable();
        self.revert_all(occasion)?;
        self.record.delete()?;
        disk::remove_file(&pending_folder(&self.repo).join(&self.record.id))
    }

    /// Clears away what an operation that has ended no longer needs.
    fn tidy(&self) -> Result<()> {
        match (self.record.header.kind, self.record.state) {
            (Kind::Create | Kind::Commit, _) => self.record.delete()?,
            (_, State::Undone) => self.record.delete_data()?,
            _ => leftovers::forget_command(&self.record.dir)?,
        }
        disk::remove_file(&pending_folder(&self.repo).join(&self.record.id))
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if self.rolls_back_on_drop
            && let Err(error) = self.roll_back(Occasion::Refusal)
        {
            tracing::warn!(id = self.record.id, %error, "the roll-back is left to the next recovery");
        }
    }
}

/// Holds an empty file for each unfinished operation, so that finding none takes one look.
fn pending_folder(repo: &Repository) -> PathBuf {
    repo.private_path().join("pending")
}

fn mark_pending(repo: &Repository, id: &str) -> Result<()> {
    let folder = pending_folder(repo);
    sys::create_private_dir(&folder).and_then(|()| File::create(folder.join(id))).map(drop).at(&folder)
}
