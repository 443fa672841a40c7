//! Folders that a tool can make again, and the files in them that it cannot.

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use super::disk;

const CACHE_SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";

/// What npm, pnpm and Yarn write as an install ends.
const INSTALL_MARKERS: [&str; 4] = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];
/// The files of one package are written within this time of each other.
const UNPACKING: Duration = Duration::from_secs(30);

/// Whether a tool made this folder.
pub fn is_cache(dir: &Path) -> bool {
    let is_tagged = || {
        let (tag, mut start) = (dir.join("CACHEDIR.TAG"), [0; CACHE_SIGNATURE.len()]);
        tag.is_file()
            && fs::File::open(tag).and_then(|mut tag| tag.read_exact(&mut start)).is_ok()
            && &start == CACHE_SIGNATURE
    };
    dir.ends_with("node_modules") || dir.ends_with("__pycache__") || dir.join("pyvenv.cfg").is_file() || is_tagged()
}

/// A file in a cache.
pub enum Found {
    /// Its tool would write it again.
    Reproducible(PathBuf),
    /// Nothing shows that its tool wrote it so.
    HandMade(PathBuf),
    /// A whole repository, as `pip install -e git+URL` leaves to be edited.
    Clone(PathBuf),
}

impl Found {
    pub fn path(&self) -> &Path {
        let (Self::Reproducible(path) | Self::HandMade(path) | Self::Clone(path)) = self;
        path
    }
}

/// Everything in the cache `dir`, by full path.
pub fn contents(dir: &Path) -> impl Iterator<Item = Found> + use<> {
    let (root, tool) = (dir.to_owned(), Tool::of(dir));
    let mut walk = WalkDir::new(dir).min_depth(1).same_file_system(true).into_iter();
    std::iter::from_fn(move || {
        loop {
            let Ok(entry) = walk.next()? else { continue };
            let path = entry.path();
            if !entry.file_type().is_dir() {
                let is_reproducible = !entry.file_type().is_file() || tool.wrote(&root, path);
                return Some(if is_reproducible { Found::Reproducible } else { Found::HandMade }(entry.into_path()));
            } else if disk::is_dir(&path.join(".git")) {
                walk.skip_current_dir();
                return Some(Found::Clone(entry.into_path()));
            }
        }
    })
}

enum Tool {
    Node {
        installed: Option<SystemTime>,
    },
    /// With each file that a package's `RECORD` lists, and when that was written.
    Python {
        recorded: HashMap<PathBuf, SystemTime>,
    },
    Tagged,
}

impl Tool {
    fn of(dir: &Path) -> Self {
        if dir.ends_with("node_modules") {
            Self::Node { installed: INSTALL_MARKERS.iter().filter_map(|marker| modified(&dir.join(marker))).max() }
        } else if dir.ends_with("__pycache__") || dir.join("pyvenv.cfg").is_file() {
            Self::Python { recorded: recorded_files(dir) }
        } else {
            Self::Tagged
        }
    }

    fn wrote(&self, root: &Path, file: &Path) -> bool {
        let relative = file.strip_prefix(root).unwrap_or(file);
        let top = relative.iter().next().unwrap_or_default().to_string_lossy();
        let is_at_top = relative.iter().count() == 1;
        let is_bookkeeping = is_at_top && (top.starts_with('.') || ["CACHEDIR.TAG", "pyvenv.cfg"].contains(&&*top));
        match self {
            _ if is_bookkeeping && !top.starts_with(".env") => true,
            Self::Node { .. } if top.starts_with('.') && top != ".pnpm" && !is_at_top => true,
            Self::Node { installed } => {
                let mut packages = file.ancestors().skip(1).take_while(|folder| *folder != root);
                let unpacked = packages.find_map(|folder| modified(&folder.join("package.json")));
                let is_old =
                    |time| unpacked.is_some_and(|it| time <= it + UNPACKING) && installed.is_none_or(|it| time <= it);
                modified(file).is_some_and(is_old)
            }
            Self::Python { recorded } => {
                let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
                let is_scaffold =
                    top == "bin" && ["activate", "deactivate", "python", "pydoc"].iter().any(|it| name.starts_with(it));
                is_scaffold
                    || name.starts_with("_virtualenv.")
                    || name.ends_with(".pyc")
                    || recorded.get(file).is_some_and(|installed| modified(file).is_some_and(|time| time <= *installed))
            }
            // The tag vouches for the tool's own folders. People drop their files beside those.
            Self::Tagged => !is_at_top || top == "README.md",
        }
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.symlink_metadata().and_then(|file| file.modified()).ok()
}

fn recorded_files(venv: &Path) -> HashMap<PathBuf, SystemTime> {
    // lib/python3.12/site-packages/NAME.dist-info
    let folders = WalkDir::new(venv).min_depth(4).max_depth(4).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let mut recorded = HashMap::new();
    for info in folders.filter(|folder| folder.extension().is_some_and(|it| it == "dist-info")) {
        let (record, packages) = (info.join("RECORD"), info.parent().unwrap_or(venv));
        let Some((time, text)) = modified(&record).zip(fs::read_to_string(&record).ok()) else { continue };
        // A line is a path, a hash and a size. A path with a comma is in quotes.
        let names = text.lines().filter_map(|line| line.rsplitn(3, ',').nth(2)).map(|name| name.trim_matches('"'));
        recorded.extend(names.map(|name| (resolve(packages, name), time)));
    }
    recorded
}

fn resolve(folder: &Path, relative: &str) -> PathBuf {
    let mut path = folder.to_owned();
    for part in Path::new(relative).components() {
        if part == Component::ParentDir {
            path.pop();
        } else {
            path.push(part);
        }
    }
    path
}
