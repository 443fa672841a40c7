//! Each connection's current worktree.

use std::path::{Path, PathBuf};

use ramet_git::Worktree;
use ramet_protocol::{RepoEvent, Switched, WorktreeSwitched, WorktreesChanged};

use super::{OpenRepo, Repos};
use crate::clients::{Client, Place};

impl Repos {
    /// A folder in the client's current worktree: where it last switched to, else its root. It may be gone.
    pub fn current_folder(&self, client: &Client) -> Option<PathBuf> {
        let mut current = client.current_worktree.lock();
        if current.is_none() {
            let root = client.root()?;
            let remembered = self.shared.state.read(|state| state.worktrees.current.get(root).cloned());
            let remembered = remembered.filter(|worktree| !client.is_command && is_there(worktree));
            *current = Some(Place { folder: remembered.unwrap_or_else(|| root.to_owned()), repo: None });
        }
        current.as_ref().map(|place| place.folder.clone())
    }

    /// Of a repository's worktrees, the client's current one. One that has vanished gives way to the main checkout.
    pub fn current_of<'a>(&self, client: &Client, repo: &OpenRepo, worktrees: &'a [Worktree]) -> Option<&'a Worktree> {
        self.current_folder(client)?;
        leave_if_gone(client, repo.root());
        let mut current = client.current_worktree.lock();
        let place = current.as_mut()?;
        let is_own = self.own.get(&client.id).is_some_and(|own| own.common_dir() == repo.common_dir());
        let is_here = place.repo.as_deref().map_or(is_own, |root| root == &**repo.root());
        let worktree = Worktree::containing(worktrees, &place.folder).filter(|_| is_here);
        if is_here && (worktree.is_some() || !place.folder.exists()) {
            let folder = worktree.filter(|worktree| !worktree.broken).map_or(repo.root(), |worktree| &worktree.path);
            *place = Place { folder: folder.to_path_buf(), repo: Some(repo.root().to_path_buf()) };
            return Worktree::containing(worktrees, folder);
        }
        None
    }

    pub fn switch(&self, client: &Client, repo: &OpenRepo, to: &Path) {
        self.current_folder(client);
        move_to(client, to, repo.root());
        let is_own = self.own.get(&client.id).is_some_and(|own| own.common_dir() == repo.common_dir());
        if let Some(root) = client.root().filter(|_| is_own && !client.is_command) {
            self.shared.state.update(|state| {
                state.worktrees.current.retain(|_, worktree| is_there(worktree));
                state.worktrees.current.insert(root.to_owned(), to.to_owned());
            });
        }
    }
}

pub(super) fn leave_if_gone(client: &Client, repo: &Path) {
    let is_gone =
        |place: &Place| place.repo.as_deref() == Some(repo) && place.folder != repo && !is_there(&place.folder);
    if client.current_worktree.lock().as_ref().is_some_and(is_gone) {
        move_to(client, repo, repo);
    }
}

fn move_to(client: &Client, to: &Path, repo: &Path) {
    let mut current = client.current_worktree.lock();
    let before = current.replace(Place { folder: to.to_owned(), repo: Some(repo.to_owned()) });
    let from = before.map_or_else(|| repo.to_owned(), |place| place.folder);
    if from != to {
        client.notify::<WorktreeSwitched>(&Switched { from, to: to.to_owned() });
        client.notify::<WorktreesChanged>(&RepoEvent { repo: repo.to_owned() });
    }
}

fn is_there(worktree: &Path) -> bool {
    worktree.join(".git").exists()
}
