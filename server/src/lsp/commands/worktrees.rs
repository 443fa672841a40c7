//! The commands that make, show, finish and restore worktrees.

use std::path::Path;

use ramet_protocol::{
    CleanupWorktree, CommitWorktree, CreateWorktree, DiffParams, DiffWorktree, Error, GetConfig, MergeWorktree,
    PublishWorktree, Result, SwitchWorktree, SyncWorktree, TrustProject, Worktree,
};
use serde_json::json;

use super::{Done, confirmation::confirm};
use crate::lsp::{arguments::Arguments, documents::is_worktree, editor::Editor, leftovers, scratch::Subject};

pub fn name(worktree: &Worktree) -> String {
    worktree.branch.clone().unwrap_or_else(|| worktree.path.display().to_string())
}

/// So that the way on from a refusal means the same worktree, wherever the user goes meanwhile.
pub async fn name_the_current(editor: &Editor, arguments: &mut Arguments) -> Result<()> {
    if !arguments.0.contains_key("branch") && !arguments.0.contains_key("path") {
        let (repo, worktree) = editor.resolve(arguments.parse()?).await?;
        let name = match worktree.branch {
            Some(branch) => ("branch".into(), json!(branch.as_str())),
            None => ("path".into(), json!(*worktree.path)),
        };
        arguments.0.extend([name, ("repo".into(), json!(repo))]);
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

async fn leave_if_removed(editor: &Editor, worktree: &Path, main_checkout: &Path) {
    leftovers::refresh(editor, Some(main_checkout.to_owned())).await;
    follow(editor, main_checkout, |from| from == worktree && !is_worktree(from));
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
    let name = editor.resolve(arguments.parse()?).await?.1.label();
    let diff =
        editor.ask::<DiffWorktree>(DiffParams { patch: true, contents: Some(false), ..arguments.parse()? }).await?;
    let (added, removed) = diff
        .files
        .iter()
        .fold((0, 0), |(added, removed), file| (added + file.added.unwrap_or(0), removed + file.removed.unwrap_or(0)));
    let message = match diff.files.len() {
        0 => format!("{name} has no changes"),
        1 => format!("{name} changes 1 file, +{added} -{removed}"),
        files => format!("{name} changes {files} files, +{added} -{removed}"),
    };
    let done = Done::new(diff.warning.clone().unwrap_or(message), &diff)?;
    let Some(patch) = diff.patch.filter(|patch| !patch.is_empty()) else { return Ok(done) };
    Ok(done.with_file(editor, &editor.write_scratch(&name, "diff", &patch, Subject::Review(diff.worktree))?, None))
}

pub async fn commit(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let (_, worktree) = editor.resolve(arguments.parse()?).await?;
    let committed = editor.ask::<CommitWorktree>(arguments.parse()?).await?;
    Done::new(format!("Committed {:.8} on {}", committed.commit, worktree.label()), committed)
}

pub async fn sync(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let (_, worktree) = editor.resolve(arguments.parse()?).await?;
    let synced = editor.ask::<SyncWorktree>(arguments.parse()?).await?;
    let Some(first) = synced.conflicts.first() else {
        let undo = synced.undo_id.as_deref().map(|id| format!("; {}", undo_hint(id))).unwrap_or_default();
        return Done::new(format!("{} is up to date with {}{undo}", worktree.label(), synced.base), synced);
    };
    let files = synced.conflicts.join(", ");
    let message = format!("Resolve the conflicts with {} in {files} (reload if open), then merge", synced.base);
    Ok(Done::new(message, &synced)?.with_file(editor, &worktree.path.join(first), None))
}

pub async fn merge(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let merge = async {
        let (repo, worktree) = editor.resolve(arguments.parse()?).await?;
        let merged = editor.ask::<MergeWorktree>(arguments.parse()?).await?;
        leave_if_removed(editor, &worktree.path, &repo).await;
        let kept = if merged.removed { "" } else { ", and kept its worktree" };
        let (trashed, undo) = (trashed(&merged.ignored), undo_hint(&merged.undo_id));
        let reload = if editor.documents.lock().any_is_outdated(&repo) { "; reload the open files" } else { "" };
        Done::new(format!("Merged {} into {}{kept}{trashed}{reload}; {undo}", worktree.label(), merged.into), merged)
    };
    confirm(editor, "ramet.merge", arguments, |name, base| format!("merge {name} into {base}"), merge).await
}

pub async fn publish(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let publish = async {
        let (_, worktree) = editor.resolve(arguments.parse()?).await?;
        let published = editor.ask::<PublishWorktree>(arguments.parse()?).await?;
        let details = [&published.url, &published.compare_url, &published.notice].into_iter().flatten();
        let pushed = format!("Pushed {} to {}", worktree.label(), published.remote);
        Done::new(details.fold(pushed, |message, detail| format!("{message}; {detail}")), &published)
    };
    confirm(editor, "ramet.publish", arguments, |name, _| format!("publish {name}"), publish).await
}

pub async fn cleanup(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let (repo, worktree) = editor.resolve(arguments.parse()?).await?;
    let removed = editor.ask::<CleanupWorktree>(arguments.parse()?).await?;
    leave_if_removed(editor, &worktree.path, &repo).await;
    let branch = if removed.branch_deleted { "and its branch" } else { "but kept its branch" };
    let (trashed, undo) = (trashed(&removed.ignored), undo_hint(&removed.undo_id));
    Done::new(format!("Removed {} {branch}{trashed}; {undo}", worktree.label()), removed)
}

/// The daemon has named them too, but Helix shows only the last message.
fn trashed(ignored: &[String]) -> String {
    if ignored.is_empty() { String::new() } else { format!("; only the trash has {}", ignored.join(", ")) }
}

fn undo_hint(undo_id: &str) -> String {
    format!("ramet.undo {} takes it back", json!(undo_id))
}

/// Without a digest it only shows what would be approved. That file's code action then gives the digest.
pub async fn trust(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    if arguments.text("digest").is_some() {
        let trusted = editor.ask::<TrustProject>(arguments.parse()?).await?;
        editor.show_latest();
        return Done::new("Trusted .ramet.toml as it is now", trusted);
    }
    let settings = editor.ask::<GetConfig>(arguments.parse()?).await?;
    let (Some(repo), Some(digest), false) =
        (settings.repo_file.as_deref().and_then(Path::parent), &settings.digest, settings.untrusted.is_empty())
    else {
        return Done::new("Nothing in this repository waits for approval", ());
    };
    let content = format!("# This repository's .ramet.toml asks for:\n\n{}\n", settings.untrusted.join("\n"));
    let yes = Subject::Question {
        title: "Trust these lines of .ramet.toml".into(),
        command: "ramet.trust",
        arguments: vec![json!(digest), json!({ "repo": repo })],
    };
    let page = editor.write_scratch("trust", "toml", &content, yes)?;
    Ok(Done::new("Read these lines; their code action approves them", settings)?.with_file(editor, &page, None))
}
