//! A user's clone, its remote, and a colleague's clone.

use std::path::{Path, PathBuf};

use ramet_test_support::{Client, Sandbox, Value, json, write_script};

pub struct Team {
    pub sandbox: Sandbox,
    pub repo: PathBuf,
    pub remote: PathBuf,
    pub colleague: PathBuf,
}

impl Team {
    pub fn new() -> Self {
        let sandbox = Sandbox::new();
        // The machine's own must never be asked.
        for tool in ["bin/gh", "bin/glab"] {
            write_script(&sandbox.dir, tool, "echo 'not logged in' >&2; exit 4");
        }
        let colleague = sandbox.repo_with("colleague", &[]);
        sandbox.git(&sandbox.dir, &["clone", "--quiet", "--bare", "colleague", "remote.git"]);
        sandbox.git(&sandbox.dir, &["clone", "--quiet", "remote.git", "shop"]);
        sandbox.git(&colleague, &["remote", "add", "origin", "../remote.git"]);
        Self { repo: sandbox.dir.join("shop"), remote: sandbox.dir.join("remote.git"), colleague, sandbox }
    }

    /// Gives the remote an ssh address, which a stand-in for ssh serves from the bare repository.
    pub fn hosted_at(mut self, url: &str) -> Self {
        let serve = format!(r#"last=${{*: -1}}; exec ${{last%% *}} '{}'"#, self.remote.display());
        let ssh = write_script(&self.sandbox.dir, "bin/ssh", &serve);
        self.sandbox.env.insert("GIT_SSH".into(), ssh.display().to_string());
        self.sandbox.env.insert("GIT_SSH_VARIANT".into(), "plink".into());
        self.git(&self.repo, &["remote", "set-url", "origin", url]);
        self
    }

    #[track_caller]
    pub fn git(&self, cwd: &Path, args: &[&str]) -> String {
        self.sandbox.git(cwd, args)
    }

    pub fn connect(&self) -> Client {
        self.sandbox.connect(&self.repo)
    }

    #[track_caller]
    pub fn tip(&self, repo: &Path, revision: &str) -> String {
        self.git(repo, &["rev-parse", revision])
    }

    /// The colleague commits on top of the remote's `onto`, and pushes that to `full_ref`.
    pub fn colleague_pushes(&self, onto: &str, full_ref: &str, files: &[(&str, &str)]) -> String {
        self.git(&self.colleague, &["fetch", "--quiet", "origin", onto]);
        self.git(&self.colleague, &["checkout", "--quiet", "--detach", "FETCH_HEAD"]);
        let commit = self.sandbox.commit(&self.colleague, files);
        self.git(&self.colleague, &["push", "--quiet", "origin", &format!("+HEAD:{full_ref}")]);
        commit
    }

    /// What a forge's merge button does.
    pub fn merge_upstream(&self, branch: &str, how: &str) {
        self.git(&self.colleague, &["fetch", "--quiet", "origin"]);
        self.git(&self.colleague, &["checkout", "--quiet", "--detach", "origin/main"]);
        self.git(&self.colleague, &["merge", "--quiet", "--no-commit", how, &format!("origin/{branch}")]);
        self.git(&self.colleague, &["commit", "--quiet", "--message", branch]);
        self.git(&self.colleague, &["push", "--quiet", "origin", "HEAD:main", &format!(":{branch}")]);
    }

    pub fn go_offline(&self) {
        std::fs::rename(&self.remote, self.remote.with_extension("away")).unwrap();
    }
}

#[track_caller]
pub fn listed(client: &Client, branch: &str) -> Value {
    let list = client.call("worktree/list", json!({}));
    list["worktrees"].as_array().unwrap().iter().find(|it| it["branch"] == branch).cloned().unwrap_or_default()
}

#[track_caller]
pub fn expect_notice(client: &Client, words: &str) {
    client.event("window/showMessage", |params| params["message"].as_str().unwrap().contains(words));
}
