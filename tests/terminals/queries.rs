//! A program's questions to its terminal.

use ramet_test_support::{Client, json};

use crate::{attach, editor, printed, screen_with};

/// Starts a program that sends `queries` when it gets a key, and shows all that it reads up to the next `!`.
fn asker(client: &Client, queries: &str) -> String {
    let script = format!(
        r#"stty raw -echo; printf ready; read -rn1; printf '\e[3;7H{queries}\e[c'; IFS= read -rd c first
           printf ' asked'; IFS= read -rd '!' rest; all="${{first}}c$rest"; printf '\r\n<%s>' "${{all//$'\e'/^}}"; read"#
    );
    let id = client.spawn(json!({ "command": ["bash", "-c", script], "cols": 200, "attach": false }));
    screen_with(client, &id, "ready");
    id
}

fn answers(client: &Client, id: &str) -> String {
    screen_with(client, id, "asked");
    client.type_in(id, "!");
    screen_with(client, id, ">").lines().last().unwrap().to_owned()
}

#[test]
fn each_query_has_one_answer_in_order_however_many_are_attached() {
    let (sandbox, client) = editor();
    for attached in 0..3 {
        let id = asker(&client, r"\e]7501;?\e\\\e[6n\e[?u\e[?2004$p");
        let viewers: Vec<_> = (0..attached).map(|_| sandbox.connect(&sandbox.dir)).collect();
        viewers.iter().for_each(|viewer| attach(viewer, &id));
        client.type_in(&id, "k");
        assert_eq!(answers(&client, &id), r"<^]7501;?^\^[3;7R^[?0u^[?2004;2$y^[?62;22c>");
        attach(&client, &id);
        for viewer in viewers.iter().chain([&client]) {
            viewer.expect_output(&id, "asked");
            assert!(["\x1b[6n", "\x1b[c", "\x1b]7501"].iter().all(|query| !printed(viewer, &id).contains(query)));
        }
    }
}

#[test]
fn a_real_terminal_names_its_colours_once_and_they_are_remembered() {
    let (sandbox, first) = editor();
    let second = sandbox.connect(&sandbox.dir);
    let (query, report) = (r"\e]11;?\e\\", "\x1b]11;rgb:fdfd/f6f6/e3e3\x1b\\");
    let expected = r"<^]11;rgb:fdfd/f6f6/e3e3^\^[?62;22c>";

    let id = asker(&first, query);
    for client in [&first, &second] {
        attach(client, &id);
        // Said ahead too, since on a busy machine the daemon may tire of waiting.
        client.type_in(&id, report);
    }
    first.type_in(&id, "k");
    for client in [&first, &second] {
        client.expect_output(&id, "\x1b]11;?");
        client.type_in(&id, report);
        client.call("pty/list", json!({}));
    }
    assert_eq!(answers(&first, &id), expected);

    let unattached = asker(&first, query);
    first.type_in(&unattached, "k");
    assert_eq!(answers(&first, &unattached), expected);
}

#[test]
fn a_client_that_knows_no_colours_leaves_the_answer_to_the_daemon() {
    let (_sandbox, client) = editor();
    let id = asker(&client, r"\e]4;1;?\e\\");
    attach(&client, &id);
    client.type_in(&id, "k");
    client.expect_output(&id, "\x1b]4;1;?");
    screen_with(&client, &id, "asked");
    assert_eq!(answers(&client, &id), r"<^]4;1;rgb:cdcd/0000/0000^\^[?62;22c>");
}
