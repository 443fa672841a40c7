//! Where a repository's checkouts are, without a look at any of them: one may be on a stalled mount.

use std::path::{Component, Path, PathBuf};

use ramet_process::Checkouts;

use super::{Repository, UNTRUSTED_FILE, read_line};
use crate::path_from_bytes;

impl Repository {
    /// As seen from the checkout that holds the canonical `path`. `None` if none does.
    pub fn checkouts_from(&self, path: &Path) -> Option<Checkouts> {
        let git_dirs = std::fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        let linked = git_dirs.filter_map(|entry| Some((recorded_folder(&entry.path())?, entry.path())));
        let main = (!self.is_bare).then(|| (self.root.to_path_buf(), self.common_dir.clone()));
        let all: Vec<_> = main.into_iter().chain(linked).collect();
        let (own, git_dir) = all.iter().filter(|(folder, _)| path.starts_with(folder)).max()?.clone();
        let others: Vec<_> = all.into_iter().map(|(folder, _)| folder).filter(|folder| *folder != own).collect();
        let is_trusted = !git_dir.join(UNTRUSTED_FILE).exists();
        Some(Checkouts { own, others, shared: self.common_dir.clone(), is_trusted })
    }
}

/// Git records the real path, which with `worktree.useRelativePaths` counts from the git folder.
fn recorded_folder(git_dir: &Path) -> Option<PathBuf> {
    let mut folder = PathBuf::new();
    for part in git_dir.join(path_from_bytes(&read_line(&git_dir.join("gitdir"))?)).parent()?.components() {
        match part {
            Component::ParentDir => _ = folder.pop(),
            part => folder.push(part),
        }
    }
    Some(folder)
}
