//! This crate's system calls, for Linux and macOS.

use std::fs::{DirBuilder, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};

/// How often a running command is checked for having been cancelled.
const CANCEL_CHECK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
/// How long a cancelled command has to remove its lock files.
const KILL_AFTER: Duration = Duration::from_secs(3);

/// Starts a command in a process group of its own, for [`collect`].
pub fn spawn_captured(command: &mut Command) -> io::Result<Child> {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).spawn()
}

/// Reads a child's output until it ends. A hook's background job may hold the pipes open for longer.
pub fn collect(mut child: Child, is_cancelled: impl Fn() -> bool) -> io::Result<Output> {
    let mut pipes = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)]
        .map(|pipe| (pipe.map(File::from), Vec::new()));
    for pipe in pipes.iter().filter_map(|(pipe, _)| pipe.as_ref()) {
        rustix::io::ioctl_fionbio(pipe, true)?;
    }
    let mut cancelled_at: Option<Instant> = None;
    let status = loop {
        let open = pipes.iter().filter_map(|(pipe, _)| pipe.as_ref());
        let mut waits: Vec<_> = open.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        if waits.is_empty() {
            break child.wait()?;
        }
        rustix::io::retry_on_intr(|| poll(&mut waits, Some(&CANCEL_CHECK)))?;
        let status = child.try_wait()?;
        for (pipe, bytes) in &mut pipes {
            match pipe.as_mut().map(|pipe| pipe.read_to_end(bytes)) {
                Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
                _ => *pipe = None,
            }
        }
        if let Some(status) = status {
            break status;
        }
        // The group may have ended meanwhile, which is what was wanted.
        if cancelled_at.is_some_and(|at| at.elapsed() > KILL_AFTER) {
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        } else if cancelled_at.is_none() && is_cancelled() {
            cancelled_at = Some(Instant::now());
            let _ = kill_process_group(Pid::from_child(&child), Signal::TERM);
        }
    };
    let [(_, stdout), (_, stderr)] = pipes;
    Ok(Output { status, stdout, stderr })
}

/// Makes a folder, and its parents, that only its owner may read.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn is_owned_by_user(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.uid() == geteuid().as_raw())
}
