//! The helper library. It gives text, which Python prints through its own streams.

use std::ptr::with_exposed_provenance_mut as pointer;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use warptape_helper::{Element, Error, Memory, Value, text};

use crate::work::raise;

/// The API's name, the queue, the handle, an offset in bytes, the type, and on the host the bytes.
#[derive(FromPyObject)]
pub struct Place(String, usize, usize, usize, String, PyBackedBytes);

fn usage(why: impl ToString) -> PyErr {
    raise(warptape::Error::Usage(why.to_string()))
}

fn failure(error: Error) -> PyErr {
    match error {
        Error::Device(why) => raise(warptape::Error::Unsupported(why)),
        other => usage(other),
    }
}

impl Place {
    fn memory(&self) -> PyResult<Memory<'_>> {
        let Self(api, queue, handle, offset, element, bytes) = self;
        let element: Element = element.parse().map_err(usage)?;
        let memory = match api.as_str() {
            // SAFETY: the package takes the handles from objects that it holds during the call.
            "opencl" => unsafe { Memory::opencl(pointer(*queue), pointer(*handle), element) },
            // SAFETY: likewise.
            "cuda" => unsafe { Memory::cuda(pointer(*queue), *handle as u64, element) },
            _ => Memory::host::<u8>(bytes).cast(element),
        };
        Ok(memory.offset(*offset))
    }
}

#[pyfunction]
pub fn helper_message(words: &str, is_trace: bool) -> String {
    if is_trace { text::trace(words) } else { text::message(words) }
}

#[pyfunction]
pub fn helper_matrix(py: Python, label: &str, place: Place, rows: usize, columns: usize) -> PyResult<String> {
    // Waiting for a queue may take the program's callbacks, which need the interpreter.
    py.detach(|| text::matrix(label, place.memory()?, rows, columns).map_err(failure))
}

/// Gives the words of a mismatch.
#[pyfunction]
pub fn helper_checksum(
    py: Python,
    place: Place,
    count: usize,
    value: &str,
    tolerance: Option<f64>,
    caller: (String, u32),
) -> PyResult<Option<String>> {
    let value: Value = value.parse().map_err(usage)?;
    py.detach(|| match text::checksum(place.memory()?, count, value, tolerance, (&caller.0, caller.1)) {
        Err(Error::Mismatch(words)) => Ok(Some(words)),
        other => other.map(|()| None).map_err(failure),
    })
}

#[pyfunction]
pub fn helper_label(place: Place, name: &str) -> PyResult<()> {
    place.memory().map(|memory| warptape_helper::label(memory, name))
}

#[pyfunction]
pub fn helper_mark(words: &str, after: bool) {
    if after { warptape_helper::end(words) } else { warptape_helper::begin(words) }
}

#[pyfunction]
pub fn helper_block(address: u64, size: Option<u64>) {
    match size {
        Some(size) => warptape_helper::pool_allocated(address, size),
        None => warptape_helper::pool_freed(address),
    }
}
