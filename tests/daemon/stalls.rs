//! A mount that has stopped answering. `scripts/test` runs these where the system allows user namespaces and FUSE.

use std::{
    fs::File,
    io::{Read, Write},
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant},
};

use ramet_test_support::{
    Client, FAKE_AGENT, Sandbox, binary, json, may_mount, path_of, wait_for_exit, wait_until, write,
};

/// A FUSE mount whose server takes requests and answers none, until it is dropped.
struct StalledMount {
    device: File,
    folder: PathBuf,
}

impl StalledMount {
    fn over(folder: &Path) -> Self {
        let device = File::options().read(true).write(true).open("/dev/fuse").unwrap();
        let mut mount = Command::new("mount");
        mount.args(["--internal-only", "--no-canonicalize", "--no-mtab", "-t", "fuse"]);
        mount.args(["-o", "fd=0,rootmode=40000,user_id=0,group_id=0", "stalled"]).arg(folder);
        assert!(mount.stdin(device.try_clone().unwrap()).status().unwrap().success());
        let mounted = Self { device, folder: folder.to_owned() };
        // The reply to FUSE_INIT: its length, no error and the request's id, then version 7.31 with no options.
        let id = mounted.take_request()[8..16].to_vec();
        let numbers = |numbers: [u32; 2]| numbers.map(u32::to_ne_bytes).concat();
        (&mounted.device).write_all(&[numbers([80, 0]), id, numbers([7, 31]), vec![0; 56]].concat()).unwrap();
        mounted
    }

    /// Waits until something is stuck on the mount. Not even SIGKILL frees it after this.
    fn take_request(&self) -> Vec<u8> {
        let mut request = vec![0; 1 << 20];
        let length = (&self.device).read(&mut request).unwrap();
        request[..length].to_vec()
    }
}

impl Drop for StalledMount {
    fn drop(&mut self) {
        let _ =
            Command::new("umount").args(["--internal-only", "--no-canonicalize", "--lazy"]).arg(&self.folder).status();
    }
}

fn open_document(editor: &Client, file: &Path) {
    let uri = lsp_types::Url::from_file_path(file).unwrap();
    let document = json!({ "uri": uri, "languageId": "text", "version": 1, "text": "shop\n" });
    editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
}

/// A terminal, a task from start to end, and the listings of all projects.
fn work_in(client: &Client, repo: &Path, branch: &str) {
    let session = client.spawn(json!({ "command": ["cat"], "cwd": repo }));
    client.type_in(&session, "hello\r");
    client.expect_output(&session, "hello\r\nhello");
    let task = json!({ "repo": repo, "branch": branch });
    let made = client.call("worktree/create", task.clone());
    write(path_of(&made), branch, "work");
    client.call("worktree/switch", task.clone());
    client.call("worktree/merge", task);
    client.call("config/set", json!({ "repo": repo, "scope": "repo", "key": "commit.template", "value": branch }));
    for method in ["worktree/list", "trash/list", "project/open", "project/list", "pty/list", "ramet/status"] {
        client.call(method, json!({ "repo": repo }));
    }
    client.call("pty/kill", json!({ "id": session }));
}

