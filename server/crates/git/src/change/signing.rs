//! Signed commits, without a passphrase prompt that nobody sees.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::{Context, Git, IoContext, Oid, Repository, Result, files};

const GPG_STAND_IN: &str = include_str!("gpg.sh");

pub fn is_wanted(cx: &Context, repo: &Repository) -> Result<bool> {
    Ok(repo.reader(cx)?.config_bool("commit.gpgSign")? == Some(true))
}

/// For a command that signs. `ssh-keygen` uses askpass by itself, but gpg must be made to.
pub fn with_prompt(cx: &Context, repo: &Repository, git: Git) -> Result<Git> {
    let reader = repo.reader(cx)?;
    let gpg = reader.config("gpg.openpgp.program")?.or(reader.config("gpg.program")?).unwrap_or("gpg".into());
    // Git knows how to expand `~`, and how to say that a program is missing.
    let Some(gpg) = cx.find_program(gpg, repo.command_dir()) else { return Ok(git) };
    let stand_in = repo.private_dir()?.join("gpg");
    if fs::read(&stand_in).ok().as_deref() != Some(GPG_STAND_IN.as_bytes()) {
        files::replace(&stand_in, GPG_STAND_IN.as_bytes())?;
    }
    fs::set_permissions(&stand_in, Permissions::from_mode(0o700)).at(&stand_in)?;
    Ok(git.env("RAMET_GPG", gpg).config("gpg.program", stand_in))
}

/// `git commit-tree`, which by itself ignores `commit.gpgSign`. The message goes on its stdin.
pub fn commit_tree(cx: &Context, repo: &Repository, git: Git, tree: Oid, parents: &[Oid]) -> Result<Git> {
    let git = git.args(["commit-tree", &tree.to_string()]).args(parents.iter().map(|parent| format!("-p{parent}")));
    if is_wanted(cx, repo)? { Ok(with_prompt(cx, repo, git)?.arg("-S")) } else { Ok(git) }
}
