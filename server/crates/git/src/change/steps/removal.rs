//! The step that renames a worktree and its git folder into the trash, and may delete its branch.

use std::fs;
use std::io::ErrorKind::CrossesDevices;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::branching::{branch_config, remove_branch_config};
use super::refs::TAKEN_BACK;
use super::{Journal, Occasion, Outlook, Record, Step, moved};
use crate::change::restorable::Shelf;
use crate::change::{crash_point, disk, objects, submodules};
use crate::{BranchName, Error, ErrorKind, IoContext, Oid, Result, Worktree, WorktreePath, path_from_bytes, sys};

/// In the record: the worktree's folder, its git folder, and its branch's reflog.
const FILES: &str = "files";
const GIT_DIR: &str = "git";
const REFLOG: &str = "reflog";
/// In the record: the list of the files that slimming deleted.
const RESTORABLE: &str = "restorable";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Removal {
    pub path: WorktreePath,
    /// The name of its git folder under `worktrees`.
    name: PathBuf,
    /// False for a broken worktree whose folder is gone, or no longer its own.
    has_folder: bool,
    branch: Option<BranchName>,
    head: Option<Oid>,
    deletes_branch: bool,
    /// The `branch.NAME.*` settings that go with the branch.
    config: Vec<(String, String)>,
}

impl Record {
    pub(in crate::change) fn removal(&self) -> Option<&Removal> {
        match self.steps.last()? {
            Step::Removal(removal) => Some(removal),
            _ => None,
        }
    }
}

impl Removal {
    pub fn take(journal: &mut Journal, worktree: &Worktree, has_folder: bool, deletes_branch: bool) -> Result<()> {
        let doomed = worktree.branch.as_ref().filter(|_| deletes_branch);
        let step = Self {
            path: worktree.path.clone(),
            name: worktree.git_dir.file_name().unwrap_or_default().into(),
            has_folder,
            branch: worktree.branch.clone(),
            head: worktree.head,
            deletes_branch,
            config: doomed.map(|branch| branch_config(journal, branch)).transpose()?.unwrap_or_default(),
        };
        if let Some(reflog) = doomed.map(|branch| reflog_of(journal, branch)).filter(|reflog| reflog.exists()) {
            disk::link_or_copy(&reflog, &journal.slot(REFLOG))?;
        }
        journal.announce(step.clone())?;
        journal.record.sync()?;
        // The git folder goes first: without its worktree, `git worktree prune` would delete it.
        fs::rename(&worktree.git_dir, Self::git_dir(&journal.record)).at(&worktree.git_dir)?;
        crash_point();
        if has_folder {
            step.move_folder(&journal.record)?;
            crash_point();
        }
        step.delete_branch(journal)
    }

    fn move_folder(&self, record: &Record) -> Result<()> {
        match fs::rename(&self.path, record.dir.join(FILES)) {
            Err(cause) if cause.kind() == CrossesDevices => {
                let trash = record.trash_beside();
                sys::create_private_dir(&trash).at(&trash)?;
                // The folder may lie inside some other repository.
                fs::write(trash.join(".gitignore"), "*\n").at(&trash)?;
                fs::rename(&self.path, trash.join(FILES)).at(&self.path)
            }
            outcome => outcome.at(&self.path),
        }
    }

    pub fn delete_branch(&self, journal: &Journal) -> Result<()> {
        let Some(branch) = self.branch.as_ref().filter(|_| self.deletes_branch) else { return Ok(()) };
        // Git refuses if the branch has gained a commit meanwhile; after a crash it may be gone, or in use again.
        let reader = journal.repo.reader(&journal.cx)?;
        let tip = reader.branch_tip(branch)?;
        if tip.is_some() && tip != self.head || self.other_worktree(journal)?.is_some() {
            return Ok(());
        }
        if tip.is_some() {
            journal.set_branch(branch, tip, None, "ramet: cleanup")?;
        }
        if self.config.is_empty() { Ok(()) } else { remove_branch_config(journal, branch) }
    }

    fn other_worktree(&self, journal: &Journal) -> Result<Option<Worktree>> {
        let worktrees = journal.repo.worktrees(&journal.cx)?;
        Ok(worktrees.into_iter().find(|other| other.branch.is_some() && other.branch == self.branch))
    }

    /// The worktree's folder, while it is in the trash.
    pub fn shelf(&self, record: &Record) -> Option<Shelf> {
        let (list, modules) = (record.dir.join(RESTORABLE), Some(Self::git_dir(record).join("modules")));
        Some(Shelf { files: self.files(record)?, list, modules })
    }

