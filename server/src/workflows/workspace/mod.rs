//! What every editor shares.

use crate::routes::Routes;

pub fn routes(_routes: &mut Routes) {}
