//! A connection's environment. It stays in memory and is never written down.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    fmt, io,
    os::unix::ffi::OsStrExt,
    process::Stdio,
    time::Duration,
};

use ramet_git::REPOSITORY_VARIABLES;
use tokio::{io::AsyncReadExt, process::Command, time::timeout};

use crate::sys;

const LOGIN_SHELL_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Default, PartialEq)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "<{} variables>", self.0.len())
    }
}

impl FromIterator<(OsString, OsString)> for Environment {
    fn from_iter<I: IntoIterator<Item = (OsString, OsString)>>(variables: I) -> Self {
        Self(variables.into_iter().collect())
    }
}

impl Environment {
    /// This process's, as `NAME=value` entries that each end in a zero byte.
    pub fn encode_own() -> Vec<u8> {
        env::vars_os().flat_map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes(), b"\0"].concat()).collect()
    }

    pub fn decode(entries: &[u8]) -> Self {
        let variables = entries.split(|byte| *byte == 0).filter_map(|entry| {
            let (name, value) = entry.split_at(entry.iter().position(|byte| *byte == b'=')?);
            Some((OsStr::from_bytes(name).to_owned(), OsStr::from_bytes(&value[1..]).to_owned()))
        });
        Self(variables.filter(|(name, _)| !REPOSITORY_VARIABLES.iter().any(|removed| name == removed)).collect())
    }

    /// `None` also for an empty value.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    pub fn set_default(&mut self, name: &str, value: impl Into<OsString>) {
        if self.get(name).is_none() {
            self.set(name, value);
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(OsStr::new(name));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter()
    }

    /// `SHELL`, or else the one in the user's account.
    pub fn shell(&self) -> OsString {
        self.get("SHELL").map_or_else(sys::account_shell, OsStr::to_owned)
    }

    /// A program to run with exactly this environment, in a process group of its own.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.iter()).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    /// An editor that was started from a dock or over ssh has no terminal, and lacks what the user's shell sets up.
    pub fn is_bare(&self) -> bool {
        self.get("TERM").is_none_or(|terminal| terminal == "dumb")
    }

    /// Adds what the login shell sets. Variables and PATH entries that are here already come first.
    pub async fn with_login_shell(mut self) -> Self {
        let login = self.read_login_shell().await.inspect_err(|error| tracing::warn!(%error, "no login environment"));
        for (name, value) in login.unwrap_or_default().0 {
            match (name.to_str(), self.0.get_mut(&name)) {
                (Some("PATH"), Some(own)) => {
                    let known: Vec<_> = env::split_paths(own).collect();
                    for folder in env::split_paths(&value).filter(|folder| !known.contains(folder)) {
                        own.extend([OsStr::new(":"), folder.as_os_str()]);
                    }
                }
                (Some("_" | "OLDPWD" | "PWD" | "SHLVL" | "TERM"), _) | (_, Some(_)) => {}
                (_, None) => self.set(name, value),
            }
        }
        self
    }

    async fn read_login_shell(&self) -> io::Result<Self> {
        // Start-up files may print, and may leave a background process that holds the pipe open.
        const MARK: &[u8] = b"\0\0\0";
        const SCRIPT: &str = r"/usr/bin/printf '\0\0\0'; /usr/bin/env -0; /usr/bin/printf '\0\0'";
        let mut command = self.command(self.shell());
        command.args(["-l", "-i", "-c", SCRIPT]).current_dir(self.get("HOME").unwrap_or(OsStr::new("/")));
        let mut shell = sys::Group(command.stdout(Stdio::piped()).spawn()?);
        let mut stdout = shell.0.stdout.take().expect("piped").take(16 << 20);
        let read = timeout(LOGIN_SHELL_PATIENCE, async {
            let mut output = Vec::new();
            while stdout.read_buf(&mut output).await? > 0 {
                let mut marks = memchr::memmem::find_iter(&output, MARK);
                if let (Some(start), Some(end)) = (marks.next(), marks.next()) {
                    return Ok(Self::decode(&output[start..end]));
                }
            }
            Err(io::Error::other("the shell printed no environment"))
        });
        let environment = read.await??;
        // What its start-up files began, such as an ssh-agent, must outlive it.
        tokio::spawn(async move { timeout(LOGIN_SHELL_PATIENCE, shell.0.wait()).await });
        Ok(environment)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn variables_read_back_among_junk(
            variables in prop::collection::btree_map("[A-Zé_]{1,4}", "[^\0]{0,9}", 0..6),
            junk in "[^=]{0,9}",
        ) {
            let entries = variables.iter().map(|(name, value)| format!("{name}={value}\0{junk}\0GIT_DIR=/\0"));
            let decoded = Environment::decode(entries.collect::<String>().as_bytes());
            let expected: Environment = variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
            prop_assert_eq!(decoded.0, expected.0);
        }
    }
}
