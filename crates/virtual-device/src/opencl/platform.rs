//! The one platform.

use opencl_sys::*;

use super::handle::{Handle, Header, header};
use super::info::Info;
use super::raw::Out;
use super::{Result, device, require};
use crate::runner;

pub const NAME: &str = "warptape";
pub const VERSION: &str = concat!("OpenCL 3.0 warptape ", env!("CARGO_PKG_VERSION"));
pub const NUMERIC_VERSION: cl_version = make_version(3, 0, 0);
pub const PROFILE: &str = "FULL_PROFILE";
pub const EXTENSIONS: &str = "cl_khr_icd";

pub fn handle() -> Handle {
    static PLATFORM: Header = header();
    Handle::of(&PLATFORM)
}

/// Null stands for the default platform, which is this one.
pub fn check(platform: Handle) -> Result {
    require(platform == handle() || platform == Handle::NULL, CL_INVALID_PLATFORM)
}

fn list(found: Result<Handle>, capacity: cl_uint, list: Out<Handle>, count: Out<cl_uint>) -> Result {
    require(if list.is_null() { !count.is_null() } else { capacity > 0 }, CL_INVALID_VALUE)?;
    count.set(found.is_ok().into());
    list.set(found?);
    Ok(())
}

pub fn list_platforms(capacity: cl_uint, platforms: Out<Handle>, count: Out<cl_uint>) -> Result {
    // The loader's first call, so the command learns here that the device is in use.
    runner::get();
    list(Ok(handle()), capacity, platforms, count)
}

pub fn list_devices(
    platform: Handle,
    kind: cl_device_type,
    capacity: cl_uint,
    devices: Out<Handle>,
    count: Out<cl_uint>,
) -> Result {
    check(platform)?;
    list(device::of_type(kind), capacity, devices, count)
}

pub fn extension_versions(names: &str) -> Info {
    Info::versions(names.split_whitespace().map(|name| (name, make_version(1, 0, 0))))
}

pub fn info(platform: Handle, name: cl_platform_info) -> Result<Info> {
    check(platform)?;
    Ok(match name {
        CL_PLATFORM_PROFILE => PROFILE.into(),
        CL_PLATFORM_VERSION => VERSION.into(),
        CL_PLATFORM_NUMERIC_VERSION => NUMERIC_VERSION.into(),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => NAME.into(),
        CL_PLATFORM_EXTENSIONS => EXTENSIONS.into(),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => extension_versions(EXTENSIONS),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => 1u64.into(),
        CL_PLATFORM_ICD_SUFFIX_KHR => "WARPTAPE".into(),
        _ => return Err(CL_INVALID_VALUE),
    })
}
