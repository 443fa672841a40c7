use proptest::prelude::*;
use proptest::sample::select;

use super::*;

const NAMES: &[&str] = &["a", "b", "d/c", "d/new", "d", "e/c", "new"];

#[derive(Clone, Debug)]
enum Step {
    /// Replaces some lines of a file, which it makes if need be, with others.
    Splice(&'static str, usize, usize, &'static [&'static str]),
    Remove(&'static str),
    Move(&'static str, &'static str),
    Commit,
}

fn step() -> impl Strategy<Value = Step> {
    let lines: &[&[&str]] = &[&[], &["x"], &["y"], &["x", "z"]];
    let name = || prop_oneof![2 => Just("a"), 1 => select(NAMES)];
    prop_oneof![
        8 => (name(), 0..10usize, 0..2usize, select(lines)).prop_map(|(name, at, count, lines)| Step::Splice(name, at, count, lines)),
        1 => select(NAMES).prop_map(Step::Remove),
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
        Step::Move(from, to) => drop(std::fs::rename(root.join(from), root.join(to))),
        Step::Commit => {
            git(root, &["add", "-A"]);
            git(root, &["commit", "-qm", "More", "--allow-empty"]);
        }
    }
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn the_forecast_is_what_git_would_merge(rounds in prop::collection::vec([step(), step()], 1..6)) {
        let text = |name: &str| (0..9).map(|line| format!("{name} {line}\n")).collect::<String>();
        let fixture = Fixture::new(&[("a", &text("a")), ("b", &text("b")), ("d/c", &text("c"))]);
        let paths = ["one", "two"].map(|branch| fixture.create(branch).path);
        for steps in rounds {
            paths.iter().zip(&steps).for_each(|(path, step)| take(path, step));
            let worktrees = fixture.repo.worktrees(&CX).unwrap();
            let [one, two] = [1, 2].map(|at| fixture.repo.snapshot(&CX, &worktrees[at]).unwrap().commit);
            let expected = fixture.repo.trial_merge(&CX, one, two).unwrap().conflicts;
            let forecast: Vec<_> = fixture.monitor.conflicts(&CX).unwrap().into_iter().flat_map(|conflict| conflict.paths).collect();
            prop_assert_eq!(forecast.iter().collect::<std::collections::BTreeSet<_>>(), expected.iter().collect());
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
