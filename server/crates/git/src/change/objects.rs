//! Copies of the git objects that only a record still needs, so that undo survives `git gc --prune=now`.
//!
//! A ref would keep them too, but it would show them in `git log --all` and publish them with `push --mirror`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use gix::objs::Exists;

use super::difference::{self, SUBMODULE};
use super::disk;
use super::journal::Workbench;
use crate::{Error, ErrorKind, Git, IoContext, Oid, Repository, Result, Worktree};

const PACKS: &str = "packs";
/// In the record: the default branch's commit whose history the packs leave out.
const RELIED_ON: &str = "relies-on";
/// Up to this many, asking whether the default branch holds each is quicker than having git pack nothing.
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

pub fn history_is_gone() -> Error {
    Error::new(ErrorKind::NotFound, "git has dropped the history that the worktree was built on")
        .hint("That happens when a branch is rewritten and its reflog expires.")
}

/// Keeps the blobs that are staged in a worktree, and says whether there are any.
pub fn keep_staged(bench: &Workbench, worktree: &Worktree) -> Result<bool> {
    let git = bench.cx.read(&worktree.git_dir).env("GIT_DIR", &worktree.git_dir);
    let staged = difference::staged(git, &bench.repo, worktree.head)?;
    let blobs = staged.iter().filter_map(|difference| difference.to).filter(|entry| entry.mode != SUBMODULE);
    pack(bench, blobs.map(|entry| entry.id).collect(), None)?;
    Ok(!staged.is_empty())
}

/// Keeps the commits that a worktree's HEAD and branch are or have been at, unless the default branch holds them.
pub fn keep_commits(bench: &Workbench, worktree: &Worktree) -> Result<()> {
    let branch_log = worktree.branch.as_ref().map(|it| bench.repo.common_dir().join("logs").join(it.full_ref()));
    let mut tips: BTreeSet<Oid> = worktree.head.into_iter().collect();
    for reflog in branch_log.into_iter().chain([worktree.git_dir.join("logs/HEAD")]) {
        let reflog = fs::read(reflog).unwrap_or_default();
        let reflog = String::from_utf8_lossy(&reflog);
        tips.extend(reflog.lines().flat_map(|line| line.split(' ').take(2)).flat_map(str::parse::<Oid>));
    }
    if worktree.git_dir.join("reftable").exists() && worktree.head.is_some() {
        let git = bench.cx.read(&worktree.git_dir).env("GIT_DIR", &worktree.git_dir);
        tips.extend(git.args(["rev-list", "--walk-reflogs", "HEAD", "--"]).line()?.lines().flat_map(str::parse::<Oid>));
    }
    tips.extend(worktree.merge_head());
    let reader = bench.repo.reader(&bench.cx)?;
    let lasting = reader.branch_tip(&reader.default_branch()?)?;
    tips.retain(|tip| !tip.0.is_null());
    if let Some(lasting) = lasting.filter(|_| tips.len() <= FEW_TIPS) {
        tips.retain(|&tip| !reader.is_ancestor(tip, lasting).unwrap_or(false));
    }
    pack(bench, tips, lasting)?;
    rely_on(&bench.dir, lasting)
}

pub fn relied_on(record_dir: &Path) -> Option<Oid> {
    fs::read_to_string(record_dir.join(RELIED_ON)).ok()?.parse().ok()
}

pub fn rely_on(record_dir: &Path, commit: Option<Oid>) -> Result<()> {
    let path = record_dir.join(RELIED_ON);
    commit.map_or_else(|| disk::remove_file(&path), |commit| fs::write(&path, commit.to_string()).at(&path))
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
    packs(&bench.dir).try_for_each(|pack| {
        let git = bench.cx.git(bench.repo.command_dir()).args(["unpack-objects", "-q"]);
        git.stdin(File::open(&pack).at(&pack)?).run().map(drop)
    })
}

/// An index remembers trees that were never committed. This writes those again that gc has dropped.
pub fn mend_cached_trees(bench: &Workbench, worktree: &Path) {
    // It fails on an index with conflicts, which remembers no such tree.
    let written = bench.act(bench.cx.git(worktree).arg("write-tree"), b"");
    // Git takes the empty tree for granted, except in `git fsck`.
    let empty = difference::or_empty_tree(&bench.repo, None).to_string();
    if written.is_ok_and(|output| output.stdout.starts_with(empty.as_bytes())) {
        let _ = bench.cx.git(worktree).args(["hash-object", "-w", "-t", "tree", "--stdin"]).run();
    }
}

fn packs(record_dir: &Path) -> impl Iterator<Item = PathBuf> {
    disk::files_under(&record_dir.join(PACKS)).filter(|file| file.extension().is_some_and(|it| it == "pack"))
}

/// Packs all that `wanted` reaches and `lasting` does not.
pub fn pack(bench: &Workbench, mut wanted: BTreeSet<Oid>, lasting: Option<Oid>) -> Result<()> {
    if !wanted.is_empty() {
        let objects = of(&bench.repo)?;
        wanted.retain(|id| objects.exists(&id.0));
    }
    pack_with(bench.cx.read(bench.repo.command_dir()), &bench.dir, &wanted, lasting)
}

/// Like [`pack`], from the objects that `git` sees.
pub fn pack_with(git: Git, record_dir: &Path, wanted: &BTreeSet<Oid>, lasting: Option<Oid>) -> Result<()> {
    if wanted.is_empty() {
        return Ok(());
    }
    let revisions = wanted.iter().map(|id| format!("{id}\n")).chain(lasting.map(|id| format!("^{id}\n")));
    let dir = record_dir.join(PACKS);
    fs::create_dir_all(&dir).at(&dir)?;
    let git = git.config("pack.writeReverseIndex", "false").config("pack.compression", "1");
    let git = git.args(["pack-objects", "--quiet", "--revs", "--non-empty", "--window=0", "--missing=allow-promisor"]);
    git.arg(dir.join("kept")).input(revisions.collect::<String>()).run().map(drop)
}
