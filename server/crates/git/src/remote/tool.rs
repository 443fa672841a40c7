//! The programs that speak to a forge for the user: `gh`, `glab`, or a command of their own.

use std::path::Path;

use serde::Deserialize;

use super::fetch::with_patience;
use super::forge::{Brand, web_links};
use super::{Forge, Proposal, PullRequest, PullRequestState};
use crate::{BranchName, Context, Error, ErrorKind, Git, Result};

const GH_FIELDS: &str = "--json=number,url,state,isDraft,headRefOid,baseRefName,isCrossRepository,headRepositoryOwner";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Gh,
    Glab,
}

/// A pull request as either tool prints it: `gh`'s names, with `glab`'s as aliases.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Listed {
    #[serde(alias = "iid")]
    number: Option<u64>,
    #[serde(alias = "web_url")]
    url: String,
    state: String,
    #[serde(alias = "draft")]
    is_draft: bool,
    #[serde(alias = "sha")]
    head_ref_oid: Option<String>,
    #[serde(alias = "target_branch")]
    base_ref_name: Option<String>,
    is_cross_repository: bool,
    head_repository_owner: Option<Owner>,
    #[serde(rename = "source_project_id")]
    source_project: Option<u64>,
    #[serde(rename = "target_project_id")]
    target_project: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Owner {
    login: String,
}

impl Listed {
    /// Anybody's fork may have a branch of the same name.
    fn comes_from(&self, forge: &Forge) -> bool {
        let is_from_a_fork = self.is_cross_repository || self.source_project != self.target_project;
        match (&self.head_repository_owner, &forge.site) {
            _ if !forge.has_relatives && !is_from_a_fork => true,
            (Some(owner), Some(site)) => owner.login.eq_ignore_ascii_case(site.owner()),
            _ => forge.has_relatives,
        }
    }

    fn into_pull_request(self) -> Option<PullRequest> {
        let state = match self.state.to_lowercase().as_str() {
            "merged" => PullRequestState::Merged,
            "closed" => PullRequestState::Closed,
            _ if self.is_draft => PullRequestState::Draft,
            _ => PullRequestState::Open,
        };
        let head = self.head_ref_oid.and_then(|id| id.parse().ok());
        let base = self.base_ref_name.and_then(|name| BranchName::new(name).ok());
        Some(PullRequest { url: web_links(self.url.lines()).next()?, number: self.number, state, head, base })
    }
}

impl Forge {
    /// The installed tools that may know this forge. On a host that they do not know, both say so and stop.
    pub fn tools(&self, cx: &Context) -> Result<Vec<Tool>> {
        let (fitting, missing): (&[Tool], _) = match self.brand() {
            Some(Brand::GitHub) => (&[Tool::Gh], "gh is not installed"),
            Some(Brand::GitLab) => (&[Tool::Glab], "glab is not installed"),
            Some(_) => (&[], "gh and glab do not know this forge, and publish.command is not set"),
            None => (&[Tool::Gh, Tool::Glab], "neither gh nor glab is installed, and publish.command is not set"),
        };
        let is_installed = |tool: &Tool| cx.find_program(tool.program(), Path::new("/")).is_some();
        let tools: Vec<_> = fitting.iter().copied().filter(is_installed).collect();
        if tools.is_empty() { Err(Error::new(ErrorKind::SpawnFailed, missing)) } else { Ok(tools) }
    }
}

