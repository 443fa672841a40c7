//! The private object folder. It borrows the repository's objects, and no ref reaches into it, so uncommitted work
//! never shows in `git log --all` and is never pushed.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use gix::objs::{FindExt, Write, WriteTo};
use gix::odb::HeaderExt;

use crate::stamp::Stamp;
use crate::{Context, Git, IoContext, Oid, Repository, Result, files, sys};

const MAX_BYTES: u64 = 512 << 20;
const MAX_AGE: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// An object this young may belong to a request that is under way.
const IN_USE: Duration = Duration::from_secs(60);
/// Both a snapshot and its blobs may be this old when they are used again, and so stay in use.
pub(crate) const RENEW_AFTER: Duration = Duration::from_secs(IN_USE.as_secs() / 3);
const TRIM_EVERY: Duration = Duration::from_secs(10 * 60);

/// Written since any repository's folder was last trimmed.
static UNTRIMMED_BYTES: AtomicU64 = AtomicU64::new(0);

/// Reads the repository's objects and the private ones, and writes private ones.
pub(crate) struct Objects {
    pub store: gix::odb::Handle,
    dir: PathBuf,
    hash: gix::hash::Kind,
}

impl Repository {
    /// Git that sees snapshots, and writes any new object among them. Never let it move a ref.
    pub fn git_with_snapshots(&self, cx: &Context, dir: impl AsRef<Path>) -> Result<Git> {
        // Snapshots are made often and can be made again, so they are not worth a wait for the disk.
        Ok(cx.read(dir).env("GIT_OBJECT_DIRECTORY", self.snapshot_dir()?).config("core.fsync", "none"))
    }

    /// The folder that holds the objects of snapshots.
    pub fn snapshot_dir(&self) -> Result<PathBuf> {
        let dir = self.private_path().join("objects");
        let (info, alternates) = (dir.join("info"), dir.join("info/alternates"));
        if !alternates.exists() {
            self.private_dir()?;
            sys::create_private_dir(&info).at(&info)?;
            files::replace(&alternates, b"../../objects\n")?;
        }
        Ok(dir)
    }

    /// Differs once the folder has been cleared, by this daemon or another.
    pub(crate) fn snapshot_generation(&self) -> Option<Stamp> {
        Stamp::at(&self.snapshot_dir().ok()?.join("info/alternates"))
    }

    /// Deletes every private object. An empty folder takes the place of the old one at once.
    pub(crate) fn clear_snapshot_dir(&self) -> Result<()> {
        let (dir, doomed) = (self.snapshot_dir()?, self.private_path().join("objects-cleared"));
        files::present(std::fs::remove_dir_all(&doomed)).at(&doomed)?;
        std::fs::rename(&dir, &doomed).at(&dir)?;
        let renewed = self.snapshot_dir();
        std::fs::remove_dir_all(&doomed).at(&doomed)?;
        renewed.map(drop)
    }

    pub(crate) fn snapshot_objects(&self) -> Result<Objects> {
        let dir = self.snapshot_dir()?;
        let hash = self.object_hash();
        Ok(Objects { store: gix::odb::at(&dir, hash).at(&dir)?, dir, hash })
    }
}

impl Objects {
    pub fn tree_of(&self, commit: Oid) -> Result<Oid> {
        crate::tree_diff::tree_of(&self.store, commit)
    }

    /// The same tree on the same parent always gives the same commit, and its parent itself if nothing differs.
    pub fn commit(&self, tree: Oid, parent: Option<Oid>) -> Result<Oid> {
        let mut time = gix::date::Time::default();
        if let Some(parent) = parent {
            if self.tree_of(parent)? == tree {
                return Ok(parent);
            }
            // A date older than its parent's would make every search for a merge base walk the whole history.
            time.seconds = self.store.find_commit_iter(&parent.0, &mut Vec::new())?.committer()?.seconds();
        }
        let signature = gix::actor::Signature { name: "ramet".into(), email: "ramet@localhost".into(), time };
        self.write(&gix::objs::Commit {
            tree: tree.0,
            parents: parent.iter().map(|parent| parent.0).collect(),
            author: signature.clone(),
            committer: signature,
            encoding: None,
            message: "Uncommitted work\n".into(),
            extra_headers: Vec::new(),
        })
    }

