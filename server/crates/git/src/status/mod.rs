//! What is uncommitted in a worktree, whatever the user's configuration hides from `git status`.

mod porcelain;

use std::path::PathBuf;

use crate::{Context, Repository, Result, Worktree};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    /// Staged, unstaged and untracked files.
    Changes,
    /// Also [`Status::ignored`] and [`Status::hidden`]: everything that removing the folder could lose.
    Everything,
}

/// All paths are relative to the worktree, and in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub changes: Vec<Change>,
    /// Ignored files, and folders that are ignored as a whole.
    pub ignored: Vec<PathBuf>,
    /// Files on disk that are marked assume-unchanged or skip-worktree, so that git shows no edit to them.
    pub hidden: Vec<PathBuf>,
}

/// One path. A rename is a deletion and an addition, and untracked folders are listed file by file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Change {
    pub path: PathBuf,
    /// From HEAD to the index.
    pub staged: Option<ChangeKind>,
    /// From the index to the file.
    pub unstaged: Option<ChangeKind>,
    /// On disk and not in the index. After `git rm --cached`, it is staged as deleted too.
    pub untracked: bool,
    pub conflicted: bool,
    /// A submodule or, if untracked, a nested repository.
    pub is_repository: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
}

impl Status {
    pub fn is_dirty(&self) -> bool {
        !self.changes.is_empty()
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.changes.iter().map(|change| &change.path)
    }
}

impl Change {
    /// Whether committing everything would add this path to the repository.
    pub fn is_new(&self) -> bool {
        match self.staged {
            Some(ChangeKind::Added) => self.unstaged != Some(ChangeKind::Deleted),
            None => self.untracked || self.unstaged == Some(ChangeKind::Added),
            Some(_) => false,
        }
    }
}

impl Repository {
    /// Looks at every file now, and trusts no cache. It takes no lock and writes no index.
    pub fn status(&self, cx: &Context, worktree: &Worktree, scan: Scan) -> Result<Status> {
        worktree.check_intact()?;
        porcelain::status(cx, &worktree.path, scan)
    }
}
