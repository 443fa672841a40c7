//! Who is at work in a worktree.

use std::path::Path;

use crate::{call::Call, workflows::terminals};

pub struct Occupant {
    /// The same for as long as it is the same session or process.
    pub id: String,
    /// What it is doing, as a sentence.
    pub description: String,
}

/// All but the one that asks.
pub fn occupants(call: &Call, worktree: &Path) -> Vec<Occupant> {
    let busy = call.service.sessions.busy_in(worktree, terminals::own_session(call).as_deref());
    busy.into_iter().map(|(id, description)| Occupant { id, description }).collect()
}
