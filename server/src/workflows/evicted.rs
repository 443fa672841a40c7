//! A session as the record of its worktree's removal keeps it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    service::Service,
    sessions::Session,
    state::{
        agents::{QueueRecord, QueuedPrompt},
        sessions::SessionRecord,
    },
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Evicted {
    #[serde(flatten)]
    pub session: SessionRecord,
    #[serde(default, skip_serializing_if = "VecDeque::is_empty")]
    queue: VecDeque<QueuedPrompt>,
}

impl Evicted {
    pub fn of(service: &Service, session: &Session) -> Self {
        let queue = service.state.read(|state| state.agents.queues.get(&session.id).cloned()).unwrap_or_default();
        Self { session: SessionRecord { mark: None, ..session.record() }, queue: queue.items }
    }
}

/// Lists the sessions again, each with its queue paused.
pub fn restore(service: &Service, all: Vec<Evicted>) {
    let gone: Vec<_> = all.into_iter().filter(|evicted| !service.sessions.has(&evicted.session.id)).collect();
    service.sessions.restore(gone.iter().map(|evicted| evicted.session.clone()).collect());
    for Evicted { session, queue: items } in gone.into_iter().filter(|evicted| !evicted.queue.is_empty()) {
        service.state.update(|state| state.agents.queues.insert(session.id, QueueRecord { items, paused: true }));
    }
}

pub fn restore_recorded(service: &Service, recorded: Value) {
    if let Ok(all) = serde_json::from_value(recorded) {
        restore(service, all);
    }
}
