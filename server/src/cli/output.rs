//! Writing to stdout, which carries results, and to stderr, which carries everything else.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    process,
};

use console::style;
use serde::Serialize;

use super::text;

/// What a shell reports for a program that SIGPIPE ended.
const BROKEN_PIPE: i32 = 141;

/// Text from elsewhere must have been through [`text::plain`].
pub fn line(text: impl Display) {
    raw(format!("{text}\n").as_bytes());
}

pub fn raw(bytes: &[u8]) {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => process::exit(BROKEN_PIPE),
        Err(error) => {
            aside(format!("error: cannot write the result: {error}"));
            process::exit(1);
        }
    }
}

/// Says what was done. The whole sentence is made plain.
pub fn done(sentence: impl AsRef<str>) {
    line(format!("{} {}", style("✓").green(), text::plain(sentence.as_ref())));
}

/// Says what can be done next.
pub fn next_step(label: &str, arguments: impl IntoIterator<Item = impl AsRef<str>>) {
    line(style(format!("  {label}: {}", text::command_line(arguments))).dim());
}

pub fn json(value: &impl Serialize) {
    let encode = if io::stdout().is_terminal() { serde_json::to_string_pretty } else { serde_json::to_string };
    let encoded = encode(value).expect("wire types are JSON");
    // JSON escapes only the first 32 controls, and terminals obey more.
    line(text::escape_with(&encoded, "\n", |control| format!("\\u{:04x}", u32::from(control))));
}

/// Text from elsewhere must have been through [`text::plain`].
pub fn aside(text: impl Display) {
    // There is nowhere left to report a broken stderr.
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn warn(message: &str) {
    aside(format!("{} {}", style("warning:").for_stderr().yellow().bold(), text::plain_lines(message)));
}

pub fn hint(message: &str) {
    aside(format!("{} {}", style("hint:").for_stderr().cyan().bold(), text::plain_lines(message)));
}
