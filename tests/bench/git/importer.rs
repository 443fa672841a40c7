//! Made-up history, written with `git fast-import`.

use std::{
    io::{BufWriter, Write},
    path::Path,
    process::{Child, ChildStdin, Stdio},
};

use ramet_test_support::Sandbox;

pub struct Importer {
    process: Child,
    stream: BufWriter<ChildStdin>,
    time: usize,
}

/// Files come 20 to a folder.
pub fn generated_path(file: usize) -> String {
    format!("area{}/part{}/file{file}.txt", file / 400, file / 20)
}

impl Importer {
    /// The commits are a minute apart, and later than any that the repository has.
    pub fn start(sandbox: &Sandbox, repo: &Path) -> Self {
        let newest = sandbox.git(repo, &["log", "--all", "--max-count=1", "--format=%ct"]);
        let mut command = sandbox.command(repo, "git");
        let mut process = command.args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn().unwrap();
        let stream = BufWriter::new(process.stdin.take().unwrap());
        let time = newest.parse().map_or(1_600_000_000, |time: usize| time + 60);
        Self { process, stream, time }
    }

    pub fn reset(&mut self, full_ref: &str, commit: &str) {
        writeln!(self.stream, "reset {full_ref}\nfrom {commit}\n").unwrap();
    }

    /// Rewrites each file with about 4 KB.
    pub fn commit(&mut self, full_ref: &str, files: impl IntoIterator<Item = usize>) {
        let Self { stream, time, .. } = self;
        write!(stream, "commit {full_ref}\ncommitter Test <test@example.com> {time} +0000\ndata 6\nChange\n").unwrap();
        let seed = (*time - 1_600_000_000) / 60 + 31;
        for file in files {
            let line = |line| format!("let value_{line} = combine({file}, {});\n", line * seed % 9973);
            let content: String = (0..110).map(line).collect();
            write!(stream, "M 100644 inline {}\ndata {}\n{content}\n", generated_path(file), content.len()).unwrap();
        }
        *time += 60;
    }

    pub fn finish(mut self) {
        drop(self.stream);
        assert!(self.process.wait().unwrap().success());
    }
}
