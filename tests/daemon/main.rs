//! The daemon, its transport and its state file.

mod environment;
mod lifetime;
mod limits;
mod panics;
mod state_file;
#[cfg(target_os = "linux")]
mod strangers;
mod transport;
