//! Rewinding to a checkpoint, and carrying work to a new worktree.

use std::{
    fs,
    path::{Path, PathBuf},
};

use ramet_test_support::{FAKE_AGENT, Value, files, json, path_of, wait_until, write};

use crate::project::{Project, STRATEGIES, read};

impl Project {
    /// Has an agent write `one.txt`, which leaves a checkpoint before and one after. Returns its session.
    pub fn run_agent(&self, task: &Path) -> String {
        self.configure(&format!("[agents.fake]\ncommand = [{FAKE_AGENT:?}]\n"));
        let session = self.client.spawn(json!({ "cwd": task, "agent": "fake", "prompt": "write one.txt" }));
        wait_until("two checkpoints", || self.checkpoints().len() == 2);
        session
    }

    pub fn checkpoints(&self) -> Vec<Value> {
        self.task("checkpoints", json!({}))["checkpoints"].as_array().unwrap().clone()
    }

    /// Starts an agent that does nothing, which leaves checkpoints 1 and 2.
    fn take_checkpoint(&self, worktree: &Path) {
        self.configure(&format!("[agents.fake]\ncommand = [{FAKE_AGENT:?}]\n"));
        let session = self.client.spawn(json!({ "cwd": worktree, "agent": "fake", "prompt": "nothing" }));
        self.client.call("pty/wait", json!({ "id": session, "turn": 1 }));
        self.task("checkpoints", json!({ "path": worktree }));
    }

    fn rewind_to_start(&self, worktree: &Path) {
        self.task("rewind", json!({ "path": worktree, "checkpoint": "1" }));
    }

    /// Pushes the worktree's branch to a new remote, and returns a teammate's clone.
    fn share(&self, worktree: &Path) -> PathBuf {
        let (origin, branch) = (self.dir.join("origin.git"), self.git(worktree, &["branch", "--show-current"]));
        self.git(&self.dir, &["init", "--quiet", "--bare", "origin.git"]);
        self.git(worktree, &["remote", "add", "origin", origin.to_str().unwrap()]);
        self.git(worktree, &["push", "--quiet", "--set-upstream", "origin", &branch]);
        self.git(&self.dir, &["clone", "--quiet", "--branch", &branch, "origin.git", "teammate"]);
        self.dir.join("teammate")
    }

    /// Commits `src/cart.txt` with one line rewritten.
    fn commit_line(&self, worktree: &Path, line: usize) {
        let cart = read(worktree, "src/cart.txt").replace(&format!("line {line}\n"), &format!("edited {line}\n"));
        write(worktree, "src/cart.txt", cart);
        self.git(worktree, &["commit", "--quiet", "--all", "--message", &format!("Edit line {line}")]);
    }

    fn merge_in_a_line(&self, into: &str, line: usize, strategy: &str) {
        let branch = format!("line{line}");
        let created = self.client.call("worktree/create", json!({ "branch": branch, "base": into, "switch": false }));
        self.commit_line(&path_of(&created), line);
        self.task("merge", json!({ "branch": branch, "strategy": strategy }));
    }
}

fn edited_lines(worktree: &Path) -> Vec<usize> {
    read(worktree, "src/cart.txt").lines().filter_map(|line| line.strip_prefix("edited ")?.parse().ok()).collect()
}

#[test]
fn a_rewind_puts_the_files_back_and_can_be_undone() {
    let project = Project::new();
    let task = project.create("task");
    write(&task, "notes.txt", "before the agent\n");
    let at_start = files(&task);
    let session = project.run_agent(&task);
    let checkpoints = || project.checkpoints();
    assert_eq!((&checkpoints()[1]["session"], &checkpoints()[1]["turn"]), (&json!(session), &json!(1)));
    assert_eq!(project.task("diff", json!({ "lastTurn": true }))["files"][0]["path"], "one.txt");

    write(&task, "notes.txt", "edited\r\nsince\n");
    fs::remove_dir_all(task.join("src")).unwrap();
    let before = project.world();
    project.refused("notFound", "rewind", json!({ "checkpoint": "99" }));
    project.task("rewind", json!({ "checkpoint": checkpoints()[0]["id"] }));
    assert_eq!(files(&task), at_start);
    write(&task, "one.txt", "later\n");
    assert_eq!(project.refused("moved", "undo", json!({})).paths, ["one.txt"]);
    fs::remove_file(task.join("one.txt")).unwrap();
    project.undo_after_gc();
    assert_eq!(project.world(), before);
}

