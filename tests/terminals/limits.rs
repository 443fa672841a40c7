//! The stated limits, and output that tries to fill the daemon's memory.

use std::fs;

use ramet_test_support::{Client, Sandbox, json, write};

use crate::{attach, editor, exit_of, run, screen_with, text};

/// One of the daemon's figures in Linux's /proc.
fn kilobytes(client: &Client, name: &str) -> u32 {
    let status = fs::read_to_string(format!("/proc/{}/status", client.daemon_pid())).unwrap();
    status.split_whitespace().skip_while(|word| *word != name).nth(1).unwrap().parse().unwrap()
}

/// Checks the most that the daemon has ever held. Only Linux keeps that figure.
#[track_caller]
fn assert_stayed_small(client: &Client) {
    if cfg!(target_os = "linux") {
        let peak = kilobytes(client, "VmHWM:");
        assert!(peak < 100_000, "{peak} kB");
    }
}

/// Fills both screens of the largest terminal, and has a client attach at another size.
fn fill_every_cell(count: usize, cell: impl Fn(usize) -> String) {
    let (sandbox, client) = editor();
    write(&sandbox.dir, "cells", (0..count).map(cell).collect::<String>());
    let command = ["sh", "-c", r"cat cells; printf '\033[?1049h\033[H'; cat cells"];
    let id = client.spawn(json!({ "command": command, "cols": 1000, "rows": 500, "attach": false }));
    exit_of(&client, &id);
    client.notify("pty/resize", json!({ "id": id, "cols": 999, "rows": 500 }));
    attach(&client, &id);
    assert_stayed_small(&client);
}

#[test]
fn a_link_in_every_cell_takes_little_memory() {
    fill_every_cell(30_000, |cell| format!("\x1b]8;;file:///{cell:2000}\x07x"));
}

#[test]
fn combining_marks_in_every_cell_take_little_memory() {
    fill_every_cell(120_000, |_| format!("x{}", "\u{301}".repeat(17)));
}

#[test]
fn colours_in_every_cell_take_little_memory() {
    fill_every_cell(120_000, |cell| format!("\x1b[1;3;4;9;38;2;200;200;{0};48;2;100;100;{0}mx", 100 + cell % 100));
}

/// Five clients attach to the largest terminal, with its history and both screens full, and read nothing until all
/// have. Each brings the width that `columns` gives it.
#[cfg(target_os = "linux")]
fn attach_five_clients(character: char, columns: impl Fn(usize) -> usize) {
    let (sandbox, client) = editor();
    let cell = |cell: usize| format!("\x1b[1;3;4;9;38;2;200;200;{0};48;2;100;100;{0}m{character}", 100 + cell % 150);
    let line = |line: usize| (line..line + 500).map(cell).collect::<String>() + "\r\n";
    write(&sandbox.dir, "history", (0..300).map(line).collect::<String>());
    write(&sandbox.dir, "cells", (0..120_000).map(cell).collect::<String>());
    let command = ["sh", "-c", r"cat history cells; printf '\033[?1049h\033[H'; cat cells; printf END"];
    let id = client.spawn(json!({ "command": command, "cols": 1000, "rows": 500, "attach": false }));
    exit_of(&client, &id);
    let before = kilobytes(&client, "VmRSS:");

    let viewers = [(); 5].map(|()| sandbox.connect(&sandbox.dir));
    for (number, viewer) in viewers.iter().enumerate() {
        viewer.set_reading(false);
        viewer.begin("pty/attach", json!({ "id": id, "cols": columns(number), "rows": 120 }));
        // Requests begin in order, so the new name shows that the attach has.
        let name = format!("viewer-{number}");
        viewer.begin("pty/rename", json!({ "id": id, "name": name }));
        ramet_test_support::wait_until("the attach", || client.session(&id)["name"] == name);
    }
    for viewer in &viewers {
        viewer.set_reading(true);
        viewer.event("pty/output", |output| output["reset"] == true);
        assert!(viewer.printed(&id).len() > 8 << 20);
    }
    let peak = kilobytes(&client, "VmHWM:");
    assert!(peak < 150_000, "{peak} kB");
    ramet_test_support::wait_until("the memory to be given back", || kilobytes(&client, "VmRSS:") < before + 10_000);
}

