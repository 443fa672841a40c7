//! What a process uses, from Linux's /proc.

use std::{fs, thread, time::Duration};

pub fn resident_megabytes(pid: u32) -> f64 {
    megabytes(pid, "VmRSS:")
}

/// The most that has ever been resident.
pub fn peak_megabytes(pid: u32) -> f64 {
    megabytes(pid, "VmHWM:")
}

fn megabytes(pid: u32, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}

/// User and system time, with that of the children that have ended.
pub fn cpu_seconds(pid: u32) -> f64 {
    const TICKS_PER_SECOND: f64 = 100.0;
    let statistics = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let after_name = statistics.rsplit_once(") ").unwrap().1;
    after_name.split(' ').skip(11).take(4).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_PER_SECOND
}

/// The share of one core that the process uses, in percent, once it has been left alone for a few seconds.
pub fn idle_cpu_percent(pid: u32) -> f64 {
    const SPAN: Duration = Duration::from_secs(5);
    let nanoseconds = || -> u64 {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
        let statistics = threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
        statistics.filter_map(|line| line.split(' ').next()?.parse::<u64>().ok()).sum()
    };
    thread::sleep(SPAN);
    let before = nanoseconds();
    thread::sleep(SPAN);
    nanoseconds().saturating_sub(before) as f64 / SPAN.as_nanos() as f64 * 100.0
}

/// Waits until the machine is quiet, so that what one contender left to the background slows no other.
pub fn settle() {
    const SPAN: Duration = Duration::from_millis(150);
    let busy_ticks = || -> u64 {
        let statistics = fs::read_to_string("/proc/stat").unwrap();
        statistics.split_whitespace().skip(1).take(3).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    };
    rustix::fs::sync();
    for _ in 0..200 {
        let before = busy_ticks();
        thread::sleep(SPAN);
        if busy_ticks() - before <= 2 {
            return;
        }
    }
}
