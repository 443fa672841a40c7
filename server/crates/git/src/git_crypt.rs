//! git-crypt looks for its keys in each worktree's own git folder, where `git worktree add` puts none.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::{Config, Context, IoContext, Repository, Result, Worktree, nul_fields, path_from_bytes, sys};

pub const KEYS: &str = "git-crypt";

/// Gives `git_dir` the keys that it lacks, from the first of the git folders `sources` that has any.
/// They are copied, because `git-crypt lock` in one worktree deletes whatever a link leads to.
pub fn copy_keys(sources: &[&Path], git_dir: &Path) -> Result<()> {
    let Some(keys) = sources.iter().map(|source| source.join(KEYS)).find(|keys| keys.is_dir()) else { return Ok(()) };
    for entry in WalkDir::new(&keys).into_iter().flatten() {
        let copy = git_dir.join(KEYS).join(entry.path().strip_prefix(&keys).unwrap_or(entry.path()));
        if entry.path().is_dir() {
            sys::create_private_dir(&copy).at(&copy)?;
        } else if !copy.exists() {
            fs::copy(entry.path(), &copy).at(&copy)?;
        }
    }
    Ok(())
}

/// A key that was made in `worktree` is the only way to read what it encrypted, so `git_dir` gets it too.
/// A key whose filter is gone was locked away on purpose.
pub fn hand_over(cx: &Context, repo: &Repository, worktree: &Worktree, git_dir: &Path) -> Result<()> {
    if !worktree.git_dir.join(KEYS).is_dir() {
        return Ok(());
    }
    let is_unlocked = Config::of(cx, repo, worktree)?.entries().any(|(key, _)| key.starts_with("filter.git-crypt"));
    if is_unlocked { copy_keys(&[&worktree.git_dir], git_dir) } else { Ok(()) }
}

/// Those of `paths` that are to be encrypted, but whose filter `git-crypt lock` has removed from the settings that all
/// worktrees share. Git would store them as they are.
pub fn unprotected(cx: &Context, repo: &Repository, worktree: &Worktree, paths: &[&PathBuf]) -> Result<Vec<PathBuf>> {
    if paths.is_empty() || !worktree.git_dir.join(KEYS).exists() && !worktree.path.join(".git-crypt").exists() {
        return Ok(Vec::new());
    }
    let listing = cx.read(&worktree.path).args(["check-attr", "-z", "--stdin", "filter"]).input_paths(paths).run()?;
    let (config, fields) = (Config::of(cx, repo, worktree)?, Vec::from_iter(nul_fields(&listing)));
    let is_missing = |filter: &[u8]| {
        filter.starts_with(b"git-crypt")
            && config.get(&format!("filter.{}.clean", String::from_utf8_lossy(filter))).is_none()
    };
    // A path, the attribute's name and its value.
    Ok(fields.chunks_exact(3).filter(|found| is_missing(found[2])).map(|found| path_from_bytes(found[0])).collect())
}
