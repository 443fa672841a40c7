//! One change at a time in a repository, across threads and across daemons.

use std::fs::{File, TryLockError};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::Repository;
use crate::{Context, IoContext, Result};

/// How often a waiter looks whether it was cancelled, or another process let go.
const RETRY: Duration = Duration::from_millis(50);

static WAITERS: Mutex<()> = Mutex::new(());
static RELEASED: Condvar = Condvar::new();

/// Held while a change checks, records and acts. The system lets go of it if the process dies. It is not re-entrant.
#[derive(Debug)]
#[must_use]
pub struct ChangeLock(File);

impl Repository {
    /// Waits for the changes ahead, or until cancelled.
    pub fn lock(&self, cx: &Context) -> Result<ChangeLock> {
        let mut waiters = WAITERS.lock();
        loop {
            if let Some(lock) = self.try_lock_file("lock")? {
                return Ok(lock);
            }
            cx.check_cancelled()?;
            RELEASED.wait_for(&mut waiters, RETRY);
        }
    }

    /// `None` if somebody holds it.
    pub(crate) fn try_lock_file(&self, name: &str) -> Result<Option<ChangeLock>> {
        let path = self.private_dir()?.join(name);
        let file = File::create(&path).at(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(ChangeLock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).at(&path),
        }
    }
}

impl Drop for ChangeLock {
    fn drop(&mut self) {
        // Closing would do, but a child that is being started holds a copy of the descriptor for a moment.
        let _ = self.0.unlock();
        let _waiters = WAITERS.lock();
        RELEASED.notify_all();
    }
}
