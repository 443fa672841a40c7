//! Each worktree's block of ports, so that several copies of one server can run at once.

use std::{
    collections::BTreeMap,
    ops::Range,
    path::{Path, PathBuf},
};

use super::Repos;
use crate::{stall, state::worktrees::PortBlock};

const BLOCK: u16 = 10;
/// Clear of the ports that servers and databases default to, and of those that the system hands out.
const PORTS: Range<u16> = 20_000..25_000;

impl Repos {
    /// The first port of a worktree's block, if it has been given one.
    pub fn known_port(&self, worktree: &Path) -> Option<u16> {
        self.shared.state.read(|state| state.worktrees.ports.get(worktree).map(|block| block.first))
    }

    /// Gives it a block if it has none. `None` once every block belongs to a worktree that exists.
    pub fn port(&self, project: &Path, worktree: &Path) -> Option<u16> {
        project.to_str().and(worktree.to_str())?;
        self.known_port(worktree).or_else(|| {
            self.free_blocks_if_scarce();
            self.shared.state.update(|state| assign(&mut state.worktrees.ports, project, worktree))
        })
    }

    /// A removed worktree keeps its block for a good while, since undo may bring it back.
    fn free_blocks_if_scarce(&self) {
        let holders: Vec<_> = self.shared.state.read(|state| state.worktrees.ports.keys().cloned().collect());
        if holders.len() >= PORTS.step_by(BLOCK.into()).len() / 2 {
            let vanished = stall::vanished(holders, Path::exists);
            self.shared.state.update(|state| state.worktrees.ports.retain(|holder, _| !vanished.contains(holder)));
        }
    }
}

fn assign(ports: &mut BTreeMap<PathBuf, PortBlock>, project: &Path, worktree: &Path) -> Option<u16> {
    let free = PORTS.step_by(BLOCK.into()).find(|first| !ports.values().any(|taken| taken.first == *first));
    Some(ports.entry(worktree.to_owned()).or_insert(PortBlock { first: free?, project: project.to_owned() }).first)
}
