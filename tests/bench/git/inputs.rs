//! The repositories that are measured. Each is built once, bare and packed, and cloned for a run.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use ramet_test_support::Sandbox;

use super::Importer;

pub struct Input {
    pub name: &'static str,
    pub title: &'static str,
    build: fn(&Sandbox, &Path) -> Option<()>,
}

pub const INPUTS: [Input; 4] = [
    Input { name: "500", title: "500 files", build: |sandbox, bare| generate(sandbox, bare, 500, 20) },
    Input { name: "20000", title: "20,000 files", build: |sandbox, bare| generate(sandbox, bare, 20_000, 20) },
    Input {
        name: "history",
        title: "2,000 files, 100,000 commits",
        build: |sandbox, bare| generate(sandbox, bare, 2_000, 100_000),
    },
    Input { name: "linux", title: "Linux", build: import_linux },
];

impl Input {
    /// `None` if its source is not on this machine.
    pub fn bare_repository(&self, sandbox: &Sandbox) -> Option<PathBuf> {
        let folder = PathBuf::from(env::var_os("RAMET_BENCH_INPUTS").expect("start this with tests/bench/run"));
        let (finished, draft) = (folder.join(self.name), folder.join("draft"));
        if !finished.exists() {
            let _ = fs::remove_dir_all(&draft);
            fs::create_dir_all(&draft).unwrap();
            sandbox.git(&draft, &["init", "--quiet", "--bare"]);
            (self.build)(sandbox, &draft)?;
            // A clone from a server has no commit-graph either.
            sandbox.git(&draft, &["-c", "pack.window=0", "-c", "gc.writeCommitGraph=false", "gc", "--quiet"]);
            fs::rename(&draft, &finished).unwrap();
        }
        Some(finished)
    }
}

/// Each commit after the first rewrites one file.
fn generate(sandbox: &Sandbox, bare: &Path, files: usize, commits: usize) -> Option<()> {
    let mut importer = Importer::start(sandbox, bare);
    importer.commit("refs/heads/main", 0..files);
    (1..commits).for_each(|commit| importer.commit("refs/heads/main", [commit * 7 % files]));
    importer.finish();
    Some(())
}

/// From Debian's `linux-source` package, or the archive that `LINUX_SOURCE` names.
fn import_linux(sandbox: &Sandbox, bare: &Path) -> Option<()> {
    let archive = env::var("LINUX_SOURCE").unwrap_or_else(|_| "/usr/src/linux-source-6.1.tar.xz".into());
    fs::metadata(&archive).ok()?;
    let tree = tempfile::tempdir().unwrap();
    sandbox.run(tree.path(), "tar", &["xf", &archive, "--strip-components=1"]);
    // Debian's copy ignores everything at the top, new files included.
    let ignored = fs::read_to_string(tree.path().join(".gitignore")).unwrap();
    fs::write(tree.path().join(".gitignore"), ignored.replace("\n/*\n", "\n")).unwrap();
    let git = ["--git-dir", bare.to_str().unwrap(), "--work-tree", ".", "-c", "core.bigFileThreshold=0"];
    sandbox.git(tree.path(), &[&git[..], &["add", "--all", "--force"]].concat());
    sandbox.git(tree.path(), &[&git[..], &["commit", "--quiet", "--message", "Linux"]].concat());
    Some(())
}
