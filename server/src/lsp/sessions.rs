//! How sessions are named and ordered for an editor that has no ramet plugin.

use ramet_protocol::{Session, SessionState};

use super::editor::Editor;

pub fn label(session: &Session) -> String {
    match &session.branch {
        Some(branch) if *branch != session.name => format!("{} in {branch}", session.name),
        _ => session.name.clone(),
    }
}

pub fn waiting(session: &Session) -> String {
    let question = session.question.as_ref().map(|question| format!(": {question}")).unwrap_or_default();
    format!("{} is waiting{question}", label(session))
}

/// Every session, those that need the user first.
pub fn by_urgency(editor: &Editor) -> Vec<Session> {
    let mut sessions = editor.connection.service.sessions.list();
    sessions.sort_by_key(|session| (session.state != SessionState::Waiting, !session.unseen));
    sessions
}
