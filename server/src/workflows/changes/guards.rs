//! What only the daemon knows that stands in the way of a change: busy sessions and unsaved buffers.

use ramet_protocol::{Error, ErrorKind, Result};

use super::site::Site;
use crate::workflows::{git::path_text, terminals};

/// Puts these refusals ahead of those that they may be the cause of, such as an editor's lock file making it dirty.
pub fn ahead_of<T>(checked: Result<T>, site: &Site, force: bool) -> Result<T> {
    let may_follow = |error: &Error| matches!(error.kind(), Some(ErrorKind::Dirty | ErrorKind::NeedsReview));
    if checked.as_ref().err().is_none_or(may_follow) {
        check_undisturbed(site, force)?;
    }
    checked
}

pub fn check_undisturbed(site: &Site, force: bool) -> Result<()> {
    if force {
        return Ok(());
    }
    let busy = site.call.service.sessions.busy_in(&site.worktree.path, terminals::own_session(&site.call).as_deref());
    if !busy.is_empty() {
        let cause = format!("{} is in use: {}", site.worktree.label(), busy.join(", "));
        return Err(Error::refused(ErrorKind::Busy, cause, "Let it finish, end it, or force this."));
    }
    check_saved(site, force)
}

pub fn check_saved(site: &Site, force: bool) -> Result<()> {
    let (path, name) = (&site.worktree.path, site.worktree.label());
    let unsaved = site.call.service.clients.unsaved_files_in(path);
    if force || unsaved.is_empty() {
        return Ok(());
    }
    let cause = format!("an editor has unsaved changes in {name}");
    Err(Error::refused(ErrorKind::UnsavedBuffers, cause, "Save or discard them, or force this.")
        .with_paths(unsaved.iter().filter_map(|file| file.strip_prefix(path).ok()).map(path_text).collect()))
}
