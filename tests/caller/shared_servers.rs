//! Ending a task spares the servers that others use, and names what it did end.

use std::{
    io::{BufRead, BufReader, Read},
    net::TcpStream,
    os::unix::net::UnixStream,
    path::PathBuf,
};

use ramet_test_support::{Client, Sandbox, Terminal, is_alive, json, wait_for_exit, wait_until, write};

use crate::{message_with, output_in, shop, written};

/// `server NAME FOLDER [SOCKET]` detaches into a folder, and greets each client. It writes its pid and port to `~/NAME`.
const SERVER: &str = r#"
    use IO::Socket; use POSIX;
    my ($name, $folder, $path) = @ARGV;
    my $server = $path ? IO::Socket::UNIX->new(Local => $path, Listen => 5)
        : IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 5);
    pipe my $detached, my $detaching;
    if (fork) { close $detaching; <$detached>; exit }
    setsid; chdir $folder; close $detaching;
    open my $note, '>', "$ENV{HOME}/$name"; print $note $$, ' ', $path ? 0 : $server->sockport, "\n"; close $note;
    my @clients;
    while (my $client = $server->accept) { print $client "hello\n"; push @clients, $client }
"#;

struct Task {
    sandbox: Sandbox,
    repo: PathBuf,
    worktree: PathBuf,
    client: Client,
}

impl Task {
    fn new() -> Self {
        let (sandbox, repo) = shop();
        write(&sandbox.dir, "server", SERVER);
        let client = sandbox.connect(&repo);
        Self { worktree: client.create("task"), sandbox, repo, client }
    }

    fn run(&self, script: &str) -> String {
        output_in(&self.client, &self.worktree, script)
    }

    /// Its pid and its port.
    fn serve(&self, name: &str, place: &str) -> (u64, u16) {
        self.run(&format!("perl ~/server {name} {place}"));
        let note = written(&self.sandbox, name);
        let (pid, port) = note.split_once(' ').unwrap();
        (pid.parse().unwrap(), port.parse().unwrap())
    }

    /// Returns what the command said of it.
    fn end(&self) -> String {
        let output = self.sandbox.ramet(&self.repo, &["cleanup", "task"]);
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{said}");
        said
    }

    fn outside(&self, script: &str) -> String {
        self.sandbox.run(&self.sandbox.dir, "bash", &["-c", script])
    }
}

fn greeted<S: Read>(connection: S) -> S {
    let mut reader = BufReader::new(connection);
    reader.read_line(&mut String::new()).unwrap();
    reader.into_inner()
}

#[test]
fn tmux_keeps_the_users_panes_and_loses_the_tasks() {
    let task = Task::new();
    let pane = |name: &str| format!("tmux -S ~/tmux new -dP -F '#{{pane_pid}}' -s {name} sleep 600");
    let own = task.run(&[pane("first"), pane("second")].join("; "));
    let users: u64 = task.outside(&pane("mine")).parse().unwrap();
    task.outside("tmux -S ~/tmux new -d -s job 'perl ~/server detached ~ ~/detached.sock'");
    let detached = written(&task.sandbox, "detached").split(' ').next().unwrap().parse().unwrap();
    let said = task.end();
    assert!(said.contains("Ended sleep (2 processes). Left running for others: ") && said.contains("tmux"), "{said}");
    assert!(is_alive(users) && is_alive(detached) && !own.lines().any(|pid| is_alive(pid.parse().unwrap())));
}

#[test]
fn a_tmux_that_only_the_task_uses_is_ended() {
    let task = Task::new();
    let server = task.run("tmux -S ~/tmux new -dP -F '#{pid}' sleep 600");
    assert!(task.end().contains(&format!("(process {server})")));
    assert!(!is_alive(server.parse().unwrap()));
}

#[test]
fn killing_a_session_in_the_main_checkout_spares_the_users_pane_there() {
    let task = Task::new();
    let pane = "cd ~/shop; tmux -S ~/tmux new -dP -F '#{pane_pid}' sleep 600";
    let own = output_in(&task.client, &task.repo, pane);
    let users = task.outside(pane);
    task.client.call("pty/kill", json!({ "id": "bash" }));
    assert!(message_with(&task.client, "Left running").starts_with(&format!("Ended sleep (process {own}).")));
    assert!(is_alive(users.parse().unwrap()));
}

#[test]
fn a_screen_that_the_user_has_attached_to_keeps_their_window() {
    let mut task = Task::new();
    task.outside("mkdir -m 700 screens");
    task.sandbox.env.insert("SCREENDIR".into(), task.sandbox.dir.join("screens").display().to_string());
    task.run(
        "export SCREENDIR=~/screens; screen -dmS work sh -c 'echo $PPID > ~/screen; echo inside; exec cat'; \
              until [ -s ~/screen ]; do sleep 0.05; done",
    );
    let terminal = Terminal::start(&task.sandbox, &task.sandbox.dir, &["screen", "-r", "work"]);
    terminal.expect("inside");
    task.outside("screen -S work -X screen sh -c 'cd; echo $$ > ~/window; exec cat'");
    let window = written(&task.sandbox, "window").parse().unwrap();
    task.end();
    assert!(is_alive(window));
}

