//! A program's kernels, buffers and events, drawn from the stream of its calls.

mod naming;

pub use naming::{Names, Wrapper, Wrappers};
