//! The system's OpenCL loader, opened at run time, and handles that release themselves.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use libloading::Library;
use opencl_sys::cl_function_types::*;
use opencl_sys::{CL_INVALID_OPERATION, CL_SUCCESS};
use warptape_calls::opencl::error_name;

use crate::Halt;

pub type Handle = *mut c_void;

macro_rules! api {
    ($($name:ident: $type:ty,)*) => {
        /// A function is missing if the loader is older than it.
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: $type,)*
        }

        impl Api {
            /// The loader stays loaded for good, since drivers start threads.
            pub fn new(loader: Library) -> &'static Self {
                let loader = Box::leak(Box::new(loader));
                Box::leak(Box::new(Self {
                    // SAFETY: the types are those of the OpenCL specification.
                    $($name: unsafe { loader.get::<$type>(stringify!($name).as_bytes()) }.ok().and_then(|found| *found),)*
                }))
            }
        }
    };
}

api! {
    clGetPlatformIDs: clGetPlatformIDs_t,
    clGetPlatformInfo: clGetPlatformInfo_t,
    clGetDeviceIDs: clGetDeviceIDs_t,
    clGetDeviceInfo: clGetDeviceInfo_t,
    clCreateContext: clCreateContext_t,
    clReleaseContext: clReleaseContext_t,
    clCreateCommandQueue: clCreateCommandQueue_t,
    clReleaseCommandQueue: clReleaseCommandQueue_t,
    clCreateProgramWithSource: clCreateProgramWithSource_t,
    clCreateProgramWithBinary: clCreateProgramWithBinary_t,
    clCreateProgramWithIL: clCreateProgramWithIL_t,
    clCreateProgramWithBuiltInKernels: clCreateProgramWithBuiltInKernels_t,
    clSetProgramSpecializationConstant: clSetProgramSpecializationConstant_t,
    clBuildProgram: clBuildProgram_t,
    clCompileProgram: clCompileProgram_t,
    clLinkProgram: clLinkProgram_t,
    clGetProgramBuildInfo: clGetProgramBuildInfo_t,
    clReleaseProgram: clReleaseProgram_t,
    clCreateKernel: clCreateKernel_t,
    clSetKernelArg: clSetKernelArg_t,
    clSetKernelArgSVMPointer: clSetKernelArgSVMPointer_t,
    clSetKernelExecInfo: clSetKernelExecInfo_t,
    clReleaseKernel: clReleaseKernel_t,
    clCreateBuffer: clCreateBuffer_t,
    clCreateSubBuffer: clCreateSubBuffer_t,
    clCreateImage: clCreateImage_t,
    clGetImageInfo: clGetImageInfo_t,
    clReleaseMemObject: clReleaseMemObject_t,
    clCreateSampler: clCreateSampler_t,
    clReleaseSampler: clReleaseSampler_t,
    clSVMAlloc: clSVMAlloc_t,
    clSVMFree: clSVMFree_t,
    clEnqueueSVMMemcpy: clEnqueueSVMMemcpy_t,
    clEnqueueWriteBuffer: clEnqueueWriteBuffer_t,
    clEnqueueWriteImage: clEnqueueWriteImage_t,
    clEnqueueReadBuffer: clEnqueueReadBuffer_t,
    clEnqueueReadImage: clEnqueueReadImage_t,
    clEnqueueNDRangeKernel: clEnqueueNDRangeKernel_t,
    clWaitForEvents: clWaitForEvents_t,
    clGetEventProfilingInfo: clGetEventProfilingInfo_t,
    clReleaseEvent: clReleaseEvent_t,
}

/// Calls a function that returns its status. The caller answers for the arguments.
macro_rules! call {
    ($api:expr, $name:ident($($arg:expr),*)) => {
        $crate::device::api::check(stringify!($name), $api.$name.map(|function| function($($arg),*)))
    };
}

/// Calls a function that returns an object, which `$release` releases.
macro_rules! create {
    ($api:expr, $name:ident($($arg:expr),*), $release:ident) => {{
        let mut code = 0;
        let handle = $api.$name.map(|function| function($($arg,)* &mut code));
        let owned = $crate::device::api::Owned::new(handle.unwrap_or(std::ptr::null_mut()), $api.$release);
        $crate::device::api::check(stringify!($name), handle.map(|_| code)).map(|()| owned)
    }};
}

pub(super) use {call, create};

pub fn check(function: &str, code: Option<i32>) -> Result<(), Halt> {
    match code.unwrap_or(CL_INVALID_OPERATION) {
        CL_SUCCESS => Ok(()),
        code => Err(Halt::Unsupported(format!(
            "cannot replay on this device: {function} gave {}",
            error_name(code)
        ))),
    }
}

pub struct Owned {
    pub handle: Handle,
    release: clReleaseEvent_t,
}

impl Owned {
    pub fn new(handle: Handle, release: clReleaseEvent_t) -> Self {
        Self { handle, release }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if let Some(release) = self.release.filter(|_| !self.handle.is_null()) {
            // SAFETY: we hold this reference.
            unsafe { release(self.handle) };
        }
    }
}

/// A string that `query` gives, when it is passed the room, the place and a place for the size.
pub fn text(query: impl Fn(usize, Handle, *mut usize) -> Result<(), Halt>) -> String {
    let mut size = 0;
    _ = query(0, null_mut(), &mut size);
    let mut bytes = vec![0; size + 1];
    _ = query(size, bytes.as_mut_ptr().cast(), null_mut());
    CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into_owned()
}

/// The handles that `query` gives, when it is passed the room, the place and a place for the count.
pub fn handles(query: impl Fn(u32, *mut Handle, *mut u32) -> Result<(), Halt>) -> Vec<Handle> {
    let mut count = 0;
    _ = query(0, null_mut(), &mut count);
    let mut found = vec![null_mut(); count as usize];
    query(count, found.as_mut_ptr(), null_mut()).map(|()| found).unwrap_or_default()
}
