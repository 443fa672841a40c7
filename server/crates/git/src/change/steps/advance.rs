//! The step that moves a branch and, where it is checked out, its index and files with it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Journal, Move, Occasion, Outlook, check_unedited};
use crate::change::checkout::Checkout;
use crate::change::difference::{self, Difference};
use crate::change::restorable::Shelf;
use crate::change::{crash_point, disk, state};
use crate::{BranchName, Error, ErrorKind, Hooks, Oid, Repository, Result, Worktree, nul_ended};

/// Lists the files that the step deletes, and that the user had deleted before it.
const ALREADY_GONE: &str = "gone";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Advance(Move);

impl Advance {
    /// What is uncommitted in the branch's worktree stays, or else the step is refused.
    pub fn take(journal: &mut Journal, to: Move, why: &str) -> Result<()> {
        // While a hook ran, the user may have committed on the branch, or switched a checkout to or from it.
        if to.tip(journal)? != to.old {
            return Err(Error::new(ErrorKind::Busy, format!("something else has moved {} meanwhile", to.branch))
                .hint("Try again."));
        }
        let step = Self(to.clone());
        let Some(worktree) = &step.worktree(journal)? else {
            journal.announce(step)?;
            return to.act(journal, why);
        };
        state::check_idle(worktree)?;
        let differences = difference::between(&journal.cx, &journal.repo, to.old, Some(to.new))?;
        Self::check_room(&journal.checkout(&worktree.path), to.old, &differences)?;
        let replaced = step.replaced(&journal.repo, &journal.dir).files;
        disk::link_files(&worktree.path, differences.iter().map(|difference| &difference.path), &replaced)?;
        let is_gone = |it: &Difference| it.to.is_none() && disk::file_at(&worktree.path, &it.path).is_none();
        let mut already_gone: Vec<_> = differences.into_iter().filter(is_gone).collect();
        if !already_gone.is_empty() {
            let left_out = journal.checkout(&worktree.path).left_out()?;
            already_gone.retain(|difference| !left_out.contains(&difference.path));
            difference::store(&replaced.with_extension(ALREADY_GONE), &already_gone)?;
        }
        journal.announce(step)?;
        Self::act_in(journal, &to, worktree, why)
    }

    /// The old files. Git would write them again by the settings of that day, or not at all if a filter fails.
    pub fn replaced(&self, repo: &Repository, record_dir: &Path) -> Shelf {
        let files = record_dir.join(format!("replaced-{}", difference::or_empty_tree(repo, self.0.old)));
        Shelf { list: files.with_extension("restorable"), files, modules: None }
    }

    fn act_in(journal: &Journal, to: &Move, worktree: &Worktree, why: &str) -> Result<()> {
        if let Some(old) = to.old
            && !journal.repo.reader(&journal.cx)?.is_ancestor(old, to.new)?
        {
            journal.switch_trees(worktree, old, to.new)?;
            return to.act(journal, why);
        }
        let git = Hooks::of(&journal.cx, &journal.repo, worktree)?.git().env("GIT_REFLOG_ACTION", why);
        // Options such as --squash would change what the command does.
        let git = git.config(&format!("branch.{}.mergeOptions", to.branch), "");
        let flags = ["--ff-only", "--quiet", "--no-stat", "--no-autostash", "--no-overwrite-ignore"];
        let output =
            journal.act(git.arg("merge").args(flags).args(["--no-verify-signatures", &to.new.to_string()]), b"")?;
        let landed = to.tip(journal)?.map(|tip| journal.repo.reader(&journal.cx)?.is_ancestor(to.new, tip));
        if output.success() && landed.transpose()? == Some(true) { Ok(()) } else { Err(output.error()) }
    }

    /// Refuses if applying `differences` would replace something uncommitted in a checkout that is at `head`.
    pub fn check_room(checkout: &Checkout, head: Option<Oid>, differences: &[Difference]) -> Result<()> {
        let paths = uncommitted_among(checkout, head, differences)?;
        if paths.is_empty() {
            return Ok(());
        }
        let cause = format!("the merge would replace uncommitted or ignored files in {}", checkout.root.display());
        Err(Error::new(ErrorKind::WouldOverwrite, cause).hint("Commit or move them, then try again.").paths(paths))
    }

    pub fn branch(&self) -> &BranchName {
        &self.0.branch
    }

    /// The commits that reverting drops are those of the second that the first lacks.
    pub fn range(&self) -> (Option<Oid>, Oid) {
        (self.0.old, self.0.new)
    }

    fn worktree(&self, journal: &Journal) -> Result<Option<Worktree>> {
        let worktrees = journal.repo.worktrees(&journal.cx)?;
        Ok(worktrees.into_iter().find(|worktree| worktree.branch.as_ref() == Some(self.branch()) && !worktree.broken))
    }

    fn differences(&self, journal: &Journal) -> Result<Vec<Difference>> {
        difference::between(&journal.cx, &journal.repo, self.0.old, Some(self.0.new))
    }

    /// Whether the step was completed, and somebody has since committed on it or edited what it brought.
    pub fn is_built_upon(&self, journal: &Journal) -> Result<bool> {
        let Some(tip) = self.0.tip(journal)? else { return Ok(false) };
        if !journal.repo.reader(&journal.cx)?.is_ancestor(self.0.new, tip)? {
            return Ok(false);
        }
        match self.check(journal, &mut Outlook::default()) {
            Err(error) if matches!(error.kind, ErrorKind::Moved | ErrorKind::Busy) => Ok(true),
            outcome => outcome.map(|()| false),
        }
    }

