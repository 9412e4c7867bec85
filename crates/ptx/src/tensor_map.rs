//! A `CUtensorMap`. Its layout is not documented. It is what `cuTensorMapEncodeTiled` writes on Hopper, in words:
//!
//! | | |
//! |---|---|
//! | 0, 1 | The address |
//! | 2 | From bit 0: the kind (4 bits), rank - 1 (3), type (4), interleave (2), swizzle (2), NaN fill, tf32 |
//! | 3 to 6, 7 | Each stride / 16; four more bits of each |
//! | 8 to 12 | Each size - 1 |
//! | 13, 14 | Each element stride - 1 (3 bits each); from bit 24 on, each size of the box - 1 (8 bits each) |
//!
//! The rest steers caches or follows from these, and the emulator neither reads nor writes it.

pub const MAX_RANK: usize = 5;

/// By `CUtensorMapDataType`: the code in a map, the bytes of an element, and whether it is rounded to tf32.
const TYPES: [(u32, u32, bool); 13] = [
    (0, 1, false),
    (1, 2, false),
    (2, 4, false),
    (3, 4, false),
    (4, 8, false),
    (5, 8, false),
    (6, 2, false),
    (7, 4, false),
    (9, 8, false),
    (10, 2, false),
    (8, 4, false),
    (7, 4, true),
    (8, 4, true),
];
const FIRST_FLOAT: u32 = 6;

/// The arguments of `cuTensorMapEncodeTiled`, with the numbers of its enumerations.
pub struct Tiled<'a> {
    pub data_type: u32,
    pub address: u64,
    /// In elements, from the innermost dimension.
    pub sizes: &'a [u64],
    /// In bytes, of all dimensions but the first.
    pub strides: &'a [u64],
    pub box_sizes: &'a [u32],
    pub element_strides: &'a [u32],
    pub interleave: u32,
    pub swizzle: u32,
    pub promotion: u32,
    pub fill: u32,
}

impl Tiled<'_> {
    /// Nothing, if a driver for Hopper refuses these arguments.
    pub fn encode(&self) -> Option<[u32; 32]> {
        let &(code, element, is_tf32) = TYPES.get(self.data_type as usize)?;
        let (rank, align) = (self.sizes.len(), if self.interleave == 2 { 32 } else { 16 });
        let row = u64::from(*self.box_sizes.first()?) * u64::from(element);
        let is_valid = rank <= MAX_RANK
            && [self.strides.len() + 1, self.box_sizes.len(), self.element_strides.len()] == [rank; 3]
            && self.address.is_multiple_of(align)
            && self.sizes.iter().all(|size| (1..=1 << 32).contains(size))
            && self.strides.iter().all(|&stride| stride.is_multiple_of(align) && stride < 1 << 40)
            && self.box_sizes.iter().all(|size| (1..=256).contains(size))
            && self.element_strides.iter().all(|step| (1..=8).contains(step))
            && self.swizzle <= 3
            && self.promotion <= 3
            && self.fill <= u32::from(self.data_type >= FIRST_FLOAT)
            && match self.interleave {
                0 => row.is_multiple_of(16) && (self.swizzle == 0 || row <= 16 << self.swizzle),
                1 => rank >= 3,
                2 => rank >= 3 && self.swizzle == 1,
                _ => false,
            };
        if !is_valid {
            return None;
        }
        let mut words = [0; 32];
        (words[0], words[1]) = (self.address as u32, (self.address >> 32) as u32);
        words[2] = (rank as u32 - 1) << 4 | code << 7 | self.interleave << 11 | self.swizzle << 13;
        words[2] |= self.fill << 15 | u32::from(is_tf32) << 16;
        for (axis, stride) in self.strides.iter().enumerate() {
            words[3 + axis] = (stride >> 4) as u32;
            words[7] |= ((stride >> 36) as u32) << (4 * axis);
        }
        for axis in 0..rank {
            words[8 + axis] = (self.sizes[axis] - 1) as u32;
            words[13] |= (self.element_strides[axis] - 1) << (3 * axis);
            let byte = 55 + axis;
            words[byte / 4] |= (self.box_sizes[axis] - 1) << (byte % 4 * 8);
        }
        Some(words)
    }
}
