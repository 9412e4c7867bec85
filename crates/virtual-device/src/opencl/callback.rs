//! The program's callbacks. None is called under a lock of ours.
//!
//! Events complete inside the calls that enqueue them, where a program may hold a lock that its callback
//! wants. So event callbacks run on a thread of their own, in order. The caller waits for them, which keeps
//! a run repeatable, but only for `PATIENCE`.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use opencl_sys::*;
use warptape_relay::fork::PerProcess;

use super::handle::Handle;
use super::raw::HostPtr;
use super::{Result, require};
use crate::host::lock;

const PATIENCE: Duration = Duration::from_millis(250);
/// What a main thread has by default.
const STACK_BYTES: usize = 8 << 20;

/// A callback about a program, a buffer or a context.
pub type Notify = Option<extern "C" fn(Handle, HostPtr)>;

/// Checks the arguments of a call whose callback is optional.
pub fn check(given: bool, data: HostPtr) -> Result {
    require(given || data == HostPtr::NULL, CL_INVALID_VALUE)
}

#[derive(Default)]
pub struct Destructors(Mutex<Vec<(extern "C" fn(Handle, HostPtr), HostPtr)>>);

impl Destructors {
    pub fn add(&self, notify: Notify, data: HostPtr) -> Result {
        lock(&self.0).push((notify.ok_or(CL_INVALID_VALUE)?, data));
        Ok(())
    }

    /// The last one added runs first.
    pub fn run(&mut self, handle: Handle) {
        let list = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        list.drain(..).rev().for_each(|(notify, data)| notify(handle, data));
    }
}

pub type Call = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Caller {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Call>,
    posted: u64,
    done: u64,
    started: bool,
    /// A callback has outlasted our patience, so this program's callbacks wait for their posters.
    blocking: bool,
}

thread_local! {
    static IS_CALLER: Cell<bool> = const { Cell::new(false) };
}

fn caller() -> &'static Caller {
    static CALLER: PerProcess<Caller> = PerProcess::new();
    CALLER.get_or_init(Caller::default)
}

pub fn post(calls: Vec<Call>) {
    if calls.is_empty() {
        return;
    }
    let caller = caller();
    let mut state = lock(&caller.state);
    if !state.started {
        let thread = std::thread::Builder::new().name("warptape-events".into()).stack_size(STACK_BYTES);
        state.started = thread.spawn(|| caller.serve()).is_ok();
    }
    if !state.started {
        drop(state);
        return calls.into_iter().for_each(|call| call());
    }
    state.posted += calls.len() as u64;
    state.waiting.extend(calls);
    caller.changed.notify_all();
    let blocking = state.blocking;
    drop(state);
    if !blocking {
        settle();
    }
}

/// Gives the callbacks that are due time to finish.
pub fn settle() {
    let caller = caller();
    let state = lock(&caller.state);
    let due = state.posted;
    if state.done < due && !IS_CALLER.get() {
        let waited = caller.changed.wait_timeout_while(state, PATIENCE, |state| state.done < due);
        let (mut state, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        state.blocking |= wait.timed_out();
    }
}

impl Caller {
    fn serve(&self) {
        IS_CALLER.set(true);
        let mut state = lock(&self.state);
        loop {
            state = match state.waiting.pop_front() {
                None => self.changed.wait(state).unwrap_or_else(PoisonError::into_inner),
                Some(call) => {
                    drop(state);
                    call();
                    let mut state = lock(&self.state);
                    state.done += 1;
                    self.changed.notify_all();
                    state
                }
            };
        }
    }
}
