//! Runs the user's code indexer, as a visible session.

use std::path::Path;

use ramet_protocol::{Error, ErrorKind, Result, SpawnParams};

use crate::{call::Call, workflows::terminals};

/// Indexes a newly opened project or a new worktree, if the user has said yes for this project or for all.
pub async fn index_if_wanted(call: &Call, project: &Path, folder: &Path) {
    let answer = call.service.state.read(|state| state.workspace.projects.get(project)?.index);
    let Ok(settings) = call.service.settings(Some(project)) else { return };
    if answer.unwrap_or(settings.index.always && settings.index.command.is_some())
        && let Err(error) = start_indexer(call, project, folder).await
    {
        call.warn(&format!("{} is not indexed: {error}", folder.display()));
    }
}

pub async fn start_indexer(call: &Call, project: &Path, folder: &Path) -> Result<()> {
    let settings = call.service.settings(Some(project))?;
    settings.require_trust(&["index.command"])?;
    let Some(command) = &settings.index.command else {
        return Err(Error::refused(ErrorKind::Config, "no indexer is configured", "Set `index.command`."));
    };
    let session = SpawnParams {
        cwd: Some(folder.to_owned()),
        command: Some(command.words().to_vec()),
        name: Some("index".into()),
        ..SpawnParams::default()
    };
    terminals::start(call, session).await.map(drop)
}
