//! Killing a session, and getting it back after the daemon has ended.

use std::fs;

use ramet_test_support::{Client, Sandbox, is_alive, json, wait_for_exit, wait_until, write_script};

use crate::{editor, exit_of, run, screen_with, shell, text};

/// Starts servers that hide in every way, and returns their pids.
fn start_servers(sandbox: &Sandbox, client: &Client, id: &str) -> Vec<u64> {
    write_script(&sandbox.dir, "bin/server", "trap '' HUP TERM INT; echo $$ >> pids; exec sleep 600");
    let mut lines = vec!["server &", "(server &)", "(perl -MPOSIX -e 'setsid; exec q(server)' >/dev/null 2>&1 &)"];
    if cfg!(target_os = "linux") {
        lines.push("(env -i PATH=$PATH HOME=$HOME setsid server &)");
    }
    lines.push("server");
    client.type_in(id, lines.join("\r") + "\r");
    let pids = || fs::read_to_string(sandbox.dir.join("pids")).unwrap_or_default();
    wait_until("the servers", || pids().matches('\n').count() == lines.len());
    pids().lines().map(|pid| pid.parse().unwrap()).collect()
}

#[test]
fn kill_ends_every_descendant_and_no_other_session() {
    let (sandbox, client) = editor();
    let (id, bystander) = (shell(&client), shell(&client));
    let servers = start_servers(&sandbox, &client, &id);
    client.call("pty/kill", json!({ "id": id }));
    assert!(!servers.into_iter().any(is_alive));
    exit_of(&client, &id);
    client.refused("notFound", "pty/read", json!({ "id": id }));
    assert!(is_alive(client.session(&bystander)["pid"].as_u64().unwrap()));
}

#[test]
fn kill_asks_politely_first_and_types_nothing() {
    let (sandbox, client) = editor();
    let polite = run(&client, "trap 'sleep 0.1; touch saved; exit' HUP TERM; echo ready; while :; do read; done");
    client.expect_output(&polite, "ready");
    let typed = shell(&client);
    client.type_in(&typed, "touch half-typed");
    client.expect_output(&typed, "half-typed");
    for id in [polite, typed] {
        client.call("pty/kill", json!({ "id": id }));
    }
    assert!(sandbox.dir.join("saved").exists() && !sandbox.dir.join("half-typed").exists());
}

#[test]
fn the_exit_is_seen_though_a_child_holds_the_terminal_and_even_the_next_daemon_finds_that_child() {
    let (sandbox, client) = editor();
    let id = run(&client, "trap '' HUP; sleep 600 & echo $!");
    exit_of(&client, &id);
    let child = text(&client, &id, 0).parse().unwrap();
    client.call("pty/rename", json!({ "id": id, "name": "saved" }));
    client.crash_daemon();
    let client = sandbox.connect(&sandbox.dir);
    assert_eq!(client.session(&id)["state"], "exited");
    assert!(is_alive(child));
    client.call("pty/kill", json!({ "id": id }));
    assert!(!is_alive(child));
}

#[test]
fn after_a_crash_survivors_are_ended_and_sessions_resume() {
    let (sandbox, client) = editor();
    let (id, exited) = (shell(&client), run(&client, "true"));
    exit_of(&client, &exited);
    let servers = start_servers(&sandbox, &client, &id);
    client.call("pty/rename", json!({ "id": id, "name": "dev" }));
    client.crash_daemon();

    let client = sandbox.connect(&sandbox.dir);
    servers.into_iter().for_each(wait_for_exit);
    let sessions = client.call("pty/list", json!({}))["sessions"].take();
    assert_eq!(sessions.as_array().unwrap().len(), 1);
    assert_eq!((&sessions[0]["state"], sessions[0].get("pid")), (&json!("interrupted"), None));

    let resumed = client.call("pty/resume", json!({ "id": "dev" }));
    assert_eq!((&resumed["id"], &resumed["state"], &resumed["cwd"]), (&json!(id), &json!("idle"), &json!(sandbox.dir)));
    client.refused("busy", "pty/resume", json!({ "id": id }));
    client.type_in(&id, "echo $((40 + 2))\r");
    screen_with(&client, &id, "42");
}

#[test]
fn a_daemon_that_is_stopped_leaves_its_sessions_interrupted() {
    let (sandbox, client) = editor();
    let id = shell(&client);
    let (program, daemon) = (client.session(&id)["pid"].as_u64().unwrap(), client.daemon_pid());
    assert!(sandbox.ramet(&sandbox.dir, &["stop", "--yes"]).status.success());
    wait_for_exit(daemon);
    assert!(!is_alive(program));
    assert_eq!(sandbox.connect(&sandbox.dir).session(&id)["state"], "interrupted");
}

#[test]
fn a_daemon_that_a_survivor_started_does_not_end_itself() {
    let (sandbox, client) = editor();
    let script = "trap '' HUP; echo ready; until [ -e crashed ]; do sleep 0.05; done; ramet sessions";
    let id = run(&client, script);
    client.expect_output(&id, "ready");
    let survivor = client.session(&id)["pid"].as_u64().unwrap();
    client.crash_daemon();
    fs::write(sandbox.dir.join("crashed"), "").unwrap();
    wait_for_exit(survivor);
    assert_eq!(sandbox.connect(&sandbox.dir).session(&id)["state"], "interrupted");
    let log = fs::read_dir(sandbox.ramet_home()).unwrap().flatten().map(|entry| entry.path());
    let log: String =
        log.filter(|path| path.extension().is_some_and(|it| it == "log")).flat_map(fs::read_to_string).collect();
    assert_eq!(log.matches("started").count(), 2, "{log}");
}

#[test]
fn resuming_an_exited_session_redraws_its_viewers() {
    let (_sandbox, client) = editor();
    let id = run(&client, "echo x >> runs; echo run $(wc -l < runs)");
    exit_of(&client, &id);
    client.call("pty/resume", json!({ "id": id }));
    client.expect_output(&id, "run 2");
    assert!(!crate::printed(&client, &id).contains("run 1"));
}
