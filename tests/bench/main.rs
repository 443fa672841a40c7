//! ramet and its peers, side by side. `tests/bench/run [NAME...]` runs it; `docs/performance.md` has the method.
//!
//! A name is an input (`500`, `20000`, `history`, `linux`), a day (`usual`, `tenfold`), `limits` or `terminals`. With
//! none, all of those run. `soak` runs the soak test.

mod features;
mod git;
mod limits;
mod report;
mod rpc;
mod soak;
mod terminal;
mod usage;

use std::env;

fn main() {
    let names: Vec<String> = env::args().skip(1).filter(|name| !name.starts_with("--")).collect();
    let is_wanted = |name: &str| names.is_empty() || names.iter().any(|wanted| wanted == name);
    for input in git::INPUTS.iter().filter(|input| is_wanted(input.name)) {
        git::compare(input);
    }
    for day in features::DAYS.iter().filter(|day| is_wanted(day.name)) {
        features::compare(day);
    }
    if is_wanted("limits") {
        limits::measure();
    }
    if is_wanted("terminals") {
        terminal::compare();
    }
    if names.iter().any(|name| name == "soak") {
        soak::run();
    }
}
