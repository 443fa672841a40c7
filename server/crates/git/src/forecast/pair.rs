//! Merges two commits on trial, as cheaply as their changes allow.
//!
//! Changes to different files need no merge, and plain text files are merged in this process. Git merges whatever
//! could involve a rename, a merge driver or several merge bases.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix::objs::tree::EntryKind;

use super::lines::{self, Lines};
use crate::attributes::AttributeTest;
use crate::memo::Memo;
use crate::snapshot::Objects;
use crate::tree_diff::{Edit, Edits, Version, tree_diff};
use crate::{Context, Oid, Reader, Repository, Result};

const MAX_TEXT_BYTES: u64 = 4 << 20;

/// The conflicting files, with the lines of each side.
pub type Clashes = Arc<BTreeMap<PathBuf, Lines>>;

#[derive(Clone, Copy)]
pub struct Point {
    /// The last real commit, which changes far less often than the snapshot on top of it.
    pub head: Oid,
    pub commit: Oid,
}

#[derive(Default)]
pub struct Memory {
    merge_bases: Memo<[Oid; 2], Vec<Oid>>,
    edits: Memo<[Oid; 2], Arc<Edits>, 128>,
    texts: Memo<[Edit; 2], Text>,
    by_git: Memo<u64, Vec<PathBuf>>,
}

#[derive(Clone)]
enum Text {
    Clean,
    Conflict(Lines),
    Unsuitable,
}

pub struct Judge<'a> {
    cx: &'a Context,
    repo: &'a Repository,
    reader: &'a Reader<'a>,
    objects: Objects,
    merge_drivers: Option<AttributeTest<'a>>,
    memory: &'a mut Memory,
}

impl<'a> Judge<'a> {
    pub fn new(cx: &'a Context, repo: &'a Repository, reader: &'a Reader, memory: &'a mut Memory) -> Result<Self> {
        let merges_as_text = |gix: &&gix::Repository| {
            let config = gix.config_snapshot();
            config.string("merge.default").is_none() && config.boolean("merge.renormalize") != Some(true)
        };
        let merge_drivers = reader.gix().filter(merges_as_text).and_then(|gix| AttributeTest::merge_drivers(gix).ok());
        Ok(Self { cx, repo, reader, objects: repo.snapshot_objects()?, merge_drivers, memory })
    }

    pub fn merge_bases(&mut self, one: Oid, other: Oid) -> Result<Vec<Oid>> {
        self.memory.merge_bases.get_or_try([one, other], || self.reader.merge_bases(one, other))
    }

    pub fn clashes(&mut self, points: [Point; 2]) -> Result<Clashes> {
        let bases = self.merge_bases(points[0].head, points[1].head)?;
        let Some(&base) = bases.first().filter(|base| points.iter().all(|point| point.commit != **base)) else {
            return Ok(Clashes::default());
        };
        let [ours, theirs] = points.map(|point| {
            let diff =
                || tree_diff(&self.objects.store, self.objects.tree_of(base)?, self.objects.tree_of(point.commit)?);
            self.memory.edits.get_or_try([base, point.commit], || diff().map(Arc::new))
        });
        let (ours, theirs) = (&*ours?, &*theirs?);
        let shared: BTreeMap<_, _> =
            ours.files.iter().filter_map(|(path, edit)| Some((path, [*edit, *theirs.files.get(path)?]))).collect();
        let is_simple = bases.len() == 1 && !reshapes(ours, theirs) && !reshapes(theirs, ours);
        let may_rename = [ours, theirs].iter().any(|edits| edits.files.values().any(|edit| edit.after.is_none()));
        if is_simple && let Some(clashes) = self.merge_texts(&shared, may_rename)? {
            return Ok(clashes);
        }
        // An edit that only one side makes to a file cannot change git's verdict, so it is no part of the question.
        let mut question = DefaultHasher::new();
        for edits in [ours, theirs] {
            let matters = |(path, edit): &(&PathBuf, &Edit)| {
                bases.len() > 1 || edit.before.is_none() || edit.after.is_none() || shared.contains_key(path)
            };
            (&bases, edits.files.iter().filter(matters).collect::<Vec<_>>()).hash(&mut question);
        }
        let trial = || Ok(self.repo.trial_merge(self.cx, points[0].commit, points[1].commit)?.conflicts);
        let paths = self.memory.by_git.get_or_try(question.finish(), trial)?;
        let with_lines = |path: PathBuf| match shared.get(&path).map(|edits| self.merge_text(*edits)) {
            Some(Ok(Text::Conflict(lines))) => (path, lines),
            _ => (path, lines::first_lines()),
        };
        Ok(Arc::new(paths.into_iter().map(with_lines).collect()))
    }

    /// `None` if git must merge one of the files.
    fn merge_texts(&mut self, shared: &BTreeMap<&PathBuf, [Edit; 2]>, may_rename: bool) -> Result<Option<Clashes>> {
        let mut clashes = BTreeMap::new();
        for (&path, &[ours, theirs]) in shared {
            let is_edit = ours.before.is_some() || !may_rename;
            if !is_edit || ours.after.is_none() {
                return Ok(None);
            } else if ours == theirs {
                continue;
            } else if self.has_merge_driver(path) {
                return Ok(None);
            }
            // A partial clone may lack a blob, which only git can fetch.
            match self.merge_text([ours, theirs]).unwrap_or(Text::Unsuitable) {
                Text::Clean => {}
                Text::Conflict(lines) => drop(clashes.insert(path.clone(), lines)),
                Text::Unsuitable => return Ok(None),
            }
        }
        Ok(Some(Arc::new(clashes)))
    }

    fn has_merge_driver(&mut self, path: &Path) -> bool {
        self.merge_drivers.as_mut().is_none_or(|drivers| drivers.matches(path).unwrap_or(true))
    }

    fn merge_text(&mut self, edits: [Edit; 2]) -> Result<Text> {
        let read = |version: Version| -> Result<Option<Vec<u8>>> {
            let is_file = matches!(version.kind, EntryKind::Blob | EntryKind::BlobExecutable);
            if !is_file || self.objects.size(version.id)? > MAX_TEXT_BYTES {
                return Ok(None);
            }
            Ok(Some(self.objects.blob(version.id)?).filter(|content| !content.contains(&0)))
        };
        self.memory.texts.get_or_try(edits, || {
            let (Some(ours), Some(theirs)) = (edits[0].after, edits[1].after) else { return Ok(Text::Unsuitable) };
            let base = edits[0].before.map_or(Ok(Some(Vec::new())), read)?;
            Ok(match (base, read(ours)?, read(theirs)?) {
                _ if edits[0].before.is_none() && ours.kind != theirs.kind => Text::Unsuitable,
                (Some(base), Some(ours), Some(theirs)) => {
                    lines::conflict(&base, &ours, &theirs).map_or(Text::Clean, Text::Conflict)
                }
                _ => Text::Unsuitable,
            })
        })
    }
}

/// Whether `other` adds a file to a folder that `one` may have renamed, or where `one` has put a file.
fn reshapes(one: &Edits, other: &Edits) -> bool {
    let added = other.files.iter().filter(|(_, edit)| edit.before.is_none());
    let mut folders = added.flat_map(|(path, _)| path.ancestors().skip(1));
    folders.any(|folder| one.removed_folders.contains(folder) || one.files.contains_key(folder))
}
