//! Reading and writing files that others use at the same time.

use std::io::{self, Write};
use std::path::Path;

use crate::{IoContext, Result};

/// Files come and go while they are looked at.
pub fn present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// Readers find the old content or the new, and never a part.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path)).at(path)?;
    draft.write_all(content).and_then(|()| draft.as_file().sync_data()).at(path)?;
    draft.persist(path).map(drop).map_err(|error| error.error).at(path)
}
