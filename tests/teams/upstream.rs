//! Starting from, following and being merged into the remote's default branch.

use std::thread;

use ramet_test_support::{json, path_of, write};

use crate::team::{Team, expect_notice, listed};

const FINISH_BY_PUBLISHING: &str = "[worktree]\nfinish = 'publish'\n";

#[test]
fn a_task_starts_from_and_follows_the_fresh_upstream_while_local_main_stays() {
    let team = Team::new();
    team.sandbox.configure(FINISH_BY_PUBLISHING);
    let (client, local) = (team.connect(), team.tip(&team.repo, "main"));
    let newest = team.colleague_pushes("main", "refs/heads/main", &[("a.txt", "a\n")]);

    let created = client.call("worktree/create", json!({ "branch": "fix" }));
    assert_eq!([&created["head"], &created["base"]], [&newest, "origin/main"]);
    assert_eq!([&created["ahead"], &created["behind"]], [0, 0]);
    assert_eq!(team.git(&team.repo, &["for-each-ref", "--format=%(upstream)", "refs/heads/fix"]), "");

    team.colleague_pushes("main", "refs/heads/main", &[("b.txt", "b\n")]);
    assert_eq!(client.call("worktree/sync", json!({}))["base"], "origin/main");
    assert!(path_of(&created).join("b.txt").exists());

    write(path_of(&created), "c.txt", "mine\n");
    team.colleague_pushes("main", "refs/heads/main", &[("c.txt", "theirs\n")]);
    team.git(&team.repo, &["fetch", "--quiet"]);
    assert_eq!(listed(&client, "fix")["behind"], 1);
    let conflict = &client.call("worktree/conflicts", json!({}))["conflicts"][0];
    assert!(
        conflict["branches"].as_array().unwrap().contains(&json!("origin/main"))
            && conflict["paths"] == json!(["c.txt"])
    );
    assert_eq!(team.tip(&team.repo, "main"), local);
}

#[test]
fn an_explicit_merge_moves_local_main() {
    let team = Team::new();
    team.sandbox.configure(FINISH_BY_PUBLISHING);
    let client = team.connect();
    let commit = team.sandbox.commit(client.create("fix"), &[("fix.txt", "fix\n")]);

    assert_eq!(client.call("worktree/merge", json!({ "branch": "fix" }))["into"], "main");

    assert_eq!(team.tip(&team.repo, "main"), commit);
    assert_ne!(team.tip(&team.remote, "main"), commit);
}

#[test]
fn a_fetch_refspec_that_names_local_branches_moves_none() {
    let team = Team::new();
    team.sandbox.configure(FINISH_BY_PUBLISHING);
    team.git(&team.repo, &["config", "remote.origin.fetch", "+refs/heads/*:refs/heads/*"]);
    team.git(&team.repo, &["checkout", "--quiet", "--detach"]);
    let local = team.tip(&team.repo, "main");
    let newest = team.colleague_pushes("main", "refs/heads/main", &[("a.txt", "a\n")]);

    assert_eq!(team.connect().call("worktree/create", json!({ "branch": "fix" }))["head"], newest);
    assert_eq!(team.tip(&team.repo, "main"), local);
}

#[test]
fn offline_a_task_starts_from_what_was_last_fetched() {
    let team = Team::new();
    team.sandbox.configure(FINISH_BY_PUBLISHING);
    let fetched = team.colleague_pushes("main", "refs/heads/main", &[("a.txt", "a\n")]);
    team.git(&team.repo, &["fetch", "--quiet"]);
    team.go_offline();
    let client = team.connect();

    assert_eq!(client.call("worktree/create", json!({ "branch": "fix" }))["head"], fetched);
    expect_notice(&client, "last fetched");
}

#[test]
fn tasks_started_at_once_all_get_the_fresh_upstream() {
    let team = Team::new();
    team.sandbox.configure(FINISH_BY_PUBLISHING);
    let newest = team.colleague_pushes("main", "refs/heads/main", &[("a.txt", "a\n")]);
    let client = team.connect();
    thread::scope(|scope| {
        for branch in ["a", "b", "c"] {
            let (client, newest) = (&client, &newest);
            scope.spawn(move || {
                assert_eq!(client.call("worktree/create", json!({ "branch": branch }))["head"], *newest)
            });
        }
    });
    assert_eq!(client.heard("window/showMessage"), [(); 0].map(|()| json!({})));
}

#[test]
fn the_sweep_fetches_and_takes_only_what_was_merged_upstream() {
    for settings in ["", FINISH_BY_PUBLISHING] {
        let team = Team::new();
        team.sandbox.configure(settings);
        let (client, local) = (team.connect(), team.tip(&team.repo, "main"));
        client.create("new");
        let [merged, squashed, newer, edited, open] = ["merged", "squashed", "newer", "edited", "open"].map(|branch| {
            let folder = client.create(branch);
            team.sandbox.commit(&folder, &[(branch, "first\n")]);
            team.sandbox.commit(&folder, &[(branch, "second\n")]);
            client.call("worktree/publish", json!({ "branch": branch }));
            folder
        });
        team.merge_upstream("merged", "--no-ff");
        for branch in ["squashed", "newer", "edited"] {
            team.merge_upstream(branch, "--squash");
        }
        team.colleague_pushes("main", "refs/heads/main", &[("squashed", "changed again\n")]);
        team.sandbox.commit(&newer, &[("newer", "third\n")]);
        write(&edited, "edited", "third\n");

        assert!(team.sandbox.ramet(&team.repo, &["cleanup", "--merged"]).status.success());

        assert_eq!(
            [merged, squashed, newer, edited, open].map(|folder| folder.exists()),
            [false, false, true, true, true]
        );
        assert_eq!(team.git(&team.repo, &["branch", "--format=%(refname:short)"]), "edited\nmain\nnew\nnewer\nopen");
        assert!(path_of(&listed(&client, "new")).exists());
        assert_eq!(team.tip(&team.repo, "main"), local);
    }
}

#[test]
fn offline_the_sweep_says_so_and_goes_on() {
    let team = Team::new();
    let client = team.connect();
    team.sandbox.commit(client.create("fix"), &[("fix.txt", "fix\n")]);
    team.git(&team.repo, &["merge", "--quiet", "fix"]);
    team.go_offline();

    assert_eq!(client.call("worktree/sweep", json!({}))["removed"][0]["branch"], "fix");
    expect_notice(&client, "Could not fetch origin/main");
}
