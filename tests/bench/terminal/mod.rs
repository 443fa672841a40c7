//! Terminal hosting against tmux, node-pty with xterm.js, and a raw PTY.

mod hosts;
mod largest_screen;
mod streams;

use std::{
    path::Path,
    time::{Duration, Instant},
};

use hosts::{Host, Node, Ramet, RawPty, Tmux};
use ramet_test_support::{Sandbox, json, write};

use crate::{
    report::{self, Better, interleave, milliseconds, percentile},
    rpc::Editor,
    usage::{idle_cpu_percent, resident_megabytes, settle},
};

type Start = fn(&Sandbox) -> Box<dyn Host>;

const HOSTS: [Start; 4] = [
    |sandbox| Box::new(Ramet::start(sandbox)),
    |sandbox| Box::new(Tmux::start(sandbox)),
    |sandbox| Box::new(Node::start(sandbox)),
    |sandbox| Box::new(RawPty::start(sandbox)),
];
/// Prints one byte once the terminal is raw, then waits for a key.
const GATE: &str = "stty raw -echo; printf .; head -c1 >/dev/null";

pub fn compare() {
    let folder = tempfile::tempdir().unwrap();
    let plain = write(&folder, "plain", streams::plain(700_000));
    let tui = write(&folder, "tui", streams::tui(45_000));
    let history = write(&folder, "history", streams::plain(10_040));

    report::header("Terminals", &["ramet", "tmux -C", "Node", "raw PTY"]);
    let row = |label, better, measure: &dyn Fn(&mut dyn Host) -> f64| {
        report::row(label, better, 1, &interleave(&HOSTS, |start| Some(on_fresh_host(start, measure))));
    };
    row("Plain output, MB/s", Better::Higher, &|host| throughput(host, &plain));
    row("TUI output, MB/s", Better::Higher, &|host| throughput(host, &tui));
    row("Echo, p50 ms", Better::Lower, &|host| echo(host, None, 50));
    row("Echo, p99 ms", Better::Lower, &|host| echo(host, None, 99));
    row("Echo beside a flood, p50 ms", Better::Lower, &|host| echo(host, Some(&plain), 50));
    row("Echo beside a flood, p99 ms", Better::Lower, &|host| echo(host, Some(&plain), 99));
    row("Spawn to first byte, ms", Better::Lower, &spawn_to_first_byte);

    let (mut memory, mut idle) = (Vec::new(), Vec::new());
    for start in &HOSTS[..3] {
        on_fresh_host(*start, |host| {
            for session in 0..100 {
                print_file(host, session, &history);
            }
            settle();
            idle.push(Some(idle_cpu_percent(host.pid())));
            memory.push(Some(resident_megabytes(host.pid())));
        });
    }
    report::row("100 sessions of 10,000 lines, MB", Better::Lower, 1, &[memory, vec![None]].concat());
    report::row("Their idle CPU, %", Better::Lower, HOSTS.len(), &[idle, vec![None]].concat());
    connecting(&history);
    largest_screen::measure();
}

fn on_fresh_host<R>(start: Start, measure: impl FnOnce(&mut dyn Host) -> R) -> R {
    let sandbox = Sandbox::new();
    let mut host = start(&sandbox);
    settle();
    measure(&mut *host)
}

fn receive(host: &mut dyn Host, session: usize, mut bytes: usize) {
    while bytes > 0 {
        let (from, length) = host.receive();
        bytes -= if from == session { length } else { 0 };
    }
}

/// Starts `script` in a raw terminal, held back until its first key.
fn spawn_gated(host: &mut dyn Host, session: usize, script: &str) {
    host.spawn(&format!("{GATE}; {script}"));
    receive(host, session, 1);
}

/// The milliseconds until every byte has reached the client.
fn print_file(host: &mut dyn Host, session: usize, file: &Path) -> f64 {
    spawn_gated(host, session, &format!("cat {}; exec cat", file.display()));
    let bytes = file.metadata().unwrap().len() as usize;
    milliseconds(|| {
        host.type_key(session, b'.');
        receive(host, session, bytes);
    })
}

fn throughput(host: &mut dyn Host, file: &Path) -> f64 {
    file.metadata().unwrap().len() as f64 / 1000.0 / print_file(host, 0, file)
}

/// Keys come a millisecond apart, as from a typist and not in lockstep with the host.
fn echo(host: &mut dyn Host, flood: Option<&Path>, percent: usize) -> f64 {
    const PAUSE: Duration = Duration::from_millis(1);
    spawn_gated(host, 0, "exec cat");
    host.type_key(0, b'.');
    if let Some(file) = flood {
        spawn_gated(host, 1, &format!("while cat {}; do :; done", file.display()));
        host.type_key(1, b'.');
    }
    let mut round_trip = |_| {
        let since = Instant::now();
        while since.elapsed() < PAUSE {
            if flood.is_some() {
                host.receive();
            } else {
                std::thread::sleep(PAUSE);
            }
        }
        milliseconds(|| {
            host.type_key(0, b'x');
            receive(host, 0, 1);
        })
    };
    percentile(&mut (0..400).map(&mut round_trip).collect::<Vec<_>>(), percent)
}

fn spawn_to_first_byte(host: &mut dyn Host) -> f64 {
    let mut spawn = |session| {
        milliseconds(|| {
            host.spawn("printf .; exec cat");
            receive(host, session, 1);
        })
    };
    percentile(&mut (0..20).map(&mut spawn).collect::<Vec<_>>(), 50)
}

fn connecting(history: &Path) {
    let sandbox = Sandbox::new();
    let (mut host, repo) = (Ramet::start(&sandbox), sandbox.repo());
    print_file(&mut host, 0, history);
    let mut late = Editor::connect(&sandbox, &repo);
    let session = json!({ "id": host.ids[0] });
    let figures = interleave(&["attach", "initialize", "true"], |step| {
        settle();
        let mut connected = None;
        let figure = milliseconds(|| match step {
            "attach" => {
                late.call("pty/attach", session.clone());
                assert!(late.next_output().data.0.len() > 500_000);
            }
            "initialize" => connected = Some(Editor::connect(&sandbox, &repo)),
            _ => drop(sandbox.run(&repo, "/bin/true", &[])),
        });
        late.call("pty/detach", session.clone());
        Some(figure)
    });
    report::header("Connecting, ms", &["ramet", "starting `true`"]);
    report::row("Attach with 10,000 lines", Better::Lower, 1, &[figures[0], figures[2]]);
    report::row("Start `ramet serve` and initialize", Better::Lower, 1, &[figures[1], figures[2]]);
}
