//! Commits what is uncommitted in a worktree, as `git add -A && git commit` would, after checking what that adds.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::journal::Kind;
use super::review::{self, Concern};
use super::state::{self, SYNC_FILE, UnfinishedSync};
use super::steps::{Committing, Head, Index, Journal, Merging, Move};
use super::{difference, disk, hooks, objects, signing, submodules};
use crate::{
    Change, ChangeKind, Context, Diff, DiffOptions, Error, ErrorKind, Hooks, Oid, Repository, Result, Status, Worktree,
    nul_ended,
};

/// What is uncommitted in a worktree. It holds only while the repository's lock does.
pub struct Uncommitted {
    pub worktree: Worktree,
    pub status: Status,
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
        let mut status = repo.status(cx, worktree)?;
        let diverged = submodules::pass_over_stale(cx, &worktree.path, &mut status)?;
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
        Ok(Self { worktree: worktree.clone(), status, new_files, concerns, sync })
    }

    pub fn is_empty(&self) -> bool {
        !self.status.is_dirty() && self.sync.is_none()
    }

    /// The commit that concludes a sync has git's own message, unless one is given.
    pub fn needs_message(&self) -> bool {
        self.status.is_dirty() && self.sync.is_none()
    }

    /// The commit that committing would give, among the snapshots.
    pub(super) fn snapshot(&self, cx: &Context, repo: &Repository) -> Result<Oid> {
        let snapshot = repo.snapshot_of(cx, &self.worktree, &self.status)?;
        let (Some(sync), Some(head)) = (&self.sync, self.worktree.head) else { return Ok(snapshot.commit) };
        let git = repo.git_with_snapshots(cx, &self.worktree.path)?.args(["commit-tree", "-m", "Synced"]);
        git.args([format!("-p{head}"), format!("-p{}", sync.theirs), snapshot.tree.to_string()]).oid()
    }

    /// Stands for all that committing would give. It does not change when that is staged or committed.
    pub fn fingerprint(&self, cx: &Context, repo: &Repository) -> Result<String> {
        let snapshot = repo.snapshot_of(cx, &self.worktree, &self.status)?;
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
        for change in self.status.changes.iter().filter(|change| change.is_repository && !change.untracked) {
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
    pub fn check_confirmed(&self, cx: &Context, repo: &Repository, confirmed: Option<&str>) -> Result<()> {
        match confirmed {
            Some(confirmed) if confirmed != self.fingerprint(cx, repo)? => {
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
        self.status.changes.iter().filter(is_unresolved).map(|change| change.path.clone()).collect()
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
        if journal.record.header.kind != Kind::Commit && has_staged(&self.status) {
            objects::keep_staged(journal, worktree)?;
        }
        if let Some(sync) = &self.sync {
            Merging::save(journal, worktree, sync.theirs)?;
        }
        // The real index is replaced only once the commit stands, so a hook's refusal leaves it as it was.
        let (index, draft) = Index::draft(journal, worktree)?;
        let hooks = Hooks::of(&journal.cx, &journal.repo, worktree)?;
        let git = || hooks.git().env("GIT_INDEX_FILE", &draft);
        // Exactly the paths that were checked: a file that has appeared since is not committed unseen.
        let unstaged = self.status.changes.iter().filter(|it| it.unstaged.is_some() || it.untracked || it.conflicted);
        // Git refuses to look for a file behind a symlink that has taken its folder's place.
        let (cut_off, present): (Vec<_>, Vec<_>) =
            unstaged.map(|change| &change.path).partition(|path| disk::blocking_parent(&worktree.path, path).is_some());
        for (flags, paths) in [(&["--force-remove"][..], cut_off), (&["--add", "--remove", "--replace"], present)] {
            if !paths.is_empty() {
                journal.run(git().arg("update-index").args(flags).args(["-z", "--stdin"]), &nul_ended(paths))?;
            }
        }

        journal.announce(Committing { worktree: worktree.path.clone(), old: worktree.head })?;
        let commit = git().env("GIT_REFLOG_ACTION", Committing::reflog_action(journal)).args(["commit", "--quiet"]);
        let signs = signing::is_wanted(&journal.cx, &journal.repo)?;
        let commit = if signs { signing::with_prompt(&journal.cx, &journal.repo, commit)? } else { commit };
        let output = match message {
            Some(message) => journal.act(commit.arg("--file=-"), message.as_bytes())?,
            None => journal.act(commit.args(["--no-edit", "--cleanup=strip"]), b"")?,
        };
        if !output.success() {
            let is_unchanged = difference::staged(git(), &journal.repo, worktree.head)?.is_empty();
            if !is_unchanged || self.sync.is_some() {
                let by_hook = output.code == Some(1) && hooks.has_any(&hooks::OF_COMMIT[..3]);
                return Err(if by_hook { hooks::refusal("a git hook of the commit", &output) } else { output.error() });
            }
            // What was staged has been edited back, or only files inside a submodule have changed.
            index.install(journal, worktree)?;
            return Ok(worktree.head);
        }
        let new = journal.worktree(&worktree.path)?.and_then(|now| now.head).ok_or_else(|| output.error())?;
        match (worktree.branch.clone(), worktree.head) {
            (Some(branch), old) => journal.announce(Move { branch, old, new })?,
            (None, old) => {
                journal.announce(Head {
                    worktree: worktree.path.clone(),
                    branch: None,
                    old: old.unwrap_or(new),
                    new,
                })?;
            }
        }
        index.install(journal, worktree)?;
        disk::remove_file(&worktree.git_dir.join(SYNC_FILE))?;
        Ok(Some(new))
    }
}

/// `git add -N` counts, since it too puts an object in the index.
pub(super) fn has_staged(status: &Status) -> bool {
    status.changes.iter().any(|change| change.staged.is_some() || change.unstaged == Some(ChangeKind::Added))
}

fn has_markers(file: &Path) -> bool {
    [b"<<<<<<<", b">>>>>>>"].iter().all(|marker| crate::files::has_line_starting_with(file, *marker).unwrap_or(false))
}
