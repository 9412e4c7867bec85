//! Runs kernels, many lanes at a time.
//!
//! A [`Program`] is a kernel compiled to steps. A [`Run`] is one launch of it: a value that can be advanced
//! on fuel, copied and resumed. Its unit of work is the *batch*, one group or a few small ones, with a
//! lane for each work-item; those of a cluster take turns. A step is one vector loop over the active lanes, or no loop at all where the
//! values are the same in every lane or a linear function of the ids.
//!
//! There is one schedule: batches run in order, each to its end unless it waits for a later one. Several
//! threads only guess at that result, and take their work back where it would differ. So bytes and reports
//! are the same at any thread count and on any processor.
//!
//! Kernels see addresses of the engine's own making. Every access is judged against its object before any
//! memory is touched; one that is out of bounds reads zeros and writes nothing.

mod code;
mod follow;
mod footprint;
mod formula;
mod isa;
mod journal;
mod log;
mod lower;
mod machine;
mod mask;
mod memory;
mod observer;
mod parallel;
mod plan;
mod registers;
mod routines;
mod run;
mod schedule;
mod screen;
mod target;
mod tiles;
mod trace;

use warptape_ir::SiteId;

pub use code::{Program, Root};
pub use follow::{Effect, EffectKind, Keeper, PAUSING_REPORT, Running};
pub use isa::Isa;
pub use log::{Count, Event, EventKind, Item, Log, MAX_PRINTED_BYTES, Place, Vicinity};
pub use machine::{ActiveWarp, View};
pub use memory::PAGE;
pub use observer::{Observer, Region, Touch};
pub use parallel::{Pace, Rewind};
pub use plan::{Object, ObjectId, ObjectKind, Setup, Undefined};
pub use run::{Fuel, Run, Stop, Waiting};
pub use trace::Trace;

/// Something that the engine cannot do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsupported {
    /// Completes "cannot emulate ...".
    pub what: String,
    pub site: Option<SiteId>,
}

impl Unsupported {
    fn new(what: impl Into<String>) -> Self {
        Self { what: what.into(), site: None }
    }
}
