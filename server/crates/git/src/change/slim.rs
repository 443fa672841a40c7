//! Deletes from a trashed worktree what git can restore, and caches. Undo fills it up again.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, Metadata};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use gix::bstr::BStr;
use gix::objs::Exists;
use walkdir::WalkDir;

use super::difference::{self, Difference, Entry, SYMLINK};
use super::journal::{Event, State};
use super::restorable::RESTORABLE;
use super::steps::{Record, Removal};
use super::{disk, objects};
use crate::{Context, IoContext, Oid, Repository, Result};

/// In the record: the paths that were uncommitted, which are no cache whatever their name.
pub const UNCOMMITTED: &str = "uncommitted";

const CACHE_SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";

#[derive(Default)]
struct Survey {
    restorable: Vec<(Difference, Metadata)>,
    caches: Vec<PathBuf>,
    /// It holds work that the checks did not see: `git status` hides it, or it was written after them.
    has_edits: bool,
}

pub fn slim(cx: &Context, repo: &Repository, record: &Record) -> Result<()> {
    let Some(removal) = record.removal().filter(|removal| removal.is_complete(record)) else { return Ok(()) };
    // A broken worktree may have had no folder.
    let files = removal.files(record).unwrap_or_default();
    let survey = if files.is_dir() { survey(cx, repo, record, &files)? } else { Survey::default() };
    // An undo may have come during the survey, which takes long and so holds nothing.
    let _held = record.hold()?;
    let mut record = Record::open(repo, &record.id)?;
    if record.state != State::Done || record.slimmed {
        return Ok(());
    }
    if survey.has_edits && !record.only_copy {
        record.append(Event::OnlyCopy)?;
    }
    let list = record.dir.join(RESTORABLE);
    let mut restorable = difference::load(&list)?;
    restorable.retain(|earlier| !disk::exists(&files.join(&earlier.path)));
    restorable.extend(survey.restorable.iter().map(|(difference, _)| difference.clone()));
    difference::store(&list, &restorable)?;
    fs::File::open(&record.dir).and_then(|dir| dir.sync_all()).at(&record.dir)?;
    for (Difference { path, .. }, surveyed) in &survey.restorable {
        // A process that still stands in the folder may have written the file since.
        if files.join(path).symlink_metadata().is_ok_and(|now| stamp(&now) == stamp(surveyed)) {
            // One that cannot be deleted only takes room.
            let _ = fs::remove_file(files.join(path));
        }
    }
    // A folder comes back with the usual permissions, so one that has others stays.
    let mode = |dir: &Path| dir.symlink_metadata().map(|dir| dir.mode()).ok();
    let emptied: BTreeSet<_> = survey.restorable.iter().flat_map(|(it, _)| disk::parents(&it.path)).collect();
    for dir in emptied.into_iter().rev().map(|dir| files.join(dir)).filter(|dir| mode(dir) == mode(&files)) {
        let _ = fs::remove_dir(dir);
    }
    survey.caches.iter().try_for_each(|cache| disk::remove_tree(cache))?;
    record.append(Event::Slimmed)
}

fn stamp(file: &Metadata) -> impl PartialEq {
    (file.ino(), file.len(), file.mode(), file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec())
}

fn survey(cx: &Context, repo: &Repository, record: &Record, files: &Path) -> Result<Survey> {
    let has_edits = !record.only_copy && has_untracked(cx, repo, record, files)?;
    let mut survey = Survey { has_edits, ..Survey::default() };
    let index = Removal::git_dir(record).join("index");
    let index = gix::index::File::at_or_default(index, repo.object_hash(), true, Default::default())?;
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
            let id = Oid(tracked.id);
            if Entry::of_file(repo, found.path(), &metadata).is_some_and(|it| it.id == id) && objects.exists(&id.0) {
                let mode = if metadata.is_symlink() { SYMLINK } else { metadata.mode() };
                let difference = Difference { path: path.to_owned(), from: None, to: Some(Entry { mode, id }) };
                survey.restorable.push((difference, metadata));
            } else {
                // A filter changes the bytes too, but then the index knows the file's size and time.
                let known = (tracked.stat.size, tracked.stat.mtime.secs);
                survey.has_edits |= known != (metadata.len() as u32, metadata.mtime() as u32);
            }
        }
    }
    Ok(survey)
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
