//! The shape and the format of an image, whose pixels lie in an ordinary buffer.

use warptape_ir::{COMPONENT_ONE, COMPONENT_ZERO, Channel, ImageTrait};

const ZERO: u8 = COMPONENT_ZERO as u8;
const ONE: u8 = COMPONENT_ONE as u8;

/// OpenCL's orders of channels, each with the channels that hold red, green, blue and alpha.
const ORDERS: [(u32, [u8; 4]); 10] = [
    (0x10b0, [0, ZERO, ZERO, ONE]),  // R
    (0x10b1, [ZERO, ZERO, ZERO, 0]), // A
    (0x10b2, [0, 1, ZERO, ONE]),     // RG
    (0x10b3, [0, ZERO, ZERO, 1]),    // RA
    (0x10b5, [0, 1, 2, 3]),          // RGBA
    (0x10b6, [2, 1, 0, 3]),          // BGRA
    (0x10b7, [1, 2, 3, 0]),          // ARGB
    (0x10b8, [0, 0, 0, 0]),          // INTENSITY
    (0x10b9, [0, 0, 0, ONE]),        // LUMINANCE
    (0x10c3, [3, 2, 1, 0]),          // ABGR
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PixelFormat {
    pub order: u32,
    pub channel: Channel,
    holders: [u8; 4],
}

impl PixelFormat {
    /// Those that the emulator has.
    pub fn all() -> impl Iterator<Item = Self> {
        let of = |(order, holders)| Channel::ALL.map(|channel| Self { order, channel, holders });
        ORDERS.into_iter().flat_map(of)
    }

    /// By OpenCL's codes.
    pub fn find(order: u32, channel: u32) -> Option<Self> {
        Self::all().find(|format| (format.order, format.channel.code) == (order, channel))
    }

    /// For each channel, the component that is written to it.
    pub fn components(self) -> impl Iterator<Item = usize> {
        (0..4).map_while(move |channel| self.holders.iter().position(|&holder| holder == channel))
    }

    pub fn bytes(self) -> u64 {
        self.components().count() as u64 * u64::from(self.channel.ty.bytes())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Image {
    pub format: PixelFormat,
    /// Pixels in a row, rows and slices. An array's layers take the first dimension that is unused.
    pub extent: [u64; 3],
    /// The bytes from one row to the next, and from one slice to the next.
    pub pitch: [u64; 2],
}

impl Image {
    /// With no padding.
    pub fn packed(format: PixelFormat, extent: [u64; 3]) -> Self {
        let row = extent[0].saturating_mul(format.bytes());
        Self { format, extent, pitch: [row, row.saturating_mul(extent[1])] }
    }

    /// What a kernel is told, whose parameter at `position` this is.
    pub fn answer(&self, position: usize, asked: ImageTrait) -> u64 {
        let Self { format, extent, pitch } = *self;
        match asked {
            ImageTrait::Position => position as u64,
            ImageTrait::Extent(dimension) => extent[usize::from(dimension)],
            ImageTrait::Pitch(dimension) => [format.bytes(), pitch[0], pitch[1]][usize::from(dimension)],
            ImageTrait::Order => format.order.into(),
            ImageTrait::Channel => format.channel.code.into(),
            ImageTrait::Channels => format.components().count() as u64,
            ImageTrait::ChannelOf(component) => format.holders[usize::from(component)].into(),
            ImageTrait::ComponentOf(channel) => format.components().nth(channel.into()).unwrap_or(0) as u64,
        }
    }
}

/// A sampler as a kernel's argument, from the host's codes for its modes.
pub fn sampler_bytes(normalized: bool, addressing: u32, filter: u32) -> Option<Vec<u8>> {
    let addressing = addressing.checked_sub(0x1130).filter(|&mode| mode <= 4)?;
    let filter = filter.checked_sub(0x1140).filter(|&mode| mode <= 1)?;
    Some(u64::from(u32::from(normalized) | addressing << 1 | 0x10 << filter).to_le_bytes().into())
}
