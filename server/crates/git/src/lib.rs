//! Worktrees, merges, snapshots, undo and the conflict forecast. Knows no JSON-RPC and no PTY.
//!
//! Every call blocks, and takes the [`Context`] of the client that asked.

pub mod change;
mod command;
mod context;
mod error;
mod names;
pub mod remote;
mod repository;
mod snapshot;
mod status;
mod sys;

pub use command::{Git, Output, nul_fields, path_from_bytes};
pub use context::{Cancel, Context, Progress};
pub use error::{Error, ErrorKind, IoContext, Result};
pub use names::{Base, BranchName, Oid, WorktreePath};
pub use repository::{ChangeLock, Operation, Reader, Repository, Worktree};
pub use snapshot::{HUGE_FILE_BYTES, Snapshot, TrialMerge};
pub use status::{Change, ChangeKind, Scan, Status};
