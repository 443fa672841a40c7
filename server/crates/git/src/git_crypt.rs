//! git-crypt looks for its keys in each worktree's own git folder, where `git worktree add` puts none.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use walkdir::WalkDir;

use crate::{IoContext, Result, sys};

const KEYS: &str = "git-crypt";

/// For a short-lived git folder: a link to the keys of the first of the git folders `sources` that has any.
pub fn lend_keys(sources: &[&Path], git_dir: &Path) -> Result<()> {
    let Some(keys) = sources.iter().find_map(|source| source.join(KEYS).canonicalize().ok()) else { return Ok(()) };
    symlink(keys, git_dir.join(KEYS)).at(git_dir)
}

/// For a new worktree: a link to the main checkout's keys, which holds when the repository is moved. Failing those,
/// it gets a copy from one of the git folders `others`, since that worktree may go first.
pub fn share_keys(common_dir: &Path, others: &[&Path], git_dir: &Path) -> Result<()> {
    let own = git_dir.join(KEYS);
    if common_dir.join(KEYS).is_dir() {
        return symlink(Path::new("../..").join(KEYS), &own).at(&own);
    }
    let Some(keys) = others.iter().map(|other| other.join(KEYS)).find(|keys| keys.is_dir()) else { return Ok(()) };
    for entry in WalkDir::new(&keys).into_iter().flatten() {
        let copy = own.join(entry.path().strip_prefix(&keys).unwrap_or(entry.path()));
        if entry.path().is_dir() { sys::create_private_dir(&copy) } else { fs::copy(entry.path(), &copy).map(drop) }
            .at(&copy)?;
    }
    Ok(())
}
