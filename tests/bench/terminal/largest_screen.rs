//! The daemon's memory while five clients attach at once to the largest screen.

use std::fs;

use ramet_test_support::{Sandbox, json, wait_until, write};

use super::streams;
use crate::{
    report::{self, Better, RUNS, percentile},
    rpc::Editor,
    usage::{resident_megabytes, settle},
};

pub fn measure() {
    report::header("Five clients on the largest screen, MB", &["before", "peak", "after"]);
    for (label, narrower_by) in [("All of one size", 0), ("Each of another width", 2)] {
        let runs: Vec<_> = (0..RUNS).map(|_| attach_five_clients(narrower_by)).collect();
        let median = |column: usize| percentile(&mut runs.iter().map(|run| run[column]).collect::<Vec<_>>(), 50);
        report::row(label, Better::Lower, 3, &[0, 1, 2].map(|column| Some(median(column))));
    }
}

fn attach_five_clients(narrower_by: usize) -> [f64; 3] {
    let sandbox = Sandbox::new();
    // The history is full after some 300 of these rows.
    write(&sandbox.dir, "primary", streams::coloured_wide(600));
    write(&sandbox.dir, "alternate", streams::coloured_wide(120));
    let mut editor = Editor::connect(&sandbox, &sandbox.dir);
    let command = ["sh", "-c", r"cat primary; printf '\033[?1049h\033[H'; cat alternate; touch printed; exec cat"];
    let spawn = json!({ "command": command, "cols": 1000, "rows": 120, "attach": false });
    let (id, daemon) = (editor.call("pty/spawn", spawn)["id"].take(), editor.daemon_pid());
    wait_until("the output", || sandbox.dir.join("printed").exists());
    settle();
    let before = resident_megabytes(daemon);

    // Each reads as far as its reply, so all five redraws wait in the daemon together.
    let mut clients = [(); 5].map(|()| Editor::connect(&sandbox, &sandbox.dir));
    for (number, client) in clients.iter_mut().enumerate() {
        client.call("pty/attach", json!({ "id": id, "cols": 1000 - narrower_by * number, "rows": 120 }));
    }
    settle();
    for client in &mut clients {
        assert!(client.next_output().data.0.len() > 8 << 20);
    }
    settle();
    [before, peak_megabytes(daemon), resident_megabytes(daemon)]
}

fn peak_megabytes(pid: u32) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}
