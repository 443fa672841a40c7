//! Undo, the history of operations, and the trash.

use ramet_git::{
    Error, ErrorKind,
    change::{self, Record, State},
};
use ramet_protocol::{
    EmptyTrashParams, History, Operation, RepoParams, Result, Trash, TrashEntry, UndoParams, Worktree,
};

use super::{evicted, upkeep};
use crate::{
    call::Call,
    workflows::{git, listing, targets},
};

pub async fn undo(call: Call, params: UndoParams) -> Result<Worktree> {
    let repo = targets::repository(&call, params.repo).await?;
    upkeep::remember(&call, &repo).await;
    let (service, changed) = (call.service.clone(), repo.clone());
    let restored = git::blocking(&call, move |cx| {
        let _lock = change::lock(cx, &changed)?;
        let Record { header, sessions, .. } = change::undo(cx, &changed, params.undo_id.as_deref())?;
        evicted::restore_recorded(&service, sessions);
        changed.announce_change();
        let worktrees = changed.worktrees(&cx.uncancellable())?;
        let gone = || Error::new(ErrorKind::NotFound, format!("it is undone, but {} is gone", header.path));
        worktrees.into_iter().find(|worktree| worktree.path == header.path).ok_or_else(gone)
    });
    listing::describe(&call, &repo, restored.await?).await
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

pub async fn empty_trash(call: Call, params: EmptyTrashParams) -> Result<Trash> {
    let repo = targets::repository(&call, params.repo).await?;
    git::blocking(&call, move |cx| change::empty_trash(cx, &repo, params.undo_ids.as_deref())).await.map(listed)
}

fn listed(entries: Vec<change::TrashEntry>) -> Trash {
    let entry = |change::TrashEntry { record, bytes }| TrashEntry {
        bytes,
        only_copy: record.only_copy,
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
