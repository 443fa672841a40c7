//! The commands that make, show, finish and restore worktrees.

use std::path::Path;

use ramet_protocol::{
    CleanupWorktree, CommitWorktree, CreateWorktree, DiffParams, DiffWorktree, Error, ErrorKind, GetConfig,
    ListWorktrees, MergeWorktree, PublishWorktree, RepoParams, Result, SwitchWorktree, SyncWorktree, Target,
    TrustProject, Undo, Worktree, WorktreeList,
};
use serde_json::json;

use super::{Arguments, Done};
use crate::lsp::{editor::Editor, scratch::Subject};

pub fn name(worktree: &Worktree) -> String {
    worktree.branch.clone().unwrap_or_else(|| worktree.path.display().to_string())
}

/// The worktree that a command is about, for messages and for what the editor shows next.
async fn named(editor: &Editor, arguments: &Arguments) -> Result<(Worktree, WorktreeList)> {
    let Target { repo, branch, path } = arguments.parse()?;
    let path = path.map(|path| path.canonicalize().unwrap_or(path));
    let list = editor.ask::<ListWorktrees>(RepoParams { repo }).await?;
    let found = list.worktrees.iter().find(|worktree| match (&path, &branch) {
        (Some(path), _) => worktree.path == *path,
        (None, Some(_)) => worktree.branch == branch,
        (None, None) => worktree.is_current,
    });
    let missing = || {
        let known: Vec<_> = list.worktrees.iter().map(name).collect();
        let wanted = arguments.text("path").or(arguments.text("branch")).unwrap_or("this folder");
        Error::refused(
            ErrorKind::NotFound,
            format!("{wanted} has no worktree"),
            format!("name one of {}", known.join(", ")),
        )
    };
    Ok((found.cloned().ok_or_else(missing)?, list))
}

/// So that the way on from a refusal means the same worktree, wherever the user goes meanwhile.
pub async fn name_the_current(editor: &Editor, arguments: &mut Arguments) -> Result<()> {
    if !arguments.0.contains_key("branch") && !arguments.0.contains_key("path") {
        let (worktree, list) = named(editor, arguments).await?;
        let key = if worktree.branch.is_some() { "branch" } else { "path" };
        arguments.0.extend([(key.into(), json!(name(&worktree))), ("repo".into(), json!(list.repo))]);
    }
    Ok(())
}

/// Opens the file that the user is in as it is in the worktree `to`, if its own worktree is one to `leave`.
fn follow(editor: &Editor, to: &Path, leave: impl Fn(&Path) -> bool) {
    let counterpart = editor.documents.lock().latest().and_then(|(place, document)| {
        document.worktree.as_deref().filter(|from| leave(from))?;
        Some((to.join(document.relative_path()?), place.selection))
    });
    if let Some((file, selection)) = counterpart.filter(|(file, _)| file.is_file()) {
        editor.show_file(&file, selection);
    }
}

fn leave_if_removed(editor: &Editor, worktree: &Worktree, list: &WorktreeList) {
    follow(editor, &list.repo, |from| from == worktree.path && !from.exists());
}

