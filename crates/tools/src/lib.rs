//! Lets a tool follow kernels as they run.
//!
//! A [`Tool`] is shown each kernel once, and registers the rest of its [`Callbacks`] then. Hooks and counters are
//! woven into the flattened kernel before it is optimised, and only where some tool wants them. So tools see the
//! instructions that the user knows, and pay for nothing else.
//!
//! All but [`Session`] is re-exported by the `warptape` crate.

mod counts;
mod kernel;
mod launch;
mod render;
mod report;
mod session;
mod survey;
mod thread;
mod tool;
mod watcher;
mod weave;

pub use counts::{Count, Counts};
pub use kernel::{
    Access, AccessKind, Block, Instruction, Kernel, Language, Location, Operand, Operations, Source, Space,
    Type,
};
pub use launch::{Argument, Launch};
pub use report::{Report, Results, Row, ToolResult};
pub use session::Session;
pub use thread::{LANES, Lanes, MAX_TILES, PerTile, Thread, lanes_of};
pub use tool::{Callbacks, Error, Result, Tool};
