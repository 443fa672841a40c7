//! The guards that the user has lifted.

use crate::{Error, Result};

/// A guard is named by a string, such as `dirty` or `unsaved:PATH`, that a client only hands back.
#[derive(Clone, Debug, Default)]
pub struct Waiver {
    /// Lifts every guard, shown or not.
    pub force: bool,
    /// Those that the user was shown and chose to lift.
    pub guards: Vec<String>,
}

impl Waiver {
    pub fn lifts(&self, guard: &str) -> bool {
        self.force || self.guards.iter().any(|lifted| lifted == guard)
    }

    /// The guards that a second try must lift to get past `more` too.
    pub fn with(&self, more: impl IntoIterator<Item = String>) -> Vec<String> {
        self.guards.iter().cloned().chain(more).collect()
    }

    /// Refuses unless `guard` is lifted.
    pub(super) fn require(&self, guard: &str, refusal: Error) -> Result<()> {
        if self.lifts(guard) { Ok(()) } else { Err(Error { waive: self.with([guard.to_owned()]), ..refusal }) }
    }
}
