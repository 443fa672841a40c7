//! What each method does, by area. These join git, sessions, settings and state, and know nothing of framing.

pub mod agents;
pub mod authorship;
pub mod changes;
mod checkpoint;
mod conversation;
mod daemon;
pub mod git;
pub mod indexing;
pub mod listing;
mod remotes;
pub mod targets;
pub mod teams;
pub mod terminals;
pub mod workspace;
pub mod worktrees;

use crate::routes::Routes;

pub fn routes() -> Routes {
    let mut routes = Routes::default();
    for add in [
        daemon::routes,
        worktrees::routes,
        terminals::routes,
        changes::routes,
        agents::routes,
        teams::routes,
        workspace::routes,
    ] {
        add(&mut routes);
    }
    routes
}
