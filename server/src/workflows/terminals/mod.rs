//! Terminal sessions.

use crate::routes::Routes;

pub fn routes(_routes: &mut Routes) {}
