//! Rebases commits without a checkout, so that a conflict or a crash leaves no rebase to abort.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use gix::objs::FindExt;

use super::combine::Combination;
use super::difference::or_empty_tree;
use super::signing::commit_tree;
use super::steps::Journal;
use crate::{Git, Hooks, Oid, Result, TrialMerge};

pub enum Replayed {
    /// The new tip, and each old commit with its new one.
    Onto(Oid, Vec<(Oid, Oid)>),
    Conflicts(Vec<PathBuf>),
}

struct Commit {
    id: Oid,
    tree: Oid,
    parent: Option<Oid>,
    /// Name, address and date.
    author: [Vec<u8>; 3],
    encoding: Option<Vec<u8>>,
    message: Vec<u8>,
}

/// Replays the commits of `theirs` on `ours`, as `git rebase` would. `upstream` is the name of `ours`.
pub fn replay(journal: &Journal, sides: &Combination, upstream: &str) -> Result<Replayed> {
    let (cx, dir) = (&journal.cx, &sides.workplace.path);
    let reader = journal.repo.reader(cx)?;
    let range = format!("{}..{}", sides.ours, sides.theirs);
    let list = |flags: &[&str]| cx.read(dir).arg("rev-list").args(flags).args([&range, "--"]).line();
    let has_merges = !list(&["--merges"])?.is_empty();
    if !has_merges && reader.is_ancestor(sides.ours, sides.theirs)? {
        return Ok(Replayed::Onto(sides.theirs, Vec::new()));
    }
    Hooks::of(cx, &journal.repo, sides.workplace)?.run(journal, "pre-rebase", &[upstream], None)?;

    // First the trees, so that nothing is signed for a rebase that then conflicts.
    let ids = list(&["--no-merges", "--topo-order", "--reverse"])?;
    let commits = ids.lines().map(|id| read_commit(journal, id.parse()?)).collect::<Result<Vec<_>>>()?;
    let (mut picks, mut left, mut conflicts) = (Vec::new(), &commits[..], Vec::new());
    let mut tree = reader.tree_of(sides.ours)?;
    while let [commit, rest @ ..] = left {
        let before = or_empty_tree(&journal.repo, commit.parent.map(|parent| reader.tree_of(parent)).transpose()?);
        let by_git = || {
            // Before git 2.45 `merge-tree` takes only commits, so trees get stand-ins that nothing refers to.
            let base = commit.parent.map_or_else(|| stand_in(journal, before), Ok)?;
            let so_far = if picks.is_empty() { sides.ours } else { stand_in(journal, tree)? };
            TrialMerge::by(cx.git(sides.attributes_from), Some(base), &so_far.to_string(), &commit.id.to_string())
        };
        let picked = reader.merge_apart([before, tree, commit.tree]).map(TrialMerge::clean).map_or_else(by_git, Ok)?;
        if !picked.conflicts.is_empty() {
            conflicts = picked.conflicts;
            break;
        }
        if picked.tree != tree || before == commit.tree {
            picks.push((commit, picked.tree));
        }
        (tree, left) = (picked.tree, rest);
    }

    // A merge commit may hold the resolution of that conflict, or changes of its own, which a rebase would drop.
    let whole = has_merges.then(|| sides.tree(journal)).transpose()?;
    let remainder = match whole {
        Some(whole) if whole.conflicts.is_empty() => Some(whole.tree).filter(|&whole| whole != tree),
        Some(whole) => return Ok(Replayed::Conflicts(whole.conflicts)),
        None if conflicts.is_empty() => None,
        None => return Ok(Replayed::Conflicts(conflicts)),
    };
    let (mut tip, mut rewritten) = (sides.ours, Vec::new());
    for (commit, tree) in picks {
        tip = commit_tree(cx, &journal.repo, commit.as_its_author(cx.git(dir)), tree, &[tip])?
            .input(&*commit.message)
            .oid()?;
        rewritten.push((commit.id, tip));
    }
    if let Some(tree) = remainder {
        let messages: Vec<_> = left.iter().map(|commit| commit.message.as_slice()).collect();
        let (git, message) = match left.first() {
            Some(first) => (first.as_its_author(cx.git(dir)), messages.join(&b'\n')),
            None => (cx.git(dir), b"Keep the changes made in merge commits\n".to_vec()),
        };
        tip = commit_tree(cx, &journal.repo, git, tree, &[tip])?.input(message).oid()?;
        rewritten.extend(left.iter().map(|commit| (commit.id, tip)));
    }
    Ok(Replayed::Onto(tip, rewritten))
}

fn stand_in(journal: &Journal, tree: Oid) -> Result<Oid> {
    journal.cx.git(journal.repo.command_dir()).args(["commit-tree", "-m", "rebasing", &tree.to_string()]).oid()
}

fn read_commit(journal: &Journal, id: Oid) -> Result<Commit> {
    let mut buffer = Vec::new();
    let commit = super::objects::of(&journal.repo)?.find_commit(&id.0, &mut buffer)?;
    let author = commit.author()?;
    Ok(Commit {
        id,
        tree: Oid(commit.tree()),
        parent: commit.parents().next().map(Oid),
        author: [author.name.to_vec(), author.email.to_vec(), format!("@{}", author.time).into_bytes()],
        encoding: commit.encoding.map(|encoding| encoding.to_vec()),
        message: commit.message.to_vec(),
    })
}

impl Commit {
    fn as_its_author(&self, git: Git) -> Git {
        let encoding = OsStr::from_bytes(self.encoding.as_deref().unwrap_or(b"UTF-8"));
        let variables = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"].into_iter().zip(&self.author);
        let git = git.config("i18n.commitEncoding", encoding);
        variables.fold(git, |git, (name, value)| git.env(name, OsStr::from_bytes(value)))
    }
}
