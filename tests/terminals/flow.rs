//! Floods, and clients that cannot keep up.

use ramet_test_support::{Client, json, write};

use crate::{attach, editor, exit_of, printed, run, shell};

fn resets(client: &Client) -> usize {
    client.heard("pty/output").iter().filter(|output| output["reset"] == true).count()
}

#[test]
fn a_client_that_reads_gets_every_byte() {
    let (sandbox, client) = editor();
    // Any bytes but those that end a query.
    let bytes = (0..3_000_000_u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 11) as u8);
    let bytes: Vec<u8> = bytes.filter(|byte| !b"cnpqtumZ".contains(byte)).chain(*b"\x1b[3").collect();
    write(&sandbox.dir, "noise", &bytes);
    let id = run(&client, "stty raw -echo; cat noise");
    exit_of(&client, &id);
    assert!(client.printed(&id) == bytes);
    assert_eq!(resets(&client), 1);
}

#[test]
fn a_client_that_has_stopped_reading_is_skipped_and_redrawn() {
    let (sandbox, reader) = editor();
    let id = run(&reader, "read; seq 600000; echo the end; read");
    let sleeper = sandbox.connect(&sandbox.dir);
    attach(&sleeper, &id);
    sleeper.set_reading(false);
    reader.type_in(&id, "\r");
    let other = shell(&reader);
    reader.type_in(&other, "echo $((40 + 2))\r");
    reader.expect_output(&other, "42");
    reader.wait("the end", |inbox| inbox.output[&id].ends_with(b"the end\r\n").then_some(()));
    assert_eq!(printed(&reader, &id).lines().count(), 600_002);

    sleeper.set_reading(true);
    sleeper.expect_output(&id, "the end");
    assert_eq!(resets(&sleeper), 2);
    assert!(printed(&sleeper, &id).lines().count() < 10_100);
}

#[test]
fn a_program_that_a_client_holds_up_is_still_working() {
    let (sandbox, client) = editor();
    let id = client.spawn(json!({ "command": ["sh", "-c", "read line; exec yes"], "attach": false }));
    let sleeper = sandbox.connect(&sandbox.dir);
    attach(&sleeper, &id);
    sleeper.set_reading(false);
    attach(&client, &id);
    client.type_in(&id, "go\r");
    client.wait("more than the sleeper holds", |inbox| (inbox.output[&id].len() > 2_000_000).then_some(()));
    assert!(client.heard("pty/done").is_empty());
    client.call("pty/kill", json!({ "id": id }));
    assert_eq!(client.event("pty/done", |_| true)["outcome"], "cancelled");
}
