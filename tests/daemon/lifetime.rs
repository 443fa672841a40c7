use std::{collections::HashSet, fs, os::unix::fs::PermissionsExt, thread};

use ramet_test_support::{Sandbox, json, wait_for_exit};

#[test]
fn eight_editors_at_once_share_one_daemon() {
    let sandbox = Sandbox::new();
    let daemons: HashSet<u64> = thread::scope(|scope| {
        let editors: Vec<_> = (0..8).map(|_| scope.spawn(|| sandbox.connect(&sandbox.dir).daemon_pid())).collect();
        editors.into_iter().map(|editor| editor.join().unwrap()).collect()
    });
    assert_eq!(daemons.len(), 1);
}

#[test]
fn the_folder_and_socket_are_private() {
    let sandbox = Sandbox::new();
    sandbox.configure("");
    fs::set_permissions(sandbox.ramet_home(), fs::Permissions::from_mode(0o755)).unwrap();
    let _client = sandbox.connect(&sandbox.dir);
    for name in [".", "daemon.sock", "ramet.log"] {
        let mode = fs::metadata(sandbox.ramet_home().join(name)).unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{name}");
    }
}

#[test]
fn a_deep_home_works() {
    let mut sandbox = Sandbox::new();
    let deep = sandbox.dir.join("a-long-folder-name/".repeat(20));
    sandbox.env.insert("RAMET_HOME".into(), deep.display().to_string());
    assert_eq!(sandbox.connect(&sandbox.dir).daemon_pid(), sandbox.connect(&sandbox.dir).daemon_pid());
}

#[test]
fn without_ramet_home_the_usual_folders_are_used() {
    let mut sandbox = Sandbox::new();
    sandbox.env.remove("RAMET_HOME");
    let status = sandbox.connect(&sandbox.dir).call("ramet/status", json!({}));
    assert_eq!(status["logFile"], json!(sandbox.dir.join(".local/state/ramet/ramet.log")));
}

#[test]
fn the_daemon_exits_when_idle() {
    let sandbox = Sandbox::new();
    sandbox.configure("daemon.idle-seconds = 1");
    let daemon = sandbox.connect(&sandbox.dir).daemon_pid();
    wait_for_exit(daemon);
}

#[test]
fn a_new_daemon_starts_after_a_stop_or_a_crash() {
    let sandbox = Sandbox::new();
    let client = sandbox.connect(&sandbox.dir);
    let first = client.daemon_pid();
    client.call("ramet/stop", json!({}));
    client.wait_for_exit();
    let client = sandbox.connect(&sandbox.dir);
    let second = client.daemon_pid();
    client.crash_daemon();
    let third = sandbox.connect(&sandbox.dir).daemon_pid();
    assert!(first != second && second != third);
}

#[test]
fn a_daemon_whose_files_are_removed_listens_again_and_stays_the_only_one() {
    let sandbox = Sandbox::new();
    let client = sandbox.connect(&sandbox.dir);
    let session = client.spawn(json!({ "command": ["cat"] }));
    for names in [&["daemon.sock"][..], &["daemon.lock", "start.lock", "daemon.sock"]] {
        names.iter().for_each(|name| fs::remove_file(sandbox.ramet_home().join(name)).unwrap());
        let later = sandbox.connect(&sandbox.dir);
        assert_eq!(later.daemon_pid(), client.daemon_pid());
        assert!(later.session(&session)["pid"].is_u64());
    }
}
