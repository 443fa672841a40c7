//! `ramet undo`, `history`, `trash`, `checkpoints` and `rewind`.

use bytesize::ByteSize;
use console::style;
use ramet_protocol::{
    EmptyTrash, EmptyTrashParams, ListCheckpoints, ListHistory, ListTrash, Operation, RepoParams, Rewind, RewindParams,
    TrashEntry, Undo, UndoParams,
};

use crate::cli::{
    complete, failure::Result, invocation::Invocation, names::WorktreeName, output, shell::Refuge, table::Table, text,
};

#[derive(clap::Args)]
pub struct UndoArgs {
    /// An operation from `ramet history` [default: the last]
    #[arg(add = complete::operations())]
    id: Option<String>,
}

#[derive(clap::Subcommand)]
pub enum TrashAction {
    /// List the entries with their sizes (the default)
    List,
    /// Delete entries for good, so that their operations can no longer be undone
    Empty {
        /// Entries from `ramet trash` [default: all]
        #[arg(value_name = "ID", add = complete::operations())]
        ids: Option<Vec<String>>,
    },
}

#[derive(clap::Args)]
pub struct RewindArgs {
    /// A checkpoint from `ramet checkpoints`
    #[arg(add = complete::checkpoints())]
    checkpoint: String,
    #[command(flatten)]
    worktree: WorktreeName,
    /// Go ahead although a session is busy there or an editor has unsaved changes
    #[arg(short, long)]
    force: bool,
}

pub fn undo(cli: &mut Invocation, args: UndoArgs) -> Result {
    let refuge = Refuge::find(cli);
    let undone = cli.call(Undo, UndoParams { repo: None, undo_id: args.id })?;
    let worktree = &undone.worktree;
    cli.print(&undone, |_| {
        let name = worktree.branch.as_deref().unwrap_or("the worktree");
        output::done(format!("Undone: {name} is back as it was, in {}", text::path(&worktree.path)));
    })?;
    refuge.use_if_stranded(cli, worktree.branch.as_deref())
}

pub fn history(cli: &mut Invocation) -> Result {
    let history = cli.call(ListHistory, RepoParams::default())?;
    cli.print(&history, |history| {
        let mut table = Table::new(&["ID", "WHEN", "OPERATION"]);
        history.operations.iter().for_each(|operation| table.row(cells(operation)));
        table.print_or("Nothing to undo.");
    })
}

pub fn trash(cli: &mut Invocation, action: Option<TrashAction>) -> Result {
    let mut trash = cli.call(ListTrash, RepoParams::default())?;
    let Some(TrashAction::Empty { ids }) = action else {
        return cli.print(&trash, |trash| trash_table(&trash.entries).print_or("The trash is empty."));
    };
    trash.entries.retain(|entry| ids.as_ref().is_none_or(|ids| ids.contains(&entry.operation.undo_id)));
    if cli.confirms() && !trash.entries.is_empty() {
        trash_table(&trash.entries).lines().into_iter().for_each(output::aside);
    }
    if trash.entries.iter().any(|entry| entry.only_copy) {
        cli.confirm_loss("delete the only copy of uncommitted work or commits")?;
    } else if !trash.entries.is_empty() {
        cli.confirm("Delete these for good?")?;
    }
    // Only what was shown, in case more has come meanwhile.
    let shown = || trash.entries.iter().map(|entry| entry.operation.undo_id.clone()).collect();
    let emptied = cli.call(
        EmptyTrash,
        EmptyTrashParams { repo: None, undo_ids: Some(ids.unwrap_or_else(shown)), snapshots: None },
    )?;
    cli.print(&emptied, |emptied| {
        let size = ByteSize(emptied.entries.iter().map(|entry| entry.bytes).sum());
        output::done(format!("Deleted what was kept for {}, {size}", text::count(emptied.entries.len(), "operation")));
    })
}

pub fn checkpoints(cli: &mut Invocation, worktree: WorktreeName) -> Result {
    let list = cli.call(ListCheckpoints, worktree.target(cli)?)?;
    cli.print(&list, |list| {
        let mut table = Table::new(&["ID", "WHEN", "SESSION", "TAKEN"]);
        for checkpoint in &list.checkpoints {
            let taken =
                if checkpoint.turn == 0 { "at the start".into() } else { format!("after turn {}", checkpoint.turn) };
            table.row([
                text::plain(&checkpoint.id),
                text::age(checkpoint.time),
                text::plain(&checkpoint.session),
                taken,
            ]);
        }
        table.print_or("No checkpoints. One is taken as each turn of an agent ends.");
    })
}

pub fn rewind(cli: &mut Invocation, args: RewindArgs) -> Result {
    let RewindArgs { checkpoint, worktree, force } = args;
    let what = format!("the files of {} back to checkpoint {checkpoint}", worktree.label());
    cli.confirm(&format!("Put {what}?"))?;
    let (refuge, target) = (Refuge::find(cli), worktree.target(cli)?);
    let rewound = cli.call(Rewind, RewindParams { target, checkpoint, force, waive: Vec::new() })?;
    cli.print(&rewound, |rewound| {
        output::done(format!("Put {what}"));
        output::next_step("take it back", ["undo", &rewound.undo_id]);
    })?;
    refuge.use_if_stranded(cli, worktree.name.as_deref())
}

fn cells(operation: &Operation) -> [String; 3] {
    let summary = text::plain(&operation.summary);
    let summary = if operation.undone { style(summary + " (undone)").dim().to_string() } else { summary };
    [text::plain(&operation.undo_id), text::age(operation.time), summary]
}

fn trash_table(entries: &[TrashEntry]) -> Table {
    let mut table = Table::new(&["ID", "WHEN", "SIZE", "OPERATION", "NOTE"]);
    for entry in entries {
        let [id, when, summary] = cells(&entry.operation);
        let note = if entry.only_copy { style("only copy; never expires").yellow().to_string() } else { String::new() };
        table.row([id, when, ByteSize(entry.bytes).to_string(), summary, note]);
    }
    table
}
