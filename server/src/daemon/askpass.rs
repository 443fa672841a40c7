//! ramet as git's and ssh's askpass program: it puts the prompt to the client whose request ran them.

use std::{env, fs, io, os::unix, path::Path, process::ExitCode};

use ramet_protocol::{RelayQuestion, RelayedQuestion, Request};
use serde_json::{Value, json};

use super::connect::{Caller, connect};
use crate::{
    environment::ASKPASS_TOKEN,
    files::if_present,
    framing::{self, Decoder},
    home::{ASKPASS_NAME, Home},
};

pub fn install(home: &Home) -> io::Result<()> {
    if_present(fs::remove_file(home.askpass_program()))?;
    unix::fs::symlink(env::current_exe()?, home.askpass_program())
}

pub fn was_invoked() -> bool {
    env::args_os().next().is_some_and(|program| Path::new(&program).ends_with(ASKPASS_NAME))
}

pub fn run() -> ExitCode {
    let prompt = env::args_os().nth(1).unwrap_or_default().to_string_lossy().into_owned();
    match ask(prompt) {
        Ok(answer) => {
            println!("{answer}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("ramet: {error}");
            ExitCode::FAILURE
        }
    }
}

fn ask(prompt: String) -> io::Result<String> {
    let unanswered = || io::Error::other(format!("nobody answered {prompt:?}"));
    let question = RelayedQuestion { token: env::var(ASKPASS_TOKEN).unwrap_or_default(), prompt: prompt.clone() };
    let socket = connect(&Home::from_environment()?, Caller::Command)?.ok_or_else(unanswered)?.socket;
    for (method, params) in [("initialize", json!({ "capabilities": {} })), (RelayQuestion::METHOD, json!(question))] {
        framing::write_json(&socket, &json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params }))?;
    }
    let mut frames = Decoder::new(framing::MAX_BODY);
    loop {
        let message: Value = serde_json::from_slice(frames.read_body(&socket)?.ok_or_else(unanswered)?)?;
        if message["id"] == RelayQuestion::METHOD {
            if let Some(cause) = message["error"]["message"].as_str() {
                return Err(io::Error::other(format!("{cause}: {prompt:?}")));
            }
            return message["result"]["answer"].as_str().map(str::to_owned).ok_or_else(unanswered);
        }
    }
}
