//! Status as the git CLI reports it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;

use super::{Change, ChangeKind, Status};
use crate::{Context, Result, nul_fields, path_from_bytes};

/// Of the given paths or, with none, of the whole worktree.
pub fn status(
    cx: &Context,
    worktree: &Path,
    paths: impl IntoIterator<Item = impl AsRef<OsStr>>,
    with_ignored: bool,
) -> Result<Status> {
    let listing = cx
        .read(worktree)
        .config("core.fsmonitor", "false")
        .args(["--literal-pathspecs", "status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all"])
        .args(["--ignore-submodules=none", if with_ignored { "--ignored=matching" } else { "--ignored=no" }, "--"])
        .args(paths)
        .run()?;
    Ok(parse(&listing))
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
    Status { changes: changes.into_values().collect(), ignored }
}

fn kind(letter: u8) -> Option<ChangeKind> {
    match letter {
        b'.' => None,
        b'A' => Some(ChangeKind::Added),
        b'D' => Some(ChangeKind::Deleted),
        _ => Some(ChangeKind::Modified),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_file_name_comes_through_beside_any_noise(name in "[^/\0]{1,20}", noise in "([1u?!#] ?[ .AMS]{0,20}\0){0,4}") {
            let status = parse(format!("{noise}1 .M N... 100644 100644 100644 a b dir/{name}x\0").as_bytes());
            let change = status.changes.iter().find(|change| change.path == Path::new(&format!("dir/{name}x")));
            prop_assert_eq!(change.and_then(|change| change.unstaged), Some(ChangeKind::Modified));
        }
    }
}
