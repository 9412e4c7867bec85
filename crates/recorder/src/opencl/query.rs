//! Queries that the recorder only watches fail.

use warptape_calls::Sampler;

use super::Handle;
use super::objects::{Context, Kernel, Memory, Queue};

hooks! {
    clGetPlatformIDs(room: u32, out: *mut Handle, count: *mut u32) -> i32 = |hook| hook.query(|_| None);
    clGetPlatformInfo(platform: Handle, name: u32, room: usize, out: Handle, size: *mut usize) -> i32 =
        |hook| hook.query(|_| None);
    clGetDeviceIDs(platform: Handle, kind: u64, room: u32, out: *mut Handle, count: *mut u32) -> i32 =
        |hook| hook.query(|_| None);
    clGetDeviceInfo(device: Handle, name: u32, room: usize, out: Handle, size: *mut usize) -> i32 =
        |hook| hook.query(|_| None);
    clGetDeviceAndHostTimer(device: Handle, on_device: *mut u64, on_host: *mut u64) -> i32 =
        |hook| hook.query(|_| None);
    clGetHostTimer(device: Handle, time: *mut u64) -> i32 = |hook| hook.query(|_| None);
    clGetContextInfo(context: Handle, name: u32, room: usize, out: Handle, size: *mut usize) -> i32 =
        |hook| hook.query_of::<Context>(context);
    clGetSupportedImageFormats(context: Handle, flags: u64, kind: u32, room: u32,
        out: *mut opencl_sys::cl_image_format, count: *mut u32) -> i32 = |hook| hook.query_of::<Context>(context);
    clGetCommandQueueInfo(queue: Handle, name: u32, room: usize, out: Handle, size: *mut usize) -> i32 =
        |hook| hook.query_of::<Queue>(queue);
    clGetMemObjectInfo(buffer: Handle, name: u32, room: usize, out: Handle, size: *mut usize) -> i32 =
        |hook| hook.query_of::<Memory>(buffer);
    clGetImageInfo(image: Handle, name: u32, room: usize, out: Handle, size: *mut usize) -> i32 =
        |hook| hook.query_of::<Memory>(image);
    clGetPipeInfo(pipe: Handle, name: u32, room: usize, out: Handle, size: *mut usize) -> i32 =
        |hook| hook.query_of::<Memory>(pipe);
    clGetSamplerInfo(sampler: Handle, name: u32, room: usize, out: Handle, size: *mut usize) -> i32 =
        |hook| hook.query_of::<Sampler>(sampler);
    clGetKernelInfo(kernel: Handle, name: u32, room: usize, out: Handle, size: *mut usize) -> i32 =
        |hook| hook.query_of::<Kernel>(kernel);
    clGetKernelArgInfo(kernel: Handle, index: u32, name: u32, room: usize, out: Handle, size: *mut usize) -> i32 =
        |hook| hook.query_of::<Kernel>(kernel);
    clGetKernelWorkGroupInfo(kernel: Handle, device: Handle, name: u32, room: usize, out: Handle,
        size: *mut usize) -> i32 = |hook| hook.query_of::<Kernel>(kernel);
    clGetKernelSubGroupInfo(kernel: Handle, device: Handle, name: u32, input_size: usize,
        input: *const std::ffi::c_void, room: usize, out: Handle, size: *mut usize) -> i32 =
        |hook| hook.query_of::<Kernel>(kernel);
}
