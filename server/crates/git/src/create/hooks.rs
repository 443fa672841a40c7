//! The git hook that `git worktree add` runs last.

use crate::{Context, Hooks, Repository, Result, Worktree};

/// `None` if there was none to run. As in git, a hook that fails leaves the worktree, so its words are no error.
pub(super) fn post_checkout(
    cx: &Context,
    repo: &Repository,
    worktree: &Worktree,
) -> Result<Option<Result<(), String>>> {
    let hooks = Hooks::of(cx, repo, worktree)?;
    let Some(commit) = worktree.head.filter(|_| hooks.has_any(&["post-checkout"])) else { return Ok(None) };
    cx.report("Running the post-checkout hook");
    let git = hooks.git().args(["hook", "run", "--ignore-missing", "post-checkout", "--"]);
    let output = git.args([commit.0.kind().null().to_string(), commit.to_string(), "1".into()]).output()?;
    Ok(Some(if output.success() { Ok(()) } else { Err(output.stderr) }))
}
