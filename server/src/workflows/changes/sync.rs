//! Bringing the base's commits into a worktree.

use ramet_git::change::{self, Syncing, Uncommitted};
use ramet_protocol::{CommitParams, Result, Synced};

use super::{
    commit::{Commits, included, waiver, with_message},
    guards,
    site::{Checked, Site},
};
use crate::{
    call::Call,
    workflows::{authorship, git::path_text, remotes},
};

pub async fn sync(call: Call, params: CommitParams) -> Result<Synced> {
    let site = Site::of(&call, &params.target).await?;
    if let Some(base) = site.worktree.base.as_ref().filter(|base| base.remote().is_some()) {
        remotes::fetch_base(&call, &site.repo, base).await?;
    }
    let checked = check(&site, &params).await?;
    let base = checked.base.to_string();
    if !checked.has_work() {
        return Ok(Synced { base, conflicts: Vec::new(), undo_id: None });
    }
    let (checked, message) = with_message(&site, &params, checked, check(&site, &params)).await?;
    let settings = site.settings.clone();
    let synced = site.act(checked, move |cx, repo, sync| {
        sync.run(cx, repo, message.as_deref(), &|message| authorship::sign_off(&settings, message))
    });
    let change::Synced { conflicts, undo_id } = synced.await?;
    Ok(Synced { base, conflicts: conflicts.iter().map(path_text).collect(), undo_id })
}

async fn check(site: &Site, params: &CommitParams) -> Result<Checked<Syncing>> {
    let include = included(params);
    let checked = site.check(move |cx, repo, worktree| Syncing::check(cx, repo, worktree, &include)).await?;
    if checked.has_work() {
        guards::check_undisturbed(site, &waiver(params))?;
    }
    Ok(checked)
}

impl Commits for Syncing {
    fn uncommitted(&self) -> &Uncommitted {
        &self.uncommitted
    }
}
