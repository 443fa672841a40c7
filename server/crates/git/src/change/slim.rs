//! Finds in the trash what git can restore, and caches, and deletes them.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use gix::bstr::BStr;
use walkdir::WalkDir;

use super::journal::{Event, State};
use super::restorable::{Restorable, Shelf};
use super::steps::{Advance, Record, Removal, Step};
use super::{difference, disk, objects, submodules};
use crate::{Context, Oid, Repository, Result, path_from_bytes};

/// In the record: the paths that were uncommitted, which are no cache whatever their name.
pub const UNCOMMITTED: &str = "uncommitted";

const CACHE_SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";

struct Survey {
    shelf: Shelf,
    restorable: Vec<Restorable>,
    caches: Vec<PathBuf>,
    /// It holds work that the checks did not see: `git status` hides it, or it was written after them.
    has_edits: bool,
}

pub fn slim(cx: &Context, repo: &Repository, record: &Record) -> Result<()> {
    let mut surveys = Vec::new();
    for step in &record.steps {
        match step {
            Step::Advance(advance) => surveys.extend(survey_replaced(cx, repo, record, advance)),
            Step::Removal(removal) if !removal.is_complete(record) => return Ok(()),
            // A broken worktree may have had no folder.
            Step::Removal(removal) if let Some(shelf) = removal.shelf(record) => {
                surveys.push(survey_worktree(cx, repo, record, shelf)?);
            }
            _ => {}
        }
    }
    // An undo may have come during the survey, which takes long and so holds nothing.
    let _held = record.hold()?;
    let mut record = Record::open(repo, &record.id)?;
    if record.state != State::Done || record.slimmed {
        return Ok(());
    }
    if surveys.iter().any(|survey| survey.has_edits) && !record.only_copy {
        record.append(Event::OnlyCopy)?;
    }
    for Survey { shelf, restorable, caches, .. } in surveys {
        shelf.delete(&record.dir, restorable)?;
        caches.iter().try_for_each(|cache| disk::remove_tree(cache))?;
    }
    record.append(Event::Slimmed)
}

/// Whether a program that still stood in the worktree has written there since it was slimmed.
pub fn is_written_to(record: &Record) -> bool {
    let time = |file: PathBuf| file.symlink_metadata().and_then(|file| file.modified()).ok();
    let (slimmed, shelf) = (time(record.manifest()), record.removal().and_then(|removal| removal.shelf(record)));
    shelf.is_some_and(|shelf| disk::files_under(&shelf.files).any(|file| time(file) > slimmed))
}

/// `None` if no file was replaced, or if git no longer has the commits.
fn survey_replaced(cx: &Context, repo: &Repository, record: &Record, advance: &Advance) -> Option<Survey> {
    let shelf = Some(advance.replaced(repo, &record.dir)).filter(|shelf| shelf.files.is_dir())?;
    let ((old, new), objects) = (advance.range(), objects::of(repo).ok()?);
    let differences = difference::between(cx, repo, old, Some(new)).ok()?;
    let restorable = differences.iter().filter_map(|it| shelf.examine(repo, &objects, &it.path, it.from?.id)).collect();
    Some(Survey { shelf, restorable, caches: Vec::new(), has_edits: false })
}

