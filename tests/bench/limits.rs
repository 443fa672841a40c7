//! Memory and CPU time on inputs far larger than usual. Neither depends much on what else the machine is doing.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use ramet_test_support::{FAKE_AGENT, Sandbox, Value, json, write};

use crate::{
    git::{Importer, generated_path},
    report::{self, Better},
    rpc::Editor,
    usage::{cpu_seconds, peak_megabytes},
};

const WORKTREES: usize = 100;

pub fn measure() {
    report::header("Large inputs", &["the daemon's peak, MB", "CPU, s"]);
    untracked_files();
    tracked_gigabyte();
    clashing_worktrees("on a line of 1 file", |shop, task| shop.edit(task, 0..1));
    clashing_worktrees("on a line of each of 10 files", |shop, task| shop.edit(task, 0..10));
    clashing_worktrees("in commits, each from another base", |shop, task| {
        shop.edit(task, 0..1);
        shop.sandbox.git(task, &["commit", "--quiet", "--all", "--message", "Edit"]);
        shop.sandbox.commit(&shop.repo, &[(&format!("notes/{}", name_of(task)), "more\n")]);
    });
    clashing_worktrees("on a binary file", |_, task| drop(write(task, "logo.png", format!("\0{}", name_of(task)))));
    clashing_worktrees("by renaming one file", |_, task| {
        fs::rename(task.join(generated_path(0)), task.join(name_of(task))).unwrap();
    });
    cleanup_among_refs(4_000);
    cleanup_among_refs(16_000);
}

/// A repository of 500 files, with a daemon of its own that has not yet been started.
struct Shop {
    sandbox: Sandbox,
    repo: PathBuf,
}

impl Shop {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.configure(&format!("agents.fake.command = [{FAKE_AGENT:?}]"));
        sandbox.git(&sandbox.dir, &["init", "--quiet", "shop"]);
        let repo = sandbox.dir.join("shop");
        let mut importer = Importer::start(&sandbox, &repo);
        importer.commit("refs/heads/main", 0..500);
        importer.finish();
        sandbox.git(&repo, &["reset", "--quiet", "--hard"]);
        Self { sandbox, repo }
    }

    /// Counts all from the daemon's start to the end of `work`, its child processes included.
    fn measure(&self, label: &str, work: impl FnOnce(&mut Editor)) {
        let mut editor = Editor::connect(&self.sandbox, &self.repo);
        let daemon = editor.daemon_pid();
        work(&mut editor);
        report::row(label, Better::Lower, 2, &[Some(peak_megabytes(daemon)), Some(cpu_seconds(daemon))]);
    }

    /// Appends a line that no other task has.
    fn edit(&self, task: &Path, files: std::ops::Range<usize>) {
        files.for_each(|file| append(&task.join(generated_path(file)), &name_of(task)));
    }
}

fn untracked_files() {
    Shop::new().measure("100,000 untracked files", |editor| {
        let task = create(editor, "task");
        write(create(editor, "other"), "notes.txt", "Gives the forecast a pair.\n");
        for number in 0..100_000 {
            write(&task, &format!("vendor/{}/{}.js", number / 100, number % 100), format!("{number:05}\n"));
        }
        assert_eq!(look_at_task(editor, &task)["files"].as_array().unwrap().len(), 100_000);
        editor.call("worktree/cleanup", json!({ "branch": "task", "force": true }));
        editor.call("worktree/undo", json!({}));
    });
}

fn tracked_gigabyte() {
    let shop = Shop::new();
    let mut noise = File::open("/dev/urandom").unwrap().take(1 << 30);
    io::copy(&mut noise, &mut File::create(shop.repo.join("model.bin")).unwrap()).unwrap();
    shop.sandbox.git(&shop.repo, &["add", "model.bin"]);
    shop.sandbox.git(&shop.repo, &["commit", "--quiet", "--message", "Add a model"]);
    shop.measure("A tracked file of 1 GiB", |editor| {
        let task = create(editor, "task");
        append(&task.join("model.bin"), "more");
        assert_eq!(look_at_task(editor, &task)["files"][0]["path"], "model.bin");
        editor.call("worktree/merge", json!({ "branch": "task", "force": true }));
        editor.call("worktree/undo", json!({}));
        assert_eq!(task.join("model.bin").metadata().unwrap().len(), (1 << 30) + 5);
    });
}

/// Lists, forecasts, takes a checkpoint, and returns the diff.
fn look_at_task(editor: &mut Editor, task: &Path) -> Value {
    editor.call("worktree/list", json!({}));
    editor.call("worktree/conflicts", json!({}));
    editor.call("pty/spawn", json!({ "agent": "fake", "cwd": task, "attach": false }));
    assert!(editor.call("worktree/checkpoints", json!({ "path": task }))["checkpoints"][0].is_object());
    editor.call("worktree/diff", json!({ "path": task, "patch": true }))
}

fn clashing_worktrees(how: &str, work: impl Fn(&Shop, &Path)) {
    let shop = Shop::new();
    for number in 0..WORKTREES {
        let task = shop.sandbox.dir.join(format!("task{number}"));
        shop.sandbox.git(&shop.repo, &["worktree", "add", "--quiet", task.to_str().unwrap()]);
        work(&shop, &task);
    }
    shop.measure(&format!("A cold forecast of {WORKTREES} worktrees that all clash, {how}"), |editor| {
        let forecast = editor.call("worktree/conflicts", json!({}));
        assert_eq!(forecast["conflicts"].as_array().unwrap().len(), WORKTREES * (WORKTREES - 1) / 2);
    });
}

/// Each ref is on a commit of its own, all in the default branch's history.
fn cleanup_among_refs(refs: usize) {
    let Shop { sandbox, repo } = &Shop::new();
    let mut importer = Importer::start(sandbox, repo);
    importer.reset("refs/heads/main", &sandbox.git(repo, &["rev-parse", "HEAD"]));
    (0..refs).for_each(|_| importer.commit("refs/heads/main", []));
    importer.finish();
    let commits = sandbox.git(repo, &["rev-list", &format!("--max-count={refs}"), "main"]);
    let line = |(number, commit)| format!("{commit} refs/remotes/origin/branch{number:05}\n");
    write(repo, ".git/packed-refs", commits.lines().enumerate().map(line).collect::<String>());

    let mut editor = Editor::connect(sandbox, repo);
    sandbox.commit(create(&mut editor, "task"), &[("unmerged.txt", "work\n")]);
    let daemon = editor.daemon_pid();
    let before = cpu_seconds(daemon);
    editor.call("worktree/cleanup", json!({ "branch": "task", "force": true, "deleteBranch": true }));
    let label = format!("Cleanup of an unmerged branch among {},000 refs", refs / 1000);
    report::row(&label, Better::Lower, 2, &[Some(peak_megabytes(daemon)), Some(cpu_seconds(daemon) - before)]);
}

fn create(editor: &mut Editor, branch: &str) -> PathBuf {
    editor.call("worktree/create", json!({ "branch": branch, "switch": false }))["path"].as_str().unwrap().into()
}

fn name_of(task: &Path) -> String {
    task.file_name().unwrap().to_str().unwrap().to_owned()
}

fn append(file: &Path, line: &str) {
    writeln!(File::options().append(true).open(file).unwrap(), "{line}").unwrap();
}
