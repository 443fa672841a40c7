//! Files that stand in for the dialogs which plain LSP lacks: a prompt to write, a diff to read, a question to answer.

use std::{
    collections::HashMap,
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use serde_json::Value;
use tempfile::TempDir;

use crate::files::at;

/// What a scratch file is about, which decides its code actions.
#[derive(Clone)]
pub enum Subject {
    /// A prompt for an agent of this repository, or of the one that the user is in if it is a draft from an earlier connection.
    Prompt(Option<PathBuf>),
    /// The diff of this worktree.
    Review(PathBuf),
    /// What the user should read before they pick this code action.
    Question { title: String, command: &'static str, arguments: Vec<Value> },
}

pub struct Scratch {
    /// A prompt is the user's own writing, so it goes in this folder, which outlives the editor.
    drafts: PathBuf,
    /// Private, and deleted when the editor goes.
    folder: Option<TempDir>,
    subjects: HashMap<PathBuf, Subject>,
}

impl Scratch {
    pub fn new(drafts: PathBuf) -> Self {
        Self { drafts, folder: None, subjects: HashMap::new() }
    }

    /// Each file gets a new name, since editors do not read an open file again.
    pub fn write(&mut self, name: &str, extension: &str, content: &str, subject: Subject) -> io::Result<PathBuf> {
        let private = || tempfile::Builder::new().prefix("ramet-").permissions(Permissions::from_mode(0o700)).tempdir();
        let folder = self.folder.take().filter(|folder| folder.path().exists()).map_or_else(private, Ok)?;
        let folder = self.folder.insert(folder).path().canonicalize()?;
        let name: String =
            name.chars().take(48).map(|letter| if letter.is_alphanumeric() { letter } else { '-' }).collect();
        let path = folder.join(format!("{name}-{}.{extension}", self.subjects.len() + 1));
        fs::write(&path, content).map_err(at(&path))?;
        // An edit that was saved here would be deleted with the folder.
        fs::set_permissions(&path, Permissions::from_mode(0o400)).map_err(at(&path))?;
        self.subjects.insert(path.clone(), subject);
        Ok(path)
    }

    pub fn draft(&mut self, content: &str, repo: PathBuf) -> io::Result<PathBuf> {
        fs::create_dir_all(&self.drafts).map_err(at(&self.drafts))?;
        let mut builder = tempfile::Builder::new();
        let (_, path) =
            builder.prefix("prompt-").suffix(".md").rand_bytes(4).tempfile_in(self.drafts.canonicalize()?)?.keep()?;
        fs::write(&path, content).map_err(at(&path))?;
        self.subjects.insert(path.clone(), Subject::Prompt(Some(repo)));
        Ok(path)
    }

    pub fn subject(&self, path: &Path) -> Option<Subject> {
        let is_draft = || self.drafts.canonicalize().is_ok_and(|drafts| path.parent() == Some(&drafts));
        self.subjects.get(path).cloned().or_else(|| is_draft().then_some(Subject::Prompt(None)))
    }

    /// Deletes a draft whose text has reached an agent.
    pub fn discard(&self, draft: &Path) {
        if matches!(self.subject(draft), Some(Subject::Prompt(_))) {
            let _ = fs::remove_file(draft);
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        for path in self.subjects.keys().filter(|path| path.metadata().is_ok_and(|file| file.len() == 0)) {
            self.discard(path);
        }
    }
}
