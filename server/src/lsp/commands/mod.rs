//! `workspace/executeCommand`: each command asks one or two custom methods, and says in one line what came of it.

mod agents;
mod confirmation;
mod undo;
mod worktrees;

use std::path::Path;

use futures_util::{FutureExt, future::BoxFuture};
use lsp_types::{MessageType, Range};
use ramet_protocol::{Error, Result};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    arguments::{Arguments, Refused},
    editor::Editor,
};

pub use agents::{installed_agents, takes_prompts};
pub use worktrees::name;

type Handler = for<'a> fn(&'a Editor, &'a Arguments) -> BoxFuture<'a, Result<Done>>;

/// A command's name, the params that its arguments stand for, and its handler.
const COMMANDS: &[(&str, &[&str], Handler)] = &[
    ("ramet.status", &[], |editor, _| agents::status(editor).boxed()),
    ("ramet.prompt", &["text"], |editor, arguments| agents::draft(editor, arguments).boxed()),
    ("ramet.task", &["prompt", "branch", "agent"], |editor, arguments| agents::task(editor, arguments).boxed()),
    ("ramet.open", &["id"], |editor, arguments| agents::open(editor, arguments).boxed()),
    ("ramet.send", &["id", "text"], |editor, arguments| agents::send(editor, arguments).boxed()),
    ("ramet.queue", &["id", "text"], |editor, arguments| agents::queue(editor, arguments).boxed()),
    ("ramet.broadcast", &["text"], |editor, arguments| agents::broadcast(editor, arguments).boxed()),
    ("ramet.new", &["branch", "base"], |editor, arguments| worktrees::new(editor, arguments).boxed()),
    ("ramet.switch", &["branch"], |editor, arguments| worktrees::switch(editor, arguments).boxed()),
    ("ramet.review", &["branch"], |editor, arguments| worktrees::review(editor, arguments).boxed()),
    ("ramet.commit", &["branch", "message"], |editor, arguments| worktrees::commit(editor, arguments).boxed()),
    ("ramet.sync", &["branch"], |editor, arguments| worktrees::sync(editor, arguments).boxed()),
    ("ramet.merge", &["branch", "message"], |editor, arguments| worktrees::merge(editor, arguments).boxed()),
    ("ramet.publish", &["branch", "message"], |editor, arguments| worktrees::publish(editor, arguments).boxed()),
    ("ramet.cleanup", &["branch"], |editor, arguments| worktrees::cleanup(editor, arguments).boxed()),
    ("ramet.undo", &["undoId"], |editor, arguments| undo::undo(editor, arguments).boxed()),
    ("ramet.restore", &["undoId", "to"], |editor, arguments| undo::restore(editor, arguments).boxed()),
    ("ramet.setUp", &["branch"], |editor, arguments| undo::set_up(editor, arguments).boxed()),
    ("ramet.trust", &["digest"], |editor, arguments| worktrees::trust(editor, arguments).boxed()),
];

pub struct Done {
    message: String,
    result: Value,
}

impl Done {
    fn new(message: impl Into<String>, result: impl Serialize) -> Result<Self> {
        Ok(Self { message: message.into(), result: json!(result) })
    }

    /// Opens the file that the message is about, or names it if the editor cannot be asked to.
    fn with_file(mut self, editor: &Editor, file: &Path, selection: Option<Range>) -> Self {
        editor.show_file(file, selection);
        if !editor.supports().show_document {
            self.message += &format!("; open {}", file.display());
        }
        self
    }
}

pub fn names() -> Vec<String> {
    COMMANDS.iter().map(|(name, ..)| name.to_string()).collect()
}

/// Helix shows no error reply, so an error is a message too.
pub async fn execute(editor: &Editor, name: &str, values: Vec<Value>) -> Result<Value> {
    editor.client().last_ended.lock().take();
    let outcome = run(editor, name, values).await;
    // Helix also shows only the latest message, so the outcome repeats what was ended.
    let ended = editor.client().last_ended.lock().take();
    let with_ended = |text: &str| match &ended {
        Some(ended) => format!("{}. {ended}", text.trim_end_matches('.')),
        None => text.to_owned(),
    };
    match &outcome {
        Ok(done) => editor.client().show(MessageType::INFO, &with_ended(&done.message)),
        Err(error) => editor.client().show(MessageType::ERROR, &with_ended(&describe(error))),
    }
    outcome.map(|done| done.result)
}

async fn run(editor: &Editor, name: &str, values: Vec<Value>) -> Result<Done> {
    let unknown = || Error::invalid_params(format!("there is no command {name}; ramet has {}", names().join(", ")));
    let (command, names, handler) = COMMANDS.iter().find(|(command, ..)| *command == name).ok_or_else(unknown)?;
    let mut arguments = Arguments::new(command, names, values)?;
    if let Some(worktree) = editor.stand_in_for_root() {
        arguments.0.entry("repo").or_insert(json!(worktree));
    }
    if names.first() == Some(&"branch") && *command != "ramet.new" {
        worktrees::name_the_current(editor, &mut arguments).await?;
    }
    editor.needs_set_up.lock().take();
    let outcome = handler(editor, &arguments).await;
    let refusal = outcome.as_ref().err().and_then(|error| error.data.as_deref().cloned());
    let mut refused = None;
    if let Some(refusal) = refusal {
        let repo = editor.main_checkout(arguments.repo()).await.ok();
        refused = Some(Refused { command, arguments, refusal, repo });
    }
    *editor.refused.lock() = refused;
    outcome
}

fn describe(error: &Error) -> String {
    let Some(refusal) = &error.data else { return error.message.clone() };
    let unnamed: Vec<_> =
        refusal.paths.iter().flatten().filter(|path| !error.message.contains(*path)).cloned().collect();
    let files = if unnamed.is_empty() { String::new() } else { format!(" ({})", unnamed.join(", ")) };
    format!("{}{files}. {}", error.message.trim_end().trim_end_matches('.'), refusal.hint)
}
