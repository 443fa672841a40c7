//! Current worktrees and port blocks.

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorktreesState {}

impl WorktreesState {
    pub fn forget_project(&mut self, _project: &std::path::Path) {}
}
