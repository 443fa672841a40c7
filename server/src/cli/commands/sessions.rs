//! `ramet run`, `read`, `rename`, `kill` and `resume`.

use std::io::{self, IsTerminal};

use ramet_protocol::{
    KillSession, ReadParams, ReadSession, RenameParams, RenameSession, ResumeParams, ResumeSession, SpawnParams,
    SpawnSession,
};

use crate::cli::{
    attach, complete,
    failure::Result,
    invocation::Invocation,
    names::{SessionName, text_or_stdin},
    output, text,
};

#[derive(clap::Args)]
pub struct RunArgs {
    /// Start this agent. With a command, only read the command's state as this agent's
    #[arg(short, long, value_name = "NAME", add = complete::agents())]
    agent: Option<String>,
    /// The first prompt; `-` reads it from standard input
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// What to call the session
    #[arg(short, long)]
    name: Option<String>,
    /// Leave it running in the background
    #[arg(short, long)]
    detach: bool,
    /// A program and its arguments, run in this folder with no shell [default: the agent, else your shell]
    #[arg(trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Option<Vec<String>>,
}

#[derive(clap::Args)]
pub struct ReadArgs {
    #[command(flatten)]
    session: SessionName,
    /// Put this many lines of history before the screen
    #[arg(short = 'n', long, value_name = "LINES")]
    scrollback: Option<usize>,
}

#[derive(clap::Args)]
pub struct RenameArgs {
    #[command(flatten)]
    session: SessionName,
    /// Its new name
    name: String,
}

#[derive(clap::Args)]
pub struct ResumeArgs {
    #[command(flatten)]
    session: SessionName,
    /// Attach to it once it runs
    #[arg(long, conflicts_with = "json")]
    attach: bool,
}

pub fn run(cli: &mut Invocation, args: RunArgs) -> Result {
    let RunArgs { agent, name, command, .. } = args;
    let attaches = !args.detach && !cli.options.json && io::stdin().is_terminal() && io::stdout().is_terminal();
    let size = console::Term::stdout().size_checked().map(|(rows, cols)| (rows.into(), cols.into()));
    let ((rows, cols), prompt) = (size.unzip(), args.prompt.map(text_or_stdin).transpose()?);
    let (cwd, attach) = (cli.folder.clone(), Some(false));
    let params = SpawnParams { cwd, command, agent, prompt, name, cols, rows, attach, ..SpawnParams::default() };
    if attaches {
        return attach::spawn_attached(cli, params);
    }
    let session = cli.call(SpawnSession, params)?;
    cli.print(&session, |session| output::line(text::plain(&session.id)))
}

pub fn read(cli: &mut Invocation, args: ReadArgs) -> Result {
    let screen = cli.call(ReadSession, ReadParams { id: args.session.id, scrollback: args.scrollback })?;
    cli.print(&screen, |screen| output::line(text::plain_lines(screen.text.trim_end())))
}

pub fn rename(cli: &mut Invocation, args: RenameArgs) -> Result {
    let session = cli.call(RenameSession, RenameParams { id: args.session.id, name: args.name })?;
    cli.print(&session, |session| output::done(format!("Session {} is now called {}", session.id, session.name)))
}

pub fn kill(cli: &mut Invocation, session: SessionName) -> Result {
    let killed = cli.call(KillSession, session.reference())?;
    cli.print(&killed, |_| output::done(format!("Ended {}", session.id)))
}

pub fn resume(cli: &mut Invocation, args: ResumeArgs) -> Result {
    let session = cli.call(ResumeSession, ResumeParams { id: args.session.id, keep_access: None })?;
    if args.attach {
        return attach::attach(cli, &session.id);
    }
    cli.print(&session, |session| {
        output::done(format!("Resumed {}", session.name));
        output::next_step("watch it", ["attach", &session.id]);
    })
}
