//! The frames on their way to one client, in order.

use std::{
    collections::VecDeque,
    io,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{io::Interest, net::unix::OwnedWriteHalf, sync::Notify};

use crate::sys::{self, Shutdown};

/// Terminal output is held back long before this, so only a client that has hung gets here. It is disconnected.
const MAX_BACKLOG: usize = 16 << 20;
const MAX_BACKLOG_STALL: Duration = Duration::from_secs(5);

pub struct Outbox {
    socket: OwnedWriteHalf,
    queue: Mutex<Queue>,
    filled: Notify,
    drained: Notify,
}

struct Queue {
    bytes: VecDeque<u8>,
    last_progress: Instant,
    closed: bool,
}

impl Outbox {
    pub fn new(socket: OwnedWriteHalf) -> Self {
        let queue = Mutex::new(Queue { bytes: VecDeque::new(), last_progress: Instant::now(), closed: false });
        Self { socket, queue, filled: Notify::new(), drained: Notify::new() }
    }

    /// Sends a whole frame. It never blocks: what the socket does not take at once waits for `deliver`.
    pub fn push(&self, mut frame: &[u8]) {
        let mut queue = self.queue.lock();
        if queue.bytes.len() > MAX_BACKLOG && queue.last_progress.elapsed() > MAX_BACKLOG_STALL {
            sys::shut_down(self.socket.as_ref(), Shutdown::Both);
            self.discard(&mut queue);
        }
        if queue.closed {
            return;
        }
        if queue.bytes.is_empty() {
            queue.last_progress = Instant::now();
            frame = &frame[sys::write_now(self.socket.as_ref(), frame).unwrap_or(0)..];
        }
        if !frame.is_empty() {
            queue.bytes.extend(frame);
            self.filled.notify_one();
        }
    }

    /// How many bytes wait for the client to read.
    pub fn backlog(&self) -> usize {
        self.queue.lock().bytes.len()
    }

    /// How long the client has left a backlog unread.
    pub fn stalled_for(&self) -> Duration {
        // A socket wakes its writer only when much of it has drained, which would hide a slow reader.
        let _ = self.write_some();
        let queue = self.queue.lock();
        if queue.bytes.is_empty() { Duration::ZERO } else { queue.last_progress.elapsed() }
    }

    /// Returns once the backlog is at most `bytes`, or the client is gone.
    pub async fn drained_to(&self, bytes: usize) {
        loop {
            let drained = self.drained.notified();
            if self.backlog() <= bytes {
                return;
            }
            drained.await;
        }
    }

    /// Writes the backlog as the client reads. Returns when the client is gone.
    pub async fn deliver(&self) {
        loop {
            while self.backlog() == 0 {
                self.filled.notified().await;
            }
            if self.socket.as_ref().async_io(Interest::WRITABLE, || self.write_some()).await.is_err() {
                return;
            }
        }
    }

    /// Ends the stream to the client, and drops whatever is pushed later.
    pub fn close(&self) {
        sys::shut_down(self.socket.as_ref(), Shutdown::Write);
        self.discard(&mut self.queue.lock());
    }

    fn discard(&self, queue: &mut Queue) {
        queue.closed = true;
        queue.bytes = VecDeque::new();
        self.drained.notify_waiters();
    }

    fn write_some(&self) -> io::Result<()> {
        let mut queue = self.queue.lock();
        if !queue.bytes.is_empty() {
            let written = sys::write_now(self.socket.as_ref(), queue.bytes.as_slices().0)?;
            queue.bytes.drain(..written);
            queue.last_progress = Instant::now();
            if queue.bytes.is_empty() {
                queue.bytes.shrink_to(1 << 20);
            }
            self.drained.notify_waiters();
        }
        Ok(())
    }
}
