//! Tells clients and subscribers what the detector has found.

use std::{
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use ramet_protocol::{Outcome, SessionState, StateChange, StateChanged, TurnDone, TurnEnd};
use ramet_terminal::{
    Console, Exit,
    agent::{self, Event},
};
use tokio::time::sleep;

use super::{Change, Inner, Session};

/// How long the end of a turn is kept from clients while its checkpoint is taken.
const CHECKPOINT_HEAD_START: Duration = Duration::from_secs(1);

impl Session {
    pub(super) fn publish_events(self: &Arc<Self>, inner: &mut Inner) {
        let mut events = inner.console.as_mut().map(Console::take_events).unwrap_or_default().into_iter().peekable();
        while let Some(mut event) = events.next() {
            inner.pace.note_event(Instant::now());
            if inner.is_interrupted && !matches!(event, Event::Conversation(_)) {
                continue;
            }
            if let (Event::Done { outcome, .. }, true) = (&mut event, inner.is_killed) {
                *outcome = agent::Outcome::Cancelled;
            }
            if matches!(event, Event::Done { .. }) {
                *self.prompting.turn_ended_at.lock() = Some(Instant::now());
            }
            let ends_turn = matches!(events.peek(), Some(Event::Done { .. }));
            match &event {
                Event::State(status) if ends_turn && inner.gets_checkpoints() && status.state == agent::State::Done => {
                    self.publish_held(inner);
                    inner.held.push(event.clone());
                    self.publish_held_in_time(status.turn);
                }
                Event::Done { turn, .. } if inner.holds(*turn) => inner.held.push(event.clone()),
                Event::State(_) | Event::Done { .. } => {
                    self.publish_held(inner);
                    self.publish(inner, event.clone());
                }
                _ => self.publish(inner, event.clone()),
            }
            self.hub.tell(self, Change::Detected(event));
        }
    }

    /// Tells clients that this turn has ended, if they have not been told yet.
    pub fn announce_end_of(&self, turn: u64) {
        let inner = &mut *self.inner.lock();
        if inner.holds(turn) {
            self.publish_held(inner);
        }
    }

    fn publish_held_in_time(self: &Arc<Self>, turn: u64) {
        let session = self.clone();
        tokio::spawn(async move {
            sleep(CHECKPOINT_HEAD_START).await;
            session.announce_end_of(turn);
        });
    }

    pub(super) fn publish_held(&self, inner: &mut Inner) {
        mem::take(&mut inner.held).into_iter().for_each(|event| self.publish(inner, event));
    }

    fn publish(&self, inner: &mut Inner, event: Event) {
        let (id, clients) = (self.id.clone(), &self.hub.shared.clients);
        match event {
            Event::State(agent::Status { state, turn, reason, question }) => {
                let state = wire_state(state);
                inner.record.turn = turn;
                inner.record.unseen |=
                    matches!(state, SessionState::Waiting | SessionState::Done) && !inner.viewers.any_has_focus();
                self.save(inner);
                clients.broadcast::<StateChanged>(StateChange { id, state, turn, reason, question });
            }
            Event::Done { turn, outcome, reason } => {
                clients.broadcast::<TurnDone>(TurnEnd { id, turn, outcome: wire_outcome(outcome), reason });
            }
            Event::Agent(agent) => {
                inner.found_agent = agent;
                self.hub.list_changed();
            }
            // A shell is resumed as a shell, whatever was started in it.
            Event::Conversation(conversation) if inner.record.agent.is_some() => {
                self.edit_locked(inner, |record| record.conversation_id = Some(conversation));
            }
            Event::PromptHeld(prompt) => self.edit_locked(inner, |record| record.held_prompt = prompt),
            _ => {}
        }
    }

    pub(super) fn exit_notice(&self, Exit { code, signal }: Exit) -> ramet_protocol::Exit {
        ramet_protocol::Exit { id: self.id.clone(), code, signal }
    }

    pub(super) fn publish_state(&self, inner: &Inner, reason: String) {
        let change =
            StateChange { id: self.id.clone(), state: inner.state(), turn: inner.record.turn, reason, question: None };
        self.hub.shared.clients.broadcast::<StateChanged>(change);
    }
}

impl Inner {
    fn gets_checkpoints(&self) -> bool {
        self.record.worktree.is_some() && (self.record.agent.is_some() || self.found_agent.is_some())
    }

    fn holds(&self, turn: u64) -> bool {
        !self.held.is_empty() && self.record.turn == turn
    }
}

pub(super) fn wire_state(state: agent::State) -> SessionState {
    match state {
        agent::State::Idle => SessionState::Idle,
        agent::State::Working => SessionState::Working,
        agent::State::Waiting => SessionState::Waiting,
        agent::State::Done => SessionState::Done,
    }
}

pub fn wire_outcome(outcome: agent::Outcome) -> Outcome {
    match outcome {
        agent::Outcome::Completed => Outcome::Completed,
        agent::Outcome::Failed => Outcome::Failed,
        agent::Outcome::Cancelled => Outcome::Cancelled,
    }
}
