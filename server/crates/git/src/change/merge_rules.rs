//! Git's settings for merges into one branch, which plumbing commands do not read.

use crate::{BranchName, Context, Error, ErrorKind, Oid, Reader, Repository, Result};

/// How many subjects `merge.log = true` lists.
const USUAL_LOG_LENGTH: usize = 20;

pub struct MergeRules<'a> {
    cx: &'a Context,
    repo: &'a Repository,
    reader: &'a Reader<'a>,
    into: &'a BranchName,
    /// `branch.NAME.mergeOptions`, which overrides the general settings.
    options: String,
}

impl<'a> MergeRules<'a> {
    pub fn of(cx: &'a Context, repo: &'a Repository, reader: &'a Reader<'a>, into: &'a BranchName) -> Result<Self> {
        let options = reader.config(&format!("branch.{into}.mergeOptions"))?.unwrap_or_default();
        Ok(Self { cx, repo, reader, into, options })
    }

    /// The last of the options that has one of these names.
    fn option(&self, names: &[&str]) -> Option<&str> {
        self.options.split_whitespace().rfind(|option| names.iter().any(|&name| option.split('=').next() == Some(name)))
    }

    /// Refuses an unsigned or untrusted commit, if git is set to. Like git, it looks at that commit alone.
    pub fn verify(&self, theirs: Oid, name: &str) -> Result<()> {
        let is_wanted = match self.option(&["--verify-signatures", "--no-verify-signatures"]) {
            Some(option) => option == "--verify-signatures",
            None => self.reader.config_bool("merge.verifySignatures")? == Some(true),
        };
        if !is_wanted {
            return Ok(());
        }
        let level = self.reader.config("gpg.minTrustLevel")?.unwrap_or("marginal".into());
        let git = self.cx.read(self.repo.command_dir()).config("gpg.minTrustLevel", level);
        let output = git.args(["verify-commit", &theirs.to_string()]).output()?;
        if output.success() {
            return Ok(());
        }
        let cause =
            format!("git is set to verify what is merged, and the last commit of {name} has no trusted signature");
        Err(Error::new(ErrorKind::Git, format!("{cause}\n{}", output.stderr).trim_end())
            .hint("Have it signed by a key that you trust. With commit.gpgSign, ramet signs its own commits."))
    }

    /// Whether `git merge` would fast-forward, given whether it `can`. The user may have ruled either out.
    pub fn fast_forwards(&self, can: bool) -> Result<bool> {
        let rule = match self.option(&["--ff", "--no-ff", "--ff-only"]) {
            Some(option) => option,
            None if self.reader.config("merge.ff")?.as_deref() == Some("only") => "--ff-only",
            None if self.reader.config_bool("merge.ff")? == Some(false) => "--no-ff",
            None => "--ff",
        };
        if rule == "--ff-only" && !can {
            let cause = format!("git is set to only fast-forward {}, which has moved on", self.into);
            return Err(Error::new(ErrorKind::Git, cause).hint("Merge with the rebase strategy, or sync first."));
        }
        Ok(can && rule != "--no-ff")
    }

    /// Git's own words for the commit that merges `theirs`, which is the `kind` of thing called `name`.
    pub fn message(&self, kind: &str, name: &str, ours: Oid, theirs: Oid) -> Result<String> {
        let mut message = format!("Merge {kind} '{name}'");
        if !["main", "master"].contains(&self.into.as_str()) {
            message += &format!(" into {}", self.into);
        }
        let limit = self.log_length()?;
        if limit > 0 {
            let log = self.cx.read(self.repo.command_dir()).args(["log", "--no-show-signature", "--no-merges"]);
            let subjects =
                log.args(["--format=  %s", "--encoding=UTF-8", &format!("{ours}..{theirs}"), "--"]).line()?;
            let mut lines: Vec<_> = subjects.lines().collect();
            message += &format!("\n\n* {name}:");
            if lines.len() > limit {
                message += &format!(" ({} commits)", lines.len());
                lines.splice(limit.., ["  ..."]);
            }
            message += &format!("\n{}", lines.join("\n"));
        }
        Ok(message)
    }

    fn log_length(&self) -> Result<usize> {
        let option = self.option(&["--log", "--no-log"]);
        let value = match option {
            Some(option) => option.split_once('=').map(|(_, length)| length.to_owned()),
            None => self.reader.config("merge.log")?,
        };
        Ok(match (value.and_then(|value| value.parse().ok()), option) {
            (Some(length), _) => length,
            (None, Some("--log")) => USUAL_LOG_LENGTH,
            (None, None) if self.reader.config_bool("merge.log")? == Some(true) => USUAL_LOG_LENGTH,
            (None, _) => 0,
        })
    }
}
