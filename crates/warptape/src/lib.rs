//! Checks GPU kernels, and replays recorded ones, with no GPU.
//!
//! A [`Launch`] is one run of a kernel with all that it needs. Build one from source and arrays:
//!
//! ```
//! use warptape::{Argument, Builder, Kind, Options};
//!
//! let source = "kernel void shift(global const int *in, global int *out) {
//!     out[get_global_id(0)] = in[get_global_id(0) + 1];
//! }";
//! let launch = Builder::opencl(source, "shift")
//!     .global([4])
//!     .arguments([Argument::array(&[1, 2, 3, 4]), Argument::Uninitialized(16)])
//!     .build()?;
//! let run = launch.run(&Options::new())?;
//!
//! let finding = run.report().findings()[0];
//! assert_eq!((finding.kind, finding.location.as_ref().unwrap().line), (Kind::OutOfBounds, 2));
//! assert_eq!(run.values::<i32>(&launch.operand("out")?)?[..3], [2, 3, 4]);
//! # Ok::<(), warptape::Error>(())
//! ```
//!
//! Or take one from a [`Tape`], which `warptape record` or `warptape run --record` has written:
//!
//! ```
//! use warptape::{Options, Tape};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/tapes/version-1.tape");
//! let tape = Tape::open(path)?;
//! for kernel in tape.kernels()? {
//!     println!("{} ran {} times", kernel.name, kernel.launches);
//! }
//! for operand in tape.launch(1)?.operands()? {
//!     println!("{:?} was {:?}", operand.name, operand.before()?);
//! }
//! assert_eq!(tape.launch(1)?.replay(&Options::new())?.matches(), Some(true));
//! println!("{}", tape.check(&Options::new())?);
//! # Ok::<(), warptape::Error>(())
//! ```
//!
//! A [`LaunchState`] is a CUDA launch as plain data, which is read from and written to Ocelot's checkpoints.
//!
//! Numbers start at 1, in order of creation. Names and messages may hold a stranger's text, and only what
//! `Display` gives is safe for a terminal. OpenCL C needs clang 14 or later.

#![warn(missing_docs)]

mod build;
mod error;
mod launch;
pub mod model;
mod options;
mod results;
pub mod state;
mod tape;
pub mod tools;

pub use build::{Argument, Builder, Scalar};
pub use error::{Error, Result};
pub use launch::{Launch, Operand, Run};
pub use options::{Interrupt, Options};
pub use results::{Difference, Report, Verdict};
#[doc(inline)]
pub use state::LaunchState;
pub use tape::Tape;
pub use warptape_data::Element;
pub use warptape_findings::{
    Access, Check, Checks, Finding, Kind, Location, Related, Severity, Unsupported, WorkItem,
};

/// Prints and sums device memory from a host program, and tells warptape of labels, markers and pools. It needs no
/// `warptape` command around the program.
///
/// ```
/// use warptape::helper::{self, Error, Memory};
///
/// let values = [[1f32, 2.0], [3.0, 4.0]];
/// helper::print("values", Memory::host(&values), 1, 2)?;
/// helper::checksum(Memory::host(&values), 2, [4.0, 6.0], None)?;
/// assert!(matches!(helper::checksum(Memory::host(&values), 2, [4.0, -6.0], None), Err(Error::Mismatch(_))));
/// assert!(matches!(helper::print("values", Memory::host(&values), 2, 2), Err(Error::Argument(_))));
/// # Ok::<(), Error>(())
/// ```
pub mod helper {
    pub use warptape_helper::{
        Error, Memory, Number, begin, checksum, end, label, message, pool_allocated, pool_freed, print,
        setup, teardown, trace_error, trace_info,
    };
}
