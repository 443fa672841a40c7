//! Where the user's git hooks are, as they apply in one worktree.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::{Context, Git, Repository, Result, Worktree, path_from_bytes};

pub struct Hooks {
    cx: Context,
    worktree: PathBuf,
    dir: PathBuf,
    /// Git would look elsewhere, so it must be told.
    is_overridden: bool,
}

impl Hooks {
    pub fn of(cx: &Context, repo: &Repository, worktree: &Worktree) -> Result<Self> {
        if worktree.is_untrusted() {
            let (cx, worktree) = (cx.clone(), worktree.path.to_path_buf());
            return Ok(Self { cx, worktree, dir: "/dev/null".into(), is_overridden: true });
        }
        let is_configured = |gix: gix::Repository| gix.config_snapshot().string("core.hooksPath").is_some();
        let configured = if repo.gix(cx, &worktree.git_dir).is_none_or(is_configured) {
            let path = cx.read(&worktree.path).args(["rev-parse", "--git-path", "hooks"]).run()?;
            path_from_bytes(path.strip_suffix(b"\n").unwrap_or(&path))
        } else {
            repo.common_dir().join("hooks")
        };
        let own = worktree.path.join(&configured);
        // Husky names an ignored folder. A new worktree lacks it, and git would skip the hooks there in silence.
        let borrowed = if configured.is_relative() && !own.is_dir() {
            let trusted = repo.worktrees(cx)?.into_iter().filter(|other| !other.is_untrusted());
            trusted.map(|other| other.path.join(&configured)).find(|dir| dir.is_dir())
        } else {
            None
        };
        let is_overridden = borrowed.is_some();
        Ok(Self { cx: cx.clone(), worktree: worktree.path.to_path_buf(), dir: borrowed.unwrap_or(own), is_overridden })
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        let is_program = |file: std::fs::Metadata| file.is_file() && file.permissions().mode() & 0o111 != 0;
        names.iter().any(|name| self.dir.join(name).metadata().is_ok_and(is_program))
    }

    /// The same hooks in the same folder, but with another HEAD and index.
    pub fn with_git_dir(self, git_dir: &Path, index: &Path) -> Self {
        Self { cx: self.cx.with_var("GIT_DIR", git_dir).with_var("GIT_INDEX_FILE", index), ..self }
    }

    /// Git in the worktree, with these hooks.
    pub fn git(&self) -> Git {
        let git = self.cx.git(&self.worktree);
        if self.is_overridden { git.config("core.hooksPath", &self.dir) } else { git }
    }
}
