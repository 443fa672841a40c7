//! Finds a session by what people call it.

use std::path::Path;

use ramet_git::{Context, Repository, folded};
use ramet_protocol::{Error, ErrorKind, Result, Session};

use crate::stall;

/// The id of the only session with this name, or else on this branch. One that has exited, such as a set-up hook,
/// gives way to one that has not.
pub fn id_of<'a>(wanted: &str, sessions: &'a [Session]) -> Result<&'a str> {
    let mut matches: Vec<&Session> = sessions.iter().filter(|session| session.name == wanted).collect();
    if matches.is_empty() {
        matches.extend(sessions.iter().filter(|session| session.branch.as_deref() == Some(wanted)));
        if matches.is_empty() {
            matches.extend(sessions.iter().filter(|session| is_on_another_spelling(session, wanted)));
        }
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

/// Whether its repository's disk takes `name` for its branch.
fn is_on_another_spelling(session: &Session, name: &str) -> bool {
    let (Some(branch), Some(root), name) = (session.branch.clone(), &session.repo, name.to_owned()) else {
        return false;
    };
    let is_alike = folded(&branch) == folded(&name);
    let ask_disk = move |root: &Path| {
        let repo = Repository::discover(&Context::new(std::env::vars_os()), root);
        repo.is_ok_and(|repo| repo.is_same_name(&branch, &name))
    };
    is_alike && stall::ask(root, ask_disk) == Some(true)
}

pub fn not_found(wanted: &str) -> Error {
    Error::refused(ErrorKind::NotFound, format!("there is no session `{wanted}`"), "Run `ramet` to see the sessions.")
}
