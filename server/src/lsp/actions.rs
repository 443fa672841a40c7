//! Code actions: a menu of the commands that make sense now, the most pressing first.

use std::path::{Path, PathBuf};

use lsp_types::{Command, Range, Url};
use ramet_protocol::{
    ErrorKind, GetConfig, ListHistory, ListWorktrees, RepoParams, Result, Session, SessionState, Worktree,
};
use serde_json::{Value, json};

use super::{
    arguments::Refused,
    commands,
    documents::{Document, Removed},
    editor::Editor,
    scratch::Subject,
    sessions::{self, label},
    text,
};
use crate::workflows::worktrees::CHOICE_HINT;

#[derive(Default)]
struct Menu(Vec<Command>);

impl Menu {
    fn add(&mut self, title: impl Into<String>, command: &str, arguments: impl Into<Vec<Value>>) {
        let title = title.into().replace(char::is_control, " ");
        let command = Command::new(title, command.into(), Some(arguments.into()));
        if !self.0.contains(&command) {
            self.0.push(command);
        }
    }
}

pub async fn offer(editor: &Editor, uri: &Url, range: Range) -> Vec<Command> {
    editor.edit_documents(|documents| documents.visit(uri, Some(range)));
    let text = editor.documents.lock().get(uri).map(|document| document.text.clone());
    let mut menu = Menu::default();
    let Some(document) = Document::new(uri, text.unwrap_or_default()) else { return menu.0 };
    let subject = editor.scratch.lock().subject(&document.path);
    let removal = editor.documents.lock().removal_of(&document).cloned();
    let here = match (&subject, &removal) {
        (Some(Subject::Review(worktree)), _) => Some(worktree.clone()),
        (_, Some(removal)) => Some(removal.main_checkout.clone()),
        _ => document.worktree.clone(),
    };
    let refused = refused_in(editor, here.clone()).await;
    if let Some(refused) = &refused {
        ways_forward(&mut menu, refused);
    }
    if let Some(removal) = &removal {
        for_leftover(&mut menu, removal, &document.path);
    }
    if let Some(worktree) = &*editor.needs_set_up.lock() {
        menu.add(format!("Set up {} again", commands::name(worktree)), "ramet.setUp", [json!(worktree.path)]);
    }
    // Outside a repository there is nothing to offer, which is no error.
    let _ = match subject {
        Some(Subject::Prompt(repo)) => for_prompt(&mut menu, editor, repo, &document).await,
        Some(Subject::Review(_)) => for_worktrees(&mut menu, editor, here, None).await,
        Some(Subject::Question { title, command, arguments }) => {
            menu.add(title, command, arguments);
            Ok(())
        }
        None => for_worktrees(&mut menu, editor, here, quote(&document, range)).await,
    };
    if let Some(refused) = &refused {
        force(&mut menu, refused);
    }
    menu.0
}

/// The last refusal, unless `folder` is in another repository, where its branch's name could be another task's.
async fn refused_in(editor: &Editor, folder: Option<PathBuf>) -> Option<Refused> {
    let refused = editor.refused.lock().clone()?;
    if folder.is_some()
        && let Ok(here) = editor.main_checkout(folder).await
        && refused.repo.as_ref().is_some_and(|repo| *repo != here)
    {
        return None;
    }
    Some(refused)
}

fn for_leftover(menu: &mut Menu, removal: &Removed, file: &Path) {
    let options = json!({ "repo": removal.main_checkout });
    if removal.counterpart(file).is_file() {
        menu.add(
            "Go to this file in the main checkout",
            "ramet.switch",
            [json!(removal.main_checkout), options.clone()],
        );
    }
    menu.add(format!("Undo: {}", removal.summary), "ramet.undo", [json!(removal.undo_id), options]);
}

fn ways_forward(menu: &mut Menu, refused: &Refused) {
    let Refused { command, arguments, refusal, repo } = refused;
    if let Some(undo_id) = &refusal.undo_id {
        menu.add("Restore its files into a new folder", "ramet.restore", [json!(undo_id), json!({ "repo": repo })]);
    }
    let again = |options: Value| [json!(arguments.0), options];
    let paths = refusal.paths.clone().unwrap_or_default();
    match refusal.kind {
        ErrorKind::Untrusted if refusal.hint == CHOICE_HINT => {
            menu.add("Check it out without hooks and copied files", command, again(json!({ "trust": false })));
            menu.add("Trust its code and check it out", command, again(json!({ "trust": true })));
        }
        ErrorKind::Untrusted => {
            menu.add("See what .ramet.toml asks for", "ramet.trust", [json!({ "repo": arguments.repo() })])
        }
        ErrorKind::Conflict if *command == "ramet.merge" => {
            menu.add(
                format!("Sync, to resolve the conflicts in {}", paths.join(", ")),
                "ramet.sync",
                again(json!({ "confirmed": null })),
            );
        }
        ErrorKind::NeedsReview => {
            menu.add(
                format!("Include {} and {}", paths.join(", "), what_was(refused)),
                command,
                again(json!({ "include": paths })),
            );
        }
        ErrorKind::Busy if *command == "ramet.send" => {
            menu.add("Queue the prompt instead", "ramet.queue", [json!(arguments.0)])
        }
        _ => {}
    }
}

/// It comes last, since editors preselect the first action.
fn force(menu: &mut Menu, refused: &Refused) {
    let Refused { command, arguments, refusal, .. } = refused;
    if let Some(waive) = &refusal.waive {
        menu.add(
            format!("Force: {} all the same", what_was(refused)),
            command,
            [json!(arguments.0), json!({ "waive": waive })],
        );
    }
}

