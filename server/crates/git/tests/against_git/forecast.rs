use std::collections::BTreeSet;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use proptest::prelude::*;
use proptest::sample::select;

use super::*;

const NAMES: &[&str] = &["a", "b", "d/c", "d/new", "d", "e/c", "new"];

#[derive(Clone, Debug)]
enum Step {
    /// Replaces some lines of a file, which it makes if need be, with others.
    Splice(&'static str, usize, usize, &'static [&'static str]),
    Remove(&'static str),
    MakeExecutable(&'static str),
    Move(&'static str, &'static str),
    Commit,
}

fn step() -> impl Strategy<Value = Step> {
    let lines: &[&[&str]] = &[&[], &["x"], &["y"], &["x", "z"], &["z", "x"], &["\0"]];
    let name = || prop_oneof![2 => Just("a"), 1 => select(NAMES)];
    prop_oneof![
        8 => (name(), 0..10usize, 0..2usize, select(lines)).prop_map(|(name, at, count, lines)| Step::Splice(name, at, count, lines)),
        2 => name().prop_map(Step::Remove),
        1 => name().prop_map(Step::MakeExecutable),
        2 => (select(NAMES), select(&["e", "new", "d/new"][..])).prop_map(|(from, to)| Step::Move(from, to)),
        1 => Just(Step::Commit),
    ]
}

const FILES: [&str; 6] = ["a", "d/b", "d/c", "d/sub/e", "d.txt", "f/g"];

/// Steps that change the shape of the tree.
fn moves() -> impl Strategy<Value = Vec<Step>> {
    let name =
        || select([&FILES[..], &["d", "d/sub", "f", "d/new", "d/sub/new", "f/new", "h", "h/one", "h/two"]].concat());
    let step = prop_oneof![
        name().prop_map(|name| Step::Splice(name, 0, 0, &["x"])),
        name().prop_map(Step::Remove),
        (name(), name()).prop_map(|(from, to)| Step::Move(from, to)),
    ];
    prop::collection::vec(step, 1..4)
}

fn take(root: &Path, step: &Step) {
    match *step {
        Step::Splice(name, at, count, new) => {
            let text = std::fs::read_to_string(root.join(name)).unwrap_or_default();
            let mut lines: Vec<_> = text.lines().collect();
            lines.splice(at.min(lines.len())..(at + count).min(lines.len()), new.iter().copied());
            write(root, name, &lines.iter().map(|line| format!("{line}\n")).collect::<String>());
        }
        Step::Remove(name) => drop(make_room(root, name)),
        Step::MakeExecutable(name) => drop(std::fs::set_permissions(root.join(name), Permissions::from_mode(0o755))),
        Step::Move(from, to) => drop(std::fs::rename(root.join(from), root.join(to))),
        Step::Commit => {
            git(root, &["add", "-A"]);
            git(root, &["commit", "-qm", "More", "--allow-empty"]);
        }
    }
}

/// Git names a file that is in a folder's way `NAME~COMMIT`.
fn unlabelled(path: &Path) -> PathBuf {
    path.to_str().unwrap().split('~').next().unwrap().into()
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn the_forecast_is_what_git_would_merge(rounds in prop::collection::vec([step(), step(), step(), step()], 1..6)) {
        let text = |name: &str| (0..9).map(|line| format!("{name} {line}\n")).collect::<String>();
        let fixture = Fixture::new(&[("a", &text("a")), ("b", &text("b")), ("d/c", &text("c"))]);
        let paths = ["a", "b", "c", "d"].map(|branch| fixture.create(branch).path);
        for steps in rounds {
            paths.iter().zip(&steps).for_each(|(path, step)| take(path, step));
            let worktrees = fixture.repo.worktrees(&CX).unwrap();
            let commits = [1, 2, 3, 4].map(|at| (worktrees[at].label(), fixture.repo.snapshot(&CX, &worktrees[at]).unwrap().commit));
            let mut expected = BTreeSet::new();
            for (at, (one, ours)) in commits.iter().enumerate() {
                for (other, theirs) in &commits[at + 1..] {
                    let conflicts = fixture.repo.trial_merge(&CX, *ours, *theirs).unwrap().conflicts;
                    expected.extend(conflicts.iter().map(|path| ([one.clone(), other.clone()], unlabelled(path))));
                }
            }
            let forecast = fixture.monitor.conflicts(&CX).unwrap().found;
            let found = forecast.iter().flat_map(|it| it.paths.iter().map(|path| (it.branches.clone(), path.clone())));
            prop_assert_eq!(found.collect::<BTreeSet<_>>(), expected);
        }
    }

    #[test]
    fn sides_that_are_apart_merge_as_in_git(sides in [moves(), moves()]) {
        let fixture = Fixture::new(&FILES.map(|name| (name, name)));
        let base = git(&fixture.root, &["rev-parse", "HEAD"]);
        let commits = sides.map(|steps| {
            git(&fixture.root, &["checkout", "-q", "--detach", &base]);
            steps.iter().chain([&Step::Commit]).for_each(|step| take(&fixture.root, step));
            git(&fixture.root, &["rev-parse", "HEAD"]).parse().unwrap()
        });
        let reader = fixture.repo.reader(&CX).unwrap();
        let trees = [base.parse().unwrap(), commits[0], commits[1]].map(|commit| reader.tree_of(commit).unwrap());
        let by_git = fixture.repo.trial_merge(&CX, commits[0], commits[1]).unwrap();
        match reader.merge_apart(trees) {
            Some(tree) => prop_assert_eq!((tree, Vec::new()), (by_git.tree, by_git.conflicts)),
            None => prop_assert!(trees[0] != trees[1] && trees[0] != trees[2]),
        }
    }
}
