//! Copies the files of a trash entry into a folder of the user's choice. It changes no branch and no worktree.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::journal::State;
use super::restorable::Shelf;
use super::steps::{Journal, Record, Step};
use super::{disk, objects, slim};
use crate::{Context, Error, ErrorKind, IoContext, Repository, Result};

/// The folder in the trash that holds the worktree's files, or those of them that the operation replaced.
pub fn folder_of(record: &Record) -> Option<PathBuf> {
    let replaced = || {
        record.steps.iter().rev().find_map(|step| match step {
            Step::Files(files) => Some(files.saved(&record.dir)).filter(|saved| saved.is_dir()),
            _ => None,
        })
    };
    record.shelf().map(|shelf| shelf.files).or_else(replaced)
}

/// Returns what the trash no longer had, and git could not write again.
pub fn salvage(cx: &Context, repo: &Repository, id: &str, to: &Path) -> Result<Vec<PathBuf>> {
    super::migration::retire_reserve(cx, repo)?;
    let journal = Journal::resume(cx, repo, id)?;
    let record = &journal.record;
    let source = folder_of(record).filter(|_| record.state != State::Undone).ok_or_else(|| {
        Error::new(ErrorKind::NotFound, format!("the trash holds no files of \"{}\"", record.header.summary))
            .hint("`ramet trash` lists what it holds.")
    })?;
    if disk::exists(to) && !to.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Error::new(ErrorKind::Exists, format!("{} is not an empty folder", to.display()))
            .hint("Name a folder that is empty, or that does not exist yet."));
    }
    if to.starts_with(repo.private_path()) || to.starts_with(&source) {
        return Err(Error::new(ErrorKind::Protected, format!("{} lies in the trash", to.display()))
            .hint("Name a folder outside it."));
    }
    cx.report("Copying the files");
    copy_tree(cx, &source, to)?;
    let mut missing = slim::dropped(record);
    if let Some(shelf) = record.shelf().filter(|shelf| shelf.list.exists()) {
        objects::bring_back(&journal)?;
        missing.extend(Shelf { files: to.to_owned(), ..shelf }.refill_what_is_left(cx, repo, &journal.dir, to)?);
    }
    Ok(missing)
}

/// Leaves out the `.git` files, which lead to git folders that are gone or are another worktree's by now.
fn copy_tree(cx: &Context, from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from).same_file_system(true) {
        cx.check_cancelled()?;
        let entry = entry.map_err(Into::into).at(from)?;
        let (kind, place) = (entry.file_type(), to.join(entry.path().strip_prefix(from).unwrap_or(entry.path())));
        if kind.is_dir() {
            fs::create_dir_all(&place).at(&place)?;
        } else if (kind.is_file() || kind.is_symlink()) && entry.file_name() != ".git" {
            disk::copy(entry.path(), &place)?;
        }
    }
    Ok(())
}
