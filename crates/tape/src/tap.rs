//! How the virtual CUDA device adds its calls to the recorder's stream and tape. No loader stands between a
//! program and CUDA, so the device describes its calls itself.
//!
//! The two are libraries of one build, and the recorder exports a [`Find`] as [`SYMBOL`].

use std::ffi::CStr;

use warptape_calls::{Call, LaunchId, Op, Record, SiteId};

use crate::{Entry, Omission, Writer};

pub const SYMBOL: &CStr = c"warptape_tap";

/// Gives nothing if this call is to go by unrecorded.
pub type Find = fn() -> Option<&'static dyn Tap>;

/// The running numbers that the processes of a run share.
#[derive(Clone, Copy)]
pub enum Series {
    Process = 1,
    Site,
    Device,
    Context,
    Queue,
    Buffer,
    Sampler,
    Program,
    Kernel,
    Event,
    Launch,
}

/// No method panics.
pub trait Tap: Sync {
    fn next(&self, series: Series) -> u64;

    /// Nanoseconds since recording began.
    fn now(&self) -> u64;

    fn lists(&self, function: &str) -> bool;

    /// Where the program is now; in a signal handler, with the address of the instruction that was interrupted.
    /// It may wait for Python's lock.
    fn site(&self, interrupted: Option<usize>) -> SiteId;

    /// A call that is being entered.
    fn call(&self, function: &'static str, site: SiteId, op: Op) -> Call;

    fn enter(&self, call: &Call);

    fn emit(&self, record: &Record);

    fn write(&self, entry: &Entry);

    /// The tape, if it is to hold code.
    fn store(&self) -> Option<&Writer>;

    /// The tape if it is to hold this launch's memory, or why not; nothing if there is no tape.
    fn store_for(&self, kernel: &str, launch: LaunchId) -> Option<Result<&Writer, Omission>>;
}
