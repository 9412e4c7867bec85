//! Values that are a linear function of a lane's coordinates.
//!
//! Ids, loop counters and most addresses are. Arithmetic on them costs the same for any number of lanes,
//! and an access through them needs one test of its bounds.

use warptape_ir::IntCmp;

use crate::code::Class;
use crate::isa::CHUNK;
use crate::mask::MAX_CHUNKS;

/// A lane has four coordinates: three for its local id, whose first dimension is cut in parts if the others are
/// unused, and one for which of its batch's groups it belongs to.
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

    /// Whether the lanes of each chunk differ only along the first axis.
    #[inline(always)]
    pub fn has_rows(&self) -> bool {
        self.inner_axes == 1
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
        if self.has_rows() {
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

    /// The value modulo `divisor`, if the terms that are no multiples of it stay below it in all lanes. It is
    /// that of the value before it wraps.
    #[inline(always)]
    fn remainder(&self, divisor: u64, shape: &Shape) -> Option<Self> {
        let rest =
            |value: u64| if divisor.is_power_of_two() { value & (divisor - 1) } else { value % divisor };
        let steps =
            self.steps.map(|step| if step == 0 || rest(step.unsigned_abs().into()) == 0 { 0 } else { step });
        let (base, (low, high)) = (rest(self.base), shape.reach(steps));
        (base.checked_add_signed(low).is_some() && base.checked_add_signed(high)? < divisor)
            .then_some(Self { base, steps })
    }

    /// The quotient and the remainder. If it is `signed`, no lane may be negative.
    #[inline(always)]
    pub fn divided(&self, divisor: u64, signed: bool, shape: &Shape, class: Class) -> Option<[Self; 2]> {
        let top = 1 << if class == Class::Double { 63 } else { 31 };
        self.range(shape, class, false).filter(|range| divisor > 0 && !(signed && range.1 >= top))?;
        let rest = self.remainder(divisor, shape)?;
        let part =
            |value: u64| if divisor.is_power_of_two() { value >> divisor.ilog2() } else { value / divisor };
        let step = |axis: usize| match self.steps[axis] - rest.steps[axis] {
            0 => 0,
            step => (part(step.unsigned_abs().into()) as i32).wrapping_mul(step.signum()),
        };
        Some([Self { base: part(self.base), steps: [step(0), step(1), step(2), step(3)] }, rest])
    }

    /// The bits of a mask that has one run of them.
    #[inline(always)]
    pub fn masked(&self, mask: u64, shape: &Shape, class: Class) -> Option<Self> {
        let (lowest, beyond) = (mask & mask.wrapping_neg(), (mask | mask.wrapping_sub(1)).wrapping_add(1));
        if mask == 0 || beyond & mask != 0 {
            return (mask == 0).then_some(Self::uniform(0));
        }
        let reaches_top = beyond == 0 || class != Class::Double && beyond == 1 << 32;
        let kept = if reaches_top { *self } else { self.remainder(beyond, shape)? };
        kept.sub(&self.remainder(lowest, shape)?, class)
    }

    /// The sum, if all of `low` lies below every bit that this can have.
    #[inline(always)]
    pub fn joined(&self, low: &Self, shape: &Shape, class: Class) -> Option<Self> {
        let bits = self.steps.iter().fold(self.base, |bits, &step| bits | i64::from(step) as u64);
        let fits = low.range(shape, class, false)?.1 <= (bits & bits.wrapping_neg()).wrapping_sub(1);
        if fits { self.add(low, class) } else { None }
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

#[cfg(test)]
mod tests {
    use warptape_ir::{Pure, Type, eval};

    use super::*;

    #[test]
    fn parts_of_formulas_are_those_of_their_lanes() {
        let (mut r, mut found) = (fastrand::Rng::with_seed(1), [0; 7]);
        let number = |r: &mut fastrand::Rng| {
            let size = r
                .choice([0, 0, 1, 1, 3, 4, 16, 48, 64, 96, 1 << 20, 1 << 31, (1 << 32) - 64, 1 << 63])
                .unwrap();
            if r.u8(..8) == 0 { u64::wrapping_neg(size) } else { size }
        };
        for _ in 0..20_000 {
            let (ty, shape) =
                (r.choice([Type::I32, Type::I64]).unwrap(), Shape::new([4, r.u32(1..5), 1, r.u32(1..3)]));
            let mut formula =
                || shape.formula(number(&mut r) & ty.mask(), [(); AXES].map(|()| number(&mut r) as i32));
            let (a, b, class) = (formula(), formula(), Class::of(ty));
            let [by, mask] = [b.base, b.base.wrapping_sub(r.u64(..2)) & ty.mask()].map(Formula::uniform);
            let [plain, signed] = [false, true].map(|signed| a.divided(by.base, signed, &shape, class));
            let signed = signed.filter(|_| ty.signed(by.base) > 0);
            let cases = [
                (Pure::DivU, by, plain.map(|both| both[0])),
                (Pure::RemU, by, plain.map(|both| both[1])),
                (Pure::DivS, by, signed.map(|both| both[0])),
                (Pure::RemS, by, signed.map(|both| both[1])),
                (Pure::And, mask, a.masked(mask.base, &shape, class)),
                (Pure::Or, b, a.joined(&b, &shape, class)),
                (Pure::Xor, b, a.joined(&b, &shape, class)),
            ];
            for (count, (op, other, result)) in found.iter_mut().zip(cases) {
                let Some(result) = result else { continue };
                *count += usize::from(!a.is_uniform());
                for lane in 0..shape.lanes {
                    let [x, y, got] = [a, other, result].map(|formula| formula.at(&shape, lane, class));
                    assert_eq!(
                        got,
                        eval(op, ty, ty, [x, y, 0]),
                        "{op:?} of {a:?} and {other:?} in {:?}",
                        shape.sizes
                    );
                }
            }
        }
        assert!(found.iter().all(|&count| count > 300), "{found:?}");
    }
}
