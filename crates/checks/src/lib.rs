//! Runs a launch under the checks and words what they find.

mod barrier;
mod cluster;
mod emulator;
mod follow;
mod heap;
mod image;
mod kernels;
mod libraries;
mod memory;
mod nan;
mod numbers;
mod order;
mod overflow;
mod race;
mod rehearsal;
mod scene;
mod uninit;

use std::sync::atomic::{AtomicBool, AtomicU64};

pub use emulator::{Emulator, MAX_THREADS};
pub use follow::{Followed, Leads, Writer};
pub use race::make_idioms_atomic;
use warptape_findings::{Checks, Finding, Unsupported, Whereabouts};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub checks: Checks,
    /// Worker threads; 0 for one on each core. It changes no result.
    pub threads: usize,
    /// Picks the schedule; 0 is the plain one.
    pub seed: u64,
}

/// Lets another thread, or a signal handler, follow a launch and stop it.
#[derive(Debug, Default)]
pub struct Control {
    pub interrupt: AtomicBool,
    pub groups_done: AtomicU64,
}

/// A launch's memory before it ran.
pub struct Inputs(pub Vec<warptape_launch::Allocation<'static>>);

impl std::fmt::Debug for Inputs {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} allocations", self.0.len())
    }
}

/// What came of a launch. The caller fills in launch numbers.
#[derive(Debug, Default)]
pub struct Outcome {
    /// The memory that the launch started from, if [`Emulator::keeping`] has asked for it.
    pub inputs: Option<Inputs>,
    pub findings: Vec<Finding>,
    /// If there are any, the launch did not run to its end or was not fully checked.
    pub unsupported: Vec<Unsupported>,
    /// What the kernel's `printf` wrote.
    pub printed: Vec<u8>,
    /// Where work-items were when the launch was interrupted; empty if it was not.
    pub interrupted: Vec<Whereabouts>,
    /// Whether every work-item ran to its end.
    pub completed: bool,
    /// Whether an assertion failed, and whether a trap was reached, whichever checks are on.
    pub asserted: bool,
    pub trapped: bool,
    /// What a launch that was traced, and ran to its end, did with each of its arguments, and then with the
    /// buffers and the variables of its surroundings.
    pub touched: Option<Vec<warptape_launch::Touched>>,
}
