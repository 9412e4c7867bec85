//! The course of one intercepted call.

use std::ffi::c_void;

use opencl_sys::{CL_INVALID_OPERATION, CL_SUCCESS};
use warptape_calls::{Action, Call, Command, EventId, Object, Op, Record, SiteId, Status, opencl};
use warptape_tape::{Begun, Entry};

use super::Handle;
use super::objects::{Entity, Event, MET_RELEASED, Objects, objects};
use crate::peek;
use crate::recorder::Recorder;

/// What OpenCL's functions return.
pub trait Returned: Copy {
    /// The result of a function that the loader lacks.
    const MISSING: Self;

    fn code(self) -> i32 {
        CL_SUCCESS
    }
}

impl Returned for i32 {
    const MISSING: Self = CL_INVALID_OPERATION;

    fn code(self) -> i32 {
        self
    }
}

impl Returned for *mut c_void {
    const MISSING: Self = std::ptr::null_mut();
}

impl Returned for () {
    const MISSING: Self = ();
}

/// A call that has not reached the platform yet. `forward` makes it, and gives its result and its status.
pub struct Hook<F> {
    function: &'static str,
    status_given: bool,
    forward: F,
}

/// The arguments that all commands have.
#[derive(Clone, Copy)]
pub struct Queued {
    pub queue: Handle,
    pub count: u32,
    pub wait: *const Handle,
    pub event: *mut Handle,
    pub blocking: bool,
}

/// A call between its entry and its return.
pub struct Entered {
    pub recorder: &'static Recorder,
    pub call: Call,
    pub listed: bool,
}

pub trait Forward<R>: FnOnce() -> (R, i32) {}
impl<R, F: FnOnce() -> (R, i32)> Forward<R> for F {}

impl<F> Hook<F> {
    pub fn new(function: &'static str, status_given: bool, forward: F) -> Self {
        Self { function, status_given, forward }
    }

    /// Makes the call in another way.
    pub fn instead<G>(self, forward: impl FnOnce(F) -> G) -> Hook<G> {
        Hook::new(self.function, self.status_given, forward(self.forward))
    }

    /// Makes a call that returns its status in another way.
    pub fn instead_call(self, call: impl FnOnce() -> i32) -> Hook<impl Forward<i32>> {
        Hook::new(self.function, self.status_given, || {
            let code = call();
            (code, code)
        })
    }

    /// For listing the call after it has been made.
    pub fn copy(&self) -> Hook<()> {
        Hook::new(self.function, self.status_given, ())
    }

    pub fn forward<R>(self) -> (R, i32)
    where
        F: Forward<R>,
    {
        (self.forward)()
    }

