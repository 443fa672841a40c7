//! The daemon's memory must not grow with the number of new files, nor with the size of one.

use super::*;

fn peak_megabytes(client: &Client) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", client.daemon_pid())).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
}

#[test]
fn many_small_files_take_little_memory() {
    let sandbox = Sandbox::new();
    let client = sandbox.connect(&sandbox.dir);
    // Whether the heap fragments depends on the sizes of other allocations, such as those of paths.
    for length in [1, 9, 17, 25, 33] {
        let repo = sandbox.repo_with(&"r".repeat(length), &[]);
        for number in 0..1000 {
            write(&repo, &format!("vendor/{}/{}.js", number / 100, number % 100), number.to_string());
        }
        let diff = client.call("worktree/diff", json!({ "repo": repo, "branch": "main" }));
        assert_eq!(diff["files"].as_array().unwrap().len(), 1000);
    }
    assert!(peak_megabytes(&client) < 80, "{} MB", peak_megabytes(&client));
}

#[test]
fn a_large_file_is_never_held_in_memory() {
    const MEGABYTES: u64 = 64;
    let (sandbox, repo, client) = shop();
    let text = format!("{}\n", "x".repeat(1023)).repeat(MEGABYTES as usize * 1024);
    sandbox.commit(&repo, &[("data.csv", &text)]);
    let at_start = peak_megabytes(&client);
    let task = client.create("task");
    assert!(read(&task, "data.csv") == text);
    assert_eq!(listed(&client, "task")["dirty"], false);

    write(&task, "data.csv", text.replace('x', "y"));
    assert_eq!(listed(&client, "task")["dirty"], true);
    let diff = client.call("worktree/diff", json!({ "branch": "task", "patch": true }));
    let blob = sandbox.git(&task, &["hash-object", "data.csv"]);
    assert!(diff["patch"].as_str().unwrap().contains(&format!("..{}", &blob[..7])), "{diff}");
    assert_eq!(client.call("worktree/conflicts", json!({}))["conflicts"], json!([]));
    assert!(peak_megabytes(&client) < at_start + MEGABYTES / 2, "{} MB, from {at_start}", peak_megabytes(&client));
}
