//! Worktrees, merges, snapshots, undo and the conflict forecast. Knows no JSON-RPC and no PTY.

pub mod change;
pub mod remote;
