//! Committing, merging, cleaning up and undoing.

use crate::routes::Routes;

pub fn routes(_routes: &mut Routes) {}
