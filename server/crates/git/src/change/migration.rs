//! Format 1 kept hard links to all of git's object files, in `reserve/`. They outlived a purge of history.

use std::collections::BTreeSet;

use gix::objs::Exists;

use super::journal::State;
use super::steps::Record;
use super::{disk, objects};
use crate::{Context, IoContext, Repository, Result, files};

/// Gives each record a copy of the history that only the reserve still has for it, then deletes the reserve.
pub fn retire_reserve(cx: &Context, repo: &Repository) -> Result<()> {
    let reserve = repo.private_path().join("reserve");
    if !reserve.exists() {
        return Ok(());
    }
    let _lock = repo.lock(cx)?;
    let alternates = reserve.join("info/alternates");
    disk::make_parent(&alternates)?;
    files::replace(&alternates, b"../../objects\n")?;
    let (own, held) = (objects::of(repo)?, gix::odb::at(&reserve, repo.object_hash()).at(&reserve)?);
    let reader = repo.reader(cx)?;
    let tip = Vec::from_iter(reader.branch_tip(&reader.default_branch()?)?);
    for record in Record::all(repo).filter(|record| record.state != State::Undone) {
        let mut stranded = BTreeSet::from_iter(objects::relied_on(&record.dir));
        stranded.retain(|commit| !own.exists(&commit.0) && held.exists(&commit.0));
        if !stranded.is_empty() {
            let git = cx.read(repo.command_dir()).env("GIT_OBJECT_DIRECTORY", &reserve);
            objects::pack_with(git, &record.dir, &stranded, &tip)?;
            objects::rely_on(&record.dir, &tip)?;
        }
    }
    disk::remove_file(&repo.private_path().join("reserve-turn"))?;
    disk::remove_tree(&reserve)
}
