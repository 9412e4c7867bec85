//! Platforms, devices, contexts and queues.

use std::ffi::{c_char, c_void};

use opencl_sys::*;
use warptape_calls::{ContextId, Device, DeviceId, Op, QueueId, Record};

use super::Handle;
use super::ask::ask;
use super::hook::{Forward, Hook};
use super::objects::{Context, Queue, objects};
use crate::counters::Series;
use crate::peek;
use crate::recorder::Recorder;

type Notify = Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, Handle)>;
pub type Callback = Option<unsafe extern "C" fn(Handle, Handle)>;

hooks! {
    clCreateSubDevices(device: Handle, how: *const isize, room: u32, out: *mut Handle, count: *mut u32) -> i32 =
        |hook| hook.plain(|_| Op::Other { objects: Vec::new() });
    clRetainDevice(device: Handle) -> i32 = |hook| hook.query(|_| None);
    clReleaseDevice(device: Handle) -> i32 = |hook| hook.query(|_| None);
    clCreateContext(how: *const isize, count: u32, devices: *const Handle, notify: Notify, data: Handle; error)
        -> Handle = |hook| create_context(hook);
    clCreateContextFromType(how: *const isize, kind: u64, notify: Notify, data: Handle; error) -> Handle =
        |hook| create_context(hook);
    clRetainContext(context: Handle) -> i32 = |hook| hook.retain::<Context>(context);
    clReleaseContext(context: Handle) -> i32 = |hook| hook.release::<Context>(context);
    clSetContextDestructorCallback(context: Handle, notify: Callback, data: Handle) -> i32 =
        |hook| hook.other::<Context>(context);
    clCreateCommandQueue(context: Handle, device: Handle, flags: u64; error) -> Handle =
        |hook| create_queue(hook, context, device, flags);
    clCreateCommandQueueWithProperties(context: Handle, device: Handle, how: *const u64; error) -> Handle =
        |hook| create_queue(hook, context, device, property(how, CL_QUEUE_PROPERTIES).unwrap_or(0));
    clRetainCommandQueue(queue: Handle) -> i32 = |hook| hook.retain::<Queue>(queue);
    clReleaseCommandQueue(queue: Handle) -> i32 = |hook| hook.release::<Queue>(queue);
    clSetCommandQueueProperty(queue: Handle, flags: u64, on: u32, before: *mut u64) -> i32 =
        |hook| set_queue_property(hook, queue, flags, on != 0);
    clSetDefaultDeviceCommandQueue(context: Handle, device: Handle, queue: Handle) -> i32 =
        |hook| hook.other::<Queue>(queue);
    clGetExtensionFunctionAddress(name: *const c_char) -> Handle = |hook| extension(hook, name);
    clGetExtensionFunctionAddressForPlatform(platform: Handle, name: *const c_char) -> Handle =
        |hook| extension(hook, name);
}

/// The value of `key` in a list of pairs that a zero ends.
pub fn property(list: *const u64, key: u32) -> Option<u64> {
    // Real lists have a few pairs.
    let pairs = (0..64).map(|pair| list.wrapping_add(2 * pair)).filter(|_| !list.is_null());
    let mut keys = pairs.map_while(|at| peek::one(at).filter(|&key| key != 0).map(|key| (key, at)));
    peek::one(keys.find(|found| found.0 == u64::from(key))?.1.wrapping_add(1))
}

fn create_context(hook: Hook<impl Forward<Handle>>) -> Handle {
    hook.run(
        |_| Op::CreateContext { context: ContextId::UNKNOWN, devices: Vec::new() },
        |recorder, call, handle| {
            recorder.publish_tape();
            let devices = ask!(clGetContextInfo(handle, CL_CONTEXT_DEVICES)).list();
            let devices = devices.into_iter().map(|device| introduce_device(recorder, device)).collect();
            let context = objects().create(recorder, call, handle, |_| Context);
            call.op = Op::CreateContext { context, devices };
        },
    )
}

fn introduce_device(recorder: &Recorder, handle: Handle) -> DeviceId {
    if let Some(&id) = objects().devices.get(&(handle as usize)) {
        return id;
    }
    let platform = ask!(clGetDeviceInfo(handle, CL_DEVICE_PLATFORM)).value();
    let id = DeviceId(recorder.counters.next(Series::Device));
    let [name, version, driver] = [CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION]
        .map(|what| ask!(clGetDeviceInfo(handle, what)).text());
    let platform = platform.map(|platform| ask!(clGetPlatformInfo(platform, CL_PLATFORM_NAME)).text());
    recorder.emit(&Record::Device(Device {
        id,
        name,
        platform: platform.unwrap_or_default(),
        version,
        driver,
    }));
    objects().devices.insert(handle as usize, id);
    id
}

fn create_queue(hook: Hook<impl Forward<Handle>>, context: Handle, device: Handle, flags: u64) -> Handle {
    let op = |queue, device| Op::CreateQueue {
        queue,
        context: objects().contexts.id(context),
        device,
        out_of_order: flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
        profiling: flags & CL_QUEUE_PROFILING_ENABLE != 0,
    };
    hook.run(
        |_| op(QueueId::UNKNOWN, DeviceId::UNKNOWN),
        |recorder, call, handle| {
            let device = introduce_device(recorder, device);
            let queue =
                objects().create(recorder, call, handle, |_| Queue { device, context: context as usize });
            call.op = op(queue, device);
        },
    )
}

fn set_queue_property(hook: Hook<impl Forward<i32>>, queue: Handle, flags: u64, on: bool) -> i32 {
    match flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE {
        0 => hook.other::<Queue>(queue),
        _ => hook.plain(|objects| Op::SetQueueOrder { queue: objects.queues.id(queue), out_of_order: on }),
    }
}

fn extension(hook: Hook<impl Forward<Handle>>, name: *const c_char) -> Handle {
    let late = hook.copy();
    let address = hook.forward().0;
    let Some(recorder) = Recorder::get().filter(|_| !address.is_null()) else { return address };
    let name = peek::text(name);
    if name == "clEnqueueCommandBufferKHR" && recorder.has_tape() {
        recorder.gap("cannot record command buffers, and the program has asked for their functions".into());
    }
    if name.starts_with("clEnqueue") {
        late.list(CL_SUCCESS, |_| Op::Extension { name });
    }
    address
}
