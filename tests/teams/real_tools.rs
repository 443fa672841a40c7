//! The real `gh` and `glab`, from the folder that `RAMET_TEST_FORGE_TOOLS` names, against a forge on this machine.

use std::{
    collections::BTreeSet,
    env, fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    ops::Range,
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
    /// Newest first.
    listed: Vec<Value>,
    /// The repositories whose pull requests were asked about, or added to.
    asked: BTreeSet<String>,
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
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let variables = &body["variables"];
    if is("PullRequestCreate") {
        let (input, url) = (&variables["input"], "https://github.example.test/acme/shop/pull/7");
        let head = text(&input["headRefName"]);
        let owner = head.split_once(':').map_or("acme", |(owner, _)| owner);
        let ours = json!({ "number": 7, "url": url, "isDraft": input["draft"], "baseRefName": "main" });
        forge.listed.push(from_github(ours, owner, "shop"));
        forge.asked.insert(text(&input["repositoryId"]));
        forge.opened.push(json!([head, input["baseRefName"], input["title"], input["body"]]));
        return json!({ "data": { "createPullRequest": { "pullRequest": { "id": "P", "url": url } } } });
    }
    // What the server supports.
    if is("__type") || !is("repository(") {
        return json!({ "data": {} });
    }
    let (owner, name) = (text(&variables["owner"]), text(&variables["name"]) + &text(&variables["repo"]));
    forge.asked.insert(format!("{owner}/{name}"));
    let repository = if is("RepositoryInfo") {
        json!({ "id": format!("{owner}/{name}"), "name": name, "owner": { "login": owner } })
    } else if is("PullRequestByNumber") {
        json!({ "pullRequest": forge.listed.last() })
    } else {
        let start: usize = text(&variables["endCursor"]).parse().unwrap_or(0);
        let end = forge.listed.len().min(start + variables["limit"].as_u64().unwrap_or(30) as usize);
        let page = json!({ "hasNextPage": end < forge.listed.len(), "endCursor": end.to_string() });
        json!({ "pullRequests": { "nodes": forge.listed[start..end], "pageInfo": page } })
    };
    json!({ "data": { "repository": repository } })
}

fn from_github(mut request: Value, owner: &str, name: &str) -> Value {
    (request["state"], request["isCrossRepository"]) = ("OPEN".into(), (owner != "acme").into());
    (request["headRepositoryOwner"], request["headRepository"]) = (json!({ "login": owner }), json!({ "name": name }));
    request
}

/// A project's id is its place here.
const GITLAB_PROJECTS: [&str; 4] = ["", "acme/web/shop", "me/shop", "vendor/shop"];

fn gitlab(forge: &mut Forge, request: &str, body: Value) -> Value {
    let address = request.split(' ').nth(1).unwrap_or_default();
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    let parameter = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse::<usize>().ok());
    let mut parts = path.trim_start_matches("/api/v4/projects/").split('/');
    let project = parts.next().unwrap_or_default().replace("%2F", "/");
    let id = project.parse().ok().or(GITLAB_PROJECTS.iter().position(|known| *known == project)).unwrap_or(0);
    if request.starts_with("POST") {
        let (title, url) =
            (body["title"].as_str().unwrap(), "https://gitlab.example.test/acme/web/shop/-/merge_requests/7");
        let (plain, target) = (title.trim_start_matches("Draft: "), body["target_project_id"].as_u64());
        let ours = json!({ "iid": 7, "web_url": url, "draft": plain != title, "target_branch": "main" });
        forge.listed.push(from_gitlab(ours, id));
        forge.asked.insert(GITLAB_PROJECTS[target.map_or(id, |id| id as usize)].into());
        let head = format!("{}{}", if id == 2 { "me:" } else { "" }, body["source_branch"].as_str().unwrap());
        forge.opened.push(json!([head, body["target_branch"], plain, body["description"]]));
        return json!(forge.listed.last());
    }
    if parts.next() != Some("merge_requests") {
        return json!({
            "id": id,
            "path_with_namespace": GITLAB_PROJECTS[id],
            "http_url_to_repo": format!("https://gitlab.example.test/{}.git", GITLAB_PROJECTS[id]),
            "merge_requests_enabled": true,
            "merge_requests_access_level": "enabled",
        });
    }
    forge.asked.insert(GITLAB_PROJECTS[id].into());
    let (size, page) = (parameter("per_page=").unwrap_or(20).min(100), parameter("page=").unwrap_or(1));
    match parts.next() {
        None => json!(forge.listed.chunks(size).nth(page - 1).unwrap_or_default()),
        Some(_) => json!(forge.listed.last()),
    }
}

