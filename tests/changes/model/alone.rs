//! Random edits, commits, merges, cleanups and undos, checked against a model that knows only which files are where.

use std::{collections::BTreeMap, fs, path::PathBuf};

use proptest::{prelude::*, sample::select};
use ramet_test_support::{Value, files, json, write};

use crate::project::{Project, STRATEGIES};

const NAMES: [&str; 5] = ["a.txt", "b.txt", "src/c.txt", "src/deep/d.txt", ".env"];
const IGNORED: &str = ".env";

type Tree = BTreeMap<String, String>;

#[derive(Clone, Debug)]
enum Action {
    Write(&'static str),
    Delete(&'static str),
    Stage,
    Commit,
    Merge {
        strategy: &'static str,
        keep: bool,
    },
    Cleanup {
        force: bool,
    },
    /// The nth newest operation that has not been undone.
    Undo(usize),
    Gc,
}

#[derive(Clone, Default)]
struct Worktree {
    path: PathBuf,
    files: Tree,
    /// What it last had in common with `main`. Each undo of a merge that it was built on adds an earlier tree, and the
    /// later ones count again if the same commits are merged once more.
    forks: Vec<Tree>,
    born: usize,
}

/// An operation, with all that its undoing must bring back.
struct Done {
    reply: Value,
    serial: usize,
    branch: String,
    removed: Option<Worktree>,
    /// For a merge: what each file that it changed in `main` was before.
    replaced: BTreeMap<String, Option<String>>,
}

struct Model {
    project: Project,
    main: Tree,
    /// By branch. Each slot's worktree gets a new branch when it is made.
    worktrees: BTreeMap<String, Worktree>,
    done: Vec<Done>,
    serial: usize,
}

fn tree(root: &PathBuf) -> Tree {
    let text = |(path, (content, _)): (PathBuf, (Vec<u8>, bool))| {
        (path.display().to_string(), String::from_utf8(content).unwrap())
    };
    files(root).into_iter().map(text).collect()
}

fn set(tree: &mut Tree, name: &str, content: Option<String>) -> Option<String> {
    match content {
        Some(content) => tree.insert(name.into(), content),
        None => tree.remove(name),
    }
}

impl Model {
    fn branch(&mut self, slot: usize) -> String {
        if let Some(branch) = self.worktrees.keys().nth(slot) {
            return branch.clone();
        }
        let branch = format!("task{}", self.serial);
        let worktree = Worktree {
            path: self.project.create(&branch),
            files: self.main.clone(),
            forks: vec![self.main.clone()],
            born: self.serial,
        };
        self.worktrees.insert(branch.clone(), worktree);
        branch
    }

    /// `None` if it was refused for one of the `allowed` reasons, which must have changed nothing.
    fn request(&self, method: &str, params: Value, allowed: &[&str]) -> Option<Value> {
        let before = self.project.world();
        let refusal = match self.project.client.try_call(&format!("worktree/{method}"), params) {
            Ok(reply) => return Some(reply),
            Err(refusal) => refusal,
        };
        assert!(allowed.contains(&refusal.kind.as_str()), "{refusal:?}");
        assert_eq!(self.project.world(), before);
        None
    }

    fn apply(&mut self, slot: usize, action: Action) {
        self.serial += 1;
        let branch = self.branch(slot);
        let worktree = self.worktrees.get_mut(&branch).unwrap();
        match action {
            Action::Write(name) => {
                // Unlike any other, so that git sees no rename and every loss shows.
                let content = format!("{:x}\n", (self.serial as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
                write(&worktree.path, name, &content);
                worktree.files.insert(name.into(), content);
            }
            Action::Delete(name) => drop((fs::remove_file(worktree.path.join(name)), worktree.files.remove(name))),
            Action::Stage => drop(self.project.git(&worktree.path, &["add", "--all"])),
            Action::Commit => drop(self.request("commit", json!({ "branch": branch }), &[])),
            Action::Merge { strategy, keep } => self.merge(branch, strategy, keep),
            Action::Cleanup { force } => {
                let params = json!({ "branch": branch, "force": force, "deleteBranch": true });
                if let Some(reply) = self.request("cleanup", params, if force { &[] } else { &["dirty", "unmerged"] }) {
                    let removed = self.worktrees.remove(&branch);
                    self.done.push(Done { serial: self.serial, reply, branch, removed, replaced: BTreeMap::new() });
                }
            }
            Action::Undo(back) => self.undo(back),
            Action::Gc => {
                self.project.slimmed_trash();
                self.project.git(&self.project.main, &["reflog", "expire", "--expire=now", "--all"]);
                self.project.git(&self.project.main, &["gc", "--quiet", "--prune=now"]);
            }
        }
        assert_eq!(tree(&self.project.main), self.main);
        self.worktrees.values().for_each(|worktree| assert_eq!(tree(&worktree.path), worktree.files));
    }

    fn merge(&mut self, branch: String, strategy: &str, keep: bool) {
        let params = json!({ "branch": branch, "strategy": strategy, "keep": keep });
        let Some(reply) = self.request("merge", params, &["conflict"]) else { return };
        let worktree = self.worktrees[&branch].clone();
        let (mut replaced, merged) = (BTreeMap::new(), tree(&self.project.main));
        for name in NAMES.into_iter().filter(|&name| name != IGNORED) {
            let [ours, theirs, merged] = [&worktree.files, &self.main, &merged].map(|tree| tree.get(name).cloned());
            let is_right_from = |fork: &Tree| match fork.get(name).cloned() {
                fork if ours == fork => merged == theirs,
                fork => merged == ours && (theirs == fork || theirs == ours),
            };
            assert!(worktree.forks.iter().any(is_right_from), "{name}: {ours:?} into {theirs:?} gave {merged:?}");
            if merged != theirs {
                replaced.insert(name.to_owned(), set(&mut self.main, name, merged));
            }
        }
        if keep {
            // What a kept worktree forks from now depends on the strategy, so it is only ever undone from here on.
            let cleaned = self.project.task("cleanup", json!({ "branch": branch }));
            self.project.client.call("worktree/undo", cleaned);
            self.project.client.call("worktree/undo", reply);
            replaced.into_iter().for_each(|(name, old)| drop(set(&mut self.main, &name, old)));
        } else {
            self.done.push(Done {
                serial: self.serial,
                reply,
                removed: self.worktrees.remove(&branch),
                branch,
                replaced,
            });
        }
    }

    fn undo(&mut self, back: usize) {
        let Some(position) = self.done.len().checked_sub(back + 1) else { return };
        // Nothing stands in the way of the newest.
        let allowed = if back == 0 { &[][..] } else { &["moved"] };
        if self.request("undo", self.done[position].reply.clone(), allowed).is_some() {
            let Done { branch, mut removed, replaced, serial, .. } = self.done.remove(position);
            // What it merged may reach `main` again with a worktree that was built on that.
            removed.iter_mut().filter(|_| !replaced.is_empty()).for_each(|it| it.forks.insert(0, it.files.clone()));
            // To a worktree that was built on the merge, what that brought is now work of its own.
            let trashed = self.done.iter_mut().filter_map(|done| done.removed.as_mut());
            for later in self.worktrees.values_mut().chain(trashed).filter(|worktree| worktree.born > serial) {
                let mut fork = later.forks.last().unwrap().clone();
                replaced.iter().for_each(|(name, old)| drop(set(&mut fork, name, old.clone())));
                later.forks.push(fork);
            }
            replaced.into_iter().for_each(|(name, old)| drop(set(&mut self.main, &name, old)));
            self.worktrees.extend(removed.map(|worktree| (branch, worktree)));
        }
    }
}

fn action() -> impl Strategy<Value = Action> {
    let merge = (select(&STRATEGIES[..]), prop::bool::weighted(0.2));
    prop_oneof![
        10 => select(&NAMES[..]).prop_map(Action::Write),
        1 => select(&NAMES[..]).prop_map(Action::Delete),
        2 => Just(Action::Stage),
        2 => Just(Action::Commit),
        4 => merge.prop_map(|(strategy, keep)| Action::Merge { strategy, keep }),
        2 => any::<bool>().prop_map(|force| Action::Cleanup { force }),
        3 => (0..2usize).prop_map(Action::Undo),
        1 => Just(Action::Gc),
    ]
}

proptest! {
    #![proptest_config(super::config(6))]

    #[test]
    fn nothing_that_was_written_is_lost(actions in prop::collection::vec((0..2usize, action()), 40)) {
        let project = Project::new();
        project.commit(&project.main, &[("a.txt", "first\n"), ("src/c.txt", "third\n")]);
        let mut model = Model { main: tree(&project.main), project, worktrees: BTreeMap::new(), done: Vec::new(), serial: 0 };
        for (slot, action) in actions {
            model.apply(slot, action);
        }
        // Whatever has left the worktrees comes back, even once git has dropped all that it can.
        model.apply(0, Action::Gc);
        while !model.done.is_empty() {
            model.apply(0, Action::Undo(0));
        }
        model.project.assert_sound();
    }
}
