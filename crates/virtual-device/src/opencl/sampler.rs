//! Samplers.

use opencl_sys::*;
use warptape_launch::sampler_bytes;

use super::Result;
use super::context::Context;
use super::handle::{Handle, Kind, Object, Ref};
use super::info::Info;
use super::raw::{self, In};

pub struct Sampler {
    pub context: Ref<Context>,
    /// As a kernel gets it.
    pub bytes: Vec<u8>,
    /// Whether coordinates are normalised, the addressing mode and the filter.
    modes: [cl_uint; 3],
    properties: Vec<u64>,
}

impl Kind for Sampler {
    const INVALID: cl_int = CL_INVALID_SAMPLER;
}

pub fn create(context: Handle, modes: [cl_uint; 3], properties: Vec<u64>) -> Result<Handle> {
    let context = Context::lookup(context)?;
    let bytes = sampler_bytes(modes[0] != CL_FALSE, modes[1], modes[2]).ok_or(CL_INVALID_VALUE)?;
    Object::create(Sampler { context, bytes, modes, properties })
}

pub fn create_with_properties(context: Handle, properties: In<u64>) -> Result<Handle> {
    let (properties, mut modes) = (properties.properties(), [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST]);
    for (name, value) in raw::pairs(&properties, CL_INVALID_VALUE)? {
        let mode =
            name.checked_sub(CL_SAMPLER_NORMALIZED_COORDS.into()).and_then(|at| modes.get_mut(at as usize));
        *mode.ok_or(CL_INVALID_VALUE)? = value.try_into().or(Err(CL_INVALID_VALUE))?;
    }
    create(context, modes, properties)
}

impl Object<Sampler> {
    pub fn info(&self, name: cl_sampler_info) -> Result<Info> {
        Ok(match name {
            CL_SAMPLER_REFERENCE_COUNT => self.retains().into(),
            CL_SAMPLER_CONTEXT => self.context.handle.into(),
            CL_SAMPLER_NORMALIZED_COORDS => self.modes[0].into(),
            CL_SAMPLER_ADDRESSING_MODE => self.modes[1].into(),
            CL_SAMPLER_FILTER_MODE => self.modes[2].into(),
            CL_SAMPLER_PROPERTIES => Info::array(self.properties.iter().copied()),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}
