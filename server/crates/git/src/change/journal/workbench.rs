//! What an operation works with: the repository, a folder for its data, and a way to run git.

use std::path::{Path, PathBuf};

use super::leftovers;
use crate::change::checkout::Checkout;
use crate::change::crash_point;
use crate::{Context, Git, IoContext, Output, Repository, Result, Worktree};

pub struct Workbench {
    pub(in crate::change) cx: Context,
    pub(in crate::change) repo: Repository,
    /// The record's folder.
    pub(in crate::change) dir: PathBuf,
}

impl Workbench {
    /// Makes a folder for a step's data, and returns its name.
    pub(in crate::change) fn new_slot(&self) -> Result<String> {
        let mut number = 1;
        while self.slot(&number.to_string()).exists() {
            number += 1;
        }
        let name = number.to_string();
        std::fs::create_dir(self.slot(&name)).at(&self.dir)?;
        Ok(name)
    }

    pub(in crate::change) fn slot(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    pub(in crate::change) fn checkout<'a>(&'a self, root: &'a Path) -> Checkout<'a> {
        Checkout { cx: &self.cx, repo: &self.repo, root }
    }

    /// Runs a git command that changes something, such that recovery can end it if it outlives this process.
    pub(in crate::change) fn act(&self, git: Git, input: &[u8]) -> Result<Output> {
        let output = leftovers::traceable(git, input, &self.dir)?.config("maintenance.auto", "false").output();
        crash_point();
        output
    }

    /// Like [`Workbench::act`], where a failure needs no explaining.
    pub(in crate::change) fn run(&self, git: Git, input: &[u8]) -> Result<()> {
        let output = self.act(git, input)?;
        if output.success() { Ok(()) } else { Err(output.error()) }
    }

    /// The worktree as it is now, unless it is gone or broken.
    pub(in crate::change) fn worktree(&self, path: &Path) -> Result<Option<Worktree>> {
        Ok(self.repo.worktrees(&self.cx)?.into_iter().find(|worktree| &*worktree.path == path && !worktree.broken))
    }
}
