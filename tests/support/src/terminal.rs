//! A program in a real PTY, as a person would run it.

use std::{
    io::{Read, Write},
    path::Path,
    sync::Arc,
    thread,
};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::{Sandbox, watched::Watched};

pub struct Terminal {
    pub master: Box<dyn MasterPty + Send>,
    pub child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    unread: Arc<Watched<Vec<u8>>>,
}

impl Terminal {
    pub fn start(sandbox: &Sandbox, cwd: impl AsRef<Path>, words: &[&str]) -> Self {
        let pty = native_pty_system().openpty(PtySize { cols: 120, rows: 40, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::from_argv(words.iter().map(Into::into).collect());
        command.env_clear();
        command.cwd(cwd.as_ref());
        sandbox.env.iter().for_each(|(name, value)| command.env(name, value));
        let child = pty.slave.spawn_command(command).unwrap();
        let (mut screen, unread) = (pty.master.try_clone_reader().unwrap(), Watched::<Vec<u8>>::shared());
        thread::spawn({
            let unread = unread.clone();
            move || {
                let mut chunk = [0; 4096];
                while let Ok(length @ 1..) = screen.read(&mut chunk) {
                    unread.change(|unread| unread.extend(&chunk[..length]));
                }
            }
        });
        Self { keyboard: pty.master.take_writer().unwrap(), master: pty.master, child, unread }
    }

    pub fn type_in(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for `text`, and returns what was printed since the last call, up to its end.
    #[track_caller]
    pub fn expect(&self, text: &str) -> String {
        let printed = self.unread.wait(|unread| {
            let end = unread.windows(text.len()).position(|window| window == text.as_bytes())? + text.len();
            Some(unread.drain(..end).collect::<Vec<u8>>())
        });
        let Some(printed) = printed else {
            panic!("no {text:?} in {:?}", self.unread.change(|unread| String::from_utf8_lossy(unread).into_owned()));
        };
        String::from_utf8_lossy(&printed).into_owned()
    }

    pub fn exit_code(&mut self) -> u32 {
        self.child.wait().unwrap().exit_code()
    }
}
