//! Your own analyses of running kernels, and the ones that ship.
//!
//! ```
//! use warptape::tools::{Tools, load};
//! use warptape::{Argument, Builder, Options};
//!
//! let source = "kernel void k(global float *a) { a[2 * get_global_id(0)] = 1; }";
//! let launch = Builder::opencl(source, "k").global([32]).arguments([Argument::Uninitialized(256)]).build()?;
//! let tools = Tools::new([load("coalescing")?]);
//! launch.run(&Options::new().tools(&tools))?;
//! assert_eq!(tools.finish()?.tools[0].total("store_sectors"), 8);
//! # Ok::<(), warptape::Error>(())
//! ```
//!
//! A *thread* here is a warp or sub-group of up to 32 *lanes*, and a *tile* is the worker that runs it.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use warptape_checks::{Control, Emulator, Outcome};
use warptape_launch::LaunchState;
use warptape_tools::Session;
pub use warptape_tools::{
    Access, AccessKind, Argument, Block, Callbacks, Count, Counts, Error, Instruction, Kernel, LANES, Lanes,
    Language, Launch, Location, MAX_TILES, Operand, Operations, PerTile, Report, Result, Results, Row,
    Source, Space, Thread, Tool, ToolResult, Type, lanes_of,
};

/// Loads a shipped tool or a shared library, from what would follow `--tool`: `icount`, `cache:size=64K` or
/// `./mine.so`.
pub fn load(spec: &str) -> crate::Result<Tool> {
    warptape_toolbox::load(spec).map_err(|error| crate::Error::Usage(error.to_string()))
}

/// Tools that follow all that is run with [`Options::tools`](crate::Options::tools), one launch at a time. Clones are
/// the same tools. Their callbacks must not use them.
#[derive(Clone)]
pub struct Tools(Arc<Mutex<Option<Session>>>);

impl Tools {
    /// Where callbacks are at one point, those of the first tool fire first.
    pub fn new(tools: impl IntoIterator<Item = Tool>) -> Self {
        Self(Arc::new(Mutex::new(Some(Session::new(tools.into_iter().collect())))))
    }

    /// Completes every kernel, and gives the reports. It is an error if any tool has failed.
    pub fn finish(self) -> crate::Result<Results> {
        let session = self.lock().take().ok_or_else(|| crate::Error::Usage(FINISHED.into()))?;
        let results = session.finish();
        match results.failures() {
            failures if failures.is_empty() => Ok(results),
            failures => Err(crate::Error::Usage(failures.join("\n"))),
        }
    }

    pub(crate) fn run(
        &self,
        emulator: &Emulator,
        state: &mut LaunchState,
        control: &Control,
        number: u64,
    ) -> Outcome {
        if let Some(session) = &mut *self.lock() {
            return session.run(emulator, state, control, number);
        }
        let gap = crate::Unsupported { message: FINISHED.into(), kernel: None, launch: None, location: None };
        Outcome { unsupported: vec![gap], ..Outcome::default() }
    }

    fn lock(&self) -> MutexGuard<'_, Option<Session>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

const FINISHED: &str = "cannot use tools that have finished";

impl fmt::Debug for Tools {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Tools").finish_non_exhaustive()
    }
}
