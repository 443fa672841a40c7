//! Tells clients and subscribers what the detector has found.

use std::sync::Arc;

use ramet_protocol::{Outcome, SessionState, StateChange, StateChanged, TurnDone, TurnEnd};
use ramet_terminal::{
    Console, Exit,
    agent::{self, Event},
};

use super::{Inner, Session};
use crate::sessions::Change;

impl Session {
    pub(super) fn publish_events(self: &Arc<Self>, inner: &mut Inner) {
        let events = inner.console.as_mut().map(Console::take_events).unwrap_or_default();
        for mut event in events {
            if inner.is_interrupted && !matches!(event, Event::Conversation(_)) {
                continue;
            }
            if let (Event::Done { outcome, .. }, true) = (&mut event, inner.is_killed) {
                *outcome = agent::Outcome::Cancelled;
            }
            let (id, clients) = (self.id.clone(), &self.hub.shared.clients);
            match event.clone() {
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
            self.hub.tell(self, Change::Detected(event));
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
