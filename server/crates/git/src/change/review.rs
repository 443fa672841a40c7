//! Which new files must not be committed unless the user names them.

use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{disk, submodules};
use crate::{
    Change, Context, Error, ErrorKind, HUGE_FILE_BYTES, Repository, Result, Worktree, nul_ended, nul_fields,
    path_from_bytes,
};

/// How much of a new file is searched for secrets.
const SEARCHED_BYTES: u64 = 1 << 20;

pub const IGNORED_IN_MAIN: &str = "is ignored in the main checkout";

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"^\.env([._-].*)?$|\.env$",
        r"^id_(rsa|dsa|ecdsa|ed25519)[^.]*$",
        r"\.(key|pem|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfstate\.backup)$",
        r"^([._]netrc|\.pgpass|\.pypirc|\.htpasswd|\.git-credentials|\.dev\.vars)$",
        r"^\.?(secrets?|credentials?)(\.(json|ya?ml|toml|ini|txt|xml|properties))?$",
        r"^(client[_-]secret|service[_-]?account).*\.json$",
    ])
});

static SAMPLE_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[r"(^|[._-])(example|sample|template|dist|defaults?|schema)([._-]|$)", r"\.d\.ts$"]));

static EDITOR_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(&[r"^\.#", r"^#.*#$", r"^\..*\.sw[a-p]$"]));

static SECRET_CONTENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY",
        r"\b(AKIA|ASIA)[A-Z0-9]{16}\b",
        r"\b(gh[pousr]_|github_pat_|glpat-|npm_|xox[abprs]-|[rs]k_live_|sk-ant-|sk-proj-)[A-Za-z0-9][\w-]{5}[\w-]*\d[\w-]{12}",
        r"\bAIza[\w-]{35}",
        r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
        r"_authToken=[\w-]{8}",
    ])
});

fn pattern(alternatives: &[&str]) -> Regex {
    Regex::new(&format!("(?-u){}", alternatives.join("|"))).expect("the pattern is valid")
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Concern {
    pub path: PathBuf,
    pub reason: &'static str,
}

impl Concern {
    /// `include` names files relative to the worktree.
    pub(super) fn is_named_in(&self, include: &[PathBuf]) -> bool {
        include.iter().any(|it| it.components().filter(|part| *part != Component::CurDir).eq(self.path.components()))
    }
}

pub fn concerns<'a>(
    cx: &Context,
    repo: &Repository,
    worktree: &Worktree,
    new_files: impl Iterator<Item = &'a Change>,
) -> Result<Vec<Concern>> {
    let paths: Vec<_> = new_files.map(|change| &change.path).collect();
    let copies = copies_of_ignored_files(cx, repo, worktree, &paths)?;
    let mut concerns = Vec::new();
    for path in paths {
        let reason = if worktree.path.join(path).join(".git").exists() && !worktree.path.join(path).is_symlink() {
            let is_submodule = submodules::declared(cx, &worktree.path)?.iter().any(|(_, declared)| declared == path);
            (!is_submodule).then_some("is a nested repository")
        } else {
            reason(&worktree.path.join(path)).or(copies.contains(path).then_some(IGNORED_IN_MAIN))
        };
        concerns.extend(reason.map(|reason| Concern { path: path.clone(), reason }));
    }
    concerns.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(concerns)
}

/// `.worktreeinclude` copies what the main checkout ignores, which an older branch may not.
fn copies_of_ignored_files(
    cx: &Context,
    repo: &Repository,
    worktree: &Worktree,
    paths: &[&PathBuf],
) -> Result<Vec<PathBuf>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let worktrees = repo.worktrees(cx)?;
    let main = Worktree::main_of(&worktrees, &repo.default_branch(cx)?).filter(|main| main.path != worktree.path);
    let Some(main) = main else { return Ok(Vec::new()) };
    // Without the dot, git would take a name that starts with a colon for a pattern.
    let twins =
        paths.iter().filter(|path| disk::file_at(&main.path, path).is_some()).map(|path| Path::new(".").join(path));
    let twins = nul_ended(twins);
    if twins.is_empty() {
        return Ok(Vec::new());
    }
    let ignored = cx.read(&main.path).args(["check-ignore", "-z", "--stdin"]).input(twins).output()?.stdout;
    Ok(nul_fields(&ignored).map(|path| path_from_bytes(path.strip_prefix(b"./").unwrap_or(path))).collect())
}

pub fn refusal(concerns: &[Concern]) -> Error {
    const SHOWN: usize = 5;
    let shown: Vec<_> = concerns.iter().take(SHOWN).map(|it| format!("{} {}", it.path.display(), it.reason)).collect();
    let more = if concerns.len() > SHOWN { format!(", and {} more", concerns.len() - SHOWN) } else { String::new() };
    Error::new(
        ErrorKind::NeedsReview,
        format!("new files need a look before they are committed: {}{more}", shown.join(", ")),
    )
    .hint("Add them to .gitignore, or name them with --include to commit them.")
    .paths(concerns.iter().map(|concern| &concern.path))
}

fn reason(path: &Path) -> Option<&'static str> {
    let name = path.file_name()?.as_encoded_bytes().to_ascii_lowercase();
    if EDITOR_FILE.is_match(&name) {
        return Some("is an editor's lock or swap file");
    }
    let file = path.symlink_metadata().ok().filter(|file| file.is_file())?;
    if file.len() > HUGE_FILE_BYTES {
        return Some("is huge");
    }
    let mut start = Vec::new();
    // A file that cannot be read cannot be committed either, and git will say why.
    let _ = std::fs::File::open(path).and_then(|file| file.take(SEARCHED_BYTES).read_to_end(&mut start));
    looks_secret(&name, &start).then_some("looks like a secret")
}

fn looks_secret(name: &[u8], content: &[u8]) -> bool {
    let is_public = [&b"-----BEGIN CERTIFICATE"[..], b"-----BEGIN PUBLIC KEY"].iter().any(|it| content.starts_with(it));
    SECRET_CONTENT.is_match(content) || SECRET_NAME.is_match(name) && !SAMPLE_NAME.is_match(name) && !is_public
}

#[cfg(test)]
mod tests {
    use super::looks_secret;

    #[test]
    fn names_that_hold_secrets_are_told_from_their_samples_and_from_code() {
        let secret = [".env", ".env.production", "prod.env", "id_rsa", "id_ed25519_work", "tls.key", "secrets.yml"];
        let plain = [".env.example", "env.rs", ".envrc", "id_rsa.pub", "keys.rs", "secrets.py", "credentials.go"];
        assert_eq!(secret.map(|name| looks_secret(name.as_bytes(), b"x")), [true; 7]);
        assert_eq!(plain.map(|name| looks_secret(name.as_bytes(), b"x")), [false; 7]);
    }

    #[test]
    fn content_counts_under_any_name() {
        let key = ["-----BEGIN OPENSSH", "PRIVATE KEY-----"].join(" ");
        let token = format!("token = \"ghp_{}\"", "a1B2".repeat(9));
        assert!(looks_secret(b"notes.txt", key.as_bytes()) && looks_secret(b".env.example", token.as_bytes()));
        assert!(!looks_secret(b"ca.pem", b"-----BEGIN CERTIFICATE-----"));
        assert!(!looks_secret(b"build.js", b"process.env.npm_package_dependencies_left_pad"));
    }
}
