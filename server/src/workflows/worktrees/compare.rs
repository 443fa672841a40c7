//! A worktree's diff, and the conflict forecast.

use ramet_git::{DiffOptions, change::turn_trees};
use ramet_protocol::{Conflict, ConflictList, ConflictRegion, Diff, DiffParams, RepoParams, Result};

use crate::{
    call::Call,
    workflows::{
        git::{self, changed_file, path_text},
        targets,
    },
};

pub async fn diff(call: Call, params: DiffParams) -> Result<Diff> {
    let (repo, worktree) = targets::resolve(&call, &params.target).await?;
    let is_of_turn = params.last_turn || params.checkpoint.is_some();
    if params.last_turn {
        call.service.sessions.settled_in(&worktree.path).await;
    }
    let contents = params.contents != Some(false);
    let options = DiffOptions {
        paths: params.paths.map(|paths| paths.into_iter().map(Into::into).collect()),
        old_contents: contents,
        new_contents: contents && is_of_turn,
        patch: params.patch,
    };
    git::blocking(&call, move |cx| {
        let diff = match is_of_turn {
            true => {
                let (before, after) = turn_trees(cx, &repo, &worktree, params.checkpoint.as_deref())?;
                repo.diff(cx, before, after, &options)?
            }
            false => repo.monitor.diff(cx, &worktree, &options)?,
        };
        Ok(Diff {
            worktree: worktree.path.to_path_buf(),
            base: worktree.base.filter(|_| !is_of_turn).map(|base| base.to_string()),
            files: diff.files.into_iter().map(changed_file).collect(),
            patch: diff.patch,
        })
    })
    .await
}

pub async fn conflicts(call: Call, params: RepoParams) -> Result<ConflictList> {
    let caller = call.clone();
    let found =
        git::blocking(&call, move |cx| targets::open(&caller, cx, params.repo.as_deref())?.monitor.conflicts(cx));
    Ok(ConflictList { conflicts: found.await?.into_iter().map(conflict).collect() })
}

fn conflict(conflict: ramet_git::Conflict) -> Conflict {
    let region = |region: ramet_git::Region| ConflictRegion {
        worktree: region.worktree.to_lossy(),
        path: path_text(region.path),
        start_line: region.lines.start,
        end_line: region.lines.end,
        other_branch: region.other_branch,
    };
    Conflict {
        branches: conflict.branches,
        paths: conflict.paths.iter().map(path_text).collect(),
        regions: conflict.regions.into_iter().map(region).collect(),
    }
}
