//! `ramet prompts`.

use console::style;
use ramet_protocol::{
    AddPrompt, AddPromptParams, ClonePrompt, Empty, Error, ErrorKind, ListPrompts, Prompt, PromptList, PromptRef,
    RemovePrompt, ReorderPrompts, ReorderPromptsParams, ResetPrompt, UpdatePrompt, UpdatePromptParams,
};

use crate::cli::{complete, failure::Result, invocation::Invocation, names::text_or_stdin, output, table::Table, text};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the prompts (the default)
    List,
    /// Print a prompt's text, as in `ramet prompts show review | ramet send SESSION -`
    Show(PromptName),
    /// Add a prompt of your own
    Add {
        /// What the editors' pickers show
        title: String,
        /// The prompt; `-` reads it from standard input
        text: String,
    },
    /// Change a prompt's title or text
    Edit {
        #[command(flatten)]
        prompt: PromptName,
        /// Its new title
        #[arg(long, required_unless_present = "text")]
        title: Option<String>,
        /// Its new text; `-` reads it from standard input
        #[arg(long, allow_hyphen_values = true)]
        text: Option<String>,
    },
    /// Add a copy of a prompt
    Clone(PromptName),
    /// Hide a prompt from the editors' pickers
    Disable(PromptName),
    /// Show a disabled prompt again
    Enable(PromptName),
    /// Drop your edits of a built-in prompt
    Reset(PromptName),
    /// Delete a prompt of your own
    Remove(PromptName),
    /// Put these prompts first, in this order
    Reorder {
        /// Prompts from `ramet prompts`
        #[arg(value_name = "ID", required = true, add = complete::prompts())]
        ids: Vec<String>,
    },
}

#[derive(clap::Args)]
pub struct PromptName {
    /// A prompt from `ramet prompts`
    #[arg(add = complete::prompts())]
    id: String,
}

pub fn prompts(cli: &mut Invocation, action: Option<Action>) -> Result {
    let enabled = |id, enabled| UpdatePromptParams { id, enabled: Some(enabled), ..UpdatePromptParams::default() };
    let (verb, prompt) = match action.unwrap_or(Action::List) {
        Action::List => return cli.call(ListPrompts, Empty {}).and_then(|list| cli.print(&list, show_list)),
        Action::Reorder { ids } => {
            return cli.call(ReorderPrompts, ReorderPromptsParams { ids }).and_then(|list| cli.print(&list, show_list));
        }
        Action::Show(PromptName { id }) => return show(cli, &id),
        Action::Remove(PromptName { id }) => {
            let removed = cli.call(RemovePrompt, PromptRef { id: id.clone() })?;
            return cli.print(&removed, |_| output::done(format!("Deleted {id}")));
        }
        Action::Add { title, text } => {
            ("Added", cli.call(AddPrompt, AddPromptParams { title, text: text_or_stdin(text)? }))
        }
        Action::Edit { prompt: PromptName { id }, title, text } => {
            let text = text.map(text_or_stdin).transpose()?;
            ("Changed", cli.call(UpdatePrompt, UpdatePromptParams { id, title, text, enabled: None }))
        }
        Action::Clone(PromptName { id }) => ("Added", cli.call(ClonePrompt, PromptRef { id })),
        Action::Disable(PromptName { id }) => ("Disabled", cli.call(UpdatePrompt, enabled(id, false))),
        Action::Enable(PromptName { id }) => ("Enabled", cli.call(UpdatePrompt, enabled(id, true))),
        Action::Reset(PromptName { id }) => ("Reset", cli.call(ResetPrompt, PromptRef { id })),
    };
    cli.print(&prompt?, |prompt| output::done(format!("{verb} {}: {}", prompt.id, prompt.title)))
}

fn show(cli: &mut Invocation, id: &str) -> Result {
    let prompt = cli.call(ListPrompts, Empty {})?.prompts.into_iter().find(|prompt| prompt.id == id);
    let missing =
        || Error::refused(ErrorKind::NotFound, format!("there is no prompt {id}"), "`ramet prompts` lists them.");
    cli.print(&prompt.ok_or_else(missing)?, |prompt| output::line(text::plain_lines(&prompt.text)))
}

fn show_list(list: &PromptList) {
    let mut table = Table::new(&["ID", "TITLE", "NOTE", "TEXT"]);
    for Prompt { id, title, text, enabled, edited, .. } in &list.prompts {
        let note = if !enabled {
            "disabled"
        } else if *edited {
            "edited"
        } else {
            ""
        };
        table.row([
            text::plain(id),
            text::excerpt(title),
            note.to_owned(),
            style(text::excerpt(text)).dim().to_string(),
        ]);
    }
    table.print();
}
