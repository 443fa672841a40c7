//! The step that replaces a worktree's index. The file is kept as it was, flags and all.

use std::fs::{self, File};
use std::io::ErrorKind::AlreadyExists;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Journal, Occasion, Outlook, moved};
use crate::change::{crash_point, disk, objects, state};
use crate::{IoContext, Oid, Result, Worktree, WorktreePath};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Index {
    worktree: WorktreePath,
    /// Holds the index `before` and `after`. Git never writes an index in place, so a link is as good as a copy.
    slot: String,
    /// The commit that `before` goes with.
    head: Option<Oid>,
    /// Git and hooks work on a draft, and the real index changes only when that is installed.
    drafted: bool,
}

impl Index {
    /// Keeps the index as it is. Change it, then `seal`.
    pub fn save(journal: &mut Journal, worktree: &Worktree) -> Result<Self> {
        Self::begin(journal, worktree, false)
    }

    /// Also returns an index for `GIT_INDEX_FILE` that starts out as the worktree's. Change that, then `install`.
    pub fn draft(journal: &mut Journal, worktree: &Worktree) -> Result<(Self, PathBuf)> {
        let step = Self::begin(journal, worktree, true)?;
        let draft = step.after(journal);
        Ok((step, draft))
    }

    fn begin(journal: &mut Journal, worktree: &Worktree, drafted: bool) -> Result<Self> {
        let step = Self { worktree: worktree.path.clone(), slot: journal.new_slot()?, head: worktree.head, drafted };
        link_if_present(&worktree.git_dir.join("index"), &step.before(journal))?;
        if drafted {
            link_if_present(&step.before(journal), &step.after(journal))?;
        }
        journal.announce(step.clone())?;
        Ok(step)
    }

    pub fn install(&self, journal: &Journal, worktree: &Worktree) -> Result<()> {
        self.put(journal, &self.after(journal), worktree)
    }

    pub fn seal(&self, journal: &Journal, worktree: &Worktree) -> Result<()> {
        link_if_present(&worktree.git_dir.join("index"), &self.after(journal))
    }

    fn before(&self, journal: &Journal) -> PathBuf {
        journal.slot(&self.slot).join("before")
    }

    fn after(&self, journal: &Journal) -> PathBuf {
        journal.slot(&self.slot).join("after")
    }

    /// Replaces the worktree's index under git's own lock.
    fn put(&self, journal: &Journal, source: &Path, worktree: &Worktree) -> Result<()> {
        let (index, lock) = (worktree.git_dir.join("index"), worktree.git_dir.join("index.lock"));
        if !source.exists() {
            return disk::remove_file(&index);
        }
        if disk::is_same_file(source, &index) {
            return Ok(());
        }
        let next = journal.slot(&self.slot).join("next");
        disk::remove_file(&next)?;
        disk::link_or_copy(source, &next)?;
        state::wait_for_index(worktree, Duration::from_secs(1))?;
        match File::create_new(&lock) {
            Err(cause) if cause.kind() == AlreadyExists => return Err(state::index_is_locked(worktree)),
            taken => drop(taken.at(&lock)?),
        }
        crash_point();
        let outcome = fs::rename(&next, &index).at(&index);
        disk::remove_file(&lock).and(outcome)
    }

    /// Whether the worktree's index stages the same as `other`. A mere `git status` rewrites the file.
    fn matches(journal: &Journal, worktree: &Worktree, other: &Path) -> Result<bool> {
        let index = worktree.git_dir.join("index");
        let entries = |index: &Path| {
            journal.cx.read(&worktree.path).env("GIT_INDEX_FILE", index).args(["ls-files", "--stage", "-z"]).run()
        };
        Ok(disk::is_same_file(&index, other) || entries(&index)? == entries(other)?)
    }

    pub(super) fn check(&self, journal: &Journal, outlook: &mut Outlook) -> Result<()> {
        let Some(worktree) = outlook.worktree(journal, &self.worktree)? else { return Ok(()) };
        // Where a later step changed the index too, that step's check has covered it.
        let is_latest = outlook.indexed.insert(self.worktree.clone());
        let is_unchanged = !is_latest
            || Self::matches(journal, &worktree, &self.after(journal))?
            || Self::matches(journal, &worktree, &self.before(journal))?;
        if !is_unchanged || outlook.staged_since.contains(&self.worktree) {
            return Err(moved(format!("something has been staged or committed in {} since", self.worktree)));
        }
        Ok(())
    }

    pub(super) fn revert(&self, journal: &Journal, occasion: Occasion) -> Result<()> {
        let Some(worktree) = journal.worktree(&self.worktree)?.filter(|now| now.head == self.head) else {
            return Ok(());
        };
        let after = self.after(journal);
        let may_be_anothers = match occasion {
            Occasion::Refusal => self.drafted,
            Occasion::Crash => self.drafted || after.exists(),
            Occasion::Undo => false,
        };
        if may_be_anothers && !Self::matches(journal, &worktree, &after)? {
            return Ok(());
        }
        self.put(journal, &self.before(journal), &worktree)?;
        if occasion != Occasion::Refusal {
            objects::mend_cached_trees(journal, &worktree.path);
        }
        Ok(())
    }
}

/// A worktree with no commit may have no index.
fn link_if_present(index: &Path, to: &Path) -> Result<()> {
    if index.exists() { disk::link_or_copy(index, to) } else { Ok(()) }
}
