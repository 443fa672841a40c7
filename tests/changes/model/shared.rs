//! An outside program may act between any two steps of a change. A debug build stops at each one to let it.

use std::{
    io::Write,
    os::unix::net::{UnixListener, UnixStream},
    path::{Path, PathBuf},
    sync::mpsc,
    thread,
};

use proptest::{prelude::*, sample::select};
use ramet_test_support::{Refusal, Sandbox, Value, json};

use super::{
    ledger::lines_on,
    outsider::{Deed, Outsider, SHARED_FILES, deed},
};
use crate::project::{Project, STRATEGIES};

#[derive(Clone, Debug)]
struct Round {
    /// What the task and the main checkout hold beforehand.
    before: Vec<(bool, Deed)>,
    method: &'static str,
    strategy: &'static str,
    keep: bool,
    /// For each step of the change: whether the outsider acts, in the main checkout or the task, and how.
    during: Vec<Option<(bool, Deed)>>,
    /// The same for its undo.
    during_undo: Vec<Option<(bool, Deed)>>,
}

fn round() -> impl Strategy<Value = Round> {
    let work = select(vec![Deed::Edit, Deed::Create, Deed::Stage, Deed::Commit]);
    let before = prop::collection::vec((prop::bool::weighted(0.3), work), 1..5);
    let steps = |chance| prop::collection::vec(prop::option::weighted(chance, (any::<bool>(), deed())), 80);
    let method = select(vec!["merge", "merge", "merge", "sync", "commit", "cleanup"]);
    (before, method, select(&STRATEGIES[..]), prop::bool::weighted(0.2), steps(0.06), steps(0.05)).prop_map(
        |(before, method, strategy, keep, during, during_undo)| Round {
            before,
            method,
            strategy,
            keep,
            during,
            during_undo,
        },
    )
}

struct Walk<'a> {
    project: &'a Project,
    outsider: Outsider<'a>,
    steps: UnixListener,
}

impl Walk<'_> {
    fn place(&self, task: &Path, is_main: bool) -> PathBuf {
        if is_main { &self.project.main } else { task }.to_owned()
    }

    /// Also says whether the outsider did anything.
    fn request(
        &mut self,
        task: &Path,
        method: &str,
        params: Value,
        plan: &[Option<(bool, Deed)>],
    ) -> (Result<Value, Refusal>, bool) {
        self.outsider.log.push(format!("ramet {method} {params}"));
        let (project, (sender, replies), deeds) = (self.project, mpsc::channel(), self.outsider.log.len());
        thread::scope(|scope| {
            scope.spawn(|| {
                sender.send(project.client.try_call(&format!("worktree/{method}"), params)).unwrap();
                UnixStream::connect(project.dir.join("steps")).unwrap();
            });
            for step in 0.. {
                let (mut stopped, _) = self.steps.accept().unwrap();
                if let Ok(reply) = replies.try_recv() {
                    let acted = self.outsider.log.len() > deeds;
                    self.outsider.log.push(format!("after {step} steps: {reply:?}"));
                    return (reply, acted);
                }
                if let Some(Some((is_main, deed))) = plan.get(step) {
                    self.outsider.act(&self.place(task, *is_main), *deed);
                }
                let _ = stopped.write_all(b"\n");
            }
            unreachable!()
        })
    }

    fn check(&self) {
        let only_copies = self.project.trash().into_iter().filter(|entry| entry["onlyCopy"] == true);
        let folders: Vec<_> = only_copies.filter_map(|entry| entry["folder"].as_str().map(PathBuf::from)).collect();
        // Nothing here is forced, so no write may have gone to the trash.
        assert_eq!(folders, [] as [PathBuf; 0]);
        self.outsider.ledger.check(self.project, &self.project.main, &[]);
        self.project.assert_sound();
    }

    fn play(&mut self, number: usize, round: &Round) {
        let (project, branch) = (self.project, format!("task{number}"));
        let created =
            self.request(&project.main, "create", json!({ "branch": branch, "switch": false }), &[]).0.unwrap();
        let task = ramet_test_support::path_of(&created);
        self.outsider.act(&task, Deed::Create);
        round.before.iter().for_each(|(is_main, deed)| self.outsider.act(&self.place(&task, *is_main), *deed));
        if round.method == "cleanup" {
            self.outsider.act(&task, Deed::Commit);
        }
        let on_main = || lines_on(project, &project.main, "main");
        let (world, main_before) = (project.world(), on_main());
        let params = json!({ "path": task, "strategy": round.strategy, "keep": round.keep });
        let (reply, acted) = self.request(&task, round.method, params, &round.during);
        self.outsider.tidy_up();
        self.check();
        assert!(on_main().is_superset(&main_before));
        let done = match reply {
            Ok(done) if done.get("undoId").is_some() => done,
            Ok(_) => return,
            Err(refusal) => {
                let kinds = ["busy", "moved", "dirty", "notFound", "wouldOverwrite"];
                return assert!(
                    kinds.contains(&refusal.kind.as_str()) && (acted || project.world() == world),
                    "{refusal:?}"
                );
            }
        };
        // A deed at the last step comes after the change, and in a task that stays it builds on ramet's commit.
        let is_built_upon = (round.method == "sync" || round.method == "merge" && round.keep) && acted
            || round.method == "merge" && done["commit"] != project.git(&project.main, &["rev-parse", "main"]);
        let (undone, acted) = self.request(&task, "undo", json!({ "undoId": done["undoId"] }), &round.during_undo);
        self.outsider.tidy_up();
        self.check();
        assert!(on_main().is_superset(&main_before));
        assert!(undone.is_ok() || acted || is_built_upon, "{undone:?}");
    }
}

fn walk(rounds: &[Round], hook: Option<&str>) {
    let mut sandbox = Sandbox::new();
    let socket = sandbox.dir.join("steps");
    let steps = UnixListener::bind(&socket).unwrap();
    sandbox.env.insert("RAMET_TEST_STEP_SOCKET".into(), socket.display().to_string());
    let main = sandbox.repo();
    sandbox.commit(&main, &SHARED_FILES);
    let project = Project { client: sandbox.connect(&main), main, sandbox };
    hook.iter().for_each(|hook| drop(project.hook(hook, "true")));
    let mut walk = Walk { outsider: Outsider::new(&project, &project.main), project: &project, steps };
    rounds.iter().enumerate().for_each(|(number, round)| walk.play(number, round));
}

proptest! {
    #![proptest_config(super::config(5))]

    #[test]
    fn nothing_that_an_outsider_does_is_lost(
        rounds in prop::collection::vec(round(), 8),
        hook in select(vec![None, None, Some("commit-msg"), Some("pre-merge-commit"), Some("pre-commit")]),
    ) {
        walk(&rounds, hook);
    }
}
