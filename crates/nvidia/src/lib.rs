//! NVIDIA's driver and CUPTI, opened at run time so that warptape starts without them. Only what we call is
//! declared. Results are plain numbers, since a newer driver has new ones.

pub mod cupti;
mod driver;

use std::ffi::OsStr;

pub use driver::{Attribute, DRIVER, Driver, Error, Handle, LaunchConfig, MemoryAccess, MemoryProperties};
use libloading::os::unix::{Library, RTLD_LAZY};

/// A library stays loaded, since it starts threads and keeps callbacks.
fn open(name: impl AsRef<OsStr>, flags: i32) -> Result<Library, libloading::Error> {
    // SAFETY: these are libraries that CUDA programs load themselves.
    unsafe { Library::open(Some(name), RTLD_LAZY | libc::RTLD_NODELETE | flags) }
}
