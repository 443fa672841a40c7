//! The records of past operations: listing, slimming, expiry and emptying.

use std::path::PathBuf;

use super::journal::{Event, State, now};
use super::steps::Record;
use super::{disk, reserve, restorable, slim};
use crate::{Context, Repository, Result, sys};

const KEPT_FOR_SECONDS: u64 = 14 * 24 * 60 * 60;

#[derive(Clone, Debug)]
pub struct TrashEntry {
    pub record: Record,
    pub bytes: u64,
}

/// Newest first.
pub fn history(repo: &Repository) -> Vec<Record> {
    Record::all(repo).rev().filter(|record| matches!(record.state, State::Done | State::Undone)).collect()
}

/// What can still be undone, newest first.
pub fn trash(repo: &Repository) -> Vec<TrashEntry> {
    history(repo).into_iter().filter(|record| record.state == State::Done).map(TrashEntry::measure).collect()
}

/// Deletes entries for good, and returns them. `None` is all.
pub fn empty_trash(cx: &Context, repo: &Repository, ids: Option<&[String]>) -> Result<Vec<TrashEntry>> {
    let chosen = match ids {
        Some(ids) => ids.iter().map(|id| Record::open(repo, id)).collect::<Result<_>>()?,
        None => history(repo),
    };
    let mut emptied = Vec::new();
    for record in chosen.into_iter().filter(|record| record.state == State::Done) {
        let entry = TrashEntry::measure(record);
        if delete_if(repo, &entry.record, |_| true)? {
            emptied.push(entry);
        }
    }
    reserve::update_reserve(cx, repo);
    Ok(emptied)
}

/// Slims new entries and deletes expired ones. It needs no lock, and lowers its thread's priority for good.
pub fn tidy_trash(cx: &Context, repo: &Repository) {
    sys::lower_thread_priority();
    let has_expired = |record: &Record| {
        // Slimming may yet find that it holds an only copy.
        let is_surveyed = record.slimmed || record.state == State::Undone;
        is_surveyed && !record.only_copy && now().saturating_sub(record.header.time) > KEPT_FOR_SECONDS
    };
    reserve::update_reserve(cx, repo);
    for record in history(repo) {
        let tidy = || {
            if record.state == State::Done && !record.slimmed {
                slim::slim(cx, repo, &record)?;
            }
            if has_expired(&record) && slim::is_written_to(&record) {
                return record.clone().append(Event::OnlyCopy).map(|()| false);
            }
            delete_if(repo, &record, has_expired)
        };
        if let Err(error) = tidy() {
            tracing::warn!(id = record.id, %error, "cannot tidy the trash entry");
        }
    }
}

/// Asks again with the record held, since an undo may have begun.
fn delete_if(repo: &Repository, record: &Record, condition: impl Fn(&Record) -> bool) -> Result<bool> {
    let _held = record.hold()?;
    let mut record = Record::open(repo, &record.id)?;
    let is_due = matches!(record.state, State::Done | State::Undone) && condition(&record);
    if is_due {
        // Half-deleted, it must not pass for something that can be undone. A full disk must not stop the deleting.
        let _ = record.append(Event::Undone);
        record.delete()?;
    }
    Ok(is_due)
}

impl TrashEntry {
    fn measure(record: Record) -> Self {
        let places = record.places();
        let files = places.iter().flat_map(|place| disk::files_under(place));
        let own =
            |file: PathBuf| file.symlink_metadata().ok().filter(|it| !restorable::is_borrowed(&record.dir, &file, it));
        Self { bytes: files.filter_map(own).map(|file| file.len()).sum(), record }
    }
}