#[test]
#[cfg(target_os = "linux")]
fn five_clients_on_the_largest_screen_take_little_memory() {
    attach_five_clients('x', |_| 1000);
}

#[test]
#[cfg(target_os = "linux")]
fn five_clients_of_different_sizes_take_little_memory() {
    attach_five_clients('漢', |number| 1000 - 2 * number);
}

#[test]
fn an_endless_escape_sequence_takes_no_memory() {
    let (_sandbox, client) = editor();
    let script = r"printf '\e]0;'; head -c 120000000 /dev/zero | tr '\0' x; printf '\aafter'";
    let id = client.spawn(json!({ "command": ["bash", "-c", script], "attach": false }));
    exit_of(&client, &id);
    assert_eq!(text(&client, &id, 10), "after");
    assert_stayed_small(&client);
}

#[test]
fn a_program_that_reports_turns_without_end_is_held_back() {
    let (_sandbox, client) = editor();
    let started = std::time::Instant::now();
    let id = run(&client, r"yes $'\e]7501;state=working\a\e]7501;state=done\a'");
    client.wait("2,000 turns", |inbox| (inbox.output.get(&id)?.len() > 2000 * 44).then_some(()));
    // A slow machine only makes this easier to meet.
    let turns = client.session(&id)["turn"].as_u64().unwrap();
    assert!(turns < 2500 + started.elapsed().as_millis() as u64 / 3, "{turns} turns");
    client.call("pty/kill", json!({ "id": id }));
    assert_stayed_small(&client);
}

#[test]
fn a_size_past_the_limits_is_clamped() {
    let (_sandbox, client) = editor();
    let id = run(&client, "while read; do stty size; done");
    for (cols, rows, expected) in [(1, 1, "2 2"), (240, 501, "500 240"), (1_i64 << 40, 1_i64 << 40, "120 1000")] {
        client.notify("pty/resize", json!({ "id": id, "cols": cols, "rows": rows }));
        client.type_in(&id, "\r");
        client.expect_output(&id, expected);
    }
}

#[test]
fn input_past_the_limit_is_not_dropped_in_silence() {
    let (sandbox, client) = editor();
    let script = "stty raw -echo; echo deaf; until [ -e go ]; do sleep 0.05; done; head -c 17825792 | wc -c";
    let id = run(&client, script);
    client.expect_output(&id, "deaf");
    client.type_in(&id, vec![b'x'; (16 << 20) - 1]);
    client.type_in(&id, vec![b'x'; (1 << 20) + 1]);
    let refusal = client.refused("limit", "pty/write", json!({ "id": id, "data": "eA==" }));
    assert!(refusal.message.contains("unread input"), "{refusal:?}");
    write(&sandbox.dir, "go", "");
    screen_with(&client, &id, "17825792");
}

#[test]
fn there_are_at_most_1000_sessions_however_many_start_at_once() {
    let sandbox = Sandbox::new();
    let list: Vec<_> = (0..999).map(|id| json!({ "id": id.to_string(), "name": "old", "cwd": sandbox.dir })).collect();
    write(
        sandbox.ramet_home(),
        "runtime-state.json",
        json!({ "version": 1, "sessions": { "list": list } }).to_string(),
    );
    let client = sandbox.connect(&sandbox.dir);
    let cat = json!({ "command": ["cat"] });
    let requests = [(); 8].map(|()| client.begin("pty/spawn", cat.clone()));
    assert_eq!(requests.into_iter().filter_map(|request| client.finish(request).ok()).count(), 1);
    client.refused("limit", "pty/spawn", cat.clone());
    client.call("pty/kill", json!({ "id": "0" }));
    client.spawn(cat);
}
