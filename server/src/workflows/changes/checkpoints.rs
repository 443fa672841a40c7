//! A snapshot for each agent turn, and rewinding to one.

use ramet_git::{Context, Repository, change};
use ramet_protocol::{Checkpoint, CheckpointList, Result, RewindParams, Target, Undoable};
use tokio::task::spawn_blocking;

use super::{guards, site::Site};
use crate::{
    call::Call,
    sessions::Session,
    state::sessions::SessionRecord,
    workflows::{git, targets},
};

/// Records the session's worktree as it is at the end of `turn`, or for turn 0 at the session's start.
pub async fn checkpoint(session: &Session, turn: u64) {
    let SessionRecord { repo: Some(root), worktree: Some(path), .. } = session.record() else { return };
    let cx = Context::new(session.prompting.environment.lock().iter());
    let id = session.id.clone();
    let taken = spawn_blocking(move || {
        let repo = Repository::discover(&cx, root)?;
        let worktree = repo.worktrees(&cx)?.into_iter().find(|worktree| *worktree.path == *path);
        worktree.map_or(Ok(()), |worktree| change::take_checkpoint(&cx, &repo, &worktree, &id, turn))
    });
    if let Ok(Err(error)) = taken.await {
        tracing::warn!(session = session.id, turn, %error, "no checkpoint was taken");
    }
}

pub async fn list(call: Call, target: Target) -> Result<CheckpointList> {
    let (_, worktree) = targets::resolve(&call, &target).await?;
    let all = git::blocking(&call, move |_| change::checkpoints(&worktree)).await?;
    let describe = |change::Checkpoint { id, session, turn, time, .. }| Checkpoint { id, session, turn, time };
    Ok(CheckpointList { checkpoints: all.into_iter().map(describe).collect() })
}

pub async fn rewind(call: Call, params: RewindParams) -> Result<Undoable> {
    let site = Site::of(&call, &params.target).await?;
    let checked = site.check(|_, _, worktree| Ok(worktree.clone())).await?;
    guards::check_undisturbed(&site, params.force)?;
    let rewound = site.act(checked, move |cx, repo, worktree| change::rewind(cx, repo, &worktree, &params.checkpoint));
    Ok(Undoable { undo_id: rewound.await? })
}