impl Tool {
    fn program(self) -> &'static str {
        match self {
            Self::Gh => "gh",
            Self::Glab => "glab",
        }
    }

    fn command(self, cx: &Context, dir: &Path, verb: &str) -> Git {
        // Either would put colours into the JSON if the user's environment forces them.
        let command = cx.program(self.program(), dir).env("NO_COLOR", "1").env("CLICOLOR_FORCE", "0");
        match self {
            Self::Gh => command.env("GH_PROMPT_DISABLED", "1").env("GH_FORCE_TTY", "").args(["pr", verb]),
            Self::Glab => command.env("GLAB_CHECK_UPDATE", "false").args(["mr", verb]),
        }
    }

    fn query<T: for<'a> Deserialize<'a>>(self, cx: &Context, dir: &Path, verb: &str, args: &[&str]) -> Result<T> {
        let as_json = if self == Self::Gh { GH_FIELDS } else { "--output=json" };
        let printed = with_patience(cx, |cx| self.command(cx, dir, verb).args(args).arg(as_json).run())?;
        serde_json::from_slice(&printed).map_err(|cause| {
            Error::new(ErrorKind::Git, format!("cannot read what {} printed: {cause}", self.program()))
        })
    }

    /// The pull requests that were made from a branch, newest first.
    pub fn list(self, cx: &Context, dir: &Path, forge: &Forge, branch: &BranchName) -> Result<Vec<PullRequest>> {
        let filter: &[&str] = match self {
            Self::Gh => &["--head", branch.as_str(), "--state", "all"],
            Self::Glab => &["--source-branch", branch.as_str(), "--all"],
        };
        let listed: Vec<Listed> = self.query(cx, dir, "list", filter)?;
        Ok(listed.into_iter().filter(|listed| listed.comes_from(forge)).filter_map(Listed::into_pull_request).collect())
    }

    pub fn view(self, cx: &Context, dir: &Path, number: u64) -> Result<Option<PullRequest>> {
        Ok(self.query::<Listed>(cx, dir, "view", &[&number.to_string()])?.into_pull_request())
    }

    /// Given a title and a body, neither tool prompts or pushes.
    pub fn create(self, cx: &Context, dir: &Path, forge: &Forge, proposal: &Proposal) -> Result<PullRequest> {
        let Proposal { source, base, title, body, draft } = proposal;
        let (branch, fork) = (source.branch.as_str(), forge.site.as_ref().filter(|_| forge.has_relatives));
        let command = self.command(cx, dir, "create").args(["--title", title]).args(draft.then_some("--draft"));
        let base = |flag| base.iter().flat_map(move |base| [flag, base.as_str()]);
        let command = match self {
            Self::Gh => {
                let head = fork.map_or(branch.to_owned(), |site| format!("{}:{branch}", site.owner()));
                command.args(["--body", body, "--head", &head]).args(base("--base"))
            }
            Self::Glab => {
                // A description of just a dash would open an editor.
                let description = if body == "-" { "" } else { body };
                let command = command.args(["--description", description, "--source-branch", branch, "--yes"]);
                command.args(base("--target-branch")).args(fork.iter().flat_map(|site| ["--head", &site.project]))
            }
        };
        proposal.opened_by(command)
    }
}

impl Proposal {
    /// Runs the user's own command, which opens the pull request or finds it, and prints its address.
    pub fn open_with(&self, cx: &Context, dir: &Path, program: &str, args: &[String]) -> Result<PullRequest> {
        let variables = [
            ("RAMET_REMOTE", self.source.remote.as_str()),
            ("RAMET_BRANCH", self.source.branch.as_str()),
            ("RAMET_BASE", self.base.as_ref().map_or("", BranchName::as_str)),
            ("RAMET_TITLE", &self.title),
            ("RAMET_BODY", &self.body),
            ("RAMET_DRAFT", if self.draft { "1" } else { "" }),
        ];
        let command = cx.program(program, dir).args(args);
        self.opened_by(variables.into_iter().fold(command, |command, (name, value)| command.env(name, value)))
    }

    fn opened_by(&self, command: Git) -> Result<PullRequest> {
        let output = command.output()?;
        let url = if output.success() {
            let silent = || Error::new(ErrorKind::Git, "the command that opens it printed no web address");
            web_links(String::from_utf8_lossy(&output.stdout).lines()).last().ok_or_else(silent)?
        } else {
            // gh names the open one if somebody was quicker.
            let existing =
                output.stderr.split_once("already exists:").and_then(|(_, rest)| web_links(rest.lines()).next());
            existing.ok_or_else(|| output.error())?
        };
        let number = url.rsplit('/').next().and_then(|last| last.parse().ok());
        let state = if self.draft { PullRequestState::Draft } else { PullRequestState::Open };
        Ok(PullRequest { url, number, state, head: None, base: self.base.clone() })
    }
}
