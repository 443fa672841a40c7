//! Copies of the git objects that only a record still needs, so that undo survives `git gc --prune=now`.
//!
//! A ref would keep them too, but it would show them in `git log --all` and publish them with `push --mirror`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use gix::objs::{Exists, FindExt};

use super::difference::{self, SUBMODULE};
use super::index::IndexDraft;
use super::journal::Workbench;
use super::steps::{Journal, Record, Removal};
use super::{disk, merged};
use crate::{Error, ErrorKind, Git, IoContext, Oid, Repository, Result, Worktree};

const PACKS: &str = "packs";
/// In the record: the commits whose history the packs leave out.
const RELIED_ON: &str = "relies-on";
/// Up to this many, asking whether that history holds each is quicker than having git pack nothing.
const FEW_TIPS: usize = 4;

/// The repository's own objects, without the snapshots, which come and go.
pub fn of(repo: &Repository) -> Result<gix::odb::Handle> {
    in_git_dir(repo, repo.common_dir())
}

/// Those of another git folder, such as a submodule's.
pub fn in_git_dir(repo: &Repository, git_dir: &Path) -> Result<gix::odb::Handle> {
    let dir = git_dir.join("objects");
    gix::odb::at(&dir, repo.object_hash()).at(&dir)
}

pub fn first_parent(repo: &Repository, commit: Oid) -> Result<Option<Oid>> {
    Ok(of(repo)?.find_commit_iter(&commit.0, &mut Vec::new())?.parent_ids().next().map(Oid))
}

pub fn history_is_gone() -> Error {
    Error::new(ErrorKind::NotFound, "git has dropped the history that the worktree was built on")
        .hint("That happens when a branch is rewritten and its reflog expires.")
}

/// Keeps the blobs that are staged in a worktree, and says whether there are any.
pub fn keep_staged(bench: &Workbench, worktree: &Worktree) -> Result<bool> {
    let git = bench.cx.read(&worktree.git_dir).env("GIT_DIR", &worktree.git_dir);
    let staged = difference::staged(git, &bench.repo, worktree.head)?;
    let blobs = staged.iter().filter_map(|difference| difference.to).filter(|entry| entry.mode != SUBMODULE);
    pack(bench, blobs.map(|entry| entry.id).collect(), &[])?;
    Ok(!staged.is_empty())
}

/// Keeps the commits that a worktree's HEAD and branch are or have been at. It leaves out the history that the task
/// was built on: that of the default branch, of `built_on`, and of where it started if another ref holds that.
pub fn keep_commits(bench: &Workbench, worktree: &Worktree, built_on: Option<Oid>) -> Result<()> {
    let branch_log = worktree.branch.as_ref().map(|it| bench.repo.common_dir().join("logs").join(it.full_ref()));
    // Oldest first.
    let mut visited: Vec<Oid> = Vec::new();
    for reflog in branch_log.into_iter().chain([worktree.git_dir.join("logs/HEAD")]) {
        let reflog = fs::read(reflog).unwrap_or_default();
        let reflog = String::from_utf8_lossy(&reflog);
        visited.extend(reflog.lines().flat_map(|line| line.split(' ').take(2)).flat_map(str::parse::<Oid>));
    }
    if worktree.git_dir.join("reftable").exists() && worktree.head.is_some() {
        let git = bench.cx.read(&worktree.git_dir).env("GIT_DIR", &worktree.git_dir);
        let reflog = git.args(["rev-list", "--walk-reflogs", "HEAD", "--"]).line()?;
        visited.extend(reflog.lines().rev().flat_map(str::parse::<Oid>));
    }
    visited.retain(|commit| !commit.0.is_null());
    let reader = bench.repo.reader(&bench.cx)?;
    let mut lasting: Vec<_> = reader.branch_tip(&reader.default_branch()?)?.into_iter().chain(built_on).collect();
    lasting.dedup();
    let is_in = |lasting: &[Oid], commit| lasting.iter().any(|&tip| reader.is_ancestor(commit, tip).unwrap_or(false));
    if let Some(&start) = visited.first().filter(|&&start| !is_in(&lasting, start))
        && merged::is_held_elsewhere(&bench.cx, &bench.repo, start, worktree.branch.as_ref()).unwrap_or(false)
    {
        lasting.push(start);
    }
    let mut tips: BTreeSet<_> = visited.into_iter().chain(worktree.head).chain(worktree.merge_head()).collect();
    if tips.len() <= FEW_TIPS {
        tips.retain(|&tip| !is_in(&lasting, tip));
    }
    pack(bench, tips, &lasting)?;
    rely_on(&bench.dir, &lasting)
}

pub fn relied_on(record_dir: &Path) -> Vec<Oid> {
    fs::read_to_string(record_dir.join(RELIED_ON)).unwrap_or_default().lines().flat_map(str::parse).collect()
}

