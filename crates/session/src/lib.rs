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

use std::io::{self, Seek};
use std::path::Path;

pub use check::{Checked, check};
pub use driver::{Driver, run};
pub use model::{Builder, Reading};
pub use replay::{Replay, emulate};
pub use select::{Selection, gap, listed, not_kept};
pub use shard::Shard;
pub use verdict::Verdict;
use warptape_ocelot::LaunchState;
use warptape_replay::Halt;
use warptape_tape::{Error, Tape};

/// Opens what a user gives as a FILE: a tape, or an Ocelot checkpoint, which becomes one in memory.
pub fn open(path: &Path) -> Result<Tape, Halt> {
    let mut file = Tape::open_file(path)?;
    if !warptape_ocelot::looks_like_one(&file) {
        return Ok(Tape::of_file(file)?);
    }
    file.rewind().map_err(Error::Io)?;
    let state = LaunchState::read(file).map_err(|error| Error::Io(io::Error::other(error)))?;
    warptape_replay::import(&state)
}
