//! The environment that a session's program gets.

use ramet_protocol::SESSION_VARIABLE;
use ramet_terminal::AGENT_VARIABLE;

use crate::{call::Call, environment::Environment, state::sessions::SessionRecord};

/// They describe the terminal or the session that the client runs in, which is not the one that the program gets.
const OUTER_VARIABLES: &[&str] = &[
    "ALACRITTY_WINDOW_ID",
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_PID",
    "COLUMNS",
    "INSIDE_EMACS",
    "ITERM_SESSION_ID",
    "KITTY_WINDOW_ID",
    "LC_TERMINAL",
    "LINES",
    "OLDPWD",
    "OSC7577_TOKEN",
    AGENT_VARIABLE,
    "RAMET_BRANCH",
    "RAMET_PORT",
    "RAMET_REPO",
    "RAMET_WORKTREE",
    "STY",
    "TERMCAP",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "TERM_SESSION_ID",
    "TMUX",
    "TMUX_PANE",
    "VTE_VERSION",
    "WEZTERM_PANE",
    "WT_SESSION",
    "ZELLIJ",
    "ZELLIJ_PANE_ID",
];

/// The session that the caller itself runs inside.
pub fn own_session(call: &Call) -> Option<String> {
    Some(call.client.environment().get(SESSION_VARIABLE)?.to_str()?.to_owned())
}

/// The caller's environment, made to describe this session.
pub fn for_session(call: &Call, record: &SessionRecord) -> Environment {
    let mut environment = call.client.environment().clone();
    OUTER_VARIABLES.iter().for_each(|name| environment.remove(name));
    environment.set("TERM", "xterm-256color");
    environment.set("COLORTERM", "truecolor");
    environment.set("PWD", &record.cwd);
    environment.set(SESSION_VARIABLE, &record.id);
    let place = [("RAMET_REPO", &record.repo), ("RAMET_WORKTREE", &record.worktree)];
    for (name, path) in place.into_iter().filter_map(|(name, path)| Some((name, path.as_ref()?))) {
        environment.set(name, path);
    }
    if let Some(port) = record
        .repo
        .as_ref()
        .zip(record.worktree.as_ref())
        .and_then(|(repo, worktree)| call.service.repos.port(repo, worktree))
    {
        environment.set("RAMET_PORT", port.to_string());
    }
    if let Some(agent) = &record.agent {
        environment.set(AGENT_VARIABLE, agent);
    }
    if let Some(branch) = &record.branch {
        environment.set("RAMET_BRANCH", branch);
    }
    environment
}
