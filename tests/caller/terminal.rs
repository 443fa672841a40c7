//! Variables that point at the caller's terminal or editor.

use ramet_test_support::{Terminal, write_script};

use crate::{connect_after, output_in, shop, written};

#[test]
fn what_named_the_callers_terminal_names_the_sessions() {
    let (sandbox, repo) = shop();
    let script = "export GPG_TTY=$(tty) SSH_TTY=/dev/pts/999 MINE=$(tty) MODEM=/dev/pts/999; \
                  ramet run -d -- sh -c 'echo $(tty) $GPG_TTY $SSH_TTY $MINE $MODEM > ~/shown'; read";
    let _terminal = Terminal::start(&sandbox, &repo, &["bash", "-c", script]);
    let shown = written(&sandbox, "shown");
    assert_eq!(
        shown.replace(&format!("{} ", shown.split(' ').next().unwrap()), "own "),
        "own own own own /dev/pts/999"
    );
}

#[test]
fn handles_of_the_callers_window_go_and_the_users_settings_stay() {
    let (sandbox, repo) = shop();
    let handles = "WINDOWID KITTY_LISTEN_ON WEZTERM_UNIX_SOCKET NVIM VSCODE_IPC_HOOK_CLI NEWTERM_PANE_ID TMUX";
    let settings = "DISPLAY KITTY_CONFIG_DIRECTORY TMUX_TMPDIR ZELLIJ_SOCKET_DIR SSH_ASKPASS";
    let prompts = "VSCODE_GIT_IPC_HANDLE GIT_ASKPASS";
    let show = format!("echo $(for name in {handles} {settings} {prompts}; do [ -z ${{!name}} ] || echo $name; done)");
    write_script(&repo, ".git/hooks/post-checkout", &format!("{show} > ~/gits"));
    let set_up =
        format!("for name in {handles} {settings} {prompts}; do export $name=1; done; GIT_ASKPASS=/askpass.sh");
    let client = connect_after(&sandbox, &repo, &set_up);
    assert_eq!(output_in(&client, &client.create("task"), &show), settings);
    assert_eq!(written(&sandbox, "gits"), format!("{settings} {prompts}"));
}

#[test]
fn a_session_that_a_git_hook_starts_prompts_on_its_own_terminal() {
    let (sandbox, repo) = shop();
    let show = "echo [$GIT_ASKPASS$SSH_ASKPASS$SSH_ASKPASS_REQUIRE$GIT_TERMINAL_PROMPT$GIT_EDITOR] > ~/shown";
    write_script(&repo, ".git/hooks/post-checkout", &format!("ramet run -d -- sh -c '{show}'"));
    sandbox.connect(&repo).create("task");
    assert_eq!(written(&sandbox, "shown"), "[]");
}
