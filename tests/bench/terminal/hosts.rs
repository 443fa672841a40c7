//! Four ways to host terminals, behind one interface. Every terminal is 120x40 with 10,000 lines of history.

use std::{
    io::{BufRead, BufReader, Read, Write},
    os::fd::BorrowedFd,
    process::{self, Child, ChildStdout, Command, Stdio},
};

use portable_pty::{CommandBuilder, MasterPty, PtySize, native_pty_system};
use ramet_protocol::Bytes;
use ramet_test_support::{Sandbox, json, write};
use rustix::event::{PollFd, PollFlags, poll};

use crate::rpc::Editor;

/// Sessions are numbered from 0 in the order spawned.
pub trait Host {
    fn spawn(&mut self, script: &str);
    fn type_key(&mut self, session: usize, key: u8);
    /// Blocks until a session has output, and returns which and how many bytes.
    fn receive(&mut self) -> (usize, usize);
    /// The process that holds the screens.
    fn pid(&mut self) -> u32;
}

pub struct Ramet {
    pub editor: Editor,
    pub ids: Vec<String>,
}

impl Ramet {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self { editor: Editor::connect(sandbox, &sandbox.dir), ids: Vec::new() }
    }
}

impl Host for Ramet {
    fn spawn(&mut self, script: &str) {
        let session =
            self.editor.call("pty/spawn", json!({ "command": ["sh", "-c", script], "cols": 120, "rows": 40 }));
        self.ids.push(session["id"].as_str().unwrap().to_owned());
    }

    fn type_key(&mut self, session: usize, key: u8) {
        self.editor.notify("pty/write", json!({ "id": self.ids[session], "data": Bytes(vec![key]) }));
    }

    fn receive(&mut self) -> (usize, usize) {
        let output = self.editor.next_output();
        let length = if output.reset.is_some() { 0 } else { output.data.0.len() };
        (self.ids.iter().position(|id| *id == output.id).unwrap(), length)
    }

    fn pid(&mut self) -> u32 {
        self.editor.daemon_pid()
    }
}

struct Piped {
    process: Child,
    stdout: BufReader<ChildStdout>,
}

impl Piped {
    fn start(command: &mut Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { stdout: BufReader::with_capacity(1 << 16, process.stdout.take().unwrap()), process }
    }

    fn send_line(&mut self, line: impl ToString) {
        self.process.stdin.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }
}

impl Drop for Piped {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// tmux in control mode. Its pane 0 only keeps the session open.
pub struct Tmux {
    control: Piped,
    server: u32,
}

impl Tmux {
    pub fn start(sandbox: &Sandbox) -> Self {
        write(&sandbox.dir, "tmux.conf", "set -g history-limit 10000\nset -g default-shell /bin/sh\n");
        let private = ["-S", "tmux.sock", "-f", "tmux.conf"];
        let start = ["new-session", "-d", "-x", "120", "-y", "40", "-P", "-F", "#{pid}", "cat"];
        let server = sandbox.run(&sandbox.dir, "tmux", &[&private[..], &start].concat()).parse().unwrap();
        let mut control = Piped::start(sandbox.command(&sandbox.dir, "tmux").args(private).args(["-C", "attach"]));
        control.send_line("refresh-client -C 120,40");
        control.stdout.fill_buf().unwrap();
        Self { control, server }
    }
}

impl Host for Tmux {
    fn spawn(&mut self, script: &str) {
        self.control.send_line(format!("new-window -d '{script}'"));
    }

    fn type_key(&mut self, session: usize, key: u8) {
        self.control.send_line(format!("send-keys -t %{} -H {key:x}", session + 1));
    }

    fn receive(&mut self) -> (usize, usize) {
        loop {
            let mut line = Vec::new();
            assert!(self.control.stdout.read_until(b'\n', &mut line).unwrap() > 0, "tmux ended");
            let Some(output) = line.strip_prefix(b"%output %") else { continue };
            let (pane, text) = output.split_at(output.iter().position(|byte| *byte == b' ').unwrap());
            // Between the space and the newline, each escape is a backslash and three octal digits.
            let length = text.len() - 2 - 3 * memchr::memchr_iter(b'\\', text).count();
            return (str::from_utf8(pane).unwrap().parse::<usize>().unwrap() - 1, length);
        }
    }

    fn pid(&mut self) -> u32 {
        self.server
    }
}

pub struct Node(Piped);

impl Node {
    pub fn start(sandbox: &Sandbox) -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/bench/node-host/host.js");
        Self(Piped::start(sandbox.command(&sandbox.dir, "node").arg(script)))
    }
}

impl Host for Node {
    fn spawn(&mut self, script: &str) {
        self.0.send_line(json!({ "script": script }));
    }

    fn type_key(&mut self, session: usize, key: u8) {
        self.0.send_line(json!({ "session": session, "key": char::from(key) }));
    }

    fn receive(&mut self) -> (usize, usize) {
        let [session, length] = [(); 2].map(|()| {
            let mut number = [0; 4];
            self.0.stdout.read_exact(&mut number).unwrap();
            u32::from_le_bytes(number) as usize
        });
        self.0.stdout.read_exact(&mut vec![0; length]).unwrap();
        (session, length)
    }

    fn pid(&mut self) -> u32 {
        self.0.process.id()
    }
}

/// The limit: the client reads the PTYs itself, and keeps no screen.
pub struct RawPty {
    home: std::path::PathBuf,
    masters: Vec<Box<dyn MasterPty + Send>>,
    buffer: Vec<u8>,
}

impl RawPty {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self { home: sandbox.dir.clone(), masters: Vec::new(), buffer: vec![0; 1 << 16] }
    }
}

fn descriptor(master: &dyn MasterPty) -> BorrowedFd<'_> {
    // SAFETY: the master owns the descriptor, and outlives the borrow.
    unsafe { BorrowedFd::borrow_raw(master.as_raw_fd().unwrap()) }
}

impl Host for RawPty {
    fn spawn(&mut self, script: &str) {
        let pty = native_pty_system().openpty(PtySize { cols: 120, rows: 40, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::from_argv(["sh", "-c", script].map(Into::into).into());
        command.env("HOME", &self.home);
        pty.slave.spawn_command(command).unwrap();
        self.masters.push(pty.master);
    }

    fn type_key(&mut self, session: usize, key: u8) {
        rustix::io::write(descriptor(&*self.masters[session]), &[key]).unwrap();
    }

    fn receive(&mut self) -> (usize, usize) {
        let descriptors = self.masters.iter().map(|master| descriptor(&**master));
        let mut polled: Vec<_> = descriptors.map(|master| PollFd::from_borrowed_fd(master, PollFlags::IN)).collect();
        poll(&mut polled, None).unwrap();
        let session = polled.iter().position(|master| !master.revents().is_empty()).unwrap();
        (session, rustix::io::read(&polled[session], &mut self.buffer[..]).unwrap())
    }

    fn pid(&mut self) -> u32 {
        process::id()
    }
}
