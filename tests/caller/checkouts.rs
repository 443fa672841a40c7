//! Variables that lead into another checkout of the project.

use std::{fs, os::unix::fs::symlink, path::Path};

use ramet_test_support::{FAKE_AGENT, Sandbox, json, write, write_script};

use crate::{connect_after, message_with, output_in, shop, written};

const SHOW: &str =
    "echo $(echo $PATH | tr : \\\\n | grep venv) ${PYTHONPATH-none} ${VIRTUAL_ENV-none} ${DIRENV_DIFF-none}";

/// A shell line that activates all that a project may have in `folder`.
fn activate(folder: &Path) -> String {
    let folder = folder.display();
    format!(
        "export PATH={folder}/.venv/bin:$PATH PYTHONPATH=/opt/lib:{folder}/src VIRTUAL_ENV={folder}/.venv \
         DIRENV_DIR=-{folder} DIRENV_DIFF=opaque"
    )
}

fn led_to(folder: &Path, has_venv: bool) -> String {
    let venv = if has_venv { folder.join(".venv") } else { "none".into() };
    format!("{0}/.venv/bin /opt/lib:{0}/src {1} none", folder.display(), venv.display())
}

#[test]
fn sessions_and_both_kinds_of_hook_are_led_to_their_own_checkout() {
    let (sandbox, repo) = shop();
    sandbox.configure(&format!("hooks.post-create = '{SHOW} > ~/ramets'\n"));
    write_script(&repo, ".git/hooks/post-checkout", &format!("{SHOW} > ~/gits"));
    write_script(&repo, ".git/hooks/pre-commit", &format!("{SHOW} > ~/commits"));
    let client = connect_after(&sandbox, &repo, &activate(&repo));
    let task = client.create("task");
    write(&task, "README.md", "changed\n");
    client.call("worktree/commit", json!({ "branch": "task", "message": "Change" }));
    for file in ["ramets", "gits", "commits"] {
        assert_eq!(written(&sandbox, file), led_to(&task, false));
    }
    assert_eq!(output_in(&client, &task, SHOW), led_to(&task, false));
    message_with(&client, "virtual environment");

    fs::create_dir(task.join(".venv")).unwrap();
    assert_eq!(output_in(&client, &task.join("src"), SHOW), led_to(&task, true));
    assert_eq!(output_in(&client, &repo, SHOW), led_to(&repo, true).replace("none", "opaque"));
    assert_eq!(output_in(&client, &task, "echo $RAMET_REPO"), repo.to_str().unwrap());
}

#[test]
fn a_resumed_session_is_led_away_from_a_sibling_that_is_reached_by_a_symlink() {
    let (sandbox, repo) = shop();
    let client = sandbox.connect(&repo);
    let (task, sibling, link) = (client.create("task"), client.create("sibling"), sandbox.dir.join("shortcut"));
    let id = client.spawn(json!({ "cwd": task, "command": ["bash", "-c", SHOW] }));
    client.event("pty/exit", |exit| exit["id"] == id);
    symlink(sibling, &link).unwrap();
    let resumer = connect_after(&sandbox, &repo, &format!("cd {}; {}", link.display(), activate(&link)));
    resumer.call("pty/resume", json!({ "id": id }));
    resumer.event("pty/exit", |exit| exit["id"] == id);
    let screen = resumer.call("pty/read", json!({ "id": id }))["text"].as_str().unwrap().replace('\n', "");
    assert_eq!(screen.replace(' ', ""), led_to(&task, false).replace(' ', ""));
}

#[test]
fn an_environment_elsewhere_stays_active_unless_it_runs_another_checkouts_code() {
    let (sandbox, repo) = shop();
    let set_up = "export PATH=~/env/bin:$PATH CONDA_PREFIX=~/env CONDA_DEFAULT_ENV=env";
    let client = connect_after(&sandbox, &repo, set_up);
    let task = client.create("task");
    let shown = |folder| output_in(&client, folder, "echo ${PATH%%:*} $CONDA_DEFAULT_ENV");
    let active = format!("{}/env/bin env", sandbox.dir.display());
    assert_eq!(shown(&task), active);
    write(&sandbox.dir, "env/lib/python3.13/site-packages/shop.pth", format!("{}/src\n", repo.display()));
    assert_eq!(shown(&task), format!("{}/bin", sandbox.dir.display()));
    assert_eq!(shown(&repo), active);
}

#[test]
fn an_untrusted_checkout_is_put_on_no_path() {
    let (sandbox, repo) = shop();
    let client = connect_after(&sandbox, &repo, &activate(&repo));
    let task = client.create("task");
    write(&repo, ".git/worktrees/task/ramet-untrusted", "");
    fs::create_dir(task.join(".venv")).unwrap();
    assert_eq!(output_in(&client, &task, SHOW), "/opt/lib none none");
}

#[test]
fn a_home_that_is_a_checkout_keeps_its_programs() {
    let sandbox = Sandbox::new();
    sandbox.git(&sandbox.dir, &["init", "--quiet"]);
    sandbox.commit(&sandbox.dir, &[(".vimrc", "\n")]);
    sandbox.configure("worktree.base-dir = '~/tasks'\n");
    let client = sandbox.connect(&sandbox.dir);
    assert_eq!(output_in(&client, &client.create("task"), "echo $PATH"), sandbox.env["PATH"]);
}

#[test]
fn an_agent_that_is_installed_in_the_callers_checkout_still_starts() {
    let (sandbox, repo) = shop();
    write_script(&repo, "node_modules/.bin/local-agent", &format!("echo $PWD > ~/started; exec {FAKE_AGENT}"));
    sandbox.configure("[agents.local]\ncommand = ['local-agent']\n");
    let client = connect_after(&sandbox, &repo, "PATH=$PWD/node_modules/.bin:$PATH");
    let task = client.create("task");
    client.spawn(json!({ "cwd": task, "agent": "local" }));
    assert_eq!(written(&sandbox, "started"), task.to_str().unwrap());
}

#[test]
fn the_generator_filters_and_the_publish_command_are_led_to_their_own_checkout() {
    let (sandbox, repo) = shop();
    sandbox.commit(&repo, &[(".gitattributes", "*.txt filter=shown\n")]);
    sandbox.git(&sandbox.dir, &["clone", "--quiet", "--bare", "shop", "remote.git"]);
    sandbox.git(&repo, &["remote", "add", "origin", sandbox.dir.join("remote.git").to_str().unwrap()]);
    sandbox.git(&repo, &["fetch", "--quiet", "origin"]);
    let show = format!("{{ {SHOW}; echo ${{TMUX-none}}; }} > ~/$1; echo https://forge.test/pull/1");
    let show = write_script(&repo, ".venv/bin/show", &show);
    sandbox.git(&repo, &["config", "filter.shown.clean", &format!("{} filter > /dev/null; cat", show.display())]);
    sandbox.configure("commit.generator = ['show', 'generator']\npublish.command = ['show', 'publisher']\n");
    let client = connect_after(&sandbox, &repo, &format!("{} TMUX=/gone,1,0", activate(&repo)));
    let task = client.create("task");
    write(&task, "notes.txt", "new\n");
    client.call("worktree/commit", json!({ "branch": "task" }));
    client.call("worktree/publish", json!({ "branch": "task" }));
    for program in ["generator", "filter", "publisher"] {
        assert_eq!(written(&sandbox, program), format!("{}\nnone", led_to(&task, false)), "{program}");
    }
}
