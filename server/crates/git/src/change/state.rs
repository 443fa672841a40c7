//! Whether git is in the middle of something in a worktree, and whether that is a sync of ours.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::{Error, ErrorKind, IoContext, Oid, Operation, Result, Worktree};

/// In a worktree's git folder: the commit that a sync is merging, and the files that it left in conflict.
pub const SYNC_FILE: &str = "ramet-sync.json";

/// An editor's `git status` holds the index's lock for about this long at most.
const BRIEFLY: Duration = Duration::from_millis(500);

/// Of file times; it is FAT's.
const LONGEST_TICK: Duration = Duration::from_secs(2);

#[derive(serde::Serialize, serde::Deserialize)]
pub struct UnfinishedSync {
    version: u32,
    pub theirs: Oid,
    pub conflicts: Vec<PathBuf>,
}

impl UnfinishedSync {
    pub fn of(worktree: &Worktree) -> Option<Self> {
        let sync: Self = serde_json::from_slice(&std::fs::read(worktree.git_dir.join(SYNC_FILE)).ok()?).ok()?;
        // After `git merge --abort`, the user may start a merge of the same commit. That one is newer than the file.
        let time = |name| worktree.git_dir.join(name).metadata().and_then(|file| file.modified()).ok();
        let is_ours = worktree.merge_head() == Some(sync.theirs) && time("MERGE_HEAD") <= time(SYNC_FILE);
        (worktree.operation == Some(Operation::Merge) && is_ours).then_some(sync)
    }

    pub fn record(worktree: &Worktree, theirs: Oid, conflicts: &[PathBuf]) -> Result<()> {
        let conflicts = conflicts.iter().filter(|path| path.to_str().is_some()).cloned().collect();
        let path = worktree.git_dir.join(SYNC_FILE);
        let sync = serde_json::to_vec(&Self { version: 1, theirs, conflicts }).map_err(Into::into).at(&path)?;
        let write = || std::fs::write(&path, &sync).and_then(|()| path.metadata()?.modified()).at(&path);
        // File times move in ticks. From the next one on, an older file is git's, and any other has been edited.
        let (first, start) = (write()?, Instant::now());
        while write()? == first && start.elapsed() < LONGEST_TICK {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }
}

/// Refuses while git is at work there, except on a sync that waits for its conflicts to be resolved.
pub fn check_at_rest(worktree: &Worktree) -> Result<()> {
    if UnfinishedSync::of(worktree).is_some() { wait_for_index(worktree, BRIEFLY) } else { check_idle(worktree) }
}

/// Refuses while git is at work there.
pub fn check_idle(worktree: &Worktree) -> Result<()> {
    let Some(operation) = worktree.operation else { return wait_for_index(worktree, BRIEFLY) };
    let abort = if operation == Operation::Bisect { "reset" } else { "--abort" };
    Err(Error::new(ErrorKind::Busy, format!("`git {operation}` is in progress in {}", worktree.path))
        .hint(format!("Finish it there, or run `git {operation} {abort}`.")))
}

pub fn wait_for_index(worktree: &Worktree, patience: Duration) -> Result<()> {
    let start = Instant::now();
    while worktree.git_dir.join("index.lock").exists() {
        if start.elapsed() > patience {
            return Err(index_is_locked(worktree));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

pub fn index_is_locked(worktree: &Worktree) -> Error {
    let lock = worktree.git_dir.join("index.lock");
    Error::new(ErrorKind::Busy, format!("a git command is running in {}", worktree.path))
        .hint(format!("Let it finish. If none is running, delete {}.", lock.display()))
}
