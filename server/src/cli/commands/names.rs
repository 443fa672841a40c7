//! Arguments that many commands share: a worktree, a session, a text.

use std::{io, path::Path};

use ramet_protocol::{SessionRef, Target};

use crate::cli::{complete, failure::Result, invocation::Invocation};

#[derive(clap::Args)]
pub struct WorktreeName {
    /// The worktree's branch, or its folder starting with `/` or `.` [default: the current worktree]
    #[arg(value_name = "BRANCH", add = complete::worktrees())]
    pub name: Option<String>,
}

impl WorktreeName {
    pub fn target(&self, cli: &Invocation) -> Target {
        let here = cli.folder.as_deref().unwrap_or(Path::new("/"));
        match &self.name {
            // No branch name starts that way.
            Some(folder) if folder.starts_with(['/', '.']) => {
                Target { path: Some(here.join(folder)), ..Target::default() }
            }
            Some(branch) => Target { branch: Some(branch.clone()), ..Target::default() },
            None => {
                let checkout = here.ancestors().find(|folder| folder.join(".git").exists());
                Target { path: checkout.map(Path::to_owned), ..Target::default() }
            }
        }
    }

    /// For a sentence.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or("this worktree")
    }

    /// The arguments that run `command` on the same worktree.
    pub fn with<'a>(&'a self, command: &'a str) -> impl Iterator<Item = &'a str> {
        [command].into_iter().chain(self.name.as_deref())
    }
}

#[derive(clap::Args)]
pub struct SessionName {
    /// The session's id or name, or its branch where that is unambiguous
    #[arg(value_name = "SESSION", add = complete::sessions())]
    pub id: String,
}

impl SessionName {
    pub fn reference(&self) -> SessionRef {
        SessionRef { id: self.id.clone() }
    }
}

/// The text itself, or standard input for `-`.
pub fn text_or_stdin(text: String) -> Result<String> {
    if text != "-" {
        return Ok(text);
    }
    let input = io::read_to_string(io::stdin())?;
    Ok(input.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim_end_matches('\n').to_owned())
}
