//! Acts on what happens in sessions: checkpoints, notices and the queue.

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use ramet_protocol::Outcome;
use ramet_terminal::agent::{Event, State};

use super::{notice, queue};
use crate::{
    service::Service,
    sessions::{Change, Session, Settled, wire_outcome},
    state::agents::TaskRecord,
};

pub async fn start(service: Arc<Service>) {
    pause_old_queues(&service);
    if service.state.read(|state| state.agents.unstarted_tasks.keys().any(|worktree| !worktree.exists())) {
        // A repository on a disk that is missing for now keeps its tasks.
        let is_kept = |worktree: &PathBuf, task: &mut TaskRecord| worktree.exists() || !task.repo.exists();
        service.state.update(|state| state.agents.unstarted_tasks.retain(is_kept));
    }
    let mut changes = service.sessions.subscribe();
    tokio::spawn(async move {
        let mut waiting = HashSet::new();
        while let Some((session, change)) = changes.recv().await {
            react(&service, &session, change, &mut waiting);
            session.prompting.settled.send_modify(|_| {});
        }
    });
}

/// Nobody knows how far the turn got that the last daemon left.
fn pause_old_queues(service: &Service) {
    if !service.state.read(|state| state.agents.queues.is_empty()) {
        service.state.update(|state| {
            state.agents.queues.retain(|id, _| state.sessions.list.iter().any(|session| session.id == *id));
            state.agents.queues.values_mut().for_each(|queue| queue.paused = true);
        });
    }
}

/// `waiting` holds the sessions whose dialog the user has been told of.
fn react(service: &Arc<Service>, session: &Arc<Session>, change: Change, waiting: &mut HashSet<String>) {
    match change {
        Change::Detected(Event::Ready) => queue::advance(service, session),
        Change::Detected(Event::State(status)) if status.state != State::Waiting => drop(waiting.remove(&session.id)),
        Change::Detected(Event::State(status)) if waiting.insert(session.id.clone()) => {
            notice::waiting(service, session, status.question);
        }
        Change::Detected(Event::Done { turn, outcome, .. }) => end_turn(service, session, turn, wire_outcome(outcome)),
        Change::Exited => {
            waiting.remove(&session.id);
            queue::pause(service, session);
        }
        Change::Removed => queue::discard(service, session),
        Change::Started | Change::Detected(_) => {}
    }
}

fn end_turn(service: &Arc<Service>, session: &Arc<Session>, turn: u64, outcome: Outcome) {
    if outcome != Outcome::Completed {
        queue::pause(service, session);
    }
    notice::done(service, session, outcome);
    let (service, session) = (service.clone(), session.clone());
    service.tasks.clone().spawn(async move {
        session.prompting.settled.send_modify(|settled| {
            if turn > settled.turn {
                *settled = Settled { turn, outcome: Some(outcome) };
            }
        });
        queue::advance(&service, &session);
    });
}
