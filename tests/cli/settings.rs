//! Settings, trust and the prompt library.

use insta::assert_snapshot;
use ramet_test_support::write;

use crate::user::User;

#[test]
fn a_value_takes_the_type_of_its_key() {
    assert_snapshot!(User::new().transcript(&[
        "ramet config set commit.template 2024",
        "ramet config set terminal.scrollback 2024",
        r#"ramet config set commit.generator '["llm", "--short"]'"#,
        "ramet config set --repo worktree.finish publish",
        "ramet config get worktree.finish",
        "ramet config unset commit.generator",
        "ramet config set commit.tempalte x 2>/dev/null",
        "cat ~/ramet/config.toml",
    ]), @r#"
    $ ramet config set commit.template 2024
    ✓ Set commit.template = "2024" in ~/ramet/config.toml
    $ ramet config set terminal.scrollback 2024
    ✓ Set terminal.scrollback = 2024 in ~/ramet/config.toml
    $ ramet config set commit.generator '["llm", "--short"]'
    ✓ Set commit.generator = ["llm","--short"] in ~/ramet/config.toml
    $ ramet config set --repo worktree.finish publish
    ✓ Set worktree.finish = "publish" in ~/shop/.ramet.toml
    $ ramet config get worktree.finish
    publish
    $ ramet config unset commit.generator
    ✓ Removed commit.generator from ~/ramet/config.toml
    $ ramet config set commit.tempalte x 2>/dev/null
    [exit 1]
    $ cat ~/ramet/config.toml
    [commit]
    template = "2024"

    [terminal]
    scrollback = 2024
    "#);
}

#[test]
fn the_list_names_what_is_not_set_too() {
    let user = User::new();
    user.ramet(&["config", "set", "hooks.pre-merge", "npm test"]);
    let listing = user.ramet(&["config"]);
    let hooks: Vec<_> = listing.lines().filter(|line| line.contains("hooks.pre-")).collect();
    assert_eq!(hooks, [r#"hooks.pre-merge = "npm test""#, "# hooks.pre-remove is not set"]);
}

#[test]
fn trust_shows_what_it_approves() {
    let user = User::new();
    write(&user.repo, ".ramet.toml", "[hooks]\npre-merge = 'npm test'\n");
    let mut terminal = user.on_terminal(&user.repo, &["trust"]);
    terminal.expect("npm test");
    terminal.expect("[y/N]");
    write(&user.repo, ".ramet.toml", "[hooks]\npre-merge = 'swapped'\n");
    terminal.type_in("y\r");
    assert_eq!(terminal.exit_code(), 1);

    assert_snapshot!(user.transcript(&["ramet trust", "ramet config get hooks.pre-merge"]), @r#"
    $ ramet trust
    The repository's .ramet.toml asks for:
      hooks.pre-merge = "swapped"
    ✓ Approved ~/shop/.ramet.toml as it is now
    $ ramet config get hooks.pre-merge
    swapped
    "#);
}

#[test]
fn prompts_are_added_edited_and_printed() {
    let user = User::new();
    let added = user.json(&["prompts", "add", "Tidy", "Tidy up"]);
    let id = added["id"].as_str().unwrap();
    user.ramet(&["prompts", "edit", id, "--text", "- one\n- two"]);
    user.ramet(&["prompts", "disable", id]);
    assert_eq!(user.ramet(&["prompts", "show", id]), "- one\n- two");
    let listing = user.ramet(&["prompts", "reorder", id]);
    assert!(listing.lines().nth(1).unwrap().ends_with("disabled  - one - two"), "{listing}");
    user.ramet(&["prompts", "remove", id]);
    assert_eq!(user.exit_code(&["prompts", "show", id]), 1);
}
