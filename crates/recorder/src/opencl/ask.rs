//! The recorder's own queries. It asks only about handles that the platform has just accepted or returned.

use std::ffi::c_void;
use std::ptr::null_mut;

use opencl_sys::{CL_INVALID_VALUE, CL_SUCCESS};

use crate::peek::Plain;

/// Asks the platform: `ask!(clGetDeviceInfo(device, CL_DEVICE_NAME)).text()`.
macro_rules! ask {
    ($function:ident($($arg:expr),*)) => {
        $crate::opencl::ask::Question(|room, value, size| {
            // SAFETY: the handles are valid, and `Question` passes a place of `room` bytes.
            unsafe { next!($function($($arg,)* room, value, size)) }
        })
    };
}

pub(super) use ask;

pub struct Question<F: Fn(usize, *mut c_void, *mut usize) -> i32>(pub F);

impl<F: Fn(usize, *mut c_void, *mut usize) -> i32> Question<F> {
    pub fn value<T: Plain>(&self) -> Option<T> {
        let mut value: T = zeroed();
        (self.0(size_of::<T>(), (&raw mut value).cast(), null_mut()) == CL_SUCCESS).then_some(value)
    }

    pub fn size(&self) -> Option<usize> {
        let mut size = 0;
        (self.0(0, null_mut(), &mut size) == CL_SUCCESS).then_some(size)
    }

    pub fn list<T: Plain>(&self) -> Vec<T> {
        let mut values = vec![zeroed::<T>(); self.size().unwrap_or(0) / size_of::<T>()];
        if values.is_empty()
            || self.0(size_of_val(&*values), values.as_mut_ptr().cast(), null_mut()) != CL_SUCCESS
        {
            values.clear();
        }
        values
    }

    /// A string without its terminator.
    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = self.list::<u8>();
        bytes.truncate(bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()));
        bytes
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }
}

fn zeroed<T: Plain>() -> T {
    // SAFETY: any bits are a value of it.
    unsafe { std::mem::zeroed() }
}

/// Answers a query in the platform's place. `value` is null or has `room` bytes, and `size` is null or valid.
pub unsafe fn answer(bytes: &[u8], room: usize, value: *mut c_void, size: *mut usize) -> i32 {
    if !value.is_null() && room < bytes.len() {
        return CL_INVALID_VALUE;
    }
    // SAFETY: the caller's promise.
    unsafe {
        if !value.is_null() {
            value.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        }
        size.as_mut().into_iter().for_each(|size| *size = bytes.len());
    }
    CL_SUCCESS
}
