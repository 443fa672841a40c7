//! 200 sessions, 50 worktrees and 8 clients at work for ten minutes. Memory, descriptors and processes must not grow.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use ramet_test_support::{Client, Sandbox, json, write};

use crate::usage::resident_megabytes;

const CLIENTS: usize = 8;
const SESSIONS_EACH: usize = 25;
const WORKTREES: usize = 50;
const MINUTES: usize = 10;
/// Histories are full, and caches warm, by then.
const WARM_MINUTES: usize = 3;

pub fn run() {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo();
    let clients: Vec<Client> = (0..CLIENTS).map(|_| sandbox.connect(&repo)).collect();
    let folders: Vec<_> = (0..WORKTREES).map(|number| clients[0].create(&format!("task{number}"))).collect();
    let mut folders_in_turn = folders.iter().cycle();
    let mut spawn_shells = |client: &Client| -> Vec<String> {
        let shell = |folder| client.spawn(json!({ "cwd": folder, "attach": false }));
        folders_in_turn.by_ref().take(SESSIONS_EACH).map(shell).collect()
    };
    let sessions: Vec<_> = clients.iter().map(&mut spawn_shells).collect();
    let daemon = clients[0].daemon_pid() as u32;
    let first_commit = sandbox.git(&repo, &["rev-parse", "HEAD"]);

    println!("\n| Minute | Rounds | MB | Descriptors | Child processes |\n|---:|---:|---:|---:|---:|");
    let mut samples = Vec::new();
    for minute in 1..=MINUTES {
        let end = Instant::now() + Duration::from_secs(60);
        let rounds: usize = thread::scope(|scope| {
            let work = |(number, (client, sessions)): (usize, (&Client, &Vec<String>))| {
                let rounds = sessions.iter().cycle().take_while(|_| Instant::now() < end);
                rounds.map(|session| round(&sandbox, client, &format!("churn{number}"), session)).count()
            };
            let workers = clients.iter().zip(&sessions).enumerate().map(|each| scope.spawn(move || work(each)));
            workers.collect::<Vec<_>>().into_iter().map(|worker| worker.join().unwrap()).sum()
        });
        clients[0].call("trash/empty", json!({}));
        thread::sleep(Duration::from_secs(3));
        let descriptors = fs::read_dir(format!("/proc/{daemon}/fd")).unwrap().count();
        let children = sandbox.run(&repo, "pgrep", &["-P", &daemon.to_string()]).lines().count();
        let megabytes = resident_megabytes(daemon);
        println!("| {minute} | {rounds} | {megabytes:.0} | {descriptors} | {children} |");
        samples.push((megabytes, descriptors, children));
        // Every minute gets the same work: a worktree that is further behind takes more memory to compare.
        sandbox.git(&repo, &["reset", "--quiet", "--hard", &first_commit]);
        sandbox.git(&repo, &["reflog", "expire", "--expire=now", "--all"]);
        sandbox.git(&repo, &["prune"]);
    }
    let (warm, last) = (samples[WARM_MINUTES - 1], samples[MINUTES - 1]);
    assert!(last.0 <= warm.0 * 1.1 && last.1 <= warm.1 + CLIENTS && last.2 <= warm.2, "it grew: {warm:?} to {last:?}");
}

/// A turn in a lasting session, then the whole life of a worktree, a session and a client.
fn round(sandbox: &Sandbox, client: &Client, branch: &str, session: &str) {
    let id = json!({ "id": session });
    client.call("pty/attach", id.clone());
    let sent = client.call("pty/send", json!({ "ids": [session], "text": "seq 6000; echo $RANDOM > note.txt" }));
    client.call("pty/wait", json!({ "id": session, "turn": sent["turns"][session] }));
    client.call("pty/detach", id);
    client.call("worktree/list", json!({}));
    client.call("worktree/conflicts", json!({}));

    let folder = client.create(branch);
    write(&folder, &format!("{branch}.txt"), format!("{:?}", Instant::now()));
    let passing = sandbox.connect(&folder);
    let short_lived = passing.spawn(json!({ "command": ["cat"] }));
    passing.call("pty/kill", json!({ "id": short_lived }));
    client.call("worktree/merge", json!({ "branch": branch }));
    client.forget_messages();
    thread::sleep(Duration::from_secs(1));
}