    pub fn enter(&self, describe: impl FnOnce(&'static Recorder) -> Op) -> Option<Entered> {
        let recorder = Recorder::get()?;
        recorder.guard(|| {
            let listed = recorder.with_hooks(|hooks| opencl::is_listed(hooks, self.function));
            let site = if listed { recorder.site() } else { SiteId::UNKNOWN };
            MET_RELEASED.set(false);
            let call = recorder.call(self.function, site, describe(recorder));
            let call = Call { status_given: self.status_given, ..call };
            if listed {
                recorder.enter(&call);
                // A released handle may well crash the platform, so the tape has the call first, as of a launch.
                if MET_RELEASED.get() && call.launch().is_none() {
                    let begun = Begun { call: call.clone(), kernel: String::new(), omitted: None };
                    recorder.write(&Entry::Begun(Box::new(begun)));
                }
            }
            Entered { recorder, call, listed }
        })
    }

    /// `succeeded` completes the call's record, and our picture of the program's objects.
    pub fn run<R: Copy>(
        self,
        describe: impl FnOnce(&'static Recorder) -> Op,
        succeeded: impl FnOnce(&'static Recorder, &mut Call, R),
    ) -> R
    where
        F: Forward<R>,
    {
        let entered = self.enter(describe);
        let (result, code) = self.forward();
        if let Some(entered) = entered {
            entered.leave(code, |recorder, call| succeeded(recorder, call, result));
        }
        result
    }

    /// A call that creates nothing.
    pub fn plain<R: Copy>(self, describe: impl FnOnce(&Objects) -> Op) -> R
    where
        F: Forward<R>,
    {
        self.run(|_| describe(&objects()), |_, _, _| {})
    }

    /// A call that changes nothing that the stream describes.
    pub fn other<E: Entity>(self, handle: Handle) -> i32
    where
        F: Forward<i32>,
    {
        self.plain(|objects| Op::Other { objects: vec![objects.object::<E>(handle)] })
    }

    /// A query about an object.
    pub fn query_of<E: Entity>(self, handle: Handle) -> i32
    where
        F: Forward<i32>,
    {
        self.query(|objects| Some(objects.object::<E>(handle)))
    }

    /// A call that is listed only if it fails.
    pub fn query<R: Copy>(self, about: impl FnOnce(&Objects) -> Option<Object>) -> R
    where
        F: Forward<R>,
    {
        // Even a run of nothing but queries has been seen.
        Recorder::get();
        let late = self.copy();
        let (result, code) = self.forward();
        if code != CL_SUCCESS {
            late.list(code, |objects| Op::Other { objects: about(objects).into_iter().collect() });
        }
        result
    }

    /// Lists a call that has been made already.
    pub fn list(&self, code: i32, describe: impl FnOnce(&Objects) -> Op) {
        if let Some(entered) = self.enter(|_| describe(&objects())) {
            entered.leave(code, |_, _| {});
        }
    }

    pub fn command<R: Copy>(self, queued: Queued, action: impl FnOnce(&Objects) -> Action) -> R
    where
        F: Forward<R>,
    {
        self.command_then(queued, action, |_, _, _| {})
    }

    pub fn command_then<R: Copy>(
        self,
        queued: Queued,
        action: impl FnOnce(&Objects) -> Action,
        succeeded: impl FnOnce(&Recorder, &mut Action, R),
    ) -> R
    where
        F: Forward<R>,
    {
        let describe = |_| {
            let objects = objects();
            queued.describe(&objects, action(&objects))
        };
        self.run(describe, |recorder, call, result| {
            queued.note_event(recorder, call, None);
            if let Op::Enqueue(command) = &mut call.op {
                succeeded(recorder, &mut command.action, result);
            }
        })
    }

    pub fn retain<E: Entity>(self, handle: Handle) -> i32
    where
        F: Forward<i32>,
    {
        self.run(
            |_| Op::Retain(objects().object::<E>(handle)),
            |_, _, _| E::table(&mut objects()).retain(handle),
        )
    }

    pub fn release<E: Entity>(self, handle: Handle) -> i32
    where
        F: Forward<i32>,
    {
        // Counted first: once the platform has the call, another thread can be given the same handle.
        let mut counted = false;
        let entered = self.enter(|_| {
            let mut objects = objects();
            let object = objects.object::<E>(handle);
            let remaining = E::table(&mut objects).release(handle);
            counted = remaining.is_some();
            Op::Release { object, remaining: remaining.unwrap_or(0) }
        });
        let (result, code) = self.forward();
        if let Some(entered) = entered {
            if counted && code != CL_SUCCESS {
                E::table(&mut objects()).retain(handle);
            }
            entered.leave(code, |_, _| {});
        }
        result
    }
}

impl Entered {
    pub fn leave(self, code: i32, succeeded: impl FnOnce(&'static Recorder, &mut Call)) {
        let Self { recorder, mut call, listed } = self;
        recorder.guard(|| {
            call.returned = recorder.counters.now();
            call.status = opencl::status(code);
            if call.status == Status::Ok {
                succeeded(recorder, &mut call);
            }
            if listed {
                recorder.emit(&Record::Call(call));
            }
        });
    }
}

impl Queued {
    pub fn new(queue: Handle, count: u32, wait: *const Handle, event: *mut Handle) -> Self {
        Self { queue, count, wait, event, blocking: false }
    }

    pub fn blocking(self, blocking: u32) -> Self {
        Self { blocking: blocking != 0, ..self }
    }

    pub fn wait_list(&self) -> Vec<Handle> {
        peek::list(self.wait, self.count as usize)
    }

    pub fn describe(&self, objects: &Objects, action: Action) -> Op {
        Op::Enqueue(Command {
            queue: objects.queues.id(self.queue),
            wait: self.wait_list().into_iter().map(|event| objects.events.id(event)).collect(),
            event: (!self.event.is_null()).then_some(EventId::UNKNOWN),
            blocking: self.blocking,
            action,
        })
    }

    /// Numbers the event of a command that succeeded.
    pub fn note_event(&self, recorder: &Recorder, call: &mut Call, stands_for: Option<Handle>) {
        if let Some(handle) = peek::one(self.event) {
            let id = objects().create(recorder, call, handle, |_| Event {
                hold: None,
                stands_for: stands_for.map(|event| event as usize),
            });
            if let Op::Enqueue(command) = &mut call.op {
                command.event = Some(id);
            }
        }
    }
}
