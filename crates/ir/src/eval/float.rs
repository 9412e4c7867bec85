//! The float formats, and rounding to them in every direction.

use std::cmp::Ordering;

use crate::{Format, Rounding, Type};

#[derive(Clone, Copy)]
pub struct Layout {
    bits: u32,
    /// The number of stored fraction bits.
    fraction: u32,
    has_infinity: bool,
}

impl From<Type> for Layout {
    #[inline]
    fn from(ty: Type) -> Self {
        let fraction = match ty {
            Type::F16 => 10,
            Type::F32 => 23,
            _ => 52,
        };
        Self { bits: ty.bits(), fraction, has_infinity: true }
    }
}

impl From<Format> for Layout {
    #[inline]
    fn from(format: Format) -> Self {
        let fraction = match format {
            Format::F16 => 10,
            Format::BF16 => 7,
            Format::E4M3 => 3,
            Format::E5M2 => 2,
        };
        Self { bits: format.bits(), fraction, has_infinity: format != Format::E4M3 }
    }
}

impl Layout {
    #[inline]
    fn sign(self) -> u64 {
        1 << (self.bits - 1)
    }

    #[inline]
    fn bias(self) -> i32 {
        (1 << (self.bits - self.fraction - 2)) - 1
    }

    /// The bits of infinity, or of the greatest number where there is none. Anything greater is a NaN.
    #[inline]
    fn top(self) -> u64 {
        self.sign() - if self.has_infinity { 1 << self.fraction } else { 2 }
    }

    #[inline]
    fn nan(self) -> u64 {
        if self.bits == 64 { 0x7ff8 << 48 } else { self.sign() - 1 }
    }

    #[inline]
    fn is_nan(self, bits: u64) -> bool {
        bits & (self.sign() - 1) > self.top()
    }

    /// The magnitude of a finite number, as `digits × 2^exponent`.
    #[inline]
    pub fn split(self, bits: u64) -> (u64, i32) {
        let (lead, field) = (1 << self.fraction, (bits & (self.sign() - 1)) >> self.fraction);
        let digits = bits & (lead - 1) | if field == 0 { 0 } else { lead };
        (digits, field.max(1) as i32 - self.bias() - self.fraction as i32)
    }
}

/// `result`, or if that is a NaN, what becomes of the first NaN among the operands.
#[inline]
pub fn carry_nan(from: Type, to: impl Into<Layout>, result: u64, operands: &[u64]) -> u64 {
    let (from, to) = (Layout::from(from), to.into());
    if !to.is_nan(result) || !to.has_infinity {
        return result;
    }
    let nan = operands.iter().copied().find(|&bits| from.is_nan(bits)).unwrap_or(from.sign());
    let payload = nan << (64 - from.fraction) >> (64 - to.fraction);
    (nan >> (from.bits - 1) << (to.bits - 1)) | to.top() | 1 << (to.fraction - 1) | payload
}

/// The exact value of the float in the lowest bits.
pub fn decode(format: Format, bits: u64) -> f64 {
    let layout = Layout::from(format);
    let size = match (bits & (layout.sign() - 1)).cmp(&layout.top()) {
        Ordering::Greater => f64::NAN,
        Ordering::Equal if layout.has_infinity => f64::INFINITY,
        _ => {
            let (digits, exponent) = layout.split(bits);
            libm::scalbn(digits as f64, exponent)
        }
    };
    if bits & layout.sign() == 0 { size } else { -size }
}

/// The exact value of a float of any width.
#[inline]
pub fn widen(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F16 => decode(Format::F16, bits),
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

#[inline]
pub fn flush(ty: Type, bits: u64) -> u64 {
    let layout = Layout::from(ty);
    if bits & layout.top() == 0 { bits & layout.sign() } else { bits }
}

/// The nearest float of type `ty`.
#[inline]
pub fn narrow(ty: Type, x: f64) -> u64 {
    match ty {
        _ if x.is_nan() => Layout::from(ty).nan(),
        Type::F16 => convert(ty, x, Rounding::NearestEven),
        Type::F32 => (x as f32).to_bits().into(),
        _ => x.to_bits(),
    }
}

pub fn convert(to: impl Into<Layout>, x: f64, rounding: Rounding) -> u64 {
    let (to, negative) = (to.into(), x.is_sign_negative());
    if x.is_nan() {
        return to.nan();
    }
    if x.is_infinite() {
        return (u64::from(negative) * to.sign()) | to.top();
    }
    let (digits, exponent) = Layout::from(Type::F64).split(x.to_bits());
    encode(to, negative, digits, exponent, rounding)
}

/// `±digits × 2^exponent`, rounded once.
pub fn encode(to: impl Into<Layout>, negative: bool, digits: u64, exponent: i32, rounding: Rounding) -> u64 {
    let to = to.into();
    let (sign, fraction, bias) = (u64::from(negative) * to.sign(), to.fraction, to.bias());
    if digits == 0 {
        return sign;
    }
    // The exponent of the result's leading place, which for a subnormal is that of the least normal.
    let leading = (exponent + digits.ilog2() as i32).max(1 - bias);
    let dropped = leading - fraction as i32 - exponent;
    let outward = rounding == if negative { Rounding::Down } else { Rounding::Up };
    let kept = if dropped <= 0 {
        digits << -dropped
    } else {
        let dropped = dropped.min(65);
        let kept = (u128::from(digits) >> dropped) as u64;
        let (rest, half) = (u128::from(digits) & ((1 << dropped) - 1), 1 << (dropped - 1));
        let up = match rounding {
            Rounding::NearestEven => rest > half || (rest == half && kept & 1 == 1),
            _ => outward && rest != 0,
        };
        kept + u64::from(up)
    };
    // The leading bit of `kept`, and a carry out of it, add to the exponent field.
    let size = (((leading + bias - 1).min(2 * bias + 1) as u64) << fraction) + kept;
    let overflows = outward || rounding == Rounding::NearestEven;
    sign | size.min(to.top() - u64::from(to.has_infinity && !overflows))
}

#[inline]
pub fn whole(x: f64, rounding: Rounding) -> f64 {
    match rounding {
        Rounding::NearestEven => libm::rint(x),
        Rounding::Zero => libm::trunc(x),
        Rounding::Up => libm::ceil(x),
        Rounding::Down => libm::floor(x),
    }
}

/// The one of `x` and `y` that lies towards `side`, and is a number if either is.
#[inline]
pub fn extreme(x: f64, y: f64, side: Ordering) -> f64 {
    if y.is_nan() || (!x.is_nan() && x.total_cmp(&y) == side) { x } else { y }
}

#[inline]
pub fn fma(ty: Type, x: f64, y: f64, z: f64) -> u64 {
    if ty == Type::F64 {
        return narrow(ty, libm::fma(x, y, z));
    }
    // The product is exact. An inexact sum is moved to its odd neighbour, so that rounding it again gives
    // what rounding once would.
    let product = x * y;
    let sum = product + z;
    let part = sum - product;
    let error = (product - (sum - part)) + (z - part);
    let odd = match sum.is_finite() && sum.to_bits() & 1 == 0 {
        true if error > 0.0 => sum.next_up(),
        true if error < 0.0 => sum.next_down(),
        _ => sum,
    };
    narrow(ty, odd)
}
