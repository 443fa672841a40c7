//! Committing what is uncommitted, and the message for it.

use std::{path::PathBuf, sync::Arc};

use ramet_git::{
    Context, DiffOptions, Oid, Repository, Worktree,
    change::{Uncommitted, Waiver},
};
use ramet_protocol::{CommitParams, Committed, Error, ErrorKind, Result};

use super::{
    guards,
    site::{Checked, Site},
};
use crate::{call::Call, repos::OpenRepo, workflows::authorship};

pub async fn commit(call: Call, params: CommitParams) -> Result<Committed> {
    let site = Site::of(&call, &params.target).await?;
    let made = commit_uncommitted(&call, &site.repo, &site.worktree, &params).await?;
    let commit = made.or(site.worktree.head).ok_or_else(|| {
        let cause = format!("{} has nothing to commit", site.worktree.label());
        Error::refused(ErrorKind::NotFound, cause, "Add a file to it first.")
    })?;
    Ok(Committed { commit: commit.to_string() })
}

/// `None` if there was nothing to commit.
pub async fn commit_uncommitted(
    call: &Call,
    repo: &Arc<OpenRepo>,
    worktree: &Worktree,
    params: &CommitParams,
) -> Result<Option<Oid>> {
    let site = Site::new(call, repo, worktree)?;
    let check = async || {
        let (include, confirmed) = (included(params), params.confirmed.clone());
        let scan = move |cx: &Context, repo: &Repository, worktree: &Worktree| {
            let uncommitted = Uncommitted::scan(cx, repo, worktree, &include)?;
            uncommitted.check_confirmed(cx, repo, confirmed.as_deref())?;
            uncommitted.check().map(|()| uncommitted)
        };
        let checked = site.check(scan).await;
        if checked.as_ref().is_ok_and(|uncommitted| uncommitted.is_empty()) {
            // No session can be caught half-way, but an edit that is not saved would be left out.
            return guards::check_saved(&site, &waiver(params)).and(checked);
        }
        guards::ahead_of(checked, &site, &waiver(params))
    };
    let (checked, message) = with_message(&site, params, check().await?, check()).await?;
    site.act(checked, move |cx, repo, uncommitted| uncommitted.commit(cx, repo, message.as_deref())).await
}

pub fn waiver(params: &CommitParams) -> Waiver {
    guards::waiver(params.force, &params.waive)
}

pub fn included(params: &CommitParams) -> Vec<PathBuf> {
    params.include.iter().map(Into::into).collect()
}

pub fn given_message(site: &Site, params: &CommitParams) -> Option<String> {
    let given = params.message.clone().filter(|message| !message.trim().is_empty());
    given.map(|message| authorship::sign_off(&site.settings, message))
}

/// A change that begins by committing.
pub trait Commits: Send + 'static {
    fn uncommitted(&self) -> &Uncommitted;

    /// The checks that are worth their time only before something slow or costly.
    fn rehearse(&self, _cx: &Context, _repo: &Repository) -> ramet_git::Result<()> {
        Ok(())
    }
}

impl Commits for Uncommitted {
    fn uncommitted(&self) -> &Uncommitted {
        self
    }
}

/// Finds the message, or `None` for git's own. A generator runs outside the lock, so `check_again` follows it.
pub async fn with_message<T: Commits>(
    site: &Site,
    params: &CommitParams,
    checked: Checked<T>,
    check_again: impl Future<Output = Result<Checked<T>>>,
) -> Result<(Checked<T>, Option<String>)> {
    let (given, settings) = (given_message(site, params), &site.settings);
    if given.is_some() || !checked.uncommitted().needs_message() {
        return Ok((checked, given));
    }
    settings.require_trust(&["commit.generator"])?;
    if settings.commit.generator.is_none() {
        return Ok((checked, Some(authorship::sign_off(settings, settings.commit.template.clone()))));
    }
    let patch = site.inspect(checked, |cx, repo, change| {
        change.rehearse(cx, repo)?;
        change.uncommitted().diff(cx, repo, &DiffOptions { patch: true, ..DiffOptions::default() })
    });
    let patch = patch.await?.patch.unwrap_or_default();
    let generated = authorship::suggest_message(&site.call, settings, &site.worktree.path, async { Ok(patch) }).await?;
    let message = authorship::sign_off(settings, generated.unwrap_or_else(|| settings.commit.template.clone()));
    Ok((check_again.await?, Some(message)))
}
