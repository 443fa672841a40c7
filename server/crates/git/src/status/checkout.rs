//! A worktree's index held in memory, to tell status and read files as git would without starting it.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;

use gix::index::entry::{Flags, Mode};
use gix::worktree::stack::state::attributes::Source;
use parking_lot::Mutex;

use super::ChangeKind;
use super::staged::staged;
use super::walk::{is_hidden, mode_of};
use crate::attributes::AttributeTest;
use crate::engine::{self, Job};
use crate::memo::Memo;
use crate::stamp::Stamp;
use crate::tree_diff::tree_of;
use crate::{Context, IoContext, Oid, Repository, Result, Worktree};

/// A larger file is streamed or left to git, and never held in memory.
pub(crate) const MAX_READ_BYTES: u64 = 16 << 20;
/// Git takes a file for binary if it has a NUL this close to its start.
pub(crate) const SNIFFED_BYTES: usize = 8000;

/// A large file takes seconds to hash, and each status, snapshot and checkpoint asks for its id.
static LARGE_FILE_IDS: LazyLock<Mutex<Memo<(PathBuf, Stamp), Oid>>> = LazyLock::new(Mutex::default);

/// Good for as long as the index, HEAD and the configuration stay as they were.
pub(crate) struct Checkout {
    pub root: PathBuf,
    pub gix: gix::Repository,
    pub index: gix::index::State,
    pub staged: BTreeMap<PathBuf, ChangeKind>,
    /// Whether the filesystem takes names that differ in case or Unicode form for the same.
    pub has_loose_names: bool,
    /// `core.precomposeUnicode`.
    pub precomposes: bool,
    has_symlinks: bool,
    has_executable_bit: bool,
}

/// Turns files into the blobs that `git add` would make.
pub(crate) struct Blobs<'a> {
    checkout: &'a Checkout,
    conversions: AttributeTest<'a>,
    line_endings: gix::filter::Pipeline<'a>,
}

pub(crate) enum Blob {
    Content(Vec<u8>),
    /// The id of a large file whose bytes git stores as they are.
    Large(Oid),
}

impl Checkout {
    /// `None` where git must do the work: a sparse index, a conflict, or anything that gix cannot read.
    pub fn open(cx: &Context, repo: &Repository, worktree: &Worktree) -> Option<Self> {
        let gix = engine::gix_for(Job::Status, cx, repo, &worktree.git_dir)?;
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
            precomposes: filesystem.precompose_unicode,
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
    pub fn read(&mut self, path: &Path, file: &Metadata) -> Result<Option<Blob>> {
        let full_path = self.checkout.root.join(path);
        if file.is_symlink() {
            return Ok(Some(Blob::Content(full_path.read_link().at(&full_path)?.into_os_string().into_vec())));
        }
        if self.conversions.matches(path)? {
            return Ok(None);
        }
        if file.len() > MAX_READ_BYTES {
            let is_verbatim = self.keeps_line_endings(path)?;
            return is_verbatim.then(|| self.hash_large(full_path, file).map(Blob::Large)).transpose();
        }
        // The file may have grown since it was measured.
        let source = File::open(&full_path).at(&full_path)?.take(MAX_READ_BYTES + 1);
        let mut content = Vec::with_capacity(file.len() as usize);
        self.line_endings
            .convert_to_git(source, path, &self.checkout.index)?
            .read_to_end(&mut content)
            .at(&full_path)?;
        Ok((content.len() as u64 <= MAX_READ_BYTES).then_some(Blob::Content(content)))
    }

    /// Tries the conversion on one line that is binary or text, as the file is.
    fn keeps_line_endings(&mut self, path: &Path) -> Result<bool> {
        let (full_path, mut start, mut converted) = (self.checkout.root.join(path), Vec::new(), Vec::new());
        File::open(&full_path)
            .and_then(|file| file.take(SNIFFED_BYTES as u64).read_to_end(&mut start))
            .at(&full_path)?;
        let line: &[u8] = if start.contains(&0) { b"\0\r\n" } else { b"a\r\n" };
        // Given the real index, gix would read the file's staged version whole.
        let no_index = gix::index::State::new(self.checkout.gix.object_hash());
        self.line_endings.convert_to_git(line, path, &no_index)?.read_to_end(&mut converted).at(&full_path)?;
        Ok(converted == line)
    }

    fn hash_large(&self, full_path: PathBuf, file: &Metadata) -> Result<Oid> {
        let key @ (full_path, stamp) = &(full_path, Stamp::of(file));
        if let Some(id) = LARGE_FILE_IDS.lock().get(key) {
            return Ok(id);
        }
        let is_settled = stamp.is_settled();
        let id = Oid(gix::objs::compute_stream_hash(
            self.checkout.gix.object_hash(),
            gix::objs::Kind::Blob,
            &mut File::open(full_path).at(full_path)?,
            file.len(),
            &mut gix::progress::Discard,
            &AtomicBool::new(false),
        )?);
        if is_settled {
            LARGE_FILE_IDS.lock().insert(key.clone(), id);
        }
        Ok(id)
    }
}

/// Like git, this leaves the checksum to `git fsck`: it costs more than reading the entries.
pub(crate) fn read_index(path: &Path, gix: &gix::Repository) -> Result<gix::index::State> {
    Ok(gix::index::File::at_or_default(path, gix.object_hash(), true, Default::default())?.into())
}
