//! Finishing a task with a pull request.

use crate::routes::Routes;

pub fn routes(_routes: &mut Routes) {}
