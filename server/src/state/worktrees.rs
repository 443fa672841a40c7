//! Current worktrees, port blocks, and where spare checkouts are.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorktreesState {
    /// The worktree last switched to, by the root that the editor had opened.
    pub current: BTreeMap<PathBuf, PathBuf>,
    /// By worktree.
    pub ports: BTreeMap<PathBuf, PortBlock>,
    /// The repositories that have a spare, so that it expires even if they are never opened again.
    pub spares: BTreeSet<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PortBlock {
    pub first: u16,
    pub project: PathBuf,
}

impl WorktreesState {
    pub fn forget_project(&mut self, project: &Path) {
        self.current.retain(|root, _| !root.starts_with(project));
        self.ports.retain(|_, block| block.project != project);
        self.spares.remove(project);
    }
}