    fn files(&self, record: &Record) -> Option<PathBuf> {
        [record.dir.join(FILES), record.trash_beside().join(FILES)].into_iter().find(|files| disk::is_dir(files))
    }

    /// Where the worktree's git folder is in the trash.
    pub fn git_dir(record: &Record) -> PathBuf {
        record.dir.join(GIT_DIR)
    }

    pub fn is_complete(&self, record: &Record) -> bool {
        Self::git_dir(record).exists() && (!self.has_folder || self.files(record).is_some())
    }

    pub(super) fn check(&self, journal: &Journal, outlook: &mut Outlook) -> Result<()> {
        if !self.is_complete(&journal.record) {
            return Err(Error::new(ErrorKind::NotFound, format!("the files of {} are not in the trash", self.path))
                .hint("If they are on another disk, mount it and try again."));
        }
        if let Some(branch) = &self.branch {
            if outlook.tip(journal, branch)?.is_some_and(|tip| Some(tip) != self.head) {
                return Err(moved(format!("the branch {branch} has moved since")));
            }
            outlook.tips.insert(branch.clone(), self.head);
        }
        if let Some(other) = self.other_worktree(journal)? {
            return Err(moved(format!("{} has been checked out in {} since", other.label(), other.path)));
        }
        let is_free = !disk::exists(&self.path) || self.path.read_dir().is_ok_and(|mut it| it.next().is_none());
        if self.has_folder && !is_free {
            return Err(Error::new(ErrorKind::Exists, format!("something else is at {} now", self.path))
                .hint("Move it away, then undo again."));
        }
        outlook.restored = Some(self.path.clone());
        Ok(())
    }

    pub(super) fn prepare(&self, journal: &Journal) -> Result<()> {
        self.shelf(&journal.record).map_or(Ok(()), |shelf| shelf.refill(&journal.repo, &journal.dir))
    }

    pub(super) fn revert(&self, journal: &Journal, occasion: Occasion) -> Result<()> {
        let record = &journal.record;
        if let Some(files) = self.files(record) {
            disk::make_parent(&self.path)?;
            fs::rename(&files, &self.path).at(&self.path)?;
            crash_point();
        }
        if !Self::git_dir(record).exists() {
            return Ok(());
        }
        self.restore_branch(journal)?;
        // Another worktree may have taken the git folder's name, or the repository may have been moved.
        let usual = journal.repo.common_dir().join("worktrees").join(&self.name);
        let home = if disk::exists(&usual) { usual.with_added_extension(&record.id) } else { usual };
        let is_astray = self.is_astray(&home);
        if is_astray {
            disk::write_git_link(&self.path, &home)?;
        }
        disk::make_parent(&home)?;
        fs::rename(Self::git_dir(record), &home).at(&home)?;
        if is_astray {
            submodules::relink(journal, &self.path, &home)?;
        }
        if self.has_folder && occasion != Occasion::Refusal && self.path.join(".git").exists() {
            objects::mend_cached_trees(journal, &self.path);
        }
        Ok(())
    }

    fn restore_branch(&self, journal: &Journal) -> Result<()> {
        let (Some(branch), Some(head)) = (&self.branch, self.head) else { return Ok(()) };
        if journal.repo.reader(&journal.cx)?.branch_tip(branch)?.is_none() {
            let reflog = reflog_of(journal, branch);
            if journal.slot(REFLOG).exists() && !reflog.exists() {
                disk::link_or_copy(&journal.slot(REFLOG), &reflog)?;
            }
            journal.set_branch(branch, None, Some(head), TAKEN_BACK)?;
        }
        let present = if self.config.is_empty() { Vec::new() } else { branch_config(journal, branch)? };
        for (key, value) in self.config.iter().filter(|setting| !present.contains(setting)) {
            let git = journal.cx.git(journal.repo.command_dir());
            journal.run(git.args(["config", "--local", "--add", "--", key, value]), b"")?;
        }
        Ok(())
    }

    /// Whether the worktree's `.git` file leads somewhere else than `git_dir`.
    fn is_astray(&self, git_dir: &Path) -> bool {
        let link = fs::read(self.path.join(".git")).unwrap_or_default();
        let target = link.strip_prefix(b"gitdir: ").map(|target| path_from_bytes(target.trim_ascii_end()));
        self.has_folder && target.is_some_and(|target| *WorktreePath::new(self.path.join(target)) != *git_dir)
    }
}

fn reflog_of(journal: &Journal, branch: &BranchName) -> PathBuf {
    journal.repo.common_dir().join("logs").join(branch.full_ref())
}
