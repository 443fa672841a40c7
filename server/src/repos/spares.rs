//! When spare checkouts are filled, and when they go.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use ramet_git::{Context, Repository, Spare, SpareRequest};

use super::{OpenRepo, Repos};
use crate::stall;

/// Several worktrees are often made in a row, and filling would slow each of them.
const QUIET: Duration = Duration::from_secs(1);

impl Repos {
    /// Those that are ready, but for any on a stalled mount. It blocks.
    pub fn spares(&self) -> Vec<ramet_protocol::Spare> {
        let ready =
            |repo: &Path| Some(ramet_protocol::Spare { path: spare_of(repo)?.folder()?, repo: repo.to_owned() });
        stall::ask_each(self.roots_with_spares(), ready).into_iter().flatten().flatten().collect()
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

    /// Removes a repository's spare if it has expired, is not wanted or takes room that is needed. It blocks.
    pub fn tidy_spare(&self, root: &Path, is_wanted: bool) {
        let outcome = match self.open_with_root(root) {
            Some(open) => open.monitor.spare().tidy(is_wanted),
            None => spare_of(root).map_or(Ok(false), |spare| spare.tidy(is_wanted)),
        };
        match outcome {
            Ok(true) => {}
            Ok(false) => drop(self.shared.state.update(|state| state.worktrees.spares.remove(root))),
            Err(error) => tracing::warn!(%error, "cannot remove a spare checkout"),
        }
    }

    fn remember_spare(&self, repo: &Repository) {
        if !self.shared.state.read(|state| state.worktrees.spares.contains(&**repo.root())) {
            self.shared.state.update(|state| state.worktrees.spares.insert(repo.root().to_path_buf()));
        }
    }

    pub fn roots_with_spares(&self) -> BTreeSet<PathBuf> {
        self.shared.state.read(|state| state.worktrees.spares.clone())
    }
}

fn spare_of(root: &Path) -> Option<Spare> {
    let repo = Repository::discover(&Context::new(std::env::vars_os()), root).ok();
    repo.filter(|repo| &**repo.root() == root).map(Spare::new)
}
