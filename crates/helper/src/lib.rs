//! Prints and sums device memory from a host program, and tells warptape of labels, markers and pools.
//!
//! Everything may be called from any thread, and needs no `warptape` command around it. What one call prints is
//! never interleaved with another's. Control characters in text are spelled out.

mod c;
mod cuda;
mod listeners;
mod memory;
mod opencl;

use std::fmt;
use std::io::Write;
use std::panic::Location;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use listeners::tell;
pub use memory::{Memory, Number};
use warptape_calls::annotation;
use warptape_data::{Array, Shape, Style};
pub use warptape_data::{Element, Value};
use warptape_report::escape;

/// The header of the library for C and C++.
#[doc(hidden)]
pub const HEADER: &str = include_str!("../include/warptape_helper.h");

static ABORTS: AtomicBool = AtomicBool::new(false);

/// Why a call failed, as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A value is not the sum. It names the caller's file and line, and both numbers.
    Mismatch(String),
    /// The elements do not fit the memory, or an argument makes no sense.
    Argument(String),
    /// The platform or the driver refused to give the memory.
    Device(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Self::Mismatch(text) | Self::Argument(text) | Self::Device(text)) = self;
        f.write_str(text)
    }
}

impl std::error::Error for Error {}

/// With `aborts`, a checksum that fails is printed and ends the process. Calling it is optional.
pub fn setup(aborts: bool) {
    ABORTS.store(aborts, Relaxed);
}

/// Undoes [`setup`].
pub fn teardown() {
    setup(false);
}

/// Prints the text and a newline on stdout, and puts it in a recording's flow.
pub fn message(text: &str) {
    out(&text::message(text));
}

/// As [`message`], in the form `Trace: [text]`.
pub fn trace_info(text: &str) {
    out(&text::trace(text));
}

/// As [`trace_info`], on stderr.
pub fn trace_error(text: &str) {
    let text = text::trace(text);
    let _turn = std::io::stdout().lock();
    _ = std::io::stderr().write_all(text.as_bytes());
}

fn out(text: &str) {
    let mut out = std::io::stdout().lock();
    _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
}

/// Prints `label:`, and then the rows on stdout. Under recording, the label names the buffer.
pub fn print(label: &str, memory: Memory, rows: usize, columns: usize) -> Result<(), Error> {
    text::matrix(label, memory, rows, columns).map(|text| out(&text))
}

/// Sums `count` elements on the host, and holds `value` to that. Without a `tolerance`, it may be off by what a
/// tree of additions in the element's type can lose. Nothing agrees with a NaN.
#[track_caller]
pub fn checksum(
    memory: Memory,
    count: usize,
    value: impl Number,
    tolerance: Option<f64>,
) -> Result<(), Error> {
    let caller = Location::caller();
    text::checksum(memory, count, value.value(), tolerance, (caller.file(), caller.line()))
}

/// Names a buffer in a recording and in findings. A pointer must be the start of its allocation.
pub fn label(memory: Memory, name: &str) {
    if let Some(handle) = memory.handle().filter(|_| !name.is_empty()) {
        tell(annotation::LABEL, handle, 0, name);
    }
}

/// Opens a marker in a recording's flow.
pub fn begin(text: &str) {
    tell(annotation::BEGIN, 0, 0, text);
}

/// Closes the marker with this text, or else this thread's last.
pub fn end(text: &str) {
    tell(annotation::END, 0, 0, text);
}

/// Declares a block that a pool has given out of a larger allocation of CUDA's or of OpenCL's SVM. The memory
/// check then holds a kernel's pointer argument to its block.
pub fn pool_allocated(address: u64, bytes: u64) {
    tell(annotation::ALLOCATED, address, bytes, "");
}

/// Declares that the block at this address is back in its pool. Launches that are already enqueued may use it.
pub fn pool_freed(address: u64) {
    tell(annotation::FREED, address, 0, "");
}

/// All but the printing, for languages that have their own streams.
#[doc(hidden)]
pub mod text {
    use super::*;

    pub fn message(text: &str) -> String {
        tell(annotation::MESSAGE, 0, 0, text);
        let cells = |line: &str| line.split('\t').map(escape).collect::<Vec<_>>().join("\t") + "\n";
        text.split('\n').map(cells).collect()
    }

    pub fn trace(text: &str) -> String {
        message(&format!("Trace: [{text}]"))
    }

    pub fn matrix(name: &str, memory: Memory, rows: usize, columns: usize) -> Result<String, Error> {
        let about = |error| match error {
            Error::Argument(why) => {
                Error::Argument(format!("cannot print {name:?} as {rows}x{columns}: {why}"))
            }
            other => other,
        };
        let bytes = memory.read(rows.saturating_mul(columns)).map_err(about)?;
        let shape = Shape(vec![Some(rows.min(bytes.len())), Some(columns.min(bytes.len()))]);
        let array = Array::shaped(&bytes, memory.element, 0, &shape, None);
        let array = array.map_err(|misfit| about(Error::Argument(misfit.0)))?;
        label(memory, name);
        let rows = array.text(Style { digits: 6, elides: false, aligns: false });
        Ok(format!("{}:\n{rows}{}", escape(name), if memory.element.is_complex() { "\n" } else { "" }))
    }

    pub fn checksum(
        memory: Memory,
        count: usize,
        value: Value,
        tolerance: Option<f64>,
        (file, line): (&str, u32),
    ) -> Result<(), Error> {
        let at = |what: &dyn fmt::Display| format!("{}:{line}: checksum failed: {what}", escape(file));
        let verify = || {
            if tolerance.is_some_and(|it| it.is_nan() || it < 0.0) {
                return Err(Error::Argument(at(&"a tolerance is a number from 0 up")));
            }
            let bytes = memory.read(count).map_err(|error| match error {
                Error::Argument(why) => Error::Argument(at(&why)),
                other => Error::Device(at(&other)),
            })?;
            let sum = Array::new(&bytes, memory.element).checksum();
            sum.verify(value, tolerance).map_err(|mismatch| Error::Mismatch(at(&mismatch)))
        };
        verify().inspect_err(|error| {
            tell(annotation::MESSAGE, 0, 0, &error.to_string());
            if ABORTS.load(Relaxed) {
                c::complain(error);
                std::process::abort();
            }
        })
    }
}
