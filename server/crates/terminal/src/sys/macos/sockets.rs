//! The stream sockets of processes on macOS. The structs are those of <sys/proc_info.h>, which libc lacks.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::{FileInfo, descriptor_info, descriptors};
use crate::sys::{Address, Socket};

const PROC_PIDFDSOCKETINFO: libc::c_int = 3;
const SOCKINFO_TCP: libc::c_int = 2;
const SOCKINFO_UN: libc::c_int = 3;
const TSI_S_LISTEN: libc::c_int = 1;
const TSI_S_ESTABLISHED: libc::c_int = 4;

/// `socket_fdinfo`.
#[repr(C)]
struct SocketInfo {
    _file: FileInfo,
    _stat: libc::vinfo_stat,
    handle: u64,
    _control_block: u64,
    _type_protocol_family: [libc::c_int; 3],
    options: libc::c_short,
    _state_and_queues: [libc::c_short; 7],
    _mark_and_buffers: [u32; 13],
    kind: libc::c_int,
    _reserved: u32,
    protocol: ProtocolInfo,
}

#[repr(C)]
union ProtocolInfo {
    tcp: TcpInfo,
    unix: UnixInfo,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct TcpInfo {
    foreign_port: libc::c_int,
    local_port: libc::c_int,
    _addresses: [u64; 9],
    state: libc::c_int,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct UnixInfo {
    peer: u64,
    _peer_control_block: u64,
    /// A `sockaddr_un`: two bytes, then the path.
    address: [u8; 255],
    _peer_address: [u8; 255],
}

const _: () = assert!(size_of::<SocketInfo>() == 792);

/// Each with the pid of a process that has it open.
pub(crate) fn sockets(pids: &[u32]) -> Vec<(u32, Socket)> {
    let of_process = |&pid: &u32| {
        let open = descriptors(pid.cast_signed(), libc::PROX_FDTYPE_SOCKET).into_iter();
        open.filter_map(move |descriptor| Some((pid, socket(pid.cast_signed(), descriptor)?)))
    };
    pids.iter().flat_map(of_process).collect()
}

fn socket(pid: libc::c_int, descriptor: libc::c_int) -> Option<Socket> {
    // SAFETY: that is the flavor's struct.
    let info: SocketInfo = unsafe { descriptor_info(pid, descriptor, PROC_PIDFDSOCKETINFO)? };
    // SAFETY: any bytes are valid as either.
    let (tcp, unix) = unsafe { (info.protocol.tcp, info.protocol.unix) };
    match info.kind {
        SOCKINFO_TCP if [TSI_S_LISTEN, TSI_S_ESTABLISHED].contains(&tcp.state) => {
            let [local, foreign] = [tcp.local_port, tcp.foreign_port].map(|port| u16::from_be(port as u16));
            Some(Socket::tcp(local, foreign, tcp.state == TSI_S_LISTEN))
        }
        SOCKINFO_UN => {
            let path = unix.address[2..].split(|&byte| byte == 0).next().filter(|path| !path.is_empty());
            let address = path.map(|path| Address::Path(OsStr::from_bytes(path).into()));
            let is_listening = libc::c_int::from(info.options) & libc::SO_ACCEPTCONN != 0;
            Some(Socket { address, is_listening, end: info.handle, peer: unix.peer })
        }
        _ => None,
    }
}
