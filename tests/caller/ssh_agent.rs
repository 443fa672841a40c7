//! Running sessions reach the ssh agent of the latest login.

use std::{
    os::unix::net::{UnixListener, UnixStream},
    path::PathBuf,
    process::{Child, Stdio},
};

use ramet_test_support::{Client, Sandbox, json, wait_for_exit, wait_until, write_script};

use crate::{connect_after, output_in, shop, written};

/// An agent that holds one key, whose comment is the login's name.
struct Login {
    agent: Child,
    socket: PathBuf,
}

impl Login {
    fn start(sandbox: &Sandbox, name: &str) -> Self {
        let socket = sandbox.dir.join(format!("{name}.sock"));
        let mut agent = sandbox.command(&sandbox.dir, "ssh-agent");
        let agent = agent.args(["-D", "-a"]).arg(&socket).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let login = Self { agent, socket };
        wait_until("the agent", || UnixStream::connect(&login.socket).is_ok());
        let add = format!("ssh-keygen -qt ed25519 -N '' -C {name} -f {name}; SSH_AUTH_SOCK={name}.sock ssh-add {name}");
        sandbox.run(&sandbox.dir, "sh", &["-c", &add]);
        login
    }

    fn connect(&self, sandbox: &Sandbox) -> Client {
        connect_after(sandbox, &sandbox.dir, &format!("export SSH_AUTH_SOCK={}", self.socket.display()))
    }
}

impl Drop for Login {
    fn drop(&mut self) {
        let _ = self.agent.kill().and_then(|()| self.agent.wait());
    }
}

/// The login whose key a program gets with this socket.
fn login_behind(sandbox: &Sandbox, socket: &str) -> String {
    sandbox.run(&sandbox.dir, "sh", &["-c", &format!("SSH_AUTH_SOCK={socket} ssh-add -L | cut -d' ' -f3")])
}

fn socket_of_a_session(sandbox: &Sandbox, client: &Client) -> String {
    output_in(client, &sandbox.dir, "echo $SSH_AUTH_SOCK")
}

#[test]
fn the_latest_login_that_still_answers_wins() {
    let sandbox = Sandbox::new();
    let (desk, laptop) = (Login::start(&sandbox, "desk"), Login::start(&sandbox, "laptop"));
    let client = desk.connect(&sandbox);
    let socket = socket_of_a_session(&sandbox, &client);
    assert_eq!(login_behind(&sandbox, &socket), "desk");
    laptop.connect(&sandbox);
    assert_eq!(login_behind(&sandbox, &socket), "laptop");
    assert_eq!(socket_of_a_session(&sandbox, &sandbox.connect(&sandbox.dir)), "");
    drop(laptop);
    assert_eq!(login_behind(&sandbox, &socket), "desk");

    let _asleep = UnixListener::bind(sandbox.dir.join("asleep.sock")).unwrap();
    connect_after(&sandbox, &sandbox.dir, "export SSH_AUTH_SOCK=~/asleep.sock");
    assert_eq!(login_behind(&sandbox, &socket), "desk");
}

#[test]
fn neither_a_sessions_own_agent_nor_a_link_back_to_ramet_is_a_login() {
    let sandbox = Sandbox::new();
    let (desk, _private) = (Login::start(&sandbox, "desk"), Login::start(&sandbox, "private"));
    let client = desk.connect(&sandbox);
    let socket = socket_of_a_session(&sandbox, &client);
    output_in(&client, &sandbox.dir, "SSH_AUTH_SOCK=~/private.sock ramet sessions");
    connect_after(&sandbox, &sandbox.dir, &format!("ln -s {socket} link; export SSH_AUTH_SOCK=~/link"));
    assert_eq!(login_behind(&sandbox, &socket), "desk");
}

#[test]
fn the_socket_works_after_the_daemon_has_ended_and_with_the_next() {
    let sandbox = Sandbox::new();
    let desk = Login::start(&sandbox, "desk");
    let client = desk.connect(&sandbox);
    let (socket, daemon) = (socket_of_a_session(&sandbox, &client), client.daemon_pid());
    assert!(sandbox.ramet(&sandbox.dir, &["stop", "--yes"]).status.success());
    wait_for_exit(daemon);
    assert_eq!(login_behind(&sandbox, &socket), "desk");
    let _next = sandbox.connect(&sandbox.dir);
    assert_eq!(login_behind(&sandbox, &socket), "desk");
}

#[test]
fn git_work_for_an_editor_that_has_outlived_its_login_gets_the_latest() {
    let (sandbox, repo) = shop();
    write_script(&repo, ".git/hooks/post-checkout", "ssh-add -L | cut -d' ' -f3 > ~/shown");
    let editor = connect_after(&sandbox, &repo, "export SSH_AUTH_SOCK=~/gone.sock");
    let laptop = Login::start(&sandbox, "laptop");
    laptop.connect(&sandbox);
    editor.call("worktree/create", json!({ "branch": "task" }));
    assert_eq!(written(&sandbox, "shown"), "laptop");
}

#[test]
fn a_restart_keeps_each_sessions_umask_and_whether_it_has_the_agent() {
    let sandbox = Sandbox::new();
    let _desk = Login::start(&sandbox, "desk");
    write_script(&sandbox.dir, "show", "echo $(umask) $(ssh-add -L 2>/dev/null | cut -d' ' -f3) >> ~/$1; exec cat");
    let with_agent = "export SSH_AUTH_SOCK=~/desk.sock";
    let run = |line: String| sandbox.run(&sandbox.dir, "bash", &["-c", &line]);
    let expect_runs = |name: &str, shown: &[&str]| {
        wait_until("the next run", || written(&sandbox, name).lines().count() == shown.len());
        assert_eq!(written(&sandbox, name), shown.join("\n"));
    };
    run("umask 077; ramet run -d -n private -- ~/show private".into());
    run(format!("umask 002; {with_agent}; ramet run -d -- ~/show keyed"));
    for (runs, line) in
        (1..).zip([&format!("{with_agent}; ramet restart --now"), "ramet restart --now", "ramet stop -y"])
    {
        expect_runs("private", &["0077"].repeat(runs));
        expect_runs("keyed", &["0002 desk"].repeat(runs));
        run(format!("umask 022; {line}"));
    }
    run(format!("umask 022; {with_agent}; ramet resume private"));
    expect_runs("private", &["0077", "0077", "0077", "0022 desk"]);
}
