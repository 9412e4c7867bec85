//! The debugger, as commands and as plain values.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use warptape_checks::Control;
use warptape_debugger::{Console, Error, Format, Frame, Number, Reel, Value};

use crate::work::interruptible;

type FrameParts = (String, String, u32, u32, Option<String>);
type OriginParts = (usize, String, Option<FrameParts>, Option<u64>, Option<Vec<u64>>);

#[pyclass(frozen, module = "warptape._native")]
pub struct Debugger {
    /// It needs a wider alignment than Python's objects have.
    console: Mutex<Box<Console>>,
    control: Arc<Control>,
}

enum Tree {
    Number(Option<Number>),
    List(Vec<Tree>),
    Record(Vec<(String, Tree)>),
}

fn public(error: Error) -> warptape::Error {
    match error {
        Error::Usage(why) => warptape::Error::Usage(why),
        other => warptape::Error::Unsupported(other.to_string()),
    }
}

fn frame_parts(frame: Frame) -> FrameParts {
    (frame.function, frame.file, frame.line, frame.column, frame.source)
}

fn tree(debugger: &mut warptape_debugger::Debugger, expression: &str, value: &Value) -> Result<Tree, Error> {
    if value.number.is_some() || value.parts == 0 {
        return Ok(Tree::Number(value.number));
    }
    let mut parts = Vec::new();
    for (name, expression, part) in debugger.parts(expression, 0..value.parts)? {
        parts.push((name, tree(debugger, &expression, &part)?));
    }
    Ok(if value.is_record {
        Tree::Record(parts)
    } else {
        Tree::List(parts.into_iter().map(|part| part.1).collect())
    })
}

fn object(py: Python, tree: Tree) -> PyResult<Py<PyAny>> {
    match tree {
        Tree::Number(None) => Ok(py.None()),
        Tree::Number(Some(Number::Integer(integer))) => match i64::try_from(integer) {
            Ok(signed) => signed.into_py_any(py),
            Err(_) => (integer as u64).into_py_any(py),
        },
        Tree::Number(Some(Number::Float(float))) => float.into_py_any(py),
        Tree::List(parts) => {
            parts.into_iter().map(|part| object(py, part)).collect::<PyResult<Vec<_>>>()?.into_py_any(py)
        }
        Tree::Record(members) => {
            let record = PyDict::new(py);
            members.into_iter().try_for_each(|(name, member)| record.set_item(name, object(py, member)?))?;
            record.into_py_any(py)
        }
    }
}

impl Debugger {
    pub fn open(py: Python, reel: Reel) -> PyResult<Self> {
        let control = Arc::new(Control::default());
        let open = || warptape_debugger::Debugger::open(reel, control.clone()).map_err(public);
        let debugger = interruptible(py, || control.interrupt.store(true, SeqCst), open)?;
        Ok(Self { console: Mutex::new(Console::new(debugger).into()), control })
    }

    fn ask<T: Send>(
        &self,
        py: Python,
        ask: impl FnOnce(&mut Console) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let work = || {
            let mut console = self.console.lock().unwrap_or_else(PoisonError::into_inner);
            self.control.interrupt.store(false, SeqCst);
            ask(&mut console).map_err(public)
        };
        interruptible(py, || self.control.interrupt.store(true, SeqCst), work)
    }
}

#[pymethods]
impl Debugger {
    fn execute(&self, py: Python, line: &str) -> PyResult<String> {
        self.ask(py, |console| console.execute(line))
    }

    /// The launch, and the thread in focus.
    fn focus(&self, py: Python) -> PyResult<(u64, Vec<u64>)> {
        self.ask(py, |Console { debugger, .. }| Ok((debugger.launch(), debugger.thread())))
    }

    fn value(&self, py: Python, expression: &str) -> PyResult<Py<PyAny>> {
        let read = |Console { debugger, .. }: &mut Console| {
            debugger
                .evaluate(expression, Format::Natural)
                .and_then(|value| tree(debugger, expression, &value))
        };
        object(py, self.ask(py, read)?)
    }

    fn lanes(&self, py: Python, expression: &str, group: bool) -> PyResult<Vec<(Vec<u64>, Py<PyAny>)>> {
        let lanes =
            self.ask(py, |console| match console.debugger.lanes(expression, Format::Natural, group)? {
                lanes if lanes.iter().any(|(_, value)| value.number.is_none() && value.parts > 0) => {
                    Err(Error::Usage(format!("`{expression}` is no number")))
                }
                lanes => Ok(lanes),
            })?;
        lanes.into_iter().map(|(id, value)| Ok((id, object(py, Tree::Number(value.number))?))).collect()
    }

    fn backtrace(&self, py: Python) -> PyResult<Vec<FrameParts>> {
        self.ask(py, |console| Ok(console.debugger.backtrace()?.into_iter().map(frame_parts).collect()))
    }

    fn origin(&self, py: Python, expression: &str) -> PyResult<Vec<OriginParts>> {
        let parts = |it: warptape_debugger::Origin| {
            (
                it.depth,
                format!("{} {}", it.subject, it.story),
                it.frame.map(frame_parts),
                it.launch,
                it.thread,
            )
        };
        self.ask(py, |console| Ok(console.debugger.origin(expression)?.into_iter().map(parts).collect()))
    }
}
