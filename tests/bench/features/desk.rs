//! A repository in the middle of a working day: tasks with commits and uncommitted work, a base that has moved on, a
//! remote, and agents.

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

use ramet_test_support::{Sandbox, Value, json, write};

use crate::{
    git::{Importer, generated_path},
    rpc::Editor,
};

/// At a scale of 1.
const WORKTREES: usize = 5;
const COMMITS_AHEAD: usize = 3;
const COMMITS_BEHIND: usize = 30;
/// Each task has changed this many in its commits, and half as many since.
const FILES_CHANGED: usize = 12;
const OTHER_BRANCHES: usize = 100;
const AGENTS: usize = 10;
const UNDO_RECORDS: usize = 20;

/// The worktree, and the session in it, that features act on.
pub const TASK: &str = "task0";
pub const AGENT: &str = "agent0";

pub struct Desk {
    pub editor: Editor,
    pub sandbox: Sandbox,
    pub repo: PathBuf,
    pub task: PathBuf,
    pub agents: Vec<String>,
    scale: usize,
    edits: usize,
}

impl Desk {
    pub fn new(sandbox: Sandbox, bare: &Path, scale: usize) -> Self {
        sandbox.git(&sandbox.dir, &["clone", "--quiet", "--bare", bare.to_str().unwrap(), "forge.git"]);
        sandbox.git(&sandbox.dir, &["clone", "--quiet", "forge.git", "shop"]);
        let repo = sandbox.dir.join("shop");
        import_branches(&sandbox, &repo, scale);
        let agent = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/support/fake-agent");
        sandbox.configure(&format!("agents.fake.command = ['{agent}']"));
        let (editor, task) = (Editor::connect(&sandbox, &repo), repo.with_extension("worktrees").join(TASK));
        let mut desk = Self { editor, sandbox, repo, task, agents: Vec::new(), scale, edits: 0 };

        for _ in 0..UNDO_RECORDS * scale {
            desk.editor.call("worktree/create", json!({ "branch": "old", "switch": false, "sparse": ["area0/part0"] }));
            desk.editor.call("worktree/cleanup", json!({ "branch": "old" }));
        }
        let folders: Vec<_> = (0..WORKTREES * scale).map(|number| desk.create_task(number)).collect();
        for (number, folder) in (0..AGENTS * scale).zip(folders.iter().cycle()) {
            let agent = json!({ "agent": "fake", "cwd": folder, "name": format!("agent{number}"), "attach": false });
            desk.agents.push(desk.editor.call("pty/spawn", agent)["id"].as_str().unwrap().to_owned());
        }
        desk.take_turns(desk.agents.len(), "begin");
        desk
    }

    fn create_task(&mut self, number: usize) -> PathBuf {
        let created =
            self.editor.call("worktree/create", json!({ "branch": format!("task{number}"), "switch": false }));
        let folder = PathBuf::from(created["path"].as_str().unwrap());
        self.leave_work(&folder, number);
        folder
    }

    fn leave_work(&mut self, folder: &Path, task: usize) {
        files_of(task, self.scale).step_by(2).for_each(|file| self.edit(&folder.join(generated_path(file))));
        write(folder, &format!("notes{task}.md"), "new\n");
    }

    fn edit(&mut self, file: &Path) {
        self.edits += 1;
        writeln!(File::options().append(true).open(file).unwrap(), "edit {}", self.edits).unwrap();
    }

    pub fn write_once(&mut self) {
        self.edit(&self.task.join(generated_path(0)));
    }

    pub fn move_base(&mut self) {
        self.edit(&self.repo.join(generated_path(files_of(WORKTREES * self.scale, self.scale).start)));
        self.sandbox.git(&self.repo, &["commit", "--quiet", "--all", "--message", "Edit"]);
    }

    /// Puts the task and the base back as they began, with uncommitted work that is new.
    pub fn rewind_by_hand(&mut self) {
        self.sandbox.git(&self.repo, &["reset", "--quiet", "--hard", "first-main"]);
        self.sandbox.git(&self.task, &["reset", "--quiet", "--hard", "first-task"]);
        // Or else ramet would keep the commits of every earlier run for undo.
        self.sandbox.git(&self.task, &["reflog", "expire", "--expire=now", "HEAD", TASK]);
        self.leave_work(&self.task.clone(), 0);
    }

    /// Prompts the first few agents, and waits for them.
    pub fn take_turns(&mut self, agents: usize, text: &str) {
        self.editor.call("pty/send", json!({ "ids": self.agents[..agents], "text": text }));
        self.wait_for_agents();
    }

    pub fn wait_for_agents(&mut self) {
        self.agents.iter().for_each(|id| drop(self.editor.call("pty/wait", json!({ "id": id }))));
    }

    pub fn first_checkpoint(&mut self) -> Value {
        self.editor.call("worktree/checkpoints", json!({ "branch": TASK }))["checkpoints"][0]["id"].clone()
    }
}

/// No two tasks change the same file. The base's come after the last task's.
fn files_of(task: usize, scale: usize) -> std::ops::Range<usize> {
    let count = FILES_CHANGED * scale;
    task * count..(task + 1) * count
}

fn import_branches(sandbox: &Sandbox, repo: &Path, scale: usize) {
    let start = sandbox.git(repo, &["rev-parse", "HEAD"]);
    let mut importer = Importer::start(sandbox, repo);
    for task in 0..WORKTREES * scale {
        let branch = format!("refs/heads/task{task}");
        importer.reset(&branch, &start);
        let files: Vec<_> = files_of(task, scale).collect();
        files.chunks(FILES_CHANGED / COMMITS_AHEAD).for_each(|files| importer.commit(&branch, files.iter().copied()));
    }
    importer.reset("refs/tags/first-main", &start);
    let base_files = files_of(WORKTREES * scale, scale).start..;
    base_files.take(COMMITS_BEHIND * scale).for_each(|file| importer.commit("refs/tags/first-main", [file]));
    (0..OTHER_BRANCHES * scale).for_each(|number| importer.reset(&format!("refs/heads/other/{number}"), &start));
    importer.finish();
    sandbox.git(repo, &["tag", "first-task", TASK]);
    sandbox.git(repo, &["reset", "--quiet", "--hard", "first-main"]);
    sandbox.git(repo, &["push", "--quiet", "origin", "main", "refs/heads/other/*"]);
}
