//! Merges trees in this process, when the two sides have changed different files.
//!
//! Then no content, driver or rename has any bearing on the result. Git could take a folder for renamed only if one
//! side had removed it, and that is left to git if the other side has changed anything inside.

use std::collections::BTreeMap;

use gix::objs::tree::Entry;
use gix::objs::{FindExt, Tree, Write};

use crate::engine::Job;
use crate::{Oid, Reader, Result};

impl Reader<'_> {
    /// The merge of a base, our tree and theirs, among the repository's objects. `None` if git must do it.
    pub fn merge_apart(&self, trees: [Oid; 3]) -> Option<Oid> {
        let gix = self.gix_for(Job::Objects)?;
        merge(gix, trees.map(|tree| tree.0)).ok()?.map(Oid)
    }
}

fn merge(gix: &gix::Repository, trees: [gix::ObjectId; 3]) -> Result<Option<gix::ObjectId>> {
    let mut names = BTreeMap::<_, [Option<Entry>; 3]>::new();
    for (side, tree) in trees.iter().enumerate().filter(|(_, tree)| !tree.is_empty_tree()) {
        for entry in Tree::from(gix.objects.find_tree(tree, &mut Vec::new())?).entries {
            let name = entry.filename.clone();
            names.entry(name).or_default()[side] = Some(entry);
        }
    }
    let mut entries = Vec::new();
    for sides in names.into_values() {
        match sides {
            [base, ours, theirs] if base == ours => entries.extend(theirs),
            [base, ours, theirs] if base == theirs => entries.extend(ours),
            [base, Some(ours), Some(theirs)] if base.iter().chain([&ours, &theirs]).all(|it| it.mode.is_tree()) => {
                let base = base.map_or(gix.object_hash().empty_tree(), |base| base.oid);
                let Some(oid) = merge(gix, [base, ours.oid, theirs.oid])? else { return Ok(None) };
                entries.extend((!oid.is_empty_tree()).then_some(Entry { oid, ..ours }));
            }
            _ => return Ok(None),
        }
    }
    entries.sort();
    Ok(Some(gix.objects.write(&Tree { entries })?))
}
