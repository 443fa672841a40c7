//! The files that differ between two trees. Equal folders are not read, and renames are not looked for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use gix::diff::tree::recorder::Change;
use gix::objs::tree::EntryKind;
use gix::objs::{Find, FindExt};

use crate::{Error, ErrorKind, Oid, Result, path_from_bytes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Version {
    pub kind: EntryKind,
    pub id: Oid,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Edit {
    pub before: Option<Version>,
    pub after: Option<Version>,
}

#[derive(Default)]
pub(crate) struct Edits {
    pub files: BTreeMap<PathBuf, Edit>,
    pub removed_folders: BTreeSet<PathBuf>,
}

pub(crate) fn tree_of(objects: &impl Find, commit: Oid) -> Result<Oid> {
    Ok(Oid(objects.find_commit_iter(&commit.0, &mut Vec::new())?.tree_id()?))
}

pub(crate) fn tree_diff(objects: &impl Find, before: Oid, after: Oid) -> Result<Edits> {
    let (mut old, mut new, mut recorder) = (Vec::new(), Vec::new(), gix::diff::tree::Recorder::default());
    let (old, new) = (objects.find_tree_iter(&before.0, &mut old)?, objects.find_tree_iter(&after.0, &mut new)?);
    gix::diff::tree(old, new, gix::diff::tree::State::default(), objects, &mut recorder).map_err(|error| {
        Error::new(ErrorKind::Git, format!("cannot compare the trees {before} and {after}: {error}"))
    })?;
    let version =
        |mode: gix::objs::tree::EntryMode, id| (!mode.is_tree()).then(|| Version { kind: mode.kind(), id: Oid(id) });
    let (mut files, mut removed_folders) = (Vec::new(), BTreeSet::new());
    for record in recorder.records {
        let (path, before, after) = match record {
            Change::Addition { path, entry_mode, oid, .. } => (path, None, version(entry_mode, oid)),
            Change::Deletion { path, entry_mode, .. } if entry_mode.is_tree() => {
                removed_folders.insert(path_from_bytes(&path));
                continue;
            }
            Change::Deletion { path, entry_mode, oid, .. } => (path, version(entry_mode, oid), None),
            Change::Modification { path, previous_entry_mode, previous_oid, entry_mode, oid } => {
                (path, version(previous_entry_mode, previous_oid), version(entry_mode, oid))
            }
        };
        if before != after {
            files.push((path_from_bytes(&path), Edit { before, after }));
        }
    }
    // Built in one go, the map takes half the memory.
    Ok(Edits { files: files.into_iter().collect(), removed_folders })
}
