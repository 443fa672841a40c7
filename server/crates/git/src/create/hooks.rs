//! The git hooks that `git worktree add` would run.

use std::path::Path;

use super::plan::Plan;
use crate::{Context, Error, ErrorKind, Repository, Result};

/// False only if git, run in `dir`, surely has no such hook. That saves most creates a process.
pub(super) fn may_exist(repo: &Repository, plan: &Plan, dir: &Path, hook: &str) -> bool {
    match &plan.hooks_path {
        Some(path) => path.starts_with(['~', '%', ':']) || dir.join(path).join(hook).exists(),
        None => repo.common_dir().join("hooks").join(hook).exists(),
    }
}

/// True if there was one to run.
pub(super) fn post_checkout(cx: &Context, repo: &Repository, plan: &Plan) -> Result<bool> {
    let Some(commit) = plan.commit.filter(|_| may_exist(repo, plan, &plan.path, "post-checkout")) else {
        return Ok(false);
    };
    cx.report("Running the post-checkout hook");
    let output = cx
        .git(&plan.path)
        .args(["hook", "run", "--ignore-missing", "post-checkout", "--"])
        .args([commit.0.kind().null().to_string(), commit.to_string(), "1".into()])
        .output()?;
    if output.success() {
        return Ok(true);
    }
    Err(Error::new(ErrorKind::HookFailed, format!("git's post-checkout hook failed: {}", output.stderr))
        .hint("Mend the hook, then try again."))
}
