//! The daemon, its transport and its state file.

mod lifetime;
mod state_file;
mod transport;
