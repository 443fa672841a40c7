//! Undo, the history of operations, and the trash.

use ramet_git::{
    Error, ErrorKind, WorktreePath,
    change::{self, Record, State},
};
use ramet_protocol::{
    EmptyTrashParams, History, Operation, RepoParams, RestoreParams, Restored, Result, Trash, TrashEntry, UndoParams,
    Undone,
};

use super::{evicted, upkeep};
use crate::{
    call::Call,
    workflows::{git, listing, targets},
};

pub async fn undo(call: Call, params: UndoParams) -> Result<Undone> {
    let repo = targets::repository(&call, params.repo).await?;
    upkeep::recover(&call, &repo).await;
    let (service, changed) = (call.service.clone(), repo.clone());
    let restored = git::blocking(&call, move |cx| {
        let _lock = change::lock(cx, &changed)?;
        let Record { header, sessions, .. } = change::undo(cx, &changed, params.undo_id.as_deref())?;
        evicted::restore_recorded(&service, sessions);
        changed.announce_change();
        let worktrees = changed.worktrees(&cx.uncancellable())?;
        let gone = || Error::new(ErrorKind::NotFound, format!("it is undone, but {} is gone", header.path));
        worktrees
            .into_iter()
            .find(|worktree| worktree.path == header.path)
            .map(|it| (it, header.summary.clone()))
            .ok_or_else(gone)
    });
    let (worktree, summary) = restored.await?;
    let worktree = listing::describe(&call, &repo, worktree).await?;
    Ok(Undone { worktree, summary, missing: Vec::new(), can_set_up: false })
}

pub async fn history(call: Call, params: RepoParams) -> Result<History> {
    let repo = targets::repository(&call, params.repo).await?;
    let records = git::blocking(&call, move |_| Ok(change::history(&repo))).await?;
    Ok(History { operations: records.into_iter().map(operation).collect() })
}

pub async fn trash(call: Call, params: RepoParams) -> Result<Trash> {
    let repo = targets::repository(&call, params.repo).await?;
    upkeep::tidy_now(&call, &repo).await;
    git::blocking(&call, move |_| Ok(change::trash(&repo))).await.map(listed)
}

pub async fn restore(call: Call, params: RestoreParams) -> Result<Restored> {
    let repo = targets::repository(&call, params.repo).await?;
    let to = call.client.root().unwrap_or(repo.root()).join(params.to);
    git::blocking(&call, move |cx| {
        let to = WorktreePath::new(to);
        let missing = change::salvage(cx, &repo, &params.undo_id, &to)?;
        Ok(Restored { path: to.to_path_buf(), missing: missing.iter().map(git::path_text).collect() })
    })
    .await
}

pub async fn empty_trash(call: Call, params: EmptyTrashParams) -> Result<Trash> {
    let repo = targets::repository(&call, params.repo).await?;
    git::blocking(&call, move |cx| change::empty_trash(cx, &repo, params.undo_ids.as_deref())).await.map(listed)
}

fn listed(entries: Vec<change::TrashEntry>) -> Trash {
    let entry = |change::TrashEntry { record, bytes }| TrashEntry {
        bytes,
        only_copy: record.only_copy,
        folder: change::folder_of(&record),
        ignored: Vec::new(),
        expired: false,
        operation: operation(record),
    };
    Trash { entries: entries.into_iter().map(entry).collect() }
}

fn operation(Record { id, header, state, .. }: Record) -> Operation {
    Operation {
        undo_id: id,
        kind: format!("{:?}", header.kind).to_lowercase(),
        summary: header.summary,
        path: header.path.to_path_buf(),
        branch: header.branch.map(|branch| branch.to_string()),
        time: header.time,
        undone: state == State::Undone,
    }
}
