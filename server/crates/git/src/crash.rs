//! Lets tests kill the process, or act in the repository, between any two steps of a change.

/// In a debug build started with `RAMET_TEST_CRASH_AT=N`, the Nth call ends the process as `kill -9` would.
/// With `RAMET_TEST_STEP_SOCKET`, each call connects to that socket and waits for a byte.
pub fn crash_point() {
    #[cfg(debug_assertions)]
    {
        use std::io::Read;
        use std::os::unix::net::UnixStream;
        use std::sync::atomic::{AtomicUsize, Ordering};

        static PASSED: AtomicUsize = AtomicUsize::new(0);
        let step = PASSED.fetch_add(1, Ordering::Relaxed) + 1;
        if std::env::var("RAMET_TEST_CRASH_AT").is_ok_and(|at| at.parse() == Ok(step)) {
            crate::sys::kill_self();
        }
        if let Some(Ok(mut test)) = std::env::var_os("RAMET_TEST_STEP_SOCKET").map(UnixStream::connect) {
            let _ = test.read(&mut [0]);
        }
    }
}
