//! What is done with a tape: opening it, making its model, checking it and replaying it. The command and the
//! libraries for Rust and Python all go through here, so they give the same answers.
//!
//! Nothing here touches a terminal or a signal: that is the [`Driver`]'s business.

mod check;
mod driver;
mod model;
mod replay;
mod select;
mod shard;
mod verdict;

use std::path::Path;

pub use check::{Checked, check};
pub use driver::{Driver, run};
pub use model::{Builder, Reading};
pub use replay::{Replay, emulate};
pub use select::{Selection, gap, listed, not_kept};
pub use shard::Shard;
pub use verdict::Verdict;
use warptape_replay::Halt;
use warptape_tape::Tape;

/// Opens what a user gives as a FILE.
pub fn open(path: &Path) -> Result<Tape, Halt> {
    Ok(Tape::open(path)?)
}
