//! Images: buffers with a shape and a format. One that is made from the program's memory keeps its pitches.

use opencl_sys::*;
use warptape_launch::{Image, PixelFormat};

use super::buffer::{self, Buffer};
use super::context::Context;
use super::handle::{Handle, Kind, Object};
use super::info::Info;
use super::raw::{HostPtr, In, Out};
use super::{Result, require};

pub const MAX_2D: usize = 32_768;
pub const MAX_3D: usize = 16_384;
pub const MAX_LAYERS: usize = 2048;
pub const MAX_BUFFER_PIXELS: usize = 1 << 28;

/// The C type, with a handle in the place of its union.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Description {
    kind: cl_mem_object_type,
    extent: [usize; 3],
    layers: usize,
    pitch: [usize; 2],
    levels_and_samples: [cl_uint; 2],
    buffer: Handle,
}

impl Description {
    /// For OpenCL 1.1's two calls.
    pub fn plain(kind: cl_mem_object_type, extent: [usize; 3], pitch: [usize; 2]) -> Option<Self> {
        Some(Self { kind, extent, layers: 0, pitch, levels_and_samples: [0; 2], buffer: Handle::NULL })
    }

    fn image(&self, format: PixelFormat) -> Result<Image> {
        let (Self { extent: [width, height, depth], layers, .. }, one) = (*self, (1, 1));
        let (row, column, layers) = ((width, MAX_2D), (height, MAX_2D), (layers, MAX_LAYERS));
        let sizes = match self.kind {
            CL_MEM_OBJECT_IMAGE1D => [row, one, one],
            CL_MEM_OBJECT_IMAGE1D_BUFFER => [(width, MAX_BUFFER_PIXELS), one, one],
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [row, layers, one],
            CL_MEM_OBJECT_IMAGE2D => [row, column, one],
            CL_MEM_OBJECT_IMAGE2D_ARRAY => [row, column, layers],
            CL_MEM_OBJECT_IMAGE3D => [width, height, depth].map(|size| (size, MAX_3D)),
            _ => return Err(CL_INVALID_IMAGE_DESCRIPTOR),
        };
        require(sizes.iter().all(|&(size, most)| (1..=most).contains(&size)), CL_INVALID_IMAGE_SIZE)?;
        let mut image = Image::packed(format, sizes.map(|(size, _)| size as u64));
        let padded = |given: usize, least: u64| match given as u64 {
            0 => Ok(least),
            given if given >= least && given.is_multiple_of(format.bytes()) && given < 1 << 40 => Ok(given),
            _ => Err(CL_INVALID_IMAGE_DESCRIPTOR),
        };
        let [row, slice] = host_pitches(self.kind, self.pitch);
        image.pitch[0] = padded(row, image.pitch[0])?;
        image.pitch[1] = padded(slice, image.pitch[0] * image.extent[1])?;
        Ok(image)
    }
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub kind: cl_mem_object_type,
    pub image: Image,
}

/// The pitches of rows and slices as we count them, for whom the layers of an array of rows are rows.
pub fn host_pitches(kind: cl_mem_object_type, [row, slice]: [usize; 2]) -> [usize; 2] {
    match kind {
        CL_MEM_OBJECT_IMAGE1D_ARRAY => [if slice == 0 { row } else { slice }, 0],
        CL_MEM_OBJECT_IMAGE2D_ARRAY | CL_MEM_OBJECT_IMAGE3D => [row, slice],
        _ => [row, 0],
    }
}

impl Shape {
    /// The reverse of [`host_pitches`].
    pub fn pitches(&self) -> [usize; 2] {
        let [row, slice] = self.image.pitch.map(|pitch| pitch as usize);
        match self.kind {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [row, row],
            kind => host_pitches(kind, [row, slice]),
        }
    }
}

