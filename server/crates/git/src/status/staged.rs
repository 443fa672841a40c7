//! How the index differs from HEAD. Folders that the index's tree cache vouches for are not read.

use std::collections::BTreeMap;
use std::path::PathBuf;

use gix::bstr::ByteSlice;
use gix::index::extension::Tree as CachedTree;
use gix::index::{Entry, State};
use gix::objs::FindExt;

use super::ChangeKind;
use super::walk::entry_path;
use crate::{Result, path_from_bytes};

pub fn staged(
    gix: &gix::Repository,
    index: &State,
    head_tree: Option<gix::ObjectId>,
) -> Result<BTreeMap<PathBuf, ChangeKind>> {
    let mut comparison = Comparison { gix, index, rest: index.entries(), changes: BTreeMap::new() };
    if let Some(tree) = head_tree {
        comparison.folder(b"", tree, index.tree())?;
    }
    comparison.add_while(|_| true);
    Ok(comparison.changes)
}

/// A tree and the index list their files in the same order, so one pass over both finds every difference.
struct Comparison<'a> {
    gix: &'a gix::Repository,
    index: &'a State,
    rest: &'a [Entry],
    changes: BTreeMap<PathBuf, ChangeKind>,
}

impl Comparison<'_> {
    /// `prefix` is empty or ends in a slash.
    fn folder(&mut self, prefix: &[u8], tree: gix::ObjectId, cached: Option<&CachedTree>) -> Result<()> {
        self.add_while(|path| path < prefix);
        if cached.is_some_and(|cached| cached.num_entries.is_some() && cached.id == tree) {
            self.rest = &self.rest[self.rest.partition_point(|entry| entry.path(self.index).starts_with(prefix))..];
            return Ok(());
        }
        let mut buffer = Vec::new();
        for item in self.gix.objects.find_tree(&tree, &mut buffer)?.entries {
            let mut path = [prefix, item.filename].concat();
            if item.mode.is_tree() {
                path.push(b'/');
                let mut children = cached.into_iter().flat_map(|cached| &cached.children);
                self.folder(&path, item.oid.to_owned(), children.find(|child| *child.name == **item.filename))?;
                continue;
            }
            self.add_while(|other| other < path.as_slice());
            let kind = match self.rest.split_first().filter(|(entry, _)| entry.path(self.index) == path.as_bstr()) {
                None => Some(ChangeKind::Deleted),
                Some((entry, rest)) => {
                    self.rest = rest;
                    (entry.id != item.oid || entry.mode != item.mode.into()).then_some(ChangeKind::Modified)
                }
            };
            self.changes.extend(kind.map(|kind| (path_from_bytes(&path), kind)));
        }
        Ok(())
    }

    fn add_while(&mut self, is_before: impl Fn(&[u8]) -> bool) {
        while let Some((entry, rest)) = self.rest.split_first().filter(|(entry, _)| is_before(entry.path(self.index))) {
            self.changes.insert(entry_path(entry, self.index), ChangeKind::Added);
            self.rest = rest;
        }
    }
}
