//! Takes a recorded operation back.

use super::journal::{Journal, Kind, Record, State};
use super::objects;
use super::steps::Outlook;
use crate::{Context, Error, ErrorKind, Repository, Result, WorktreePath};

/// An undo that has passed its checks. They hold only while the repository's lock does.
pub struct Undo {
    journal: Journal,
    /// The worktrees in which it rewrites files.
    pub rewritten: Vec<WorktreePath>,
    _held: std::fs::File,
}

impl Undo {
    /// `None` is the last operation that has not been undone.
    pub fn check(cx: &Context, repo: &Repository, id: Option<&str>) -> Result<Self> {
        let is_undoable =
            |it: &Record| it.state != State::Undone && ![Kind::Create, Kind::Commit].contains(&it.header.kind);
        let record = match id {
            Some(id) => Record::open(repo, id)?,
            None => Record::all(repo).rfind(is_undoable).ok_or_else(|| not_found("there is nothing to undo".into()))?,
        };
        let held = record.hold()?;
        let record = Record::open(repo, &record.id)?;
        match record.state {
            State::Done => {}
            State::Undone => return Err(not_found(format!("\"{}\" has been undone already", record.header.summary))),
            State::Acting | State::Undoing => {
                let cause = format!("\"{}\" was interrupted, and cannot be recovered yet", record.header.summary);
                return Err(Error::new(ErrorKind::Git, cause)
                    .hint("Check for a full disk or a read-only folder; the daemon's log has the cause."));
            }
        }
        let journal = Journal::resume(cx, repo, record);
        objects::bring_back(&journal)?;
        let mut outlook = Outlook::default();
        journal.record.steps.iter().rev().try_for_each(|step| step.check(&journal, &mut outlook))?;
        Ok(Self { journal, rewritten: outlook.rewritten, _held: held })
    }

    pub fn run(mut self) -> Result<Record> {
        self.journal.cx.report(format!("Undoing: {}", self.journal.record.header.summary));
        objects::bequeath_dropped(&self.journal)?;
        self.journal.undo()?;
        Ok(self.journal.record.clone())
    }
}

fn not_found(cause: String) -> Error {
    Error::new(ErrorKind::NotFound, cause).hint("`ramet history` lists what can be undone.")
}
