//! Who has the terminal: a shell, an agent or some other program.

use std::sync::Arc;

use super::profile::{Agent, Profiles};

const SHELLS: &[&str] =
    &["sh", "ash", "bash", "dash", "zsh", "fish", "ksh", "mksh", "csh", "tcsh", "nu", "elvish", "xonsh", "pwsh"];
/// Programs that run the one named in their arguments.
const RUNNERS: &[&str] = &["env", "node", "bun", "bunx", "deno", "npm", "npx", "pnpm", "python", "uv", "uvx", "pipx"];
const RUNNER_VERBS: &[&str] = &["exec", "run", "dlx", "tool"];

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

fn is_interactive_shell(command: &[String]) -> bool {
    let Some((program, args)) = command.split_first() else { return false };
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--rcfile" | "--init-file" | "--init-command" | "-C" | "-o" | "+o" | "-O" => drop(args.next()),
            "--command" => return false,
            long if long.starts_with("--") => {}
            short if short.starts_with(['-', '+']) && !short.contains('c') => {}
            _ => return false,
        }
    }
    SHELLS.contains(&base_name(program).trim_start_matches('-'))
}

/// What a command line runs, looking through interpreters: the program's name, then its npm package if it is in one.
pub(super) fn program_names(command: &[String]) -> Vec<&str> {
    // A program that sets its process title leaves all its words in the first argument.
    let titled = command.first().filter(|first| !first.starts_with('/'));
    let first_words = titled.into_iter().flat_map(|first| first.split(' '));
    let mut words = first_words.chain(command.iter().skip(usize::from(titled.is_some())).map(String::as_str));
    let mut after_runner = false;
    let program = words.find(|word| {
        let name = base_name(word).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').to_ascii_lowercase();
        let is_runner = RUNNERS.contains(&name.as_str()) || SHELLS.contains(&name.as_str());
        let is_option = word.is_empty() || word.starts_with('-') || word.contains('=') || RUNNER_VERBS.contains(word);
        let skip = is_runner || (after_runner && is_option);
        after_runner |= is_runner;
        !skip
    });
    let Some(program) = program else { return Vec::new() };
    let name = base_name(program).split('@').next().unwrap_or_default();
    let in_package = program.rsplit_once("node_modules/").map(|(_, path)| path.split('/'));
    let package = in_package.and_then(|mut parts| parts.find(|part| !part.starts_with('@')));
    std::iter::once(name.trim_end_matches(".exe")).chain(package).collect()
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
