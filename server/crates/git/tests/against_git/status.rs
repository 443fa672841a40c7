use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use proptest::prelude::*;
use proptest::sample::select;

use super::*;

const NAMES: &[&str] = &["a", "a.b", "a/b", "a/b/c", "a-b", "d/e.log", "d/f", "d", "new/x/y", "new", "é ✓", "out/o"];
const TEXTS: &[&str] = &["one\n", "two\n", "one\r\n", ""];

#[derive(Clone, Debug)]
enum Step {
    Write(&'static str, &'static str),
    Overwrite(&'static str, &'static str),
    Remove(&'static str),
    Link(&'static str, &'static str),
    Move(&'static str, &'static str),
    MakeExecutable(&'static str),
    Git(&'static [&'static str], &'static str),
}

fn step() -> impl Strategy<Value = Step> {
    let name = || select(NAMES);
    let commands: &[&[&str]] = &[
        &["add"],
        &["add", "-f"],
        &["add", "-N"],
        &["rm", "-r", "--cached"],
        &["commit", "-m", "More"],
        &["reset", "-q", "--"],
        &["checkout", "-q", "HEAD", "--"],
        &["update-ref", "HEAD", "HEAD~", "-m"],
        &["commit", "-am"],
        &["update-index", "--assume-unchanged"],
        &["init", "-q", "--template="],
    ];
    let rules = select(&["*.log\n", "new/\n", "*\n!f\n", "b\n", ""][..]);
    prop_oneof![
        4 => (name(), select(TEXTS)).prop_map(|(name, text)| Step::Write(name, text)),
        3 => (name(), select(TEXTS)).prop_map(|(name, text)| Step::Overwrite(name, text)),
        2 => (select(&[".gitignore", "d/.gitignore", ".git/info/exclude"][..]), rules).prop_map(|(name, text)| Step::Write(name, text)),
        1 => Just(Step::Write(".gitattributes", "* text=auto\n")),
        2 => name().prop_map(Step::Remove),
        1 => (name(), select(&["nowhere", "."][..])).prop_map(|(name, target)| Step::Link(name, target)),
        2 => (name(), name()).prop_map(|(from, to)| Step::Move(from, to)),
        1 => name().prop_map(Step::MakeExecutable),
        5 => (select(commands), name()).prop_map(|(command, name)| Step::Git(command, name)),
    ]
}

/// Many steps make no sense where they fall, and fail.
fn take(root: &Path, step: &Step) {
    match *step {
        Step::Write(name, text) => write(root, name, text),
        Step::Overwrite(name, text) => drop(fs::write(root.join(name), text)),
        Step::Remove(name) => drop(make_room(root, name)),
        Step::Link(name, target) => drop(symlink(target, make_room(root, name))),
        Step::Move(from, to) => drop(fs::rename(root.join(from), root.join(to))),
        Step::MakeExecutable(name) => drop(fs::set_permissions(root.join(name), fs::Permissions::from_mode(0o755))),
        Step::Git(command, name) => drop(CX.git(root).args(command).arg(name).output()),
    }
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn status_and_snapshots_are_gits(bursts in prop::collection::vec(prop::collection::vec(step(), 1..4), 1..7)) {
        let files = [("a/b/c", "one\n"), ("a.b", "one\n"), ("d/f", "one\n"), ("d/e.log", "two\n"), (".gitignore", "out/\n")];
        let Fixture { root, repo, monitor, .. } = &Fixture::new(&files);
        let by_git = Monitor::start(repo.clone(), Arc::new(Nobody));
        for burst in bursts {
            burst.iter().for_each(|step| take(root, step));
            let worktree = repo.worktrees(&CX).unwrap().remove(0);
            let unwatched = || Monitor::start(repo.clone(), Arc::new(Nobody));
            let expected = unwatched().status(&without_gix(), &worktree).unwrap();
            let fresh = unwatched().status(&CX, &worktree).unwrap();
            prop_assert_eq!(&fresh.changes, &expected.changes);
            let is_kept = |path: &PathBuf| fresh.ignored.iter().any(|ignored| path.starts_with(ignored));
            prop_assert!(expected.ignored.iter().all(is_kept), "{:?} lacks some of {:?}", fresh.ignored, expected.ignored);
            prop_assert_eq!(&monitor.status(&CX, &worktree).unwrap(), &fresh);
            prop_assert_eq!(&repo.status(&CX, &worktree).unwrap().changes, &expected.changes);
            prop_assert_eq!(&by_git.status(&without_gix(), &worktree).unwrap().changes, &expected.changes);
            let snapshot = repo.snapshot(&without_gix(), &worktree).unwrap();
            prop_assert_eq!(monitor.snapshot(&CX, &worktree).unwrap(), snapshot);
        }
    }
}

#[test]
fn a_snapshot_is_what_committing_everything_gives_and_leaves_no_trace() {
    let fixture = Fixture::new(&[("kept", "one\n"), ("gone", "two\n"), (".gitignore", ".env\n")]);
    let root = &fixture.root;
    for (name, text) in [("kept", "staged\n"), ("new/file", "secret plan\n"), (".env", "KEY=1\n")] {
        write(root, name, text);
    }
    git(root, &["add", "kept"]);
    write(root, "kept", "unstaged\n");
    fs::remove_file(root.join("gone")).unwrap();
    fs::File::create(root.join("huge")).unwrap().set_len(ramet_git::HUGE_FILE_BYTES + 1).unwrap();
    let index = fs::read(root.join(".git/index")).unwrap();

    let snapshot = fixture.repo.snapshot(&CX, &fixture.main()).unwrap();
    assert_eq!(fixture.repo.snapshot(&without_gix(), &fixture.main()).unwrap(), snapshot);
    assert_eq!(snapshot.skipped, [Path::new("huge")]);
    assert_eq!(fs::read(root.join(".git/index")).unwrap(), index);
    assert!(!CX.git(root).args(["cat-file", "-e", &snapshot.tree.to_string()]).test().unwrap());

    git(root, &["add", "-A", "--", ":!huge"]);
    assert_eq!(git(root, &["write-tree"]), snapshot.tree.to_string());
}

#[test]
fn branch_names_follow_gits_rules() {
    LazyLock::force(&CX);
    let names = "a a/b a//b a/ /a .a a/.b a. a..b a.lock a.lock/b a@{b a@b é a~ a^ a: a? a* a[ a\\b a\x7f -a HEAD a/HEAD $(x) a;b";
    for name in names.split(' ').chain(["", "a b"]) {
        let is_valid = CX.git("/").args(["check-ref-format", "--branch", name]).output().unwrap().success();
        assert_eq!(BranchName::new(name).is_ok(), is_valid, "{name:?}");
    }
}
