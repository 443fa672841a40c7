//! Commits what is uncommitted in a worktree, as `git add -A && git commit` would, after checking what that adds.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::index::{IndexDraft, IndexVersion};
use super::journal::Kind;
use super::review::{self, Concern};
use super::scan::Scan;
use super::state::{self, SYNC_FILE, UnfinishedSync};
use super::steps::{Committing, Head, Index, Journal, Merging, Move};
use super::swap::Seen;
use super::{difference, disk, hooks, objects, ref_update, signing, submodules};
use crate::{
    Change, ChangeKind, Context, Diff, DiffOptions, Error, ErrorKind, Hooks, Oid, Output, Repository, Result, Status,
    Worktree, nul_ended,
};

/// What is uncommitted in a worktree.
pub struct Uncommitted {
    pub worktree: Worktree,
    pub(super) scan: Scan,
    index: IndexVersion,
    /// The changed files as they were when they were checked or shown. Only these versions may be committed.
    pinned: Vec<(PathBuf, Option<Seen>)>,
    /// The files that a commit would add to the repository.
    pub new_files: Vec<PathBuf>,
    /// Those of them that must be named first.
    pub concerns: Vec<Concern>,
    /// The sync that a commit would conclude.
    sync: Option<UnfinishedSync>,
}

impl Uncommitted {
    /// Looks at every file. `include` names new files that may be committed whatever they look like.
    pub fn scan(cx: &Context, repo: &Repository, worktree: &Worktree, include: &[PathBuf]) -> Result<Self> {
        worktree.check_intact()?;
        state::check_at_rest(worktree)?;
        let index = IndexVersion::of(worktree);
        let mut scan = Scan::of(cx, repo, worktree)?;
        let diverged = submodules::pass_over_stale(cx, &worktree.path, &mut scan.status)?;
        let status = &scan.status;
        let sync = UnfinishedSync::of(worktree);
        let incoming = sync.as_ref().map(|sync| difference::between(cx, repo, worktree.head, Some(sync.theirs)));
        let incoming = incoming.transpose()?.unwrap_or_default().into_iter().filter(|it| it.to.is_some());
        let incoming: HashSet<_> = incoming.map(|difference| difference.path).collect();
        let new = || status.changes.iter().filter(|change| change.is_new() && !incoming.contains(&change.path));
        let new_files = new().map(|change| change.path.clone()).collect();
        let is_repository =
            |change: &&Change| !change.is_new() && worktree.path.join(&change.path).join(".git").exists();
        let mut concerns =
            review::concerns(cx, repo, worktree, new().chain(status.changes.iter().filter(is_repository)))?;
        concerns.extend(diverged.into_iter().map(|path| Concern { path, reason: "lacks the commit recorded for it" }));
        concerns.retain(|concern| !concern.is_named_in(include));
        Ok(Self { worktree: worktree.clone(), scan, index, pinned: Vec::new(), new_files, concerns, sync })
    }

    /// Leaves out the files that need review.
    pub fn drop_concerns(&mut self) {
        self.scan.status.changes.retain(|change| self.concerns.iter().all(|concern| concern.path != change.path));
    }

    pub fn is_empty(&self) -> bool {
        !self.scan.status.is_dirty() && self.sync.is_none()
    }

    /// The commit that concludes a sync has git's own message, unless one is given.
    pub fn needs_message(&self) -> bool {
        self.scan.status.is_dirty() && self.sync.is_none()
    }

    /// The commit that committing would give, among the snapshots.
    pub(super) fn snapshot(&self, cx: &Context, repo: &Repository) -> Result<Oid> {
        let snapshot = repo.snapshot_of(cx, &self.worktree, &self.scan.status)?;
        let (Some(sync), Some(head)) = (&self.sync, self.worktree.head) else { return Ok(snapshot.commit) };
        let git = repo.git_with_snapshots(cx, &self.worktree.path)?.args(["commit-tree", "-m", "Synced"]);
        git.args([format!("-p{head}"), format!("-p{}", sync.theirs), snapshot.tree.to_string()]).oid()
    }

    /// Stands for all that committing would give. It does not change when that is staged or committed.
    /// From now on, a commit of anything else is `Raced`.
    pub fn pin(&mut self, cx: &Context, repo: &Repository) -> Result<String> {
        self.pinned =
            self.scan.status.paths().map(|path| (path.clone(), Seen::at(&self.worktree.path, path))).collect();
        let snapshot = repo.snapshot_of(cx, &self.worktree, &self.scan.status)?;
        let mut hasher = DefaultHasher::new();
        for path in &snapshot.skipped {
            let file = disk::file_at(&self.worktree.path, path);
            (path, file.map(|file| (file.len(), file.modified().ok()))).hash(&mut hasher);
        }
        Ok(format!("{}-{:x}", snapshot.tree, hasher.finish()))
    }

