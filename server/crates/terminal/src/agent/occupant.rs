//! Who has the terminal: a shell, an agent or some other program.

use std::sync::Arc;

use super::command_line::{base_name, is_interactive_shell};
use super::profile::{Agent, Profiles};

#[derive(Clone, Debug)]
pub(super) enum Occupant {
    /// The session's own shell.
    Shell,
    /// A command that the shell is running. A subshell or a shell started by hand is one too.
    Job {
        name: String,
        is_shell: bool,
    },
    Agent(Arc<Agent>),
    Unknown,
}

impl Occupant {
    pub fn of(command: &[String], is_root: bool, profiles: &Profiles) -> Self {
        let is_shell = is_interactive_shell(command);
        match profiles.recognise(command) {
            _ if is_shell && is_root => Self::Shell,
            Some(agent) if !is_shell => Self::Agent(agent.clone()),
            _ if is_root => Self::Unknown,
            _ => {
                let program = command.first().and_then(|first| first.split(' ').next());
                let name = program.and_then(|program| super::status::one_line(base_name(program)));
                Self::Job { name: name.unwrap_or_else(|| "a command".to_owned()), is_shell }
            }
        }
    }

    pub fn agent(&self) -> Option<&Arc<Agent>> {
        match self {
            Self::Agent(agent) => Some(agent),
            _ => None,
        }
    }

    pub fn is_shell(&self) -> bool {
        matches!(self, Self::Shell | Self::Job { is_shell: true, .. })
    }
}
