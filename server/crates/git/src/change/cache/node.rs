//! `node_modules`. No list of its files exists, so their times must tell an installer's from a person's.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::File;

/// What npm, pnpm and Yarn write as an install ends, by how their names begin.
const MARKERS: [&str; 5] =
    [".package-lock.json", ".modules.yaml", ".pnpm-workspace-state", ".yarn-integrity", ".yarn-state.yml"];
/// An installer writes without a longer pause than this. A person does not get in and out within it.
const PAUSE: Duration = Duration::from_millis(300);

pub fn is_cache(dir: &Path) -> bool {
    dir.ends_with("node_modules")
}

/// A file is the installer's if it lies in a package, has not changed since the last install, and was written in one
/// run of writes with the making of a package's folder or the end of that install.
pub fn proof(cache: &Path, files: &[File]) -> impl Fn(&File) -> bool + use<> {
    let manifests = files.iter().filter(|file| file.depth() > 1 && file.name() == "package.json");
    let packages: HashSet<PathBuf> = manifests.clone().filter_map(|it| it.path.parent()).map(Path::to_owned).collect();
    let made = |manifest: &File| {
        let folder = cache.join(&manifest.path).parent().and_then(|folder| folder.metadata().ok());
        folder.and_then(|folder| folder.created().ok()).unwrap_or_else(|| written(manifest))
    };
    let markers = files.iter().filter(|file| is_marker(file));
    let installed = markers.clone().map(changed).max();

    // Each time, and whether an installer was surely at work then.
    let certain = manifests.map(made).chain(markers.map(written)).map(|time| (time, true));
    let mut times: Vec<_> = files.iter().map(|file| (written(file), false)).chain(certain).collect();
    times.sort();
    let runs = times.chunk_by(|earlier, later| later.0 <= earlier.0 + PAUSE);
    let installs = runs.filter(|run| run.iter().any(|(_, is_certain)| *is_certain));
    let installs: Vec<_> = installs.map(|run| run[0].0..=run[run.len() - 1].0).collect();
    move |file| {
        // A file with another name is in a store such as pnpm's, which gives it its times.
        is_tools_own(file)
            || file.metadata.nlink() > 1
            || file.path.ancestors().any(|folder| packages.contains(folder))
                && installed.is_none_or(|installed| changed(file) <= installed)
                && installs.iter().any(|install| install.contains(&written(file)))
    }
}

fn is_marker(file: &File) -> bool {
    file.depth() == 1 && MARKERS.iter().any(|marker| file.name().starts_with(marker))
}

/// Markers, launchers, and the hidden folders in which bundlers keep their own caches.
fn is_tools_own(file: &File) -> bool {
    let is_hidden = file.depth() > 1 && file.top().as_os_str().as_encoded_bytes().starts_with(b".");
    is_marker(file)
        || file.path.parent().is_some_and(|folder| folder.ends_with(".bin"))
        || is_hidden && (file.top() != ".pnpm" || file.depth() == 2)
}

/// Yarn dates its copies back.
fn written(file: &File) -> SystemTime {
    file.metadata.created().map_or(file.modified(), |created| created.max(file.modified()))
}

/// Unlike [`written`], this moves when a file is moved in.
fn changed(file: &File) -> (i64, i64) {
    (file.metadata.ctime(), file.metadata.ctime_nsec())
}
