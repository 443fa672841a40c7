//! `ramet attach`.

use super::{
    commands::names::SessionName,
    failure::{Failure, Result},
    invocation::Invocation,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    session: SessionName,
}

pub fn run(cli: &mut Invocation, args: Args) -> Result {
    attach(cli, &args.session.id)
}

/// Shows a session until it ends or the user detaches.
pub fn attach(_cli: &mut Invocation, id: &str) -> Result {
    Err(Failure::new(format!("cannot attach to {id} yet"), "Use `ramet read`."))
}
