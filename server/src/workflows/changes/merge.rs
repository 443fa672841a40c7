//! Merging a worktree, and the preview for its confirmation.

use ramet_git::{
    BranchName, Context, Repository,
    change::{self, Merge, MergeOptions, Messages, Uncommitted},
};
use ramet_protocol::{MergeParams, MergePreview, Merged, Result, Strategy};

use super::{
    commit::{Commits, given_message, included, waiver, with_message},
    guards,
    hooks::Hook,
    occupants::Occupants,
    site::{Checked, Site},
};
use crate::{
    call::Call,
    workflows::{
        authorship,
        git::{self, changed_file, path_text},
    },
};

pub async fn merge(call: Call, params: MergeParams) -> Result<Merged> {
    let site = Site::of(&call, &params.commit.target).await?;
    let mut checked = check(&site, &params).await?;
    let into = checked.into.clone();
    // Both run before anything changes, so that the refusal of either leaves all as it was.
    let pre_remove = if params.keep { None } else { Hook::pre_remove(&site)? };
    let hooks: Vec<_> = Hook::pre_merge(&site)?.into_iter().chain(pre_remove).collect();
    if !hooks.is_empty() {
        site.inspect(checked, |cx, repo, merge| merge.rehearse(cx, repo)).await?;
        for hook in hooks {
            hook.run(&site, Some(&into)).await?;
        }
        checked = check(&site, &params).await?;
    }
    let (checked, commit) = with_message(&site, &params.commit, checked, check(&site, &params)).await?;
    // A merge commit takes the given message only if no other commit does.
    let is_for_result = params.strategy == Strategy::Squash || checked.uncommitted.is_empty();
    let combined = given_message(&site, &params.commit).filter(|_| is_for_result);
    let occupants = Occupants::of(&site);
    let (settings, leaving) = (site.settings.clone(), occupants.clone());
    let merged = site.act(checked, move |cx, repo, merge| {
        let messages = Messages { commit, combined, finish: &|message| authorship::sign_off(&settings, message) };
        merge.run(cx, repo, &messages, &leaving)
    });
    let change::Merged { commit, undo_id, removed } = occupants.settle(merged.await)?;
    if !removed && !params.keep {
        call.warn(&format!("{} is merged, but kept: something was written there meanwhile.", site.worktree.label()));
    }
    let path = site.worktree.path.to_path_buf();
    Ok(Merged { commit: commit.to_string(), undo_id, into: into.to_string(), path, removed, ignored: Vec::new() })
}

async fn check(site: &Site, params: &MergeParams) -> Result<Checked<Merge>> {
    let (options, confirmed) = (options(params)?, params.commit.confirmed.clone());
    let checked = site.check(move |cx, repo, worktree| {
        let merge = Merge::look(cx, repo, worktree, options)?;
        merge.uncommitted.check_confirmed(cx, repo, confirmed.as_deref())?;
        merge.check(cx, repo).map(|()| merge)
    });
    guards::ahead_of(checked.await, site, &waiver(&params.commit))
}

fn options(params: &MergeParams) -> Result<MergeOptions> {
    Ok(MergeOptions {
        into: params.into.clone().map(BranchName::new).transpose().map_err(git::refusal)?,
        strategy: match params.strategy {
            Strategy::Merge => change::Strategy::Merge,
            Strategy::Squash => change::Strategy::Squash,
            Strategy::Rebase => change::Strategy::Rebase,
        },
        keep: params.keep,
        waiver: waiver(&params.commit),
        include: included(&params.commit),
    })
}

impl Commits for Merge {
    fn uncommitted(&self) -> &Uncommitted {
        &self.uncommitted
    }

    fn rehearse(&self, cx: &Context, repo: &Repository) -> ramet_git::Result<()> {
        self.check_by_rehearsal(cx, repo)
    }
}

pub async fn preview(call: Call, params: MergeParams) -> Result<MergePreview> {
    let Site { repo, worktree, .. } = Site::of(&call, &params.commit.target).await?;
    let options = options(&params)?;
    git::blocking(&call, move |cx| {
        let merge = Merge::look(cx, &repo, &worktree, options)?;
        let preview = merge.preview(cx, &repo)?;
        let uncommitted = &merge.uncommitted;
        Ok(MergePreview {
            path: worktree.path.to_path_buf(),
            branch: worktree.branch.as_ref().map(ToString::to_string),
            into: merge.into.to_string(),
            commits: preview.commits,
            dirty: !uncommitted.is_empty(),
            files: preview.diff.files.into_iter().map(changed_file).collect(),
            new_files: uncommitted.new_files.iter().map(path_text).collect(),
            needs_review: uncommitted.concerns.iter().map(|concern| path_text(&concern.path)).collect(),
            conflicts: preview.conflicts.iter().map(path_text).collect(),
            ignored: Vec::new(),
            fingerprint: Some(uncommitted.fingerprint(cx, &repo)?),
        })
    })
    .await
}
