//! Keeps a mount that has stopped answering from holding up anything but the work that needs it.
//!
//! Any call on a project's files may block for ever. So it is never made under a lock that projects share, nor on one
//! of the runtime's few workers, which also carry every terminal's output.

use std::{
    any::TypeId,
    collections::BTreeMap,
    future::poll_fn,
    path::{Path, PathBuf},
    pin::pin,
    sync::mpsc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::task::block_in_place;

/// A path that has given no answer for this long counts as stalled.
const TIMEOUT: Duration = Duration::from_secs(1);

/// The threads that still wait for an answer, by question and path.
static OVERDUE: Mutex<BTreeMap<(TypeId, PathBuf), JoinHandle<()>>> = Mutex::new(BTreeMap::new());

/// Runs a future that makes blocking calls between its awaits. Other tasks move to another thread while it is polled.
pub async fn may_block<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    poll_fn(|context| block_in_place(|| future.as_mut().poll(context))).await
}

/// Asks about each path on a thread of its own. A stalled path gives `None`: after a second, and from then on at once,
/// until its thread has come back.
pub fn ask_each<T, Q>(paths: impl IntoIterator<Item = PathBuf>, question: Q) -> Vec<Option<T>>
where
    T: Send + 'static,
    Q: FnOnce(&Path) -> T + Clone + Send + 'static,
{
    OVERDUE.lock().retain(|_, thread| !thread.is_finished());
    let begin = |path: PathBuf| {
        let key = (TypeId::of::<Q>(), path.clone());
        if OVERDUE.lock().contains_key(&key) {
            return None;
        }
        let ((sender, answer), question) = (mpsc::channel(), question.clone());
        let thread = thread::Builder::new().spawn(move || drop(sender.send(question(&path)))).ok()?;
        Some((key, thread, answer))
    };
    let begun: Vec<_> = paths.into_iter().map(begin).collect();
    let deadline = Instant::now() + TIMEOUT;
    let finish = |(key, thread, answer): (_, _, mpsc::Receiver<T>)| {
        let answer = answer.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
        if answer.is_none() {
            OVERDUE.lock().insert(key, thread);
        }
        answer
    };
    block_in_place(|| begun.into_iter().map(|asked| asked.and_then(finish)).collect())
}

/// [`ask_each`] for one path.
pub fn ask<T: Send + 'static>(path: &Path, question: impl FnOnce(&Path) -> T + Clone + Send + 'static) -> Option<T> {
    ask_each([path.to_owned()], question).pop().flatten()
}

/// Those of the paths that `is_there` says no to. A stalled one is not among them.
pub fn vanished(paths: Vec<PathBuf>, is_there: impl FnOnce(&Path) -> bool + Clone + Send + 'static) -> Vec<PathBuf> {
    let answers = ask_each(paths.clone(), is_there);
    paths.into_iter().zip(answers).filter(|(_, answer)| *answer == Some(false)).map(|(path, _)| path).collect()
}
