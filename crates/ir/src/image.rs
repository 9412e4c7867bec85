//! What a kernel can ask about an image. The image itself is a pointer to its pixels.

/// The code of the [`Op::Report`](crate::Op::Report) for a pixel that lies outside its image. Its key is the
/// image's [`ImageTrait::Position`]; its details are three coordinates, and whether it is written.
pub const OUTSIDE_IMAGE: u32 = 1 << 16;
/// The same for integers that are used as floats, or the reverse. Its detail is whether they are written.
pub const WRONG_PIXEL_TYPE: u32 = OUTSIDE_IMAGE + 1;

/// What [`ImageTrait::ChannelOf`] gives for a component that no channel holds.
pub const COMPONENT_ZERO: u64 = 4;
pub const COMPONENT_ONE: u64 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageTrait {
    /// Among the kernel's parameters.
    Position,
    /// Pixels along a dimension. An array's layers take the first that is unused.
    Extent(u8),
    /// The bytes from one pixel to the next along a dimension.
    Pitch(u8),
    /// OpenCL's code for the order of channels.
    Order,
    /// The [`Channel`].
    Channel,
    /// 1, 2 or 4.
    Channels,
    /// The channel that holds red, green, blue or alpha.
    ChannelOf(u8),
    /// The component that is written to a channel.
    ComponentOf(u8),
}

impl ImageTrait {
    pub fn is_valid(self) -> bool {
        !matches!(self, Self::Extent(3..) | Self::Pitch(3..) | Self::ChannelOf(4..) | Self::ComponentOf(4..))
    }
}

/// The type of a pixel's channels, by OpenCL's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channel {
    pub code: u32,
    pub ty: crate::Type,
    pub signed: bool,
    /// Its integers stand for fractions of their greatest value.
    pub normalized: bool,
}

impl Channel {
    pub const ALL: [Self; 12] = {
        use crate::Type::*;
        const fn row(code: u32, ty: crate::Type, signed: bool, normalized: bool) -> Channel {
            Channel { code, ty, signed, normalized }
        }
        [
            row(0x10d0, I8, true, true),
            row(0x10d1, I16, true, true),
            row(0x10d2, I8, false, true),
            row(0x10d3, I16, false, true),
            row(0x10d7, I8, true, false),
            row(0x10d8, I16, true, false),
            row(0x10d9, I32, true, false),
            row(0x10da, I8, false, false),
            row(0x10db, I16, false, false),
            row(0x10dc, I32, false, false),
            row(0x10dd, F16, true, false),
            row(0x10de, F32, true, false),
        ]
    };

    /// Whether kernels read and write it as floats.
    pub fn is_real(self) -> bool {
        self.normalized || self.ty.is_float()
    }

    /// The least and the greatest of its integers.
    pub fn range(self) -> (i64, i64) {
        let greatest = (self.ty.mask() >> u32::from(self.signed)) as i64;
        (if self.signed { -greatest - 1 } else { 0 }, greatest)
    }
}
