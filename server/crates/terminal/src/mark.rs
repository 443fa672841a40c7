//! The mark by which a session's processes are known.

use std::hash::{BuildHasher, RandomState};

use serde::{Deserialize, Serialize};

pub(crate) const MARK_VARIABLE: &str = "RAMET_PROCESS_MARK";

/// The number that the processes of one run of one session inherit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Mark(pub(crate) u64);

impl Mark {
    /// Large, because it poses as a resource limit, yet exact in any JSON reader.
    pub fn random() -> Self {
        Self(1 << 52 | RandomState::new().hash_one(0) >> 12)
    }
}

/// The mark in a list of `NAME=value` entries.
pub(crate) fn mark_in<'a>(mut environment: impl Iterator<Item = &'a [u8]>) -> Option<Mark> {
    let value = environment.find_map(|entry| entry.strip_prefix(MARK_VARIABLE.as_bytes())?.strip_prefix(b"="))?;
    str::from_utf8(value).ok()?.parse().ok().map(Mark)
}
