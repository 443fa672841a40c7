//! The command line.

use std::process::ExitCode;

use clap::Parser;

use crate::daemon;

#[derive(Parser)]
#[command(version)]
enum Command {
    /// Speak JSON-RPC on stdio, for an editor
    Serve {
        /// Accepted and ignored
        #[arg(long)]
        stdio: bool,
    },
    #[command(hide = true)]
    Daemon,
}

pub fn run() -> ExitCode {
    let result = match Command::parse() {
        Command::Serve { .. } => daemon::relay::serve_stdio(),
        Command::Daemon => daemon::run(),
    };
    result.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
