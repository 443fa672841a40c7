//! Threads for work on many files.

use rayon::ThreadPoolBuilder;

/// Runs `work` with threads of its own for rayon's parallel iterators. In rayon's global pool, one stalled mount would
/// take every thread, and with them every other repository.
pub(crate) fn in_own_pool<T: Send>(work: impl FnOnce() -> T + Send) -> std::io::Result<T> {
    if rayon::current_thread_index().is_some() {
        return Ok(work());
    }
    Ok(ThreadPoolBuilder::new().build().map_err(std::io::Error::other)?.install(work))
}
