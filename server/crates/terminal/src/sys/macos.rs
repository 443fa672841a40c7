//! Processes on macOS, through libproc and sysctl. The mark is kept in the environment alone.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;
use std::{io, mem, ptr, thread};

use rustix::io::Errno;
use rustix::process::Signal;

use super::{ProcessId, ProcessInfo, to_pid};
use crate::Mark;
use crate::mark::mark_in;

/// How long a file system gets to describe one process's files.
const LOOKUP_TIMEOUT: Duration = Duration::from_millis(500);
const PROC_PIDFDVNODEPATHINFO: libc::c_int = 2;

/// `vnode_fdinfowithpath` of <sys/proc_info.h>, which libc lacks.
#[repr(C)]
struct OpenFileInfo {
    _proc_fileinfo: [u64; 3],
    vnode: libc::vnode_info_path,
}

pub(super) fn prepare_child(_mark: Mark) {
    super::close_each_on_exec();
}

/// Others see the environment that a process started with, so there is nothing that it could change.
pub(crate) fn clear_mark() {}

pub(crate) fn mark_of(pid: u32) -> Option<Mark> {
    mark_in(environment(pid)?.split(|&byte| byte == 0))
}

/// `NAME=value` entries, each ended by a NUL.
pub(super) fn environment(pid: u32) -> Option<Vec<u8>> {
    let (count, strings) = arguments_and_environment(pid)?;
    strings.splitn(count + 1, |&byte| byte == 0).nth(count).map(<[u8]>::to_vec)
}

pub(crate) fn pids() -> Vec<u32> {
    // SAFETY: with no buffer, it only counts.
    let count = unsafe { libc::proc_listallpids(ptr::null_mut(), 0) };
    let mut pids = vec![0_u32; usize::try_from(count).unwrap_or(0) + 256];
    let size = size_of_val(pids.as_slice()) as libc::c_int;
    // SAFETY: the buffer is `size` bytes long.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size) };
    pids.truncate(usize::try_from(count).unwrap_or(0));
    pids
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
    let ask = move || unsafe { pid_info::<libc::proc_vnodepathinfo>(pid, libc::PROC_PIDVNODEPATHINFO) };
    unless_stalled(move || Some(path_of(&ask()?.pvi_cdir)))?
}

/// The open files and the executable. Listing the other mapped files would take a system call for each region.
pub(crate) fn open_files(pid: u32) -> Vec<PathBuf> {
    let Ok(pid) = pid.try_into() else { return Vec::new() };
    let list = move || {
        let files = descriptors(pid).into_iter().filter(|it| it.proc_fdtype == libc::PROX_FDTYPE_VNODE as u32);
        files.filter_map(|file| open_file(pid, file.proc_fd)).chain(executable(pid)).collect()
    };
    unless_stalled(list).unwrap_or_default()
}

fn descriptors(pid: libc::c_int) -> Vec<libc::proc_fdinfo> {
    let count = |size: libc::c_int| usize::try_from(size / libc::PROC_PIDLISTFD_SIZE).unwrap_or(0);
    // SAFETY: with no buffer, it only measures.
    let size = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, ptr::null_mut(), 0) };
    let mut all = vec![libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 }; count(size)];
    let size = size_of_val(all.as_slice()) as libc::c_int;
    // SAFETY: the buffer is `size` bytes long.
    let size = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, all.as_mut_ptr().cast(), size) };
    all.truncate(count(size));
    all
}

fn open_file(pid: libc::c_int, descriptor: libc::c_int) -> Option<PathBuf> {
    let size = size_of::<OpenFileInfo>() as libc::c_int;
    // SAFETY: zeroes are a valid struct of integers, it is the flavor's struct, and it is `size` bytes long.
    unsafe {
        let mut info: OpenFileInfo = mem::zeroed();
        let written = libc::proc_pidfdinfo(pid, descriptor, PROC_PIDFDVNODEPATHINFO, (&raw mut info).cast(), size);
        (written == size).then(|| path_of(&info.vnode))
    }
}

fn executable(pid: libc::c_int) -> Option<PathBuf> {
    let mut path = vec![0_u8; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
    // SAFETY: the buffer is as long as it is said to be.
    let length = unsafe { libc::proc_pidpath(pid, path.as_mut_ptr().cast(), path.len() as u32) };
    path.truncate(usize::try_from(length).ok().filter(|&length| length > 0)?);
    Some(OsString::from_vec(path).into())
}

fn path_of(vnode: &libc::vnode_info_path) -> PathBuf {
    let path = vnode.vip_path.as_flattened().iter().map(|&byte| byte as u8).take_while(|&byte| byte != 0);
    OsString::from_vec(path.collect()).into()
}

/// libproc reads a file's attributes along with its path, so it waits for as long as the file's mount is stalled.
fn unless_stalled<T: Send + 'static>(look_up: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, answer) = mpsc::channel();
    thread::Builder::new().spawn(move || drop(sender.send(look_up()))).ok()?;
    answer.recv_timeout(LOOKUP_TIMEOUT).ok()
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
