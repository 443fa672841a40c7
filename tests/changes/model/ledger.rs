//! Every line that was written or committed, and where it must still be. Each line is unlike any other.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use ramet_test_support::{Sandbox, files};

type Lines = BTreeSet<String>;

#[derive(Default)]
pub struct Ledger {
    pub written: Lines,
    /// By the branch that they were committed on.
    pub committed: BTreeMap<String, Lines>,
}

fn lines_in(folder: &Path) -> Lines {
    let texts = files(folder).into_values().map(|(content, _)| String::from_utf8(content).unwrap());
    texts.flat_map(|text| text.lines().map(str::to_owned).collect::<Vec<_>>()).collect()
}

pub fn lines_on(sandbox: &Sandbox, main: &Path, branch: &str) -> Lines {
    sandbox.git(main, &["grep", "-h", "", branch, "--"]).lines().map(Into::into).collect()
}

impl Ledger {
    /// `trashed` are the folders of the trash entries that say that they hold an only copy.
    #[track_caller]
    pub fn check(&self, sandbox: &Sandbox, main: &Path, trashed: &[PathBuf]) {
        let listing = sandbox.git(main, &["worktree", "list", "--porcelain"]);
        let worktrees: Vec<_> = listing.lines().filter_map(|line| line.strip_prefix("worktree ")).collect();
        let branches = sandbox.git(main, &["branch", "--format=%(refname:short)"]);
        let tips: BTreeMap<_, _> = branches.lines().map(|branch| (branch, lines_on(sandbox, main, branch))).collect();
        let mut present: Lines = tips.values().flatten().cloned().collect();
        present.extend(worktrees.iter().map(Path::new).chain(trashed.iter().map(PathBuf::as_path)).flat_map(lines_in));
        let lost: Vec<_> = self.written.difference(&present).collect();
        if let Some(line) = lost.first() {
            let log = ["log", "--reflog", "--format=%h %p %ct %s", "--name-status", "-m", "--first-parent", "-S", line];
            let copies = sandbox.command(&sandbox.dir, "grep").args(["-rlxF", line, "."]).output().unwrap().stdout;
            panic!("these lines are nowhere: {lost:?}\n{}\n{}", sandbox.git(main, &log), copies.escape_ascii());
        }

        for (branch, lines) in &self.committed {
            let lost: Vec<_> = lines.difference(tips.get(branch.as_str()).unwrap_or(&present)).collect();
            assert!(lost.is_empty(), "these lines were committed on {branch}, which lacks them: {lost:?}");
        }
        // Lines are only ever added, so a commit there must not take one out.
        for (worktree, side) in worktrees.iter().flat_map(|worktree| [(worktree, "HEAD"), (worktree, "--cached")]) {
            let diff = sandbox.git(worktree, &["--no-optional-locks", "diff", "--no-renames", side]);
            let marked = |mark| diff.lines().filter_map(move |line| line.strip_prefix(mark)).collect::<BTreeSet<_>>();
            assert!(
                !marked('-').difference(&marked('+')).any(|line| !line.starts_with("--")),
                "{worktree} is behind its branch:\n{diff}"
            );
        }
    }
}
