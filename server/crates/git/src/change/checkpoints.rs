//! Snapshots taken as agents' turns end, and rewinding a worktree's files to one.

use std::path::PathBuf;

use gix::objs::Exists;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::combine::check_no_obstacle;
use super::difference::{self, Difference};
use super::journal::{Event, Kind, now};
use super::steps::{Files, Journal};
use super::{crash_point, state};
use crate::{Context, Error, ErrorKind, IoContext, Oid, Repository, Result, TrialMerge, Worktree, files};

const VERSION: u32 = 1;
/// For each worktree. Older ones are dropped.
const MAX_CHECKPOINTS: usize = 200;

/// Two sessions in one worktree may end their turns at once.
static WRITING: Mutex<()> = Mutex::new(());

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    pub id: String,
    pub session: String,
    /// The turn that had just ended; 0 for the session's start.
    pub turn: u64,
    /// Seconds since 1970.
    pub time: u64,
    /// Among the snapshots.
    pub tree: Oid,
    /// The last commit of its base that the worktree had.
    fork: Option<Oid>,
}

impl Checkpoint {
    /// Its tree, had the worktree been at another `fork`. Without this, whatever a sync has brought in since would
    /// pass for a turn's work, and a rewind would have the next merge take it out of the base.
    fn moved_to(&self, cx: &Context, repo: &Repository, worktree: &Worktree, fork: Option<Oid>) -> Result<TrialMerge> {
        let Some((then, now)) = self.fork.zip(fork).filter(|(then, now)| then != now) else {
            return Ok(TrialMerge::clean(self.tree));
        };
        let work = repo.snapshot_objects()?.commit(self.tree, Some(then))?;
        TrialMerge::by(repo.git_with_snapshots(cx, &worktree.path)?, Some(then), &work.to_string(), &now.to_string())
    }
}

#[derive(Serialize, Deserialize)]
struct List {
    version: u32,
    checkpoints: Vec<Checkpoint>,
}

/// In the worktree's git folder, so that it goes to the trash and comes back with the worktree.
fn list_path(worktree: &Worktree) -> PathBuf {
    worktree.git_dir.join("ramet-checkpoints.json")
}

/// Oldest first.
pub fn checkpoints(worktree: &Worktree) -> Result<Vec<Checkpoint>> {
    let path = list_path(worktree);
    if !path.exists() {
        return Ok(Vec::new());
    }
    let list: List = std::fs::read(&path).and_then(|list| Ok(serde_json::from_slice(&list)?)).at(&path)?;
    if list.version > VERSION {
        return Err(
            Error::new(ErrorKind::Git, format!("a newer ramet wrote {}", path.display())).hint("Upgrade ramet.")
        );
    }
    Ok(list.checkpoints)
}

/// Needs no lock, and touches neither index nor files.
pub fn take_checkpoint(cx: &Context, repo: &Repository, worktree: &Worktree, session: &str, turn: u64) -> Result<()> {
    let (tree, fork) = (repo.snapshot(cx, worktree)?.tree, repo.reader(cx)?.fork_of(worktree)?);
    let _writing = WRITING.lock();
    let mut checkpoints = checkpoints(worktree)?;
    let id = checkpoints.last().and_then(|last| last.id.parse::<u64>().ok()).unwrap_or(0) + 1;
    checkpoints.push(Checkpoint { id: id.to_string(), session: session.to_owned(), turn, time: now(), tree, fork });
    checkpoints.drain(..checkpoints.len().saturating_sub(MAX_CHECKPOINTS));
    let (path, list) = (list_path(worktree), List { version: VERSION, checkpoints });
    files::replace(&path, &serde_json::to_vec(&list).map_err(Into::into).at(&path)?)
}

/// The trees before and after the turn that ended in a checkpoint. `None` is the last turn.
pub fn turn_trees(cx: &Context, repo: &Repository, worktree: &Worktree, id: Option<&str>) -> Result<(Oid, Oid)> {
    let all = checkpoints(worktree)?;
    let position = position(worktree, &all, id)?;
    let after = &all[position];
    let before = all[..position].iter().rfind(|earlier| earlier.session == after.session).or(all[..position].last());
    Ok((before.filter(|_| after.turn > 0).unwrap_or(after).moved_to(cx, repo, worktree, after.fork)?.tree, after.tree))
}

fn position(worktree: &Worktree, all: &[Checkpoint], id: Option<&str>) -> Result<usize> {
    all.iter().rposition(|checkpoint| id.map_or(checkpoint.turn > 0, |id| checkpoint.id == id)).ok_or_else(|| {
        let what = id.map_or("finished turn".to_owned(), |id| format!("checkpoint {id:?}"));
        Error::new(ErrorKind::NotFound, format!("{} has no {what}", worktree.label()))
            .hint("A checkpoint is taken when an agent starts, and as each of its turns ends.")
    })
}

/// Puts the files back as they were. Commits, the index, ignored files and what has come from the base stay.
/// Returns the id that undoes it.
pub fn rewind(cx: &Context, repo: &Repository, worktree: &Worktree, id: &str) -> Result<String> {
    worktree.check_intact()?;
    state::check_idle(worktree)?;
    let all = checkpoints(worktree)?;
    let checkpoint = &all[position(worktree, &all, Some(id))?];
    let expired = || {
        Error::new(ErrorKind::NotFound, format!("the content of checkpoint {id} has been dropped to make room"))
            .hint("Choose a later checkpoint.")
    };
    let objects = repo.snapshot_objects()?;
    if !objects.store.exists(&checkpoint.tree.0) {
        return Err(expired());
    }
    let TrialMerge { tree, conflicts } =
        checkpoint.moved_to(cx, repo, worktree, repo.reader(cx)?.fork_of(worktree)?)?;
    if !conflicts.is_empty() {
        let cause = format!("checkpoint {id} conflicts with what has come from the base since");
        return Err(Error::new(ErrorKind::Moved, cause)
            .hint("Choose a later checkpoint, or undo the sync first.")
            .paths(conflicts));
    }
    let present = repo.snapshot(cx, worktree)?.tree;
    let differences = difference::between(cx, repo, Some(present), Some(tree))?;
    let mut differences: Vec<_> = differences.iter().filter_map(Difference::of_files).collect();
    let summary = format!("rewind {} to checkpoint {id}", worktree.label());
    let mut journal = Journal::about(cx, repo, Kind::Rewind, summary, worktree)?;
    let left_out = journal.checkout(&worktree.path).left_out()?;
    differences.retain(|difference| !left_out.contains(&difference.path));
    if differences.iter().filter_map(|difference| difference.to).any(|entry| !objects.store.exists(&entry.id.0)) {
        return Err(expired());
    }
    check_no_obstacle(worktree, journal.checkout(&worktree.path).in_the_way(&differences))?;
    if !differences.is_empty() {
        journal.record.append(Event::OnlyCopy)?;
    }
    Files::save(&mut journal, &worktree.path, &differences)?;
    let checkout = journal.checkout(&worktree.path);
    let to_write = checkout.clear(&differences)?;
    crash_point();
    checkout.write(to_write)?;
    journal.finish()
}
