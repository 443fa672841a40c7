//! Work that nobody asks for: recovery after a crash, and slimming and expiring the trash.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc, time::Duration};

use parking_lot::Mutex;
use ramet_git::{Context, Repository, change};
use tokio::{
    sync::oneshot,
    task::spawn_blocking,
    time::{sleep, timeout},
};

use super::evicted;
use crate::{call::Call, service::Service};

/// Slimming waits this long, so that the reply, the next command and an undo at once do not compete with it.
const SETTLE: Duration = Duration::from_secs(2);
/// A listing waits this long for slimming, which makes its sizes true.
const LISTING_PATIENCE: Duration = Duration::from_secs(3);
/// A repository on a disk that hangs holds the daemon's start up for this long at most.
const START_PATIENCE: Duration = Duration::from_secs(20);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Two threads would hash the same files.
static TIDYING: Mutex<()> = Mutex::new(());
/// The git folders that a tidying is due for.
static DUE: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Call it before a change, so that the next daemon knows where to look if this one dies.
pub async fn remember(call: &Call, repo: &Repository) {
    let state = &call.service.state;
    if !state.read(|state| state.changes.repositories.contains(&**repo.root())) {
        state.update(|state| state.changes.repositories.insert(repo.root().to_path_buf()));
        state.saved().await;
    }
}

pub async fn start(service: Arc<Service>) {
    let _ = timeout(START_PATIENCE, recover_all(service.clone())).await;
    tokio::spawn(async move {
        loop {
            sleep(DAY).await;
            recover_all(service.clone()).await;
        }
    });
}

async fn recover_all(service: Arc<Service>) {
    let roots = service.state.read(|state| state.changes.repositories.clone());
    let _ = spawn_blocking(move || {
        let cx = Context::new(std::env::vars_os());
        for root in roots {
            let Ok(repo) = Repository::discover(&cx, &root) else {
                // Should it come back, it is recovered when it is opened.
                service.state.update(|state| state.changes.repositories.remove(&root));
                continue;
            };
            match change::recover(&cx, &repo) {
                Ok(ended) => ended.into_iter().for_each(|sessions| evicted::restore_recorded(&service, sessions)),
                Err(error) => tracing::warn!(?root, %error, "cannot recover"),
            }
            tokio::spawn(tidy_after_settling(service.clone(), cx.clone(), repo));
        }
    })
    .await;
}

pub fn tidy_soon(call: &Call, repo: &Repository) {
    tokio::spawn(tidy_after_settling(call.service.clone(), context(call), repo.clone()));
    // This cannot wait: a script may rewrite history right after the reply.
    let (cx, repo) = (context(call), repo.clone());
    spawn_blocking(move || change::update_reserve(&cx, &repo));
}

pub async fn tidy_now(call: &Call, repo: &Repository) {
    let _ = timeout(LISTING_PATIENCE, tidy(&call.service, context(call), repo.clone())).await;
}

fn context(call: &Call) -> Context {
    Context::new(call.client.environment().iter())
}

async fn tidy_after_settling(service: Arc<Service>, cx: Context, repo: Repository) {
    if DUE.lock().insert(repo.common_dir().to_owned()) {
        sleep(SETTLE).await;
        DUE.lock().remove(repo.common_dir());
        tidy(&service, cx, repo).await;
    }
}

/// On a thread of its own, whose priority it lowers. The daemon may stop in the middle; the next goes on.
async fn tidy(service: &Service, cx: Context, repo: Repository) {
    let ((finished, wait), alive) = (oneshot::channel::<()>(), service.activity.keep_alive());
    std::thread::spawn(move || {
        let _held = (TIDYING.lock(), finished, alive);
        change::tidy_trash(&cx, &repo);
    });
    let _ = wait.await;
}
