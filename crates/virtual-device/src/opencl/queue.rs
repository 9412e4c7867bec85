//! Command queues, and what every enqueueing call has in common.

use std::sync::Arc;

use opencl_sys::*;

use super::context::Context;
use super::event::Event;
use super::handle::{Handle, Kind, Object, Ref};
use super::info::Info;
use super::raw::{self, In, Out};
use super::{Result, absent, callback, device, require, schedule};
use crate::memory::Turn;

pub struct Queue {
    pub context: Ref<Context>,
    flags: cl_command_queue_properties,
    /// As the program gave them.
    properties: Vec<u64>,
}

impl Kind for Queue {
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;
}

pub fn create(context: Handle, device: Handle, flags: cl_command_queue_properties) -> Result<Handle> {
    let context = Context::lookup(context)?;
    device::check(device)?;
    require(flags & !device::QUEUE_PROPERTIES == 0, CL_INVALID_VALUE)?;
    Object::create(Queue { context, flags, properties: Vec::new() })
}

pub fn create_with_properties(context: Handle, device: Handle, properties: In<u64>) -> Result<Handle> {
    let context = Context::lookup(context)?;
    device::check(device)?;
    let properties = properties.properties();
    let (mut flags, mut sized) = (0, false);
    for (name, value) in raw::pairs(&properties, CL_INVALID_VALUE)? {
        match name.try_into() {
            Ok(CL_QUEUE_PROPERTIES) => flags = value,
            Ok(CL_QUEUE_SIZE) => sized = true,
            _ => return Err(CL_INVALID_VALUE),
        }
    }
    if flags & CL_QUEUE_ON_DEVICE != 0 {
        let call = "clCreateCommandQueueWithProperties";
        return Err(absent::refuse(call, absent::DEVICE_QUEUES, CL_INVALID_QUEUE_PROPERTIES));
    }
    require(flags & !device::QUEUE_PROPERTIES == 0 && !sized, CL_INVALID_VALUE)?;
    Object::create(Queue { context, flags, properties })
}

impl Object<Queue> {
    pub fn in_order(&self) -> bool {
        self.flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    pub fn profiles(&self) -> bool {
        self.flags & CL_QUEUE_PROFILING_ENABLE != 0
    }

    pub fn info(&self, name: cl_command_queue_info) -> Result<Info> {
        Ok(match name {
            CL_QUEUE_CONTEXT => self.context.handle.into(),
            CL_QUEUE_DEVICE => device::handle().into(),
            CL_QUEUE_REFERENCE_COUNT => self.retains().into(),
            CL_QUEUE_PROPERTIES => self.flags.into(),
            CL_QUEUE_PROPERTIES_ARRAY => Info::array(self.properties.iter().copied()),
            CL_QUEUE_DEVICE_DEFAULT => Handle::NULL.into(),
            CL_QUEUE_SIZE => return Err(CL_INVALID_COMMAND_QUEUE),
            _ => return Err(CL_INVALID_VALUE),
        })
    }

    pub fn finish(&self) -> Result {
        schedule::wait_for_queue(self.handle);
        callback::settle();
        Ok(())
    }
}

/// A command whose queue and wait list have been checked.
pub struct Enqueue {
    pub queue: Ref<Queue>,
    waits: Vec<Ref<Event>>,
    event: Out<Handle>,
    blocking: bool,
}

impl Enqueue {
    pub fn new(queue: Handle, count: cl_uint, waits: In<Handle>, event: Out<Handle>) -> Result<Self> {
        let queue = Queue::lookup(queue)?;
        let lookup = |handle| {
            let event = Event::lookup(handle).or(Err(CL_INVALID_EVENT_WAIT_LIST))?;
            queue.context.check_same(&event.context).map(|()| event)
        };
        let waits = waits.list(count, CL_INVALID_EVENT_WAIT_LIST)?.map(lookup).collect::<Result<_>>()?;
        Ok(Self { queue, waits, event, blocking: false })
    }

    pub fn blocking(self, blocking: cl_bool) -> Self {
        Self { blocking: blocking != CL_FALSE, ..self }
    }

    /// An error from `work` becomes the status of the command's event.
    pub fn submit(
        self,
        kind: cl_command_type,
        work: impl FnMut(&mut Turn) -> Result + Send + 'static,
    ) -> Result {
        let event = Event::of_command(Arc::clone(&self.queue), kind);
        // Before the command runs, since a callback that it sets off may read the program's variable.
        if !self.event.is_null() {
            self.event.set(event.give()?);
        }
        schedule::submit(&event, &self.waits, Box::new(work));
        if self.blocking && schedule::wait_for_event(&event) != CL_COMPLETE {
            // A call that fails returns no event.
            if !self.event.is_null() {
                self.event.set(Handle::NULL);
                Event::release(event.handle)?;
            }
            return Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        }
        Ok(())
    }

    /// A command that only takes its place in the order.
    pub fn pass(self, kind: cl_command_type) -> Result {
        self.submit(kind, |_| Ok(()))
    }
}

/// OpenCL 1.1's marker, whose event is not optional.
pub fn marker(queue: Handle, event: Out<Handle>) -> Result {
    let enqueue = Enqueue::new(queue, 0, In::NULL, event)?;
    require(!event.is_null(), CL_INVALID_VALUE)?;
    enqueue.pass(CL_COMMAND_MARKER)
}

/// OpenCL 1.1's barrier with a wait list, which has other error codes than its successor.
pub fn wait_for_events(queue: Handle, count: cl_uint, events: In<Handle>) -> Result {
    Queue::lookup(queue)?;
    require(count > 0 && !events.is_null(), CL_INVALID_VALUE)?;
    match Enqueue::new(queue, count, events, Out::NULL) {
        Err(CL_INVALID_EVENT_WAIT_LIST) => Err(CL_INVALID_EVENT),
        enqueue => enqueue?.pass(CL_COMMAND_BARRIER),
    }
}
