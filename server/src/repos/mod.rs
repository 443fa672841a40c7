//! The repositories that the daemon has open.

use std::sync::Arc;

use crate::shared::Shared;

pub struct Repos {
    shared: Arc<Shared>,
}

impl Repos {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared }
    }
}

impl Repos {
    pub fn spares(&self) -> Vec<ramet_protocol::Spare> {
        Vec::new()
    }
}
