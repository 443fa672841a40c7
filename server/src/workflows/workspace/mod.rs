//! What every editor shares: projects, layout, settings and the prompt library.

mod layout;
mod message;
mod projects;
mod prompts;
mod settings;

use crate::routes::Routes;

pub fn routes(routes: &mut Routes) {
    for add in [projects::routes, layout::routes, settings::routes, prompts::routes, message::routes] {
        add(routes);
    }
}