pub fn rely_on(record_dir: &Path, commits: &[Oid]) -> Result<()> {
    let path = record_dir.join(RELIED_ON);
    fs::write(&path, commits.iter().map(|commit| format!("{commit}\n")).collect::<String>()).at(&path)
}

/// Gives another record the packs of this one.
pub fn share_packs(record_dir: &Path, heir_dir: &Path) -> Result<()> {
    for pack in packs(record_dir) {
        let copy = heir_dir.join(PACKS).join(pack.file_name().unwrap_or_default());
        if !copy.exists() {
            disk::link_or_copy(&pack, &copy)?;
        }
    }
    Ok(())
}

/// Puts back whatever of the kept objects the repository has dropped.
pub fn bring_back(bench: &Workbench) -> Result<()> {
    unpack(bench, &bench.dir)
}

/// Also makes sure of the history that the record relies on, and refuses if the worktree cannot do without it.
/// True if a part of it is gone.
pub fn bring_back_history(journal: &Journal) -> Result<bool> {
    bring_back(journal)?;
    let is_whole = || -> Result<bool> {
        let objects = of(&journal.repo)?;
        Ok(relied_on(&journal.dir).iter().all(|commit| objects.exists(&commit.0)))
    };
    if is_whole()? {
        return Ok(false);
    }
    let is_enough = || -> Result<bool> {
        let Some(head) = journal.record.removal().and_then(Removal::head) else { return Ok(true) };
        let walk =
            ["rev-list", "--objects", "--quiet", "--missing=allow-promisor", &head.to_string(), "--not", "--all"];
        Ok(journal.cx.read(journal.repo.command_dir()).args(walk).output()?.success())
    };
    // A stacked task was built on a branch that may be in the trash by now too.
    let mut others = Record::later_than(&journal.repo, &journal.record.id);
    while !is_enough()? {
        unpack(journal, &others.find(|other| packs(&other.dir).next().is_some()).ok_or_else(history_is_gone)?.dir)?;
    }
    Ok(!is_whole()?)
}

/// Drops the entries of a restored worktree's reflogs that lead into history that is gone. They would stop `git gc`.
pub fn mend_reflogs(journal: &Journal) {
    let header = &journal.record.header;
    let git = journal.cx.git(&header.path).args(["reflog", "expire", "--stale-fix", "--expire=never"]);
    let _ = git.args(["--expire-unreachable=never", "HEAD"]).args(header.branch.as_ref().map(|it| it.full_ref())).run();
}

fn unpack(bench: &Workbench, record_dir: &Path) -> Result<()> {
    packs(record_dir).try_for_each(|pack| {
        let git = bench.cx.git(bench.repo.command_dir()).args(["unpack-objects", "-q"]);
        git.stdin(File::open(&pack).at(&pack)?).run().map(drop)
    })
}

/// An index remembers trees that were never committed. This writes those again that gc has dropped.
pub fn mend_cached_trees(bench: &Workbench, worktree: &Worktree) {
    // It fails on an index with conflicts, which remembers no such tree.
    let written = bench
        .scratch()
        .and_then(|scratch| bench.act(IndexDraft::new(worktree, scratch.path())?.git(bench).arg("write-tree"), b""));
    // Git takes the empty tree for granted, except in `git fsck`.
    let empty = difference::or_empty_tree(&bench.repo, None).to_string();
    if written.is_ok_and(|output| output.stdout.starts_with(empty.as_bytes())) {
        let _ = bench.cx.git(&worktree.path).args(["hash-object", "-w", "-t", "tree", "--stdin"]).run();
    }
}

fn packs(record_dir: &Path) -> impl Iterator<Item = PathBuf> {
    disk::files_under(&record_dir.join(PACKS)).filter(|file| file.extension().is_some_and(|it| it == "pack"))
}

/// Packs all that `wanted` reaches and `lasting` does not.
pub fn pack(bench: &Workbench, mut wanted: BTreeSet<Oid>, lasting: &[Oid]) -> Result<()> {
    if !wanted.is_empty() {
        let objects = of(&bench.repo)?;
        wanted.retain(|id| objects.exists(&id.0));
    }
    pack_with(bench.cx.read(bench.repo.command_dir()), &bench.dir, &wanted, lasting)
}

/// Like [`pack`], from the objects that `git` sees.
pub fn pack_with(git: Git, record_dir: &Path, wanted: &BTreeSet<Oid>, lasting: &[Oid]) -> Result<()> {
    if wanted.is_empty() {
        return Ok(());
    }
    let revisions = wanted.iter().map(|id| format!("{id}\n")).chain(lasting.iter().map(|id| format!("^{id}\n")));
    let dir = record_dir.join(PACKS);
    fs::create_dir_all(&dir).at(&dir)?;
    let git = git.config("pack.writeReverseIndex", "false").config("pack.compression", "1");
    let git = git.args(["pack-objects", "--quiet", "--revs", "--non-empty", "--window=0", "--missing=allow-promisor"]);
    git.arg(dir.join("kept")).input(revisions.collect::<String>()).run().map(drop)
}
