//! Projects, layouts, approvals and the prompt library.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use ramet_protocol::Tab;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkspaceState {
    /// What the user has chosen for each project, kept until they remove it.
    pub projects: BTreeMap<PathBuf, ProjectRecord>,
    /// In the order opened.
    pub open: Vec<PathBuf>,
    /// Newest first.
    pub recent: Vec<PathBuf>,
    /// By worktree, or by project where there is no git.
    pub layouts: BTreeMap<PathBuf, LayoutRecord>,
    /// The digest of each repository's approved `.ramet.toml`.
    pub approvals: BTreeMap<PathBuf, String>,
    /// In the user's order. A built-in prompt appears only once the library has been changed.
    pub prompts: Vec<PromptRecord>,
    pub offered_agent_messages: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProjectRecord {
    pub name: Option<String>,
    pub collapsed: bool,
    pub is_repository: bool,
    pub index: Option<bool>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LayoutRecord {
    pub project: PathBuf,
    pub active_session: Option<String>,
    pub tabs: Vec<Tab>,
}

/// For a built-in prompt, `title` and `text` are set only where the user has changed them, so that the rest
/// follows upgrades.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PromptRecord {
    pub id: String,
    pub title: Option<String>,
    pub text: Option<String>,
    pub disabled: bool,
}

impl WorkspaceState {
    pub fn forget_project(&mut self, project: &Path) {
        self.projects.remove(project);
        self.open.retain(|path| path != project);
        self.recent.retain(|path| path != project);
        self.layouts.retain(|_, layout| layout.project != project);
        self.approvals.remove(project);
    }
}
