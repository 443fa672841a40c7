//! Clients that come late, and several at once.

use ramet_test_support::json;

use crate::{attach, editor, exit_of, printed, run, screen_with, shell, text};

#[test]
fn a_late_client_gets_history_and_live_output_with_no_gap_and_no_repeat() {
    let (sandbox, first) = editor();
    let id = run(&first, "for n in $(seq 6000); do echo \"line $n\"; [ $n = 5000 ] && read -s; done");
    first.expect_output(&id, "line 50\r");
    drop(first);
    let second = sandbox.connect(&sandbox.dir);
    attach(&second, &id);
    second.type_in(&id, "\r");
    exit_of(&second, &id);
    let shown = console::strip_ansi_codes(&printed(&second, &id)).replace("line", "");
    let numbers: Vec<u32> = shown.split_whitespace().map(|number| number.parse().unwrap()).collect();
    assert!(numbers.iter().copied().eq(1..=6000));
}

#[test]
fn modes_and_title_outlast_megabytes_of_output() {
    let (sandbox, first) = editor();
    let modes = ["\x1b[?1002h", "\x1b[?1006h", "\x1b[?2004h", "\x1b[?25l", "\x1b[>5u", "\x1b]0;build\x07"];
    let script = format!("printf '{}'; seq 400000; echo end; read", modes.concat());
    let id = first.spawn(json!({ "command": ["bash", "-c", script], "attach": false }));
    screen_with(&first, &id, "end");
    assert!(first.printed(&id).is_empty());
    let second = sandbox.connect(&sandbox.dir);
    attach(&second, &id);
    let redraw = printed(&second, &id);
    assert!(modes.iter().all(|mode| redraw.contains(mode)), "{:?}", &redraw[redraw.len() - 200..]);
    assert!(redraw.starts_with("389979\r\n"), "{:?}", &redraw[..20]);
}

#[test]
fn history_is_as_long_as_the_setting_says() {
    let (sandbox, client) = editor();
    sandbox.configure("[terminal]\nscrollback = 100\n");
    let id = client.spawn(json!({ "command": ["seq", "1000"], "rows": 5 }));
    exit_of(&client, &id);
    assert_eq!(text(&client, &id, 0), "997\n998\n999\n1000");
    assert_eq!(text(&client, &id, 2), "995\n996\n997\n998\n999\n1000");
    assert!(text(&client, &id, 5000).starts_with("897\n898\n"));
}

#[test]
fn the_client_that_typed_last_sets_the_size() {
    let (sandbox, first) = editor();
    let script = "stty -echo; echo ready; while read tag; do echo $tag $(stty size); done";
    let id = first.spawn(json!({ "command": ["bash", "-c", script], "cols": 80, "rows": 20 }));
    first.expect_output(&id, "ready");
    let second = sandbox.connect(&sandbox.dir);
    second.call("pty/attach", json!({ "id": id, "cols": 100, "rows": 30 }));
    first.type_in(&id, "a\r");
    second.expect_output(&id, "a 20 80");
    second.type_in(&id, "b\r");
    first.expect_output(&id, "b 30 100");

    second.call("pty/detach", json!({ "id": id }));
    second.type_in(&id, "c\r");
    first.expect_output(&id, "c 20 80");
    second.call("pty/list", json!({}));
    assert!(!printed(&second, &id).contains("c 20"));
}

#[test]
fn a_session_in_focus_does_not_become_unseen() {
    let (_sandbox, client) = editor();
    let id = shell(&client);
    for (turn, focused) in [(1, true), (2, false)] {
        client.notify("pty/focus", json!({ "id": id, "focused": focused }));
        client.type_in(&id, "true\r");
        client.event("pty/done", |done| done["turn"] == turn);
        assert_eq!(client.session(&id)["unseen"], !focused);
    }
    assert_eq!(client.call("pty/attach", json!({ "id": id, "background": true }))["unseen"], true);
    assert_eq!(client.call("pty/attach", json!({ "id": id }))["unseen"], false);
    assert!(!printed(&client, &id).contains("[I"));
}

#[test]
fn a_resize_that_is_sent_straight_after_an_attach_wins() {
    let (_sandbox, client) = editor();
    let id = client.spawn(json!({ "command": ["sh", "-c", "while read -r n; do echo $n: $(stty size); done"] }));
    for cols in 90..100 {
        let attach = client.begin("pty/attach", json!({ "id": id, "cols": 50, "rows": 20 }));
        client.notify("pty/resize", json!({ "id": id, "cols": cols, "rows": 30 }));
        client.finish(attach).unwrap();
        client.type_in(&id, format!("{cols}\r"));
        client.expect_output(&id, &format!("{cols}: 30 {cols}"));
    }
}
