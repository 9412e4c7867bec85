//! Reads a buffer through the table of functions that its queue starts with (`cl_khr_icd`). That needs no
//! loader, suits whichever one the program has, and is not recorded, so looking changes no finding.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::Error;

fn check(function: &str, code: cl_int) -> Result<(), Error> {
    (code == CL_SUCCESS)
        .then_some(())
        .ok_or_else(|| Error::Device(format!("{function} failed with error {code}")))
}

/// `room` is given the buffer's size, and gives the bytes to fill.
///
/// # Safety
/// The handles are null or alive.
pub unsafe fn read(
    queue: *mut c_void,
    buffer: *mut c_void,
    offset: usize,
    room: impl FnOnce(usize) -> Result<Vec<u8>, Error>,
) -> Result<Vec<u8>, Error> {
    if queue.is_null() || buffer.is_null() {
        return Err(Error::Argument("the queue or the buffer is null".into()));
    }
    // SAFETY: every object starts with its table, which has at least OpenCL 1.0's functions, and each call gets
    // room for what it writes.
    unsafe {
        let table = *queue.cast::<*const cl_icd_dispatch>();
        macro_rules! call {
            ($name:ident($($arg:expr),*)) => {{
                let missing = || Error::Device(concat!("the platform has no ", stringify!($name)).into());
                (*table).$name.ok_or_else(missing)?($($arg),*)
            }};
        }
        let ask = |name| {
            let mut word = 0u64;
            let code = call!(clGetMemObjectInfo(buffer, name, 8, (&raw mut word).cast(), null_mut()));
            check("clGetMemObjectInfo", code).map(|()| word)
        };
        let mut bytes = room(ask(CL_MEM_SIZE)? as usize)?;
        // The queue may be out of order.
        check("clFinish", call!(clFinish(queue)))?;
        let (len, to) = (bytes.len(), bytes.as_mut_ptr().cast());
        let fetch = |from, offset| {
            let code =
                call!(clEnqueueReadBuffer(queue, from, CL_TRUE, offset, len, to, 0, null(), null_mut()));
            check("clEnqueueReadBuffer", code)
        };
        if ask(CL_MEM_FLAGS)? & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY) == 0 {
            return fetch(buffer, offset).map(|()| bytes);
        }
        let (context, mut code) = (ask(CL_MEM_CONTEXT)? as *mut c_void, 0);
        let copy = call!(clCreateBuffer(context, 0, len, null_mut(), &mut code));
        check("clCreateBuffer", code)?;
        let code = call!(clEnqueueCopyBuffer(queue, buffer, copy, offset, 0, len, 0, null(), null_mut()));
        let fetched = check("clEnqueueCopyBuffer", code).and(check("clFinish", call!(clFinish(queue))));
        let fetched = fetched.and_then(|()| fetch(copy, 0));
        call!(clReleaseMemObject(copy));
        fetched.map(|()| bytes)
    }
}
