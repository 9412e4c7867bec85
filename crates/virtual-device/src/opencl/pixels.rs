//! Commands that move an image's pixels. Each is one on a rectangle of bytes.

use opencl_sys::*;
use warptape_ir::{Pure, Rounding, Type, eval};
use warptape_launch::PixelFormat;

use super::buffer::Buffer;
use super::handle::{Handle, Ref};
use super::image::{Shape, host_pitches};
use super::queue::Enqueue;
use super::raw::{HostPtr, In, Out};
use super::rect::Rect;
use super::transfer::{Direction, place};
use super::{Result, require};

type Xyz = In<[usize; 3]>;

/// Pixels of an image, as the program names them.
pub struct Area(pub Handle, pub Xyz, pub Xyz);

struct Pixels {
    buffer: Ref<Buffer>,
    shape: Shape,
    rect: Rect,
}

impl Enqueue {
    fn pixels(&self, Area(image, origin, region): Area) -> Result<Pixels> {
        let buffer = self.memory(image)?;
        let shape = buffer.shape.ok_or(CL_INVALID_MEM_OBJECT)?;
        let (mut origin, mut region) = origin.get().zip(region.get()).ok_or(CL_INVALID_VALUE)?;
        let fits = |axis: usize| origin[axis].saturating_add(region[axis]) as u64 <= shape.image.extent[axis];
        require((0..3).all(fits), CL_INVALID_VALUE)?;
        let pixel = shape.image.format.bytes() as usize;
        (origin[0], region[0]) = (origin[0] * pixel, region[0] * pixel);
        let rect = place(&buffer, Rect::of(origin, region, shape.image.pitch.map(|pitch| pitch as usize))?)?;
        Ok(Pixels { buffer, shape, rect })
    }

    pub fn transfer_image(
        self,
        direction: Direction,
        area: Area,
        pitches: [usize; 2],
        host: HostPtr,
    ) -> Result {
        let Pixels { buffer, shape, rect } = self.pixels(area)?;
        let theirs = Rect::of([0; 3], rect.region, host_pitches(shape.kind, pitches))?;
        let kind = direction.either(CL_COMMAND_READ_IMAGE, CL_COMMAND_WRITE_IMAGE);
        self.transfer_rows(kind, direction, buffer, [rect, theirs], host)
    }

    pub fn copy_image(self, from: Area, to: Area) -> Result {
        let (from, to) = (self.pixels(from)?, self.pixels(to)?);
        require(from.shape.image.format == to.shape.image.format, CL_IMAGE_FORMAT_MISMATCH)?;
        self.copy_rows(CL_COMMAND_COPY_IMAGE, (from.buffer, from.rect), (to.buffer, to.rect))
    }

    /// The direction is the image's.
    pub fn copy_with_buffer(self, direction: Direction, area: Area, buffer: Handle, offset: usize) -> Result {
        let (image, buffer) = (self.pixels(area)?, self.buffer(buffer)?);
        let packed = place(&buffer, Rect::of([offset, 0, 0], image.rect.region, [0; 2])?)?;
        let (image, buffer) = ((image.buffer, image.rect), (buffer, packed));
        match direction {
            Direction::Read => self.copy_rows(CL_COMMAND_COPY_IMAGE_TO_BUFFER, image, buffer),
            Direction::Write => self.copy_rows(CL_COMMAND_COPY_BUFFER_TO_IMAGE, buffer, image),
        }
    }

    pub fn fill_image(self, area: Area, colour: In<[u32; 4]>) -> Result {
        let Pixels { buffer, shape, rect } = self.pixels(area)?;
        let pattern = encode(shape.image.format, colour.get().ok_or(CL_INVALID_VALUE)?);
        self.submit(CL_COMMAND_FILL_IMAGE, move |turn| {
            rect.rows().for_each(|row| buffer.store.fill(turn, row, &pattern));
            Ok(())
        })
    }

    pub fn map_image(
        self,
        area: Area,
        flags: cl_map_flags,
        [row, slice]: [Out<usize>; 2],
    ) -> Result<HostPtr> {
        let Pixels { buffer, shape, rect } = self.pixels(area)?;
        let pitches = shape.pitches();
        require(!row.is_null() && (pitches[1] == 0 || !slice.is_null()), CL_INVALID_VALUE)?;
        row.set(pitches[0]);
        slice.set(pitches[1]);
        self.map_rows(CL_COMMAND_MAP_IMAGE, buffer, flags, rect)
    }
}

/// The bytes of a pixel, as `write_image` would store this colour.
fn encode(format: PixelFormat, colour: [u32; 4]) -> Vec<u8> {
    let (channel, (least, greatest)) = (format.channel, format.channel.range());
    let stored = |bits: u32| match channel.ty {
        Type::F32 => bits.into(),
        Type::F16 => {
            eval(Pure::FloatToFloat(Rounding::NearestEven), Type::F32, Type::F16, [bits.into(), 0, 0])
        }
        _ if channel.normalized => {
            ((f32::from_bits(bits) * greatest as f32).round_ties_even() as i64).clamp(least, greatest) as u64
        }
        _ if channel.signed => i64::from(bits as i32).clamp(least, greatest) as u64,
        _ => u64::from(bits).min(greatest as u64),
    };
    let bytes = |component: usize| {
        stored(colour[component]).to_le_bytes().into_iter().take(channel.ty.bytes() as usize)
    };
    format.components().flat_map(bytes).collect()
}