    pub fn diff(&self, cx: &Context, repo: &Repository, options: &DiffOptions) -> Result<Diff> {
        repo.diff(cx, difference::or_empty_tree(repo, self.worktree.head), self.snapshot(cx, repo)?, options)
    }

    /// Those with edits of their own, which no commit of the worktree takes in.
    pub(super) fn dirty_submodules(&self, cx: &Context) -> Result<Vec<PathBuf>> {
        let mut dirty = Vec::new();
        for change in self.scan.status.changes.iter().filter(|change| change.is_repository && !change.untracked) {
            let root = self.worktree.path.join(&change.path);
            if submodules::is_dirty(cx, &root)? {
                dirty.push(change.path.clone());
            }
        }
        Ok(dirty)
    }

    /// Refuses what must not be committed.
    pub fn check(&self) -> Result<()> {
        let unresolved = self.unresolved();
        if !unresolved.is_empty() {
            return Err(Error::new(ErrorKind::Conflict, format!("{} has unresolved conflicts", self.worktree.label()))
                .hint("Resolve them in the worktree, then try again. `git add` accepts a file that has no markers.")
                .paths(unresolved));
        }
        if self.concerns.is_empty() { Ok(()) } else { Err(review::refusal(&self.concerns)) }
    }

    /// Refuses if the files are not those of the preview that the user said yes to.
    pub fn check_confirmed(&mut self, cx: &Context, repo: &Repository, confirmed: Option<&str>) -> Result<()> {
        match confirmed {
            Some(confirmed) if confirmed != self.pin(cx, repo)? => {
                let cause = format!("the files of {} have changed since you saw them", self.worktree.label());
                Err(Error::new(ErrorKind::Moved, cause).hint("Look at them again, and confirm that."))
            }
            _ => Ok(()),
        }
    }

    /// A sync's conflict counts as resolved once the file has no markers, and has been edited or staged.
    pub(super) fn unresolved(&self) -> Vec<PathBuf> {
        let root = &self.worktree.path;
        let modified = |path: PathBuf| path.symlink_metadata().and_then(|file| file.modified()).ok();
        let synced = self.sync.as_ref().and_then(|_| modified(self.worktree.git_dir.join(SYNC_FILE)));
        let is_untouched =
            |path: &Path| synced.is_none_or(|synced| modified(root.join(path)).is_some_and(|time| time < synced));
        let was_conflicted = |path: &PathBuf| self.sync.as_ref().is_some_and(|sync| sync.conflicts.contains(path));
        let is_unresolved = |change: &&Change| {
            change.conflicted && is_untouched(&change.path)
                || (change.conflicted || was_conflicted(&change.path)) && has_markers(&root.join(&change.path))
        };
        self.scan.status.changes.iter().filter(is_unresolved).map(|change| change.path.clone()).collect()
    }

    /// Returns the new commit, or `None` if there was nothing to commit.
    pub fn commit(&self, cx: &Context, repo: &Repository, message: Option<&str>) -> Result<Option<Oid>> {
        self.check()?;
        if self.is_empty() {
            return Ok(None);
        }
        let summary = format!("commit in {}", self.worktree.label());
        let mut journal = Journal::about(cx, repo, Kind::Commit, summary, &self.worktree)?;
        let head = self.commit_within(&mut journal, message)?;
        journal.finish()?;
        Ok(head.filter(|_| head != self.worktree.head))
    }

    /// Commits as part of a larger operation, and returns HEAD.
    pub(super) fn commit_within(&self, journal: &mut Journal, message: Option<&str>) -> Result<Option<Oid>> {
        let worktree = &self.worktree;
        if self.is_empty() {
            return Ok(worktree.head);
        }
        journal.cx.report("Committing");
        if journal.record.header.kind != Kind::Commit && has_staged(&self.scan.status) {
            objects::keep_staged(journal, worktree)?;
        }
        // The real index is replaced only once the commit stands, so a hook's refusal leaves it as it was.
        let (index, draft) = Index::draft(journal, worktree)?;
        self.index.check_current(worktree)?;
        let hooks = Hooks::of(&journal.cx, &journal.repo, worktree)?;
        self.stage(journal, &hooks, &draft)?;

        // As `git commit -a` does, so that nobody commits the old index on top of the new commit.
        let lock = draft.lock(journal)?;
        if let Some(sync) = &self.sync {
            Merging::save(journal, worktree, sync.theirs)?;
        }
        journal.announce(index)?;
        let step = Committing { worktree: worktree.path.clone(), old: worktree.head };
        journal.announce(step.clone())?;
        let made = self.run_git_commit(journal, &hooks, &draft, message).and_then(|output| match output.success() {
            true => self.find_commit(journal, &step).map(Some),
            false => self.check_needless(journal, &hooks, &draft, &output).map(|()| None),
        });
        let made = made.inspect_err(|_| {
            journal.cx = journal.cx.uncancellable();
            // The roll-back tries again if this fails.
            let _ = step.take_back(journal);
        })?;
        match (made, worktree.branch.clone(), worktree.head) {
            (None, ..) => {}
            (Some(new), Some(branch), old) => journal.announce(Move { branch, old, new })?,
            (Some(new), None, old) => {
                journal.announce(Head {
                    worktree: worktree.path.clone(),
                    branch: None,
                    old: old.unwrap_or(new),
                    new,
                })?;
            }
        }
        lock.install(&draft.path())?;
        disk::remove_file(&worktree.git_dir.join(SYNC_FILE))?;
        Ok(made.or(worktree.head))
    }

