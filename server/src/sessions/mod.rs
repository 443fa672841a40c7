//! The terminal sessions.

use std::sync::Arc;

use crate::shared::Shared;

pub struct Sessions {
    shared: Arc<Shared>,
}

impl Sessions {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared }
    }
}

impl Sessions {
    /// The names of the sessions that have a running process.
    pub fn running_names(&self) -> Vec<String> {
        Vec::new()
    }
}
