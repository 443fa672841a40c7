//! Keeps the output of a background job open after the program that started it has ended.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;

use crate::sys;

/// Discards what is written to a pipe or a terminal, until its last writer closes it. A job would die of its next
/// write if `reader` were closed, and block if it were not read. A process does the reading, as the job may outlive us.
pub fn drain(reader: OwnedFd) {
    let start = || -> io::Result<()> {
        sys::make_blocking(reader.as_fd())?;
        let mut cat = Command::new("cat");
        cat.current_dir("/").process_group(0).env_clear().env("PATH", search_path());
        let mut cat = cat.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        thread::Builder::new().spawn(move || cat.wait()).map(drop)
    };
    if let Err(error) = start() {
        tracing::warn!(%error, "cannot keep a background job's output open");
    }
}

/// NixOS has no `/bin/cat`.
fn search_path() -> std::ffi::OsString {
    ["/bin:/usr/bin".into(), std::env::var_os("PATH").unwrap_or_default()].join(std::ffi::OsStr::new(":"))
}