fn survey_worktree(cx: &Context, repo: &Repository, record: &Record, shelf: Shelf) -> Result<Survey> {
    let files = &shelf.files.clone();
    let has_edits = !record.only_copy && has_untracked(cx, repo, record, files)?;
    let mut survey = Survey { shelf, restorable: Vec::new(), caches: Vec::new(), has_edits };
    let index = index_in(repo, &Removal::git_dir(record))?;
    let objects = objects::of(repo)?;
    let uncommitted = difference::load(&record.dir.join(UNCOMMITTED))?;
    let holds_work: HashSet<_> = uncommitted.iter().flat_map(|difference| difference.path.ancestors()).collect();
    let mut walk = WalkDir::new(files).min_depth(1).same_file_system(true).into_iter();
    while let Some(found) = walk.next() {
        cx.check_cancelled()?;
        let Ok(found) = found else { continue };
        let (Ok(path), Ok(metadata)) = (found.path().strip_prefix(files), found.path().symlink_metadata()) else {
            continue;
        };
        let name = BStr::new(path.as_os_str().as_bytes());
        if metadata.is_dir() {
            let is_tracked = || index.path_is_directory(name) || index.entry_by_path(name).is_some();
            let is_repository = disk::exists(&found.path().join(".git"));
            let is_cache = !is_repository && is_cache(found.path()) && !holds_work.contains(path) && !is_tracked();
            survey.caches.extend(is_cache.then(|| found.path().to_owned()));
            // A clone, unlike a submodule, has its commits inside the folder. They may be nowhere else.
            survey.has_edits |= disk::is_dir(&found.path().join(".git")) || is_repository && !is_tracked();
            // Git shows nothing of what is put in the folder of a submodule that is not checked out.
            let is_submodule = index.entry_by_path(name).is_some_and(|entry| entry.mode.is_submodule());
            survey.has_edits |= is_submodule && !is_repository && disk::files_under(found.path()).next().is_some();
            if is_cache || is_repository && !index.path_is_directory(name) {
                walk.skip_current_dir();
            }
        } else if let Some(tracked) = index.entry_by_path_and_stage(name, gix::index::entry::Stage::Unconflicted) {
            if let Some(restorable) = survey.shelf.examine(repo, &objects, path, Oid(tracked.id)) {
                survey.restorable.push(restorable);
            } else {
                // A filter changes the bytes too, but then the index knows the file's size and time.
                let known = (tracked.stat.size, tracked.stat.mtime.secs);
                survey.has_edits |= known != (metadata.len() as u32, metadata.mtime() as u32);
            }
        }
    }
    survey_submodules(cx, repo, &mut survey, Path::new(""), &Removal::git_dir(record))?;
    Ok(survey)
}

/// Their repositories are in the trash too, where no gc runs. `checkout` is the superproject's place on the shelf.
fn survey_submodules(
    cx: &Context,
    repo: &Repository,
    survey: &mut Survey,
    checkout: &Path,
    git_dir: &Path,
) -> Result<()> {
    for (name, path) in submodules::declared(cx, &survey.shelf.files.join(checkout))? {
        let (checkout, git_dir) = (checkout.join(path), git_dir.join("modules").join(name));
        let is_checked_out = disk::file_at(&survey.shelf.files, &checkout.join(".git")).is_some();
        // What it borrows from another repository may be dropped there.
        if is_checked_out
            && !git_dir.join("objects/info/alternates").exists()
            && let (Ok(index), Ok(objects)) = (index_in(repo, &git_dir), objects::in_git_dir(repo, &git_dir))
        {
            survey_submodules(cx, repo, survey, &checkout, &git_dir)?;
            for entry in index.entries() {
                let path = checkout.join(path_from_bytes(entry.path(&index)));
                survey.restorable.extend(survey.shelf.examine(repo, &objects, &path, Oid(entry.id)));
            }
        }
    }
    Ok(())
}

fn index_in(repo: &Repository, git_dir: &Path) -> Result<gix::index::File> {
    Ok(gix::index::File::at_or_default(git_dir.join("index"), repo.object_hash(), true, Default::default())?)
}

/// If git cannot tell, it may have.
fn has_untracked(cx: &Context, repo: &Repository, record: &Record, files: &Path) -> Result<bool> {
    let git = cx.read(files).env("GIT_DIR", Removal::git_dir(record)).env("GIT_COMMON_DIR", repo.common_dir());
    let git = git.env("GIT_WORK_TREE", files).config("core.fsmonitor", "false");
    let listing = git.args(["ls-files", "--others", "--exclude-standard"]).output()?;
    Ok(!listing.success() || !listing.stdout.is_empty())
}

/// Whether a tool can make this folder again.
pub fn is_cache(dir: &Path) -> bool {
    let is_tagged = || {
        let (tag, mut start) = (dir.join("CACHEDIR.TAG"), [0; CACHE_SIGNATURE.len()]);
        tag.is_file()
            && fs::File::open(tag).and_then(|mut tag| tag.read_exact(&mut start)).is_ok()
            && &start == CACHE_SIGNATURE
    };
    dir.ends_with("node_modules") || dir.join("pyvenv.cfg").is_file() || is_tagged()
}
