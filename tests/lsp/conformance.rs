//! What LSP 3.17 asks of a server: its life cycle, and no feature that the client has not announced.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use ramet_test_support::{Client, Sandbox, Value, binary, json, wait_for_exit, wait_until, write};

use crate::editor::{CART, Editor, range};

fn plain_and_ramet() -> [Value; 2] {
    [json!({}), json!({ "experimental": { "ramet": true } })]
}

#[test]
fn exit_gives_0_only_after_a_shutdown_that_was_accepted() {
    let sandbox = Sandbox::new();
    for capabilities in plain_and_ramet() {
        for (steps, code) in [("", 1), ("s", 1), ("i", 1), ("si", 1), ("is", 0), ("sis", 0)] {
            let client = sandbox.serve();
            for step in steps.chars() {
                match step {
                    'i' => drop(client.initialize(None, capabilities.clone())),
                    _ => drop(client.try_call("shutdown", Value::Null)),
                }
            }
            client.notify("exit", Value::Null);
            assert_eq!(client.wait_for_exit().code(), Some(code), "{steps} with {capabilities}");
        }
    }
}

#[test]
fn nothing_takes_effect_before_initialize_or_after_shutdown() {
    let sandbox = Sandbox::new();
    let watcher = sandbox.connect(&sandbox.dir);
    let id = watcher.spawn(json!({ "command": ["cat"] }));
    for (round, capabilities) in plain_and_ramet().into_iter().enumerate() {
        let client = sandbox.serve();
        let refuses_all = |code: i64| {
            client.type_in(&id, "ignored\n");
            let params = json!({ "id": id, "data": "aWdub3JlZAo=", "command": "ramet.status" });
            for method in ["shutdown", "pty/write", "pty/kill", "workspace/executeCommand", "no/such"] {
                assert_eq!(client.try_call(method, params.clone()).unwrap_err().code, code, "{method}");
            }
        };
        refuses_all(-32002);
        client.initialize(None, capabilities);
        assert_eq!(client.try_call("initialize", json!({ "capabilities": {} })).unwrap_err().code, -32600);
        client.call("pty/list", json!({}));
        client.call("shutdown", Value::Null);
        refuses_all(-32600);

        watcher.type_in(&id, format!("round {round}\n"));
        watcher.expect_output(&id, &format!("round {round}"));
        assert!(!String::from_utf8_lossy(&watcher.printed(&id)).contains("ignored"));
    }
}

#[test]
fn after_shutdown_requests_are_invalid_also_with_no_daemon() {
    let editor = Editor::new();
    editor.shell(&["stop"]);
    editor.call("shutdown", Value::Null);
    for method in ["worktree/list", "shutdown"] {
        assert_eq!(editor.try_call(method, Value::Null).unwrap_err().code, -32600, "{method}");
    }
}

#[test]
fn a_client_that_announces_nothing_gets_commands_and_the_names_of_files() {
    let editor = Editor::with_capabilities(json!({}));
    write(editor.new_worktree("topic"), "new.txt", "brand new\n");
    let named_file = || {
        let message = editor.expect_message("; open ")["message"].take();
        assert!(editor.heard("window/showDocument").is_empty());
        fs::read_to_string(Path::new(message.as_str().unwrap().rsplit_once("; open ").unwrap().1)).unwrap()
    };

    let actions = editor.actions_at(&editor.repo.join(CART), range((0, 0), (0, 0)));
    let review = actions.iter().find(|action| action["title"] == "Review topic").unwrap();
    editor.run(review["command"].as_str().unwrap(), review["arguments"].clone());
    assert!(named_file().contains("+brand new"));

    editor.run("ramet.prompt", json!(["A draft"]));
    assert_eq!(named_file(), "A draft");

    write(&editor.repo, ".ramet.toml", "[hooks]\npost-create = 'make'\n");
    editor.run("ramet.trust", json!([]));
    assert!(named_file().contains("make"));
}

#[test]
fn a_progress_token_is_used_only_once_the_client_has_accepted_it() {
    let editor = Editor::with_capabilities(json!({ "window": { "workDoneProgress": true } }));
    editor.sandbox.run(&editor.sandbox.dir, "mkfifo", &["go"]);
    ramet_test_support::write_script(&editor.repo, ".git/hooks/post-checkout", "cat ~/go");
    let is_create = |message: &&Value| message["method"] == "window/workDoneProgress/create";
    for (branch, answer, begun) in [("a", "error", 0), ("b", "result", 1)] {
        editor.forget_messages();
        let request = editor.begin("worktree/create", json!({ "branch": branch }));
        let create = editor.wait("a token", |inbox| inbox.messages.iter().find(is_create).cloned());
        editor.daemon_pid();
        assert!(editor.heard("$/progress").is_empty());

        let value = if answer == "error" { json!({ "code": -32603, "message": "no" }) } else { Value::Null };
        editor.send(json!({ "id": create["id"], answer: value }));
        editor.daemon_pid();
        write(&editor.sandbox.dir, "go", "");
        editor.finish(request).unwrap();

        let count = |kind: &str| editor.heard("$/progress").iter().filter(|it| it["value"]["kind"] == kind).count();
        assert_eq!([count("begin"), count("end")], [begun; 2]);
    }
}

#[test]
fn an_unknown_request_is_not_found_also_if_it_starts_with_a_dollar() {
    let editor = Editor::new();
    for method in ["no/such", "$/noSuch"] {
        assert_eq!(editor.try_call(method, json!({})).unwrap_err().code, -32601, "{method}");
    }
}

#[test]
fn it_ends_with_the_editors_process_if_that_is_one_of_this_machine() {
    let sandbox = Sandbox::new();
    let [mut editor, mut gone] = [(); 2].map(|()| Command::new("cat").stdin(Stdio::piped()).spawn().unwrap());
    gone.wait().unwrap();
    let start = |script: &str, pid: u32, capabilities: Value| {
        let client = Client::start(sandbox.command(&sandbox.dir, "sh").args(["-c", script]).arg(binary()));
        client.call("initialize", json!({ "processId": pid, "capabilities": capabilities }));
        client
    };
    let over_ssh = start("SSH_CONNECTION='::1 1 ::1 22' exec $0 serve", editor.id(), json!({}));
    let never_seen = start("exec $0 serve", gone.id(), json!({}));
    editor.wait().unwrap();

    for capabilities in plain_and_ramet() {
        // The shell stands for the editor, and the relay keeps its input.
        let script = "exec 3<&0; $0 serve <&3 & echo $! >relay; wait";
        let client = Client::start(sandbox.command(&sandbox.dir, "sh").args(["-c", script]).arg(binary()));
        client.call("initialize", json!({ "processId": client.pid(), "capabilities": capabilities }));
        let relay = || fs::read_to_string(sandbox.dir.join("relay")).ok()?.trim().parse().ok();
        wait_until("the relay's id", || relay().is_some());
        sandbox.run(&sandbox.dir, "sh", &["-c", &format!("kill -KILL {}", client.pid())]);
        wait_for_exit(relay().unwrap());
        fs::remove_file(sandbox.dir.join("relay")).unwrap();
    }
    for client in [over_ssh, never_seen] {
        client.call("pty/list", json!({}));
    }
}
