//! A program's kernels, buffers and events, drawn from the stream of its calls, and the ways to show them.
//!
//! The [`Model`] knows no GPU API, and sees no memory. It takes commands to run in the order of their calls.
//! What a kernel does to a buffer comes from [`Model::learn`], or else from declarations and flags; where that
//! leaves a doubt, states assume that the kernel reads and writes, and no note is drawn.
//!
//! All text that it returns is safe for its format. Numbers and names in the stream may be a stranger's.

mod completion;
mod contents;
mod entities;
mod event;
mod model;
mod naming;
mod notes;
mod show;
mod traffic;

pub use entities::Direction;
pub use model::Model;
pub use naming::{Names, Wrapper, Wrappers};
pub use show::{Flow, FlowFormat, OrgFormat, Query, Stop, Switches, Topic};
