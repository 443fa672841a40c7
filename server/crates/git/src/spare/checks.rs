//! Whether a spare may be made, and whether it still equals a fresh checkout.

use std::path::Path;

use gix::index::State;
use gix::index::entry::Stat;

use crate::status::walk::{Enter, Walk, entry_path, has_stat};
use crate::{Context, Error, ErrorKind, IoContext, Oid, Result};

/// A hash of what decides, besides the tree, what a checkout writes. Filtered files are never in the spare.
pub fn settings(cx: &Context, gix: &gix::Repository) -> Result<Oid> {
    let config = gix.config_snapshot();
    let keys =
        ["core.autocrlf", "core.eol", "core.symlinks", "core.fileMode", "core.ignoreCase", "core.precomposeUnicode"];
    let values = keys.map(|key| (config.string(key), config.boolean(key)));
    let mut files = gix.attribute_global_paths()?;
    files.push(gix.common_dir().join("info/attributes"));
    let mut attributes: Vec<_> = files.iter().filter_map(|file| std::fs::read(file).ok()).collect();
    attributes.dedup();
    let text = format!("{values:?} {attributes:?} {:?}", cx.umask());
    Ok(Oid(gix::objs::compute_hash(gix.object_hash(), gix::objs::Kind::Blob, text.as_bytes())?))
}

/// Fails unless every file has the very stat data that it was written with, and there is no other.
pub fn check_untouched(folder: &Path, index: &State, enter: Enter) -> Result<()> {
    let found = Walk { root: folder, index, enter, precomposes: false }.from(Path::new("")).at(folder)?;
    let is_as_written = found.suspects.iter().all(|(entry, on_disk)| match on_disk {
        _ if entry.mode.is_submodule() => {
            let path = entry_path(entry, index);
            enter(&path);
            folder.join(path).read_dir().is_ok_and(|mut items| items.next().is_none())
        }
        Some(file) => has_stat(file, &entry.stat),
        None => entry.stat == Stat::default(),
    });
    if is_as_written && found.unknown.is_empty() && !index.entries().is_empty() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Git, "something has written in the spare checkout").hint("Try again."))
}
