//! Processes on macOS, through libproc and sysctl. The mark is kept in the environment alone.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::{io, mem, ptr};

use rustix::io::Errno;
use rustix::process::Signal;

use super::{ProcessId, ProcessInfo, to_pid};
use crate::Mark;
use crate::mark::mark_in;

pub(super) fn prepare_child(_mark: Mark) {}

/// Others see the environment that a process started with, so there is nothing that it could change.
pub(crate) fn clear_mark() {}

pub(crate) fn mark_of(pid: u32) -> Option<Mark> {
    let (count, strings) = arguments_and_environment(pid)?;
    mark_in(strings.split(|&byte| byte == 0).skip(count))
}

pub(crate) fn processes() -> Vec<ProcessInfo> {
    // SAFETY: with no buffer, it only counts.
    let count = unsafe { libc::proc_listallpids(ptr::null_mut(), 0) };
    let mut pids = vec![0_u32; usize::try_from(count).unwrap_or(0) + 256];
    let size = size_of_val(pids.as_slice()) as libc::c_int;
    // SAFETY: the buffer is `size` bytes long.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size) };
    pids.into_iter().take(usize::try_from(count).unwrap_or(0)).filter_map(process).collect()
}

/// # Safety
/// `T` must be the struct of `flavor`, and hold only integers.
unsafe fn pid_info<T>(pid: u32, flavor: libc::c_int) -> Option<T> {
    let size = size_of::<T>() as libc::c_int;
    // SAFETY: zeroes are a valid `T`, and the buffer is `size` bytes long.
    unsafe {
        let mut info: T = mem::zeroed();
        (libc::proc_pidinfo(pid.try_into().ok()?, flavor, 0, (&raw mut info).cast(), size) == size).then_some(info)
    }
}

pub(crate) fn process(pid: u32) -> Option<ProcessInfo> {
    let raw = to_pid(pid)?;
    // SAFETY: that is the flavor's struct.
    let info: libc::proc_bsdinfo = unsafe { pid_info(pid, libc::PROC_PIDTBSDINFO)? };
    Some(ProcessInfo {
        id: ProcessId { pid, started: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec },
        parent: info.pbi_ppid,
        session: rustix::process::getsid(Some(raw)).map_or(0, |session| session.as_raw_pid().unsigned_abs()),
        group: info.pbi_pgid,
        foreground_group: info.e_tpgid,
        zombie: info.pbi_status == libc::SZOMB,
        stopped: info.pbi_status == libc::SSTOP,
    })
}

pub(crate) fn working_folder(pid: u32) -> Option<PathBuf> {
    // SAFETY: that is the flavor's struct.
    let info: libc::proc_vnodepathinfo = unsafe { pid_info(pid, libc::PROC_PIDVNODEPATHINFO)? };
    let path = info.pvi_cdir.vip_path.as_flattened().iter().map(|&byte| byte as u8).take_while(|&byte| byte != 0);
    Some(OsString::from_vec(path.collect()).into())
}

pub(crate) fn command_line(pid: u32) -> Vec<String> {
    let (count, strings) = arguments_and_environment(pid).unwrap_or_default();
    String::from_utf8_lossy(&strings).split('\0').take(count).map(str::to_owned).collect()
}

/// The number of arguments, and the arguments followed by the environment, each ended by a NUL.
fn arguments_and_environment(pid: u32) -> Option<(usize, Vec<u8>)> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.try_into().ok()?];
    let mut size = 0;
    let mut ask = |buffer: *mut u8, size: &mut usize| {
        // SAFETY: the buffer is null, which asks for the size, or `size` bytes long.
        let status = unsafe { libc::sysctl(name.as_mut_ptr(), 3, buffer.cast(), size, ptr::null_mut(), 0) };
        (status == 0).then_some(())
    };
    ask(ptr::null_mut(), &mut size)?;
    let mut buffer = vec![0; size];
    ask(buffer.as_mut_ptr(), &mut size)?;
    // The count comes first, then the executable's path and padding.
    let (count, rest) = buffer.get(..size)?.split_first_chunk()?;
    let strings = rest.iter().skip_while(|&&byte| byte != 0).skip_while(|&&byte| byte == 0);
    Some((u32::from_ne_bytes(*count) as usize, strings.copied().collect()))
}

/// Signals the process if it is still the same one. Fails only if that is not allowed.
pub(crate) fn signal(id: ProcessId, signals: &[Signal]) -> io::Result<()> {
    let Some(pid) = to_pid(id.pid).filter(|_| process(id.pid).is_some_and(|process| process.id == id)) else {
        return Ok(());
    };
    match signals.iter().try_for_each(|&signal| rustix::process::kill_process(pid, signal)) {
        Err(Errno::PERM) => Err(Errno::PERM.into()),
        _ => Ok(()),
    }
}

/// The system's allocator gives freed pages back by itself.
pub(crate) fn release_memory() {}
