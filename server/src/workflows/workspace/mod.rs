//! What every editor shares: projects, layout, settings and the prompt library.

mod prompts;

use crate::routes::Routes;

pub fn routes(routes: &mut Routes) {
    prompts::routes(routes);
}
