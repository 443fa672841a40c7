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
}
