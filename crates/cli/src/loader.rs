//! The system's OpenCL loader, opened at run time so that warptape starts without one.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use libloading::os::unix::{Library, RTLD_LAZY};

pub const NAME: &str = "libOpenCL.so.1";
const CL_PLATFORM_NAME: u32 = 0x0902;

type GetPlatformIds = unsafe extern "C" fn(u32, *mut *mut c_void, *mut u32) -> i32;
type GetPlatformInfo = unsafe extern "C" fn(*mut c_void, u32, usize, *mut u8, *mut usize) -> i32;

/// The error gives the command that installs a loader.
pub fn open() -> Result<Library, String> {
    // SAFETY: any OpenCL program loads this library. It stays loaded, since drivers start threads.
    unsafe { Library::open(Some(NAME), RTLD_LAZY | libc::RTLD_NODELETE) }.map_err(|_| {
        format!("{NAME} cannot be loaded; install it with: sudo apt-get install ocl-icd-libopencl1")
    })
}

pub fn has_cuda_driver() -> bool {
    // SAFETY: any CUDA program loads this library, which starts nothing until it is called.
    unsafe { Library::open(Some("libcuda.so.1"), RTLD_LAZY | libc::RTLD_NODELETE) }.is_ok()
}

/// The names of the installed platforms.
pub fn platforms() -> Result<Vec<String>, String> {
    let loader = open()?;
    let broken = |error| format!("{NAME} is not an OpenCL loader: {error}");
    // SAFETY: the types are those of the OpenCL specification, and each buffer has the size that is passed.
    unsafe {
        let get_ids = loader.get::<GetPlatformIds>(b"clGetPlatformIDs").map_err(broken)?;
        let get_info = loader.get::<GetPlatformInfo>(b"clGetPlatformInfo").map_err(broken)?;
        let (mut ids, mut count) = ([null_mut(); 64], 0);
        if get_ids(ids.len() as u32, ids.as_mut_ptr(), &mut count) != 0 {
            return Ok(Vec::new());
        }
        let name = |&id| {
            let mut name = [0; 1024];
            get_info(id, CL_PLATFORM_NAME, name.len() - 1, name.as_mut_ptr(), null_mut());
            CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
        };
        Ok(ids.iter().take(count as usize).map(name).collect())
    }
}
