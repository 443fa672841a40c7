//! A git folder that shares the repository, as a worktree's does, but that git does not list.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::disk;
use crate::{Context, IoContext, Location, Repository, Result, git_crypt};

/// It goes when it is dropped.
pub struct Shadow {
    dir: TempDir,
    refs_dir: PathBuf,
}

impl Shadow {
    /// Fills `dir`, with copies of the files `inherited` of the git folder `model`.
    /// `head` is a commit or a branch's full name.
    pub fn new(
        cx: &Context,
        repo: &Repository,
        dir: TempDir,
        (model, inherited): (&Path, &[&str]),
        head: &str,
    ) -> Result<Self> {
        let shadow = Self { refs_dir: repo.own_refs_dir(dir.path()), dir };
        let path = shadow.path();
        fs::write(path.join("commondir"), [repo.common_dir().as_os_str().as_encoded_bytes(), b"\n"].concat())
            .at(path)?;
        for name in inherited.iter().filter(|name| model.join(name).exists()) {
            disk::link_or_copy(&model.join(name), &path.join(name))?;
        }
        git_crypt::lend_keys(&[model, repo.common_dir()], path)?;
        repo.set_head(cx, path, head).map(|()| shadow)
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    pub fn location(&self) -> Location {
        Location::git_dir(self.path())
    }
}

impl Drop for Shadow {
    fn drop(&mut self) {
        if self.refs_dir != self.dir.path() {
            let _ = fs::remove_dir_all(&self.refs_dir);
        }
    }
}
