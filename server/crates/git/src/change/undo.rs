//! Takes a recorded operation back.

use super::journal::{Event, Kind, Occasion, State};
use super::steps::{Journal, Outlook, Record, Step};
use super::{crash_point, objects, reserve};
use crate::{Context, Error, ErrorKind, Repository, Result};

/// `None` is the last operation that has not been undone. Refuses if that would drop later work.
pub fn undo(cx: &Context, repo: &Repository, id: Option<&str>) -> Result<Record> {
    let is_undoable =
        |it: &Record| it.state != State::Undone && ![Kind::Create, Kind::Commit].contains(&it.header.kind);
    let record = match id {
        Some(id) => Record::open(repo, id)?,
        None => Record::all(repo).rfind(is_undoable).ok_or_else(|| not_found("there is nothing to undo".into()))?,
    };
    let _held = record.hold()?;
    let record = Record::open(repo, &record.id)?;
    let summary = &record.header.summary;
    match record.state {
        State::Done => cx.report(format!("Undoing: {summary}")),
        State::Undone => return Err(not_found(format!("\"{summary}\" has been undone already"))),
        State::Acting | State::Undoing => {
            return Err(Error::new(
                ErrorKind::Git,
                format!("\"{summary}\" was interrupted, and cannot be recovered yet"),
            )
            .hint("Check for a full disk or a read-only folder; the daemon's log has the cause."));
        }
    }
    let mut journal = Journal::resume(cx, repo, record);
    reserve::draw_on(&journal.cx, repo, &journal.record)?;
    objects::bring_back(&journal)?;
    let mut outlook = Outlook::default();
    journal.record.steps.iter().rev().try_for_each(|step| step.check(&journal, &mut outlook))?;
    outlook.check_branches_can_move(&journal)?;
    bequeath_dropped(&journal)?;
    cx.check_cancelled()?;
    journal.begin_undoing()?;
    finish(&mut journal, Occasion::Undo)?;
    Ok(journal.record.clone())
}

/// Reverts every step of an operation whose undo has begun.
pub(super) fn finish(journal: &mut Journal, occasion: Occasion) -> Result<()> {
    let prepared = journal.record.steps.iter().try_for_each(|step| step.prepare(journal));
    let never_began = prepared.is_err() && occasion == Occasion::Undo;
    let outcome = prepared.and_then(|()| journal.revert_all(occasion));
    // The worktree is the first thing to come back. While it has not, nothing has changed.
    let is_in_trash = journal.record.removal().is_some_and(|removal| removal.is_complete(&journal.record));
    match &outcome {
        Ok(()) => journal.record.append(Event::Undone)?,
        Err(_) if never_began || is_in_trash => journal.record.append(Event::Done)?,
        Err(_) => return outcome,
    }
    crash_point();
    let _ = journal.tidy();
    outcome
}

/// An undo is about to drop commits from a branch. Other records may count on finding them there.
fn bequeath_dropped(journal: &Journal) -> Result<()> {
    let is_heir = |other: &Record| other.state == State::Done && other.id != journal.record.id;
    let heirs: Vec<_> =
        Record::all(&journal.repo).skip_while(|it| it.id != journal.record.id).filter(is_heir).collect();
    for step in journal.record.steps.iter().filter(|_| !heirs.is_empty()) {
        if let Step::Advance(advance) = step {
            let (old, new) = advance.range();
            objects::pack(journal, [new].into(), old)?;
        }
    }
    heirs.iter().try_for_each(|heir| objects::share_packs(&journal.dir, &heir.dir))
}

fn not_found(cause: String) -> Error {
    Error::new(ErrorKind::NotFound, cause).hint("`ramet history` lists what can be undone.")
}
