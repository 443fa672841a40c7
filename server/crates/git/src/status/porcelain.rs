//! Status as the git CLI reports it.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Change, ChangeKind, Scan, Status};
use crate::{Context, Result, nul_fields, path_from_bytes};

pub fn status(cx: &Context, worktree: &Path, scan: Scan) -> Result<Status> {
    let ignored = if scan == Scan::Everything { "--ignored=matching" } else { "--ignored=no" };
    let listing = cx
        .read(worktree)
        .config("core.fsmonitor", "false")
        .args(["status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none"])
        .arg(ignored)
        .run()?;
    let mut status = parse(&listing);
    if scan == Scan::Everything {
        let entries = cx.read(worktree).args(["ls-files", "-v", "-z"]).run()?;
        let marked = nul_fields(&entries).filter(|entry| matches!(entry, [b'S' | b'a'..=b'z', b' ', ..]));
        let paths = marked.map(|entry| path_from_bytes(&entry[2..]));
        status.hidden = paths.filter(|path| worktree.join(path).symlink_metadata().is_ok()).collect();
    }
    Ok(status)
}

fn parse(listing: &[u8]) -> Status {
    let mut changes = BTreeMap::<_, Change>::new();
    let mut ignored = Vec::new();
    for line in nul_fields(listing) {
        let field_count = match line.first() {
            Some(b'1') => 9,
            Some(b'u') => 11,
            Some(b'?' | b'!') => 2,
            _ => continue,
        };
        let fields: Vec<_> = line.splitn(field_count, |&byte| byte == b' ').collect();
        let Some(name) = fields.get(field_count - 1) else { continue };
        let path = path_from_bytes(name.strip_suffix(b"/").unwrap_or(name));
        if line[0] == b'!' {
            ignored.push(path);
            continue;
        }
        let change = changes.entry(path.clone()).or_insert_with(|| Change { path, ..Change::default() });
        if line[0] == b'?' {
            change.untracked = true;
            change.is_repository |= name.ends_with(b"/");
            continue;
        }
        change.is_repository |= fields[2].starts_with(b"S");
        match fields[1] {
            _ if line[0] == b'u' => change.conflicted = true,
            &[staged, unstaged] => (change.staged, change.unstaged) = (kind(staged), kind(unstaged)),
            _ => {}
        }
    }
    ignored.sort();
    Status { changes: changes.into_values().collect(), ignored, hidden: Vec::new() }
}

fn kind(letter: u8) -> Option<ChangeKind> {
    match letter {
        b'.' => None,
        b'A' => Some(ChangeKind::Added),
        b'D' => Some(ChangeKind::Deleted),
        _ => Some(ChangeKind::Modified),
    }
}
