//! End-to-end tests: committing, merging, cleaning up and undoing.

mod checkpoints;
mod cleaning;
mod committing;
mod crashes;
mod disks;
mod format;
mod guards;
mod merging;
mod model;
mod project;
mod repositories;
mod rewinding;
mod syncing;
mod trash;
mod undoing;
mod user_setup;
