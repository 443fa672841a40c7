//! Hard links to the repository's object files, so that undo survives a rewrite of the default branch.
//!
//! A record packs only what the default branch lacks, and relies on it for the rest. A ref would keep that rest too,
//! but `push --mirror` would publish what was rewritten away. The links take no room until gc drops a file. Then the
//! records get a copy of what the default branch no longer has, and the link goes.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use gix::objs::Exists;
use walkdir::WalkDir;

use super::journal::State;
use super::steps::Record;
use super::{disk, objects};
use crate::{Context, IoContext, Oid, Repository, Result, files};

/// Brings the links up to date. It needs no lock, and a failure loses nothing.
pub fn update_reserve(cx: &Context, repo: &Repository) {
    if repo.private_path().exists()
        && let Err(error) = update(cx, repo)
    {
        tracing::warn!(%error, "cannot update the reserve of objects");
    }
}

/// Gives a record what it needs from the reserve, if git has dropped the commit that it relies on.
pub fn draw_on(cx: &Context, repo: &Repository, record: &Record) -> Result<()> {
    match objects::relied_on(&record.dir) {
        Some(commit) if !objects::of(repo)?.exists(&commit.0) => update(cx, repo),
        _ => Ok(()),
    }
}

fn update(cx: &Context, repo: &Repository) -> Result<()> {
    let (reserve, turn) = (repo.private_path().join("reserve"), repo.private_path().join("reserve-turn"));
    let _turn = File::create(&turn).and_then(|file| file.lock().map(|()| file)).at(&turn)?;
    let records = Record::all(repo).filter(|record| record.state != State::Undone);
    let reliant: Vec<_> = records.filter_map(|it| Some((objects::relied_on(&it.dir)?, it.dir))).collect();
    if reliant.is_empty() {
        return disk::remove_tree(&reserve);
    }
    // Read first, so that all that it reaches is among the files.
    let reader = repo.reader(cx)?;
    let tip = reader.branch_tip(&reader.default_branch()?)?;
    let mut dropped: HashSet<_> = object_files(&reserve).collect();
    let own = repo.common_dir().join("objects");
    for name in object_files(&own) {
        if !dropped.remove(&name) {
            let link = reserve.join(&name);
            // Only these two folders, so that a repository that is being deleted stays deleted.
            [&reserve, link.parent().unwrap_or(&reserve)].into_iter().for_each(|folder| drop(fs::create_dir(folder)));
            fs::hard_link(own.join(name), &link).at(&link)?;
        }
    }
    if dropped.is_empty() {
        return Ok(());
    }
    let is_safe = |commit: Oid| tip.is_some_and(|tip| reader.is_ancestor(commit, tip).unwrap_or(false));
    let stranded: Vec<_> = reliant.into_iter().filter(|(commit, _)| !is_safe(*commit)).collect();
    rescue(cx, repo, &reserve, &stranded, tip)?;
    dropped.iter().try_for_each(|name| disk::remove_file(&reserve.join(name)))
}

/// Packs what the default branch has lost, once for all these records. From then on they rely on its new `tip`.
fn rescue(
    cx: &Context,
    repo: &Repository,
    reserve: &Path,
    stranded: &[(Oid, PathBuf)],
    tip: Option<Oid>,
) -> Result<()> {
    if stranded.is_empty() {
        return Ok(());
    }
    let alternates = reserve.join("info/alternates");
    disk::make_parent(&alternates)?;
    files::replace(&alternates, b"../../objects\n")?;
    let held = gix::odb::at(reserve, repo.object_hash()).at(reserve)?;
    let wanted: BTreeSet<_> = stranded.iter().map(|(commit, _)| *commit).filter(|it| held.exists(&it.0)).collect();
    let draft = tempfile::tempdir_in(repo.private_path()).at(reserve)?;
    let git = cx.read(repo.command_dir()).env("GIT_OBJECT_DIRECTORY", reserve);
    objects::pack_with(git, draft.path(), &wanted, tip)?;
    stranded.iter().try_for_each(|(_, record_dir)| {
        objects::share_packs(draft.path(), record_dir)?;
        objects::rely_on(record_dir, tip)
    })
}

/// Relative to `folder`. Loose objects come before packs, so that one that gc packs meanwhile is found in either.
fn object_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_object = |name: &&Path| match name.extension() {
        Some(extension) => {
            let is_draft = name.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            !is_draft && ["pack", "idx", "promisor"].iter().any(|it| extension == *it)
        }
        None => name.as_os_str().as_encoded_bytes().iter().all(|&byte| byte == b'/' || byte.is_ascii_hexdigit()),
    };
    let found = WalkDir::new(folder).max_depth(2).sort_by_file_name().into_iter().flatten();
    found
        .filter(|file| file.depth() == 2)
        .filter_map(move |file| file.path().strip_prefix(folder).ok().filter(is_object).map(Path::to_owned))
}
