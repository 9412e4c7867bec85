//! Builds a launch from source and arguments.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use warptape::{Argument, Builder};

use crate::launch::Launch;
use crate::work::detached;

/// `_arguments.py` names the kinds.
fn argument((kind, value): (String, Bound<PyAny>)) -> PyResult<Argument> {
    let bytes = || PyResult::Ok(value.cast::<PyBytes>()?.as_bytes().to_vec());
    Ok(match &*kind {
        "buffer" => Argument::Buffer(bytes()?),
        "uninitialized" => Argument::Uninitialized(value.extract()?),
        "alias" => Argument::Alias(value.extract()?),
        "null" => Argument::Null,
        "local" => Argument::Local(value.extract()?),
        "integer" => Argument::Integer(value.extract()?),
        "float" => Argument::Float(value.extract()?),
        "bytes" => Argument::Bytes(bytes()?),
        _ => return Err(PyValueError::new_err(kind)),
    })
}

/// PTX has `cuda`, its shared bytes, its clusters and whether it is cooperative, and then `size` is its grid.
#[pyfunction]
pub fn build(
    py: Python,
    program: (String, String, String),
    arguments: Vec<(String, Bound<PyAny>)>,
    size: Vec<u64>,
    local: Vec<u64>,
    cuda: Option<(u64, Vec<u64>, bool)>,
) -> PyResult<Launch> {
    let (source, kernel, options) = program;
    let builder = match cuda {
        Some((shared, cluster, cooperative)) => {
            Builder::ptx(source, kernel).grid(size).shared(shared).cluster(cluster).cooperative(cooperative)
        }
        None => Builder::opencl(source, kernel).global(size),
    };
    let arguments = arguments.into_iter().map(argument).collect::<PyResult<Vec<_>>>()?;
    detached(py, || builder.options(options).local(local).arguments(arguments).build()).map(Launch)
}
