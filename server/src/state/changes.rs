//! Where to look for unfinished changes and expired trash. The records themselves are in each repository.

use std::{collections::BTreeSet, path::PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ChangesState {
    /// The main checkouts of those in which something has been changed.
    pub repositories: BTreeSet<PathBuf>,
}
