//! Buffers that are left over from a removed worktree, in an editor that has no ramet plugin.
//!
//! Saving one makes its folder again, and the edit reaches no branch. LSP can neither close a buffer nor refuse a save,
//! so the user is taken to the main checkout's file, and told where their edit is if they go back.

use std::path::{Path, PathBuf};

use lsp_types::{MessageType, Url};
use ramet_protocol::{ListHistory, ListWorktrees, RepoParams, Result};

use super::{
    documents::{Removed, is_worktree},
    editor::Editor,
};

/// Looks for open files whose worktree has been removed from `repo`, or has come back. If the user is in one that has
/// just lost its worktree, they are moved off it.
pub async fn refresh(editor: &Editor, repo: Option<PathBuf>) {
    if editor.client().speaks_ramet() {
        return;
    }
    let removed = removed_from(editor, repo).await.unwrap_or_default();
    let mut documents = editor.documents.lock();
    let was_left_over = documents.last_used().is_some_and(|document| documents.removal_of(document).is_some());
    documents.note_removals(removed);
    editor.documents_changed.notify_one();
    // Someone who is typing must not find the rest of their keys in another file.
    let Some(document) = documents.last_used().filter(|document| !was_left_over && !document.is_unsaved) else {
        return;
    };
    let Some(removal) = documents.removal_of(document) else { return };
    let (file, name) = (removal.counterpart(&document.path), removal.name.clone());
    let selection = documents.latest().and_then(|(place, _)| place.selection);
    drop(documents);
    if file.is_file() {
        editor.show_file(&file, selection);
        let way_on = match editor.supports().show_document {
            true => "this is the main checkout's file".to_owned(),
            false => format!("the main checkout's file is {}", file.display()),
        };
        editor.client().show(MessageType::WARNING, &format!("{name} was removed; {way_on}"));
    }
}

/// The newest first.
async fn removed_from(editor: &Editor, repo: Option<PathBuf>) -> Result<Vec<Removed>> {
    let mut operations = editor.ask::<ListHistory>(RepoParams { repo: repo.clone() }).await?.operations;
    operations.retain(|operation| !operation.undone && !is_worktree(&operation.path));
    if operations.is_empty() {
        return Ok(Vec::new());
    }
    let list = editor.ask::<ListWorktrees>(RepoParams { repo }).await?;
    // A bare repository has none, and the default branch's worktree stands in.
    let on_default_branch = list.worktrees.iter().find(|it| it.branch.as_ref() == Some(&list.default_branch));
    let main = list.worktrees.iter().find(|worktree| worktree.is_main).or(on_default_branch);
    let main_checkout = main.map_or(&list.repo, |worktree| &worktree.path);
    let removals = operations.into_iter().map(|operation| Removed {
        name: operation.branch.unwrap_or_else(|| operation.path.display().to_string()),
        worktree: operation.path,
        main_checkout: main_checkout.clone(),
        undo_id: operation.undo_id,
        summary: operation.summary,
    });
    Ok(removals.collect())
}

pub fn warning(removal: &Removed, file: &Path) -> String {
    let (name, counterpart) = (&removal.name, removal.counterpart(file));
    format!("{name} was removed, so edits here reach no branch. Edit {} instead", counterpart.display())
}

/// Warns of the first change to a left-over buffer since it was saved.
pub fn changed(editor: &Editor, uri: &Url) {
    tell(editor, uri, MessageType::WARNING, warning);
}

pub fn saved(editor: &Editor, uri: &Url) {
    tell(editor, uri, MessageType::ERROR, |removal, file| {
        let (name, counterpart) = (&removal.name, removal.counterpart(file));
        format!(
            "{name} was removed, so this edit is in no branch. It is only in {}; copy it to {}",
            file.display(),
            counterpart.display()
        )
    });
}

fn tell(editor: &Editor, uri: &Url, level: MessageType, words: impl FnOnce(&Removed, &Path) -> String) {
    let documents = editor.documents.lock();
    if let Some(document) = documents.get(uri)
        && let Some(removal) = documents.removal_of(document)
    {
        editor.client().show(level, &words(removal, &document.path));
    }
}
