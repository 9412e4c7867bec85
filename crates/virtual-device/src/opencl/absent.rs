//! Calls that need a feature which the device lacks. They get the error that the specification gives for
//! such a device, and make the run incomplete: on another device the program would have gone on.

use opencl_sys::*;

use super::context::Context;
use super::handle::{Handle, Kind};
use super::{Result, device};
use crate::runner;

pub const PIPES: &str = "pipes";
pub const GRAPHICS: &str = "sharing with graphics APIs";
pub const DEVICE_QUEUES: &str = "queues on the device";
pub const NATIVE_KERNELS: &str = "native kernels";
pub const PROGRAM_DESTRUCTORS: &str = "destructors of program-scope variables";
pub const PARTIAL_GROUPS: &str = "non-uniform work-groups";
pub const CHANGING_QUEUES: &str = "changing a queue's properties";

/// Reports the call, and returns `error`.
pub fn refuse(call: &str, feature: &str, error: cl_int) -> cl_int {
    runner::get().unsupported(format!("cannot emulate `{call}`: the device does not support {feature}"));
    error
}

/// Refuses a call on a `T`, unless its handle is wrong anyway.
pub fn refuse_on<T: Kind, R>(handle: Handle, call: &str, feature: &str) -> Result<R> {
    T::lookup(handle)?;
    Err(refuse(call, feature, CL_INVALID_OPERATION))
}

pub fn partition(device: Handle, call: &str) -> Result {
    device::check(device)?;
    Err(refuse(call, "sub-devices", CL_INVALID_VALUE))
}

pub fn built_in_kernels(context: Handle) -> Result<Handle> {
    Context::lookup(context)?;
    Err(refuse("clCreateProgramWithBuiltInKernels", "built-in kernels", CL_INVALID_VALUE))
}
