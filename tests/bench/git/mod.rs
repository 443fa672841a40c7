//! Worktree operations against the git CLI and worktrunk.

mod arena;
mod importer;
mod inputs;

use std::{thread, time::Duration};

pub use arena::Contender;
use arena::{Arena, Task};
pub use importer::{Importer, generated_path};
pub use inputs::INPUTS;
use ramet_test_support::{Sandbox, json, wait_for_exit, write};

use crate::{
    report::{self, Better, interleave, milliseconds},
    rpc::Editor,
    usage::{idle_cpu_percent, settle},
};

const ALL: [Contender; 4] = [Contender::Stdio, Contender::Cli, Contender::Git, Contender::Worktrunk];

pub fn compare(input: &inputs::Input) {
    let sandbox = Sandbox::new();
    let Some(bare) = input.bare_repository(&sandbox) else {
        return println!("\n{}: skipped, because its source is not installed", input.title);
    };
    let mut arena = Arena::new(sandbox, &bare);
    report::header(&format!("{}, ms", input.title), &["ramet, stdio", "ramet, CLI", "git", "worktrunk"]);
    arena.sandbox.configure("worktree.spare = false");
    life_cycle(&mut arena, ["Create, spare off", "Cleanup"], |_, _| {}, |_, _| {}, Arena::cleanup);
    arena.sandbox.configure("");
    life_cycle(&mut arena, ["Create, base moved, spare on", "Commit, merge and remove"], move_base, work, Arena::merge);
    ten_worktrees(&mut arena);
}

fn row(label: &str, figures: &[Option<f64>]) {
    report::row(label, Better::Lower, 2, figures);
}

fn timed(work: impl FnOnce()) -> f64 {
    settle();
    milliseconds(work)
}

/// Times a create and an ending of the same worktree.
fn life_cycle(
    arena: &mut Arena,
    labels: [&str; 2],
    before_create: fn(&mut Arena, Contender),
    before_end: fn(&mut Arena, &Task),
    end: fn(&mut Arena, Contender, &Task),
) {
    let mut endings = Vec::new();
    let creates = interleave(&ALL, |contender| {
        before_create(arena, contender);
        let mut task = None;
        let create = timed(|| task = Some(arena.create(contender)));
        let task = task.unwrap();
        age(arena, &task);
        before_end(arena, &task);
        endings.push(timed(|| end(arena, contender, &task)));
        Some(create)
    });
    row(labels[0], &creates);
    let mut endings = endings.into_iter();
    row(labels[1], &interleave(&ALL, |_| endings.next()));
}

/// Git distrusts an index from the same second as its files. A real task is older, so no contender pays for that.
fn age(arena: &Arena, task: &Task) {
    thread::sleep(Duration::from_millis(1100));
    arena.sandbox.git(&task.folder, &["status", "--porcelain"]);
}

fn move_base(arena: &mut Arena, contender: Contender) {
    arena.editor.call("worktree/prepare", json!({}));
    let repo = arena.repo_of(contender);
    (0..3).for_each(|_| arena.commit_an_edit(&repo));
}

fn work(arena: &mut Arena, task: &Task) {
    (0..3).for_each(|_| arena.edit(&task.folder));
    write(&task.folder, &format!("{}.txt", task.branch), "new\n");
}

fn ten_worktrees(arena: &mut Arena) {
    let tasks: Vec<Task> = (0..10).map(|_| arena.create(Contender::Stdio)).collect();
    for task in &tasks {
        age(arena, task);
        arena.commit_an_edit(&task.folder);
    }
    tasks.iter().step_by(2).for_each(|task| arena.edit(&task.folder));

    let first_list = |arena: &mut Arena, contender| {
        stop_daemon(arena);
        let connect_and_list = || {
            if contender == Contender::Stdio {
                arena.editor = Editor::connect(&arena.sandbox, &arena.own_repo);
            }
            arena.list(contender);
        };
        let figure = timed(connect_and_list);
        arena.editor = Editor::connect(&arena.sandbox, &arena.own_repo);
        figure
    };
    row("List 10, starting the daemon", &interleave(&ALL, |c| ALL[..2].contains(&c).then(|| first_list(arena, c))));
    arena.list(Contender::Stdio);
    row("List 10", &interleave(&ALL, |contender| Some(timed(|| arena.list(contender)))));

    let forecast = |arena: &mut Arena| drop(arena.editor.call("worktree/conflicts", json!({})));
    forecast(arena);
    let folder = &tasks[0].folder;
    let after_one_write = interleave(&ALL, |contender| {
        settle();
        match contender {
            Contender::Stdio => Some(milliseconds(|| {
                arena.edit(folder);
                forecast(arena);
            })),
            Contender::Cli => Some(milliseconds(|| {
                arena.edit(folder);
                arena.sandbox.run(folder, "ramet", &["conflicts", "--json"]);
            })),
            Contender::Git => Some(milliseconds(|| drop(arena.sandbox.git(folder, &["status", "--porcelain"])))),
            Contender::Worktrunk => None,
        }
    });
    row("Forecast after one write (git: one status)", &after_one_write);
    settle();
    row("Idle CPU, %", &[Some(idle_cpu_percent(arena.editor.daemon_pid())), None, None, None]);
}

fn stop_daemon(arena: &mut Arena) {
    let daemon = arena.editor.daemon_pid();
    arena.editor.call("ramet/stop", json!({}));
    wait_for_exit(daemon.into());
}
