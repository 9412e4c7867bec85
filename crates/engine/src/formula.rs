//! Values that are a linear function of a lane's coordinates.
//!
//! Ids, loop counters and most addresses are. Arithmetic on them costs the same for any number of lanes,
//! and an access through them needs one test of its bounds.

use warptape_ir::IntCmp;

use crate::code::Class;
use crate::isa::CHUNK;
use crate::mask::MAX_CHUNKS;

/// A lane has four coordinates: its local id, and which of its batch's groups it belongs to.
pub const AXES: usize = 4;

/// `base + Σ step × coordinate`, wrapping at the width of the register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Formula {
    pub base: u64,
    pub steps: [i32; AXES],
}

/// The box that a batch's lanes fill, first axis fastest.
#[derive(Debug)]
pub struct Shape {
    pub sizes: [u32; AXES],
    pub lanes: usize,
    /// Each coordinate of each lane, up to a whole number of chunks.
    pub coordinates: [Vec<[u32; CHUNK]>; AXES],
    /// Each coordinate of the first lane of each chunk.
    pub chunk_starts: [[i32; MAX_CHUNKS]; AXES],
    /// How many of the leading axes change within a chunk.
    inner_axes: usize,
}

impl Shape {
    pub fn new(sizes: [u32; AXES]) -> Self {
        let lanes = sizes.iter().product::<u32>() as usize;
        let mut coordinates: [_; AXES] = std::array::from_fn(|_| vec![[0; CHUNK]; lanes.div_ceil(CHUNK)]);
        let mut at = [0; AXES];
        for lane in 0..lanes {
            (0..AXES).for_each(|axis| coordinates[axis][lane / CHUNK][lane % CHUNK] = at[axis]);
            for axis in 0..AXES {
                at[axis] += 1;
                if at[axis] < sizes[axis] {
                    break;
                }
                at[axis] = 0;
            }
        }
        let starts = |axis: usize| {
            std::array::from_fn(|chunk| coordinates[axis].get(chunk).map_or(0, |lanes| lanes[0] as i32))
        };
        let whole_chunks = |axes: &usize| sizes[..*axes].iter().product::<u32>().is_multiple_of(CHUNK as u32);
        let inner_axes = (1..AXES).find(whole_chunks).unwrap_or(AXES);
        Self { sizes, lanes, chunk_starts: std::array::from_fn(starts), coordinates, inner_axes }
    }

    pub fn chunks(&self) -> usize {
        self.lanes.div_ceil(CHUNK)
    }

    /// The formula with these steps. An axis of one lane gets none, so that equal values look equal.
    pub fn formula(&self, base: u64, steps: [i32; AXES]) -> Formula {
        Formula {
            base,
            steps: std::array::from_fn(|axis| if self.sizes[axis] > 1 { steps[axis] } else { 0 }),
        }
    }

    /// The least and the most that the steps add.
    #[inline(always)]
    pub fn reach(&self, steps: [i32; AXES]) -> (i64, i64) {
        let (mut low, mut high) = (0, 0);
        for (step, size) in steps.into_iter().zip(self.sizes) {
            let reach = i64::from(step) * i64::from(size - 1);
            low += reach.min(0);
            high += reach.max(0);
        }
        (low, high)
    }

    /// The difference from one lane to the next, if it is the same throughout every chunk.
    #[inline(always)]
    pub fn stride(&self, steps: [i32; AXES]) -> Option<i64> {
        if self.inner_axes == 1 {
            return Some(steps[0].into());
        }
        let (mut stride, mut lanes) = (0, 1);
        for (step, size) in steps.into_iter().zip(self.sizes).take(self.inner_axes) {
            if lanes == 1 {
                stride = step.into();
            } else if size > 1 && i64::from(step) != stride * lanes {
                return None;
            }
            lanes *= i64::from(size);
        }
        Some(stride)
    }
}

impl Formula {
    #[inline(always)]
    pub fn uniform(base: u64) -> Self {
        Self { base, steps: [0; AXES] }
    }

