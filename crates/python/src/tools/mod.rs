//! Tools in Python. `warptape/tools.py` has their API, and gives each kernel's callbacks to this as a list.

mod batch;
mod describe;
mod loan;

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyException;
use pyo3::import_exception;
use pyo3::prelude::*;
use warptape::tools::{self, Callbacks, Instruction, Kernel, Report, Tool};

pub use self::loan::{LaunchState, ThreadState};
use crate::work::raise;

import_exception!(warptape._errors, ToolError);

/// The first exception of any tool, to be raised with its traceback.
#[derive(Clone, Default)]
struct Raised(Arc<Mutex<Option<PyErr>>>);

impl Raised {
    fn catch<T>(&self, work: impl FnOnce(Python) -> PyResult<T>) -> tools::Result<T> {
        Python::attach(|py| {
            work(py).map_err(|error| {
                let text = error.to_string();
                self.0.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
                text.into()
            })
        })
    }
}

/// A function in Python.
struct Callee(Py<PyAny>, Raised);

impl Callee {
    fn call(&self, arguments: impl for<'py> PyCallArgs<'py>) -> tools::Result {
        self.1.catch(|py| self.0.call1(py, arguments).map(drop))
    }
}

#[derive(FromPyObject)]
enum Given {
    Spec(String),
    Function(String, Py<PyAny>),
}

/// The point, the ids of the instructions, the function, and for batches their size and whether they have values.
type Registration = (String, Vec<usize>, Py<PyAny>, usize, bool);
/// What to do to a report, an instruction's id, up to three texts, and an amount.
type Entry = (String, usize, [String; 3], u64);

#[pyclass(frozen, module = "warptape._native")]
pub struct Tools {
    pub inner: tools::Tools,
    raised: Raised,
}

#[pymethods]
impl Tools {
    #[new]
    fn new(given: Vec<Given>) -> PyResult<Self> {
        let raised = Raised::default();
        let tool = |given| match given {
            Given::Spec(spec) => tools::load(&spec).map_err(raise),
            Given::Function(name, build) => {
                let raised = raised.clone();
                Ok(Tool::new(name, move |kernel, on| {
                    let described = describe::kernel(kernel).to_string();
                    let wishes: Vec<Registration> =
                        raised.catch(|py| build.call1(py, (described,))?.extract(py))?;
                    wishes.into_iter().try_for_each(|wish| register(kernel, on, wish, &raised))
                }))
            }
        };
        let all = given.into_iter().map(tool).collect::<PyResult<Vec<_>>>()?;
        Ok(Self { inner: tools::Tools::new(all), raised })
    }

    /// The results as JSON, and as text.
    fn finish(&self, py: Python) -> PyResult<(String, String)> {
        let results = py.detach(|| self.inner.clone().finish()).map_err(|error| {
            let text = error.to_string().lines().map(warptape_report::escape).collect::<Vec<_>>().join("\n");
            match self.raised.0.lock().unwrap_or_else(PoisonError::into_inner).take() {
                // Such as `KeyboardInterrupt`.
                Some(cause) if !cause.is_instance_of::<PyException>(py) => cause,
                cause => {
                    let error = ToolError::new_err(text);
                    error.set_cause(py, cause);
                    error
                }
            }
        })?;
        Ok((results.json().to_string(), results.text()))
    }
}

fn register(kernel: &Kernel, on: &mut Callbacks, wish: Registration, raised: &Raised) -> tools::Result {
    let (point, ids, function, size, has_values) = wish;
    let (callee, chosen) =
        (Callee(function, raised.clone()), ids.iter().filter_map(|&id| kernel.instruction(id)));
    match &*point {
        "count_instructions" => on.count_instructions(),
        "count_branches" => on.count_branches(),
        "execution_begin" => on.execution_begin(at_launch(callee)),
        "kernel_begin" => on.kernel_begin(at_launch(callee)),
        "kernel_end" => on.kernel_end(at_launch(callee)),
        "execution_end" => on.execution_end(at_launch(callee)),
        "kernel_complete" => on.kernel_complete(move |kernel, counts, report| {
            let counts = describe::counts(kernel, counts);
            let entries: Vec<Entry> = callee.1.catch(|py| callee.0.call1(py, (counts,))?.extract(py))?;
            entries.into_iter().for_each(|entry| enter(kernel, report, entry));
            Ok(())
        }),
        running => {
            // Threads would only wait for the interpreter's lock.
            on.run_serially();
            match running {
                "thread_begin" => on.thread_begin(move |thread| ThreadState::lend(thread, &callee, None)),
                "thread_end" => on.thread_end(move |thread| ThreadState::lend(thread, &callee, None)),
                "before" => on.before(chosen, at_instruction(callee)),
                "after" => on.after(chosen, at_instruction(callee)),
                "batches" => batch::register(on, chosen, callee, size, has_values),
                _ => return Err(format!("there is no callback `{running}`").into()),
            }
        }
    }
    Ok(())
}

fn at_launch(callee: Callee) -> impl Fn(&tools::Launch) -> tools::Result {
    move |launch| LaunchState::lend(launch, &callee)
}

fn at_instruction(callee: Callee) -> impl Fn(&mut tools::Thread, &Instruction) -> tools::Result {
    move |thread, instruction| ThreadState::lend(thread, &callee, Some(instruction.id))
}

fn enter(kernel: &Kernel, report: &mut Report, (what, id, [first, second, third], amount): Entry) {
    match &*what {
        "add" => report.add(kernel.instruction(id).map_or(&None, |it| &it.location), &first, amount),
        "add_to" => report.add_to(&first, &second, &third, amount),
        "ratio" => report.ratio(&first, &second, &third),
        _ => report.notes.push(first),
    }
}
