//! What the recorder and the virtual device tell each other inside one process.
//!
//! They are two libraries of one build. The recorder sees a call first, and the device serves it on the same
//! thread, so they meet in a thread-local [`Exchange`] that the recorder owns and exports as [`SYMBOL`].

use std::ffi::CStr;
use std::sync::{Arc, OnceLock};

use warptape_calls::{Call, Object, Pool};
use warptape_findings::Location;
use warptape_launch::Touched;

use crate::{Checker, Witness};

/// The name of a function of the type [`Visit`].
pub const SYMBOL: &CStr = c"warptape_exchange";

/// Shows its argument the calling thread's exchange.
pub type Visit = fn(&mut dyn FnMut(&mut Exchange));

/// About the call that this thread is making.
#[derive(Default)]
pub struct Exchange {
    /// From the recorder, for a launch.
    pub ticket: Option<Ticket>,
    /// From the recorder, once it has listed the creation of a buffer: the host's name for that.
    pub name: Option<Arc<str>>,
    /// From the device: the size that a refused argument should have had.
    pub parameter_size: Option<u64>,
    /// From the device: it has reported something that it cannot emulate.
    pub unsupported: bool,
}

/// What the host's side knows of a launch.
pub struct Ticket {
    /// Its number among the launches of all processes.
    pub launch: u64,
    pub site: Option<Arc<Location>>,
    /// For each argument, the host's name for its buffer.
    pub names: Vec<Option<Arc<str>>>,
    /// For each argument, its buffer's number among those of all processes.
    pub numbers: Vec<Option<u64>>,
    /// From the device: the blocks of pools when the launch was enqueued.
    pub pool: Arc<Pool>,
    /// If there is one, the device must trace the launch and fill it in.
    pub trace: Option<Arc<Trace>>,
}

/// Nobody is left waiting for the trace of a launch that never ran.
impl Drop for Ticket {
    fn drop(&mut self) {
        self.trace.iter().for_each(|trace| _ = trace.set(None));
    }
}

/// What a launch did with each argument, once it has run; nothing if it could not be emulated.
pub type Trace = OnceLock<Option<Vec<Touched>>>;

impl<W: Witness> Checker<W> {
    /// For a launch that is being entered.
    pub fn ticket(&mut self, call: &Call) -> Option<Ticket> {
        let launch = call.launch()?;
        let name = |buffer| self.objects.get(Object::Buffer(buffer))?.name();
        Some(Ticket {
            launch: launch.id.0,
            site: self.sites.of(call).location.clone(),
            names: launch.args.iter().map(|arg| name(arg.as_ref()?.buffer()?)).collect(),
            numbers: launch.args.iter().map(|arg| Some(arg.as_ref()?.buffer()?.0)).collect(),
            pool: Arc::default(),
            trace: self.order.expect_trace(launch.id),
        })
    }
}
