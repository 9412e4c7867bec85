//! Runs a tape's launches again, each from its own recorded inputs, on the emulator or on a real device, and
//! compares the results with the recorded ones. It also cuts a launch out as a tape of its own.
//!
//! It does not hold the emulator: it makes a [`warptape_launch::LaunchState`], which the caller runs.

mod code;
mod compare;
mod cuda;
mod device;
mod diff;
mod effects;
mod emulate;
mod extract;
mod history;
mod layout;
mod operands;
mod snapshot;
mod solo;
mod undefined;

use warptape_calls::SiteId;
use warptape_findings::Location;
use warptape_tape::Catalog;

pub use code::Programs;
pub use compare::{Comparison, Difference, Number, Tolerance, compare};
pub use cuda::checkpoint::{export, import};
pub use cuda::code::{find_kernel, read_source};
pub use cuda::gpu::Gpu;
pub use device::{Device, Ran};
pub use diff::{Contrast, Differ, Mismatch, Pair};
pub use emulate::{geometry, launch_state, settle};
pub use extract::{Extracted, extract};
pub use history::{History, each_launch};
pub use operands::{Description, Operand, Role, operands, scalar_element};
pub use snapshot::snapshot;
pub use solo::{Provenance, Solo};

/// Why a launch was not run, by whose fault it is.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error(transparent)]
    Tape(#[from] warptape_tape::Error),
    /// Our gap or the machine's, as a whole sentence. Other launches may still run.
    #[error("{0}")]
    Unsupported(String),
    /// The user's: an edited source that does not fit, or an output that cannot be written.
    #[error("{0}")]
    Usage(String),
}

/// The user's own line at a call site, if it is known.
pub fn host_location(catalog: &Catalog, site: SiteId) -> Result<Option<Location>, warptape_tape::Error> {
    Ok(catalog.site(site)?.and_then(|site| {
        let frame = site.user_frame()?.clone();
        let line = frame.line?;
        Some(Location {
            file: line.file,
            line: line.line,
            column: line.column,
            function: frame.function,
            source: line.text,
        })
    }))
}
