//! The step that replaces some of a worktree's files. The old ones are kept byte for byte.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Journal, Occasion, Outlook, check_unedited};
use crate::change::difference::{self, Difference, Entry};
use crate::change::{crash_point, disk};
use crate::{Result, WorktreePath};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Files {
    worktree: WorktreePath,
    /// Holds the `differences`, and the old files under `saved`.
    slot: String,
}

impl Files {
    /// Keeps whatever is at the paths of `differences`, which the caller is about to apply.
    pub fn save(journal: &mut Journal, worktree: &WorktreePath, differences: &[Difference]) -> Result<Self> {
        let step = Self { worktree: worktree.clone(), slot: journal.new_slot()? };
        let differences: Vec<_> = differences.iter().filter_map(Difference::of_files).collect();
        disk::link_files(worktree, differences.iter().map(|difference| &difference.path), &step.saved(&journal.dir))?;
        difference::store(&journal.slot(&step.slot).join("differences"), &differences)?;
        journal.announce(step.clone())?;
        journal.record.sync().map(|()| step)
    }

    /// Takes what is now at `paths` for what the step wrote there.
    pub fn amend(&self, journal: &Journal, paths: &[PathBuf]) -> Result<()> {
        let mut differences = self.differences(journal)?;
        for Difference { path, to, .. } in differences.iter_mut().filter(|it| paths.contains(&it.path)) {
            let file = disk::file_at(&self.worktree, path);
            *to = file.and_then(|file| Entry::of_file(&journal.repo, &self.worktree.join(path), &file));
        }
        difference::store(&journal.slot(&self.slot).join("differences"), &differences)
    }

    pub fn saved(&self, record_dir: &Path) -> PathBuf {
        record_dir.join(&self.slot).join("saved")
    }

    fn differences(&self, journal: &Journal) -> Result<Vec<Difference>> {
        difference::load(&journal.slot(&self.slot).join("differences"))
    }

    pub(super) fn check(&self, journal: &Journal, outlook: &mut Outlook) -> Result<()> {
        if outlook.worktree(journal, &self.worktree)?.is_none() {
            return Ok(());
        }
        let back: Vec<_> = self.differences(journal)?.iter().map(Difference::reversed).collect();
        check_unedited(&self.worktree, journal.checkout(&self.worktree).obstacles(&back)?)
    }

    pub(super) fn revert(&self, journal: &Journal, occasion: Occasion) -> Result<()> {
        if journal.worktree(&self.worktree)?.is_none() {
            return Ok(());
        }
        let (checkout, saved) = (journal.checkout(&self.worktree), self.saved(&journal.dir));
        let mut back = checkout.untouched_since(&self.differences(journal)?, occasion != Occasion::Undo)?;
        for difference in &mut back {
            // What comes back is the file that was saved, be it an ignored one that no tree had.
            let was_present = disk::file_at(&saved, &difference.path).is_some();
            difference.to = difference.to.or(difference.from).filter(|_| was_present);
        }
        let to_restore = checkout.clear(&back)?;
        crash_point();
        disk::link_files(&saved, to_restore.iter().map(|difference| &difference.path), &self.worktree)
    }
}
