//! Arrays, and texture and surface objects.
//!
//! An array is an allocation of packed rows, and its handle is its address. An object is the address of a
//! descriptor in device memory, which kernels read like any other.

use rustc_hash::{FxHashMap, FxHashSet};
use warptape_calls::cuda::{
    INVALID_CHANNELS, INVALID_FILTER, INVALID_HANDLE, INVALID_NORMALIZATION, INVALID_VALUE, is_runtime,
};
use warptape_ptx::texture::{AddressMode, Descriptor, Kind};

use super::handle::Handle;
use super::space;
use super::transfer::Side;
use super::{Device, Result, refuse, require};

const LAYERED: u32 = 1;
const SURFACE: u32 = 2;
const GATHER: u32 = 8;

#[derive(Default)]
pub struct Textures {
    arrays: FxHashMap<Handle, Array>,
    objects: FxHashSet<Handle>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    pub channels: u32,
    pub bits: u32,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub struct Array {
    pub format: Format,
    /// In texels, with 0 for a dimension that it lacks.
    pub extent: [u64; 3],
    pub flags: u32,
}

pub enum Resource {
    Array(Handle),
    Linear { address: u64, format: Format, bytes: u64 },
    Pitched { address: u64, format: Format, width: u64, height: u64, pitch: u64 },
}

#[derive(Default)]
pub struct Sampling {
    pub address_modes: [u32; 3],
    pub linear: bool,
    pub normalized_values: bool,
    pub normalized_coordinates: bool,
    pub srgb: bool,
    pub border: [f32; 4],
}

impl Format {
    /// From a `cudaChannelFormatDesc`: the bits of four channels, and their kind.
    pub fn of_runtime([widths @ .., kind]: [u32; 5]) -> Result<Self> {
        let kind = match kind {
            0 => Kind::Signed,
            1 => Kind::Unsigned,
            2 => Kind::Float,
            3 => return Err(INVALID_CHANNELS),
            _ => return Err(refuse("a packed, compressed or normalised format of texels")),
        };
        let channels = widths.iter().take_while(|&&bits| bits == widths[0]).count();
        let is_even = widths[channels..].iter().all(|&bits| bits == 0);
        Self { channels: channels as u32, bits: widths[0], kind }
            .valid()
            .filter(|_| is_even)
            .ok_or(INVALID_CHANNELS)
    }

    pub fn to_runtime(self) -> [u32; 5] {
        let kind = [Kind::Signed, Kind::Unsigned, Kind::Float].iter().position(|&kind| kind == self.kind);
        std::array::from_fn(|at| {
            if at == 4 {
                kind.unwrap_or(0) as u32
            } else {
                self.bits * u32::from((at as u32) < self.channels)
            }
        })
    }

    /// From a `CUarray_format`.
    pub fn of_driver(format: u32, channels: u32) -> Result<Self> {
        let (kind, bits) = match format {
            1..=3 => (Kind::Unsigned, 4 << format),
            8..=10 => (Kind::Signed, 8 << (format - 8)),
            16 | 32 => (Kind::Float, format),
            _ => return Err(refuse("a packed, compressed or normalised format of texels")),
        };
        Self { channels, bits, kind }.valid().ok_or(INVALID_VALUE)
    }

    fn valid(self) -> Option<Self> {
        let has_width = matches!((self.bits, self.kind), (16 | 32, _) | (8, Kind::Signed | Kind::Unsigned));
        (has_width && matches!(self.channels, 1 | 2 | 4)).then_some(self)
    }

    pub fn bytes(self) -> u64 {
        u64::from(self.channels * self.bits / 8)
    }
}

impl Array {
    /// Bytes in a row, rows and slices.
    pub fn sizes(&self) -> [u64; 3] {
        [self.extent[0].saturating_mul(self.format.bytes()), self.extent[1].max(1), self.extent[2].max(1)]
    }
}

impl Textures {
    pub fn retain(&mut self, is_live: impl Fn(Handle) -> bool) {
        self.arrays.retain(|&array, _| is_live(array));
        self.objects.retain(|&object| is_live(object));
    }

    pub fn array(&self, array: Handle) -> Result<Array> {
        self.arrays.get(&array).copied().ok_or(INVALID_HANDLE)
    }

