//! The one service behind every client.

use std::{ops::Deref, sync::Arc};

use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{home::Home, repos::Repos, sessions::Sessions, shared::Shared, ssh_agent::SshAgent};

pub struct Service {
    shared: Arc<Shared>,
    pub repos: Repos,
    pub sessions: Sessions,
    pub ssh_agent: Option<Arc<SshAgent>>,
    /// Cancelled when the daemon is to end.
    pub stopping: CancellationToken,
    /// Work that the daemon finishes before it ends.
    pub tasks: TaskTracker,
    /// The requests among that work which change a repository.
    pub changes: TaskTracker,
}

impl Service {
    pub fn open(home: Home) -> Arc<Self> {
        let shared = Arc::new(Shared::open(home));
        Arc::new(Self {
            repos: Repos::new(shared.clone()),
            sessions: Sessions::new(shared.clone()),
            ssh_agent: SshAgent::start(&shared.home),
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
            changes: TaskTracker::new(),
            shared,
        })
    }
}

impl Deref for Service {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}
