//! Starting and driving agents.

use crate::routes::Routes;

pub fn routes(_routes: &mut Routes) {}
