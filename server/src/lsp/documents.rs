//! The files that an editor has open, and which of them hold unsaved changes.
//!
//! LSP has no "modified" flag. A buffer is unsaved when it differs both from its file and from the text that it had
//! when it last matched the file. So one that is edited back is not, and neither is one that an agent has left behind.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use lsp_types::{Range, TextDocumentContentChangeEvent, Url};
use ramet_git::WorktreePath;

use super::text;

pub struct Document {
    /// Canonical.
    pub path: PathBuf,
    pub worktree: Option<PathBuf>,
    pub text: String,
    /// Differs after each opening, change or save.
    pub revision: u64,
    saved_text: Option<String>,
    /// Kept, since comparing every open document at each keystroke would be slow.
    is_unsaved: bool,
}

/// Where the user is. LSP does not say, so it is where they last opened, changed or asked something.
#[derive(Clone)]
pub struct Place {
    pub uri: Url,
    pub selection: Option<Range>,
}

#[derive(Default)]
pub struct Documents {
    open: HashMap<Url, Document>,
    /// In worktrees only, the latest last.
    places: Vec<Place>,
    revisions: u64,
}

impl Document {
    pub fn new(uri: &Url, text: String) -> Option<Self> {
        let path = WorktreePath::new(uri.to_file_path().ok().filter(|_| uri.scheme() == "file")?).to_path_buf();
        let worktree = path.parent().and_then(worktree_of).map(Path::to_owned);
        Some(Self { path, worktree, text, revision: 0, saved_text: None, is_unsaved: true })
    }

    pub fn relative_path(&self) -> Option<&Path> {
        self.path.strip_prefix(self.worktree.as_ref()?).ok()
    }

    /// A file that is not there is empty. `None` for one that is not UTF-8, as only the editor knows how to read it.
    pub fn file_text(&self) -> Option<String> {
        // Reading a pipe or a device could block for ever.
        let bytes = self.path.is_file().then(|| fs::read(&self.path).ok()).flatten();
        String::from_utf8(bytes.unwrap_or_default()).ok()
    }

    fn mark_saved(&mut self) {
        (self.saved_text, self.is_unsaved) = (Some(self.text.clone()), false);
    }

    fn compare_with_file(&mut self) {
        if self.is_unsaved && self.file_text().is_some_and(|file| text::reads_the_same(&file, &self.text)) {
            self.mark_saved();
        }
    }
}

pub fn worktree_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

impl Documents {
    pub fn open(&mut self, uri: Url, text: String) {
        if let Some(mut document) = Document::new(&uri, text) {
            if document.file_text().is_none_or(|file| text::reads_the_same(&file, &document.text)) {
                document.mark_saved();
            }
            self.revisions += 1;
            document.revision = self.revisions;
            self.open.insert(uri.clone(), document);
            self.visit(&uri, None);
        }
    }

    pub fn change(&mut self, uri: Url, changes: Vec<TextDocumentContentChangeEvent>) {
        if let Some(document) = self.open.get_mut(&uri) {
            let cursor =
                changes.last().and_then(|change| change.range).map(|range| Range::new(range.start, range.start));
            changes.into_iter().for_each(|change| text::apply(&mut document.text, change));
            self.revisions += 1;
            document.revision = self.revisions;
            document.is_unsaved = document.saved_text.as_ref() != Some(&document.text);
            document.compare_with_file();
            self.visit(&uri, cursor);
        }
    }

    pub fn save(&mut self, uri: &Url, text: Option<String>) {
        if let Some(document) = self.open.get_mut(uri) {
            if let Some(text) = text {
                document.text = text;
            }
            self.revisions += 1;
            document.revision = self.revisions;
            document.mark_saved();
        }
    }

    pub fn close(&mut self, uri: &Url) {
        self.open.remove(uri);
        self.places.retain(|place| place.uri != *uri);
    }

    /// Something wrote files in `worktree`, perhaps the very text of a buffer.
    pub fn compare_with_files(&mut self, worktree: &Path) {
        self.open
            .values_mut()
            .filter(|document| document.path.starts_with(worktree))
            .for_each(Document::compare_with_file);
    }

    pub fn visit(&mut self, uri: &Url, selection: Option<Range>) {
        if self.open.get(uri).is_some_and(|document| document.worktree.is_some()) {
            let earlier = self.places.extract_if(.., |place| place.uri == *uri).next();
            let selection = selection.or(earlier.and_then(|place| place.selection));
            self.places.push(Place { uri: uri.clone(), selection });
        }
    }

    pub fn latest(&self) -> Option<(&Place, &Document)> {
        self.places.last().and_then(|place| Some((place, self.open.get(&place.uri)?)))
    }

    pub fn get(&self, uri: &Url) -> Option<&Document> {
        self.open.get(uri)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Url, &Document)> {
        self.open.iter()
    }

    pub fn unsaved_files(&self) -> impl Iterator<Item = PathBuf> {
        self.open.values().filter(|document| document.is_unsaved).map(|document| document.path.clone())
    }
}
