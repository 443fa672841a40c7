//! The daemon, its transport and its state file.

mod environment;
mod lifetime;
mod state_file;
mod transport;
