//! The real `gh` and `glab`, from the folder that `RAMET_TEST_FORGE_TOOLS` names, against a forge on this machine.

use std::{
    env, fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    os::unix::{self, fs::PermissionsExt, net::UnixListener},
    path::Path,
    sync::{Arc, Mutex},
    thread,
};

use ramet_test_support::{Value, json, write};

use crate::team::{Team, listed};

/// What was asked for in each pull request, and what the forge says of them.
#[derive(Default)]
struct Forge {
    opened: Vec<Value>,
    listed: Vec<Value>,
}

type Api = fn(&mut Forge, &str, Value) -> Value;

fn serve<S: Read + Write>(mut accept: impl FnMut() -> S + Send + 'static, api: Api) -> Arc<Mutex<Forge>> {
    let forge = Arc::new(Mutex::default());
    let shared = Arc::clone(&forge);
    thread::spawn(move || {
        loop {
            let mut stream = BufReader::new(accept());
            let head: Vec<_> =
                (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
            let body = serde_json::from_reader((&mut stream).take(length.unwrap_or(0))).unwrap_or_default();
            let reply = api(&mut shared.lock().unwrap(), head.first().map_or("", String::as_str), body);
            let _ = write!(stream.get_mut(), "HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n{reply}");
        }
    });
    forge
}

fn github(forge: &mut Forge, _request: &str, body: Value) -> Value {
    let is = |name: &str| body["query"].as_str().is_some_and(|query| query.contains(name));
    if is("PullRequestCreate") {
        let (input, url) = (&body["variables"]["input"], "https://github.example.test/acme/shop/pull/7");
        forge.listed.push(
            json!({ "number": 7, "url": url, "state": "OPEN", "isDraft": input["draft"], "baseRefName": "main" }),
        );
        forge.opened.push(json!([input["headRefName"], input["baseRefName"], input["title"], input["body"]]));
        return json!({ "data": { "createPullRequest": { "pullRequest": { "id": "P", "url": url } } } });
    }
    let repository = match () {
        // What the server supports.
        () if is("__type") => return json!({ "data": {} }),
        () if is("RepositoryInfo") => json!({ "id": "R", "name": "shop", "owner": { "login": "acme" } }),
        () if is("PullRequestByNumber") => json!({ "pullRequest": forge.listed[0] }),
        () => json!({ "pullRequests": { "nodes": forge.listed } }),
    };
    json!({ "data": { "repository": repository } })
}

fn gitlab(forge: &mut Forge, request: &str, body: Value) -> Value {
    if request.starts_with("POST") {
        let (title, url) =
            (body["title"].as_str().unwrap(), "https://gitlab.example.test/acme/shop/-/merge_requests/7");
        let plain = title.trim_start_matches("Draft: ");
        forge.listed.push(json!({ "iid": 7, "id": 1, "web_url": url, "state": "opened", "draft": plain != title, "target_branch": "main" }));
        forge.opened.push(json!([body["source_branch"], body["target_branch"], plain, body["description"]]));
    }
    match request.split_once("/merge_requests").map(|(_, rest)| rest) {
        Some(rest) if rest.starts_with('?') => json!(forge.listed),
        Some(_) => forge.listed[0].clone(),
        None => json!({
            "id": 1,
            "path_with_namespace": "acme/shop",
            "http_url_to_repo": "https://gitlab.example.test/acme/shop.git",
            "merge_requests_enabled": true,
            "merge_requests_access_level": "enabled",
        }),
    }
}

fn team_with(tool: &str, url: &str) -> Team {
    let folder = env::var_os("RAMET_TEST_FORGE_TOOLS").expect("RAMET_TEST_FORGE_TOOLS is set");
    let mut team = Team::new().hosted_at(url);
    let link = team.sandbox.dir.join("bin").join(tool);
    fs::remove_file(&link).and_then(|()| unix::fs::symlink(Path::new(&folder).join(tool), link)).unwrap();
    let quiet = [("DO_NOT_TRACK", "1"), ("GH_NO_UPDATE_NOTIFIER", "1"), ("GLAB_SEND_TELEMETRY", "false")];
    // What users set for themselves must not change what ramet reads.
    let colourful = [("CLICOLOR_FORCE", "1"), ("GH_FORCE_TTY", "80")];
    team.sandbox.env.extend(quiet.into_iter().chain(colourful).map(|(name, value)| (name.into(), value.into())));
    team
}

/// `merged` is how the forge describes a merged pull request, given its last commit.
fn open_find_and_follow(team: &Team, forge: &Mutex<Forge>, pull_ref: &str, merged: fn(&mut Value, &str)) {
    let client = team.connect();
    let fix = client.create("fix");
    write(&fix, "fix.txt", "fix\n");
    let published = client.call("worktree/publish", json!({ "message": "-Fix it\n\nBecause.", "draft": true }));
    assert!(published["url"].as_str().is_some_and(|url| url.ends_with("/7")), "{published}");

    write(&fix, "fix.txt", "more\n");
    assert_eq!(client.call("worktree/publish", json!({})), published);
    assert_eq!(forge.lock().unwrap().opened, [json!(["fix", "main", "-Fix it", "Because."])]);
    let draft = json!({ "url": published["url"], "number": 7, "state": "draft" });
    assert_eq!(listed(&client, "fix")["pullRequest"], draft);

    team.git(&team.remote, &["update-ref", pull_ref, "fix"]);
    assert_eq!(client.call("worktree/create", json!({ "pr": 7 }))["pullRequest"], draft);

    merged(&mut forge.lock().unwrap().listed[0], &team.tip(&fix, "HEAD"));
    assert_eq!(client.call("worktree/sweep", json!({}))["removed"].as_array().unwrap().len(), 2);
}

#[test]
#[ignore = "needs RAMET_TEST_FORGE_TOOLS"]
fn gh_opens_finds_and_follows_a_pull_request() {
    let team = team_with("gh", "git@github.example.test:acme/shop.git");
    let socket = team.sandbox.dir.join("forge.sock");
    let listener = UnixListener::bind(&socket).unwrap();
    let forge = serve(move || listener.accept().unwrap().0, github);
    write(
        &team.sandbox.dir,
        ".config/gh/config.yml",
        format!("version: '1'\nhttp_unix_socket: {}\n", socket.display()),
    );
    write(&team.sandbox.dir, ".config/gh/hosts.yml", "github.example.test:\n  user: me\n  oauth_token: made-up\n");

    open_find_and_follow(&team, &forge, "refs/pull/7/head", |request, head| {
        (request["state"], request["headRefOid"]) = ("MERGED".into(), head.into());
    });
}

#[test]
#[ignore = "needs RAMET_TEST_FORGE_TOOLS"]
fn glab_opens_finds_and_follows_a_merge_request() {
    let team = team_with("glab", "git@gitlab.example.test:acme/shop.git");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = format!("{{token: made-up, api_protocol: http, api_host: '{}'}}", listener.local_addr().unwrap());
    let forge = serve(move || listener.accept().unwrap().0, gitlab);
    let config =
        write(&team.sandbox.dir, ".config/glab-cli/config.yml", format!("hosts:\n  gitlab.example.test: {host}\n"));
    fs::set_permissions(config, fs::Permissions::from_mode(0o600)).unwrap();

    open_find_and_follow(&team, &forge, "refs/merge-requests/7/head", |request, head| {
        (request["state"], request["sha"]) = ("merged".into(), head.into());
    });
}
