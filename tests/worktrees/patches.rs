//! `ramet diff | git apply`.

use std::{
    ffi::OsStr,
    os::unix::{ffi::OsStrExt, fs::symlink},
};

use super::*;

#[track_caller]
fn assert_applies(sandbox: &Sandbox, repo: &Path, task: &Path) {
    let piped = sandbox.ramet(repo, &["diff", "task"]);
    assert!(piped.status.success() && piped.stderr.is_empty(), "{}", String::from_utf8_lossy(&piped.stderr));
    let patch = write(&sandbox.dir, "patch", piped.stdout);
    sandbox.git(repo, &["apply", "--whitespace=nowarn", patch.to_str().unwrap()]);
    assert!(files(repo) == files(task));
}

#[test]
fn a_piped_patch_gives_the_same_files_whatever_they_hold_and_however_git_is_set_up() {
    let (sandbox, repo, client) = shop();
    let old =
        [("image", "\0old"), ("dos", "a\r\n\r\nb\r\n"), ("run", "true\n"), ("becomes-a-link", "x\n"), ("gone", "\0")];
    sandbox.commit(&repo, &old);
    sandbox.commit(&repo, &[(".gitattributes", "*.md diff=loud\nlock -diff\n"), ("lock", "1\n")]);
    let task = client.create("task");
    let new: [(&str, &[u8]); 8] = [
        ("image", b"\0new\xff"),
        ("latin1", b"na\xefve\n"),
        ("dos", b"a\r\n\r\nc\r\n"),
        ("README.md", b"no line end"),
        ("lock", b"2\n"),
        ("empty", b""),
        ("a \"b\"\t\\c\né ", b"odd\n"),
        ("-- x/b y", b"\x1b[31m\n"),
    ];
    new.iter().for_each(|(name, content)| drop(write(&task, name, content)));
    // Not every disk takes such a name.
    let _ = fs::write(task.join(OsStr::from_bytes(b"caf\xe9")), "x");
    sandbox.run(&task, "chmod", &["+x", "run"]);
    ["gone", "becomes-a-link"].iter().for_each(|name| fs::remove_file(task.join(name)).unwrap());
    symlink("run", task.join("becomes-a-link")).unwrap();
    fs::rename(task.join("src/cart.txt"), task.join("src/a basket.txt")).unwrap();
    let settings = "diff.noprefix=true diff.mnemonicPrefix=true diff.context=0 diff.external=false color.ui=always \
                    diff.loud.textconv=rev diff.suppressBlankEmpty=true diff.relative=true core.abbrev=4";
    for (key, value) in settings.split(' ').filter_map(|setting| setting.split_once('=')) {
        sandbox.git(&repo, &["config", key, value]);
    }
    assert_applies(&sandbox, &repo, &task);
}

#[test]
fn a_long_patch_is_whole_and_one_that_would_lack_a_file_is_refused() {
    let (sandbox, repo, client) = shop();
    let task = client.create("task");
    for name in ["one", "two"] {
        write(&task, name, format!("{}\n", name.repeat(1000)).repeat(4400));
    }
    assert_applies(&sandbox, &repo, &task);

    fs::File::create(task.join("dump")).unwrap().set_len(60 << 20).unwrap();
    let piped = sandbox.ramet(&repo, &["diff", "task"]);
    assert!(!piped.status.success() && piped.stdout.is_empty());
    assert!(String::from_utf8_lossy(&piped.stderr).contains("dump"));
}
