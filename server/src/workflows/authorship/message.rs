//! The message for uncommitted work: the request's, else the generator's, else the template.

use std::{io, path::Path, process::Stdio, time::Duration};

use futures_util::future::join;
use ramet_protocol::Result;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::Command,
    time::{sleep, timeout},
};

use crate::{
    call::Call,
    config::{Generator, Settings},
    sys,
};

const GENERATOR_PATIENCE: Duration = Duration::from_secs(30);
/// A generator that has exited may have left a server running, which holds its output open.
const LAST_OUTPUT_PATIENCE: Duration = Duration::from_millis(200);
const MAX_DIFF_BYTES: usize = 64 << 10;
const MAX_MESSAGE_BYTES: u64 = 16 << 10;
const INSTRUCTIONS: &str = "Write a git commit message for the diff below: an imperative subject of at most 72 \
    characters and, only where it helps, a short body that says why. Print the message and nothing else.\n\n";

/// The generator's message. `None` if there is no generator, or it failed and the user was told.
/// Call it after every other check has passed: a generator may cost money, and it sees the diff.
pub async fn suggest_message(
    call: &Call,
    settings: &Settings,
    worktree: &Path,
    diff: impl Future<Output = Result<String>>,
) -> Result<Option<String>> {
    settings.require_trust(&["commit.generator"])?;
    let environment = call.client.environment();
    let (words, variables, instructions, _file) = match &settings.commit.generator {
        None => return Ok(None),
        Some(Generator::Command(command)) => (command.words().to_vec(), Vec::new(), "", None),
        Some(Generator::Agent(_)) => {
            let agent = agent_of(call, settings, worktree);
            let Some((launch, file)) = agent.and_then(|name| settings.profiles.get(&name)?.print_command().ok()) else {
                return Ok(None);
            };
            (launch.command, launch.env, INSTRUCTIONS, Some(file))
        }
    };
    let diff = diff.await?;
    if diff.is_empty() {
        return Ok(None);
    }
    call.progress("Writing the commit message");
    let input = format!("{instructions}{}", &diff[..diff.floor_char_boundary(MAX_DIFF_BYTES)]);
    let mut command = environment.command(&words[0]);
    command.args(&words[1..]).envs(variables).current_dir(worktree);
    let Some(message) = call.cancel.run_until_cancelled(generate(command, &input)).await else {
        return Err(ramet_protocol::Error::cancelled());
    };
    let tell =
        |error: &io::Error| call.warn(&format!("{} wrote no message, so the template is used: {error}", words[0]));
    Ok(message.inspect_err(tell).ok())
}

/// The profile of the worktree's latest agent that has a print mode.
pub fn agent_of(call: &Call, settings: &Settings, worktree: &Path) -> Option<String> {
    let sessions = call.service.sessions.list().into_iter().rev();
    let mut agents = sessions.filter(|session| session.worktree.as_deref() == Some(worktree)).filter_map(|s| s.agent);
    agents.find(|name| settings.profiles.get(name).is_some_and(|agent| agent.has_print_mode()))
}

async fn generate(mut command: Command, input: &str) -> io::Result<String> {
    let mut generator = sys::Group(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
    let (mut stdin, stdout) = generator.0.stdin.take().zip(generator.0.stdout.take()).expect("piped");
    let converse = async {
        let (mut output, mut stdout) = (Vec::new(), stdout.take(MAX_MESSAGE_BYTES));
        // A generator may answer without reading all of the diff.
        let write = async move { stdin.write_all(input.as_bytes()).await.ok() };
        let read = async { stdout.read_to_end(&mut output).await.map(|_| drop(stdout)) };
        let exited = async {
            let _ = generator.0.wait().await;
            sleep(LAST_OUTPUT_PATIENCE).await;
        };
        tokio::select! {
            biased;
            (_, read) = join(write, read) => read?,
            () = exited => {}
        }
        io::Result::Ok((generator.0.wait().await?, output))
    };
    let too_slow = |_| io::Error::other(format!("it took over {} s", GENERATOR_PATIENCE.as_secs()));
    let (status, output) = timeout(GENERATOR_PATIENCE, converse).await.map_err(too_slow)??;
    let message = console::strip_ansi_codes(&String::from_utf8_lossy(&output)).replace(['\r', '\0'], "");
    match message.trim() {
        _ if !status.success() => Err(io::Error::other(status.to_string())),
        "" => Err(io::Error::other("it printed nothing")),
        message => Ok(message.to_owned()),
    }
}
