//! What stands behind the state that a callback in C is given.
//!
//! The state is a number that no other callback gets. The API compares it with that of the callback which this thread
//! is in, so one that has been kept is found out without being followed.

use std::cell::Cell;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use warptape_tools::{Callbacks, Counts, Error, Launch, Report, Result, Thread};

use super::Setup;
use super::types::{Described, wt_count, wt_state};

/// The lowest bits of a state tell the tool.
pub const TOOL_BITS: u32 = 6;
/// Each thread counts its states in a range of this many bits.
const THREAD_BITS: u32 = 40;

/// A bit for each tool that has used a state on a thread that is in no callback.
static STRAYS: AtomicU64 = AtomicU64::new(0);
static THREADS: AtomicUsize = AtomicUsize::new(1);

thread_local! {
    /// The innermost frame, and the last state.
    static CURRENT: (Cell<*mut c_void>, Cell<usize>) = const { (Cell::new(std::ptr::null_mut()), Cell::new(0)) };
}

pub enum Stage<'a, 't> {
    Init(&'a mut Setup<'t>),
    Build(&'a Arc<Described>, &'a mut Callbacks),
    Launch(&'a Described, &'a Launch<'a>),
    Thread(&'a mut Thread<'t>),
    Complete(&'a Described, &'a Counts, &'a mut Report),
}

pub struct Frame<'a, 't> {
    pub tool: usize,
    pub stage: Stage<'a, 't>,
    state: usize,
    error: Option<Error>,
}

/// What a function returns when it has failed.
pub trait Zero {
    const ZERO: Self;
}

macro_rules! zero {
    ($($ty:ty = $zero:expr),*) => { $(impl Zero for $ty { const ZERO: Self = $zero; })* };
}

zero!(() = (), bool = false, u32 = 0, i64 = 0, f64 = 0.0, wt_count = wt_count { threads: 0, lanes: 0 });
zero!(*mut c_void = std::ptr::null_mut(), *const std::ffi::c_char = c"".as_ptr());

const KEPT: &str = "was given a state that is not that of the running callback: a state is valid only until its \
                    callback returns, and only on that thread";

impl<'a, 't> Frame<'a, 't> {
    /// Gives `call` a state for `stage`, and fails with the first thing that went wrong in it.
    #[inline]
    pub fn run(tool: usize, stage: Stage<'a, 't>, call: impl FnOnce(*mut wt_state)) -> Result {
        let error = CURRENT.with(|(current, last)| {
            let before =
                if last.get() == 0 { THREADS.fetch_add(1, Relaxed) << THREAD_BITS } else { last.get() };
            last.set(before.wrapping_add(1 << TOOL_BITS));
            let state = last.get() | tool;
            let mut frame = Self { tool, stage, state, error: None };
            let outer = current.replace((&raw mut frame).cast());
            call(std::ptr::without_provenance_mut(state));
            current.set(outer);
            frame.error
        });
        if STRAYS.load(Relaxed) >> tool & 1 != 0 {
            STRAYS.fetch_and(!(1 << tool), Relaxed);
            return Err(format!("a function {KEPT}").into());
        }
        error.map_or(Ok(()), Err)
    }

    /// Runs the function `name` of the API.
    #[inline]
    pub fn enter<T: Zero>(state: *mut wt_state, name: &str, body: impl FnOnce(&mut Frame) -> Result<T>) -> T {
        // SAFETY: it is null, or `run` is further up this thread's stack and does not touch the frame now.
        let Some(frame) = (unsafe { CURRENT.with(|current| current.0.get()).cast::<Frame>().as_mut() })
        else {
            STRAYS.fetch_or(1 << (state.addr() % (1 << TOOL_BITS)), Relaxed);
            return T::ZERO;
        };
        let error =
            match (frame.state == state.addr()).then(|| catch_unwind(AssertUnwindSafe(|| body(frame)))) {
                Some(Ok(Ok(value))) => return value,
                Some(Ok(Err(error))) => format!("`{name}`: {error}").into(),
                Some(Err(_)) => format!("`{name}` met a fault in warptape").into(),
                None => format!("`{name}` {KEPT}").into(),
            };
        frame.error.get_or_insert(error);
        T::ZERO
    }

    pub fn fail(&mut self, why: String) {
        self.error.get_or_insert(why.into());
    }

    pub fn setup(&mut self) -> Result<&mut Setup<'t>> {
        let Stage::Init(setup) = &mut self.stage else { return Err("it is only for the entry point".into()) };
        Ok(setup)
    }

    pub fn build(&mut self) -> Result<(&Arc<Described>, &mut Callbacks)> {
        let Stage::Build(kernel, on) = &mut self.stage else {
            return Err("it is only for a kernel's build".into());
        };
        Ok((kernel, on))
    }

    #[inline]
    pub fn thread(&mut self) -> Result<&mut Thread<'t>> {
        let Stage::Thread(thread) = &mut self.stage else {
            return Err("it is only for the callbacks of threads and instructions".into());
        };
        Ok(thread)
    }

    pub fn counts(&self) -> Result<(&Described, &Counts)> {
        match &self.stage {
            Stage::Launch(kernel, launch) => Ok((kernel, launch.counts())),
            Stage::Complete(kernel, counts, _) => Ok((kernel, counts)),
            _ => Err("it is only for the callbacks of launches, and for a kernel's completion".into()),
        }
    }

    pub fn report(&mut self) -> Result<(&Described, &mut Report)> {
        let Stage::Complete(kernel, _, report) = &mut self.stage else {
            return Err("it is only for a kernel's completion".into());
        };
        Ok((kernel, report))
    }
}
