//! Events: the state of a command, or a gate that the program opens. `schedule` moves them on.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, Ordering};

use opencl_sys::*;

use super::context::Context;
use super::handle::{Handle, Kind, Object, Ref};
use super::info::Info;
use super::queue::Queue;
use super::raw::{HostPtr, In};
use super::{Result, callback, require, schedule};
use crate::host;

pub struct Event {
    /// Rises in order of creation and, unlike a handle, is never used again.
    pub id: u64,
    pub context: Ref<Context>,
    /// None for a user event.
    pub queue: Option<Ref<Queue>>,
    pub kind: cl_command_type,
    status: AtomicI32,
    /// When it reached each status, by the status's number; only on a queue that profiles.
    times: [AtomicU64; 4],
    /// `clSetUserEventStatus` has been called.
    set_by_user: AtomicBool,
}

impl Kind for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;
}

pub type EventNotify = Option<extern "C" fn(Handle, cl_int, HostPtr)>;

impl Event {
    fn new(context: Ref<Context>, queue: Option<Ref<Queue>>, kind: cl_command_type) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        let (status, times, set_by_user) = Default::default();
        let event = Self { id, context, queue, kind, status, times, set_by_user };
        event.set_status(CL_QUEUED);
        event.set_status(CL_SUBMITTED);
        event
    }

    pub fn of_command(queue: Ref<Queue>, kind: cl_command_type) -> Ref<Self> {
        Object::new(Self::new(Arc::clone(&queue.context), Some(queue), kind))
    }

    pub fn status(&self) -> cl_int {
        self.status.load(Ordering::Acquire)
    }

    /// It has completed or failed.
    pub fn ended(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    pub fn set_status(&self, status: cl_int) {
        if self.profiled() && status >= CL_COMPLETE {
            self.times[status as usize].store(host::now(), Ordering::Relaxed);
        }
        self.status.store(status, Ordering::Release);
    }

    fn profiled(&self) -> bool {
        self.queue.as_ref().is_some_and(|queue| queue.profiles())
    }
}

pub fn create(context: Handle) -> Result<Handle> {
    Object::create(Event::new(Context::lookup(context)?, None, CL_COMMAND_USER))
}

pub fn wait(count: cl_uint, events: In<Handle>) -> Result {
    let events: Vec<_> = events.list(count, CL_INVALID_VALUE)?.map(Event::lookup).collect::<Result<_>>()?;
    let first = events.first().ok_or(CL_INVALID_VALUE)?;
    events.iter().try_for_each(|event| first.context.check_same(&event.context))?;
    let failures = events.iter().filter(|event| schedule::wait_for_event(event) != CL_COMPLETE).count();
    callback::settle();
    require(failures == 0, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
}

impl Object<Event> {
    pub fn set_user_status(&self, status: cl_int) -> Result {
        require(self.queue.is_none(), CL_INVALID_EVENT)?;
        require(status <= CL_COMPLETE, CL_INVALID_VALUE)?;
        require(!self.set_by_user.swap(true, Ordering::Relaxed), CL_INVALID_OPERATION)?;
        schedule::end_user_event(self, status);
        Ok(())
    }

    pub fn set_callback(self: &Arc<Self>, at: cl_int, notify: EventNotify, data: HostPtr) -> Result {
        let notify = notify.ok_or(CL_INVALID_VALUE)?;
        require([CL_SUBMITTED, CL_RUNNING, CL_COMPLETE].contains(&at), CL_INVALID_VALUE)?;
        let event = Arc::clone(self);
        let call = move || {
            let status = event.status();
            notify(event.handle, if status < 0 { status } else { at }, data);
        };
        schedule::call_at(self, at, Box::new(call));
        Ok(())
    }

    pub fn info(&self, name: cl_event_info) -> Result<Info> {
        Ok(match name {
            CL_EVENT_COMMAND_QUEUE => self.queue.as_ref().map_or(Handle::NULL, |queue| queue.handle).into(),
            CL_EVENT_CONTEXT => self.context.handle.into(),
            CL_EVENT_COMMAND_TYPE => self.kind.into(),
            CL_EVENT_COMMAND_EXECUTION_STATUS => self.status().into(),
            CL_EVENT_REFERENCE_COUNT => self.retains().into(),
            _ => return Err(CL_INVALID_VALUE),
        })
    }

    pub fn profile(&self, name: cl_profiling_info) -> Result<Info> {
        let status = match name {
            CL_PROFILING_COMMAND_QUEUED => CL_QUEUED,
            CL_PROFILING_COMMAND_SUBMIT => CL_SUBMITTED,
            CL_PROFILING_COMMAND_START => CL_RUNNING,
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => CL_COMPLETE,
            _ => return Err(CL_INVALID_VALUE),
        };
        require(self.profiled() && self.status() == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE)?;
        Ok(self.times[status as usize].load(Ordering::Relaxed).into())
    }
}
