//! The commands that take an operation back, and those that follow when not everything came back.

use std::path::PathBuf;

use ramet_protocol::{
    Error, ErrorKind, ListTrash, RepoParams, RestoreParams, RestoreTrash, Result, SetUpWorktree, Undo, UndoParams,
};

use super::{Done, name};
use crate::lsp::{arguments::Arguments, editor::Editor, leftovers, sessions::label};

/// With no id it means the last change of the task that the user is in, as `ramet undo` does in that folder.
pub async fn undo(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let mut params: UndoParams = arguments.parse()?;
    if params.undo_id.is_none() {
        let documents = editor.documents.lock();
        let removal = documents.latest().and_then(|(_, document)| documents.removal_of(document));
        params.repo = params.repo.or_else(|| documents.latest_worktree());
        params.undo_id = removal.map(|removal| removal.undo_id.clone());
    }
    let undone = editor.ask::<Undo>(params).await?;
    leftovers::refresh(editor, Some(undone.worktree.path.clone())).await;
    let mut message = format!("Restored {}{}", name(&undone.worktree), without(&undone.missing));
    if undone.can_set_up {
        *editor.needs_set_up.lock() = Some(undone.worktree.clone());
        message += " (a code action sets it up again)";
    }
    Done::new(format!("{message} in {}", undone.worktree.path.display()), undone)
}

/// A code action cannot ask for a folder, so with none given it takes a new one beside where the worktree was.
pub async fn restore(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let usage = || Error::invalid_params(r#"name the trash entry: ramet.restore "ID" "FOLDER""#);
    let undo_id = arguments.text("undoId").ok_or_else(usage)?.to_owned();
    let to = match arguments.text("to") {
        Some(to) => to.into(),
        None => free_folder(editor, arguments.repo(), &undo_id).await?,
    };
    let restored = editor.ask::<RestoreTrash>(RestoreParams { repo: arguments.repo(), undo_id, to }).await?;
    Done::new(format!("Copied the files to {}{}", restored.path.display(), without(&restored.missing)), restored)
}

async fn free_folder(editor: &Editor, repo: Option<PathBuf>, undo_id: &str) -> Result<PathBuf> {
    let entries = editor.ask::<ListTrash>(RepoParams { repo }).await?.entries;
    let Some(entry) = entries.into_iter().find(|entry| entry.operation.undo_id == undo_id) else {
        let cause = format!("the trash has no entry {undo_id}");
        return Err(Error::refused(ErrorKind::NotFound, cause, "`ramet trash` lists what it holds."));
    };
    let stem = format!("{}-restored", entry.operation.path.display());
    let mut folder = PathBuf::from(&stem);
    for number in 2.. {
        if !folder.exists() {
            break;
        }
        folder = format!("{stem}-{number}").into();
    }
    Ok(folder)
}

pub async fn set_up(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let session = editor.ask::<SetUpWorktree>(arguments.parse()?).await?;
    Done::new(format!("Started {}", label(&session)), session)
}

fn without(missing: &[String]) -> String {
    if missing.is_empty() { String::new() } else { format!(" without {}", missing.join(", ")) }
}
