//! Short-lived folders among ramet's own, on the repository's disk.

use std::fs;
use std::time::Duration;

use tempfile::TempDir;

use super::Repository;
use crate::{IoContext, Result};

const PREFIX: &str = ".tmp";
/// Far longer than any is in use, by this daemon or another.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

impl Repository {
    /// It goes when it is dropped.
    pub(crate) fn scratch(&self) -> Result<TempDir> {
        let private_dir = self.private_dir()?;
        tempfile::Builder::new().prefix(PREFIX).tempdir_in(&private_dir).at(&private_dir)
    }

    /// Deletes those that a crash has left.
    pub(crate) fn sweep_scratch(&self) {
        for entry in self.private_path().read_dir().into_iter().flatten().flatten() {
            let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
            if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) && age() > Some(ABANDONED_AFTER) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }
}
