//! Questions to the person at the terminal.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Write},
};

use console::Term;
use ramet_protocol::Question;

use super::{failure::Result, text};

/// Whether a question would be seen and could be answered.
pub fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Anything but a yes is a no.
pub fn yes_or_no(question: &str) -> Result<bool> {
    write!(io::stderr(), "{} [y/N] ", console::style(text::plain(question)).for_stderr().bold())?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Asks on the controlling terminal, as git and ssh would have, so that it works inside a pipeline too.
pub fn for_git(question: &Question) -> Option<String> {
    let mut terminal = File::options().read(true).write(true).open("/dev/tty").ok()?;
    write!(terminal, "{} ", text::plain_lines(question.prompt.trim_end())).ok()?;
    if question.secret {
        return Term::read_write_pair(terminal.try_clone().ok()?, terminal).read_secure_line().ok();
    }
    BufReader::new(terminal).lines().next()?.ok()
}
