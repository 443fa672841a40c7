//! Starting a program, typing into it, and hearing from it.

use ramet_test_support::{Sandbox, json, write, write_script};

use crate::{editor, exit_of, run, shell, text};

#[test]
fn a_command_in_the_shell_is_one_turn() {
    let (_sandbox, client) = editor();
    let id = shell(&client);
    assert_eq!(client.session(&id)["state"], "idle");
    client.type_in(&id, "echo $((6 * 7))\r");
    let done = client.event("pty/done", |done| done["id"] == id);
    assert_eq!((&done["turn"], &done["outcome"]), (&json!(1), &json!("completed")));
    assert_eq!(text(&client, &id, 0), "ready> echo $((6 * 7))\n42\nready>");
    let session = client.session(&id);
    assert_eq!((&session["state"], &session["unseen"]), (&json!("done"), &json!(true)));
    assert_eq!(client.call("pty/seen", json!({ "id": id }))["unseen"], false);
}

#[test]
fn the_reply_comes_first_and_the_exit_last() {
    let (_sandbox, client) = editor();
    let id = run(&client, "printf 'all of it'; exit 3");
    assert_eq!(exit_of(&client, &id), json!({ "id": id, "code": 3 }));
    assert!(client.printed(&id).ends_with(b"all of it"));
    let order = client.wait("the messages", |inbox| {
        let own = inbox.messages.iter().filter(|it| it["result"]["id"] == id || it["params"]["id"] == id);
        Some(own.map(|message| message["method"].as_str().unwrap_or("reply").to_owned()).collect::<Vec<_>>())
    });
    assert_eq!((order[0].as_str(), order.last().unwrap().as_str()), ("reply", "pty/exit"));
    let session = client.session(&id);
    assert_eq!((&session["state"], &session["exitCode"]), (&json!("exited"), &json!(3)));
    assert_eq!(text(&client, &id, 0), "all of it");
}

#[test]
fn death_by_a_signal_is_told_as_that() {
    let (_sandbox, client) = editor();
    let id = run(&client, "kill -9 $$");
    assert_eq!(exit_of(&client, &id), json!({ "id": id, "signal": 9 }));
}

#[test]
fn input_keeps_its_order_and_every_byte() {
    let (sandbox, client) = editor();
    let input: Vec<u8> = (0..600_000_u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    let id = run(&client, &format!("stty raw -echo; echo ready; head -c {} > typed", input.len()));
    client.expect_output(&id, "ready");
    let (keys, paste) = input.split_at(3000);
    keys.chunks(1).chain(paste.chunks(200_000)).for_each(|part| client.type_in(&id, part));
    exit_of(&client, &id);
    assert!(std::fs::read(sandbox.dir.join("typed")).unwrap() == input);
}

#[test]
fn a_program_that_reads_nothing_blocks_nothing() {
    let (_sandbox, client) = editor();
    let deaf = run(&client, "stty raw -echo; echo ready; sleep 600");
    client.expect_output(&deaf, "ready");
    client.type_in(&deaf, vec![b'x'; 2_000_000]);
    let other = shell(&client);
    client.type_in(&other, "echo $((40 + 2))\r");
    client.expect_output(&other, "42");
    client.call("pty/kill", json!({ "id": deaf }));
}

#[test]
fn resizes_apply_in_order_and_are_clamped() {
    let (_sandbox, client) = editor();
    let script = "stty size; while read; do stty size; done";
    let id = client.spawn(json!({ "command": ["bash", "-c", script], "cols": 91, "rows": 17 }));
    client.expect_output(&id, "17 91");
    for (cols, rows, seen) in [(100, 30, "30 100"), (70_000, 1, "2 1000"), (50, 10, "10 50")] {
        client.notify("pty/resize", json!({ "id": id, "cols": cols, "rows": rows }));
        client.notify("pty/resize", json!({ "id": id, "cols": 0, "rows": -4 }));
        client.type_in(&id, "\r");
        client.expect_output(&id, seen);
    }
}

#[test]
fn a_program_that_cannot_start_is_refused_with_the_cause() {
    let (sandbox, client) = editor();
    let bad_shebang = write_script(&sandbox.dir, "bad-shebang", "");
    std::fs::write(&bad_shebang, "#!/no/such/interpreter\n").unwrap();
    let plain_file = write(&sandbox.dir, "notes.txt", "");
    for (params, cause) in [
        (json!({ "command": ["no-such-program"] }), "`no-such-program`: no such program"),
        (json!({ "command": [bad_shebang] }), "interpreter"),
        (json!({ "command": ["./notes.txt"] }), "Permission denied"),
        (json!({ "command": ["true"], "cwd": "/no/such/folder" }), "/no/such/folder"),
        (json!({ "command": ["true"], "cwd": plain_file }), "Not a directory"),
    ] {
        let refusal = client.refused("spawnFailed", "pty/spawn", params);
        assert!(refusal.message.contains(cause), "{refusal:?}");
    }
    client.refused("notFound", "pty/spawn", json!({ "agent": "nobody" }));
    assert_eq!(client.try_call("pty/spawn", json!({ "command": [] })).unwrap_err().code, -32602);
    assert_eq!(client.call("pty/list", json!({}))["sessions"], json!([]));
}

#[test]
fn the_environment_is_the_clients_and_is_never_written_down() {
    let mut sandbox = Sandbox::new();
    let repo = sandbox.repo();
    let _first = sandbox.connect(&repo);
    sandbox.env.extend([("OWN", "hush-one"), ("TMUX", "outer")].map(|(name, value)| (name.into(), value.into())));
    let client = sandbox.connect(repo.join("src"));
    let script = "echo \"$OWN $GIVEN [$TMUX] $TERM $RAMET_SESSION $RAMET_BRANCH $PWD.\"";
    let id = client.spawn(json!({ "command": ["bash", "-c", script], "env": { "GIVEN": "hush-two" } }));
    client.expect_output(&id, &format!("hush-one hush-two [] xterm-256color {id} main {}.", repo.display()));
    let session = client.session(&id);
    assert_eq!((&session["repo"], &session["worktree"]), (&json!(repo), &json!(repo)));
    for entry in std::fs::read_dir(sandbox.ramet_home()).unwrap().flatten().filter(|it| !it.path().is_symlink()) {
        let content = std::fs::read(entry.path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&content).contains("hush-"), "{entry:?}");
    }
}

#[test]
fn backspace_erases_a_whole_character() {
    let (_sandbox, client) = editor();
    let id = run(&client, "read line; printf '<%s>' \"$line\"");
    client.type_in(&id, "aé\x7fb\r");
    client.expect_output(&id, "<ab>");
}
