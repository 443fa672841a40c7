//! Ctrl-C as something to wait for beside the socket. Outside a request it ends the process as usual.

use std::{
    io::{self, Read},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use signal_hook::{consts::SIGINT, flag, low_level::pipe};

/// A signal handler cannot be taken back, so there is one for the life of the process.
static HANDLER: OnceLock<Handler> = OnceLock::new();

struct Handler {
    wakes: UnixStream,
    ends_process: Arc<AtomicBool>,
}

/// Ctrl-C is caught until this is dropped.
pub struct Interrupts(&'static Handler);

impl Interrupts {
    pub fn catch() -> io::Result<Self> {
        let handler = match HANDLER.get() {
            Some(handler) => handler,
            None => {
                let (ends_process, (wakes, waker)) = (Arc::new(AtomicBool::new(true)), UnixStream::pair()?);
                wakes.set_nonblocking(true)?;
                flag::register_conditional_default(SIGINT, Arc::clone(&ends_process))?;
                pipe::register(SIGINT, waker)?;
                HANDLER.get_or_init(|| Handler { wakes, ends_process })
            }
        };
        handler.ends_process.store(false, Ordering::SeqCst);
        Ok(Self(handler))
    }

    /// Whether Ctrl-C was pressed since the last call.
    pub fn take(&self) -> bool {
        (&self.0.wakes).read(&mut [0; 16]).is_ok()
    }

    /// Lets the next Ctrl-C end the process.
    pub fn release(&self) {
        self.0.ends_process.store(true, Ordering::SeqCst);
    }

    /// Lets Ctrl-C end the process during `work`.
    pub fn released<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.0.ends_process.swap(true, Ordering::SeqCst);
        let result = work();
        self.0.ends_process.store(before, Ordering::SeqCst);
        result
    }
}

impl AsFd for Interrupts {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.wakes.as_fd()
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        self.release();
    }
}
