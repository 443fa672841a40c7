//! Each feature as a request, as a command, and as what one would type without ramet.

use ramet_test_support::{Value, json};

use super::desk::{AGENT, Desk, TASK};

pub struct Feature {
    pub label: &'static str,
    pub method: &'static str,
    pub params: Value,
    /// Command lines, run in the task's folder. Without any, that column is empty.
    pub ramet: Vec<String>,
    pub git: &'static [&'static str],
    /// Neither is timed.
    pub before: fn(&mut Desk),
    pub after: fn(&mut Desk),
}

fn feature(label: &'static str, method: &'static str, params: Value, command: &str) -> Feature {
    let ramet = (!command.is_empty()).then(|| format!("ramet --yes {command}")).into_iter().collect();
    Feature { label, method, params, ramet, git: &[], before: |_| {}, after: |_| {} }
}

impl Feature {
    fn git(self, git: &'static [&'static str]) -> Self {
        Self { git, ..self }
    }

    fn before(self, before: fn(&mut Desk)) -> Self {
        Self { before, ..self }
    }

    fn after(self, after: fn(&mut Desk)) -> Self {
        Self { after, ..self }
    }
}

pub fn looking() -> Vec<Feature> {
    let (none, task) = (|| json!({}), || json!({ "branch": TASK }));
    let one_file = json!({ "branch": TASK, "paths": ["area0/part0/file0.txt"], "contents": true });
    vec![
        feature("List, after a write", "worktree/list", none(), "list").before(Desk::write_once),
        feature("List, after the base moves", "worktree/list", none(), "list").before(Desk::move_base),
        feature("Forecast, after a write", "worktree/conflicts", none(), "conflicts").before(Desk::write_once),
        feature("Forecast, after the base moves", "worktree/conflicts", none(), "conflicts").before(Desk::move_base),
        feature("Branches", "worktree/branches", none(), "").git(&["git branch --all"]),
        feature("Switch", "worktree/switch", task(), "switch task0"),
        feature("Changed files", "worktree/diff", json!({ "branch": TASK, "contents": false }), "diff --stat")
            .git(&["git diff --stat --merge-base main", "git ls-files --others --exclude-standard"])
            .before(Desk::write_once),
        feature("Patch", "worktree/diff", json!({ "branch": TASK, "contents": false, "patch": true }), "diff")
            .git(&["git diff --merge-base main", "git ls-files --others --exclude-standard"])
            .before(Desk::write_once),
        feature("One file's two sides", "worktree/diff", one_file, "diff -- area0/part0/file0.txt")
            .git(&["git diff --merge-base main -- area0/part0/file0.txt"])
            .before(Desk::write_once),
        feature(
            "The last turn's diff",
            "worktree/diff",
            json!({ "branch": TASK, "lastTurn": true }),
            "diff --last-turn",
        )
        .before(|desk| desk.take_turns(1, "write turn.md")),
        feature("Merge preview", "worktree/preview", task(), "").before(Desk::write_once),
        feature("Find merged worktrees", "worktree/sweep", json!({ "dryRun": true }), "cleanup --merged --dry-run"),
        feature("History", "worktree/history", none(), "history"),
        feature("Trash", "trash/list", none(), "trash"),
    ]
}

