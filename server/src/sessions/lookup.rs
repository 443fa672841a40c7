//! Finds a session by what people call it.

use ramet_protocol::{Error, ErrorKind, Result, Session};

/// The id of the only session with this name, or else on this branch. One that has exited, such as a set-up hook,
/// gives way to one that has not.
pub fn id_of<'a>(wanted: &str, sessions: &'a [Session]) -> Result<&'a str> {
    let mut matches: Vec<&Session> = sessions.iter().filter(|session| session.name == wanted).collect();
    if matches.is_empty() {
        matches.extend(sessions.iter().filter(|session| session.branch.as_deref() == Some(wanted)));
        let is_current = |session: &&Session| session.state != ramet_protocol::SessionState::Exited;
        if matches.iter().any(is_current) {
            matches.retain(is_current);
        }
    }
    match matches[..] {
        [] => Err(not_found(wanted)),
        [only] => Ok(&only.id),
        _ => {
            let choices: Vec<_> = matches.iter().map(|session| format!("{} ({})", session.id, session.name)).collect();
            let cause = format!("`{wanted}` could mean several sessions: {}", choices.join(", "));
            Err(Error::refused(ErrorKind::NotFound, cause, "Name the session by its id."))
        }
    }
}

pub fn not_found(wanted: &str) -> Error {
    Error::refused(ErrorKind::NotFound, format!("there is no session `{wanted}`"), "Run `ramet` to see the sessions.")
}
