//! `ramet serve`: carries bytes between stdio and the daemon.

use std::{
    fs::File,
    io::{self, Read, Write},
    net::Shutdown,
    os::fd::AsFd,
    process,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use super::connect::{Caller, connect_or_start};
use crate::{home::Home, rpc::LAST_REPLIES_PATIENCE};

pub fn serve_stdio() -> io::Result<()> {
    let socket = Arc::new(connect_or_start(&Home::from_environment()?, Caller::Editor)?.socket);
    let input_ended = Arc::new(AtomicBool::new(false));
    thread::spawn({
        let (socket, input_ended) = (socket.clone(), input_ended.clone());
        move || {
            if carry(io::stdin().lock(), &*socket).is_ok() {
                input_ended.store(true, Ordering::SeqCst);
                let _ = socket.shutdown(Shutdown::Write);
                // The other thread may be stuck in a write to an editor that no longer reads.
                thread::sleep(2 * LAST_REPLIES_PATIENCE);
                process::exit(0);
            }
        }
    });
    let unbuffered_stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let editor_stopped_reading = carry(&*socket, unbuffered_stdout).is_err();
    // A daemon that ended the connection on `exit` still reads; a dead one does not.
    if editor_stopped_reading || (&*socket).write_all(b"\n").is_ok() || input_ended.load(Ordering::SeqCst) {
        return Ok(());
    }
    Err(io::Error::other("the ramet daemon has ended; start `ramet serve` again to reconnect"))
}

/// Copies until `from` ends or fails; an error is `to`'s. Not `io::copy`, whose splice holds a pipe's lock while it
/// waits for more, which keeps the reader from what is there already.
fn carry(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        to.write_all(&buffer[..length])?;
    }
    Ok(())
}
