//! One launch, its memory, and a run of it.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::debug::Debugger;
use crate::tape::{ReportParts, VerdictParts, report_parts, verdict_parts};
use crate::work::{Options, detached, raise};

#[pyclass(frozen, module = "warptape._native")]
pub struct Launch(pub warptape::Launch);

#[pyclass(frozen, module = "warptape._native")]
pub struct Operand {
    #[pyo3(get)]
    name: Option<String>,
    #[pyo3(get)]
    parameter: Option<usize>,
    #[pyo3(get)]
    buffer: u64,
    #[pyo3(get)]
    size: usize,
    #[pyo3(get)]
    pointer: usize,
    #[pyo3(get)]
    element: Option<&'static str>,
    inner: warptape::Operand,
}

#[pyclass(frozen, module = "warptape._native")]
pub struct Run(pub warptape::Run);

#[pymethods]
impl Launch {
    /// Its number, its kernel, and its global and local sizes.
    fn describe(&self) -> (u64, &str, &[u64], &[u64]) {
        (self.0.number(), self.0.kernel(), self.0.global_size(), self.0.local_size())
    }

    fn source(&self, py: Python) -> PyResult<String> {
        detached(py, || self.0.source())
    }

    fn operands(&self, py: Python) -> PyResult<Vec<Operand>> {
        let wrap = |inner: warptape::Operand| {
            let warptape::Operand { parameter, buffer, size, pointer, .. } = inner;
            let (name, element) = (inner.name.clone(), inner.element.map(warptape::Element::name));
            Operand { name, parameter, buffer, size, pointer, element, inner }
        };
        Ok(detached(py, || self.0.operands())?.into_iter().map(wrap).collect())
    }

    fn run(&self, py: Python, options: &Options) -> PyResult<Run> {
        options.supervise(py, |options| self.0.run(options)).map(Run)
    }

    fn replay(&self, py: Python, options: &Options) -> PyResult<VerdictParts> {
        Ok(verdict_parts(&options.supervise(py, |options| self.0.replay(options))?))
    }

    fn debug(&self, py: Python, options: &Options) -> PyResult<Debugger> {
        Debugger::open(py, self.0.reel(&options.0))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        detached(py, || self.0.save(path))
    }

    fn save_checkpoint(&self, py: Python, path: PathBuf) -> PyResult<()> {
        detached(py, || self.0.save_checkpoint(path))
    }
}

#[pymethods]
impl Operand {
    fn read<'py>(&self, py: Python<'py>, after: bool) -> PyResult<Bound<'py, PyByteArray>> {
        let bytes = detached(py, || if after { self.inner.after() } else { self.inner.before() })?;
        Ok(PyByteArray::new(py, &bytes))
    }
}

#[pymethods]
impl Run {
    fn report(&self) -> ReportParts {
        report_parts(self.0.report())
    }

    fn read<'py>(&self, py: Python<'py>, operand: &Operand) -> PyResult<Bound<'py, PyByteArray>> {
        Ok(PyByteArray::new(py, self.0.bytes(&operand.inner).map_err(raise)?))
    }
}