#[test]
#[ignore = "needs user namespaces and FUSE"]
fn a_stalled_project_holds_up_no_other_even_on_its_own_connection() {
    if !may_mount() {
        return;
    }
    let sandbox = Sandbox::new();
    let (stalled, other) = (sandbox.repo_with("disk/shop", &[]), sandbox.repo_with("other", &[]));
    let editor = sandbox.connect(&stalled);
    editor.create("task");
    editor.call("worktree/prepare", json!({}));
    let running = editor.spawn(json!({ "command": ["cat"] }));
    open_document(&editor, &stalled.join("README.md"));
    let mount = StalledMount::over(&sandbox.dir.join("disk"));

    open_document(&editor, &stalled.join("src/cart.txt"));
    // More than the 512 blocking threads that a runtime has by default.
    for _ in 0..100 {
        for method in ["worktree/list", "config/get", "project/open", "layout/get", "agent/list", "pty/spawn"] {
            editor.begin(method, json!({ "repo": stalled, "path": stalled }));
        }
    }
    editor.begin("pty/resume", json!({ "id": running }));
    let program = stalled.join("program");
    editor.begin("pty/spawn", json!({ "cwd": other, "command": [program] }));
    mount.take_request();
    editor.type_in(&running, "still here\r");
    editor.expect_output(&running, "still here\r\nstill here");

    work_in(&editor, &other, "one");
    work_in(&sandbox.connect(&other), &other, "two");
    work_in(&sandbox.connect(&sandbox.dir), &sandbox.repo_with("new", &[]), "three");
    let rivals = ["left", "right"].map(|branch| {
        let worktree = path_of(&editor.call("worktree/create", json!({ "repo": other, "branch": branch })));
        write(worktree, "README.md", branch)
    });
    open_document(&editor, &rivals[0]);
    editor.event("textDocument/publishDiagnostics", |found| found.to_string().contains("Would conflict with right"));
    let projects = editor.call("project/list", json!({}))["projects"].take();
    let missing = projects.as_array().unwrap().iter().filter(|project| project["missing"] == true);
    assert_eq!(missing.map(|project| &project["path"]).collect::<Vec<_>>(), [&json!(stalled)]);

    let (pid, bystander) = (editor.daemon_pid(), editor.spawn(json!({ "command": ["cat"], "cwd": other })));
    let stopped = Instant::now();
    let mut restart = sandbox.command(&other, binary()).args(["restart", "--now"]).spawn().unwrap();
    editor.wait_for_exit();
    let client = sandbox.connect(&other);
    assert_ne!(client.daemon_pid(), pid);
    wait_until("the other project's session", || !client.session(&bystander)["pid"].is_null());
    assert!(stopped.elapsed() < Duration::from_secs(15), "the restart took {:?}", stopped.elapsed());
    work_in(&client, &other, "four");
    drop(mount);
    restart.wait().unwrap();
    wait_for_exit(pid);
    client.call("worktree/cleanup", json!({ "repo": stalled, "branch": "task", "force": true }));
}

#[test]
#[ignore = "needs user namespaces and FUSE"]
fn a_scan_that_stalls_halfway_holds_up_no_other_scan() {
    if !may_mount() {
        return;
    }
    let sandbox = Sandbox::new();
    let cores = thread::available_parallelism().unwrap().get();
    let [stalled, other] = ["shop", "other"].map(|name| {
        let repo = sandbox.repo_with(name, &[]);
        (0..1000).for_each(|file| drop(write(&repo, &format!("folder{}/{file}", file % cores), "")));
        sandbox.git(&repo, &["add", "."]);
        sandbox.git(&repo, &["commit", "--quiet", "--message", "Grow"]);
        repo
    });
    let mounts: Vec<_> = (0..cores).map(|core| StalledMount::over(&stalled.join(format!("folder{core}")))).collect();
    let client = sandbox.connect(&sandbox.dir);
    client.begin("worktree/list", json!({ "repo": stalled }));
    mounts.iter().for_each(|mount| drop(mount.take_request()));
    work_in(&client, &other, "task");
}

#[test]
#[ignore = "needs user namespaces and FUSE"]
fn a_stalled_worktree_holds_up_no_terminal_in_another() {
    if !may_mount() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.configure(&format!("[agents.fake]\ncommand = ['{FAKE_AGENT}']"));
    let repo = sandbox.repo();
    let client = sandbox.connect(&repo);
    let _mount = StalledMount::over(&client.create("task"));
    let agent = client.spawn(json!({ "agent": "fake", "prompt": "write notes", "cwd": repo }));
    let waited = client.call("pty/wait", json!({ "id": agent, "turn": 1 }));
    assert_eq!((&waited["outcome"], &waited["session"]["branch"]), (&json!("completed"), &json!("main")));
}
