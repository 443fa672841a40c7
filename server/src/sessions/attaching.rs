//! Attaches clients, unless that would close a ring: sessions that show each other feed on their own output for ever.

use std::{collections::HashSet, sync::Arc};

use ramet_protocol::{Error, ErrorKind, Result, SESSION_VARIABLE};
use ramet_terminal::{ProcessId, Size};

use super::{Session, Sessions};
use crate::clients::Client;

impl Sessions {
    /// The client gets no output until it is welcomed.
    pub fn attach(&self, session: &Arc<Session>, client: &Arc<Client>, size: Option<Size>) -> Result<()> {
        let host = self.host_of(client);
        let _attaching = self.attaching.lock();
        let cause = match &host {
            Some(host) if *host == session.id => "this terminal is that session".to_owned(),
            Some(host) if self.is_shown_in(host, &session.id) => {
                format!("this terminal is shown in {}, so the two would show each other", session.record().name)
            }
            _ => {
                session.attach(client, size, host);
                return Ok(());
            }
        };
        Err(Error::refused(ErrorKind::Protected, cause, "Attach from another terminal."))
    }

    /// The session on whose terminal the client runs. Behind a tmux, only a command's variable tells.
    fn host_of(&self, client: &Client) -> Option<String> {
        let ancestors = client.pid.map(ProcessId::lineage_of).unwrap_or_default();
        let is_ancestor = |pid| ancestors.iter().any(|ancestor| ancestor.pid == pid);
        let by_process = self.all().into_iter().find(|session| session.pid().is_some_and(is_ancestor));
        let by_variable = client.environment().get(SESSION_VARIABLE).filter(|_| client.is_command);
        by_process.map(|session| session.id.clone()).or_else(|| Some(by_variable?.to_str()?.to_owned()))
    }

    /// Whether the output of one session reaches the screen of another, by way of any number of others.
    fn is_shown_in(&self, shown: &str, screen: &str) -> bool {
        let (all, mut reached, mut pending) = (self.all(), HashSet::new(), vec![shown.to_owned()]);
        while let Some(id) = pending.pop() {
            let hosts = all.iter().filter(|session| session.id == id).flat_map(|session| session.hosts());
            pending.extend(hosts.filter(|host| reached.insert(host.clone())));
        }
        reached.contains(screen)
    }
}
