//! The record of where the spare is and what it holds.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::unpack::Written;
use crate::{IoContext, Oid, Result};

/// How the name of the spare's folder starts. No folder by another name is ever removed.
pub const FOLDER_NAME: &str = ".ramet-spare";
const FILE_NAME: &str = "manifest.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    version: u32,
    pub folder: PathBuf,
    /// `None` while the folder is being written, so that a crash leaves no spare that seems ready.
    pub contents: Option<Contents>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contents {
    /// New each time that files are written, perhaps by another daemon.
    pub id: String,
    pub tree: Oid,
    /// A hash of all else that decides what a checkout writes.
    pub settings: Oid,
    pub written: Written,
}

impl Manifest {
    pub fn read(dir: &Path) -> Option<Self> {
        let manifest: Self = serde_json::from_slice(&std::fs::read(dir.join(FILE_NAME)).ok()?).ok()?;
        let is_ours = manifest.folder.file_name()?.to_str()?.starts_with(FOLDER_NAME);
        // A copy of the repository must leave the original's spare alone.
        let is_a_copy = manifest.folder.ends_with(FOLDER_NAME) && manifest.folder.parent() != Some(dir);
        let manifest =
            if is_a_copy { Self { folder: dir.join(FOLDER_NAME), contents: None, ..manifest } } else { manifest };
        (manifest.version == VERSION && is_ours).then_some(manifest)
    }

    pub fn write(dir: &Path, folder: &Path, contents: Option<Contents>) -> Result<()> {
        let manifest = serde_json::to_vec(&Self { version: VERSION, folder: folder.to_owned(), contents });
        let (draft, path) = (dir.join("manifest.new"), dir.join(FILE_NAME));
        std::fs::create_dir_all(dir).and_then(|()| std::fs::write(&draft, manifest?)).at(&draft)?;
        std::fs::rename(draft, &path).at(&path)
    }

    /// Since it was last made or asked for.
    pub fn idle_time(dir: &Path) -> Option<Duration> {
        dir.join(FILE_NAME).metadata().ok()?.modified().ok()?.elapsed().ok()
    }
}