pub async fn new(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    if !arguments.0.contains_key("branch") && !arguments.0.contains_key("pr") {
        return Err(Error::invalid_params(r#"name the branch: ramet.new "feature/login""#));
    }
    let worktree = editor.ask::<CreateWorktree>(arguments.parse()?).await?;
    follow(editor, &worktree.path, |_| worktree.is_current);
    Done::new(format!("Created {} in {}", name(&worktree), worktree.path.display()), worktree)
}

pub async fn switch(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let worktree = editor.ask::<SwitchWorktree>(arguments.parse()?).await?;
    follow(editor, &worktree.path, |_| true);
    Done::new(format!("Switched to {} in {}", name(&worktree), worktree.path.display()), worktree)
}

pub async fn review(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let name = name(&named(editor, arguments).await?.0);
    let diff =
        editor.ask::<DiffWorktree>(DiffParams { patch: true, contents: Some(false), ..arguments.parse()? }).await?;
    if let Some(patch) = diff.patch.as_ref().filter(|patch| !patch.is_empty()) {
        let file = editor.scratch.lock().write(&name, "diff", patch, Subject::Review(diff.worktree.clone()));
        editor.show_file(&file.map_err(Error::internal)?, None);
    }
    let (added, removed) = diff
        .files
        .iter()
        .fold((0, 0), |(added, removed), file| (added + file.added.unwrap_or(0), removed + file.removed.unwrap_or(0)));
    let message = match diff.files.len() {
        0 => format!("{name} has no changes"),
        1 => format!("{name} changes 1 file, +{added} -{removed}"),
        files => format!("{name} changes {files} files, +{added} -{removed}"),
    };
    Done::new(message, diff)
}

pub async fn commit(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let (worktree, _) = named(editor, arguments).await?;
    let committed = editor.ask::<CommitWorktree>(arguments.parse()?).await?;
    Done::new(format!("Committed {:.8} on {}", committed.commit, name(&worktree)), committed)
}

pub async fn sync(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let (worktree, _) = named(editor, arguments).await?;
    let synced = editor.ask::<SyncWorktree>(arguments.parse()?).await?;
    let Some(first) = synced.conflicts.first() else {
        return Done::new(format!("{} is up to date with {}", name(&worktree), synced.base), synced);
    };
    editor.show_file(&worktree.path.join(first), None);
    let files = synced.conflicts.join(", ");
    Done::new(format!("Resolve the conflicts with {} in {files} (reload if open), then merge", synced.base), synced)
}

pub async fn merge(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let (worktree, list) = named(editor, arguments).await?;
    let merged = editor.ask::<MergeWorktree>(arguments.parse()?).await?;
    leave_if_removed(editor, &worktree, &list);
    Done::new(format!("Merged {} into {}; ramet.undo takes it back", name(&worktree), merged.into), merged)
}

pub async fn publish(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let (worktree, _) = named(editor, arguments).await?;
    let published = editor.ask::<PublishWorktree>(arguments.parse()?).await?;
    let details = [&published.url, &published.compare_url, &published.notice].into_iter().flatten();
    let pushed = format!("Pushed {} to {}", name(&worktree), published.remote);
    Done::new(details.fold(pushed, |message, detail| format!("{message}; {detail}")), &published)
}

pub async fn cleanup(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let (worktree, list) = named(editor, arguments).await?;
    let removed = editor.ask::<CleanupWorktree>(arguments.parse()?).await?;
    leave_if_removed(editor, &worktree, &list);
    let branch = if removed.branch_deleted { "and its branch" } else { "but kept its branch" };
    Done::new(format!("Removed {} {branch}; ramet.undo takes it back", name(&worktree)), removed)
}

pub async fn undo(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let worktree = editor.ask::<Undo>(arguments.parse()?).await?;
    Done::new(format!("Restored {} in {}", name(&worktree), worktree.path.display()), worktree)
}

/// Without a digest it only shows what would be approved. That file's code action then gives the digest.
pub async fn trust(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    if arguments.text("digest").is_some() {
        return Done::new("Trusted .ramet.toml as it is now", editor.ask::<TrustProject>(arguments.parse()?).await?);
    }
    let settings = editor.ask::<GetConfig>(arguments.parse()?).await?;
    let (Some(repo), Some(digest), false) =
        (settings.repo_file.as_deref().and_then(Path::parent), &settings.digest, settings.untrusted.is_empty())
    else {
        return Done::new("Nothing in this repository waits for approval", ());
    };
    let content = format!("# This repository's .ramet.toml asks for:\n\n{}\n", settings.untrusted.join("\n"));
    let file = editor.scratch.lock().write("trust", "toml", &content, Subject::Trust(repo.to_owned(), digest.clone()));
    editor.show_file(&file.map_err(Error::internal)?, None);
    Done::new("Read these lines; their code action approves them", settings)
}
