//! Arrays, and texture and surface objects.

use warptape_calls::cuda::{INVALID_VALUE, is_runtime};

use super::memory::Extent;
use crate::cuda::handle::Handle;
use crate::cuda::raw::Ptr;
use crate::cuda::texture::{Array, Format, Resource, Sampling};
use crate::cuda::{Device, Result, refuse};

#[repr(C)]
#[derive(Clone, Copy)]
struct ChannelFormat([u32; 5]);

/// The start of a resource's description, in which the APIs differ only by their formats.
#[repr(C)]
#[derive(Clone, Copy)]
struct Description<F> {
    kind: u32,
    address: u64,
    format: F,
    sizes: [u64; 3],
}

#[repr(C)]
#[derive(Clone, Copy)]
struct RuntimeSampling {
    address_modes: [u32; 3],
    filter: u32,
    read_mode: u32,
    srgb: u32,
    border: [f32; 4],
    normalized_coordinates: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct DriverSampling {
    address_modes: [u32; 3],
    filter: u32,
    flags: u32,
    for_mipmaps: [u32; 5],
    border: [f32; 4],
}

/// A `CUDA_ARRAY_DESCRIPTOR`, or with three sizes the start of a `CUDA_ARRAY3D_DESCRIPTOR`.
#[repr(C)]
#[derive(Clone, Copy)]
struct DriverArray<const N: usize> {
    extent: [u64; N],
    format: u32,
    channels: u32,
}

impl<F> Description<F> {
    fn read(self, format: impl FnOnce(F) -> Result<Format>) -> Result<Resource> {
        let Self { address, sizes: [width, height, pitch], .. } = self;
        match self.kind {
            0 => Ok(Resource::Array(address)),
            1 => Err(refuse("a texture with mipmaps")),
            2 => Ok(Resource::Linear { address, format: format(self.format)?, bytes: width }),
            3 => Ok(Resource::Pitched { address, format: format(self.format)?, width, height, pitch }),
            _ => Err(INVALID_VALUE),
        }
    }
}

fn resource(d: &Device, description: u64) -> Result<Resource> {
    // SAFETY: the program gave the address for its API's description.
    unsafe {
        match is_runtime(d.call.function) {
            true => Ptr::<Description<_>>::at(description).get()?.read(Format::of_runtime),
            false => Ptr::<Description<[u32; 2]>>::at(description)
                .get()?
                .read(|it| Format::of_driver(it[0], it[1])),
        }
    }
}

fn texture(d: &mut Device, description: u64, sampling: Sampling, view: u64) -> Result<Handle> {
    if view != 0 {
        return Err(refuse("a texture with a view of its resource"));
    }
    d.create_texture(resource(d, description)?, Some(sampling))
}

#[unsafe(no_mangle)]
extern "C" fn cudaCreateChannelDesc(x: u32, y: u32, z: u32, w: u32, kind: u32) -> ChannelFormat {
    ChannelFormat([x, y, z, w, kind])
}

entries! { Context, d:
    cudaMallocArray: (to: Ptr<Handle>, format: Ptr<[u32; 5]>, width: u64, height: u64, flags: u32) =
        to.receive(|| d.create_array(Array { format: Format::of_runtime(format.get()?)?,
            extent: [width, height, 0], flags }));
    cudaMalloc3DArray: (to: Ptr<Handle>, format: Ptr<[u32; 5]>, extent: Extent, flags: u32) =
        to.receive(|| d.create_array(Array { format: Format::of_runtime(format.get()?)?, extent: extent.0,
            flags }));
    cuArrayCreate/v2: (to: Ptr<Handle>, what: Ptr<DriverArray<2>>) = to.receive(|| {
        let DriverArray { extent: [width, height], format, channels } = what.get()?;
        d.create_array(Array { format: Format::of_driver(format, channels)?, extent: [width, height, 0],
            flags: 0 })
    });
    cuArray3DCreate/v2: (to: Ptr<Handle>, what: Ptr<DriverArray<3>>) = to.receive(|| {
        let DriverArray { extent, format, channels } = what.get()?;
        // SAFETY: the flags follow the channels.
        let flags = unsafe { Ptr::at(what.nth(1).address()) }.get()?;
        d.create_array(Array { format: Format::of_driver(format, channels)?, extent, flags })
    });
    cudaFreeArray, cuArrayDestroy: (array: Handle) = d.destroy_array(array);
    cudaGetChannelDesc: (format: Ptr<[u32; 5]>, array: Handle) =
        format.set(d.textures.array(array)?.format.to_runtime());
    cudaArrayGetInfo: (format: Ptr<[u32; 5]>, extent: Ptr<[u64; 3]>, flags: Ptr<u32>, array: Handle) =
        d.textures.array(array).map(|array| {
        format.offer(array.format.to_runtime());
        extent.offer(array.extent);
        flags.offer(array.flags);
    });

    cudaCreateTextureObject: (to: Ptr<Handle>, description: u64, sampling: Ptr<RuntimeSampling>, view: u64) =
        to.receive(|| {
        let RuntimeSampling { address_modes, filter, read_mode, srgb, border, normalized_coordinates } =
            sampling.get()?;
        let [linear, normalized_values, srgb, normalized_coordinates] =
            [filter, read_mode, srgb, normalized_coordinates].map(|it| it != 0);
        texture(d, description,
            Sampling { address_modes, linear, normalized_values, normalized_coordinates, srgb, border }, view)
    });
    cuTexObjectCreate: (to: Ptr<Handle>, description: u64, sampling: Ptr<DriverSampling>, view: u64) =
        to.receive(|| {
        let DriverSampling { address_modes, filter, flags, border, .. } = sampling.get()?;
        let [as_integer, normalized_coordinates, srgb] = [1, 2, 16].map(|flag| flags & flag != 0);
        let (linear, normalized_values) = (filter != 0, !as_integer);
        texture(d, description,
            Sampling { address_modes, linear, normalized_values, normalized_coordinates, srgb, border }, view)
    });
    cudaCreateSurfaceObject, cuSurfObjectCreate: (to: Ptr<Handle>, description: u64) =
        to.receive(|| d.create_texture(resource(d, description)?, None));
    cudaDestroyTextureObject, cudaDestroySurfaceObject, cuTexObjectDestroy, cuSurfObjectDestroy:
        (object: Handle) = d.destroy_texture(object);
}
