//! Files that were deleted from the trash because git can restore them.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use gix::objs::FindExt;
use rayon::prelude::*;

use super::difference::{self, SYMLINK};
use super::{crash_point, disk, objects};
use crate::{Error, ErrorKind, IoContext, Repository, Result};

/// In the record: the files that were deleted, each with its blob and its real permissions.
pub const RESTORABLE: &str = "restorable";

/// Writes the deleted files again, inside the trash. Each appears whole or not at all.
pub fn refill(repo: &Repository, record_dir: &Path, files: &Path) -> Result<()> {
    let restorable = difference::load(&record_dir.join(RESTORABLE))?;
    crash_point();
    restorable.par_chunks(2048).enumerate().try_for_each(|(number, chunk)| {
        let (objects, mut buffer) = (objects::of(repo)?, Vec::new());
        let draft = files.with_file_name(format!("draft-{number}"));
        disk::remove_file(&draft)?;
        for (path, entry) in chunk.iter().filter_map(|it| Some((files.join(&it.path), it.to?))) {
            if disk::exists(&path) {
                continue;
            }
            let blob = objects.find_blob(&entry.id.0, &mut buffer).map_err(|_| history_is_gone(files))?;
            disk::make_parent(&path)?;
            if entry.mode == SYMLINK {
                symlink(OsStr::from_bytes(blob.data), &path).at(&path)?;
            } else {
                fs::write(&draft, blob.data)
                    .and_then(|()| fs::set_permissions(&draft, Permissions::from_mode(entry.mode)))
                    .and_then(|()| fs::rename(&draft, &path))
                    .at(&path)?;
            }
        }
        Ok(())
    })
}

fn history_is_gone(files: &Path) -> Error {
    Error::new(
        ErrorKind::NotFound,
        "the default branch was rewritten, and git has dropped what the worktree was built on",
    )
    .hint(format!("Its uncommitted and ignored files are still in {}.", files.display()))
}
