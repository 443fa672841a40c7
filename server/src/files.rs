//! Reading and replacing ramet's own small files.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use ramet_protocol::{Error, ErrorKind};

pub const PRIVATE: u32 = 0o600;

/// Refuses a path that JSON cannot hold: once in the state, it would fail every later save.
pub fn require_text(path: &Path) -> Result<(), Error> {
    path.to_str().map(drop).ok_or_else(|| {
        Error::refused(
            ErrorKind::InvalidName,
            format!("the path {} is not UTF-8", path.display()),
            "Rename the folder.",
        )
    })
}

/// Names the file in an error.
pub fn at(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// `None` where the file, or a folder above it, does not exist.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Replaces a file whole and durably. A symlink stays, and so do the file's permissions; a new file is private.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    replace_or_create(path, content, PRIVATE)
}

/// Like [`replace`], with the mode that a new file gets.
pub fn replace_or_create(path: &Path, content: &[u8], new_mode: u32) -> io::Result<()> {
    let write = || {
        let target = if_present(path.canonicalize())?.unwrap_or_else(|| path.to_owned());
        let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new().prefix(".ramet-").tempfile_in(folder)?;
        let existing = if_present(fs::metadata(&target))?.map(|metadata| metadata.permissions());
        draft.as_file().set_permissions(existing.unwrap_or(fs::Permissions::from_mode(new_mode)))?;
        draft.write_all(content)?;
        draft.as_file().sync_all()?;
        draft.persist(&target)?;
        File::open(folder)?.sync_all()
    };
    write().map_err(at(path))
}
