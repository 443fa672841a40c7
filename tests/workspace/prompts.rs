use ramet_test_support::{Sandbox, json, write};

use crate::{after_crash, column};

#[test]
fn the_library_can_be_edited_and_is_kept() {
    let sandbox = Sandbox::new();
    let client = sandbox.connect(&sandbox.dir);
    let built_in = client.call("prompt/list", json!({}))["prompts"].clone();
    assert_eq!(column(&built_in, "id"), json!(["review", "tests", "security", "explain", "commit"]));

    let own = client.call("prompt/add", json!({ "title": "Mine", "text": "Two\nlines" }))["id"].clone();
    let copy = client.call("prompt/clone", json!({ "id": "tests" }))["id"].clone();
    assert_eq!(client.call("prompt/update", json!({ "id": "review", "text": "Be brief" }))["edited"], true);
    client.call("prompt/update", json!({ "id": "explain", "enabled": false }));
    client.call("prompt/reorder", json!({ "ids": [own, "commit"] }));
    client.event("prompt/changed", |_| true);

    let client = after_crash(&sandbox, client);
    let prompts = &client.call("prompt/list", json!({}))["prompts"];
    assert_eq!(column(prompts, "id"), json!([own, "commit", "review", "tests", copy, "security", "explain"]));
    assert_eq!([&prompts[0]["text"], &prompts[2]["text"]], ["Two\nlines", "Be brief"]);
    assert_eq!((&prompts[4]["text"], &prompts[6]["enabled"]), (&built_in[1]["text"], &json!(false)));
    assert_eq!(client.call("prompt/reset", json!({ "id": "review" })), built_in[0]);

    client.call("prompt/remove", json!({ "id": own }));
    client.refused("notFound", "prompt/remove", json!({ "id": own }));
    client.refused("protected", "prompt/remove", json!({ "id": "review" }));
    assert_eq!(client.try_call("prompt/add", json!({ "title": "Empty", "text": " " })).unwrap_err().code, -32602);
}

#[test]
fn new_built_ins_appear_after_an_upgrade_and_edits_stay() {
    let sandbox = Sandbox::new();
    let older = json!({ "version": 1, "workspace": { "prompts": [{ "id": "tests", "text": "Use pytest" }] } });
    write(sandbox.ramet_home(), "runtime-state.json", older.to_string());
    let prompts = &sandbox.connect(&sandbox.dir).call("prompt/list", json!({}))["prompts"];
    assert_eq!(column(prompts, "id"), json!(["tests", "review", "security", "explain", "commit"]));
    assert_eq!([&prompts[0]["title"], &prompts[0]["text"]], ["Write tests", "Use pytest"]);
}

#[test]
fn a_full_library_refuses_more_and_stays_as_it_was() {
    let sandbox = Sandbox::new();
    let own: Vec<_> =
        (0..994).map(|number| json!({ "id": number.to_string(), "title": "Mine", "text": "x" })).collect();
    write(
        sandbox.ramet_home(),
        "runtime-state.json",
        json!({ "version": 1, "workspace": { "prompts": own } }).to_string(),
    );
    let client = sandbox.connect(&sandbox.dir);
    client.call("prompt/add", json!({ "title": "The last", "text": "x".repeat(256 << 10) }));
    let full = client.call("prompt/list", json!({}));
    assert_eq!(full["prompts"].as_array().unwrap().len(), 1000);

    client.refused("limit", "prompt/add", json!({ "title": "One more", "text": "x" }));
    client.refused("limit", "prompt/clone", json!({ "id": "review" }));
    client.refused("limit", "prompt/update", json!({ "id": "0", "text": "x".repeat((256 << 10) + 1) }));
    assert!(client.call("prompt/list", json!({})) == full);
}
