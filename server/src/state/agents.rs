//! Queued prompts, and tasks that wait for a retry.

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentsState {}

impl AgentsState {
    pub fn forget_project(&mut self, _project: &std::path::Path) {}
}
