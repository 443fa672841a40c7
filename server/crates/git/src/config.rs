//! Git's settings as one worktree sees them. Conditional includes and `config.worktree` can give each its own.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use gix::bstr::{BStr, BString, ByteSlice};

use crate::{Context, Git, Location, Repository, Result, Worktree, nul_fields};

/// Keys are spelt as `git config --list` does: in lower case, but for the middle part of `section.Name.key`.
#[derive(Clone, Default)]
pub struct Config(Vec<(String, BString)>);

impl Config {
    pub fn of(cx: &Context, repo: &Repository, worktree: &Worktree) -> Result<Self> {
        match crate::engine::open(cx, repo, &worktree.git_dir) {
            Some(engine) => Ok(engine.config),
            None => Self::read_by_git(cx, &Location::of(worktree)),
        }
    }

    pub fn read_by_git(cx: &Context, location: &Location) -> Result<Self> {
        let listing = cx.read(location).args(["config", "--list", "-z"]).run()?;
        let entries = nul_fields(&listing).map(|entry| entry.split_once_str("\n").unwrap_or((entry, b"true")));
        Ok(Self(entries.map(|(key, value)| (key.to_str_lossy().into_owned(), value.into())).collect()))
    }

    pub fn read_by_gix(file: &gix::config::File) -> Self {
        let mut entries = Vec::new();
        // gix turns some variables of this process, such as TERM, into settings of its own.
        for section in file.sections().filter(|section| section.meta().source != gix::config::Source::EnvOverride) {
            let middle = section.header().subsection_name().map(|name| format!(".{name}")).unwrap_or_default();
            let mut names: Vec<_> = section.value_names().map(|name| name.to_ascii_lowercase()).collect();
            names.sort();
            names.dedup();
            for name in names {
                let key = canonical(&format!("{}{middle}.{name}", section.header().name()));
                entries.extend(section.values(&name).into_iter().map(|value| (key.clone(), value)));
                if section.value_implicit(&name) == Some(None) {
                    entries.push((key, "true".into()));
                }
            }
        }
        Self(entries)
    }

    /// In the order in which git reads them.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (&str, &BStr)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_bstr()))
    }

    /// The last value of a key.
    pub fn get(&self, key: &str) -> Option<&BStr> {
        let key = canonical(key);
        self.entries().rfind(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key).map(ToString::to_string)
    }

    /// `None` also for a value that is no boolean.
    pub fn boolean(&self, key: &str) -> Option<bool> {
        gix::config::Boolean::try_from(self.get(key)?).ok().map(|value| value.0)
    }

    /// Gives a command that runs elsewhere those of these settings whose keys start with one of `prefixes`.
    pub fn impose(&self, prefixes: &[&str], git: Git) -> Git {
        let imposed = self.entries().filter(|(key, _)| prefixes.iter().any(|prefix| key.starts_with(prefix)));
        imposed.fold(git, |git, (key, value)| git.config(key, OsStr::from_bytes(value)))
    }
}

fn canonical(key: &str) -> String {
    let (start, end) = (key.find('.').unwrap_or_default(), key.rfind('.').unwrap_or_default());
    [&key[..start].to_ascii_lowercase(), &key[start..end], &key[end..].to_ascii_lowercase()].concat()
}
