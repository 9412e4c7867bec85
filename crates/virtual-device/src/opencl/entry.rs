//! The entry points, as the loader's dispatch table. Each is one expression over safe code, run under
//! [`guard`]. Argument types have the layout of the C ones: see `raw` and `handle`.

use std::ffi::c_void;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use super::absent::{self, *};
use super::buffer::{self, Buffer};
use super::callback::Notify;
use super::context::{self, Context};
use super::event::{self, Event, EventNotify};
use super::handle::{Handle as H, Kind, Object};
use super::image::{self, Description};
use super::kernel::{self, Kernel};
use super::launch::NdRange;
use super::pixels::Area;
use super::program::{self, Job, Program};
use super::queue::{self, Enqueue, Queue};
use super::raw::{HostPtr as P, In, Out};
use super::rect::Side;
use super::sampler::{self, Sampler};
use super::svm::{self, FreeCallback};
use super::transfer::Direction::{Read, Write};
use super::{Result, device, platform};
use crate::{host, runner};

pub type Dispatch = cl_icd_dispatch;
type Xyz = In<[usize; 3]>;
type Format = In<[u32; 2]>;

/// A panic is our fault: the run is incomplete, and the program gets an error that any call may give.
pub fn guard<T>(call: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    host::catch_panic(body).unwrap_or_else(|panic| {
        let message = format!("cannot emulate `{call}`, because of a bug in warptape: {panic}");
        let _ = host::catch_panic(|| runner::get().unsupported(message));
        Err(CL_OUT_OF_RESOURCES)
    })
}

fn status<T>(result: Result<T>) -> cl_int {
    result.err().unwrap_or(CL_SUCCESS)
}

fn side(origin: Xyz, row_pitch: usize, slice_pitch: usize) -> Side {
    Side { origin, row_pitch, slice_pitch }
}

/// One slot of the table. The compiler checks that it has as many arguments as the slot's C type.
macro_rules! slot {
    (($($arg:tt: $ty:ty),*) -> $returns:ty $body:block) => {{
        extern "C" fn entry($($arg: $ty),*) -> $returns $body
        // SAFETY: each of our types has the layout and the calling convention of the C type in its place.
        Some(unsafe {
            type Ours = extern "C" fn($($ty),*) -> $returns;
            std::mem::transmute::<Ours, unsafe extern "C" fn($(slot!(@any $ty)),*) -> _>(entry)
        })
    }};
    (@any $ty:ty) => { _ };
}

/// The table, from entry points grouped by what they have in common, which each group leaves unsaid.
macro_rules! dispatch {
    (
        // Return a status.
        calls { $($call:ident($($call_arg:tt: $call_ty:ty),*) => $call_body:expr;)* }
        // Return an object, and the status through a last argument.
        creators { $($make:ident($($make_arg:tt: $make_ty:ty),*) => $make_body:expr;)* }
        // End in the three arguments that take an answer.
        queries { $($query:ident($($query_arg:tt: $query_ty:ty),*) => $query_body:expr;)* }
        // Start with a queue, and end in a wait list and an event. The first name is for those, checked.
        commands {
            $($command:ident($on:ident $(, $command_arg:tt: $command_ty:ty)*) => $command_body:expr;)*
        }
        // Need a feature that we lack, and return a status or an object. The first type is the handle's.
        refused_calls { $($no_call:ident($no_call_on:ty $(, $no_call_ty:ty)*) => $no_call_needs:expr;)* }
        refused_creators { $($no_make:ident($no_make_on:ty $(, $no_make_ty:ty)*) => $no_make_needs:expr;)* }
        others { $($other:ident($($other_arg:tt: $other_ty:ty),*) -> $other_returns:ty $other_body:block)* }
    ) => {
        Dispatch {
            $($call: dispatch!(@call $call($($call_arg: $call_ty),*) $call_body),)*
            $($make: dispatch!(@creator $make($($make_arg: $make_ty),*) $make_body),)*
            $($query: dispatch!(@call
                $query($($query_arg: $query_ty,)* capacity: usize, value: Out<u8>, size: Out<usize>)
                $query_body?.answer(capacity, value, size)),)*
            $($command: dispatch!(@call
                $command(queue: H, $($command_arg: $command_ty,)* count: u32, waits: In<H>, event: Out<H>)
                Enqueue::new(queue, count, waits, event).and_then(|$on| $command_body)),)*
            $($no_call: dispatch!(@call $no_call(on: H $(, _: $no_call_ty)*)
                refuse_on::<$no_call_on, ()>(on, stringify!($no_call), $no_call_needs)),)*
            $($no_make: dispatch!(@creator $no_make(on: H $(, _: $no_make_ty)*)
                refuse_on::<$no_make_on, H>(on, stringify!($no_make), $no_make_needs)),)*
            $($other: slot!(($($other_arg: $other_ty),*) -> $other_returns $other_body),)*
            // OpenCL 3.1's.
            clGetKernelSuggestedLocalWorkSize: 0,
        }
    };
    (@call $name:ident($($arg:tt: $ty:ty),*) $body:expr) => {
        slot!(($($arg: $ty),*) -> cl_int { status::<()>(guard(stringify!($name), || $body)) })
    };
    (@creator $name:ident($($arg:tt: $ty:ty),*) $body:expr) => {
        slot!(($($arg: $ty,)* error: Out<cl_int>) -> H {
            let made = guard(stringify!($name), || $body);
            error.set(status(made));
            made.unwrap_or(H::NULL)
        })
    };
}

