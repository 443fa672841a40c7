//! Steps that move a branch or a HEAD and leave files alone.

use serde::{Deserialize, Serialize};

use super::{Journal, Occasion, Outlook, moved};
use crate::{BranchName, Oid, Result, WorktreePath};

/// A branch goes from `old` to `new`. `None` is a branch that does not exist.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Move {
    pub branch: BranchName,
    pub old: Option<Oid>,
    pub new: Oid,
}

/// A worktree's HEAD, which was on `branch` or else at `old`, is detached at `new`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Head {
    pub worktree: WorktreePath,
    pub branch: Option<BranchName>,
    pub old: Oid,
    pub new: Oid,
}

/// `git commit` runs. Until it returns, only its entry in the reflog tells its commit from one of the user's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Committing {
    pub worktree: WorktreePath,
    pub old: Option<Oid>,
}

impl Journal {
    /// Moves a branch only if it is still at `from`.
    pub(super) fn set_branch(&self, branch: &BranchName, from: Option<Oid>, to: Option<Oid>, why: &str) -> Result<()> {
        self.set_ref(self.repo.command_dir(), &branch.full_ref(), from, to, why)
    }

    fn set_ref(&self, dir: &std::path::Path, name: &str, from: Option<Oid>, to: Option<Oid>, why: &str) -> Result<()> {
        let from = from.map(String::from).unwrap_or_default();
        let git = self.cx.git(dir).args(["update-ref", "--no-deref", "-m", why]);
        match to {
            Some(to) => self.run(git.args([name, &to.to_string(), &from]), b""),
            None => self.run(git.args(["-d", name, &from]), b""),
        }
    }
}

/// The reflog's word for a step that is taken back.
pub(super) const TAKEN_BACK: &str = "ramet: undo";

impl Move {
    pub(super) fn act(&self, journal: &Journal, why: &str) -> Result<()> {
        journal.set_branch(&self.branch, self.old, Some(self.new), why)
    }

    pub(super) fn tip(&self, journal: &Journal) -> Result<Option<Oid>> {
        journal.repo.reader(&journal.cx)?.branch_tip(&self.branch)
    }

    pub(super) fn check(&self, journal: &Journal, outlook: &mut Outlook) -> Result<()> {
        if ![self.old, Some(self.new)].contains(&outlook.tip(journal, &self.branch)?) {
            return Err(moved(format!("the branch {} has moved since", self.branch)));
        }
        outlook.tips.insert(self.branch.clone(), self.old);
        Ok(())
    }

    pub(super) fn revert(&self, journal: &Journal, _: Occasion) -> Result<()> {
        if self.tip(journal)? != Some(self.new) {
            return Ok(());
        }
        journal.set_branch(&self.branch, Some(self.new), self.old, TAKEN_BACK)
    }
}

impl Head {
    pub fn take(self, journal: &mut Journal, why: &str) -> Result<()> {
        journal.announce(self.clone())?;
        journal.set_ref(&self.worktree, "HEAD", Some(self.old), Some(self.new), why)
    }

    pub(super) fn check(&self, journal: &Journal, outlook: &mut Outlook) -> Result<()> {
        let now = outlook.worktree(journal, &self.worktree)?.and_then(|worktree| worktree.head);
        // An earlier step of the same operation finds HEAD where a later one has yet to put it back.
        let is_latest = outlook.heads.insert(self.worktree.clone());
        if is_latest && now.is_some_and(|head| head != self.new && head != self.old) {
            return Err(moved(format!("HEAD in {} has moved since", self.worktree)));
        }
        Ok(())
    }

    pub(super) fn revert(&self, journal: &Journal, _: Occasion) -> Result<()> {
        if !journal.worktree(&self.worktree)?.is_some_and(|now| now.branch.is_none() && now.head == Some(self.new)) {
            return Ok(());
        }
        match &self.branch {
            Some(branch) => {
                let git = journal.cx.git(&self.worktree);
                journal.run(git.args(["symbolic-ref", "-m", TAKEN_BACK, "HEAD", &branch.full_ref()]), b"")
            }
            None => journal.set_ref(&self.worktree, "HEAD", Some(self.new), Some(self.old), TAKEN_BACK),
        }
    }
}

impl Committing {
    /// For `GIT_REFLOG_ACTION`.
    pub fn reflog_action(journal: &Journal) -> String {
        format!("commit (ramet {})", journal.record.id)
    }

    pub(super) fn revert(&self, journal: &Journal, _: Occasion) -> Result<()> {
        let Some(now) = journal.worktree(&self.worktree)?.filter(|now| now.head != self.old) else { return Ok(()) };
        let reflog = journal.cx.read(&now.path).args(["log", "-g", "-1", "--no-show-signature", "--format=%gs"]);
        if !reflog.output()?.stdout.starts_with(Self::reflog_action(journal).as_bytes()) {
            return Ok(());
        }
        let name = now.branch.as_ref().map_or_else(|| "HEAD".to_owned(), BranchName::full_ref);
        journal.set_ref(&now.path, &name, now.head, self.old, TAKEN_BACK)
    }
}
