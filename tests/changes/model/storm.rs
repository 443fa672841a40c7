//! The main job under fire: two agents, and a script that commits, switches and writes as fast as it can.
//! Its timing cannot be repeated, so it runs only on request.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};
use ramet_test_support::{FAKE_AGENT, json, path_of};

use super::outsider::{Outsider, SHARED_FILES, deed};
use crate::project::{Project, STRATEGIES};

/// Merges and undos that must succeed.
const CHANGES: usize = 500;

#[derive(Default)]
struct Storm {
    tasks: Mutex<BTreeMap<usize, PathBuf>>,
    written: Mutex<Vec<String>>,
    outcomes: Mutex<BTreeMap<String, usize>>,
    changes: AtomicUsize,
}

impl Storm {
    fn count(&self, outcome: String) {
        *self.outcomes.lock().unwrap().entry(outcome).or_default() += 1;
    }

    /// One agent: a task, a turn, and a merge, of which every third is undone and made again.
    fn work(&self, project: &Project, agent: usize) {
        let client = project.connect(&project.main);
        for number in (0..).take_while(|_| self.changes.load(Relaxed) < CHANGES) {
            let (branch, line) = (format!("agent{agent}-{number}"), format!("turn {number} of agent {agent}"));
            let task = json!({ "branch": branch, "agents": ["fake"], "prompt": format!("write {branch}.txt {line}") });
            let Ok(started) = client.try_call("task/start", task) else { continue };
            let (path, session) = (path_of(&started["tasks"][0]["worktree"]), &started["tasks"][0]["session"]["id"]);
            self.tasks.lock().unwrap().insert(agent, path.clone());
            client.event("pty/state", |change| change["id"] == *session && change["state"] == "done");
            self.written.lock().unwrap().push(line);
            let mut wants_undo = number % 3 == 0;
            for _ in 0..8 {
                let merge = json!({ "path": path, "into": "main", "strategy": STRATEGIES[number % 7 % 3] });
                let merged = match client.try_call("worktree/merge", merge) {
                    Ok(merged) => merged,
                    Err(refusal) => {
                        let cause = if refusal.kind == "git" { &refusal.message } else { &refusal.kind };
                        self.count(format!("merge refused as {cause}"));
                        continue;
                    }
                };
                self.changes.fetch_add(1, Relaxed);
                self.count(if merged["removed"] == true { "merged" } else { "merged and kept" }.into());
                if std::mem::take(&mut wants_undo) {
                    let undone = client.try_call("worktree/undo", json!({ "undoId": merged["undoId"] }));
                    self.changes.fetch_add(usize::from(undone.is_ok()), Relaxed);
                    self.count(
                        undone.map_or_else(|refusal| format!("undo refused as {}", refusal.kind), |_| "undone".into()),
                    );
                }
                if !path.exists() {
                    break;
                }
            }
            let _ = client.try_call("pty/kill", json!({ "id": session }));
            for shown in client.heard("window/showMessage") {
                let cause = shown["message"].as_str().unwrap().rsplit(": ").next().unwrap();
                self.count(format!("kept, as {}…", cause.split(' ').take(3).collect::<Vec<_>>().join(" ")));
            }
            client.forget_messages();
        }
    }
}

#[test]
#[ignore = "takes minutes"]
fn five_hundred_merges_and_undos_lose_no_line() {
    let project = Project::new();
    project.commit(&project.main, &SHARED_FILES);
    project.configure(&format!("[agents.fake]\ncommand = [{FAKE_AGENT:?}]\nprompt-args = ['--first', '{{prompt}}']\n"));
    let (storm, is_over) = (Storm::default(), AtomicBool::new(false));
    let mut outsider = Outsider::new(&project, &project.main);
    thread::scope(|scope| {
        let agents = [0, 1].map(|agent| {
            let (storm, project) = (&storm, &project);
            scope.spawn(move || storm.work(project, agent))
        });
        scope.spawn(|| {
            let (mut runner, moves) = (TestRunner::new(super::config(1)), (0..3usize, deed(), 0..250u64));
            while !is_over.load(Relaxed) {
                let (place, deed, gap) = moves.new_tree(&mut runner).unwrap().current();
                let folder = storm.tasks.lock().unwrap().get(&place).cloned().unwrap_or(project.main.clone());
                outsider.act(&folder, deed);
                // It waits for nothing: the gap only spreads its deeds over the steps of the changes.
                thread::sleep(Duration::from_millis(gap));
                if gap % 3 == 0 {
                    outsider.tidy_up();
                }
            }
        });
        let outcomes = agents.map(|agent| agent.join());
        is_over.store(true, Relaxed);
        assert!(outcomes.iter().all(Result::is_ok));
    });
    let only_copies = project.trash().into_iter().filter(|entry| entry["onlyCopy"] == true);
    let trashed: Vec<_> = only_copies.map(|entry| PathBuf::from(entry["folder"].as_str().unwrap())).collect();
    outsider.ledger.written.extend(storm.written.lock().unwrap().drain(..));
    println!("{:#?}", storm.outcomes.lock().unwrap());
    println!("{} deeds, {} lines, {} only copies", outsider.log.len(), outsider.ledger.written.len(), trashed.len());
    outsider.ledger.check(&project, &project.main, &trashed);
    project.assert_sound();
}
