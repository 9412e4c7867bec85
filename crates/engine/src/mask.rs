//! Sets of lanes.

use std::ops::{BitAnd, BitOr, Range, Sub};

use warptape_ir::SUB_GROUP_SIZE;
use warptape_launch::MAX_GROUP_SIZE;

use crate::isa::CHUNK;

pub const MAX_LANES: usize = MAX_GROUP_SIZE as usize;
pub const MAX_CHUNKS: usize = MAX_LANES / CHUNK;
const WORDS: usize = MAX_LANES / 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Mask([u64; WORDS]);

impl Mask {
    pub const NONE: Self = Self([0; WORDS]);

    /// The lanes below `count`.
    pub fn first(count: usize) -> Self {
        Self(std::array::from_fn(|word| match count.saturating_sub(word * 64) {
            64.. => u64::MAX,
            rest => (1 << rest) - 1,
        }))
    }

    pub fn only(lane: usize) -> Self {
        let mut mask = Self::NONE;
        mask.insert(lane);
        mask
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn has(&self, lane: usize) -> bool {
        self.0[lane / 64] >> (lane % 64) & 1 != 0
    }

    pub fn insert(&mut self, lane: usize) {
        self.0[lane / 64] |= 1 << (lane % 64);
    }

    pub fn lowest(&self) -> Option<usize> {
        self.iter().next()
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + use<> {
        self.0.into_iter().enumerate().flat_map(|(word, bits)| Ones(bits).map(move |bit| word * 64 + bit))
    }

    /// The lanes of the set for which `keep` holds.
    pub fn filter(&self, mut keep: impl FnMut(usize) -> bool) -> Self {
        let mut kept = Self::NONE;
        self.iter().filter(|&lane| keep(lane)).for_each(|lane| kept.insert(lane));
        kept
    }

    /// All lanes of the sub-groups that have a lane in the set.
    pub fn whole_sub_groups(&self) -> Self {
        const { assert!(SUB_GROUP_SIZE == 32) };
        let spread = |half: u64| if half as u32 == 0 { 0 } else { u64::from(u32::MAX) };
        Self(self.0.map(|word| spread(word) | spread(word >> 32) << 32))
    }

    /// A bit for each lane of a sub-group.
    #[inline(always)]
    pub fn sub_group(&self, number: usize) -> u32 {
        (self.0[number / 2] >> (number % 2 * 32)) as u32
    }

    /// A bit for each of the 32 lanes from `first` on.
    #[inline(always)]
    pub fn window(&self, first: usize) -> u32 {
        let next = self.0.get(first / 64 + 1).copied().unwrap_or(0);
        ((u128::from(next) << 64 | u128::from(self.0[first / 64])) >> (first % 64)) as u32
    }

    #[inline(always)]
    pub fn insert_sub_group(&mut self, number: usize, bits: u32) {
        self.0[number / 2] |= u64::from(bits) << (number % 2 * 32);
    }

    #[inline(always)]
    pub fn chunks(&self) -> &[u16; MAX_CHUNKS] {
        const { assert!(cfg!(target_endian = "little")) };
        // SAFETY: the same size, a smaller alignment, and any bits are valid.
        unsafe { &*self.0.as_ptr().cast() }
    }

    #[inline(always)]
    fn zip(mut self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        for (mine, theirs) in self.0.iter_mut().zip(other.0) {
            *mine = combine(*mine, theirs);
        }
        self
    }
}

impl BitAnd for Mask {
    type Output = Self;
    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl BitOr for Mask {
    type Output = Self;
    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl Sub for Mask {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }
}

/// The positions of the set bits, from the lowest.
#[derive(Clone, Copy)]
pub struct Ones(pub u64);

impl Iterator for Ones {
    type Item = usize;
    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let bit = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(bit)
    }
}

/// A mask with the run of chunks that holds all its lanes. Vector loops cover only that run.
#[derive(Clone, Copy, Debug)]
pub struct Lanes {
    mask: Mask,
    first: usize,
    end: usize,
}

impl Lanes {
    #[inline(always)]
    pub fn new(mask: Mask) -> Self {
        let words = crate::isa::bits_of(
            #[inline(always)]
            |word| mask.0[word] != 0,
        );
        if words == 0 {
            return Self { mask, first: 0, end: 0 };
        }
        let (low, high) = (words.trailing_zeros() as usize, words.ilog2() as usize);
        let first = (low * 64 + mask.0[low].trailing_zeros() as usize) / CHUNK;
        let last = (high * 64 + 63 - mask.0[high].leading_zeros() as usize) / CHUNK;
        Self { mask, first, end: last + 1 }
    }

    #[inline(always)]
    pub fn mask(&self) -> &Mask {
        &self.mask
    }

    #[inline(always)]
    pub fn span(&self) -> Range<usize> {
        self.first..self.end.min(MAX_CHUNKS)
    }

    /// Each chunk that has a lane in the set, with its bits.
    #[inline(always)]
    pub fn each_chunk(&self, mut visit: impl FnMut(usize, u16)) {
        for chunk in self.span() {
            let bits = self.mask.chunks()[chunk];
            if bits != 0 {
                visit(chunk, bits);
            }
        }
    }

    #[inline(always)]
    pub fn each(&self, mut visit: impl FnMut(usize)) {
        let span = self.span();
        for word in span.start / 4..span.end.div_ceil(4) {
            for bit in Ones(self.mask.0[word]) {
                visit(word * 64 + bit);
            }
        }
    }
}
