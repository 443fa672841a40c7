//! Takes a recorded operation back.

use super::journal::{Journal, Kind, Record, State};
use super::objects;
use super::steps::Outlook;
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
    objects::bring_back(&journal)?;
    let mut outlook = Outlook::default();
    journal.record.steps.iter().rev().try_for_each(|step| step.check(&journal, &mut outlook))?;
    outlook.check_branches_can_move(&journal)?;
    objects::bequeath_dropped(&journal)?;
    cx.check_cancelled()?;
    journal.undo()?;
    Ok(journal.record.clone())
}

fn not_found(cause: String) -> Error {
    Error::new(ErrorKind::NotFound, cause).hint("`ramet history` lists what can be undone.")
}
