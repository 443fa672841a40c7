//! When spare checkouts are filled, and when they go.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use ramet_git::{Context, Repository, Spare, SpareRequest};

use super::{OpenRepo, Repos};

/// Several worktrees are often made in a row, and filling would slow each of them.
const QUIET: Duration = Duration::from_secs(1);

impl Repos {
    pub fn spares(&self) -> Vec<ramet_protocol::Spare> {
        let ready =
            |(repo, spare): (PathBuf, Option<Spare>)| Some(ramet_protocol::Spare { repo, path: spare?.folder()? });
        self.known_spares().filter_map(ready).collect()
    }

    /// Returns once the spare is ready, or is found not to be worth having. It blocks.
    pub fn prepare_spare(&self, cx: &Context, repo: &OpenRepo, request: &SpareRequest) -> ramet_git::Result<()> {
        repo.monitor.spare().prepare(cx, request, &|| self.remember_spare(repo))
    }

    /// Waits for a moment. False if another create came meanwhile, which will have the spare filled in its turn.
    pub async fn await_quiet(&self, repo: &OpenRepo) -> bool {
        let asked = Some(Instant::now());
        *repo.spare_wanted.lock() = asked;
        tokio::time::sleep(QUIET).await;
        *repo.spare_wanted.lock() == asked && !repo.monitor.is_creating()
    }

    /// Like [`Repos::prepare_spare`], at low priority.
    pub fn refill_spare(&self, cx: &Context, repo: &OpenRepo, request: &SpareRequest) -> ramet_git::Result<()> {
        repo.monitor.spare().prepare_slowly(cx, request, &|| self.remember_spare(repo))
    }

    /// Removes the spares that have expired, are turned off or take room that is needed. It blocks.
    pub fn tidy_spares(&self) {
        for (root, spare) in self.known_spares() {
            let is_wanted = self.shared.settings(Some(&root)).map_or(true, |settings| settings.worktree.spare);
            let open = self.open_with_root(&root);
            match open.as_ref().map(|open| open.monitor.spare()).or(spare.as_ref()).map(|spare| spare.tidy(is_wanted)) {
                Some(Ok(true)) => {}
                Some(Err(error)) => tracing::warn!(%error, "cannot remove a spare checkout"),
                Some(Ok(false)) | None => drop(self.shared.state.update(|state| state.worktrees.spares.remove(&root))),
            }
        }
    }

    fn remember_spare(&self, repo: &Repository) {
        if !self.shared.state.read(|state| state.worktrees.spares.contains(&**repo.root())) {
            self.shared.state.update(|state| state.worktrees.spares.insert(repo.root().to_path_buf()));
        }
    }

    fn known_spares(&self) -> impl Iterator<Item = (PathBuf, Option<Spare>)> {
        let cx = Context::new(std::env::vars_os());
        let roots = self.shared.state.read(|state| state.worktrees.spares.clone());
        roots.into_iter().map(move |root| (root.clone(), Repository::discover(&cx, root).ok().map(Spare::new)))
    }
}
