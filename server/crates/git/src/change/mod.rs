//! Changes to a repository: check, record, act.
//!
//! Call each with the guard from [`lock`] held. A refusal leaves branches, index and files as they were, and what is
//! done can be undone. `journal` says how.

mod carry;
mod checkout;
mod checkpoints;
mod cleanup;
mod combine;
mod commit;
mod difference;
mod disk;
mod hooks;
mod incoming;
mod journal;
mod merge;
mod merge_rules;
mod merged;
mod objects;
mod recovery;
mod reflog;
mod replay;
mod reserve;
mod restorable;
mod review;
mod rewind;
mod salvage;
mod signing;
mod slim;
mod state;
mod steps;
mod submodules;
mod sync;
mod trash;
mod undo;
mod waiver;

pub use carry::carry;
pub use checkpoints::{checkpoints, take_checkpoint, turn_trees};
pub use cleanup::{CleanedUp, Cleanup, CleanupOptions, Occupants};
pub use commit::Uncommitted;
pub use journal::{Header, Kind, State};
pub use merge::{Merge, MergeOptions, Merged, Messages, Preview, Strategy};
pub use merged::is_finished;
pub use recovery::{lock, recover};
pub use reserve::update_reserve;
pub use review::Concern;
pub use rewind::rewind;
pub use salvage::{folder_of, salvage};
pub use slim::is_cache;
pub use steps::{Creation, Journal, Record};
pub use sync::{Synced, Syncing};
pub use trash::{TrashEntry, empty_trash, history, tidy_trash, trash};
pub use undo::undo;
pub use waiver::Waiver;

use crate::crash::crash_point;
pub use crate::snapshot::Checkpoint;
