//! Events, markers, barriers and waits.

use std::ffi::c_void;

use opencl_sys::*;
use warptape_calls::{Action, EventId, Op, SiteId};

use super::Handle;
use super::hook::{Entered, Forward, Hook, Queued};
use super::objects::{Event, Objects, objects};
use crate::peek;
use crate::recorder::Recorder;
use crate::turn::{self, Hold};

type Function = unsafe extern "C" fn(Handle, i32, *mut c_void);

hooks! {
    clFlush(queue: Handle) -> i32 = |hook| hook.plain(|objects| Op::Flush(objects.queues.id(queue)));
    clFinish(queue: Handle) -> i32 = |hook| hook.plain(|objects| Op::Finish(objects.queues.id(queue)));
    clWaitForEvents(count: u32, events: *const Handle) -> i32 = |hook| hook.plain(|objects| {
        Op::Wait(peek::list(events, count as usize).into_iter().map(|event| objects.events.id(event)).collect())
    });
    clEnqueueMarker(queue: Handle, event: *mut Handle) -> i32 =
        |hook| hook.command(Queued::new(queue, 0, std::ptr::null(), event), |_| Action::Marker);
    clEnqueueMarkerWithWaitList(queue: Handle, count: u32, wait: *const Handle, event: *mut Handle) -> i32 =
        |hook| hook.command(Queued::new(queue, count, wait, event), |_| Action::Marker);
    clEnqueueBarrier(queue: Handle) -> i32 =
        |hook| hook.command(Queued::new(queue, 0, std::ptr::null(), std::ptr::null_mut()), |_| Action::Barrier);
    clEnqueueBarrierWithWaitList(queue: Handle, count: u32, wait: *const Handle, event: *mut Handle) -> i32 =
        |hook| hook.command(Queued::new(queue, count, wait, event), |_| Action::Barrier);
    clEnqueueWaitForEvents(queue: Handle, count: u32, wait: *const Handle) -> i32 =
        |hook| hook.command(Queued::new(queue, count, wait, std::ptr::null_mut()), |_| Action::Barrier);
    clCreateUserEvent(context: Handle; error) -> Handle = |hook| create_user_event(hook, context);
    clSetUserEventStatus(event: Handle, status: i32) -> i32 = |hook| set_user_event(hook, event, status);
    clSetEventCallback(event: Handle, when: i32, function: Option<Function>, data: Handle) -> i32 =
        |hook| set_callback(hook, event, when, function, data);
    clRetainEvent(event: Handle) -> i32 = |hook| hook.retain::<Event>(event);
    clReleaseEvent(event: Handle) -> i32 = |hook| release(hook, event);
    clGetEventInfo(event: Handle, name: u32, room: usize, out: Handle, size: *mut usize) -> i32 = |hook| {
        let asked = if name == CL_EVENT_COMMAND_TYPE { command_of(event) } else { event };
        // SAFETY: these are the program's own arguments, but for an event that we hold.
        let hook = hook.instead_call(move || unsafe { next!(clGetEventInfo(asked, name, room, out, size)) });
        watch_status(hook, event, (name == CL_EVENT_COMMAND_EXECUTION_STATUS).then_some(out))
    };
    clGetEventProfilingInfo(event: Handle, name: u32, room: usize, out: Handle, size: *mut usize) -> i32 = |hook| {
        let asked = command_of(event);
        // SAFETY: as above.
        let hook = hook.instead_call(move || unsafe { next!(clGetEventProfilingInfo(asked, name, room, out, size)) });
        hook.query_of::<Event>(event)
    };
}

/// The event of the command that the program takes `event` to stand for.
fn command_of(event: Handle) -> Handle {
    let real = Recorder::get().and_then(|_| objects().events.get(event)?.stands_for);
    real.map_or(event, |real| real as Handle)
}

