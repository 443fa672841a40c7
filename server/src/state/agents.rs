//! Queued prompts, and tasks that wait for a retry.

use std::{
    collections::{BTreeMap, VecDeque},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::new_id;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentsState {
    /// By session id. None is empty.
    pub queues: BTreeMap<String, QueueRecord>,
    /// Tasks whose agent has not started yet, by worktree.
    pub unstarted_tasks: BTreeMap<PathBuf, TaskRecord>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct QueueRecord {
    pub items: VecDeque<QueuedPrompt>,
    pub paused: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct QueuedPrompt {
    pub id: String,
    pub text: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TaskRecord {
    pub repo: PathBuf,
    pub agent: String,
    pub prompt: Option<String>,
    /// Where in the worktree the agent starts.
    pub subfolder: PathBuf,
    /// The session of the set-up hook's last run.
    pub set_up: Option<String>,
}

impl AgentsState {
    /// Returns the item's id.
    pub fn enqueue(&mut self, session: &str, text: String) -> String {
        let id = new_id();
        self.queues.entry(session.to_owned()).or_default().items.push_back(QueuedPrompt { id: id.clone(), text });
        id
    }

    /// Changes a session's queue, if it has one. An emptied queue goes, and its pause with it.
    pub fn edit_queue(&mut self, session: &str, change: impl FnOnce(&mut QueueRecord)) {
        if let Some(queue) = self.queues.get_mut(session) {
            change(queue);
            if queue.items.is_empty() {
                self.queues.remove(session);
            }
        }
    }

    pub fn forget_project(&mut self, project: &Path) {
        self.unstarted_tasks.retain(|_, task| task.repo != project);
    }
}
