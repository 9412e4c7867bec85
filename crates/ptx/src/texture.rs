//! How a texture or a surface is described in device memory.
//!
//! A fetch is lowered to ordinary loads, of the descriptor and then of texels, so the checks see it. An object's
//! handle is the address of its descriptor, and a reference is a variable that holds one.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Descriptor {
    /// The device address of the first texel.
    pub data: u64,
    /// In texels; 0 counts as 1 past the first. The layers of a layered texture are its third size.
    pub size: [u32; 3],
    /// The bytes from one row to the next. Planes follow each other without a gap.
    pub pitch: u64,
    /// 1, 2 or 4.
    pub channels: u32,
    /// 8, 16 or 32.
    pub channel_bits: u32,
    pub kind: Kind,
    /// Integers are read as floats between -1 or 0, and 1.
    pub normalized_values: bool,
    pub normalized_coordinates: bool,
    pub linear: bool,
    pub address_modes: [AddressMode; 3],
    pub border: [f32; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressMode {
    Wrap,
    Clamp,
    Mirror,
    Border,
}

impl Descriptor {
    pub const BYTES: usize = 80;

    /// Two words of 64 bits and sixteen of 32, in the order in which lowering reads them.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        let [width, height, depth] = self.size;
        // Only normalised coordinates wrap or mirror.
        let modes = self.address_modes.map(|mode| match mode {
            AddressMode::Wrap | AddressMode::Mirror if !self.normalized_coordinates => {
                AddressMode::Clamp as u32
            }
            mode => mode as u32,
        });
        let reads_floats = self.kind == Kind::Float || self.normalized_values;
        let words = [width, height.max(1), depth.max(1), self.channels, self.channel_bits, self.kind as u32]
            .into_iter()
            .chain([self.normalized_values && self.kind != Kind::Float].map(u32::from))
            .chain([self.normalized_coordinates, self.linear && reads_floats].map(u32::from))
            .chain(modes)
            .chain(self.border.map(f32::to_bits));
        let all = [self.data, self.pitch].into_iter().flat_map(u64::to_le_bytes);
        let mut bytes = [0; Self::BYTES];
        bytes.iter_mut().zip(all.chain(words.flat_map(u32::to_le_bytes))).for_each(|(to, byte)| *to = byte);
        bytes
    }
}
