//! Random walks that are checked against a model. `RAMET_TEST_SEED` picks others than the usual ones.

mod alone;
mod ledger;
mod outsider;
mod shared;
mod storm;

use proptest::test_runner::{Config, RngSeed};

fn seed() -> u64 {
    std::env::var("RAMET_TEST_SEED").map_or(7, |seed| seed.parse().unwrap())
}

fn config(cases: u32) -> Config {
    println!("RAMET_TEST_SEED={}", seed());
    Config {
        cases,
        rng_seed: RngSeed::Fixed(seed()),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    }
}
