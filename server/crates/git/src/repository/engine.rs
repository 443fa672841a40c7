//! The one place that decides between gix and the git CLI.
//!
//! gix saves a process a question, and checks files out in parallel. It is used only where it gives git's answer.
//! Whatever must run the user's hooks, sign, or reach a remote always goes through the CLI.

use std::ffi::OsStr;
use std::path::Path;

use super::Repository;
use crate::Context;
use crate::context::REPOSITORY_VARIABLES;

impl Repository {
    /// gix for reading refs, objects and configuration as seen from `git_dir`, or `None` if git must do it.
    pub(crate) fn gix(&self, cx: &Context, git_dir: &Path) -> Option<gix::Repository> {
        let unsupported = ["reftable", "info/grafts"].iter().any(|name| self.common_dir.join(name).exists());
        if unsupported || !sees_the_same_config(cx) {
            return None;
        }
        let options = gix::open::Options::default().open_path_as_is(true).with_trust(gix::sec::Trust::Full);
        gix::open_opts(git_dir, options).inspect_err(|error| tracing::debug!(%error, "gix cannot open it")).ok()
    }
}

/// gix finds the user's configuration through this process's environment, and git through the client's.
fn sees_the_same_config(cx: &Context) -> bool {
    let selects_config = |name: &OsStr| {
        let name = name.to_str().unwrap_or_default();
        ["HOME", "XDG_CONFIG_HOME", "GIT_ATTR_NOSYSTEM", "GIT_NO_REPLACE_OBJECTS"].contains(&name)
            || name.starts_with("GIT_CONFIG")
            || REPOSITORY_VARIABLES.contains(&name)
    };
    let mut own: Vec<_> = std::env::vars_os().filter(|(name, _)| selects_config(name)).collect();
    own.sort();
    let own = own.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()));
    own.eq(cx.vars().filter(|(name, _)| selects_config(name))) && cx.var("GIT_CONFIG_PARAMETERS").is_none()
}