    pub(super) fn check(&self, journal: &Journal, outlook: &mut Outlook) -> Result<()> {
        let is_in_place = outlook.tip(journal, self.branch())? == Some(self.0.new);
        self.0.check(journal, outlook)?;
        let Some(worktree) = self.worktree(journal)?.filter(|_| is_in_place) else { return Ok(()) };
        state::check_idle(&worktree)?;
        let back: Vec<_> = self.differences(journal)?.iter().map(Difference::reversed).collect();
        let edited = uncommitted_among(&journal.checkout(&worktree.path), Some(self.0.new), &back)?;
        if !journal.checkout(&worktree.path).staged(Some(self.0.new))?.is_empty() {
            outlook.staged_since.insert(worktree.path.clone());
        }
        outlook.indexed.insert(worktree.path.clone());
        check_unedited(&worktree.path, edited)
    }

    pub(super) fn prepare(&self, journal: &Journal) -> Result<()> {
        let replaced = self.replaced(&journal.repo, &journal.dir);
        replaced.refill(&journal.repo, &journal.dir)?;
        let is_in_place = self.0.tip(journal)? == Some(self.0.new);
        let Some(worktree) = self.worktree(journal)?.filter(|_| is_in_place) else { return Ok(()) };
        // The branch may have been checked out only since.
        let mut missing: Vec<_> = self.differences(journal)?.iter().filter_map(|it| it.reversed().of_files()).collect();
        missing.retain(|it| it.to.is_some() && disk::file_at(&replaced.files, &it.path).is_none());
        if missing.is_empty() {
            return Ok(());
        }
        let (checkout, draft) = (journal.checkout(&worktree.path), journal.slot(&journal.new_slot()?));
        let left_out = self.not_to_restore(journal, &checkout)?;
        missing.retain(|difference| !left_out.contains(&difference.path));
        checkout.write_under(&draft, missing.iter().collect())?;
        disk::link_files(&draft, missing.iter().map(|difference| &difference.path), &replaced.files)
    }

    pub(super) fn revert(&self, journal: &Journal, occasion: Occasion) -> Result<()> {
        let tip = self.0.tip(journal)?;
        // Git writes the files, then the index, and only then moves the branch.
        let may_be_half_taken = tip == self.0.old && occasion != Occasion::Undo;
        if let Some(worktree) = self.worktree(journal)?.filter(|_| tip == Some(self.0.new) || may_be_half_taken) {
            let applied = self.differences(journal)?;
            let checkout = journal.checkout(&worktree.path);
            let mut back = checkout.untouched_since(&applied, occasion != Occasion::Undo)?;
            self.revert_index(journal, &checkout, &applied)?;
            let left_out = self.not_to_restore(journal, &checkout)?;
            back.retain(|difference| !left_out.contains(&difference.path));
            let replaced = self.replaced(&journal.repo, &journal.dir).files;
            let (saved, to_write): (Vec<_>, _) =
                checkout.clear(&back)?.into_iter().partition(|it| disk::file_at(&replaced, &it.path).is_some());
            crash_point();
            disk::link_files(&replaced, saved.iter().map(|difference| &difference.path), &worktree.path)?;
            checkout.write(to_write)?;
            crash_point();
        }
        self.0.revert(journal, occasion)
    }

    fn not_to_restore(&self, journal: &Journal, checkout: &Checkout) -> Result<HashSet<PathBuf>> {
        let list = self.replaced(&journal.repo, &journal.dir).files.with_extension(ALREADY_GONE);
        Ok(difference::load(&list)?.into_iter().map(|gone| gone.path).chain(checkout.left_out()?).collect())
    }

    fn revert_index(&self, journal: &Journal, checkout: &Checkout, applied: &[Difference]) -> Result<()> {
        let staged: HashMap<_, _> = checkout.staged(self.0.old)?.into_iter().map(|it| (it.path, it.to)).collect();
        let ours = applied.iter().filter(|difference| staged.get(&difference.path) == Some(&difference.to));
        let paths = nul_ended(ours.map(|difference| &difference.path));
        if paths.is_empty() {
            return Ok(());
        }
        // Unlike `update-index`, this keeps what sparse checkout leaves out marked as such.
        let old = difference::or_empty_tree(&journal.repo, self.0.old).to_string();
        let git = journal.cx.git(checkout.root).env("GIT_LITERAL_PATHSPECS", "1");
        let reset = git.args(["reset", "--quiet", "--no-refresh", "--pathspec-from-file=-", "--pathspec-file-nul"]);
        journal.run(reset.arg(old), &paths)
    }
}

impl Journal {
    /// Takes a worktree's index and files from one tree to another. It keeps unrelated edits, but no ignored file.
    pub(in crate::change) fn switch_trees(&self, worktree: &Worktree, from: Oid, to: Oid) -> Result<()> {
        let git = || self.cx.git(&worktree.path);
        self.act(git().args(["update-index", "-q", "--refresh"]), b"")?;
        self.run(
            git().args(["read-tree", "-m", "-u", "--no-recurse-submodules"]).args([from, to].map(String::from)),
            b"",
        )
    }
}

/// The staged, edited, untracked and ignored files that applying `differences` would replace.
fn uncommitted_among(checkout: &Checkout, head: Option<Oid>, differences: &[Difference]) -> Result<BTreeSet<PathBuf>> {
    if differences.is_empty() {
        return Ok(BTreeSet::new());
    }
    let named: HashSet<_> = differences.iter().map(|difference| difference.path.as_path()).collect();
    let mut paths = checkout.obstacles(differences)?;
    let staged = checkout.staged(head)?.into_iter().map(|difference| difference.path);
    paths.extend(
        staged
            .filter(|path| named.contains(path.as_path()) || disk::parents(path).any(|parent| named.contains(parent))),
    );
    Ok(paths)
}