fn from_gitlab(mut request: Value, source: usize) -> Value {
    (request["id"], request["state"]) = (request["iid"].clone(), "opened".into());
    (request["source_project_id"], request["target_project_id"]) = (source.into(), 1.into());
    request
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum PushTarget {
    Origin,
    ForksRemote,
    ForkByPushUrl,
}

const EVERY_WAY: [PushTarget; 3] = [PushTarget::Origin, PushTarget::ForksRemote, PushTarget::ForkByPushUrl];

/// The team's `project` is `origin`, beside a vendor's `upstream` that the environment names too. `pushes` says
/// where branches go.
fn team_with(tool: &str, host: &str, project: &str, pushes: PushTarget) -> Team {
    let folder = env::var_os("RAMET_TEST_FORGE_TOOLS").expect("RAMET_TEST_FORGE_TOOLS is set");
    let mut team = Team::new().hosted_at(&format!("git@{host}:{project}.git"));
    team.git(&team.repo, &["remote", "add", "upstream", &format!("git@{host}:vendor/shop.git")]);
    let fork = format!("git@{host}:me/shop.git");
    if pushes == PushTarget::ForksRemote {
        team.git(&team.repo, &["remote", "add", "mine", &fork]);
        team.git(&team.repo, &["config", "remote.pushDefault", "mine"]);
    } else if pushes == PushTarget::ForkByPushUrl {
        team.git(&team.repo, &["remote", "set-url", "--push", "origin", &fork]);
    }
    team.sandbox.env.extend(["GH_REPO", "GITLAB_REPO"].map(|name| (name.into(), format!("{host}/vendor/shop"))));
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
    let remotes = team.git(&team.repo, &["remote", "--verbose"]);
    let head = if remotes.contains(":me/") { "me:fix" } else { "fix" };
    let client = team.connect();
    let fix = client.create("fix");
    write(&fix, "fix.txt", "fix\n");
    let published = client.call("worktree/publish", json!({ "message": "-Fix it\n\nBecause.", "draft": true }));
    assert!(published["url"].as_str().is_some_and(|url| url.ends_with("/7")), "{published}");

    write(&fix, "fix.txt", "more\n");
    assert_eq!(client.call("worktree/publish", json!({})), published);
    assert_eq!(forge.lock().unwrap().opened, [json!([head, "main", "-Fix it", "Because."])]);
    let draft = json!({ "url": published["url"], "number": 7, "state": "draft" });
    assert_eq!(listed(&client, "fix")["pullRequest"], draft);

    team.git(&team.remote, &["update-ref", pull_ref, "fix"]);
    assert_eq!(client.call("worktree/create", json!({ "pr": 7 }))["pullRequest"], draft);

    merged(forge.lock().unwrap().listed.last_mut().unwrap(), &team.tip(&fix, "HEAD"));
    assert_eq!(client.call("worktree/sweep", json!({}))["removed"].as_array().unwrap().len(), 2);
    assert_eq!(team.git(&team.repo, &["remote", "--verbose"]), remotes);
}

/// More than either tool lists at once.
const NAMESAKES: Range<u64> = 100..250;

fn serve_github(team: &Team) -> Arc<Mutex<Forge>> {
    let socket = team.sandbox.dir.join("forge.sock");
    let listener = UnixListener::bind(&socket).unwrap();
    write(
        &team.sandbox.dir,
        ".config/gh/config.yml",
        format!("version: '1'\nhttp_unix_socket: {}\n", socket.display()),
    );
    write(&team.sandbox.dir, ".config/gh/hosts.yml", "github.example.test:\n  user: me\n  oauth_token: made-up\n");
    serve(move || listener.accept().unwrap().0, github)
}

#[test]
#[ignore = "needs RAMET_TEST_FORGE_TOOLS"]
fn gh_opens_finds_and_follows_our_pull_request() {
    for pushes in EVERY_WAY {
        let team = team_with("gh", "github.example.test", "acme/shop", pushes);
        let forge = serve_github(&team);
        let theirs = |number| {
            let (owner, name) = if number % 2 == 0 { ("stranger", "shop") } else { ("me", "another-fork") };
            from_github(json!({ "number": number, "url": format!("https://example.test/{number}") }), owner, name)
        };
        forge.lock().unwrap().listed.extend(NAMESAKES.map(theirs));

        open_find_and_follow(&team, &forge, "refs/pull/7/head", |request, head| {
            (request["state"], request["headRefOid"]) = ("MERGED".into(), head.into());
        });

        assert_eq!(forge.lock().unwrap().asked, ["acme/shop".into()].into());
    }
}

#[test]
#[ignore = "needs RAMET_TEST_FORGE_TOOLS"]
fn a_token_from_the_environment_goes_to_no_host_that_gh_does_not_know() {
    let mut team = team_with("gh", "git.example.test", "acme/shop", PushTarget::Origin);
    team.sandbox.env.insert("GH_ENTERPRISE_TOKEN".into(), "made-up".into());
    let (forge, client) = (serve_github(&team), team.connect());
    write(client.create("fix"), "fix.txt", "fix\n");

    assert!(client.call("worktree/publish", json!({})).get("url").is_none());
    assert!(forge.lock().unwrap().asked.is_empty());
}

#[test]
#[ignore = "needs RAMET_TEST_FORGE_TOOLS"]
fn glab_opens_finds_and_follows_our_merge_request() {
    for pushes in EVERY_WAY {
        let team = team_with("glab", "gitlab.example.test", "acme/web/shop", pushes);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = format!("{{token: made-up, api_protocol: http, api_host: '{}'}}", listener.local_addr().unwrap());
        let forge = serve(move || listener.accept().unwrap().0, gitlab);
        let config =
            write(&team.sandbox.dir, ".config/glab-cli/config.yml", format!("hosts:\n  gitlab.example.test: {host}\n"));
        fs::set_permissions(config, fs::Permissions::from_mode(0o600)).unwrap();
        let theirs =
            |number| from_gitlab(json!({ "iid": number, "web_url": format!("https://example.test/{number}") }), 3);
        forge.lock().unwrap().listed.extend(NAMESAKES.map(theirs));

        open_find_and_follow(&team, &forge, "refs/merge-requests/7/head", |request, head| {
            (request["state"], request["sha"]) = ("merged".into(), head.into());
        });

        assert_eq!(forge.lock().unwrap().asked, ["acme/web/shop".into()].into());
    }
}
