//! The one place that decides between gix and the git CLI.
//!
//! gix saves a process a question, and checks files out in parallel. It is used only where it gives git's answer.
//! Whatever must run the user's hooks, sign, or reach a remote always goes through the CLI.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::Repository;
use crate::Context;

impl Repository {
    /// gix for refs and history as seen from `git_dir`, or `None` if git must do it.
    pub(crate) fn gix(&self, cx: &Context, git_dir: &Path) -> Option<gix::Repository> {
        let unsupported = ["reftable", "info/grafts"].iter().any(|name| self.common_dir.join(name).exists());
        if unsupported { None } else { self.gix_for_files(cx, git_dir) }
    }

    /// gix for objects, the index, ignore rules and attributes. Its refs are not to be used.
    pub(crate) fn gix_for_files(&self, cx: &Context, git_dir: &Path) -> Option<gix::Repository> {
        let options = options_for(cx)?;
        let gix =
            gix::open_opts(git_dir, options).inspect_err(|error| tracing::debug!(%error, "gix cannot open it")).ok()?;
        gix.config_snapshot().string("attr.tree").is_none().then_some(gix)
    }
}

/// Makes gix read the configuration that git would with the client's environment. `None` if it cannot.
fn options_for(cx: &Context) -> Option<gix::open::Options> {
    // gix takes `~` and the default ignore file from this process's environment, whatever it is told.
    static OWN_FOLDERS: LazyLock<[Option<PathBuf>; 2]> = LazyLock::new(|| user_folders(|name| std::env::var_os(name)));
    let unsupported = ["GIT_ATTR_SOURCE", "GIT_CONFIG_PARAMETERS", "GIT_NO_REPLACE_OBJECTS"];
    if user_folders(|name| cx.var(name).map(OsStr::to_owned)) != *OWN_FOLDERS
        || unsupported.iter().any(|name| cx.var(name).is_some())
    {
        return None;
    }
    let is_on = |name| {
        cx.var(name).is_some_and(|value| gix::config::Boolean::try_from(value.to_owned()).is_ok_and(|value| value.0))
    };
    let installed = cx
        .git_program()
        .ok()?
        .ancestors()
        .nth(2)
        .map(|prefix| prefix.join("etc/gitconfig"))
        .filter(|file| file.exists());
    let system =
        cx.var("GIT_CONFIG_SYSTEM").map(PathBuf::from).or(installed).unwrap_or_else(|| "/etc/gitconfig".into());
    let global = cx.var("GIT_CONFIG_GLOBAL");
    let mut permissions = gix::open::Permissions::all();
    permissions.env.git_prefix = gix::sec::Permission::Deny;
    permissions.attributes.system = !is_on("GIT_ATTR_NOSYSTEM");
    // Only the two lowest of gix's files can be named, so the system's and the user's each move down one place.
    permissions.config = gix::open::permissions::Config {
        git_binary: !is_on("GIT_CONFIG_NOSYSTEM"),
        system: global.is_some(),
        git: global.is_none(),
        user: global.is_none(),
        env: false,
        includes: true,
    };
    let options = gix::open::Options::default().permissions(permissions).git_installation_config_path(system);
    let options = options.system_config_path(global.unwrap_or_default()).config_overrides(settings_from_variables(cx)?);
    Some(options.open_path_as_is(true).with_trust(gix::sec::Trust::Full))
}

fn user_folders(var: impl Fn(&str) -> Option<OsString>) -> [Option<PathBuf>; 2] {
    let home = var("HOME").map(PathBuf::from);
    let config = var("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(home.as_ref()?.join(".config")));
    [home, config]
}

/// As `key=value`.
fn settings_from_variables(cx: &Context) -> Option<Vec<String>> {
    let text = |name: &str| cx.var(name)?.to_str();
    let identity = [("committer.name", "GIT_COMMITTER_NAME"), ("committer.email", "GIT_COMMITTER_EMAIL")];
    let mut settings: Vec<_> =
        identity.iter().filter_map(|(key, name)| Some(format!("{key}={}", text(name)?))).collect();
    // A reflog needs a name, and git makes one up too.
    settings
        .extend(["nameFallback=ramet", "emailFallback=ramet@localhost"].map(|key| format!("gitoxide.committer.{key}")));
    for number in 0..text("GIT_CONFIG_COUNT").map_or(Some(0), |count| count.parse::<u16>().ok())? {
        let key = text(&format!("GIT_CONFIG_KEY_{number}")).filter(|key| !key.to_lowercase().starts_with("include"))?;
        settings.push(format!("{key}={}", text(&format!("GIT_CONFIG_VALUE_{number}"))?));
    }
    Some(settings)
}
