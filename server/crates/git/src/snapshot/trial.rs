//! Merges that touch no ref, index or file.

use std::path::{Path, PathBuf};

use crate::{Context, Oid, Repository, Result, nul_fields, path_from_bytes};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TrialMerge {
    /// The result, among the snapshots. Conflicted files hold conflict markers.
    pub tree: Oid,
    /// Empty if the merge is clean.
    pub conflicts: Vec<PathBuf>,
}

impl Repository {
    /// Merges two commits, which may be snapshots, with the user's merge drivers and the main checkout's attributes.
    pub fn trial_merge(&self, cx: &Context, ours: Oid, theirs: Oid) -> Result<TrialMerge> {
        self.trial_merge_in(cx, self.command_dir(), ours, theirs)
    }

    /// Like [`Repository::trial_merge`], with the `.gitattributes` of the worktree `dir`.
    pub fn trial_merge_in(&self, cx: &Context, dir: &Path, ours: Oid, theirs: Oid) -> Result<TrialMerge> {
        TrialMerge::by(self.git_with_snapshots(cx, dir)?, None, &ours.to_string(), &theirs.to_string())
    }
}

impl TrialMerge {
    pub(crate) fn clean(tree: Oid) -> Self {
        Self { tree, conflicts: Vec::new() }
    }

    /// The result goes wherever `git` writes objects. The two revisions label any conflict markers.
    pub(crate) fn by(git: crate::Git, merge_base: Option<Oid>, ours: &str, theirs: &str) -> Result<Self> {
        let output = git
            .args(["merge-tree", "--write-tree", "--name-only", "--messages", "-z"])
            .args(merge_base.map(|base| format!("--merge-base={base}")))
            .args([ours, theirs])
            .output()?;
        let mut fields = nul_fields(&output.stdout);
        let tree = fields.next().and_then(|tree| String::from_utf8_lossy(tree).parse().ok());
        let Some(tree) = tree.filter(|_| matches!(output.code, Some(0 | 1))) else { return Err(output.error()) };
        let mut conflicts: Vec<_> = fields.by_ref().take_while(|path| !path.is_empty()).map(path_from_bytes).collect();
        if !output.success() && conflicts.is_empty() {
            // Some conflicts, such as a folder renamed two ways, leave no file unmerged. Only the messages name them.
            conflicts = paths_of_conflict_messages(fields);
        }
        Ok(TrialMerge { tree, conflicts })
    }
}

/// A message is a count, that many paths, a kind and a text.
fn paths_of_conflict_messages<'a>(mut fields: impl Iterator<Item = &'a [u8]>) -> Vec<PathBuf> {
    let mut conflicts = Vec::new();
    while let Some(count) = fields.next().and_then(|count| String::from_utf8_lossy(count).parse().ok()) {
        let paths: Vec<_> = fields.by_ref().take(count).map(path_from_bytes).collect();
        if fields.next().is_some_and(|kind| kind.starts_with(b"CONFLICT")) {
            conflicts.extend(paths);
        }
        fields.next();
    }
    conflicts
}
