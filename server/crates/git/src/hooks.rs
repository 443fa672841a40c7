//! The user's git hooks, from files and from settings, as they apply in one worktree.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::{Config, Context, Git, Location, Repository, Result, Worktree, path_from_bytes};

pub struct Hooks {
    cx: Context,
    worktree: PathBuf,
    config: Config,
    /// `None` if no hook may run.
    dir: Option<PathBuf>,
    /// Git would look elsewhere, so it must be told.
    is_overridden: bool,
}

impl Hooks {
    pub fn of(cx: &Context, repo: &Repository, worktree: &Worktree) -> Result<Self> {
        let hooks = Self::set_by(cx, repo, worktree, Config::of(cx, repo, worktree)?, &Location::of(worktree))?;
        Ok(Self { is_overridden: hooks.is_overridden && !hooks.is_gits_choice(repo), ..hooks })
    }

    /// Those of `config`, the settings at `source`, to be run in `worktree`.
    pub fn set_by(
        cx: &Context,
        repo: &Repository,
        worktree: &Worktree,
        config: Config,
        source: &Location,
    ) -> Result<Self> {
        let hooks = |dir| Self {
            cx: cx.clone(),
            worktree: worktree.path.to_path_buf(),
            dir,
            is_overridden: true,
            config: config.clone(),
        };
        if worktree.is_untrusted() {
            return Ok(hooks(None));
        }
        let configured = hooks_path(cx, repo, &config, source)?;
        let own = worktree.path.join(&configured);
        // Husky names an ignored folder. A new worktree lacks it, and git would skip the hooks there in silence.
        let borrowed = if configured.is_relative() && !own.is_dir() {
            let trusted = repo.worktrees(cx)?.into_iter().filter(|other| !other.is_untrusted());
            trusted.map(|other| other.path.join(&configured)).find(|dir| dir.is_dir())
        } else {
            None
        };
        Ok(hooks(Some(borrowed.unwrap_or(own))))
    }

    fn is_gits_choice(&self, repo: &Repository) -> bool {
        let usual = || repo.common_dir().join("hooks");
        let choice =
            self.config.get("core.hooksPath").map_or_else(usual, |path| self.worktree.join(path_from_bytes(path)));
        self.dir == Some(choice)
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        self.dir.as_ref().is_some_and(|dir| names.iter().any(|name| exists(&self.config, dir, name)))
    }

    /// The hook's program in the folder of hooks, if there is one.
    pub fn file(&self, name: &str) -> Option<PathBuf> {
        Some(self.dir.as_ref()?.join(name)).filter(|file| is_program(file))
    }

    /// The same hooks in the same folder, but with another HEAD and index.
    pub fn with_git_dir(self, git_dir: &Path, index: &Path) -> Self {
        Self { is_overridden: true, ..self.with_var("GIT_DIR", git_dir).with_var("GIT_INDEX_FILE", index) }
    }

    pub fn with_var(self, name: &str, value: impl Into<std::ffi::OsString>) -> Self {
        Self { cx: self.cx.with_var(name, value), ..self }
    }

    /// Git in the worktree, with these hooks.
    pub fn git(&self) -> Git {
        let git = self.cx.git(&self.worktree);
        match &self.dir {
            Some(dir) if self.is_overridden => self.config.impose(&["hook."], git).config("core.hooksPath", dir),
            _ => git,
        }
    }
}

/// The folder of hooks, which may be relative to a worktree.
pub fn hooks_path(cx: &Context, repo: &Repository, config: &Config, source: &Location) -> Result<PathBuf> {
    match config.get("core.hooksPath") {
        None => Ok(repo.common_dir().join("hooks")),
        // `~`, `%(prefix)` and `:(optional)` are for git to expand.
        Some(path) if path.first().is_none_or(|start| b"~%:".contains(start)) => {
            let path = cx.read(source).args(["rev-parse", "--git-path", "hooks"]).run()?;
            Ok(path_from_bytes(path.strip_suffix(b"\n").unwrap_or(&path)))
        }
        Some(path) => Ok(path_from_bytes(path)),
    }
}

/// False only if git surely has no such hook. Whether one in the settings is enabled is for git to say.
pub fn exists(config: &Config, dir: &Path, name: &str) -> bool {
    configured(config).any(|(_, event)| event == name.as_bytes()) || is_program(&dir.join(name))
}

/// The name and event of each `hook.NAME.event`, which git reads since 2.54.
fn configured(config: &Config) -> impl Iterator<Item = (&str, &[u8])> {
    config.entries().filter_map(|(key, event)| Some((key.strip_prefix("hook.")?.strip_suffix(".event")?, &**event)))
}

fn is_program(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

impl Git {
    /// `config` is the settings that the command will find.
    pub(crate) fn without_hooks(self, config: &Config) -> Self {
        let git = self.config("core.hooksPath", "/dev/null");
        configured(config).fold(git, |git, (name, _)| git.config(&format!("hook.{name}.enabled"), "false"))
    }

    /// For a command that could run only the hook `event`, on something that is ramet's own, such as a scratch index.
    pub(crate) fn without_hook(self, event: &str) -> Self {
        self.config("core.hooksPath", "/dev/null").config(&format!("hook.{event}.enabled"), "false")
    }
}
