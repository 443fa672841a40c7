//! A worktree's index held in memory, to tell status and read files as git would without starting it.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use gix::index::entry::{Flags, Mode};
use gix::worktree::stack::state::attributes::Source;

use super::ChangeKind;
use super::staged::staged;
use super::walk::{is_hidden, mode_of};
use crate::attributes::AttributeTest;
use crate::tree_diff::tree_of;
use crate::{Context, IoContext, Repository, Result, Worktree};

/// Git streams a larger file, where ramet would hold it in memory.
const MAX_READ_BYTES: u64 = 16 << 20;

/// Good for as long as the index, HEAD and the configuration stay as they were.
pub(crate) struct Checkout {
    pub root: PathBuf,
    pub gix: gix::Repository,
    pub index: gix::index::State,
    pub staged: BTreeMap<PathBuf, ChangeKind>,
    /// Whether the filesystem takes names that differ in case or Unicode form for the same.
    pub has_loose_names: bool,
    has_symlinks: bool,
    has_executable_bit: bool,
}

/// Turns files into the blobs that `git add` would make.
pub(crate) struct Blobs<'a> {
    checkout: &'a Checkout,
    conversions: AttributeTest<'a>,
    line_endings: gix::filter::Pipeline<'a>,
}

impl Checkout {
    /// `None` where git must do the work: a sparse index, a conflict, or anything that gix cannot read.
    pub fn open(cx: &Context, repo: &Repository, worktree: &Worktree) -> Option<Self> {
        let gix = repo.gix_for_files(cx, &worktree.git_dir)?;
        let index = read_index(&worktree.git_dir.join("index"), &gix).ok()?;
        let is_elsewhere = gix.workdir()?.canonicalize().ok()? != *worktree.path;
        if is_elsewhere || index.is_sparse() || index.entries().iter().any(|entry| entry.stage_raw() != 0) {
            return None;
        }
        let head_tree = worktree.head.map(|head| tree_of(&gix.objects, head).map(|tree| tree.0));
        let staged = staged(&gix, &index, head_tree.transpose().ok()?).ok()?;
        let filesystem = gix.filesystem_options().ok()?;
        Some(Self {
            root: worktree.path.to_path_buf(),
            gix,
            index,
            staged,
            has_loose_names: filesystem.ignore_case || filesystem.precompose_unicode,
            has_symlinks: filesystem.symlink,
            has_executable_bit: filesystem.executable_bit,
        })
    }

    /// Whether no entry is marked assume-unchanged, skip-worktree or intent-to-add.
    pub fn is_plain(&self) -> bool {
        !self.index.entries().iter().any(|entry| is_hidden(entry) || entry.flags.contains(Flags::INTENT_TO_ADD))
    }

    /// Whether it is a real folder, with files in the index.
    pub fn is_tracked_folder(&self, folder: &Path) -> bool {
        let name = folder.as_os_str().as_bytes();
        let is_real = || self.root.join(folder).symlink_metadata().is_ok_and(|folder| folder.is_dir());
        name.is_empty() || self.index.path_is_directory(name.into()) && is_real()
    }

    pub fn blobs(&self) -> Result<Blobs<'_>> {
        let source = Source::WorktreeThenIdMapping;
        Ok(Blobs {
            checkout: self,
            conversions: AttributeTest::conversions(&self.gix, &self.index, source)?,
            line_endings: gix::filter::Pipeline::new(
                &self.gix,
                self.gix.attributes_only(&self.index, source)?.detach(),
            )?,
        })
    }

    /// The mode that git would record for a file, given the one that it has in the index.
    pub fn mode(&self, file: &Metadata, recorded: Option<Mode>) -> Option<Mode> {
        Some(match (mode_of(file)?, recorded) {
            (Mode::SYMLINK, _) => Mode::SYMLINK,
            (_, Some(Mode::SYMLINK)) if !self.has_symlinks => Mode::SYMLINK,
            (mode, _) if self.has_executable_bit => mode,
            (_, Some(Mode::FILE_EXECUTABLE)) => Mode::FILE_EXECUTABLE,
            _ => Mode::FILE,
        })
    }
}

impl Blobs<'_> {
    /// `None` if git must do it.
    pub fn read(&mut self, path: &Path, file: &Metadata) -> Result<Option<Vec<u8>>> {
        let full_path = self.checkout.root.join(path);
        if file.is_symlink() {
            return Ok(Some(full_path.read_link().at(&full_path)?.into_os_string().into_vec()));
        }
        if file.len() > MAX_READ_BYTES || self.conversions.matches(path)? {
            return Ok(None);
        }
        let source = File::open(&full_path).at(&full_path)?;
        let mut content = Vec::with_capacity(file.len() as usize);
        self.line_endings
            .convert_to_git(source, path, &self.checkout.index)?
            .read_to_end(&mut content)
            .at(&full_path)?;
        Ok(Some(content))
    }
}

/// Like git, this leaves the checksum to `git fsck`: it costs more than reading the entries.
pub(crate) fn read_index(path: &Path, gix: &gix::Repository) -> Result<gix::index::State> {
    Ok(gix::index::File::at_or_default(path, gix.object_hash(), true, Default::default())?.into())
}
