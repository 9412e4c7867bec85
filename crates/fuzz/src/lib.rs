//! Feeds a parser mutations of a good input. A case fails if it panics, takes too long or takes too much memory.
//!
//! A test that links this crate gets its allocator, which keeps the cap for the whole process.
//! `WARPTAPE_SEEDS=N` runs N times as many cases.

mod caps;
mod mutate;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use fastrand::Rng;
pub use mutate::{Words, damaged};

/// Runs `case` with each seed. It returns whether the input was taken, and the result is the share that was. A test
/// should look at that: if all are refused, little has been tested.
pub fn run(name: &str, cases: u64, mut case: impl FnMut(&mut Rng) -> bool) -> f64 {
    let cases = cases * std::env::var("WARPTAPE_SEEDS").map_or(1, |times| times.parse().unwrap());
    let watch = caps::Watch::start(name);
    let taken = (0..cases).filter(|&seed| {
        watch.begin(seed);
        let outcome = catch_unwind(AssertUnwindSafe(|| case(&mut Rng::with_seed(seed))));
        outcome.unwrap_or_else(|_| panic!("{name}: seed {seed}"))
    });
    taken.count() as f64 / cases as f64
}
