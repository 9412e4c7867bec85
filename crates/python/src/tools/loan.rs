//! Lends a thread or a launch to Python for one callback. Python may keep the object, which is then empty.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyDict};
use warptape::tools::{self, Launch, Thread};

use super::Callee;
use super::describe::{Counted, counts};
use crate::work::raise;

/// The most that one call reads, so that a wrong size allocates nothing much.
const MAX_READ_BYTES: usize = 1 << 30;

/// The address of what is lent. It is used only under the lock, which also has to be taken to end the loan.
#[derive(Clone)]
struct Loan(Arc<Mutex<Option<usize>>>);

/// Ends the loan, however the callback ends.
struct Term(Loan);

impl Drop for Term {
    fn drop(&mut self) {
        *self.0.lock() = None;
    }
}

impl Loan {
    fn of<T>(lent: *const T) -> (Self, Term) {
        let loan = Self(Arc::new(Mutex::new(Some(lent.expose_provenance()))));
        (loan.clone(), Term(loan))
    }

    fn lock(&self) -> MutexGuard<'_, Option<usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `work` must not run Python's code, which might want the lock.
    fn with<T, R>(&self, work: impl FnOnce(*mut T) -> tools::Result<R>) -> PyResult<R> {
        let kept =
            || "this thread or launch was given to a callback that has returned; copy what you need".into();
        let held = self.lock();
        let result =
            held.ok_or_else(kept).and_then(|address| work(std::ptr::with_exposed_provenance_mut(address)));
        drop(held);
        result.map_err(|error| raise(warptape::Error::Usage(error.to_string())))
    }
}

fn room(size: usize) -> tools::Result<Vec<u8>> {
    Ok((size <= MAX_READ_BYTES).then(|| vec![0; size]).ok_or("one call reads at most 1 GiB")?)
}

#[pyclass(frozen, module = "warptape._native")]
pub struct ThreadState(Loan);

impl ThreadState {
    pub(super) fn lend(thread: &mut Thread, callee: &Callee, instruction: Option<usize>) -> tools::Result {
        let (loan, _term) = Loan::of((&raw mut *thread).cast_const());
        callee.call((Self(loan), instruction))
    }

    fn with<R>(&self, work: impl FnOnce(&mut Thread) -> tools::Result<R>) -> PyResult<R> {
        // SAFETY: the loan lasts, so the lender waits and does not use it.
        self.0.with(|thread: *mut Thread| work(unsafe { &mut *thread }))
    }
}

#[pymethods]
impl ThreadState {
    fn id(&self) -> PyResult<u64> {
        self.with(|thread| Ok(thread.id()))
    }

    fn tile(&self) -> PyResult<usize> {
        self.with(|thread| Ok(thread.tile()))
    }

    fn mask(&self) -> PyResult<u32> {
        self.with(|thread| Ok(thread.mask()))
    }

    fn enabled(&self) -> PyResult<u32> {
        self.with(|thread| Ok(thread.enabled()))
    }

    fn group_id(&self) -> PyResult<(u64, u64, u64)> {
        self.with(|thread| Ok(thread.group_id().into()))
    }

    fn global_id(&self, lane: usize) -> PyResult<(u64, u64, u64)> {
        self.with(|thread| Ok(thread.global_id(lane)?.into()))
    }

    fn lanes<'py>(&self, py: Python<'py>, what: &str, index: usize) -> PyResult<Bound<'py, PyByteArray>> {
        let lanes = self.with(|thread| match what {
            "operand" => thread.operand(index),
            "result" => thread.result(index),
            "addresses" => thread.addresses(index),
            _ => thread.sizes(index),
        })?;
        Ok(PyByteArray::new(py, lanes.map(u64::to_ne_bytes).as_flattened()))
    }

    fn read(&self, lane: usize, address: u64, size: usize) -> PyResult<Vec<u8>> {
        self.with(|thread| {
            let mut bytes = room(size)?;
            thread.read(lane, address, &mut bytes).map(|()| bytes)
        })
    }

    fn data(&self, py: Python) -> PyResult<Py<PyDict>> {
        let mut fresh = Some(PyDict::new(py).unbind());
        self.with(|thread| {
            let kept = thread.data::<Option<Py<PyDict>>>();
            *kept = kept.take().or_else(|| fresh.take());
            Ok(kept.as_ref().ok_or("there is no data")?.clone_ref(py))
        })
    }
}

#[pyclass(frozen, module = "warptape._native")]
pub struct LaunchState(Loan);

/// The number, the global size, the group's size, whether it has completed, and the arguments' names and addresses.
type About = (u64, [u64; 3], [u64; 3], bool, Vec<(String, Option<u64>)>);

impl LaunchState {
    pub(super) fn lend(launch: &Launch, callee: &Callee) -> tools::Result {
        let (loan, _term) = Loan::of(launch);
        let arguments = launch.arguments().iter().map(|it| (it.name.to_owned(), it.address)).collect();
        let about: About =
            (launch.number(), launch.global_size(), launch.group_size(), launch.completed(), arguments);
        callee.call((Self(loan), about))
    }

    fn with<R>(&self, work: impl FnOnce(&Launch) -> tools::Result<R>) -> PyResult<R> {
        // SAFETY: the loan lasts.
        self.0.with(|launch: *mut Launch| work(unsafe { &*launch }))
    }
}

#[pymethods]
impl LaunchState {
    fn argument(&self, position: usize) -> PyResult<Vec<u8>> {
        self.with(|launch| {
            Ok(launch.arguments().get(position).ok_or("there is no such argument")?.bytes.to_vec())
        })
    }

    fn read(&self, address: u64, size: usize) -> PyResult<Vec<u8>> {
        self.with(|launch| {
            let mut bytes = room(size)?;
            launch.read(address, &mut bytes).map(|()| bytes)
        })
    }

    fn counts(&self) -> PyResult<Counted> {
        self.with(|launch| Ok(counts(launch.kernel(), launch.counts())))
    }
}