#[test]
fn what_a_sync_brought_is_no_turns_work_and_outlasts_a_rewind() {
    let project = Project::new();
    let task = project.create("task");
    let session = project.run_agent(&task);
    project.commit(&project.main, &[("theirs.txt", "theirs\n")]);
    project.task("sync", json!({}));
    project.client.call("pty/send", json!({ "ids": [session], "text": "write two.txt" }));
    project.client.call("pty/wait", json!({ "id": session, "turn": 2 }));
    let changed = |which: Value| {
        let diff = project.task("diff", which);
        diff["files"].as_array().unwrap().iter().map(|file| file["path"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(changed(json!({ "lastTurn": true })), ["two.txt"]);
    assert_eq!(changed(json!({ "checkpoint": "2" })), ["one.txt"]);

    project.task("rewind", json!({ "checkpoint": "2" }));
    assert_eq!(changed(json!({})), ["one.txt"]);
    assert_eq!(read(&task, "theirs.txt"), "theirs\n");

    project.commit(&project.main, &[("two.txt", "theirs\n")]);
    project.task("sync", json!({}));
    assert_eq!(project.refused("moved", "rewind", json!({ "checkpoint": "3" })).paths, ["two.txt"]);
}

#[test]
fn a_rewind_leaves_what_was_ignored_then() {
    let project = Project::new();
    let task = project.create("task");
    write(project.git_dir(), "info/exclude", "*.local\n");
    project.commit(&task, &[("src/.gitignore", "*.log\n")]);
    for name in [".env", "node_modules/old.js", "notes.local"] {
        write(&task, name, "there before\n");
    }
    fs::File::create(task.join("huge.db")).unwrap().set_len(51 << 20).unwrap();
    project.take_checkpoint(&task);

    write(project.git_dir(), "info/exclude", "");
    write(&task, ".gitignore", "dist\n");
    fs::remove_file(task.join("src/.gitignore")).unwrap();
    let kept = [".env", "node_modules/old.js", "notes.local", "huge.db", "node_modules/new.js", "src/:new.log"];
    for name in kept.iter().chain(&["new.log"]) {
        write(&task, name, "written since\n");
    }
    project.rewind_to_start(&task);
    assert_eq!(kept.map(|name| read(&task, name)), ["written since\n"; 6]);
    assert_eq!(project.status(&task), "?? huge.db\n?? notes.local");
}

#[test]
fn a_rewind_leaves_what_is_ignored_now() {
    let project = Project::new();
    let task = project.create("task");
    let kept = ["README.md", "settings.json", "data/rows.csv", "notes.local"];
    for name in kept.iter().chain(&["grown.db", "data/deleted.csv"]) {
        write(&task, name, "there before\n");
    }
    project.take_checkpoint(&task);

    project.git(&task, &["rm", "--quiet", "--cached", "README.md"]);
    write(&task, ".gitignore", "README.md\nsettings.json\ndata/\n");
    write(project.git_dir(), "info/exclude", "*.local\n");
    kept.iter().for_each(|name| drop(write(&task, name, "written since\n")));
    fs::File::create(task.join("grown.db")).unwrap().set_len(51 << 20).unwrap();
    fs::remove_file(task.join("data/deleted.csv")).unwrap();
    project.rewind_to_start(&task);
    assert_eq!(kept.map(|name| read(&task, name)), ["written since\n"; 4]);
    assert_eq!(task.join("grown.db").metadata().unwrap().len(), 51 << 20);
    assert_eq!(
        [read(&task, ".gitignore"), read(&task, "data/deleted.csv")],
        [".env\nnode_modules/\n", "there before\n"]
    );
}

#[test]
fn a_rewind_takes_back_own_commits_and_keeps_what_was_pulled() {
    for (branch, how) in [("main", "--no-rebase"), ("main", "--rebase"), ("task", "--no-rebase"), ("task", "--rebase")]
    {
        let project = Project::new();
        let worktree = if branch == "main" { project.main.clone() } else { project.create(branch) };
        let teammate = project.share(&worktree);
        let pull_a_line = |line| {
            project.git(&teammate, &["pull", "--quiet"]);
            project.commit_line(&teammate, line);
            project.git(&teammate, &["push", "--quiet"]);
            project.git(&worktree, &["pull", "--quiet", how]);
        };
        project.commit_line(&worktree, 0);
        project.take_checkpoint(&worktree);

        project.commit_line(&worktree, 5);
        project.git(&worktree, &["commit", "--quiet", "--amend", "--message", "Reworded"]);
        project.merge_in_a_line(branch, 10, "squash");
        pull_a_line(15);
        project.commit_line(&worktree, 20);
        project.git(&worktree, &["push", "--quiet"]);
        pull_a_line(25);
        project.commit_line(&worktree, 30);
        let before = project.world();
        project.rewind_to_start(&worktree);
        assert_eq!(edited_lines(&worktree), [0, 10, 15, 25], "{branch} {how}");
        project.undo();
        assert_eq!(project.world(), before);
    }
}

#[test]
fn what_ramet_merged_into_a_worktree_outlasts_a_rewind() {
    for (into, strategy) in ["main", "task"].into_iter().flat_map(|into| STRATEGIES.map(|strategy| (into, strategy))) {
        let project = Project::new();
        let worktree = if into == "main" { project.main.clone() } else { project.create(into) };
        project.take_checkpoint(&worktree);
        let created = project.client.call("worktree/create", json!({ "branch": "early", "base": into }));
        project.commit_line(&path_of(&created), 0);

        project.merge_in_a_line(into, 5, strategy);
        project.commit_line(&worktree, 10);
        project.task("sync", json!({ "branch": "early" }));
        project.task("merge", json!({ "branch": "early", "strategy": strategy }));
        project.merge_in_a_line(into, 15, strategy);
        project.undo();
        write(&worktree, "own.txt", "own\n");
        project.task("commit", json!({ "path": worktree, "message": "Own" }));
        project.rewind_to_start(&worktree);
        assert_eq!((edited_lines(&worktree), read(&worktree, "own.txt")), (vec![0, 5], "".into()), "{into} {strategy}");
    }
}

#[test]
fn a_merged_branch_is_no_turns_work_and_a_rewind_that_would_undo_it_is_refused() {
    let project = Project::new();
    let task = project.create("task");
    let session = project.run_agent(&task);
    project.git(&task, &["switch", "--quiet", "--create", "other"]);
    project.commit_line(&task, 5);
    project.git(&task, &["switch", "--quiet", "task"]);
    project.commit(&task, &[("own.txt", "own\n")]);
    project.git(&task, &["merge", "--quiet", "other"]);
    project.client.call("pty/send", json!({ "ids": [session], "text": "nothing" }));
    project.client.call("pty/wait", json!({ "id": session, "turn": 2 }));
    let turn = project.task("diff", json!({ "lastTurn": true }));
    assert_eq!(turn["files"].as_array().unwrap().iter().map(|file| &file["path"]).collect::<Vec<_>>(), ["own.txt"]);
    project.rewind_to_start(&task);
    assert_eq!((edited_lines(&task), project.status(&task)), (vec![5], " D own.txt".into()));

    project.undo();
    let teammate = project.share(&task);
    project.commit(&teammate, &[("own.txt", "built upon\n")]);
    project.git(&task, &["pull", "--quiet", teammate.to_str().unwrap(), "task"]);
    assert_eq!(project.refused("moved", "rewind", json!({ "checkpoint": "1" })).paths, ["own.txt"]);
}

#[test]
fn a_squash_by_hand_outlasts_a_rewind_whatever_its_message() {
    let project = Project::new();
    let main = &project.main;
    project.commit(project.create("feature"), &[("feature.txt", "feature\n")]);
    project.take_checkpoint(main);
    project.git(main, &["merge", "--quiet", "--squash", "feature"]);
    project.git(main, &["commit", "--quiet", "--message", "Feature"]);
    project.commit(main, &[("own.txt", "own\n")]);
    project.rewind_to_start(main);
    assert_eq!(project.status(main), " D own.txt");
}

#[test]
fn without_a_reflog_a_task_rewinds_the_commits_that_only_it_has() {
    let project = Project::new();
    let (task, other) = (project.create("task"), project.create("other"));
    project.take_checkpoint(&task);
    project.commit_line(&task, 0);
    project.commit_line(&other, 5);
    project.git(&task, &["merge", "--quiet", "other"]);
    project.gc();
    project.rewind_to_start(&task);
    assert_eq!(edited_lines(&task), [5]);
}

#[test]
fn carried_work_arrives_as_it_was_and_undo_moves_it_back() {
    let project = Project::new();
    let task = project.busy_task();
    project.task("switch", json!({}));
    let (status, before) = (project.status(&task), project.picture(&task));
    let mut work = files(&task);
    let created = project.client.call("worktree/create", json!({ "branch": "moved", "base": "task", "carry": true }));
    let moved = PathBuf::from(created["path"].as_str().unwrap());
    work.remove(&PathBuf::from(".env"));
    assert_eq!((project.status(&moved), files(&moved)), (status, work));
    assert_eq!([project.status(&task), read(&task, ".env")], ["", "TOKEN=1\n"]);
    project.undo_after_gc();
    assert_eq!(project.picture(&task), before);
    assert_eq!(project.status(&moved), "");
}

#[test]
fn work_is_carried_onto_another_base_unless_it_conflicts() {
    let project = Project::new();
    let task = project.create("task");
    let cart = read(&task, "src/cart.txt");
    project.commit(&project.main, &[("src/cart.txt", &cart.replace("line 1\n", "theirs\n"))]);
    project.task("switch", json!({}));
    let params = json!({ "branch": "moved", "base": "main", "carry": true });
    write(&task, "src/cart.txt", cart.replace("line 1\n", "ours\n"));
    assert_eq!(project.refused("conflict", "create", params.clone()).paths, ["src/cart.txt"]);
    write(&task, "src/cart.txt", cart.replace("line 30\n", "ours\n"));
    let moved = project.task("create", params);
    let both = cart.replace("line 1\n", "theirs\n").replace("line 30\n", "ours\n");
    assert_eq!(read(moved["path"].as_str().unwrap(), "src/cart.txt"), both);
}

#[test]
fn an_agent_starts_on_carried_work() {
    let project = Project::new();
    project.configure("[agents.reader]\ncommand = ['sh', '-c', 'cat notes.txt > ~/seen; exec cat']\n");
    write(&project.main, "notes.txt", "begun\n");
    assert!(project.run(&project.main, "ramet", &["new", "task", "--carry", "--agent", "reader"]).contains("undo"));
    wait_until("the agent", || read(&project.dir, "seen") == "begun\n");
    assert_eq!(project.status(&project.main), "");
    assert!(!project.run(&project.main, "ramet", &["new", "other", "--carry"]).contains("undo"));
}
