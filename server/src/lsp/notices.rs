//! Tells an editor that has no ramet plugin when a session is done or waiting.

use std::sync::Arc;

use lsp_types::MessageType;
use ramet_protocol::{Outcome, Session, SessionState, SessionsChanged, StateChanged, TurnDone};

use super::{
    diagnostics,
    editor::Editor,
    sessions::{by_urgency, label, waiting},
};

pub fn follow_sessions(editor: Arc<Editor>) -> impl Future<Output = ()> {
    let mut events = editor.connection.service.clients.listen();
    async move {
        while let Some(event) = events.recv().await {
            let (change, end) = (event.of::<StateChanged>(), event.of::<TurnDone>());
            let was_waiting = |id: &str| editor.findings.lock().waiting.iter().any(|session| session.id == id);
            let matters = change.is_some_and(|change| change.state == SessionState::Waiting || was_waiting(&change.id));
            if !matters && end.is_none() && event.of::<SessionsChanged>().is_none() {
                continue;
            }
            let sessions = mark_waiting(&editor);
            let find = |id: &str| sessions.iter().find(|session| session.id == id);
            if let Some(change) = change.filter(|change| change.state == SessionState::Waiting)
                && let Some(session) = find(&change.id)
            {
                editor.client().show(MessageType::WARNING, &waiting(session));
            } else if let Some(end) = end
                && let Some(session) = find(&end.id)
            {
                let (level, news) = match end.outcome {
                    Outcome::Completed => (MessageType::INFO, "is done"),
                    Outcome::Failed => (MessageType::WARNING, "is done: it failed"),
                    Outcome::Cancelled => (MessageType::INFO, "is done: it was interrupted"),
                };
                editor.client().show(level, &format!("{} {news}", label(session)));
            }
        }
    }
}

/// Shows the waiting sessions as diagnostics, and returns all.
pub fn mark_waiting(editor: &Editor) -> Vec<Session> {
    // Listed under the lock, so that an older list never replaces a newer one.
    let mut findings = editor.findings.lock();
    let sessions = by_urgency(editor);
    findings.waiting = sessions.iter().filter(|session| session.state == SessionState::Waiting).cloned().collect();
    drop(findings);
    diagnostics::publish(editor);
    sessions
}
