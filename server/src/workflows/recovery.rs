//! Finishes or reverts what a crash left half-done in a repository, and lists again the sessions that it had ended.

use ramet_git::{Context, Repository, change};

use super::evicted;
use crate::service::Service;

/// Costs next to nothing if nothing is unfinished. It blocks.
pub fn recover(service: &Service, cx: &Context, repo: &Repository) {
    match change::recover(cx, repo) {
        Ok(ended) => ended.into_iter().for_each(|sessions| evicted::restore_recorded(service, sessions)),
        Err(error) => tracing::warn!(%error, repo = %repo.root(), "cannot recover an unfinished change"),
    }
}