#[test]
fn a_server_is_spared_for_a_client_outside_the_task_unless_it_serves_the_tasks_files() {
    let task = Task::new();
    let (editor, _) = task.serve("editor", ". ~/editor.sock");
    let (builder, builders_port) = task.serve("builder", "/");
    let (dev_server, dev_port) = task.serve("dev", ".");
    let (unused, _) = task.serve("unused", "/");
    let (private, _) = task.serve("private", ". ~/private.sock");
    let use_privately = "$s = IO::Socket::UNIX->new(shift); <$s>; $SIG{HUP} = 'IGNORE'; fork or sleep";
    task.run(&format!("perl -MIO::Socket -e '{}' ~/private.sock", use_privately.replace('\'', "\"")));
    let _clients = (
        greeted(UnixStream::connect(task.sandbox.dir.join("editor.sock")).unwrap()),
        [builders_port, dev_port].map(|port| greeted(TcpStream::connect(("127.0.0.1", port)).unwrap())),
    );
    assert!(task.end().contains("Ended perl (4 processes). Left running for others: perl (2 processes)."));
    assert_eq!([editor, builder, dev_server, unused, private].map(is_alive), [true, true, false, false, false]);
}

#[test]
fn the_users_gpg_agent_is_spared_while_idle() {
    let task = Task::new();
    task.outside("mkdir -m 700 .gnupg");
    let agent = task.run("gpg-connect-agent --quiet 'getinfo pid' /bye 2>/dev/null | sed -n 's/^D //p'");
    assert!(task.end().contains("Left running for others: gpg-agent"));
    assert!(is_alive(agent.parse().unwrap()));
    task.outside("gpgconf --kill gpg-agent");
}

#[test]
fn a_daemon_that_stops_spares_shared_servers_too() {
    let task = Task::new();
    let script = "tmux -S ~/tmux new -d sleep 600; echo > ~/started; read";
    task.client.spawn(json!({ "cwd": task.worktree, "command": ["bash", "-c", script] }));
    wait_until("tmux", || task.sandbox.dir.join("started").exists());
    let users = task.outside("tmux -S ~/tmux new -dP -F '#{pane_pid}' sleep 600");
    let daemon = task.client.daemon_pid();
    assert!(task.sandbox.ramet(&task.repo, &["stop", "--yes"]).status.success());
    wait_for_exit(daemon);
    assert!(is_alive(users.parse().unwrap()));
}

#[test]
fn a_job_from_the_users_pane_is_spared_after_the_pane_has_closed() {
    let task = Task::new();
    let job = |name: &str| format!("setsid -f sh -c \"cd /; echo \\$\\$ > ~/{name}; exec sleep 600\"; read");
    let server = task.run(&format!("tmux -S ~/tmux new -dP -F '#{{pid}}' '{}'", job("tasks")));
    let pane = task.outside(&format!("tmux -S ~/tmux new -dP -F '#{{pane_pid}}' -s mine '{}'", job("users")));
    let [tasks, users] = ["tasks", "users"].map(|name| written(&task.sandbox, name).parse().unwrap());
    task.outside("tmux -S ~/tmux kill-session -t mine");
    wait_for_exit(pane.parse().unwrap());
    let said = task.end();
    assert!(said.contains("Left running for others: ") && said.contains(&format!("(process {users})")), "{said}");
    assert_eq!([server.parse().unwrap(), tasks, users].map(is_alive), [false, false, true]);
    task.outside(&format!("kill {users}"));
}

#[test]
fn a_pane_in_a_server_that_the_task_did_not_start_is_spared_and_named() {
    let task = Task::new();
    task.outside("tmux -S ~/tmux new -d sleep 600");
    let pane = task.run("tmux -S ~/tmux new -dP -F '#{pane_pid}' sh -c 'echo > ~/opened; read line'");
    written(&task.sandbox, "opened");
    let said = task.end();
    assert!(said.contains("Left running for others: ") && said.contains(&format!("(process {pane})")), "{said}");
    assert!(is_alive(pane.parse().unwrap()));
    task.outside("tmux -S ~/tmux kill-server");
}

#[test]
fn the_pane_that_asks_for_the_cleanup_outlives_it() {
    let task = Task::new();
    task.run("tmux -S ~/tmux new -d sleep 600");
    let pane = "'ramet cleanup --yes task; echo $? > ~/code'";
    task.outside(&format!("tmux -S ~/tmux new -d -c {} {pane}", task.worktree.display()));
    assert_eq!(written(&task.sandbox, "code"), "0");
}
