//! The documents that are generated from the parser: man pages, completion files and `docs/cli.md`.

use std::{fs, path::Path, process::ExitCode};

use clap::CommandFactory;

use super::{failure::Result, parser::Cli, shell::Shell};
use crate::files::at;

/// Lays the files out as they are below a prefix's `share` folder.
pub fn write_all(folder: &Path) -> Result {
    let pages = folder.join("man/man1");
    fs::create_dir_all(&pages).and_then(|()| clap_mangen::generate_to(Cli::command(), &pages)).map_err(at(&pages))?;
    for (shell, subfolder, name, last_line) in [
        (Shell::Bash, "bash-completion/completions", "ramet", ""),
        // zsh loads this file as a function on the first Tab, which must complete too.
        (Shell::Zsh, "zsh/site-functions", "_ramet", "_clap_dynamic_completer_ramet \"$@\"\n"),
        (Shell::Fish, "fish/vendor_completions.d", "ramet.fish", ""),
    ] {
        let (subfolder, script) = (folder.join(subfolder), shell.completion("ramet")? + last_line);
        fs::create_dir_all(&subfolder)
            .and_then(|()| fs::write(subfolder.join(name), script))
            .map_err(at(&subfolder))?;
    }
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use std::{env, fmt::Write};

    use clap::{Arg, Command, builder::StyledStr};

    use super::*;

    const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/cli.md");
    const MARKER: &str = "<!-- The rest is generated from the parser: UPDATE_DOCS=1 cargo test cli_reference -->\n";

    fn visible(command: &Command) -> impl Iterator<Item = &Command> {
        command.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help")
    }

    fn cell(text: Option<&StyledStr>) -> String {
        text.map(ToString::to_string).unwrap_or_default().replace('|', "\\|")
    }

    fn write_arguments<'a>(page: &mut String, arguments: impl Iterator<Item = &'a Arg>) {
        let shown = arguments.filter(|argument| !argument.is_hide_set() && argument.get_id() != "help");
        for (index, argument) in shown.enumerate() {
            if index == 0 {
                page.push_str("\n| Argument | Meaning |\n|---|---|\n");
            }
            let short = argument.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
            let values = argument.get_possible_values();
            let values: Vec<_> = values.iter().map(|value| format!("`{}`", value.get_name())).collect();
            let values = if values.is_empty() { String::new() } else { format!(": {}", values.join(", ")) };
            writeln!(page, "| `{short}{argument}` | {}{values} |", cell(argument.get_help())).unwrap();
        }
    }

    fn write_command(page: &mut String, command: &Command) {
        let usage = command.clone().render_usage().to_string().replace("Usage: ", "");
        let about = command.get_long_about().or(command.get_about()).expect("every command has help").to_string();
        let about = if about.contains("\n\n") { about.replacen("\n\n", ". ", 1) } else { about + "." };
        writeln!(page, "\n### {}\n\n```\n{usage}\n```\n\n{about}", command.get_bin_name().unwrap()).unwrap();
        write_arguments(page, command.get_arguments().filter(|argument| !argument.is_global_set()));
        visible(command).for_each(|inner| write_command(page, inner));
    }

    #[test]
    fn cli_reference_is_up_to_date() {
        let mut root = Cli::command();
        root.build();
        let saved = fs::read_to_string(PAGE).unwrap();
        let mut page = saved.split(MARKER).next().unwrap().to_owned() + MARKER + "\n## Options for every command\n";
        write_arguments(&mut page, root.get_arguments().filter(|argument| argument.is_global_set()));
        page.push_str("\n## Commands\n\n| Command | Purpose |\n|---|---|\n");
        for command in visible(&root) {
            writeln!(page, "| [{0}](#ramet-{0}) | {1} |", command.get_name(), cell(command.get_about())).unwrap();
        }
        visible(&root).for_each(|command| write_command(&mut page, command));
        if env::var_os("UPDATE_DOCS").is_some() {
            fs::write(PAGE, page).unwrap();
        } else {
            assert!(page == saved, "docs/cli.md is out of date; run UPDATE_DOCS=1 cargo test cli_reference");
        }
    }
}
