//! The commands that start, show and prompt agents.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

use ramet_protocol::{
    AddToQueue, Error, ErrorKind, ListAgents, ListBranches, ListWorktrees, MarkSeen, RepoParams, Result, ResumeParams,
    ResumeSession, SendParams, SendPrompt, Session, SessionRef, SessionState, StartTask,
};
use serde_json::json;

use super::Done;
use crate::{
    lsp::{
        arguments::Arguments,
        editor::Editor,
        sessions::{self, label},
    },
    tmux,
};

/// A prompt that went to a shell would be run as a command.
pub fn takes_prompts(session: &Session) -> bool {
    session.agent.is_some() && !matches!(session.state, SessionState::Exited | SessionState::Interrupted)
}

pub async fn installed_agents(editor: &Editor, repo: Option<PathBuf>) -> Result<Vec<String>> {
    let agents = editor.ask::<ListAgents>(RepoParams { repo }).await?.agents;
    Ok(agents.into_iter().filter(|agent| agent.installed).map(|agent| agent.name).collect())
}

pub async fn status(editor: &Editor) -> Result<Done> {
    let sessions = sessions::by_urgency(editor);
    let lines =
        sessions.iter().filter(|session| !session.closed || session.unseen).map(|session| match session.state {
            SessionState::Waiting => sessions::waiting(session),
            state => format!("{}: {}", label(session), format!("{state:?}").to_lowercase()),
        });
    let message = lines.reduce(|all, line| format!("{all} | {line}")).unwrap_or_else(|| "No session runs".into());
    Done::new(message, json!({ "sessions": sessions }))
}

pub async fn draft(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let repo = editor.ask::<ListWorktrees>(arguments.parse()?).await?.repo;
    let file = editor.scratch.lock().draft(arguments.text("text").unwrap_or_default(), repo);
    let file = file.map_err(Error::internal)?;
    let done =
        Done::new("Write the prompt and save it; its code actions start a task or send it", json!({ "file": file }));
    Ok(done?.with_file(editor, &file, Some(Default::default())))
}

/// Once a draft has reached an agent, the user goes back to where they were.
fn leave_draft(editor: &Editor, arguments: &Arguments) {
    if let Some(draft) = arguments.text("draft") {
        editor.scratch.lock().discard(Path::new(draft));
        editor.show_latest();
    }
}

/// The first words of a prompt, numbered if a branch has that name.
async fn branch_for(editor: &Editor, arguments: &Arguments, prompt: &str) -> Result<String> {
    let words: Vec<_> =
        prompt.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).take(4).collect();
    let stem = if words.is_empty() { "task".into() } else { format!("{:.48}", words.join("-").to_lowercase()) };
    let taken = editor.ask::<ListBranches>(arguments.parse()?).await?.branches;
    let mut name = stem.clone();
    for number in 2.. {
        // A configured prefix comes before the name.
        if !taken.iter().any(|branch| branch.name.ends_with(&name)) {
            break;
        }
        name = format!("{stem}-{number}");
    }
    Ok(name)
}

pub async fn task(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let Some(prompt) = arguments.text("prompt") else { return draft(editor, arguments).await };
    let mut params = arguments.clone();
    if arguments.text("branch").is_none() {
        params.0.insert("branch".into(), branch_for(editor, arguments, prompt).await?.into());
    }
    if !arguments.0.contains_key("agents") {
        let agents = match arguments.text("agent") {
            Some(agent) => vec![agent.to_owned()],
            None => installed_agents(editor, arguments.repo()).await?,
        };
        if agents.len() != 1 {
            let usage = r#"name the agent: ramet.task "PROMPT" "BRANCH" "AGENT""#;
            return Err(Error::invalid_params(format!("{usage}; installed: [{}]", agents.join(", "))));
        }
        params.0.insert("agents".into(), agents.into());
    }
    let started = editor.ask::<StartTask>(params.parse()?).await?;
    leave_draft(editor, arguments);
    let labels: Vec<_> = started.tasks.iter().map(|task| label(&task.session)).collect();
    Done::new(format!("Started {}", labels.join(", ")), started)
}

async fn submit(editor: &Editor, arguments: &Arguments, ids: Vec<String>) -> Result<Done> {
    let text = arguments.text("text").ok_or_else(|| Error::invalid_params("give the prompt as the last argument"))?;
    let sent = editor.ask::<SendPrompt>(SendParams { ids, text: text.into() }).await?;
    leave_draft(editor, arguments);
    let sessions = sessions::by_urgency(editor);
    let labels: Vec<_> = sessions.iter().filter(|session| sent.turns.contains_key(&session.id)).map(label).collect();
    Done::new(format!("Sent the prompt to {}", labels.join(", ")), sent)
}

pub async fn send(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    submit(editor, arguments, vec![arguments.parse::<SessionRef>()?.id]).await
}

pub async fn broadcast(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let repo = Some(editor.ask::<ListWorktrees>(arguments.parse()?).await?.repo);
    let agents =
        sessions::by_urgency(editor).into_iter().filter(|session| takes_prompts(session) && session.repo == repo);
    let ids: Vec<_> = agents.map(|session| session.id).collect();
    if ids.is_empty() {
        return Err(Error::refused(
            ErrorKind::NotFound,
            "no agent runs in this repository",
            "Start one with ramet.task.",
        ));
    }
    submit(editor, arguments, ids).await
}

pub async fn queue(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let queued = editor.ask::<AddToQueue>(arguments.parse()?).await?;
    leave_draft(editor, arguments);
    Done::new("Queued the prompt", queued)
}

/// LSP has no terminals. Inside tmux the session opens in a new pane; elsewhere the user is told what to run.
pub async fn open(editor: &Editor, arguments: &Arguments) -> Result<Done> {
    let id = match arguments.text("id") {
        Some(id) => id.to_owned(),
        None => {
            let none = || Error::refused(ErrorKind::NotFound, "there is no session", "Start one with ramet.task.");
            sessions::by_urgency(editor).into_iter().next().ok_or_else(none)?.id
        }
    };
    let mut session = editor.ask::<MarkSeen>(SessionRef { id: id.clone() }).await?;
    if session.state == SessionState::Interrupted {
        session = editor.ask::<ResumeSession>(ResumeParams { id, keep_access: None }).await?;
    }
    let environment = editor.client().environment();
    let command = format!("`ramet attach {}`", session.id);
    if !tmux::is_around(environment) {
        return Done::new(format!("Run {command} in a terminal to open {}", label(&session)), session);
    }
    // A pane gets the tmux server's environment, which may lead to another daemon.
    let mut home = OsString::from("RAMET_HOME=");
    home.push(editor.connection.service.home.chosen.clone().unwrap_or_default());
    // After an upgrade the daemon's own program is gone.
    let program = env::current_exe().ok().filter(|program| program.exists()).unwrap_or_else(|| "ramet".into());
    let attach = ["env".as_ref(), home.as_os_str(), program.as_os_str(), "attach".as_ref(), session.id.as_ref()];
    tmux::open(environment, &attach).await.map_err(|error| {
        let cause = format!("tmux cannot open a pane: {error}");
        Error::refused(ErrorKind::SpawnFailed, cause, format!("Run {command} in a terminal."))
    })?;
    Done::new(format!("Opened {}", label(&session)), session)
}
