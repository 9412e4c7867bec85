//! Runs long work without the interpreter's lock, so that other threads go on and Ctrl-C stops it.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use pyo3::import_exception;
use pyo3::prelude::*;
use warptape::{Error, Interrupt};

const TICK: Duration = Duration::from_millis(50);
/// What the command's main thread has.
const STACK_BYTES: usize = 8 << 20;

import_exception!(warptape._errors, FileError);
import_exception!(warptape._errors, UsageError);
import_exception!(warptape._errors, UnsupportedError);

pub fn raise(error: Error) -> PyErr {
    let text = error.to_string().lines().map(warptape_report::escape).collect::<Vec<_>>().join("\n");
    match error {
        Error::File(_) => FileError::new_err(text),
        Error::Usage(_) => UsageError::new_err(text),
        _ => UnsupportedError::new_err(text),
    }
}

/// For work that soon ends by itself.
pub fn detached<T: Send>(py: Python, work: impl FnOnce() -> warptape::Result<T> + Send) -> PyResult<T> {
    py.detach(work).map_err(raise)
}

#[pyclass(frozen, module = "warptape._native")]
pub struct Options(pub warptape::Options);

#[pymethods]
impl Options {
    #[new]
    #[pyo3(signature = (*, checks = "default", threads = 0, seed = 0, rtol = None, atol = 0.0, source = None, suppress = ""))]
    fn new(
        checks: &str,
        threads: usize,
        seed: u64,
        rtol: Option<f64>,
        atol: f64,
        source: Option<String>,
        suppress: &str,
    ) -> PyResult<Self> {
        let checks = checks.parse().map_err(|why| raise(Error::Usage(why)))?;
        let options = warptape::Options::new().checks(checks).threads(threads).seed(seed).atol(atol);
        let options = rtol.into_iter().fold(options.suppress(suppress), warptape::Options::rtol);
        Ok(Self(source.into_iter().fold(options, warptape::Options::source)))
    }

    fn with_tools(&self, tools: &crate::tools::Tools) -> Self {
        Self(self.0.clone().tools(&tools.inner))
    }
}

impl Options {
    /// As [`interruptible`], for work that takes options.
    pub fn supervise<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&warptape::Options) -> warptape::Result<T> + Send,
    ) -> PyResult<T> {
        let interrupt = Interrupt::default();
        let options = self.0.clone().interrupt(&interrupt);
        interruptible(py, || interrupt.set(), || work(&options))
    }
}

/// What a signal's handler raises, as Ctrl-C's does, stops `work` and is raised in place of its result.
pub fn interruptible<T: Send>(
    py: Python,
    interrupt: impl Fn() + Sync,
    work: impl FnOnce() -> warptape::Result<T> + Send,
) -> PyResult<T> {
    py.detach(|| {
        thread::scope(|scope| {
            let (running, ended) = mpsc::channel::<()>();
            let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
                let _running = running;
                // Python keeps its state for this thread, and need not make it anew for each callback of a tool.
                Python::attach(|py| py.detach(work))
            })?;
            let mut signalled = Ok(());
            while signalled.is_ok() && ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                signalled = Python::attach(|py| py.check_signals()).inspect_err(|_| interrupt());
            }
            let result = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            signalled.and_then(|()| result.map_err(raise))
        })
    })
}
