//! Asks Helix which language servers each language has by default. Those are built into the program.

use std::{
    collections::BTreeMap,
    io::{self, Read},
};

use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use crate::cli::failure::{Failure, Result};

/// Each language's servers, in order.
pub type Languages = BTreeMap<String, Vec<String>>;

/// Helix cuts names off to fit the terminal, so it gets a wide one.
const COLUMNS: u16 = 700;

pub fn languages() -> Result<Languages> {
    let missing = |_| Failure::new("Helix is not on PATH as hx or helix", "Install it, or add its folder to PATH.");
    let program = which::which("hx").or_else(|_| which::which("helix")).map_err(missing)?;
    // In an empty folder, neither the user's nor a project's settings are mixed in.
    let folder = tempfile::tempdir()?;
    std::fs::create_dir(folder.path().join(".helix"))?;
    let mut command = CommandBuilder::new(program);
    command.args(["--health", "languages"]);
    command.cwd(folder.path());
    command.env("XDG_CONFIG_HOME", folder.path());
    let pty = native_pty_system().openpty(PtySize { cols: COLUMNS, ..PtySize::default() }).map_err(io::Error::other)?;
    let mut helix = { pty.slave }.spawn_command(command).map_err(io::Error::other)?;
    let mut table = String::new();
    pty.master.try_clone_reader().map_err(io::Error::other)?.read_to_string(&mut table)?;
    helix.wait()?;
    let table = console::strip_ansi_codes(&table);
    parse(&table).ok_or_else(|| {
        let start: Vec<_> = table.lines().take(4).map(str::trim_end).collect();
        let cause = format!("`hx --health languages` gave no table that ramet can read:\n{}", start.join("\n"));
        Failure::new(cause, "ramet reads the table of Helix 25.07.")
    })
}

/// A row starts with its language and first server. Each further server has a row of its own.
fn parse(table: &str) -> Option<Languages> {
    let mut rows = table.lines();
    rows.next().filter(|heading| heading.starts_with("Language") && heading.contains("Language servers"))?;
    let mut languages: Vec<(String, Vec<String>)> = Vec::new();
    for row in rows.take_while(|row| !row.trim().is_empty()) {
        let mut words = row.split_whitespace();
        if !row.starts_with(' ') {
            languages.push((words.next()?.into(), Vec::new()));
        }
        match words.next()? {
            "None" => {}
            "✓" | "✘" => languages.last_mut()?.1.push(words.next()?.into()),
            _ => return None,
        }
    }
    (!languages.is_empty() && !table.contains('…')).then(|| languages.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const HEADING: &str = "Language   Language servers   Debug adapter\r\n";

    #[test]
    fn an_error_or_a_cut_name_is_no_table() {
        assert_eq!(parse(&format!("Error parsing user language config\n{HEADING}c  ✓ clangd  None\n")), None);
        assert_eq!(parse(&format!("{HEADING}c  ✓ clan…  None\n")), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_table_reads_back(
            languages in prop::collection::btree_map("[a-z.-]{1,9}", prop::collection::vec("[a-z-]{1,9}", 0..4), 1..6),
        ) {
            let mut table = HEADING.to_owned();
            for (name, servers) in &languages {
                let first = servers.first().map_or("None".into(), |server| format!("✓ {server}"));
                table += &format!("{name}  {first}  ✘ lldb-dap  ✓\r\n");
                table.extend(servers.iter().skip(1).map(|server| format!("      ✘ {server}\r\n")));
            }
            prop_assert_eq!(parse(&table), Some(languages));
        }
    }
}
