//! Makes the branch, and a worktree that git lists but that has no files yet.

use std::path::Path;

use gix::refs::transaction::PreviousValue;
use gix::worktree::add::Head;

use super::hooks;
use super::plan::Plan;
use crate::unpack::is_sparse;
use crate::{Context, Error, ErrorKind, IoContext, Oid, Repository, Result};

/// Returns gix for the new worktree, if gix may write its files.
pub(super) fn register(cx: &Context, repo: &Repository, plan: &Plan) -> Result<Option<gix::Repository>> {
    let (dir, git_dir) = match &plan.current {
        Some(current) => (&*current.path, &*current.git_dir),
        None => (repo.common_dir(), repo.common_dir()),
    };
    let has_hook = hooks::may_exist(repo, plan, dir, "reference-transaction");
    let is_plain = plan.upstream.is_none() && plan.request.sparse.is_none() && !has_hook;
    // `git worktree add` fails if it meets another worktree that is half registered.
    let lock = (!has_hook).then(|| repo.lock(cx)).transpose()?;
    match repo.gix(cx, git_dir).filter(|gix| is_plain && !is_sparse(gix)).zip(plan.commit) {
        Some((gix, commit)) => with_gix(cx, gix, plan, commit)?,
        None => with_git(cx, plan, dir)?,
    }
    if let Some(upstream) = &plan.upstream {
        let (config, branch) = (lock.map_or_else(|| repo.lock(cx), Ok)?, &plan.request.branch);
        let git = cx.git(dir).args(["branch", "--quiet", "--set-upstream-to"]);
        let is_set = git.args([&upstream.tracking_ref(), branch.as_str()]).output()?.success();
        drop(config);
        // Git declines where no fetch refspec covers it, as in a shallow or bare clone.
        if !is_set {
            repo.set_upstream(cx, branch, &upstream.remote, &upstream.branch.full_ref())?;
        }
    }
    Ok(repo.gix_for_files(cx, &plan.git_dir).filter(|gix| !is_sparse(gix)))
}

fn with_gix(cx: &Context, gix: gix::Repository, plan: &Plan, commit: Oid) -> Result<()> {
    let name = plan.request.branch.full_ref();
    if plan.is_new_branch {
        let start = plan
            .base
            .as_ref()
            .filter(|_| plan.request.commit.is_none())
            .map_or(commit.to_string(), ToString::to_string);
        gix.reference(name.as_str(), commit.0, PreviousValue::MustNotExist, format!("branch: Created from {start}"))?;
        crate::crash::crash_point();
    }
    // Given a branch, gix would open every other worktree to see that none has it, which the plan has seen to.
    let registered = gix.prepare_add_worktree(&plan.path, Head::Detached(commit.0), cx.cancel_flag());
    cx.check_cancelled()?;
    registered.and_then(|worktree| worktree.persist()).map(drop).map_err(|cause| {
        Error::new(ErrorKind::Git, format!("cannot make {}: {}", plan.path, Error::from(cause)))
            .hint("Check that there is room and that you may write there, or set worktree.base-dir.")
    })?;
    let (draft, head) = (plan.git_dir.join("HEAD.lock"), plan.git_dir.join("HEAD"));
    std::fs::write(&draft, format!("ref: {name}\n")).and_then(|()| std::fs::rename(&draft, &head)).at(&head)
}

/// Run in the current worktree, whose sparse patterns git copies.
fn with_git(cx: &Context, plan: &Plan, dir: &Path) -> Result<()> {
    let branch = plan.request.branch.as_str();
    let add = cx.git(dir).args(["worktree", "add", "--quiet"]);
    let add = match (plan.commit, &plan.upstream) {
        (None, _) => add.args(["--orphan", "-b", branch]).arg(&*plan.path),
        (_, Some(upstream)) => {
            add.args(["--no-checkout", "--no-track", "-b", branch]).arg(&*plan.path).arg(upstream.tracking_ref())
        }
        (Some(commit), None) if plan.is_new_branch => {
            add.args(["--no-checkout", "--no-track", "-b", branch]).arg(&*plan.path).arg(commit.to_string())
        }
        (Some(_), None) => add.arg("--no-checkout").arg(&*plan.path).arg(branch),
    };
    add.run()?;
    let sparse_checkout = cx.git(&plan.path).arg("sparse-checkout");
    match plan.request.sparse.as_deref() {
        Some([]) if plan.git_dir.join("info/sparse-checkout").exists() => {
            sparse_checkout.arg("disable").run().map(drop)
        }
        None | Some([]) => Ok(()),
        Some(folders) => {
            sparse_checkout.args(["set", "--cone", "--skip-checks", "--end-of-options"]).args(folders).run().map(drop)
        }
    }
}