/// Such as "merge feature/login".
fn what_was(Refused { command, arguments, .. }: &Refused) -> String {
    let name = arguments.text("branch").or(arguments.text("path")).unwrap_or_default();
    format!("{} {name}", command.trim_start_matches("ramet."))
}

/// The selection with its file and lines, to start a prompt with. Helix always selects at least a character.
fn quote(document: &Document, range: Range) -> Option<String> {
    let selected = document.text[text::span(&document.text, range)].trim_end();
    let (first, file) = (range.start.line as usize + 1, document.relative_path()?.display());
    let last = first + selected.lines().count().saturating_sub(1);
    (selected.trim_start().chars().count() > 1).then(|| format!("\n\n{file}:{first}-{last}\n```\n{selected}\n```\n"))
}

fn is_busy(session: &Session) -> bool {
    matches!(session.state, SessionState::Working | SessionState::Waiting)
}

async fn for_prompt(menu: &mut Menu, editor: &Editor, repo: Option<PathBuf>, draft: &Document) -> Result<()> {
    let prompt = draft.text.trim();
    if prompt.is_empty() {
        return Ok(());
    }
    let folder = repo.or_else(|| editor.documents.lock().latest_worktree());
    let repo = editor.main_checkout(folder).await?;
    let options = json!({ "repo": repo, "draft": draft.path });
    for agent in commands::installed_agents(editor, Some(repo.clone())).await? {
        let arguments = [json!(prompt), Value::Null, json!(agent), options.clone()];
        menu.add(format!("Start a task with {agent}"), "ramet.task", arguments);
    }
    let mut agents = sessions::by_urgency(editor);
    agents.retain(|session| commands::takes_prompts(session) && session.repo.as_ref() == Some(&repo));
    for session in &agents {
        let (verb, command) = if is_busy(session) { ("Queue for", "ramet.queue") } else { ("Send to", "ramet.send") };
        menu.add(format!("{verb} {}", label(session)), command, [json!(session.id), json!(prompt), options.clone()]);
    }
    if agents.len() > 1 {
        menu.add(format!("Broadcast to all {} agents", agents.len()), "ramet.broadcast", [json!(prompt), options]);
    }
    Ok(())
}

async fn for_worktrees(menu: &mut Menu, editor: &Editor, here: Option<PathBuf>, quote: Option<String>) -> Result<()> {
    let sessions = sessions::by_urgency(editor);
    let open = |menu: &mut Menu, session: &Session| {
        let state = format!("{:?}", session.state).to_lowercase();
        menu.add(format!("Open {} ({state})", label(session)), "ramet.open", [json!(session.id)]);
    };
    sessions.iter().filter(|session| session.state == SessionState::Waiting).for_each(|session| open(menu, session));

    let params = RepoParams { repo: here.clone() };
    let (list, settings, history) = tokio::join!(
        editor.ask::<ListWorktrees>(params.clone()),
        editor.ask::<GetConfig>(params.clone()),
        editor.ask::<ListHistory>(params),
    );
    let mut list = list?;
    let options = json!({ "repo": list.repo });
    let publishes = settings.is_ok_and(|settings| json!(settings.values)["worktree"]["finish"] == "publish");
    let is_here = |worktree: &Worktree| here.as_ref().map_or(worktree.is_current, |here| *here == worktree.path);
    let has_news =
        |path: &Path| sessions.iter().any(|session| session.unseen && session.worktree.as_deref() == Some(path));
    list.worktrees.sort_by_key(|worktree| (!is_here(worktree), !has_news(&worktree.path)));

    let title = if quote.is_some() { "Write a prompt about the selection" } else { "Write a prompt or start a task" };
    menu.add(title, "ramet.prompt", [json!(quote), options.clone()]);
    for worktree in &list.worktrees {
        let own: Vec<_> = sessions.iter().filter(|session| session.worktree.as_ref() == Some(&worktree.path)).collect();
        let name = commands::name(worktree);
        let mut offer = |title: String, command| menu.add(title, command, [json!(name), options.clone()]);
        let is_task = !worktree.is_main && name != list.default_branch;
        let is_intact = worktree.broken != Some(true);
        let has_work = is_intact && (worktree.dirty || worktree.ahead > 0);
        let base = worktree.base.as_ref().unwrap_or(&list.default_branch);
        if is_task && has_work {
            let caveat = worktree.unrelated.as_ref().map(|words| format!(" ({words})")).unwrap_or_default();
            offer(format!("Review {name}{caveat}"), "ramet.review");
        }
        if is_task && !own.iter().copied().any(is_busy) {
            match (has_work, publishes) {
                (true, true) => offer(format!("Publish {name}"), "ramet.publish"),
                (true, false) => offer(format!("Merge {name} into {base}"), "ramet.merge"),
                (false, _) => offer(format!("Clean up {name}"), "ramet.cleanup"),
            }
            if is_here(worktree) && worktree.behind > 0 && worktree.unrelated.is_none() {
                offer(format!("Sync {name} with {base}"), "ramet.sync");
            }
        }
        if is_intact && !(is_here(worktree) && worktree.is_current) {
            offer(format!("Switch to {name}"), "ramet.switch");
        }
        own.into_iter().filter(|session| !session.closed).for_each(|session| open(menu, session));
    }
    if let Some(last) = history?.operations.into_iter().find(|operation| !operation.undone) {
        menu.add(format!("Undo: {}", last.summary), "ramet.undo", [json!(last.undo_id), options]);
    }
    Ok(())
}
