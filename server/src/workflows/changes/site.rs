//! The worktree that a change is about, and checks that hold for as long as the repository's lock.

use std::{ops::Deref, sync::Arc};

use ramet_git::{ChangeLock, Context, Error, ErrorKind, Repository, Worktree, change};
use ramet_protocol::{Result, Target};

use super::upkeep;
use crate::{
    call::Call,
    config::Settings,
    repos::OpenRepo,
    workflows::{git, targets},
};

#[derive(Clone)]
pub struct Site {
    pub call: Call,
    pub repo: Arc<OpenRepo>,
    /// As it was when the request came.
    pub worktree: Worktree,
    pub settings: Arc<Settings>,
}

/// What a check found. Dropping it lets other changes go ahead.
pub struct Checked<T> {
    found: T,
    lock: ChangeLock,
}

impl Site {
    pub async fn of(call: &Call, target: &Target) -> Result<Self> {
        let (repo, worktree) = targets::resolve(call, target).await?;
        Self::new(call, &repo, &worktree)
    }

    pub fn new(call: &Call, repo: &Arc<OpenRepo>, worktree: &Worktree) -> Result<Self> {
        let settings = call.service.settings(Some(repo.root()))?;
        Ok(Self { call: call.clone(), repo: repo.clone(), worktree: worktree.clone(), settings })
    }

    /// Takes the repository's lock, and checks the worktree as it is then.
    pub async fn check<T: Send + 'static>(
        &self,
        check: impl FnOnce(&Context, &Repository, &Worktree) -> ramet_git::Result<T> + Send + 'static,
    ) -> Result<Checked<T>> {
        upkeep::recover(&self.call, &self.repo).await;
        let (repo, asked) = (self.repo.clone(), self.worktree.clone());
        git::blocking(&self.call, move |cx| {
            let lock = change::lock(cx, &repo)?;
            let is_same = |now: &Worktree| now.path == asked.path && now.branch == asked.branch;
            let worktree = repo.worktrees(cx)?.into_iter().find(is_same).ok_or_else(|| {
                Error::new(ErrorKind::NotFound, format!("the worktree of {} is gone", asked.label()))
                    .hint("List the worktrees to see which there are.")
            })?;
            Ok(Checked { found: check(cx, &repo, &worktree)?, lock })
        })
        .await
    }

    /// Looks further into what was checked, and lets go of the lock.
    pub async fn inspect<T: Send + 'static, R: Send + 'static>(
        &self,
        checked: Checked<T>,
        work: impl FnOnce(&Context, &Repository, T) -> ramet_git::Result<R> + Send + 'static,
    ) -> Result<R> {
        let repo = self.repo.clone();
        git::blocking(&self.call, move |cx| {
            let Checked { found, lock: _lock } = checked;
            work(cx, &repo, found)
        })
        .await
    }

    /// Makes the change, lets go of the lock, and tells the clients.
    pub async fn act<T: Send + 'static, R: Send + 'static>(
        &self,
        checked: Checked<T>,
        work: impl FnOnce(&Context, &Repository, T) -> ramet_git::Result<R> + Send + 'static,
    ) -> Result<R> {
        let outcome = self.inspect(checked, work).await?;
        self.repo.announce_change();
        upkeep::tidy_soon(&self.call, &self.repo);
        Ok(outcome)
    }
}

impl<T> Deref for Checked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.found
    }
}