pub static DISPATCH: Dispatch = dispatch! {
    calls {
        clGetPlatformIDs(capacity: u32, list: Out<H>, count: Out<u32>) =>
            platform::list_platforms(capacity, list, count);
        clGetDeviceIDs(platform: H, kind: u64, capacity: u32, list: Out<H>, count: Out<u32>) =>
            platform::list_devices(platform, kind, capacity, list, count);
        clUnloadCompiler() => Ok(());
        clUnloadPlatformCompiler(platform: H) => platform::check(platform);
        clRetainDevice(device: H) => device::check(device);
        clReleaseDevice(device: H) => device::check(device);
        clRetainDeviceEXT(device: H) => device::check(device);
        clReleaseDeviceEXT(device: H) => device::check(device);
        clGetHostTimer(device: H, host: Out<u64>) => device::timers(device, &[host]);
        clGetDeviceAndHostTimer(device: H, ours: Out<u64>, host: Out<u64>) =>
            device::timers(device, &[ours, host]);

        clRetainContext(context: H) => Context::retain(context);
        clReleaseContext(context: H) => Context::release(context);
        clSetContextDestructorCallback(context: H, notify: Notify, data: P) =>
            Context::lookup(context)?.destructors.add(notify, data);

        clRetainCommandQueue(queue: H) => Queue::retain(queue);
        clReleaseCommandQueue(queue: H) => Queue::release(queue);
        clFlush(queue: H) => Queue::lookup(queue).map(drop);
        clFinish(queue: H) => Queue::lookup(queue)?.finish();
        clEnqueueMarker(queue: H, event: Out<H>) => queue::marker(queue, event);
        clEnqueueBarrier(queue: H) => Enqueue::new(queue, 0, In::NULL, Out::NULL)?.pass(CL_COMMAND_BARRIER);
        clEnqueueWaitForEvents(queue: H, count: u32, events: In<H>) =>
            queue::wait_for_events(queue, count, events);

        clRetainEvent(event: H) => Event::retain(event);
        clReleaseEvent(event: H) => Event::release(event);
        clWaitForEvents(count: u32, events: In<H>) => event::wait(count, events);
        clSetUserEventStatus(event: H, status: i32) => Event::lookup(event)?.set_user_status(status);
        clSetEventCallback(event: H, at: i32, notify: EventNotify, data: P) =>
            Event::lookup(event)?.set_callback(at, notify, data);

        clRetainMemObject(buffer: H) => Buffer::retain(buffer);
        clReleaseMemObject(buffer: H) => Buffer::release(buffer);
        clSetMemObjectDestructorCallback(buffer: H, notify: Notify, data: P) =>
            Buffer::lookup(buffer)?.destructors.add(notify, data);

        clGetSupportedImageFormats(
            context: H, _: u64, kind: u32, capacity: u32, formats: Out<[u32; 2]>, count: Out<u32>
        ) => image::list_formats(context, kind, capacity, formats, count);
        clRetainSampler(sampler: H) => Sampler::retain(sampler);
        clReleaseSampler(sampler: H) => Sampler::release(sampler);

        clSetProgramSpecializationConstant(program: H, id: u32, size: usize, value: In<u8>) =>
            Program::lookup(program)?.specialise(id, size, value);
        clRetainProgram(program: H) => Program::retain(program);
        clReleaseProgram(program: H) => Program::release(program);
        clBuildProgram(program: H, n: u32, devices: In<H>, options: In<u8>, notify: Notify, data: P) =>
            Program::lookup(program)?.build(&Job::new(n, devices, options, notify, data)?);
        clCompileProgram(
            program: H, n: u32, devices: In<H>, options: In<u8>, count: u32, headers: In<H>,
            names: In<In<u8>>, notify: Notify, data: P
        ) => Program::lookup(program)?
            .compile(&Job::new(n, devices, options, notify, data)?, count, headers, names);
        clGetProgramInfo(program: H, name: u32, capacity: usize, value: Out<u8>, size: Out<usize>) =>
            Program::lookup(program)?.query(name, capacity, value, size);

        clCreateKernelsInProgram(program: H, capacity: u32, kernels: Out<H>, count: Out<u32>) =>
            kernel::create_all(program, capacity, kernels, count);
        clRetainKernel(kernel: H) => Kernel::retain(kernel);
        clReleaseKernel(kernel: H) => Kernel::release(kernel);
        clSetKernelArg(kernel: H, index: u32, size: usize, value: In<u8>) =>
            Kernel::lookup(kernel)?.set_arg(index, size, value);
        clSetKernelArgSVMPointer(kernel: H, index: u32, pointer: P) =>
            Kernel::lookup(kernel)?.set_shared(index, pointer);
        clSetKernelExecInfo(kernel: H, name: u32, size: usize, value: In<u8>) =>
            Kernel::lookup(kernel)?.set_exec_info(name, size, value);
        clGetKernelSubGroupInfo(
            kernel: H, device: H, name: u32, bytes: usize, input: In<usize>, capacity: usize, value: Out<u8>,
            size: Out<usize>
        ) => Kernel::lookup(kernel)?.sub_group_info(device, name, (bytes, input), capacity)?
            .answer(capacity, value, size);
        clGetKernelSubGroupInfoKHR(
            kernel: H, device: H, name: u32, bytes: usize, input: In<usize>, capacity: usize, value: Out<u8>,
            size: Out<usize>
        ) => Kernel::lookup(kernel)?.sub_group_info(device, name, (bytes, input), capacity)?
            .answer(capacity, value, size);

        // Questions about what we lack, and calls on objects that we never make.
clGetPipeInfo(_: H, _: u32, _: usize, _: P, _: P) => Err(CL_INVALID_MEM_OBJECT);
        clGetGLObjectInfo(_: H, _: P, _: P) => Err(CL_INVALID_GL_OBJECT);
        clGetGLTextureInfo(_: H, _: u32, _: usize, _: P, _: P) => Err(CL_INVALID_GL_OBJECT);
        clGetGLContextInfoKHR(_: P, _: u32, _: usize, _: P, _: P) => Err(CL_INVALID_OPERATION);
        clGetDeviceIDsFromD3D10KHR(_: H, _: u32, _: P, _: u32, _: u32, _: P, _: P) =>
            Err(CL_DEVICE_NOT_FOUND);
        clGetDeviceIDsFromD3D11KHR(_: H, _: u32, _: P, _: u32, _: u32, _: P, _: P) =>
            Err(CL_DEVICE_NOT_FOUND);
        clGetDeviceIDsFromDX9MediaAdapterKHR(_: H, _: u32, _: P, _: P, _: u32, _: u32, _: P, _: P) =>
            Err(CL_DEVICE_NOT_FOUND);
        clCreateSubDevices(device: H, _: P, _: u32, _: P, _: P) =>
            absent::partition(device, "clCreateSubDevices");
        clCreateSubDevicesEXT(device: H, _: P, _: u32, _: P, _: P) =>
            absent::partition(device, "clCreateSubDevicesEXT");
    }
    creators {
        clCreateContext(properties: In<u64>, n: u32, devices: In<H>, notify: P, data: P) =>
            context::create(properties, context::listed_device(n, devices), notify, data);
        clCreateContextFromType(properties: In<u64>, kind: u64, notify: P, data: P) =>
            context::create(properties, device::of_type(kind), notify, data);
        clCreateCommandQueue(context: H, device: H, flags: u64) => queue::create(context, device, flags);
        clCreateCommandQueueWithProperties(context: H, device: H, properties: In<u64>) =>
            queue::create_with_properties(context, device, properties);
        clCreateUserEvent(context: H) => event::create(context);
        clCreateBuffer(context: H, flags: u64, size: usize, host: P) =>
            Object::create(buffer::allocate(context, In::NULL, flags, size, host)?);
        clCreateBufferWithProperties(context: H, properties: In<u64>, flags: u64, size: usize, host: P) =>
            Object::create(buffer::allocate(context, properties, flags, size, host)?);
        clCreateSubBuffer(buffer: H, flags: u64, kind: u32, region: In<cl_buffer_region>) =>
            Buffer::lookup(buffer)?.create_part(flags, kind, region);
        clCreateImage(context: H, flags: u64, format: Format, shape: In<Description>, host: P) =>
            image::create(context, In::NULL, flags, format, shape.get(), host);
        clCreateImageWithProperties(
            context: H, properties: In<u64>, flags: u64, format: Format, shape: In<Description>, host: P
        ) => image::create(context, properties, flags, format, shape.get(), host);
        clCreateImage2D(context: H, flags: u64, format: Format, x: usize, y: usize, row: usize, host: P) => {
            let shape = Description::plain(CL_MEM_OBJECT_IMAGE2D, [x, y, 1], [row, 0]);
            image::create(context, In::NULL, flags, format, shape, host)
        };
        clCreateImage3D(
            context: H, flags: u64, format: Format, x: usize, y: usize, z: usize, row: usize, slice: usize,
            host: P
        ) => {
            let shape = Description::plain(CL_MEM_OBJECT_IMAGE3D, [x, y, z], [row, slice]);
            image::create(context, In::NULL, flags, format, shape, host)
        };
        clCreateSampler(context: H, normalized: u32, addressing: u32, filter: u32) =>
            sampler::create(context, [normalized, addressing, filter], Vec::new());
        clCreateSamplerWithProperties(context: H, properties: In<u64>) =>
            sampler::create_with_properties(context, properties);
        clCreateProgramWithIL(context: H, code: In<u8>, length: usize) =>
            program::from_il(context, code, length);
        clCreateProgramWithSource(context: H, count: u32, strings: In<In<u8>>, lengths: In<usize>) =>
            program::from_source(context, count, strings, lengths);
        clCreateProgramWithBinary(
            context: H, n: u32, devices: In<H>, lengths: In<usize>, binaries: In<In<u8>>, statuses: Out<i32>
        ) => program::from_binary(context, (n, devices), lengths, binaries, statuses);
        clCreateProgramWithBuiltInKernels(context: H, _: u32, _: P, _: P) =>
            absent::built_in_kernels(context);
        clCreateKernel(program: H, name: In<u8>) => kernel::create(program, name);
        clCloneKernel(kernel: H) => Kernel::lookup(kernel)?.duplicate();
    }
    queries {
        clGetPlatformInfo(platform: H, name: u32) => platform::info(platform, name);
        clGetDeviceInfo(device: H, name: u32) => device::info(device, name);
        clGetContextInfo(context: H, name: u32) => Context::lookup(context)?.info(name);
        clGetCommandQueueInfo(queue: H, name: u32) => Queue::lookup(queue)?.info(name);
        clGetEventInfo(event: H, name: u32) => Event::lookup(event)?.info(name);
        clGetEventProfilingInfo(event: H, name: u32) => Event::lookup(event)?.profile(name);
        clGetMemObjectInfo(buffer: H, name: u32) => Buffer::lookup(buffer)?.info(name);
        clGetImageInfo(image: H, name: u32) => image::info(image, name);
        clGetSamplerInfo(sampler: H, name: u32) => Sampler::lookup(sampler)?.info(name);
        clGetProgramBuildInfo(program: H, device: H, name: u32) =>
            Program::lookup(program)?.build_info(device, name);
        clGetKernelInfo(kernel: H, name: u32) => Kernel::lookup(kernel)?.info(name);
        clGetKernelArgInfo(kernel: H, index: u32, name: u32) => Kernel::lookup(kernel)?.arg_info(index, name);
        clGetKernelWorkGroupInfo(kernel: H, device: H, name: u32) =>
            Kernel::lookup(kernel)?.group_info(device, name);
    }
    commands {
        clEnqueueMarkerWithWaitList(it) => it.pass(CL_COMMAND_MARKER);
        clEnqueueBarrierWithWaitList(it) => it.pass(CL_COMMAND_BARRIER);
        clEnqueueTask(it, kernel: H) => it.task(kernel);
        clEnqueueNDRangeKernel(
            it, kernel: H, dimensions: u32, offset: In<usize>, global: In<usize>, local: In<usize>
        ) => it.nd_range(kernel, NdRange { dimensions, offset, global, local });
        clEnqueueReadBuffer(it, buffer: H, blocking: u32, offset: usize, size: usize, host: P) =>
            it.blocking(blocking).transfer(Read, buffer, offset, size, host);
        clEnqueueWriteBuffer(it, buffer: H, blocking: u32, offset: usize, size: usize, host: P) =>
            it.blocking(blocking).transfer(Write, buffer, offset, size, host);
        clEnqueueCopyBuffer(it, from: H, to: H, source: usize, target: usize, size: usize) =>
            it.copy([from, to], [source, target], size);
        // Each side has an origin, a row pitch and a slice pitch.
        clEnqueueReadBufferRect(
            it, buffer: H, blocking: u32, a: Xyz, b: Xyz, region: Xyz, ar: usize, az: usize, br: usize,
            bz: usize, host: P
        ) => it.blocking(blocking)
            .transfer_rect(Read, buffer, [side(a, ar, az), side(b, br, bz)], region, host);
        clEnqueueWriteBufferRect(
            it, buffer: H, blocking: u32, a: Xyz, b: Xyz, region: Xyz, ar: usize, az: usize, br: usize,
            bz: usize, host: P
        ) => it.blocking(blocking)
            .transfer_rect(Write, buffer, [side(a, ar, az), side(b, br, bz)], region, host);
        clEnqueueCopyBufferRect(
            it, from: H, to: H, a: Xyz, b: Xyz, region: Xyz, ar: usize, az: usize, br: usize, bz: usize
        ) => it.copy_rect([from, to], [side(a, ar, az), side(b, br, bz)], region);
        clEnqueueFillBuffer(it, buffer: H, pattern: In<u8>, step: usize, offset: usize, size: usize) =>
            it.fill(buffer, pattern, step, offset, size);
        clEnqueueUnmapMemObject(it, buffer: H, pointer: P) => it.unmap(buffer, pointer);
        clEnqueueMigrateMemObjects(it, count: u32, buffers: In<H>, flags: u64) =>
            it.migrate(count, buffers, flags);

        clEnqueueReadImage(it, image: H, blocking: u32, at: Xyz, region: Xyz, row: usize, z: usize, host: P) =>
            it.blocking(blocking).transfer_image(Read, Area(image, at, region), [row, z], host);
        clEnqueueWriteImage(it, image: H, blocking: u32, at: Xyz, region: Xyz, row: usize, z: usize, host: P) =>
            it.blocking(blocking).transfer_image(Write, Area(image, at, region), [row, z], host);
        clEnqueueCopyImage(it, from: H, to: H, source: Xyz, target: Xyz, region: Xyz) =>
            it.copy_image(Area(from, source, region), Area(to, target, region));
        clEnqueueCopyImageToBuffer(it, image: H, buffer: H, at: Xyz, region: Xyz, offset: usize) =>
            it.copy_with_buffer(Read, Area(image, at, region), buffer, offset);
        clEnqueueCopyBufferToImage(it, buffer: H, image: H, offset: usize, at: Xyz, region: Xyz) =>
            it.copy_with_buffer(Write, Area(image, at, region), buffer, offset);
        clEnqueueFillImage(it, image: H, colour: In<[u32; 4]>, at: Xyz, region: Xyz) =>
            it.fill_image(Area(image, at, region), colour);

        clEnqueueSVMFree(it, count: u32, pointers: In<P>, free: FreeCallback, data: P) =>
            it.free_shared(count, pointers, free, data);
        clEnqueueSVMMemcpy(it, blocking: u32, to: P, from: P, size: usize) =>
            it.blocking(blocking).copy_shared(to, from, size);
        clEnqueueSVMMemFill(it, pointer: P, pattern: In<u8>, step: usize, size: usize) =>
            it.fill_shared(pointer, pattern, step, size);
        clEnqueueSVMMap(it, blocking: u32, flags: u64, pointer: P, size: usize) =>
            it.blocking(blocking).map_shared(flags, pointer, size);
        clEnqueueSVMUnmap(it, pointer: P) => it.unmap_shared(pointer);
        clEnqueueSVMMigrateMem(it, count: u32, pointers: In<P>, sizes: In<usize>, _: u64) =>
            it.migrate_shared(count, pointers, sizes);
    }
    refused_calls {
        clEnqueueNativeKernel(Queue, P, P, usize, u32, P, P, u32, P, P) => NATIVE_KERNELS;
        clSetCommandQueueProperty(Queue, u64, u32, P) => CHANGING_QUEUES;
        clSetDefaultDeviceCommandQueue(Context, H, H) => DEVICE_QUEUES;
        clSetProgramReleaseCallback(Program, P, P) => PROGRAM_DESTRUCTORS;
        clEnqueueAcquireGLObjects(Queue, u32, P, u32, P, P) => GRAPHICS;
        clEnqueueReleaseGLObjects(Queue, u32, P, u32, P, P) => GRAPHICS;
        clEnqueueAcquireEGLObjectsKHR(Queue, u32, P, u32, P, P) => GRAPHICS;
        clEnqueueReleaseEGLObjectsKHR(Queue, u32, P, u32, P, P) => GRAPHICS;
        clEnqueueAcquireD3D10ObjectsKHR(Queue, u32, P, u32, P, P) => GRAPHICS;
        clEnqueueReleaseD3D10ObjectsKHR(Queue, u32, P, u32, P, P) => GRAPHICS;
        clEnqueueAcquireD3D11ObjectsKHR(Queue, u32, P, u32, P, P) => GRAPHICS;
        clEnqueueReleaseD3D11ObjectsKHR(Queue, u32, P, u32, P, P) => GRAPHICS;
        clEnqueueAcquireDX9MediaSurfacesKHR(Queue, u32, P, u32, P, P) => GRAPHICS;
        clEnqueueReleaseDX9MediaSurfacesKHR(Queue, u32, P, u32, P, P) => GRAPHICS;
    }
    refused_creators {
        clCreatePipe(Context, u64, u32, u32, P) => PIPES;
        clCreateFromGLBuffer(Context, u64, u32) => GRAPHICS;
        clCreateFromGLRenderbuffer(Context, u64, u32) => GRAPHICS;
        clCreateFromGLTexture(Context, u64, u32, i32, u32) => GRAPHICS;
        clCreateFromGLTexture2D(Context, u64, u32, i32, u32) => GRAPHICS;
        clCreateFromGLTexture3D(Context, u64, u32, i32, u32) => GRAPHICS;
        clCreateEventFromGLsyncKHR(Context, P) => GRAPHICS;
        clCreateFromEGLImageKHR(Context, P, P, u64, P) => GRAPHICS;
        clCreateEventFromEGLSyncKHR(Context, P, P) => GRAPHICS;
        clCreateFromD3D10BufferKHR(Context, u64, P) => GRAPHICS;
        clCreateFromD3D10Texture2DKHR(Context, u64, P, u32) => GRAPHICS;
        clCreateFromD3D10Texture3DKHR(Context, u64, P, u32) => GRAPHICS;
        clCreateFromD3D11BufferKHR(Context, u64, P) => GRAPHICS;
        clCreateFromD3D11Texture2DKHR(Context, u64, P, u32) => GRAPHICS;
        clCreateFromD3D11Texture3DKHR(Context, u64, P, u32) => GRAPHICS;
        clCreateFromDX9MediaSurfaceKHR(Context, u64, u32, P, u32) => GRAPHICS;
    }
    others {
        clGetExtensionFunctionAddress(name: In<u8>) -> *const c_void { clGetExtensionFunctionAddress(name) }
        clGetExtensionFunctionAddressForPlatform(platform: H, name: In<u8>) -> *const c_void {
            clGetExtensionFunctionAddress(if platform == platform::handle() { name } else { In::NULL })
        }
        clEnqueueMapBuffer(
            queue: H, buffer: H, blocking: u32, flags: u64, offset: usize, size: usize, count: u32,
            waits: In<H>, event: Out<H>, error: Out<i32>
        ) -> P {
            let mapped = guard("clEnqueueMapBuffer", || {
                Enqueue::new(queue, count, waits, event)?.blocking(blocking).map(buffer, flags, offset, size)
            });
            error.set(status(mapped));
            mapped.unwrap_or(P::NULL)
        }
        clEnqueueMapImage(
            queue: H, image: H, blocking: u32, flags: u64, at: Xyz, region: Xyz, row: Out<usize>,
            slice: Out<usize>, count: u32, waits: In<H>, event: Out<H>, error: Out<i32>
        ) -> P {
            let mapped = guard("clEnqueueMapImage", || {
                let it = Enqueue::new(queue, count, waits, event)?.blocking(blocking);
                it.map_image(Area(image, at, region), flags, [row, slice])
            });
            error.set(status(mapped));
            mapped.unwrap_or(P::NULL)
        }
        clLinkProgram(
            context: H, n: u32, devices: In<H>, options: In<u8>, count: u32, inputs: In<H>, notify: Notify,
            data: P, error: Out<i32>
        ) -> H {
            let mut linked = H::NULL;
            error.set(status(guard("clLinkProgram", || {
                let context = Context::lookup(context)?;
                let job = Job::new(n, devices, options, notify, data)?;
                program::link(&context, &job, count, inputs, &mut linked)
            })));
            linked
        }
        clSVMAlloc(context: H, flags: u64, size: usize, alignment: u32) -> P {
            guard("clSVMAlloc", || svm::allocate(context, flags, size, alignment)).unwrap_or(P::NULL)
        }
        clSVMFree(context: H, pointer: P) -> () {
            _ = guard("clSVMFree", || Context::lookup(context).map(|context| context.heap.free(pointer)));
        }
    }
};

/// The one symbol that loaders look up. They ask it for the rest.
#[unsafe(no_mangle)]
extern "C" fn clGetExtensionFunctionAddress(name: In<u8>) -> *const c_void {
    let address = match name.c_string() {
        Some(b"clIcdGetPlatformIDsKHR") => DISPATCH.clGetPlatformIDs.map(|entry| entry as *const c_void),
        Some(b"clGetPlatformInfo") => DISPATCH.clGetPlatformInfo.map(|entry| entry as *const c_void),
        Some(b"clGetKernelSubGroupInfoKHR") => {
            DISPATCH.clGetKernelSubGroupInfoKHR.map(|entry| entry as *const c_void)
        }
        _ => None,
    };
    address.unwrap_or(std::ptr::null())
}
