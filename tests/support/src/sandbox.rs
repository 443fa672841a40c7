//! A private home, ramet folder and git configuration.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStringExt, fs::PermissionsExt},
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::{Client, process};

const GIT_CONFIG: &str = "[user]\nname = Test\nemail = test@example.com\n[gc]\nauto = 0\n[maintenance]\nauto = false\n\
                          [protocol \"file\"]\nallow = always\n[init]\ndefaultBranch = main\n";

/// The `ramet` that cargo built beside this test.
pub fn binary() -> PathBuf {
    env::current_exe().unwrap().ancestors().nth(2).unwrap().join("ramet")
}

/// For the features that the oldest git lacks. CI runs the tests on that one and on the newest.
pub fn git_is_at_least(major: u32, minor: u32) -> bool {
    let said = String::from_utf8(Command::new("git").arg("version").output().unwrap().stdout).unwrap();
    let mut numbers = said.split([' ', '.']).filter_map(|word| word.parse().ok());
    numbers.next().zip(numbers.next()).unwrap() >= (major, minor)
}

/// Dropping it ends every process that was born in it.
pub struct Sandbox {
    /// `HOME`.
    pub dir: PathBuf,
    /// The whole environment of what is started from now on.
    pub env: BTreeMap<String, String>,
    _folder: TempDir,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("ramet-test").tempdir().unwrap();
        let dir = folder.path().canonicalize().unwrap();
        write(&dir, ".gitconfig", GIT_CONFIG);
        // The sandbox's own bin comes first, for fakes and for ramet itself.
        fs::create_dir(dir.join("bin")).unwrap();
        std::os::unix::fs::symlink(binary(), dir.join("bin/ramet")).unwrap();
        let env = [
            ("PATH", format!("{}/bin:{}", dir.display(), env::var("PATH").unwrap())),
            ("HOME", dir.display().to_string()),
            ("RAMET_HOME", dir.join("ramet").display().to_string()),
            ("SHELL", "/bin/bash".into()),
            ("TERM", "xterm-256color".into()),
            ("LANG", "C.UTF-8".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        Self { env: env.map(|(name, value)| (name.into(), value)).into(), dir, _folder: folder }
    }

    pub fn ramet_home(&self) -> PathBuf {
        self.env["RAMET_HOME"].clone().into()
    }

    /// Writes the user's `config.toml`.
    pub fn configure(&self, toml: &str) {
        write(self.ramet_home(), "config.toml", toml);
    }

    pub fn command(&self, cwd: impl AsRef<Path>, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(cwd).stdin(Stdio::null());
        command
    }

    pub fn ramet(&self, cwd: impl AsRef<Path>, args: &[&str]) -> Output {
        self.command(cwd, binary()).args(args).output().unwrap()
    }

    /// Runs a program that must succeed, and returns its output without the last newline.
    #[track_caller]
    pub fn run(&self, cwd: impl AsRef<Path>, program: &str, args: &[&str]) -> String {
        let output = self.command(cwd, program).args(args).output().unwrap();
        assert!(output.status.success(), "{program} {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned()
    }

    #[track_caller]
    pub fn git(&self, cwd: impl AsRef<Path>, args: &[&str]) -> String {
        self.run(cwd, "git", args)
    }

    /// Writes and commits files, and returns the commit.
    #[track_caller]
    pub fn commit(&self, cwd: impl AsRef<Path>, files: &[(&str, &str)]) -> String {
        let cwd = cwd.as_ref();
        for (name, content) in files {
            write(cwd, name, content);
        }
        let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
        self.git(cwd, &[&["add", "--force", "--"], &names[..]].concat());
        self.git(cwd, &["commit", "--quiet", "--message", &format!("Change {}", names[0])]);
        self.git(cwd, &["rev-parse", "HEAD"])
    }

    /// A repository called `shop`, with one commit on `main`.
    pub fn repo(&self) -> PathBuf {
        self.repo_with("shop", &[])
    }

    pub fn repo_with(&self, name: &str, init_args: &[&str]) -> PathBuf {
        self.git(&self.dir, &[&["init", "--quiet"], init_args, &[name]].concat());
        let path = self.dir.join(name);
        let cart: String = (0..40).map(|line| format!("line {line}\n")).collect();
        self.commit(
            &path,
            &[("README.md", "shop\n"), (".gitignore", ".env\nnode_modules/\n"), ("src/cart.txt", &cart)],
        );
        path
    }

    /// An initialized editor that speaks ramet.
    pub fn connect(&self, root: impl AsRef<Path>) -> Client {
        let client = self.serve();
        client.initialize(Some(root.as_ref()), serde_json::json!({ "experimental": { "ramet": true } }));
        client
    }

    /// A `ramet serve` that has been sent nothing yet.
    pub fn serve(&self) -> Client {
        Client::start(self.command(&self.dir, binary()).arg("serve").stderr(Stdio::null()))
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let entry = format!("HOME={}", self.dir.display());
        // A process may fork while its siblings are being ended.
        for _ in 0..3 {
            process::with_variable(&entry).into_iter().for_each(process::kill);
        }
    }
}

pub fn write(root: impl AsRef<Path>, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = root.as_ref().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    path
}

/// Writes an executable bash script.
pub fn write_script(root: impl AsRef<Path>, name: &str, body: &str) -> PathBuf {
    let path = write(root, name, format!("#!/usr/bin/env bash\n{body}\n"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

/// Every file but git's own, with its content or link target and whether it is executable.
pub fn files(root: impl AsRef<Path>) -> BTreeMap<PathBuf, (Vec<u8>, bool)> {
    let entries = WalkDir::new(&root).into_iter().filter_entry(|entry| entry.file_name() != ".git").map(Result::unwrap);
    let describe = |entry: walkdir::DirEntry| {
        let content = match entry.path_is_symlink() {
            true => fs::read_link(entry.path()).unwrap().into_os_string().into_vec(),
            false => fs::read(entry.path()).unwrap(),
        };
        let is_executable = fs::symlink_metadata(entry.path()).unwrap().permissions().mode() & 0o100 != 0;
        (entry.path().strip_prefix(&root).unwrap().to_owned(), (content, is_executable))
    };
    entries.filter(|entry| !entry.file_type().is_dir()).map(describe).collect()
}