pub fn changing(desk: &mut Desk) -> Vec<Feature> {
    const COMMIT: [&str; 2] = ["git add --all", "git commit --quiet --message Work"];
    let task = || json!({ "branch": TASK });
    let merge = |label, strategy: &str| {
        let params = json!({ "branch": TASK, "strategy": strategy, "keep": true });
        feature(label, "worktree/merge", params, &format!("merge --keep --strategy {strategy}"))
    };
    let from_the_start = [
        feature("Commit", "worktree/commit", task(), "commit").git(&COMMIT),
        feature("Sync", "worktree/sync", task(), "sync").git(&[COMMIT[0], COMMIT[1], "git merge --no-edit main"]),
        merge("Merge", "merge").git(&[COMMIT[0], COMMIT[1], "git -C ../../shop merge --no-edit task0"]),
        merge("Merge, squashed", "squash").git(&[
            COMMIT[0],
            COMMIT[1],
            "git -C ../../shop merge --squash task0",
            "git -C ../../shop commit --message Work",
        ]),
        merge("Merge, rebased", "rebase").git(&[
            COMMIT[0],
            COMMIT[1],
            "git rebase main",
            "git -C ../../shop merge task0",
        ]),
        feature("Publish to a local remote", "worktree/publish", task(), "publish")
            .git(&[COMMIT[0], COMMIT[1], "git push --set-upstream origin task0"])
            .after(|desk| drop(desk.sandbox.git(&desk.task, &["push", "--delete", "origin", TASK]))),
    ];
    let checkpoint = desk.first_checkpoint();
    let rewind = format!("rewind {}", checkpoint.as_str().unwrap());
    let others = [
        feature("Undo a merge", "worktree/undo", json!({}), "undo").before(|desk| {
            desk.rewind_by_hand();
            desk.editor.call("worktree/merge", json!({ "branch": TASK, "keep": true }));
        }),
        feature("Rewind", "worktree/rewind", json!({ "branch": TASK, "checkpoint": checkpoint }), &rewind)
            .before(Desk::rewind_by_hand),
        feature("Undo a cleanup", "worktree/undo", json!({}), "-C ../../shop undo")
            .before(|desk| drop(desk.editor.call("worktree/cleanup", json!({ "branch": "task1", "force": true })))),
        feature(
            "Carry",
            "worktree/create",
            json!({ "branch": "new", "carry": true, "switch": false }),
            "new new --carry",
        )
        .before(prepare)
        .after(|desk| {
            desk.editor.call("worktree/undo", json!({}));
            desk.editor.call("worktree/cleanup", json!({ "branch": "new", "deleteBranch": true, "force": true }));
        }),
        feature(
            "Start a task",
            "task/start",
            json!({ "branch": "fresh", "agents": ["fake"] }),
            "new fresh --agent fake",
        )
        .before(prepare)
        .after(|desk| drop(desk.editor.call("worktree/cleanup", json!({ "branch": "fresh", "force": true })))),
    ];
    from_the_start.map(|feature| feature.before(Desk::rewind_by_hand)).into_iter().chain(others).collect()
}

fn prepare(desk: &mut Desk) {
    desk.editor.call("worktree/prepare", json!({}));
}

pub fn driving(desk: &mut Desk) -> Vec<Feature> {
    let history = json!({ "command": ["seq", "--format=%g of the lines that it printed", "10000"], "name": "log" });
    let log = desk.editor.call("pty/spawn", history)["id"].clone();
    desk.editor.call("pty/wait", json!({ "id": log }));
    let everyone = desk.agents.join(" ");
    vec![
        feature("Sessions", "pty/list", json!({}), "sessions"),
        feature("Read 10,000 lines", "pty/read", json!({ "id": log, "scrollback": 10_000 }), "read log -n 10000"),
        feature("Rename", "pty/rename", json!({ "id": log, "name": "new" }), "rename log new")
            .after(|desk| drop(desk.editor.call("pty/rename", json!({ "id": "new", "name": "log" })))),
        feature("Queue a prompt", "queue/add", json!({ "id": AGENT, "text": "go" }), "queue agent0 go")
            .after(Desk::wait_for_agents),
        feature(
            "Prompt every agent",
            "pty/send",
            json!({ "ids": desk.agents, "text": "go" }),
            &format!("send {everyone} go"),
        )
        .after(Desk::wait_for_agents),
        feature("Kill", "pty/kill", json!({ "id": "cat" }), "kill cat")
            .before(|desk| drop(desk.editor.call("pty/spawn", json!({ "command": ["cat"], "attach": false })))),
    ]
}