    /// The box of an array that starts at `origin`. Both count bytes, rows and slices.
    pub fn side(&self, array: Handle, origin: [u64; 3], extent: [u64; 3]) -> Result<Side> {
        let sizes = self.array(array)?.sizes();
        require((0..3).all(|axis| origin[axis].saturating_add(extent[axis]) <= sizes[axis]), INVALID_VALUE)?;
        Ok(Side::device(array).pitched(sizes[0], sizes[1]).moved(origin))
    }

    /// For the copies that take an array as one long row.
    pub fn start(&self, array: Handle, byte: u64, row: u64) -> Result<Side> {
        self.side(array, [byte, row, 0], [0; 3])
    }
}

impl Device {
    pub(super) fn create_array(&mut self, array: Array) -> Result<Handle> {
        if array.flags & !(LAYERED | SURFACE | GATHER) != 0 {
            return Err(refuse("an array that is a cube map, is sparse, or is for graphics"));
        }
        let [width, height, depth] = array.extent;
        let has_shape =
            width > 0 && if array.flags & LAYERED != 0 { depth > 0 } else { height > 0 || depth == 0 };
        require(has_shape && array.extent.iter().all(|&size| size <= i32::MAX as u64), INVALID_VALUE)?;
        let handle =
            self.allocate(space::Kind::Array, array.sizes().into_iter().fold(1, u64::saturating_mul))?;
        self.textures.arrays.insert(handle, array);
        Ok(handle)
    }

    pub(super) fn destroy_array(&mut self, array: Handle) -> Result {
        self.free(array, |kind| kind == space::Kind::Array).map(|()| _ = self.textures.arrays.remove(&array))
    }

    /// With no `sampling`, it is a surface.
    pub(super) fn create_texture(
        &mut self,
        resource: Resource,
        sampling: Option<Sampling>,
    ) -> Result<Handle> {
        let is_surface = sampling.is_none();
        let mut sampling = sampling.unwrap_or_default();
        let (data, format, size, pitch) = match resource {
            Resource::Array(handle) => {
                let array = self.textures.array(handle)?;
                (handle, array.format, array.extent, array.sizes()[0])
            }
            _ if is_surface => return Err(INVALID_VALUE),
            Resource::Linear { address, format, bytes } => {
                // Such a texture is only fetched from by index, and reads zeros outside.
                sampling = Sampling {
                    address_modes: [3; 3],
                    normalized_values: sampling.normalized_values,
                    ..Sampling::default()
                };
                (address, format, [bytes / format.bytes(), 0, 0], bytes)
            }
            Resource::Pitched { address, format, width, height, pitch } => {
                require(
                    pitch >= width.saturating_mul(format.bytes()) && pitch.is_multiple_of(32),
                    INVALID_VALUE,
                )?;
                (address, format, [width, height, 0], pitch)
            }
        };
        let fits = size[0] > 0 && size.iter().all(|&size| size <= i32::MAX as u64);
        require(fits && self.space.holding(data).is_some(), INVALID_VALUE)?;
        if sampling.srgb {
            return Err(refuse("a texture in sRGB"));
        }
        let is_float = format.kind == Kind::Float;
        if is_runtime(self.call.function) {
            require(!sampling.normalized_values || format.bits < 32, INVALID_NORMALIZATION)?;
            require(!sampling.linear || is_float || sampling.normalized_values, INVALID_FILTER)?;
        }
        let modes = [AddressMode::Wrap, AddressMode::Clamp, AddressMode::Mirror, AddressMode::Border];
        let [x, y, z] =
            sampling.address_modes.map(|mode| modes.get(mode as usize).copied().ok_or(INVALID_VALUE));
        let descriptor = Descriptor {
            data,
            size: size.map(|size| size as u32),
            pitch,
            channels: format.channels,
            channel_bits: format.bits,
            kind: format.kind,
            normalized_values: sampling.normalized_values && format.bits < 32,
            normalized_coordinates: sampling.normalized_coordinates,
            linear: sampling.linear,
            address_modes: [x?, y?, z?],
            border: sampling.border,
        };
        let name = if is_surface { "a surface object" } else { "a texture object" };
        let allocation = self.create_internal(Descriptor::BYTES as u64, name)?;
        self.initialise(&allocation, &descriptor.to_bytes());
        self.textures.objects.insert(allocation.address);
        Ok(allocation.address)
    }

    pub(super) fn destroy_texture(&mut self, object: Handle) -> Result {
        require(object == 0 || self.textures.objects.remove(&object), INVALID_VALUE)?;
        self.space.remove(object);
        Ok(())
    }
}
