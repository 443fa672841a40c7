//! Where a session runs: its folder, and the repository, worktree and branch that hold it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use ramet_git::{Context, Repository, Worktree};
use ramet_protocol::{Error, ErrorKind, Result, WorktreesChanged};
use tokio::task::spawn_blocking;

use crate::{call::Call, files, service::Service, state::sessions::SessionRecord};

/// Fills in the place of a session that is to run in `cwd`, or else in the caller's current worktree.
pub async fn locate(call: &Call, cwd: Option<PathBuf>, record: &mut SessionRecord) -> Result<()> {
    let cx = Context::new(call.client.environment().iter());
    let home = call.client.environment().get("HOME").map_or(Path::new("/"), Path::new);
    let root = call.client.root().unwrap_or(home).to_owned();
    let is_default = cwd.is_none();
    let current = call.service.repos.current_folder(&call.client).filter(|path| path.exists());
    let wanted = root.join(cwd.or(current).unwrap_or_default());
    let found = spawn_blocking(move || {
        let cwd = wanted.canonicalize().map_err(|error| {
            let cause = format!("cannot start in {}: {error}", wanted.display());
            Error::refused(ErrorKind::SpawnFailed, cause, "Name a folder that exists.")
        })?;
        let repo = Repository::discover(&cx, &cwd).ok();
        let worktrees = repo.as_ref().and_then(|repo| repo.worktrees(&cx).ok()).unwrap_or_default();
        Ok((repo, Worktree::containing(&worktrees, &cwd).cloned(), cwd))
    });
    let (repo, worktree, cwd) = found.await.map_err(Error::internal)??;
    files::require_text(&cwd)?;
    repo.iter().try_for_each(|repo| files::require_text(repo.root()))?;
    record.repo = repo.map(|repo| repo.root().to_path_buf());
    record.branch = worktree.as_ref().and_then(branch_of);
    record.worktree = worktree.map(|worktree| worktree.path.to_path_buf());
    record.cwd = record.worktree.clone().filter(|_| is_default).unwrap_or(cwd);
    Ok(())
}

/// Keeps each session's branch true when its worktree moves to another.
pub fn follow_branches(service: Arc<Service>) {
    let mut events = service.clients.listen();
    tokio::spawn(async move {
        while let Some(event) = events.recv().await {
            let Some(repo) = event.of::<WorktreesChanged>().map(|changed| changed.repo.clone()) else { continue };
            let mut sessions = service.sessions.all();
            sessions.retain(|session| session.record().repo.as_ref() == Some(&repo));
            let Some(client) = service.clients.all().pop().filter(|_| !sessions.is_empty()) else { continue };
            let cx = Context::new(client.environment().iter());
            let listed = spawn_blocking(move || Repository::discover(&cx, repo)?.worktrees(&cx));
            let Ok(Ok(worktrees)) = listed.await else { continue };
            for session in sessions {
                session.edit(|record| {
                    if let Some(worktree) = worktrees.iter().find(|it| record.worktree.as_deref() == Some(&*it.path)) {
                        record.branch = branch_of(worktree);
                    }
                });
            }
        }
    });
}

fn branch_of(worktree: &Worktree) -> Option<String> {
    worktree.branch.as_ref().map(|branch| branch.as_str().to_owned())
}
