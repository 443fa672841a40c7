//! A program that works in the repository and knows nothing of ramet. Any of its commands may fail.

use std::{
    collections::HashSet,
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use proptest::{prelude::*, sample::select};
use ramet_test_support::Sandbox;

use super::ledger::Ledger;

#[derive(Clone, Copy, Debug)]
pub enum Deed {
    /// Appends to a file that is committed.
    Edit,
    Create,
    Stage,
    Commit,
    /// To a new branch, or back from one.
    Switch,
    /// To another name, or back from it.
    Rename,
    Rebase,
}

pub fn deed() -> impl Strategy<Value = Deed> {
    use Deed::*;
    select(vec![Edit, Edit, Create, Create, Stage, Stage, Commit, Commit, Commit, Commit, Switch, Rename, Rebase])
}

/// Everybody appends to these, and git keeps both sides.
pub const SHARED_FILES: [(&str, &str); 3] =
    [(".gitattributes", "*.log merge=union\n"), ("main.log", "first\n"), ("src/tasks.log", "second\n")];

pub struct Outsider<'a> {
    pub sandbox: &'a Sandbox,
    pub main: PathBuf,
    pub ledger: Ledger,
    /// What it did, for the report of a failure.
    pub log: Vec<String>,
    /// The worktrees that it has switched or renamed, each with how to take that back.
    detours: Vec<(PathBuf, Deed, String, String)>,
    /// The worktrees in which a rebase of its own is stuck.
    rebasing: HashSet<PathBuf>,
}

impl<'a> Outsider<'a> {
    pub fn new(sandbox: &'a Sandbox, main: &Path) -> Self {
        Self {
            sandbox,
            main: main.into(),
            ledger: Ledger::default(),
            log: Vec::new(),
            detours: Vec::new(),
            rebasing: HashSet::new(),
        }
    }

    fn git(&self, folder: &Path, args: &[&str]) -> Option<String> {
        let output = self.sandbox.command(folder, "git").args(args).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    fn append(&mut self, folder: &Path, name: &str, is_new: bool) -> Option<String> {
        let line = format!("line {} of the outsider", self.log.len());
        let mut file = fs::File::options().append(true).create(is_new).open(folder.join(name)).ok()?;
        file.write_all(format!("{line}\n").as_bytes()).ok()?;
        self.ledger.written.insert(line.clone());
        Some(line)
    }

    pub fn act(&mut self, folder: &Path, deed: Deed) {
        let outcome = self.try_to(folder, deed);
        self.log.push(format!("{}: {deed:?} in {}: {outcome:?}", self.log.len(), folder.display()));
    }

    fn try_to(&mut self, folder: &Path, deed: Deed) -> Option<()> {
        // A rebase that could not be aborted at once is, later on. That would throw away whatever was done in it.
        if self.rebasing.contains(folder) {
            return self.abort_rebase(folder);
        }
        let (new_file, is_main) = (format!("{}.txt", self.log.len()), folder == self.main);
        let shared_file = SHARED_FILES[if is_main { 1 } else { 2 }].0;
        match deed {
            Deed::Edit => self.append(folder, shared_file, false).map(drop),
            Deed::Create => self.append(folder, &new_file, true).map(drop),
            Deed::Stage => self.append(folder, &new_file, true).and(self.git(folder, &["add", &new_file])).map(drop),
            Deed::Commit => {
                let line = self.append(folder, &new_file, true)?;
                self.git(folder, &["add", "--all"])?;
                // It prints "[BRANCH COMMIT] SUBJECT".
                let said = self.git(folder, &["commit", "--message", &line])?;
                self.ledger.committed.entry(said[1..].split(' ').next()?.to_owned()).or_default().insert(line);
                Some(())
            }
            Deed::Switch | Deed::Rename if self.detours.iter().any(|(place, ..)| place == folder) => {
                self.come_back(folder)
            }
            Deed::Switch | Deed::Rename => {
                let (home, away) =
                    (self.git(folder, &["branch", "--show-current"])?, format!("side{}", self.log.len()));
                self.leave_for(folder, deed, &home, &away, "--create")?;
                self.detours.push((folder.into(), deed, home, away));
                Some(())
            }
            Deed::Rebase if is_main => None,
            Deed::Rebase => {
                self.git(folder, &["rebase", "--no-autostash", "main"]).map(drop).or_else(|| self.abort_rebase(folder))
            }
        }
    }

    fn abort_rebase(&mut self, folder: &Path) -> Option<()> {
        let aborted = self.git(folder, &["rebase", "--abort"]).map(drop);
        let state = self.git(folder, &["rev-parse", "--git-path", "rebase-merge"]);
        match state.is_some_and(|state| folder.join(state).exists()) {
            true => self.rebasing.insert(folder.into()),
            false => self.rebasing.remove(folder),
        };
        aborted
    }

    fn leave_for(&mut self, folder: &Path, deed: Deed, from: &str, to: &str, flag: &str) -> Option<()> {
        if matches!(deed, Deed::Switch) {
            return self.git(folder, &["switch", flag, to]).map(drop);
        }
        self.git(folder, &["branch", "--move", from, to])?;
        let lines = self.ledger.committed.remove(from).unwrap_or_default();
        self.ledger.committed.entry(to.into()).or_default().extend(lines);
        Some(())
    }

    fn come_back(&mut self, folder: &Path) -> Option<()> {
        let position = self.detours.iter().position(|(place, ..)| place == folder)?;
        let (_, deed, home, away) = self.detours[position].clone();
        self.leave_for(folder, deed, &away, &home, "--no-guess")?;
        self.detours.remove(position);
        Some(())
    }

    /// Commits what is in the way, and puts every worktree back on its own branch.
    pub fn tidy_up(&mut self) {
        for (folder, ..) in self.detours.clone() {
            if self.come_back(&folder).is_none() {
                self.act(&folder, Deed::Commit);
                self.come_back(&folder);
            }
        }
        self.detours.clear();
    }
}

impl Drop for Outsider<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.log.join("\n"));
        }
    }
}
