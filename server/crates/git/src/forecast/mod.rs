//! The conflict forecast: which worktrees would conflict with their base or with each other.

mod lines;
mod pair;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use pair::{Clashes, Judge, Point};

use crate::memo::Memo;
use crate::{Base, Context, Oid, Reader, Repository, Result, Snapshot, Worktree, WorktreePath};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// When one is the other's base, it comes second.
    pub branches: [String; 2],
    pub paths: Vec<PathBuf>,
    pub regions: Vec<Region>,
}

/// Lines of a file on disk, counted from 0, that clash with another branch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub worktree: WorktreePath,
    pub path: PathBuf,
    pub lines: Range<u32>,
    pub other_branch: String,
}

#[derive(Default)]
pub(crate) struct Forecast {
    verdicts: Memo<[Oid; 2], Clashes>,
    memory: pair::Memory,
}

/// A worktree with its uncommitted work, or a base as it is committed.
#[derive(Clone)]
struct Side<'a> {
    name: String,
    point: Point,
    worktree: Option<&'a Worktree>,
}

impl Forecast {
    /// Merges only the pairs that it has not seen.
    pub fn conflicts(
        &mut self,
        cx: &Context,
        repo: &Repository,
        reader: &Reader,
        snapshots: &[(Worktree, Snapshot)],
    ) -> Result<Vec<Conflict>> {
        if snapshots.is_empty() {
            return Ok(Vec::new());
        }
        let mut judge = Judge::new(cx, repo, reader, &mut self.memory)?;
        let mut found = BTreeMap::<[String; 2], Conflict>::new();
        for sides in pairs(reader, &mut judge, snapshots)? {
            let points = sides.each_ref().map(|side| side.point);
            let clashes = self.verdicts.get_or_try(points.map(|point| point.commit), || judge.clashes(points));
            cx.check_cancelled()?;
            let clashes =
                clashes.inspect_err(|error| tracing::debug!(%error, "a trial merge failed")).unwrap_or_default();
            if clashes.is_empty() {
                continue;
            }
            let branches = sides.each_ref().map(|side| side.name.clone());
            let start = || Conflict { branches: branches.clone(), paths: Vec::new(), regions: Vec::new() };
            let conflict = found.entry(branches.clone()).or_insert_with(start);
            for (path, lines) in clashes.iter() {
                if conflict.paths.contains(path) {
                    continue;
                }
                conflict.paths.push(path.clone());
                for (own, side) in sides.iter().enumerate() {
                    let Some(worktree) = side.worktree.filter(|worktree| worktree.path.join(path).is_file()) else {
                        continue;
                    };
                    conflict.regions.extend(lines[own].iter().map(|lines| Region {
                        worktree: worktree.path.clone(),
                        path: path.clone(),
                        lines: lines.clone(),
                        other_branch: branches[1 - own].clone(),
                    }));
                }
            }
            conflict.paths.sort();
        }
        Ok(found.into_values().collect())
    }
}

/// Every two worktrees, then each worktree and its base.
fn pairs<'a>(reader: &Reader, judge: &mut Judge, snapshots: &'a [(Worktree, Snapshot)]) -> Result<Vec<[Side<'a>; 2]>> {
    let (mut sides, mut with_bases) = (Vec::new(), Vec::new());
    for (worktree, snapshot) in snapshots {
        let Some(head) = worktree.head else { continue };
        let side =
            Side { name: worktree.label(), point: Point { head, commit: snapshot.commit }, worktree: Some(worktree) };
        if let Some(base) = &worktree.base
            && let Some(tip) = reader.find_ref(base.full_ref())?
        {
            // With no work of its own it would only repeat its base's conflicts.
            if snapshot.commit == head && judge.merge_bases(head, tip).is_ok_and(|bases| bases == [head]) {
                continue;
            }
            let base = Side { name: base.to_string(), point: Point { head: tip, commit: tip }, worktree: None };
            with_bases.push([side.clone(), base]);
        }
        sides.push(side);
    }
    let is_base_of = |base: &Side, side: &Side| {
        let branch = base.worktree.and_then(|worktree| worktree.branch.as_ref()).map(Base::from);
        branch.is_some() && side.worktree.is_some_and(|worktree| worktree.base == branch)
    };
    let mut pairs = Vec::new();
    for (position, one) in sides.iter().enumerate() {
        for other in &sides[position + 1..] {
            pairs.push(if is_base_of(one, other) { [other, one] } else { [one, other] }.map(Side::clone));
        }
    }
    pairs.extend(with_bases);
    Ok(pairs)
}
