//! The stream sockets of processes on Linux.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{fs, io};

use rustix::net::netlink::SOCK_DIAG;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, recv, send, socket_with};

use crate::sys::{Address, Socket};

// From <linux/sock_diag.h> and <linux/unix_diag.h>.
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const UDIAG_SHOW_NAME_AND_PEER: u32 = 1 | 4;
const UNIX_DIAG_NAME: u16 = 0;
const UNIX_DIAG_PEER: u16 = 2;
const ESTABLISHED: u8 = 1;
const LISTENING: u8 = 10;
/// The lengths of `nlmsghdr`, and of it with the `unix_diag_msg` that follows.
const HEADER_BYTES: usize = 16;
const MESSAGE_BYTES: usize = 32;

/// Each with the pid of a process that has it open.
pub(crate) fn sockets(pids: &[u32]) -> Vec<(u32, Socket)> {
    let open: Vec<_> = pids.iter().flat_map(|&pid| inodes(pid).into_iter().map(move |inode| (pid, inode))).collect();
    if open.is_empty() {
        return Vec::new();
    }
    let mut all = unix_sockets().inspect_err(|error| tracing::debug!(%error, "no list of sockets")).unwrap_or_default();
    for table in ["/proc/net/tcp", "/proc/net/tcp6"] {
        all.extend(fs::read_to_string(table).unwrap_or_default().lines().filter_map(parse_tcp));
    }
    open.into_iter().filter_map(|(pid, inode)| Some((pid, all.get(&inode)?.clone()))).collect()
}

fn inodes(pid: u32) -> HashSet<u64> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    let inode = |link: PathBuf| link.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok();
    descriptors.filter_map(|descriptor| inode(fs::read_link(descriptor.path()).ok()?)).collect()
}

fn parse_tcp(line: &str) -> Option<(u64, Socket)> {
    let fields: Vec<_> = line.split_whitespace().collect();
    let port = |field: &str| u16::from_str_radix(field.rsplit_once(':')?.1, 16).ok();
    let (inode, state) = (fields.get(9)?.parse().ok()?, u8::from_str_radix(fields[3], 16).ok()?);
    let socket = Socket::tcp(port(fields[1])?, port(fields[2])?, state == LISTENING);
    [ESTABLISHED, LISTENING].contains(&state).then_some((inode, socket))
}

/// By inode. `/proc/net/unix` does not say who is at the other end.
fn unix_sockets() -> io::Result<HashMap<u64, Socket>> {
    let kernel = socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, Some(SOCK_DIAG))?;
    let mut request = [0; 40];
    request[0..4].copy_from_slice(&40_u32.to_ne_bytes());
    request[4..6].copy_from_slice(&SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    request[6..8].copy_from_slice(&((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes());
    request[16] = libc::AF_UNIX as u8;
    request[20..24].copy_from_slice(&(1_u32 << ESTABLISHED | 1 << LISTENING).to_ne_bytes());
    request[28..32].copy_from_slice(&UDIAG_SHOW_NAME_AND_PEER.to_ne_bytes());
    send(&kernel, &request, SendFlags::empty())?;

    let (mut sockets, mut buffer) = (HashMap::new(), vec![0; 64 << 10]);
    loop {
        let (length, _) = rustix::io::retry_on_intr(|| recv(&kernel, &mut buffer[..], RecvFlags::empty()))?;
        let mut rest = &buffer[..length];
        while let Some(message) = take_record(&mut rest, u32_at, HEADER_BYTES) {
            // Any other type is the end of the list, or an error.
            if u16_at(message, 4) != Some(SOCK_DIAG_BY_FAMILY.into()) {
                return Ok(sockets);
            }
            sockets.extend(parse_unix(message));
        }
    }
}

fn parse_unix(message: &[u8]) -> Option<(u64, Socket)> {
    let (inode, mut attributes) = (u32_at(message, HEADER_BYTES + 4)?.into(), message.get(MESSAGE_BYTES..)?);
    let mut socket =
        Socket { address: None, is_listening: message[HEADER_BYTES + 2] == LISTENING, end: inode, peer: 0 };
    while let Some(attribute) = take_record(&mut attributes, u16_at, 4) {
        match (u16_at(attribute, 2)? as u16, &attribute[4..]) {
            // A name in the abstract namespace starts with a NUL, and is in no folder.
            (UNIX_DIAG_NAME, name @ [0, ..]) => socket.address = Some(unix_address(&[b"/", name].concat())),
            (UNIX_DIAG_NAME, path) => socket.address = path.split(|&byte| byte == 0).next().map(unix_address),
            (UNIX_DIAG_PEER, peer) => socket.peer = u32_at(peer, 0)?.into(),
            _ => {}
        }
    }
    Some((inode, socket))
}

fn unix_address(path: &[u8]) -> Address {
    Address::Path(OsStr::from_bytes(path).into())
}

/// Netlink's messages and attributes start with their length, and are padded to a multiple of four bytes.
fn take_record<'a>(rest: &mut &'a [u8], length_at: fn(&[u8], usize) -> Option<u32>, min: usize) -> Option<&'a [u8]> {
    let record = rest.get(..length_at(rest, 0)? as usize).filter(|record| record.len() >= min)?;
    *rest = rest.get(record.len().next_multiple_of(4)..).unwrap_or_default();
    Some(record)
}

fn u16_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u16::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?).into())
}

fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}