fn watch_status(hook: Hook<impl Forward<i32>>, event: Handle, status: Option<Handle>) -> i32 {
    let late = hook.copy();
    let code = hook.query_of::<Event>(event);
    let status = status.filter(|_| code == CL_SUCCESS).and_then(|at| peek::one(at.cast::<u32>()));
    if status.is_some_and(|status| status as i32 <= CL_COMPLETE) {
        late.list(code, |objects| Op::Completed(objects.events.id(event)));
    }
    code
}

fn release(hook: Hook<impl Forward<i32>>, event: Handle) -> i32 {
    let last = |objects: &mut Objects| {
        objects.events.slot(event).filter(|slot| slot.references == 1)?;
        objects.events.get_mut(event)?.stands_for.take()
    };
    if let Some(real) = Recorder::get().and_then(|_| last(&mut objects())) {
        // SAFETY: we held this reference for the program.
        unsafe { next!(clReleaseEvent(real as Handle)) };
    }
    hook.release::<Event>(event)
}

fn create_user_event(hook: Hook<impl Forward<Handle>>, context: Handle) -> Handle {
    let op = |event| Op::CreateUserEvent { event, context: objects().contexts.id(context) };
    hook.run(
        |_| op(EventId::UNKNOWN),
        |recorder, call, handle| {
            let hold = Some(Hold::new());
            // A launch that is being waited for must not come to depend on this event.
            turn::wait_for_launch();
            let id = objects().create(recorder, call, handle, |_| Event { hold, stands_for: None });
            call.op = op(id);
        },
    )
}

fn set_user_event(hook: Hook<impl Forward<i32>>, event: Handle, status: i32) -> i32 {
    hook.run(
        |_| Op::SetUserEvent { event: objects().events.id(event), status },
        |_, call, _| {
            // Its callback may have released it, and its handle may be another's by now.
            let mut objects = objects();
            if let Op::SetUserEvent { event: id, .. } = call.op
                && objects.events.id(event) == id
            {
                objects.events.get_mut(event).map(|event| event.hold.take());
            }
        },
    )
}

/// A callback of the program's that has yet to return.
struct Waiting {
    function: Function,
    data: Handle,
    event: EventId,
    /// Where it was set, if that was listed.
    site: Option<SiteId>,
    _hold: Hold,
}

fn set_callback(
    hook: Hook<impl Forward<i32>>,
    event: Handle,
    when: i32,
    function: Option<Function>,
    data: Handle,
) -> i32 {
    let Some(function) = function else { return hook.other::<Event>(event) };
    let Some(entered) = hook.enter(|_| Op::Other { objects: vec![objects().object::<Event>(event)] }) else {
        return hook.forward().0;
    };
    let (id, site) = (objects().events.id(event), entered.listed.then_some(entered.call.site));
    let waiting = Box::into_raw(Box::new(Waiting { function, data, event: id, site, _hold: Hold::new() }));
    // SAFETY: the platform calls `call_back` once with the box if it accepts the call, and otherwise never.
    let code = unsafe { next!(clSetEventCallback(event, when, Some(call_back), waiting.cast())) };
    if code != CL_SUCCESS {
        // SAFETY: as above.
        drop(unsafe { Box::from_raw(waiting) });
    }
    entered.leave(code, |_, _| {});
    code
}

unsafe extern "C" fn call_back(event: Handle, status: i32, waiting: *mut c_void) {
    // SAFETY: `set_callback` made the box.
    let waiting = unsafe { Box::from_raw(waiting.cast::<Waiting>()) };
    if let (Some(recorder), Some(site), true) = (Recorder::get(), waiting.site, status <= CL_COMPLETE)
        && let Some(call) = recorder.guard(|| recorder.call("callback", site, Op::Completed(waiting.event)))
    {
        Entered { recorder, call, listed: true }.leave(CL_SUCCESS, |_, _| {});
    }
    // SAFETY: this is the call that the program asked for.
    turn::in_callback(|| unsafe { (waiting.function)(event, status, waiting.data) });
}
