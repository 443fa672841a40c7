//! Each worktree has its own copy of a submodule's repository. Commits made in one must outlive the worktree.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::disk;
use super::journal::Journal;
use crate::{Git, Result, Worktree};

/// Copies the commits in `worktree`'s submodules to those of the checkout whose git folder is `heir`.
pub fn hand_over(journal: &Journal, worktree: &Worktree, heir: &Path) -> Result<()> {
    for module in repositories_in(&worktree.git_dir.join("modules")) {
        let Ok(name) = module.strip_prefix(&worktree.git_dir) else { continue };
        let (source, destination) = (|| git_in(journal, &module), heir.join(name));
        let Some(head) = source().args(["rev-parse", "-q", "--verify", "HEAD"]).optional_line()? else { continue };
        let branches = source().args(["for-each-ref", "--format=%(objectname)", "refs/heads"]).line()?;
        let mut wanted = Vec::new();
        for tip in branches.lines().chain([head.as_str()]) {
            let is_unpushed = !source().args(["rev-list", "-1", tip, "--not", "--remotes", "--"]).run()?.is_empty();
            let is_missing = || -> Result<bool> {
                let has_it = git_in(journal, &destination).args(["cat-file", "-e", tip]);
                Ok(tip == head && destination.exists() && !has_it.output()?.success())
            };
            if is_unpushed || is_missing()? {
                // Named by content, a ref here never replaces another, and keeps the commit from gc.
                wanted.push(format!("+{tip}:refs/ramet/kept/{tip}"));
            }
        }
        if wanted.is_empty() {
            continue;
        }
        journal.cx.report("Copying the commits of submodules");
        if !destination.exists() {
            set_up(journal, &module, &destination)?;
        }
        let fetch =
            git_in(journal, &destination).config("protocol.file.allow", "always").config("protocol.version", "2");
        let fetch = fetch.args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"]);
        journal.run(fetch.args(["--update-shallow", "--"]).arg(&module).args(wanted), b"")?;
    }
    Ok(())
}

/// Its worktree is named, because the one that its configuration names may be gone.
fn git_in(journal: &Journal, git_dir: &Path) -> Git {
    journal.cx.git(journal.repo.common_dir()).env("GIT_DIR", git_dir).env("GIT_WORK_TREE", git_dir)
}

/// Makes the repository that `git submodule update --init` will find and use.
fn set_up(journal: &Journal, module: &Path, destination: &Path) -> Result<()> {
    let draft = journal.slot(&journal.new_slot()?);
    let url = git_in(journal, module).args(["config", "--get", "remote.origin.url"]).optional_line()?;
    let clone = journal.cx.git(journal.repo.common_dir()).config("protocol.file.allow", "always");
    journal.run(clone.args(["clone", "--quiet", "--bare", "--origin=origin", "--"]).args([module, &draft]), b"")?;
    let origin = url.as_deref().map(|url| ["remote.origin.url", url]);
    let settings = [["core.bare", "false"], ["remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"]];
    for setting in settings.into_iter().chain(origin) {
        git_in(journal, &draft).args(["config", "--"]).args(setting).run()?;
    }
    disk::make_parent(destination)?;
    crate::IoContext::at(std::fs::rename(&draft, destination), destination)
}

/// Outer ones first. A submodule's name may have slashes, and its own submodules are under its `modules`.
fn repositories_in(modules: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut walk = WalkDir::new(modules).min_depth(1).into_iter();
    while let Some(Ok(entry)) = walk.next() {
        if entry.path().join("HEAD").is_file() && entry.path().join("objects").is_dir() {
            walk.skip_current_dir();
            found.push(entry.path().to_owned());
            found.extend(repositories_in(&entry.path().join("modules")));
        }
    }
    found
}
