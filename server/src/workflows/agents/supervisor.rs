//! Acts on what happens in sessions: checkpoints, notices and the queue.

use std::{
    collections::HashSet,
    panic::{self, AssertUnwindSafe},
    sync::Arc,
};

use ramet_protocol::{Outcome, SessionState};
use ramet_terminal::agent::{Event, State};

use super::{notice, queue, task};
use crate::{
    service::Service,
    sessions::{Change, Session, Settled, wire_outcome},
    stall,
    workflows::{checkpoint, conversation},
};

pub async fn start(service: Arc<Service>) {
    pause_old_queues(&service);
    task::forget_all_removed(&service);
    let mut changes = service.sessions.subscribe();
    tokio::spawn(async move {
        let mut waiting = HashSet::new();
        while let Some((session, change)) = changes.recv().await {
            // This one task serves every session.
            let _ = panic::catch_unwind(AssertUnwindSafe(|| react(&service, &session, change, &mut waiting)));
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
        // One that ramet starts has its first checkpoint by then.
        Change::Detected(Event::Agent(Some(_))) => {
            let (environment, record) = (session.prompting.environment.lock().clone(), session.record());
            service.tasks.spawn(async move { checkpoint::take(&environment, &record, 0).await });
        }
        Change::Exited => {
            waiting.remove(&session.id);
            queue::pause(service, session);
        }
        // A removal that failed has brought it back by now.
        Change::Removed if !service.sessions.has(&session.id) => queue::discard(service, session),
        Change::Removed | Change::Started | Change::Detected(_) => {}
    }
}

fn end_turn(service: &Arc<Service>, session: &Arc<Session>, turn: u64, outcome: Outcome) {
    if outcome != Outcome::Completed {
        queue::pause(service, session);
    }
    notice::done(service, session, outcome);
    let (service, session) = (service.clone(), session.clone());
    service.tasks.clone().spawn(async move {
        let settling = session.prompting.settling.lock().await;
        // A later turn has ended meanwhile, and its checkpoint would be the same.
        let now = session.describe();
        if now.turn > turn + u64::from(now.state != SessionState::Done) {
            return;
        }
        let (_alive, environment) = (service.activity.keep_alive(), session.prompting.environment.lock().clone());
        if now.agent.is_some() {
            checkpoint::take(&environment, &session.record(), turn).await;
        }
        session.announce_end_of(turn);
        session.prompting.settled.send_modify(|settled| {
            if turn > settled.turn {
                *settled = Settled { turn, outcome: Some(outcome) };
            }
        });
        drop(settling);
        queue::advance(&service, &session);
        let look_up = stall::may_block(conversation::look_up(&service, &session, &environment));
        service.stopping.run_until_cancelled(look_up).await;
    });
}
