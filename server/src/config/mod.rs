//! The user's `config.toml` and each repository's `.ramet.toml`.

mod file;
mod schema;
mod settings;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use dashmap::DashMap;
pub use file::ConfigFile;
use ramet_protocol::Result;
pub use schema::*;
pub use settings::Settings;

use crate::file_watch::FileWatch;

pub const REPO_FILE_NAME: &str = ".ramet.toml";

pub struct ConfigFiles {
    pub watch: FileWatch,
    user_file: PathBuf,
    parsed: DashMap<Option<PathBuf>, Arc<Settings>>,
}

impl ConfigFiles {
    pub fn new(user_file: PathBuf) -> Self {
        Self { watch: FileWatch::default(), user_file, parsed: DashMap::new() }
    }

    /// Reads the files every time, and parses them again only if they differ.
    pub fn load(&self, repo: Option<&Path>, approved_digest: Option<String>) -> Result<Arc<Settings>> {
        let user_file = ConfigFile::read(self.user_file.clone())?;
        let repo_file = repo.map(|repo| ConfigFile::read(repo.join(REPO_FILE_NAME))).transpose()?;
        let key = repo.map(Path::to_owned);
        if let Some(known) = self.parsed.get(&key)
            && (&known.user_file, &known.repo_file, &known.approved_digest)
                == (&user_file, &repo_file, &approved_digest)
        {
            return Ok(known.clone());
        }
        let settings = Arc::new(Settings::merge(user_file, repo_file, approved_digest)?);
        self.parsed.insert(key, settings.clone());
        Ok(settings)
    }
}
