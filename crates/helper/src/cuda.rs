//! Reads device memory through the CUDA driver, which is opened only then.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;

use crate::Error;

const POINTER_ATTRIBUTE_CONTEXT: c_int = 1;

fn find(name: &CStr) -> Result<*mut c_void, Error> {
    // SAFETY: the names are C strings, and the driver stays loaded.
    let function = unsafe {
        let driver = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_LAZY);
        if driver.is_null() { driver } else { libc::dlsym(driver, name.as_ptr()) }
    };
    let missing = || Error::Device(format!("there is no libcuda.so.1 with {}", name.to_string_lossy()));
    Some(function).filter(|it| !it.is_null()).ok_or_else(missing)
}

macro_rules! call {
    ($name:literal($($arg:expr => $type:ty),*)) => {
        find($name).and_then(|function| {
            match std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($type),*) -> c_int>(function)($($arg),*) {
                0 => Ok(()),
                code => Err(Error::Device(format!("{} failed with error {code}", $name.to_string_lossy()))),
            }
        })
    };
}

/// `room` is given the bytes from `address` to the end of its allocation, and gives the bytes to fill.
///
/// # Safety
/// The stream is a default one, or alive.
pub unsafe fn read(
    stream: *mut c_void,
    address: u64,
    offset: usize,
    room: impl FnOnce(usize) -> Result<Vec<u8>, Error>,
) -> Result<Vec<u8>, Error> {
    type Handle = *mut c_void;
    let (mut context, mut base, mut size): (Handle, _, _) = (null_mut(), 0u64, 0usize);
    let stray = |cause| Error::Argument(format!("{address:#x} is not known as device memory: {cause}"));
    // SAFETY: these are the driver's signatures, and each call gets room for what it writes.
    unsafe {
        call!(c"cuCtxGetCurrent"(&mut context => *mut Handle))?;
        // A thread that has made no call of its own has no context.
        let borrows = context.is_null();
        if borrows {
            call!(c"cuPointerGetAttribute"(&mut context => *mut Handle, POINTER_ATTRIBUTE_CONTEXT => c_int, address => u64)).map_err(stray)?;
            call!(c"cuCtxPushCurrent_v2"(context => Handle))?;
        }
        let fetch = || {
            call!(c"cuMemGetAddressRange_v2"(&mut base => *mut u64, &mut size => *mut usize, address => u64))
                .map_err(stray)?;
            let mut bytes = room((base + size as u64).saturating_sub(address) as usize)?;
            call!(c"cuStreamSynchronize"(stream => Handle))?;
            call!(c"cuMemcpyDtoH_v2"(bytes.as_mut_ptr() => *mut u8, address + offset as u64 => u64, bytes.len() => usize))?;
            Ok(bytes)
        };
        let fetched = fetch();
        if borrows {
            call!(c"cuCtxPopCurrent_v2"(&mut context => *mut Handle))?;
        }
        fetched
    }
}
