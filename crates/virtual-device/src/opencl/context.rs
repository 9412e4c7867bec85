//! Contexts. Each holds the one device.

use opencl_sys::*;

use super::callback::{self, Destructors};
use super::handle::{Handle, Kind, Object};
use super::info::Info;
use super::raw::{self, HostPtr, In};
use super::svm::Heap;
use super::{Result, absent, device, platform, require};

pub struct Context {
    properties: Vec<u64>,
    pub destructors: Destructors,
    pub heap: Heap,
}

impl Kind for Context {
    const INVALID: cl_int = CL_INVALID_CONTEXT;

    fn dying(&mut self, handle: Handle) {
        self.destructors.run(handle);
    }
}

pub fn listed_device(count: cl_uint, devices: In<Handle>) -> Result<Handle> {
    require(count > 0, CL_INVALID_VALUE)?;
    device::check_list(count, devices).map(|()| device::handle())
}

/// `notify` is for errors at run time. Ours go to the report, so it is never called.
pub fn create(properties: In<u64>, device: Result<Handle>, notify: HostPtr, data: HostPtr) -> Result<Handle> {
    crate::host::recorder::find();
    let properties = properties.properties();
    for (name, value) in raw::pairs(&properties, CL_INVALID_PROPERTY)? {
        match name as cl_context_properties {
            CL_CONTEXT_PLATFORM => {
                require(Handle(value as usize) == platform::handle(), CL_INVALID_PLATFORM)?
            }
            CL_CONTEXT_INTEROP_USER_SYNC => require(value <= CL_TRUE.into(), CL_INVALID_PROPERTY)?,
            CL_GL_CONTEXT_KHR => {
                return Err(absent::refuse("clCreateContext", absent::GRAPHICS, CL_INVALID_PROPERTY));
            }
            _ => return Err(CL_INVALID_PROPERTY),
        }
    }
    callback::check(notify != HostPtr::NULL, data)?;
    device?;
    Object::create(Context { properties, destructors: Destructors::default(), heap: Heap::default() })
}

impl Object<Context> {
    pub fn info(&self, name: cl_context_info) -> Result<Info> {
        Ok(match name {
            CL_CONTEXT_REFERENCE_COUNT => self.retains().into(),
            CL_CONTEXT_NUM_DEVICES => 1u32.into(),
            CL_CONTEXT_DEVICES => device::handle().into(),
            CL_CONTEXT_PROPERTIES => Info::array(self.properties.iter().copied()),
            _ => return Err(CL_INVALID_VALUE),
        })
    }

    /// Objects that are used together must share their context.
    pub fn check_same(&self, other: &Self) -> Result {
        require(self.handle == other.handle, CL_INVALID_CONTEXT)
    }
}