    pub fn write(&self, object: &dyn WriteTo) -> Result<Oid> {
        let mut content = Vec::new();
        object.write_to(&mut content).at(&self.dir)?;
        let id = Oid(gix::objs::compute_hash(self.hash, object.kind(), &content)?);
        if !self.renew(id) {
            self.store.write_buf(object.kind(), &content)?;
            UNTRIMMED_BYTES.fetch_add(content.len() as u64, Ordering::Relaxed);
        }
        Ok(id)
    }

    /// Marks a private object as used just now. False if it is not here.
    pub fn renew(&self, id: Oid) -> bool {
        let hex = id.to_string();
        let path = self.dir.join(&hex[..2]).join(&hex[2..]);
        // Nothing here waits for the disk, so a power cut can leave an empty file.
        match File::open(&path).and_then(|file| file.set_modified(SystemTime::now()).and_then(|()| file.metadata())) {
            Ok(file) if file.len() > 0 => true,
            Ok(_) => std::fs::remove_file(path).is_err(),
            Err(_) => false,
        }
    }

    pub fn blob(&self, id: Oid) -> Result<Vec<u8>> {
        Ok(self.store.find_blob(&id.0, &mut Vec::new())?.data.to_vec())
    }

    pub fn size(&self, id: Oid) -> Result<u64> {
        Ok(self.store.header(id.0)?.size())
    }

    /// Keeps the folder within its bounds, looking only now and then.
    pub fn trim_if_due(&self) {
        let marker = self.dir.join("info/trimmed");
        let is_recent = marker.metadata().is_ok_and(|marker| age(&marker) < TRIM_EVERY);
        if is_recent && UNTRIMMED_BYTES.load(Ordering::Relaxed) < MAX_BYTES / 8 {
            return;
        }
        UNTRIMMED_BYTES.store(0, Ordering::Relaxed);
        if let Err(error) = std::fs::write(marker, "\n").and_then(|()| trim(&self.dir, MAX_BYTES)) {
            tracing::warn!(%error, "cannot trim the snapshots");
        }
    }
}

/// Removes the objects that have gone unused longest.
fn trim(dir: &Path, max_bytes: u64) -> std::io::Result<()> {
    let files = walkdir::WalkDir::new(dir).into_iter().filter_entry(|item| item.file_name() != "info").flatten();
    let mut files: Vec<_> = files
        .filter_map(|item| Some((item.path().metadata().ok().filter(Metadata::is_file)?, item.into_path())))
        .map(|(file, path)| (age(&file), file.len().next_multiple_of(4096), path))
        .collect();
    files.sort();
    let mut bytes = 0;
    for (age, size, path) in files {
        bytes += size;
        if age > MAX_AGE || bytes > max_bytes && age > IN_USE {
            std::fs::remove_file(path)?;
        }
    }
    Ok(())
}

fn age(file: &Metadata) -> Duration {
    file.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trimming_drops_the_oldest_and_spares_what_is_in_use() {
        let dir = tempfile::tempdir().unwrap();
        let ages =
            [("ab/new", 0), ("ab/newer", 0), ("ab/recent", 600), ("cd/old", 900), ("info/alternates", 9_999_999)];
        for (name, seconds) in ages {
            let path = dir.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, "x").unwrap();
            File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
        }
        let left = || ages.map(|(name, _)| dir.path().join(name).exists());
        trim(dir.path(), 3 * 4096).unwrap();
        assert_eq!(left(), [true, true, true, false, true]);
        trim(dir.path(), 0).unwrap();
        assert_eq!(left(), [true, true, false, false, true]);
    }
}
