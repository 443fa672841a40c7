//! Finishes or reverts the operations that a crash, a full disk or a read-only folder left half-done.

use super::journal::{self, Occasion, State};
use super::steps::{Journal, Record, Step};
use super::{objects, undo};
use crate::{ChangeLock, Context, Repository, Result};

/// The repository's lock, with nothing left half-done.
pub fn lock(cx: &Context, repo: &Repository) -> Result<ChangeLock> {
    let lock = repo.lock(cx)?;
    recover_all(cx, repo);
    Ok(lock)
}

/// Takes no lock, and writes nothing, unless something is pending.
/// Returns the sessions, as their records describe them, of the worktrees that are back in place.
pub fn recover(cx: &Context, repo: &Repository) -> Result<Vec<serde_json::Value>> {
    if journal::pending(repo).is_empty() { Ok(Vec::new()) } else { repo.lock(cx).map(|_lock| recover_all(cx, repo)) }
}

/// With the lock free, whatever is still pending has lost its process.
fn recover_all(cx: &Context, repo: &Repository) -> Vec<serde_json::Value> {
    let mut sessions = Vec::new();
    for id in journal::pending(repo).iter().rev() {
        let record = Record::open(repo, id).ok();
        if let Err(error) = recover_one(cx, repo, id) {
            tracing::warn!(id, %error, "cannot recover the operation yet");
        }
        sessions.extend(record.filter(|record| record.header.path.exists()).map(|record| record.sessions));
    }
    sessions
}

fn recover_one(cx: &Context, repo: &Repository, id: &str) -> Result<()> {
    if journal::forget_if_blank(repo, id)? {
        return Ok(());
    }
    let mut journal = Journal::resume(cx, repo, Record::open(repo, id)?);
    if matches!(journal.record.state, State::Done | State::Undone) {
        return journal.tidy();
    }
    tracing::info!(id, kind = ?journal.record.header.kind, "recovering an unfinished operation");
    let _held = journal.record.hold()?;
    journal.clear_leftovers()?;
    objects::bring_back(&journal)?;
    if journal.record.state == State::Undoing {
        return undo::finish(&mut journal, Occasion::Crash);
    }
    let Some(last_to_keep) = point_of_no_return(&journal)? else { return journal.roll_back(Occasion::Crash) };
    journal.keep_first(last_to_keep + 1, Occasion::Crash)?;
    if let Some(removal) = journal.record.removal() {
        removal.delete_branch(&journal)?;
    }
    journal.conclude()
}

/// The last step that is better kept than reverted, with all before it.
fn point_of_no_return(journal: &Journal) -> Result<Option<usize>> {
    for (position, step) in journal.record.steps.iter().enumerate().rev() {
        let stands = match step {
            Step::Creation(creation) => creation.is_usable(journal),
            Step::Removal(removal) => removal.is_complete(&journal.record),
            Step::Advance(advance) => advance.is_built_upon(journal)?,
            _ => false,
        };
        if stands {
            return Ok(Some(position));
        }
    }
    Ok(None)
}
