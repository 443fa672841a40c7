//! `ramet setup`.

use super::{
    failure::{Failure, Result},
    invocation::Invocation,
};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_cli: &mut Invocation, _args: Args) -> Result {
    Err(Failure::new("no editor can be set up yet", "See the editor's page in the docs."))
}
