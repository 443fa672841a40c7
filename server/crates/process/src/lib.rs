//! What a program inherits from the client that it runs for, and what it may leave behind. Knows no JSON-RPC, no git
//! and no PTY.

mod checkouts;
mod drain;
mod limits;
mod python;
mod sys;
mod umask;

use std::collections::BTreeMap;
use std::ffi::OsString;

pub use checkouts::Checkouts;
pub use drain::drain;
pub use limits::Limits;
pub use python::active_environments;
pub use umask::{Umask, UmaskGuard};

pub type Variables = BTreeMap<OsString, OsString>;
