//! What an editor's diagnostics are made from, and which it has.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use lsp_types::{Diagnostic, DiagnosticSeverity, Range, Url};
use ramet_protocol::{ConflictRegion, Session};

use super::{documents::Document, text};

#[derive(Default)]
pub struct Findings {
    /// For each worktree that has an open file.
    conflicts: HashMap<PathBuf, Conflicts>,
    pub waiting: Vec<Session>,
    pub published: HashMap<Url, Vec<Diagnostic>>,
}

struct Conflicts {
    regions: Vec<ConflictRegion>,
    /// Where they are in each document at one revision, so that a keystroke costs a diff of its own file only.
    located: HashMap<Url, (u64, Vec<Diagnostic>)>,
}

pub fn warning(range: Range, message: String) -> Diagnostic {
    Diagnostic {
        range,
        message,
        severity: Some(DiagnosticSeverity::WARNING),
        source: Some("ramet".into()),
        ..Default::default()
    }
}

impl Findings {
    pub fn set_conflicts(&mut self, worktree: &Path, regions: Vec<ConflictRegion>) {
        self.conflicts.insert(worktree.to_owned(), Conflicts { regions, located: HashMap::new() });
    }

    pub fn keep_conflicts(&mut self, worktrees: &BTreeSet<PathBuf>) {
        self.conflicts.retain(|worktree, _| worktrees.contains(worktree));
    }

    pub fn conflicts_in(&mut self, uri: &Url, document: &Document) -> &[Diagnostic] {
        let conflicts = document.worktree.as_ref().and_then(|worktree| self.conflicts.get_mut(worktree));
        let Some(Conflicts { regions, located }) = conflicts else { return &[] };
        if located.get(uri).is_none_or(|(revision, _)| *revision != document.revision) {
            located.insert(uri.clone(), (document.revision, locate(regions, document)));
        }
        &located[uri].1
    }
}

fn locate(regions: &[ConflictRegion], document: &Document) -> Vec<Diagnostic> {
    let path = document.relative_path();
    let mut locator = None;
    let diagnostic = |region: &ConflictRegion| {
        let locate = locator.get_or_insert_with(|| {
            text::locator(document.file_text().as_ref().unwrap_or(&document.text), &document.text)
        });
        let range = locate(region.start_line as usize, region.end_line as usize);
        warning(range, format!("Would conflict with {}", region.other_branch))
    };
    regions.iter().filter(|region| Some(Path::new(&region.path)) == path).map(diagnostic).collect()
}
