//! Takes back a create that fails.

use std::path::{Path, PathBuf};

use crate::{BranchName, ChangeLock, Context, Oid, Repository, Result};

pub struct NewWorktree {
    pub path: PathBuf,
    pub git_dir: PathBuf,
    pub branch: BranchName,
    pub commit: Option<Oid>,
    pub new_branch: bool,
}

pub struct Journal(Context, Repository, Option<NewWorktree>);

impl Journal {
    pub fn for_create(cx: &Context, repo: &Repository, made: NewWorktree) -> Result<Self> {
        Ok(Self(cx.uncancellable(), repo.clone(), Some(made)))
    }

    pub fn finish(mut self) -> Result<()> {
        self.2 = None;
        Ok(())
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        let Some(made) = self.2.take() else { return };
        let _ = [made.path, made.git_dir].map(std::fs::remove_dir_all);
        if let Some(commit) = made.commit.filter(|_| made.new_branch) {
            let _ = self
                .0
                .git(self.1.command_dir())
                .args(["update-ref", "-d", &made.branch.full_ref(), &commit.to_string()])
                .run();
        }
    }
}

pub fn lock(cx: &Context, repo: &Repository) -> Result<ChangeLock> {
    repo.lock(cx)
}

pub fn crash_point() {}

pub fn is_cache(folder: &Path) -> bool {
    folder.ends_with("node_modules") || folder.join("CACHEDIR.TAG").exists() || folder.join("pyvenv.cfg").exists()
}
