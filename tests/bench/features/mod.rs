//! The rest of what a user waits for, on an ordinary day and on one of ten times the size.

mod catalog;
mod desk;

use catalog::Feature;
use desk::Desk;
use ramet_test_support::{Sandbox, json};

use crate::{
    git::{Contender, INPUTS},
    report::{self, Better, interleave, milliseconds},
    usage::settle,
};

pub struct Day {
    pub name: &'static str,
    title: &'static str,
    input: &'static str,
    scale: usize,
}

pub const DAYS: [Day; 2] = [
    Day { name: "usual", title: "A usual day", input: "history", scale: 1 },
    Day { name: "tenfold", title: "Ten times that", input: "20000", scale: 10 },
];

pub fn compare(day: &Day) {
    let sandbox = Sandbox::new();
    let input = INPUTS.iter().find(|input| input.name == day.input).unwrap();
    let bare = input.bare_repository(&sandbox).unwrap();
    let mut desk = Desk::new(sandbox, &bare, day.scale);
    desk.editor.call("worktree/switch", json!({ "branch": desk::TASK }));
    report::header(&format!("{}, ms", day.title), &["ramet, stdio", "its first time", "ramet, CLI", "git"]);
    let features = [catalog::looking(), catalog::driving(&mut desk), catalog::changing(&mut desk)];
    features.iter().flatten().for_each(|feature| measure(&mut desk, feature));
}

fn measure(desk: &mut Desk, feature: &Feature) {
    let mut first = None;
    let mut figures = interleave(&[Contender::Stdio, Contender::Cli, Contender::Git], |contender| {
        let lines = match contender {
            Contender::Stdio => vec![],
            Contender::Cli => feature.ramet.iter().map(String::as_str).collect(),
            _ => feature.git.to_vec(),
        };
        if lines.is_empty() && contender != Contender::Stdio {
            return None;
        }
        settle();
        // With no pause after it, so that the daemon has done none of the work in the background.
        (feature.before)(desk);
        let figure = milliseconds(|| match contender {
            Contender::Stdio => drop(desk.editor.call(feature.method, feature.params.clone())),
            _ => lines.iter().for_each(|line| run(desk, line)),
        });
        (feature.after)(desk);
        first.get_or_insert(figure);
        Some(figure)
    });
    figures.insert(1, first);
    report::row(feature.label, Better::Lower, 3, &figures);
}

fn run(desk: &Desk, line: &str) {
    let words: Vec<_> = line.split(' ').collect();
    desk.sandbox.run(&desk.task, words[0], &words[1..]);
}