pub fn create(
    context: Handle,
    properties: In<u64>,
    flags: cl_mem_flags,
    format: In<[cl_uint; 2]>,
    description: Option<Description>,
    host: HostPtr,
) -> Result<Handle> {
    let owner = Context::lookup(context)?;
    let [order, channel] = format.get().ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    let exists =
        (CL_R..=CL_ABGR).contains(&order) && (CL_SNORM_INT8..=CL_UNORM_INT_101010_2).contains(&channel);
    require(exists, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    let format = PixelFormat::find(order, channel).ok_or(CL_IMAGE_FORMAT_NOT_SUPPORTED)?;
    let description =
        description.filter(|it| it.levels_and_samples == [0; 2]).ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
    let Description { kind, buffer, pitch, .. } = description;
    let image = description.image(format)?;
    // The last row has no padding that the program must have allocated.
    let [width, rows, slices] = image.extent;
    let size =
        ((slices - 1) * image.pitch[1] + (rows - 1) * image.pitch[0] + width * format.bytes()) as usize;
    let made = match kind {
        CL_MEM_OBJECT_IMAGE1D_BUFFER | CL_MEM_OBJECT_IMAGE2D if buffer != Handle::NULL => {
            let parent = Buffer::lookup(buffer).ok().filter(|it| it.shape.is_none());
            let parent =
                parent.filter(|it| it.context.handle == owner.handle).ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
            require(host == HostPtr::NULL, CL_INVALID_HOST_PTR)?;
            parent.part(flags, parent.range(0, size).or(Err(CL_INVALID_IMAGE_SIZE))?)?
        }
        _ => {
            let is_padded = pitch != [0; 2] && host == HostPtr::NULL;
            let has_parent = buffer != Handle::NULL || kind == CL_MEM_OBJECT_IMAGE1D_BUFFER;
            require(!is_padded && !has_parent, CL_INVALID_IMAGE_DESCRIPTOR)?;
            buffer::allocate(context, properties, flags, size, host).map_err(|error| {
                if error == CL_INVALID_BUFFER_SIZE { CL_INVALID_IMAGE_SIZE } else { error }
            })?
        }
    };
    Object::create(made.shaped(Shape { kind, image }))
}

pub fn list_formats(
    context: Handle,
    kind: cl_mem_object_type,
    capacity: cl_uint,
    formats: Out<[cl_uint; 2]>,
    count: Out<cl_uint>,
) -> Result {
    Context::lookup(context)?;
    let is_image = (CL_MEM_OBJECT_IMAGE2D..=CL_MEM_OBJECT_IMAGE1D_BUFFER).contains(&kind);
    require(is_image && (capacity > 0 || formats.is_null()), CL_INVALID_VALUE)?;
    // The specification allows the other orders only for some types.
    let is_legal = |format: &PixelFormat| match format.order {
        CL_BGRA | CL_ARGB | CL_ABGR => format.channel.ty.bytes() == 1,
        CL_INTENSITY | CL_LUMINANCE => format.channel.is_real(),
        _ => true,
    };
    let all: Vec<_> = PixelFormat::all().filter(is_legal).map(|it| [it.order, it.channel.code]).collect();
    formats.set_all(&all[..all.len().min(capacity as usize)]);
    count.set(all.len() as cl_uint);
    Ok(())
}

pub fn info(handle: Handle, name: cl_image_info) -> Result<Info> {
    let buffer = Buffer::lookup(handle)?;
    let shape @ Shape { kind, image } = buffer.shape.ok_or(CL_INVALID_MEM_OBJECT)?;
    let [width, rows, slices] = image.extent;
    let (height, depth, layers) = match kind {
        CL_MEM_OBJECT_IMAGE1D_ARRAY => (0, 0, rows),
        CL_MEM_OBJECT_IMAGE2D => (rows, 0, 0),
        CL_MEM_OBJECT_IMAGE2D_ARRAY => (rows, 0, slices),
        CL_MEM_OBJECT_IMAGE3D => (rows, slices, 0),
        _ => (0, 0, 0),
    };
    Ok(match name {
        CL_IMAGE_FORMAT => Info::array([image.format.order, image.format.channel.code]),
        CL_IMAGE_ELEMENT_SIZE => image.format.bytes().into(),
        CL_IMAGE_ROW_PITCH => shape.pitches()[0].into(),
        CL_IMAGE_SLICE_PITCH => shape.pitches()[1].into(),
        CL_IMAGE_WIDTH => width.into(),
        CL_IMAGE_HEIGHT => height.into(),
        CL_IMAGE_DEPTH => depth.into(),
        CL_IMAGE_ARRAY_SIZE => layers.into(),
        CL_IMAGE_BUFFER => buffer.info(CL_MEM_ASSOCIATED_MEMOBJECT)?,
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => 0u32.into(),
        _ => return Err(CL_INVALID_VALUE),
    })
}
