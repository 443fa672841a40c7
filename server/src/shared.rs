//! What every part of the daemon uses.

use std::{path::Path, sync::Arc};

use ramet_protocol::Result;

use crate::{
    activity::Activity,
    clients::Clients,
    config::{ConfigFiles, Settings},
    home::Home,
    state::Store,
};

pub struct Shared {
    pub home: Home,
    pub state: Store,
    pub clients: Clients,
    pub config_files: ConfigFiles,
    pub activity: Activity,
}

impl Shared {
    pub fn open(home: Home) -> Self {
        Self {
            state: Store::open(home.state_file()),
            clients: Clients::new(&home),
            config_files: ConfigFiles::new(home.config_file.clone()),
            activity: Activity::default(),
            home,
        }
    }

    /// The settings as the files have them now. `repo` is a repository's main checkout.
    pub fn settings(&self, repo: Option<&Path>) -> Result<Arc<Settings>> {
        let approved = repo.and_then(|repo| self.state.read(|state| state.workspace.approvals.get(repo).cloned()));
        self.config_files.load(repo, approved)
    }
}
