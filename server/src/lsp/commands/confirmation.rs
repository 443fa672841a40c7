//! Before a merge or a publish, a page lists what it would take. That page's code action is the user's yes.

use ramet_protocol::{MergePreview, PreviewMerge, Result};
use serde_json::{Value, json};

use super::Done;
use crate::lsp::{arguments::Arguments, editor::Editor, scratch::Subject};

/// Opens the page, unless `command` may go on: the editor can show none, or the user has seen every new file.
/// `action` words the command, given the worktree's name and its base.
pub async fn ask(
    editor: &Editor,
    command: &'static str,
    arguments: &Arguments,
    action: impl FnOnce(&str, &str) -> String,
) -> Result<Option<Done>> {
    let confirmed = arguments.0.get("confirmed");
    if editor.shows_documents.get() != Some(&true) || confirmed == Some(&json!(true)) {
        return Ok(None);
    }
    let preview = editor.ask::<PreviewMerge>(arguments.parse()?).await?;
    if let Some(seen) = confirmed.and_then(Value::as_array)
        && preview.new_files.iter().all(|path| seen.iter().any(|seen| seen == path))
    {
        editor.show_latest();
        return Ok(None);
    }
    let name = preview.branch.clone().unwrap_or_else(|| preview.path.display().to_string());
    let action = action(&name, &preview.into);
    let yes = Subject::Question {
        title: format!("Yes, {action}"),
        command,
        arguments: vec![json!(arguments.0), json!({ "confirmed": preview.new_files })],
    };
    editor.show_scratch(&name, "diff", &page(&action, &preview), yes)?;
    Done::new(format!("Nothing is done yet; this page's code action will {action}"), preview).map(Some)
}

fn page(action: &str, preview: &MergePreview) -> String {
    let changes = preview.files.iter().map(|file| match (file.added, file.removed) {
        (Some(added), Some(removed)) => format!("{}  +{added} -{removed}", file.path),
        _ => format!("{}  binary", file.path),
    });
    let uncommitted = if preview.dirty { ", and uncommitted work that is committed first" } else { "" };
    let mut page =
        format!("# To {action}, pick this page's code action.\n# Commits: {}{uncommitted}\n", preview.commits);
    for (heading, mark, lines) in [
        ("New files to commit", '+', preview.new_files.clone()),
        ("Conflicts with the base", '-', preview.conflicts.clone()),
        ("Changes", ' ', changes.collect()),
    ] {
        if !lines.is_empty() {
            page += &format!("\n# {heading}:\n");
            page.extend(lines.iter().map(|line| format!("{mark} {}\n", line.replace(char::is_control, " "))));
        }
    }
    page
}
