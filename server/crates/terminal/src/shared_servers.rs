//! Tells which of a session's processes now serve others, and so must outlive it.
//!
//! tmux, gpg-agent, an ssh ControlMaster or a build daemon is started by whoever needs it first, and then used by all.
//! No program is known by name. A server listens on a socket, and is shared if any of these holds:
//!
//! - a process outside the session is connected to it, or has handed it a terminal;
//! - it runs a terminal that the session did not open;
//! - it has left the session's folder, and waits in the user's own folders, where any program of theirs looks for it.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::process::Family;
use crate::sys::{self, Address, ProcessId, ProcessInfo, Socket};

/// Where the sessions that are being ended ran.
#[derive(Default)]
pub struct Folders {
    pub started_in: Vec<PathBuf>,
    /// The tasks' worktrees among them. What stands there works for the task, which a main checkout does not tell.
    pub tasks: Vec<PathBuf>,
    /// The user's home and runtime folders.
    pub of_user: Vec<PathBuf>,
}

#[derive(Default)]
pub(crate) struct Shared {
    pub servers: Vec<ProcessId>,
    /// The servers, and what they run for others.
    pub processes: HashSet<ProcessId>,
}

struct Survey<'a> {
    family: &'a Family<'a>,
    members: &'a [&'a ProcessInfo],
    folders: &'a Folders,
    sockets: Vec<(u32, Socket)>,
}

/// `members` are all the sessions' processes. `leaders`, their own programs, are never shared.
pub(crate) fn find(family: &Family, members: &[&ProcessInfo], leaders: &[ProcessId], folders: &Folders) -> Shared {
    let others: Vec<_> = members.iter().copied().filter(|member| !leaders.contains(&member.id)).collect();
    if others.is_empty() {
        return Shared::default();
    }
    let pids: Vec<_> = members.iter().map(|member| member.id.pid).collect();
    let survey = Survey { family, members, folders, sockets: sys::sockets(&pids) };
    let mut shared = Shared::default();
    for &server in others.iter().filter(|process| survey.addresses_of(process).next().is_some()) {
        let (own, foreign): (Vec<_>, Vec<_>) = survey.terminals_of(server).partition(|it| survey.is_own(server, it));
        if foreign.is_empty() && !survey.has_outside_client(server) && !survey.is_user_service(server) {
            continue;
        }
        // A server's workers inherit its folder, so only a child that has gone there by itself works for the task.
        let is_tasks = |process: &ProcessInfo| match process.session == server.session {
            true => survey.stands_in_task(process) && !survey.stands_in_task(server),
            false => own.iter().any(|terminal| terminal.id == process.id),
        };
        // What was started in another's terminal bears the session's mark too, even once it has detached.
        let since = foreign.iter().map(|terminal| terminal.id.started).min().unwrap_or(u64::MAX);
        let is_stray = |it: &&ProcessInfo| it.id.started >= since && survey.is_orphan(it) && !survey.stands_in_task(it);
        let roots = others.iter().copied().filter(is_stray).chain([server]);
        shared.processes.extend(family.reach(roots, is_tasks).iter().map(|process| process.id));
        shared.servers.push(server.id);
    }
    shared
}

impl Survey<'_> {
    fn addresses_of(&self, server: &ProcessInfo) -> impl Iterator<Item = &Address> {
        let listening = self.sockets.iter().filter(|(pid, socket)| *pid == server.id.pid && socket.is_listening);
        listening.filter_map(|(_, socket)| socket.address.as_ref())
    }

    /// A browser on the task's dev server does not make that server shared, nor does a client of a socket in the task.
    fn has_outside_client(&self, server: &ProcessInfo) -> bool {
        let is_for_all = |address: &&Address| match address {
            Address::Path(path) => !is_in(&full_path(server, path), &self.folders.tasks),
            Address::Port(_) => self.has_left(server),
        };
        let is_outside = |peer| peer != 0 && self.sockets.iter().all(|(_, socket)| socket.end != peer);
        let has_client = |address: &Address| {
            let mut accepted = self.sockets.iter().filter(|(_, it)| it.address.as_ref() == Some(address));
            accepted.any(|(_, socket)| !socket.is_listening && is_outside(socket.peer))
        };
        self.addresses_of(server).filter(is_for_all).any(has_client) || self.holds_outside_terminal(server)
    }

    /// GNU screen's client hands over its terminal, and hangs up.
    fn holds_outside_terminal(&self, server: &ProcessInfo) -> bool {
        let is_outside = |device| {
            let is_on_it = |process: &ProcessInfo| process.terminal == Some(device);
            self.family.all.iter().any(is_on_it) && !self.members.iter().any(|member| is_on_it(member))
        };
        let mut devices = sys::open_files(server.id.pid).into_iter().filter(|file| file.starts_with("/dev"));
        devices.any(|device| device.metadata().is_ok_and(|device| is_outside(device.rdev())))
    }

    fn is_user_service(&self, server: &ProcessInfo) -> bool {
        let is_users = |address: &Address| match address {
            Address::Path(path) => {
                let path = full_path(server, path);
                is_in(&path, &self.folders.of_user) && !is_in(&path, &self.folders.tasks)
            }
            Address::Port(_) => false,
        };
        self.has_left(server) && self.addresses_of(server).all(is_users)
    }

    /// The first process of each terminal that a detached server runs.
    fn terminals_of(&self, server: &ProcessInfo) -> impl Iterator<Item = &ProcessInfo> {
        let has_path = self.addresses_of(server).any(|address| matches!(address, Address::Path(_)));
        let is_multiplexer = has_path && server.terminal.is_none();
        let children = self.members.iter().copied().filter(move |it| is_multiplexer && it.parent == server.id.pid);
        children.filter(|child| child.session == child.id.pid && child.terminal.is_some())
    }

    /// Whether the session opened this terminal: along with the server, or in the task's worktree.
    fn is_own(&self, server: &ProcessInfo, terminal: &ProcessInfo) -> bool {
        let age = |process: &ProcessInfo| (process.id.started, process.id.pid);
        let is_first = self.terminals_of(server).all(|other| age(terminal) <= age(other));
        let opened_in = sys::variable(terminal.id.pid, "PWD").map(PathBuf::from);
        let is_tasks = |folder: PathBuf| is_in(&folder, &self.folders.tasks);
        is_first && terminal.id.started.saturating_sub(server.id.started) < sys::STARTED_PER_SECOND / 4
            || self.stands_in_task(terminal) && opened_in.is_none_or(is_tasks)
    }

    fn has_left(&self, server: &ProcessInfo) -> bool {
        let is_outside = |it: PathBuf| !is_in(&it, &self.folders.started_in) && !is_in(&it, &self.folders.tasks);
        server.terminal.is_none() && sys::working_folder(server.id.pid).is_some_and(is_outside)
    }

    fn stands_in_task(&self, process: &ProcessInfo) -> bool {
        sys::working_folder(process.id.pid).is_some_and(|folder| is_in(&folder, &self.folders.tasks))
    }

    fn is_orphan(&self, process: &ProcessInfo) -> bool {
        process.terminal.is_none() && self.members.iter().all(|member| member.id.pid != process.parent)
    }
}

/// A socket's path is as the server gave it.
fn full_path(server: &ProcessInfo, path: &Path) -> PathBuf {
    sys::working_folder(server.id.pid).unwrap_or_default().join(path)
}

fn is_in(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}
