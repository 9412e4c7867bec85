//! An OpenCL 3.0 driver with one platform and one device. `entry` is the only way in, and `raw` the only
//! reader of a caller's pointers; the rest is safe code over the objects that `handle` looks up.
//!
//! Wrong use gets the specified error code and nothing more: reporting it is the `api` check's job.

mod absent;
mod buffer;
mod callback;
mod context;
mod device;
mod entry;
mod event;
mod handle;
mod image;
mod info;
mod kernel;
mod launch;
mod pixels;
mod platform;
mod program;
mod queue;
mod raw;
mod rect;
mod sampler;
mod schedule;
mod svm;
mod transfer;

use opencl_sys::cl_int;

/// The error is an OpenCL error code.
type Result<T = ()> = std::result::Result<T, cl_int>;

fn require(condition: bool, error: cl_int) -> Result {
    if condition { Ok(()) } else { Err(error) }
}
