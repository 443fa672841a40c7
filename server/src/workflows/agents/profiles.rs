//! Which agents can be named, and which of them are installed.

use std::path::Path;

use ramet_protocol::{self as protocol, AgentList, Error, ErrorKind, RepoParams, Result};
use ramet_terminal::agent::Agent;

use crate::{call::Call, workflows::targets};

pub async fn list(call: Call, RepoParams { repo }: RepoParams) -> Result<AgentList> {
    let repo = targets::repository(&call, repo).await.ok();
    let settings = call.service.settings(repo.as_ref().map(|repo| &**repo.root()))?;
    let describe = |agent: &Agent| protocol::Agent {
        name: agent.name().to_owned(),
        command: agent.command().to_vec(),
        installed: is_installed(&call, agent),
    };
    Ok(AgentList { agents: settings.profiles.iter().map(describe).collect() })
}

pub fn require_installed(call: &Call, agent: &Agent) -> Result<()> {
    if is_installed(call, agent) {
        return Ok(());
    }
    let cause = format!("the agent {} is not installed: `{}` was not found", agent.name(), agent.command()[0]);
    Err(Error::refused(ErrorKind::SpawnFailed, cause, "Install it, or check your PATH and its `command` setting."))
}

fn is_installed(call: &Call, agent: &Agent) -> bool {
    let launch = agent.launch(None);
    let program = Path::new(&launch.command[0]);
    let own_path = launch.env.iter().find(|(name, _)| name == "PATH").map(|(_, path)| path.as_ref());
    // The set-up hook may be what puts a program inside the worktree.
    let is_in_worktree = program.is_relative() && program.components().count() > 1;
    is_in_worktree || which::which_in(program, own_path.or(call.client.environment().get("PATH")), "/").is_ok()
}
