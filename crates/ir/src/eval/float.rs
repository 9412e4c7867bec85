//! The three float formats, and rounding to them in every direction.

use std::cmp::Ordering;

use crate::{Rounding, Type};

/// The number of stored fraction bits.
fn fraction_bits(ty: Type) -> u32 {
    match ty {
        Type::F16 => 10,
        Type::F32 => 23,
        _ => 52,
    }
}

#[inline]
fn infinity(ty: Type) -> u64 {
    ty.mask() >> 1 >> fraction_bits(ty) << fraction_bits(ty)
}

#[inline]
fn nan(ty: Type) -> u64 {
    infinity(ty) | 1 << (fraction_bits(ty) - 1)
}

/// The exact value of a float of any width.
#[inline]
pub fn widen(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F16 => {
            let fraction = (bits & 0x3ff) as f64;
            let size = match (bits >> 10 & 0x1f) as i32 {
                0 => libm::scalbn(fraction, -24),
                31 if fraction == 0.0 => f64::INFINITY,
                31 => f64::NAN,
                exponent => libm::scalbn(fraction + 1024.0, exponent - 25),
            };
            if bits & 0x8000 == 0 { size } else { -size }
        }
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The nearest float of type `ty`.
#[inline]
pub fn narrow(ty: Type, x: f64) -> u64 {
    match ty {
        _ if x.is_nan() => nan(ty),
        Type::F16 => convert(ty, x, Rounding::NearestEven),
        Type::F32 => (x as f32).to_bits().into(),
        _ => x.to_bits(),
    }
}

pub fn convert(ty: Type, x: f64, rounding: Rounding) -> u64 {
    let negative = x.is_sign_negative();
    let fraction = x.to_bits() & ((1 << 52) - 1);
    match (x.to_bits() >> 52 & 0x7ff) as i32 {
        0 => encode(ty, negative, fraction, -1074, rounding),
        0x7ff if fraction == 0 => u64::from(negative) << (ty.bits() - 1) | infinity(ty),
        0x7ff => nan(ty),
        exponent => encode(ty, negative, fraction | 1 << 52, exponent - 1075, rounding),
    }
}

/// `±digits × 2^exponent`, rounded once.
pub fn encode(ty: Type, negative: bool, digits: u64, exponent: i32, rounding: Rounding) -> u64 {
    let sign = u64::from(negative) << (ty.bits() - 1);
    if digits == 0 {
        return sign;
    }
    let fraction = fraction_bits(ty);
    let bias = (infinity(ty) >> fraction >> 1) as i32;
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
    let size = (((leading + bias - 1) as u64) << fraction) + kept;
    let overflows = outward || rounding == Rounding::NearestEven;
    sign | size.min(infinity(ty) - u64::from(!overflows))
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
