//! Another user at the other end of the socket. Only root can play one, so `scripts/test` runs these only as root.

use std::{
    fs::{self, Permissions},
    io::{Read, Write},
    os::unix::{
        fs::PermissionsExt,
        net::{UnixListener, UnixStream},
    },
    path::Path,
    thread,
};

use ramet_test_support::Sandbox;
use rustix::{process::Uid, thread::set_thread_uid};

const NOBODY: u32 = 65534;

/// Opens these up, as a careless `chmod` would, and acts in a thread that belongs to another user.
fn as_stranger<T: Send>(opened: &[&Path], act: impl FnOnce() -> T + Send) -> T {
    opened.iter().for_each(|path| fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap());
    let act = || set_thread_uid(Uid::from_raw(NOBODY)).map(|()| act()).expect("only root can be another user");
    thread::scope(|scope| scope.spawn(act).join().unwrap())
}

#[test]
#[ignore = "needs root"]
fn the_daemon_answers_no_other_user() {
    let sandbox = Sandbox::new();
    let _client = sandbox.connect(&sandbox.dir);
    let (home, socket) = (sandbox.ramet_home(), sandbox.ramet_home().join("daemon.sock"));
    let connect = || UnixStream::connect(&socket).unwrap();
    let stranger = as_stranger(&[&sandbox.dir, &home, &socket], connect);
    let is_answered = |mut socket: UnixStream| {
        let hello = r#"{"protocol":1,"version":"0.1.0","environment":"","isCommand":true}"#;
        let _ = write!(socket, "Content-Length: {}\r\n\r\n{hello}", hello.len());
        socket.read_exact(&mut [0]).is_ok()
    };
    assert!(is_answered(connect()) && !is_answered(stranger));
}

#[test]
#[ignore = "needs root"]
fn a_client_hands_its_environment_to_no_other_user() {
    let sandbox = Sandbox::new();
    sandbox.configure("");
    let home = sandbox.ramet_home();
    let listen = || UnixListener::bind(home.join("daemon.sock")).unwrap();
    let stranger = as_stranger(&[&sandbox.dir, &home], listen);
    let complaint = String::from_utf8(sandbox.ramet(&sandbox.dir, &["sessions"]).stderr).unwrap();
    assert!(complaint.contains(&format!("peer is user {NOBODY}")), "{complaint}");
    assert_eq!(stranger.accept().unwrap().0.read(&mut [0]).unwrap(), 0);
}
