//! The same steps as each contender takes them.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    thread,
};

use ramet_test_support::{Sandbox, json, write};

use crate::rpc::Editor;

#[derive(Clone, Copy, PartialEq)]
pub enum Contender {
    Stdio,
    Cli,
    Git,
    Worktrunk,
}

pub struct Task {
    pub branch: String,
    pub folder: PathBuf,
}

/// The peers have a clone of their own, so that ramet's watcher does no work while they are timed.
pub struct Arena {
    pub editor: Editor,
    pub sandbox: Sandbox,
    pub own_repo: PathBuf,
    peers_repo: PathBuf,
    tracked_files: Vec<String>,
    tasks: usize,
    edits: usize,
}

impl Arena {
    pub fn new(sandbox: Sandbox, bare: &Path) -> Self {
        let [own_repo, peers_repo] = ["own", "peers"].map(|name| {
            sandbox.git(&sandbox.dir, &["clone", "--quiet", bare.to_str().unwrap(), name]);
            sandbox.git(sandbox.dir.join(name), &["remote", "remove", "origin"]);
            sandbox.dir.join(name)
        });
        write(&sandbox.dir, ".config/worktrunk/config.toml", r#"worktree-path = "../peers.worktrees/{{ branch }}""#);
        let listing = sandbox.git(&own_repo, &["ls-files", "*.txt", "*.c"]);
        let tracked_files = listing.lines().map(str::to_owned).collect();
        let editor = Editor::connect(&sandbox, &own_repo);
        Self { editor, sandbox, own_repo, peers_repo, tracked_files, tasks: 0, edits: 0 }
    }

    pub fn repo_of(&self, contender: Contender) -> PathBuf {
        match contender {
            Contender::Stdio | Contender::Cli => self.own_repo.clone(),
            Contender::Git | Contender::Worktrunk => self.peers_repo.clone(),
        }
    }

    /// Appends a line to a tracked file that no earlier edit touched.
    pub fn edit(&mut self, folder: &Path) {
        self.edits += 1;
        let name = &self.tracked_files[self.edits * 37 % self.tracked_files.len()];
        writeln!(File::options().append(true).open(folder.join(name)).unwrap(), "edit {}", self.edits).unwrap();
    }

    pub fn commit_an_edit(&mut self, folder: &Path) {
        self.edit(folder);
        self.sandbox.git(folder, &["commit", "--quiet", "--all", "--message", "Edit"]);
    }

    pub fn create(&mut self, contender: Contender) -> Task {
        self.tasks += 1;
        let (branch, repo) = (format!("task{}", self.tasks), self.repo_of(contender));
        let folder = repo.with_extension("worktrees").join(&branch);
        match contender {
            Contender::Stdio => drop(self.editor.call("worktree/create", json!({ "branch": branch, "switch": false }))),
            Contender::Cli => self.run(&repo, &["ramet", "new", &branch]),
            Contender::Git => {
                self.run(&repo, &["git", "worktree", "add", "-q", "-b", &branch, folder.to_str().unwrap()])
            }
            Contender::Worktrunk => self.run(&repo, &["wt", "switch", "--create", "--no-cd", &branch]),
        }
        assert!(folder.join(&self.tracked_files[0]).exists());
        Task { branch, folder }
    }

    pub fn merge(&mut self, contender: Contender, Task { branch, folder }: &Task) {
        let repo = self.repo_of(contender);
        match contender {
            Contender::Stdio => drop(self.editor.call("worktree/merge", json!({ "branch": branch }))),
            Contender::Cli => self.run(&repo, &["ramet", "merge", "--yes", branch]),
            Contender::Git => {
                self.run(folder, &["git", "add", "--all"]);
                self.run(folder, &["git", "commit", "--quiet", "--message", "Work"]);
                self.run(&repo, &["git", "merge", "--quiet", branch]);
                self.remove_with_git(&repo, branch, folder);
            }
            Contender::Worktrunk => self.run(folder, &["wt", "merge", "--yes"]),
        }
    }

    pub fn cleanup(&mut self, contender: Contender, Task { branch, folder }: &Task) {
        let repo = self.repo_of(contender);
        match contender {
            Contender::Stdio => drop(self.editor.call("worktree/cleanup", json!({ "branch": branch }))),
            Contender::Cli => self.run(&repo, &["ramet", "cleanup", "--yes", branch]),
            Contender::Git => self.remove_with_git(&repo, branch, folder),
            Contender::Worktrunk => self.run(&repo, &["wt", "remove", "--yes", branch]),
        }
    }

    /// Dirty, ahead and behind for every worktree of ramet's clone, which reading leaves as it is.
    pub fn list(&mut self, contender: Contender) {
        let repo = self.own_repo.clone();
        match contender {
            Contender::Stdio => drop(self.editor.call("worktree/list", json!({}))),
            Contender::Cli => self.run(&repo, &["ramet", "list"]),
            Contender::Git => self.list_with_git(),
            Contender::Worktrunk => self.run(&repo, &["wt", "list"]),
        }
    }

    /// Four worktrees at a time.
    fn list_with_git(&self) {
        let sandbox = &self.sandbox;
        let listing = sandbox.git(&self.own_repo, &["worktree", "list", "--porcelain"]);
        let folders: Vec<_> = listing.lines().filter_map(|line| line.strip_prefix("worktree ")).collect();
        thread::scope(|scope| {
            for share in folders.chunks(folders.len().div_ceil(4)) {
                scope.spawn(move || {
                    for folder in share {
                        sandbox.git(folder, &["--no-optional-locks", "status", "--porcelain"]);
                        sandbox.git(folder, &["rev-list", "--left-right", "--count", "main...HEAD"]);
                    }
                });
            }
        });
    }

    fn remove_with_git(&self, repo: &Path, branch: &str, folder: &Path) {
        self.run(repo, &["git", "worktree", "remove", folder.to_str().unwrap()]);
        self.run(repo, &["git", "branch", "--quiet", "--delete", branch]);
        assert!(!fs::exists(folder).unwrap());
    }

    fn run(&self, cwd: &Path, words: &[&str]) {
        self.sandbox.run(cwd, words[0], &words[1..]);
    }
}
