//! The private object folder. It borrows the repository's objects, and no ref reaches into it, so uncommitted work
//! never shows in `git log --all` and is never pushed.

use std::path::{Path, PathBuf};

use gix::objs::{FindExt, Write};

use crate::{Context, Git, IoContext, Oid, Repository, Result, sys};

/// Reads the repository's objects and the private ones, and writes private ones.
pub(crate) struct Objects(pub gix::odb::Handle);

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
            let draft = tempfile::NamedTempFile::new_in(&info).at(&info)?;
            std::fs::write(&draft, "../../objects\n").at(&draft)?;
            draft.persist(&alternates).map_err(|error| error.error).at(&alternates)?;
        }
        Ok(dir)
    }

    pub(crate) fn snapshot_objects(&self) -> Result<Objects> {
        let dir = self.snapshot_dir()?;
        gix::odb::at(&dir, self.object_hash()).map(Objects).at(&dir)
    }
}

impl Objects {
    pub fn tree_of(&self, commit: Oid) -> Result<Oid> {
        Ok(Oid(self.0.find_commit_iter(&commit.0, &mut Vec::new())?.tree_id()?))
    }

    /// The same tree on the same parent always gives the same commit, and its parent itself if nothing differs.
    pub fn commit(&self, tree: Oid, parent: Option<Oid>) -> Result<Oid> {
        let mut time = gix::date::Time::default();
        if let Some(parent) = parent {
            if self.tree_of(parent)? == tree {
                return Ok(parent);
            }
            // A date older than its parent's would make every search for a merge base walk the whole history.
            time.seconds = self.0.find_commit_iter(&parent.0, &mut Vec::new())?.committer()?.seconds();
        }
        let signature = gix::actor::Signature { name: "ramet".into(), email: "ramet@localhost".into(), time };
        Ok(Oid(self.0.write(&gix::objs::Commit {
            tree: tree.0,
            parents: parent.iter().map(|parent| parent.0).collect(),
            author: signature.clone(),
            committer: signature,
            encoding: None,
            message: "Uncommitted work\n".into(),
            extra_headers: Vec::new(),
        })?))
    }
}
