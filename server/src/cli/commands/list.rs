//! `ramet list` and `ramet sessions`.

use console::style;
use ramet_protocol::{
    Empty, ErrorKind, ListSessions, ListWorktrees, PullRequest, PullRequestState, RepoParams, Session, SessionState,
    Worktree, WorktreeList,
};

use crate::cli::{failure::Result, invocation::Invocation, output, table::Table, text};

#[derive(clap::Args)]
pub struct SessionsArgs {
    /// Also show the sessions that an editor has closed, which run on
    #[arg(short, long)]
    all: bool,
}

pub fn list(cli: &mut Invocation) -> Result {
    let list = cli.call(ListWorktrees, RepoParams::default()).map_err(|failure| match failure.kind() {
        Some(ErrorKind::NotARepository) => failure.suggest(["--help"]),
        _ => failure,
    })?;
    let sessions = if cli.options.json { Vec::new() } else { cli.call(ListSessions, Empty {})?.sessions };
    cli.print(&list, |list| show_worktrees(list, sessions))
}

pub fn sessions(cli: &mut Invocation, args: SessionsArgs) -> Result {
    let list = cli.call(ListSessions, Empty {})?;
    cli.print(&list, |list| {
        let mut table = Table::new(&["ID", "NAME", "STATE", "BRANCH", "FOLDER"]);
        for session in list.sessions.iter().filter(|session| args.all || is_shown(session)) {
            let branch = text::plain(session.branch.as_deref().unwrap_or_default());
            let (id, name) = (text::plain(&session.id), text::plain(&session.name));
            table.row([id, name, state(session), branch, text::path(&session.cwd)]);
            session.question.iter().for_each(|question| table.note(format!("  └ {}", text::excerpt(question))));
        }
        table.print_or("No sessions. Start one with `ramet run`.");
    })
}

/// A closed session that needs the user must not stay hidden.
fn is_shown(session: &Session) -> bool {
    !session.closed || session.state == SessionState::Waiting
}

fn show_worktrees(list: &WorktreeList, mut sessions: Vec<Session>) {
    sessions.retain(|session| session.repo.as_ref() == Some(&list.repo) && is_shown(session));
    let mut table = Table::new(&["  BRANCH", "FILES", "BASE", "REMOTE", "FOLDER"]);
    for worktree in &list.worktrees {
        let pushed = match worktree.pushed {
            Some(true) => "pushed".to_owned(),
            Some(false) => style("unpushed").yellow().to_string(),
            None => String::new(),
        };
        let folder = style(text::path(&worktree.path)).dim().to_string();
        table.row([name(worktree), files(worktree), distance(worktree), pushed, folder]);
        let own = sessions.extract_if(.., |session| session.worktree.as_ref() == Some(&worktree.path));
        let notes = session_lines(own).into_iter().chain(worktree.pull_request.as_ref().map(pull_request));
        add_branching(&mut table, notes.collect());
    }
    if !sessions.is_empty() {
        table.note(style("  (no worktree)").dim().to_string());
        add_branching(&mut table, session_lines(sessions));
    }
    table.print();
    if list.worktrees.iter().all(|worktree| worktree.is_main) && console::user_attended() {
        output::line(style("\nStart a task with `ramet new BRANCH`, or see `ramet --help`.").dim());
    }
}

fn add_branching(table: &mut Table, notes: Vec<String>) {
    for (index, note) in notes.iter().enumerate() {
        table.note(format!("  {} {note}", style(if index + 1 == notes.len() { "└" } else { "├" }).dim()));
    }
}

fn name(worktree: &Worktree) -> String {
    let name = match (&worktree.branch, &worktree.head) {
        (Some(branch), _) => text::plain(branch),
        (None, head) => format!("({})", head.as_deref().map_or("detached".to_owned(), text::short_commit)),
    };
    if worktree.is_current { style(format!("@ {name}")).green().bold().to_string() } else { format!("  {name}") }
}

fn files(worktree: &Worktree) -> String {
    let state = match (worktree.broken, worktree.dirty) {
        (Some(true), _) => style("broken").red(),
        (_, true) => style("dirty").yellow(),
        (_, false) => style("clean").dim(),
    };
    let operation =
        worktree.operation.as_ref().map(|name| style(format!("mid-{}", text::plain(name))).red().to_string());
    let locked = (worktree.locked == Some(true)).then(|| "locked".to_owned());
    [state.to_string()].into_iter().chain(operation).chain(locked).collect::<Vec<_>>().join(", ")
}

fn distance(worktree: &Worktree) -> String {
    let Some(base) = &worktree.base else { return String::new() };
    if let Some(words) = &worktree.unrelated {
        return format!("{} {}", text::plain(base), style(format!("({})", text::plain(words))).yellow());
    }
    let counts = [
        (style(format!(" ↑{}", worktree.ahead)).green(), worktree.ahead),
        (style(format!(" ↓{}", worktree.behind)).red(), worktree.behind),
    ];
    counts
        .into_iter()
        .filter(|(_, count)| *count > 0)
        .fold(text::plain(base), |line, (shown, _)| format!("{line}{shown}"))
}

fn pull_request(request: &PullRequest) -> String {
    let state = style(text::wire_name(request.state));
    let state = match request.state {
        PullRequestState::Draft => state.dim(),
        PullRequestState::Open => state.green(),
        PullRequestState::Merged => state.magenta(),
        PullRequestState::Closed => state.red(),
    };
    format!("pull request  {state}  {}", text::plain(&request.url))
}

fn session_lines(sessions: impl IntoIterator<Item = Session>) -> Vec<String> {
    let mut table = Table::new(&[]);
    for session in sessions {
        let question = text::excerpt(session.question.as_deref().unwrap_or_default());
        table.row([
            text::excerpt(&session.name),
            state(&session),
            style(text::plain(&session.id)).dim().to_string(),
            question,
        ]);
    }
    table.lines()
}

fn state(session: &Session) -> String {
    let failure = session.exit_code.filter(|code| *code != 0).map(|code| format!(" ({code})"));
    let unseen = if session.unseen { " •" } else { "" };
    let word = style(format!("{}{}{unseen}", text::wire_name(session.state), failure.as_deref().unwrap_or_default()));
    match session.state {
        SessionState::Working => word.cyan(),
        SessionState::Waiting => word.yellow().bold(),
        SessionState::Done => word.green(),
        SessionState::Interrupted => word.red(),
        SessionState::Exited if failure.is_some() => word.red(),
        SessionState::Idle | SessionState::Exited => word.dim(),
    }
    .to_string()
}
