//! What a crash leaves behind: a git command that still runs, or the lock files of one that was killed too.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::record::Record;
use crate::change::disk;
use crate::{Git, IoContext, Repository, Result, sys};

/// The running command's stdin, locked. Hooks do not inherit it, so the lock lasts exactly as long as git does.
const INPUT: &str = "command.input";
const PID: &str = "command.pid";

/// How long a command gets to end, and a live lock file to go.
const PATIENCE: Duration = Duration::from_secs(2);
/// A lock file that was made later than this after the operation's last sign of life is somebody else's.
const OURS_WITHIN: Duration = Duration::from_secs(30);

pub fn traceable(git: Git, input: &[u8], record_dir: &Path) -> Result<Git> {
    forget_command(record_dir)?;
    let (path, pid_path) = (record_dir.join(INPUT), record_dir.join(PID));
    let stdin = fs::write(&path, input).and_then(|()| File::open(&path)).at(&path)?;
    stdin.lock().at(&path)?;
    Ok(git.stdin(stdin).on_spawn(move |pid| drop(fs::write(pid_path, pid.to_string()))))
}

pub fn forget_command(record_dir: &Path) -> Result<()> {
    [PID, INPUT].into_iter().try_for_each(|name| disk::remove_file(&record_dir.join(name)))
}

/// Ends the operation's last command, which would otherwise go on changing things behind the recovery.
pub fn end_command(record_dir: &Path) {
    let Ok(input) = File::open(record_dir.join(INPUT)) else { return };
    let pid = fs::read_to_string(record_dir.join(PID)).ok().and_then(|pid| pid.parse().ok());
    for gently in [true, false] {
        if let Some(pid) = pid.filter(|_| input.try_lock().is_err()) {
            sys::end_group(pid, gently);
        }
        wait_until(|| input.try_lock().is_ok());
    }
}

/// Removes the lock files that appeared as the operation stopped, and that nobody lets go of.
pub fn remove_locks<Step>(repo: &Repository, record: &Record<Step>) -> Result<()> {
    let signs_of_life = [record.manifest(), record.dir.join(INPUT)];
    let Some(last_seen) = signs_of_life.iter().filter_map(|path| path.metadata().ok()?.modified().ok()).max() else {
        return Ok(());
    };
    let window =
        std::time::UNIX_EPOCH + Duration::from_secs(record.header.time.saturating_sub(1))..=last_seen + OURS_WITHIN;
    let made_at = |lock: &PathBuf| lock.metadata().ok()?.modified().ok().filter(|time| window.contains(time));
    let suspects: Vec<_> = lock_files(repo).filter_map(|lock| Some((made_at(&lock)?, lock))).collect();
    let stale = || suspects.iter().filter(|(time, lock)| made_at(lock) == Some(*time));
    wait_until(|| stale().next().is_none());
    stale().try_for_each(|(_, lock)| disk::remove_file(lock))
}

fn lock_files(repo: &Repository) -> impl Iterator<Item = PathBuf> {
    let entries = |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let git_dirs = entries(repo.common_dir().join("worktrees")).chain([repo.common_dir().to_owned()]);
    let files = git_dirs.flat_map(move |dir| entries(dir.join("reftable")).chain(entries(dir)));
    let refs = disk::files_under(&repo.common_dir().join("refs/heads"));
    files.chain(refs).filter(|file| file.extension().is_some_and(|extension| extension == "lock"))
}

fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(20));
    }
}