    /// Exactly the paths that were checked: a file that has appeared since is not committed unseen.
    fn stage(&self, journal: &Journal, hooks: &Hooks, draft: &IndexDraft) -> Result<()> {
        let root = &self.worktree.path;
        let unstaged =
            self.scan.status.changes.iter().filter(|it| it.unstaged.is_some() || it.untracked || it.conflicted);
        // Git refuses to look for a file behind a symlink that has taken its folder's place.
        let (cut_off, present): (Vec<_>, Vec<_>) =
            unstaged.map(|change| &change.path).partition(|path| disk::blocking_parent(root, path).is_some());
        for (flags, paths) in [(&["--force-remove"][..], cut_off), (&["--add", "--remove", "--replace"], present)] {
            if !paths.is_empty() {
                let git = hooks.git().env("GIT_INDEX_FILE", draft.path()).arg("update-index");
                journal.run(git.args(flags).args(["-z", "--stdin"]), &nul_ended(paths))?;
            }
        }
        let is_written = |(path, seen): &&(PathBuf, Option<Seen>)| {
            disk::blocking_parent(root, path).is_none() && !Seen::is_still(*seen, &root.join(path))
        };
        let written = self.pinned.iter().filter(is_written).map(|(path, _)| path);
        let error = Error::raced(format!("files in {} are being written", self.worktree.label())).paths(written);
        if error.paths.is_empty() { Ok(()) } else { Err(error) }
    }

    fn run_git_commit(
        &self,
        journal: &Journal,
        hooks: &Hooks,
        draft: &IndexDraft,
        message: Option<&str>,
    ) -> Result<Output> {
        let git = hooks.git().env("GIT_INDEX_FILE", draft.path()).config("core.logAllRefUpdates", "true");
        let git = git.env("GIT_REFLOG_ACTION", Committing::reflog_action(journal)).args(["commit", "--quiet"]);
        let signs = signing::is_wanted(&journal.cx, &journal.repo)?;
        let git = if signs { signing::with_prompt(&journal.cx, &journal.repo, git)? } else { git };
        let _locks = journal.may_lock_refs(&self.worktree.git_dir, self.worktree.branch.as_ref())?;
        match message {
            Some(message) => journal.act(git.arg("--file=-"), message.as_bytes()),
            None => journal.act(git.args(["--no-edit", "--cleanup=strip"]), b""),
        }
    }

    /// `Raced` if the commit has another parent, or is on another branch, than the ones that were checked. Moving or
    /// switching a branch needs no lock on the index.
    fn find_commit(&self, journal: &Journal, step: &Committing) -> Result<Oid> {
        let (before, now) = (&self.worktree, journal.reread(&self.worktree)?);
        if let Some(head) = now.head.filter(|_| now.branch == before.branch)
            && objects::first_parent(&journal.repo, head)? == before.head
        {
            return Ok(head);
        }
        // A hook may have added commits of its own, and the user may have switched away since.
        let reader = journal.repo.reader(&journal.cx)?;
        let tip =
            before.branch.as_ref().map_or(Ok(now.head.filter(|_| now.branch.is_none())), |it| reader.branch_tip(it))?;
        match step.own_commits(journal)?.zip(tip) {
            Some((own, tip)) if own.parent == before.head && reader.is_ancestor(own.newest, tip)? => Ok(own.newest),
            _ => Err(Error::raced(format!("something else has committed or switched in {}", before.path))),
        }
    }

    /// A failed commit is no fault if what was staged has been edited back, or only files in a submodule have changed.
    fn check_needless(&self, journal: &Journal, hooks: &Hooks, draft: &IndexDraft, output: &Output) -> Result<()> {
        journal.check_unmoved(&self.worktree)?;
        if self.sync.is_none() && draft.staged(journal, self.worktree.head)?.is_empty() {
            return Ok(());
        }
        let by_hook = output.code == Some(1) && hooks.has_any(&hooks::OF_COMMIT[..3]);
        Err(if by_hook { hooks::refusal("a git hook of the commit", output) } else { ref_update::refusal(output) })
    }
}

/// `git add -N` counts, since it too puts an object in the index.
pub(super) fn has_staged(status: &Status) -> bool {
    status.changes.iter().any(|change| change.staged.is_some() || change.unstaged == Some(ChangeKind::Added))
}

fn has_markers(file: &Path) -> bool {
    [b"<<<<<<<", b">>>>>>>"].iter().all(|marker| crate::files::has_line_starting_with(file, *marker).unwrap_or(false))
}
