//! Listing, creating and comparing worktrees.

use crate::routes::Routes;

pub fn routes(_routes: &mut Routes) {}
