//! Notices when a file is changed from outside.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Default)]
pub struct FileWatch {
    watcher: Mutex<Option<RecommendedWatcher>>,
    files: Arc<Mutex<Vec<PathBuf>>>,
    changed: Arc<Notify>,
}

impl FileWatch {
    /// The file need not exist yet. Its folder is watched, because editors save by renaming.
    pub fn add(&self, file: &Path) {
        let in_real_folder = file.parent().and_then(|folder| Some(folder.canonicalize().ok()?.join(file.file_name()?)));
        let link_target = file.canonicalize().ok();
        for file in [in_real_folder, link_target].into_iter().flatten() {
            if let Err(error) = self.watch(file) {
                tracing::warn!(%error, "cannot watch a file");
            }
        }
    }

    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    fn watch(&self, file: PathBuf) -> notify::Result<()> {
        let mut watcher = self.watcher.lock();
        let watcher = match &mut *watcher {
            Some(watcher) => watcher,
            None => watcher.insert(self.start()?),
        };
        watcher.watch(file.parent().unwrap_or(&file), RecursiveMode::NonRecursive)?;
        let mut files = self.files.lock();
        files.retain(|known| *known != file);
        files.push(file);
        Ok(())
    }

    fn start(&self) -> notify::Result<RecommendedWatcher> {
        let (files, changed) = (self.files.clone(), self.changed.clone());
        let on_event = move |event: notify::Result<Event>| {
            if event.is_ok_and(|event| event.paths.iter().any(|path| files.lock().contains(path))) {
                changed.notify_one();
            }
        };
        RecommendedWatcher::new(on_event, Config::default().with_event_kinds(EventKindMask::CORE))
    }
}
