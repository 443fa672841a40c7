//! A repository with a client, and pictures of all that must not be lost.

use std::{
    collections::BTreeMap,
    fs,
    ops::Deref,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use ramet_test_support::{Client, Refusal, Sandbox, Value, files, json, wait_until, write, write_script};

pub const STRATEGIES: [&str; 3] = ["merge", "squash", "rebase"];

pub struct Project {
    pub client: Client,
    /// The main checkout.
    pub main: PathBuf,
    pub sandbox: Sandbox,
}

/// All of one worktree.
#[derive(Debug, PartialEq)]
pub struct Picture {
    merge_head: String,
    index: String,
    status: String,
    files: BTreeMap<PathBuf, (String, bool)>,
}

/// All of a repository.
#[derive(Debug, PartialEq)]
pub struct World {
    refs: String,
    worktrees: BTreeMap<PathBuf, Picture>,
}

impl Project {
    pub fn new() -> Self {
        Self::with(Sandbox::repo)
    }

    pub fn with(make: impl FnOnce(&Sandbox) -> PathBuf) -> Self {
        let sandbox = Sandbox::new();
        let main = make(&sandbox);
        Self { client: sandbox.connect(&main), main, sandbox }
    }

    pub fn create(&self, branch: &str) -> PathBuf {
        let created = self.client.call("worktree/create", json!({ "branch": branch, "switch": false }));
        created["path"].as_str().unwrap().into()
    }

    /// A worktree `task` with a commit and every kind of uncommitted work, and a `main` that has moved on.
    pub fn busy_task(&self) -> PathBuf {
        let task = self.create("task");
        self.commit(&task, &[("committed.txt", "committed\n"), ("doomed.txt", "doomed\n")]);
        write(&task, "both.txt", "staged\n");
        self.git(&task, &["add", "both.txt"]);
        write(&task, "both.txt", "staged, then edited\n");
        write(&task, "README.md", "edited\r\nwith mixed line ends\n");
        write_script(&task, "new/run.sh", "true");
        write(&task, ".env", "TOKEN=1\n");
        std::os::unix::fs::symlink("README.md", task.join("link")).unwrap();
        fs::remove_file(task.join("doomed.txt")).unwrap();
        self.commit(&self.main, &[("theirs.txt", "theirs\n")]);
        task
    }

    /// A worktree `task` whose commit conflicts with `main`'s in `README.md`.
    pub fn conflicting_task(&self) -> PathBuf {
        let task = self.create("task");
        self.commit(&task, &[("README.md", "ours\n")]);
        self.commit(&self.main, &[("README.md", "theirs\n"), ("theirs.txt", "theirs\n")]);
        task
    }

    /// Calls `worktree/METHOD` for the worktree `task`.
    #[track_caller]
    pub fn task(&self, method: &str, params: Value) -> Value {
        self.client.call(&format!("worktree/{method}"), of_task(params))
    }

    /// Insists on a refusal that changes nothing.
    #[track_caller]
    pub fn refused(&self, kind: &str, method: &str, params: Value) -> Refusal {
        let before = self.world();
        let refusal = self.client.refused(kind, &format!("worktree/{method}"), of_task(params));
        assert_eq!(self.world(), before);
        refusal
    }

    #[track_caller]
    pub fn undo(&self) -> Value {
        self.client.call("worktree/undo", json!({}))
    }

    pub fn can_undo(&self) -> bool {
        self.client.call("worktree/history", json!({}))["operations"][0]["undone"] == false
    }

    /// Waits until the trash is slimmed, drops all that git can drop, and then undoes.
    #[track_caller]
    pub fn undo_after_gc(&self) -> Value {
        self.slimmed_trash();
        self.gc();
        let restored = self.undo();
        self.assert_sound();
        restored
    }

    pub fn gc(&self) {
        self.git(&self.main, &["reflog", "expire", "--expire=now", "--all"]);
        self.git(&self.main, &["gc", "--quiet", "--prune=now"]);
    }

    pub fn trash(&self) -> Vec<Value> {
        self.client.call("trash/list", json!({}))["entries"].as_array().unwrap().clone()
    }

    /// Dates an entry back to `days` ago, unless it is older.
    pub fn age(&self, undo_id: &Value, days: u64) {
        let manifest = read(self.record(undo_id), "manifest.jsonl");
        let (start, then) =
            (manifest.find("\"time\":").unwrap() + 7, UNIX_EPOCH.elapsed().unwrap().as_secs() - days * 86400);
        let then = then.min(manifest[start..start + 10].parse().unwrap()).to_string();
        // In place, since the daemon may be appending.
        let file = fs::File::options().write(true).open(self.record(undo_id).join("manifest.jsonl")).unwrap();
        file.write_all_at(then.as_bytes(), start as u64).unwrap();
    }

    /// Lets the day pass for which entries stay whole.
    pub fn slimmed_trash(&self) -> Vec<Value> {
        let list = || self.trash();
        list().iter().for_each(|entry| self.age(&entry["undoId"], 2));
        let is_slimmed = |entry: &Value| {
            let manifest = read(self.record(&entry["undoId"]), "manifest.jsonl");
            manifest.rfind("\"slimmed\"") > manifest.rfind("\"undoing\"")
        };
        wait_until("the trash to be slimmed", || list().iter().all(is_slimmed));
        list()
    }

    pub fn git_dir(&self) -> PathBuf {
        self.git(&self.main, &["rev-parse", "--path-format=absolute", "--git-common-dir"]).into()
    }

    pub fn record(&self, undo_id: &Value) -> PathBuf {
        self.git_dir().join("ramet/operations").join(undo_id.as_str().unwrap())
    }

    pub fn hook(&self, name: &str, body: &str) -> PathBuf {
        write_script(self.git_dir(), &format!("hooks/{name}"), body)
    }

    pub fn subjects(&self, branch: &str) -> Vec<String> {
        self.git(&self.main, &["log", "--topo-order", "--format=%s", branch, "--"]).lines().map(Into::into).collect()
    }

    pub fn status(&self, worktree: &Path) -> String {
        self.git(worktree, &["--no-optional-locks", "status", "--porcelain", "--untracked-files=all"])
    }

    pub fn picture(&self, worktree: &Path) -> Picture {
        let text = |(path, (content, is_executable)): (PathBuf, (Vec<u8>, bool))| {
            (path, (content.escape_ascii().to_string(), is_executable))
        };
        let status = ["--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=all"];
        let merge_head = self.command(worktree, "git").args(["rev-parse", "-q", "--verify", "MERGE_HEAD"]).output();
        Picture {
            merge_head: String::from_utf8(merge_head.unwrap().stdout).unwrap(),
            index: self.git(worktree, &["ls-files", "--stage", "-v"]),
            status: self.git(worktree, &status),
            files: files(worktree).into_iter().map(text).collect(),
        }
    }

    pub fn world(&self) -> World {
        let listing = self.git(&self.main, &["worktree", "list", "--porcelain", "-z"]);
        let paths = listing.split("\0\0").filter(|entry| !entry.contains("\0bare") && !entry.contains("\0prunable"));
        let paths = paths.filter_map(|entry| entry.split('\0').next()?.strip_prefix("worktree "));
        World {
            refs: self.git(&self.main, &["for-each-ref"]),
            worktrees: paths.map(|path| (path.into(), self.picture(Path::new(path)))).collect(),
        }
    }

    /// `git fsck` is clean, no lock is left, and no operation is unfinished.
    #[track_caller]
    pub fn assert_sound(&self) {
        let fsck = self.command(&self.main, "git").args(["fsck", "--no-dangling"]).output().unwrap();
        let said = String::from_utf8_lossy(&[fsck.stdout, fsck.stderr].concat()).into_owned();
        assert!(said.lines().all(|line| line.starts_with("notice:") || line.starts_with("hint:")), "{said}");
        // The background's snapshots come and go in scratch folders of their own.
        let left = ["-name", "*.lock", "-not", "-path", "./ramet/.tmp*", "-o", "-path", "./ramet/pending/*"];
        let found = self.command(self.git_dir(), "find").arg(".").args(left).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&found.stdout), "");
    }
}

impl Deref for Project {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

pub fn of_task(mut params: Value) -> Value {
    if params.get("branch").is_none() && params.get("path").is_none() {
        params["branch"] = "task".into();
    }
    params
}

/// Empty if there is no such file.
pub fn read(root: impl AsRef<Path>, name: &str) -> String {
    fs::read_to_string(root.as_ref().join(name)).unwrap_or_default()
}