    #[inline(always)]
    pub fn is_uniform(&self) -> bool {
        self.steps == [0; AXES]
    }

    pub fn at(&self, shape: &Shape, lane: usize, class: Class) -> u64 {
        let term = |axis: usize| {
            i64::from(self.steps[axis]) * i64::from(shape.coordinates[axis][lane / CHUNK][lane % CHUNK])
        };
        let value = self.base.wrapping_add_signed((0..AXES).map(term).sum());
        if class == Class::Double { value } else { value & u64::from(u32::MAX) }
    }

    /// Wraps a formula to `class`. Steps of 64-bit values do not wrap, so they have to fit.
    #[inline(always)]
    fn fit(base: u64, class: Class, step: impl Fn(usize) -> i64) -> Option<Self> {
        let wide = [step(0), step(1), step(2), step(3)];
        let steps = [wide[0] as i32, wide[1] as i32, wide[2] as i32, wide[3] as i32];
        if class != Class::Double {
            return Some(Self { base: base & u64::from(u32::MAX), steps });
        }
        let lost = (0..AXES).fold(0, |lost, axis| lost | (wide[axis] ^ i64::from(steps[axis])));
        (lost == 0).then_some(Self { base, steps })
    }

    #[inline(always)]
    pub fn add(&self, other: &Self, class: Class) -> Option<Self> {
        Self::fit(self.base.wrapping_add(other.base), class, |axis| {
            i64::from(self.steps[axis]) + i64::from(other.steps[axis])
        })
    }

    #[inline(always)]
    pub fn sub(&self, other: &Self, class: Class) -> Option<Self> {
        Self::fit(self.base.wrapping_sub(other.base), class, |axis| {
            i64::from(self.steps[axis]) - i64::from(other.steps[axis])
        })
    }

    #[inline(always)]
    pub fn times(&self, factor: u64, class: Class) -> Option<Self> {
        Self::fit(self.base.wrapping_mul(factor), class, |axis| {
            i64::from(self.steps[axis]).wrapping_mul(factor as i64)
        })
    }

    #[inline(always)]
    pub fn truncate(&self) -> Self {
        Self { base: self.base & u64::from(u32::MAX), steps: self.steps }
    }

    /// From 32 to 64 bits, if no lane has wrapped.
    #[inline(always)]
    pub fn extend(&self, shape: &Shape, signed: bool) -> Option<Self> {
        self.range(shape, Class::Word, signed)?;
        Some(Self { base: if signed { self.base as i32 as u64 } else { self.base }, steps: self.steps })
    }

    /// The least and the greatest value, if no lane has wrapped. Signed values are moved up by half their
    /// type's range, which keeps their order.
    #[inline(always)]
    fn range(&self, shape: &Shape, class: Class, signed: bool) -> Option<(u64, u64)> {
        let most = if class == Class::Double { u64::MAX } else { u32::MAX.into() };
        let base = if signed { self.base ^ (most / 2 + 1) } else { self.base };
        let (low, high) = shape.reach(self.steps);
        Some((base.checked_add_signed(low)?, base.checked_add_signed(high).filter(|&high| high <= most)?))
    }

    /// The outcome of a comparison, if it is the same in all lanes.
    #[inline(always)]
    pub fn compare(&self, other: &Self, cmp: IntCmp, shape: &Shape, class: Class) -> Option<bool> {
        use IntCmp::*;
        let signed = !matches!(cmp, LtU | LeU | GtU | GeU);
        let (a, b) = (self.range(shape, class, signed)?, other.range(shape, class, signed)?);
        let less = |a: (u64, u64), b: (u64, u64)| (a.1 < b.0 || a.0 >= b.1).then_some(a.1 < b.0);
        match cmp {
            Eq | Ne => (a.1 < b.0 || b.1 < a.0).then_some(cmp == Ne),
            LtS | LtU => less(a, b),
            GtS | GtU => less(b, a),
            GeS | GeU => less(a, b).map(|less| !less),
            LeS | LeU => less(b, a).map(|less| !less),
        }
    }
}
