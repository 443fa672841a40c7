//! Agent profiles: the built-in ones, and the user's on top of them.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use serde::{Deserialize, Serialize};

use super::command_line::program_names;
use super::rules::{Pattern, Rule};

/// Declares [`Profile`], in which every field is optional and overrides the same field of another.
macro_rules! profile {
    ($($(#[$doc:meta])* $field:ident: $type:ty,)*) => {
        /// One `[agents.NAME]` table.
        #[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
        #[serde(rename_all = "kebab-case", deny_unknown_fields)]
        pub struct Profile {
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$type>,)*
        }

        impl Profile {
            fn over(&self, base: &Self) -> Self {
                Self { $($field: self.$field.as_ref().or(base.$field.as_ref()).cloned(),)* }
            }
        }
    };
}

profile! {
    /// The built-in profile that fills in what this one leaves out. By default, the one whose program `command` runs.
    extends: String,
    command: Vec<String>,
    env: BTreeMap<String, String>,
    /// Added to `command` whenever it runs in a terminal.
    terminal_args: Vec<String>,
    /// Pass the first prompt, as `{prompt}`. Without them it is typed.
    prompt_args: Vec<String>,
    /// Give a new conversation its `{id}`.
    new_args: Vec<String>,
    /// Continue conversation `{id}`.
    resume_args: Vec<String>,
    /// Continue the folder's last conversation, when no id is known.
    continue_args: Vec<String>,
    /// Prints the agent's conversations as JSON, latest first, each with `id` and `directory` or `cwd`; or
    /// this folder's ids as JSON strings. `{program}` is the first word of `command`.
    list_command: Vec<String>,
    /// Answer the prompt on stdin and exit, with tools off.
    print_args: Vec<String>,
    print_env: BTreeMap<String, String>,
    /// The content of a temporary `.toml` file that `print-args` name as `{file}`.
    print_file: String,
    /// Captures the conversation id from the resume command that the agent announces, or prints as it exits.
    conversation: Pattern,
    /// The first that applies gives the state.
    rules: Vec<Rule>,
    /// Captures from the screen what a dialog asks.
    question: Pattern,
    /// The screen after a turn that failed.
    failed: Pattern,
    /// The screen after a turn that was interrupted or rejected.
    cancelled: Pattern,
    /// The text before the cursor when the input holds something.
    draft: Pattern,
    /// How long the agent may look idle after Enter before it shows that it is working.
    start_ms: u32,
    /// How long a silence ends a turn when nothing else says so.
    quiet_ms: u32,
}

struct BuiltIn {
    name: &'static str,
    /// The npm or PyPI package, which is what the command line shows under an interpreter.
    package: &'static str,
    /// Parsed on first use, since compiling every agent's patterns would slow the daemon's start.
    profile: LazyLock<Profile>,
}

macro_rules! built_in {
    ($name:literal, $package:literal) => {
        BuiltIn {
            name: $name,
            package: $package,
            profile: LazyLock::new(|| parse(include_str!(concat!("profiles/", $name, ".toml")))),
        }
    };
}

static BUILT_IN: [BuiltIn; 6] = [
    built_in!("claude", "claude-code"),
    built_in!("codex", "codex"),
    built_in!("gemini", "gemini-cli"),
    built_in!("opencode", "opencode-ai"),
    built_in!("pi", "pi-coding-agent"),
    built_in!("aider", "aider-chat"),
];

/// The rules for programs that have no profile.
pub(super) static ANY_PROGRAM: LazyLock<Profile> = LazyLock::new(|| parse(include_str!("profiles/any.toml")));

fn parse(text: &str) -> Profile {
    toml::from_str(text).expect("built-in profiles are valid")
}

impl BuiltIn {
    fn named(name: &str) -> Option<&'static Self> {
        BUILT_IN.iter().find(|built_in| built_in.name == name)
    }

    fn run_by(command: &[String]) -> Option<&'static Self> {
        let names = program_names(command);
        BUILT_IN.iter().find(|built_in| names.contains(&built_in.name) || names.contains(&built_in.package))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("agents.{agent}.{key}: {problem}")]
pub struct ProfileError {
    pub agent: String,
    pub key: &'static str,
    pub problem: String,
}

/// A named profile, ready to use.
pub struct Agent {
    name: String,
    own: Profile,
    base: Option<&'static BuiltIn>,
    merged: OnceLock<Profile>,
}

impl Agent {
    fn new(name: &str, own: Profile) -> Result<Self, ProfileError> {
        let fault = |key, problem: &str| ProfileError { agent: name.to_owned(), key, problem: problem.to_owned() };
        let base = match &own.extends {
            Some(base) => Some(BuiltIn::named(base).ok_or_else(|| fault("extends", "names no built-in agent"))?),
            None => BuiltIn::named(name).or_else(|| BuiltIn::run_by(own.command.as_deref()?)),
        };
        if own.command.as_ref().map_or(base.is_none(), Vec::is_empty) {
            return Err(fault("command", "is needed, such as [\"my-agent\", \"--fast\"]"));
        }
        let templates = [
            ("prompt-args", &own.prompt_args, "{prompt}"),
            ("new-args", &own.new_args, "{id}"),
            ("resume-args", &own.resume_args, "{id}"),
        ];
        for (key, args, placeholder) in templates {
            if args.as_ref().is_some_and(|args| !args.is_empty() && !args.iter().any(|a| a.contains(placeholder))) {
                return Err(fault(key, &format!("must hold {placeholder}, or be empty")));
            }
        }
        Ok(Self { name: name.to_owned(), own, base, merged: OnceLock::new() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_built_in(&self) -> bool {
        BuiltIn::named(&self.name).is_some()
    }

    /// The command that starts it, never empty.
    pub fn command(&self) -> &[String] {
        self.profile().command.as_deref().unwrap_or_default()
    }

    pub(super) fn profile(&self) -> &Profile {
        self.merged.get_or_init(|| self.base.map_or_else(|| self.own.clone(), |base| self.own.over(&base.profile)))
    }
}

impl std::fmt::Debug for Agent {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}

/// Every agent that can be named: the built-in ones, then the user's.
#[derive(Debug)]
pub struct Profiles(Vec<Arc<Agent>>);

impl Profiles {
    pub fn new(configured: &BTreeMap<String, Profile>) -> Result<Self, ProfileError> {
        let added = configured.keys().map(String::as_str).filter(|name| BuiltIn::named(name).is_none());
        let names = BUILT_IN.iter().map(|built_in| built_in.name).chain(added);
        let agent = |name| Agent::new(name, configured.get(name).cloned().unwrap_or_default()).map(Arc::new);
        names.map(agent).collect::<Result<_, _>>().map(Self)
    }

    pub fn get(&self, name: &str) -> Option<&Agent> {
        self.shared(name).map(Arc::as_ref)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Agent> {
        self.0.iter().map(Arc::as_ref)
    }

    pub(super) fn shared(&self, name: &str) -> Option<&Arc<Agent>> {
        self.0.iter().find(|agent| agent.name == name)
    }

    /// The agent that a command line runs.
    pub(super) fn recognise(&self, command: &[String]) -> Option<&Arc<Agent>> {
        if let Some(built_in) = BuiltIn::run_by(command) {
            return self.shared(built_in.name);
        }
        let running = *program_names(command).first()?;
        let runs = |own: &[String]| program_names(own).first() == Some(&running);
        self.0.iter().find(|agent| agent.own.command.as_deref().is_some_and(runs))
    }
}

impl Default for Profiles {
    fn default() -> Self {
        Self::new(&BTreeMap::new()).expect("built-in profiles are valid")
    }
}
