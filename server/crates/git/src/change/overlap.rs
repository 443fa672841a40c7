//! Git commands that overlap with a move of their branch.
//!
//! `git switch`, `rebase`, `reset` and `stash` read HEAD, take the index's lock only for a while, and then write HEAD or
//! the branch whatever it has become. No lock file shows them before or after, so their processes are looked for.

use std::time::{Duration, Instant};

use crate::{Worktree, sys};

const COMMANDS: [&str; 6] = ["switch", "checkout", "rebase", "reset", "stash", "pull"];
/// Ramet's own `git reset` has this, and works on a draft.
const OWN_FLAG: &str = "--pathspec-from-file=-";
/// One that takes longer is in a hook, which may be what has called ramet.
const TIMEOUT: Duration = Duration::from_secs(1);

/// Waits until no such command runs in these worktrees. False if one goes on.
///
/// With the index locked, one that has yet to write it fails visibly, and one that has written it gets to finish.
pub fn wait_out(worktrees: &[&Worktree]) -> bool {
    let is_overlapping = |(pid, folder): &(String, std::path::PathBuf)| {
        worktrees.iter().any(|worktree| *folder == *worktree.path) && {
            let words = sys::arguments_of(pid);
            words.iter().any(|word| COMMANDS.contains(&word.as_str())) && !words.iter().any(|word| word == OWN_FLAG)
        }
    };
    let start = Instant::now();
    while sys::running_gits().iter().any(is_overlapping) {
        if start.elapsed() > TIMEOUT {
            return false;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    true
}
