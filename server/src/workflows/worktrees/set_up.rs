//! The `post-create` hook, which makes a worktree ready to work in.

use std::{collections::BTreeMap, sync::Arc};

use ramet_protocol::{Error, ErrorKind, Result, Target, Worktree};

use crate::{
    call::Call,
    config::Settings,
    sessions::Session,
    workflows::{listing, targets, terminals},
};

pub async fn run_again(call: Call, target: Target) -> Result<ramet_protocol::Session> {
    let (repo, worktree) = targets::resolve(&call, &target).await?;
    if worktree.is_untrusted() {
        let cause = format!("{} is not trusted, so no hook runs there", worktree.label());
        return Err(Error::refused(ErrorKind::Untrusted, cause, "Read its code, then set it up yourself."));
    }
    let settings = call.service.settings(Some(repo.root()))?;
    let hook = start_set_up(&call, &settings, &listing::describe(&call, &repo, worktree).await?).await?;
    hook.map(|session| session.describe()).ok_or_else(|| {
        Error::refused(ErrorKind::NotFound, "there is no set-up to run", "Set hooks.post-create to a shell line.")
    })
}

/// Starts the `post-create` hook in a worktree, if there is such a hook.
pub async fn start_set_up(call: &Call, settings: &Settings, worktree: &Worktree) -> Result<Option<Arc<Session>>> {
    settings.require_trust(&["hooks.post-create"])?;
    let Some(line) = settings.hooks.post_create.as_deref().filter(|line| !line.trim().is_empty()) else {
        return Ok(None);
    };
    let variables: BTreeMap<_, _> = worktree.base.iter().map(|base| ("RAMET_BASE".to_owned(), base.clone())).collect();
    let session = terminals::start_shell_line(call, "post-create", &worktree.path, line, variables).await?;
    let hook = session.clone();
    // Only a set-up that fails needs the user.
    tokio::spawn(async move {
        if hook.finished().await.success() {
            hook.edit(|record| record.unseen = false);
        }
    });
    Ok(Some(session))
}
