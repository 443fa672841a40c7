//! A pull request is a stranger's code: nothing runs in it, and no secret is put beside it, until the user says so.

use std::{path::Path, sync::Arc};

use ramet_git::{BranchName, Context, Worktree};
use ramet_protocol::{Error, ErrorKind, Result};

use crate::{
    call::Call,
    config::Settings,
    repos::OpenRepo,
    workflows::{git, indexing},
};

/// Whether a new branch would get the code of an untrusted worktree, or of the branch left from a pull request.
pub fn starts_from_one(
    cx: &Context,
    repo: &OpenRepo,
    base: Option<&str>,
    current: Option<&Worktree>,
    carries: bool,
) -> ramet_git::Result<bool> {
    if carries && current.is_some_and(Worktree::is_untrusted) {
        return Ok(true);
    }
    let Some(base) = base else { return Ok(false) };
    let worktrees = repo.worktrees(cx)?;
    if let Ok(branch) = BranchName::new(base)
        && worktrees.iter().all(|worktree| worktree.branch.as_ref() != Some(&branch))
        && repo.was_pull_request(cx, &branch)?
    {
        return Ok(true);
    }
    let untrusted: Vec<_> = worktrees.into_iter().filter(Worktree::is_untrusted).collect();
    if untrusted.is_empty() {
        return Ok(false);
    }
    let git = cx.read(current.map_or(repo.command_dir(), |current| (&current.path).into()));
    let commit = git.args(["rev-parse", "-q", "--verify", "--end-of-options", &format!("{base}^{{commit}}")]).oid();
    // The create says what is wrong with such a base.
    let Ok(commit) = commit else { return Ok(false) };
    let reader = repo.reader(cx)?;
    for worktree in untrusted {
        let Some(head) = worktree.head else { continue };
        let known = worktree.base.as_ref().map(|base| reader.find_ref(base.full_ref())).transpose()?.flatten();
        // They share a commit that the pull request's own base lacks.
        for shared in reader.merge_bases(commit, head)? {
            if !known.map_or(Ok(false), |known| reader.is_ancestor(shared, known))? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Refuses if setting up the worktree of `branch` would run or copy anything.
pub async fn require_choice(
    call: &Call,
    repo: &Arc<OpenRepo>,
    settings: &Settings,
    current: Option<Worktree>,
    branch: &BranchName,
) -> Result<()> {
    let hooks = &settings.hooks;
    let named =
        [("post-create", &hooks.post_create), ("pre-merge", &hooks.pre_merge), ("pre-remove", &hooks.pre_remove)];
    let lines = named
        .into_iter()
        .filter_map(|(name, line)| Some((name, line.as_ref().filter(|line| !line.trim().is_empty())?)));
    let mut runs: Vec<_> = lines.map(|(name, line)| format!("hooks.{name} = {line:?}")).collect();
    runs.extend(settings.untrusted().into_iter().filter(|line| line.starts_with("hooks.")));
    runs.extend(indexing::is_wanted(call, repo.root()).then(|| "the indexer".to_owned()));
    let repo = repo.clone();
    let (git_hooks, files) =
        git::blocking(call, move |cx| Ok((git_hooks(cx, &repo)?, repo.monitor.included_files(cx, current.as_ref())?)))
            .await?;
    runs.extend(git_hooks);

    let files: Vec<_> = files.iter().map(git::path_text).collect();
    let copies = files.first().map(|first| match files.len() {
        1 => format!("copy {first} there"),
        count => format!("copy {count} ignored files there, such as {first}"),
    });
    let risks: Vec<_> =
        (!runs.is_empty()).then(|| format!("run {}", runs.join(", "))).into_iter().chain(copies).collect();
    if risks.is_empty() {
        return Ok(());
    }
    let cause = format!("{branch} is somebody else's code, and ramet would {}", risks.join(", and "));
    let hint = "Say whether you trust it. With trust it is set up as usual; without, nothing is run or copied.";
    Err(Error::refused(ErrorKind::Untrusted, cause, hint).with_paths(files))
}

fn git_hooks(cx: &Context, repo: &OpenRepo) -> ramet_git::Result<Option<String>> {
    let in_config = ["config", "--get-regexp", r"^hook\..*\.event$", "^post-checkout$"];
    if cx.read(repo.command_dir()).args(in_config).test()? {
        return Ok(Some("the post-checkout hook in git's configuration".to_owned()));
    }
    let configured =
        cx.read(repo.command_dir()).args(["config", "--type=path", "--get", "core.hooksPath"]).optional_line()?;
    Ok(match configured {
        // The pull request can put any hook there.
        Some(folder) if Path::new(&folder).is_relative() => Some(format!("git's hooks in its own {folder}")),
        folder => {
            let folder = folder.map_or_else(|| repo.common_dir().join("hooks"), Into::into);
            folder.join("post-checkout").exists().then(|| "git's post-checkout hook".to_owned())
        }
    })
}
