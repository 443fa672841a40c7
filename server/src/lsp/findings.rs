//! What an editor's diagnostics are made from, and which it has.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use lsp_types::{Diagnostic, Url};
use ramet_protocol::{ConflictRegion, Session};

use super::documents::Document;

#[derive(Default)]
pub struct Findings {
    /// For each worktree that has an open file.
    pub conflicts: HashMap<PathBuf, Vec<ConflictRegion>>,
    pub waiting: Vec<Session>,
    pub published: HashMap<Url, Vec<Diagnostic>>,
}

impl Findings {
    pub fn conflicts_of<'a>(&'a self, document: &'a Document) -> impl Iterator<Item = &'a ConflictRegion> {
        let regions = document.worktree.as_ref().and_then(|worktree| self.conflicts.get(worktree));
        regions.into_iter().flatten().filter(|region| Some(Path::new(&region.path)) == document.relative_path())
    }
}
