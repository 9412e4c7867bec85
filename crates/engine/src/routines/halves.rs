//! Loops for 16-bit floats.
//!
//! They are computed as `f32`, which has more than twice their digits, so rounding twice does no harm.

use warptape_ir::{Format, PackedOp};

use super::*;

/// A half, as the `f32` that it is or that is to be rounded to it.
#[derive(Clone, Copy)]
struct Half(f32);

lanes! {
    Half as u32: |x| Half(from_half(x)), |x: Half| to_half(x.0);
}

pub fn find(isa: Isa, op: Pure, from: Type, to: Type) -> Option<Routine> {
    use Rounding::NearestEven;
    match (op, from) {
        (_, Type::F16) => arithmetic(isa, op, to),
        (Pure::FloatToFloat(NearestEven), Type::F32) if to == Type::F16 => {
            routine!(isa, |a: f32| -> Half { Half(a) })
        }
        // An integer that an `f32` cannot hold is far beyond the greatest half.
        (Pure::IntToFloat { signed: true, rounding: NearestEven }, Type::I32) if to == Type::F16 => {
            routine!(isa, |a: i32| -> Half { Half(a as f32) })
        }
        (Pure::Packed(op, format), _) => packed(isa, op, format, from),
        (Pure::Decode { format: Format::F16, index: 0 }, _) => {
            routine!(isa, |a: u32| -> f32 { from_half(a) })
        }
        (Pure::Decode { format: Format::F16, .. }, _) => {
            routine!(isa, |a: u32| -> f32 { from_half(a >> 16) })
        }
        (Pure::Decode { format: Format::BF16, index: 0 }, _) => routine!(isa, |a: u32| -> u32 { a << 16 }),
        (Pure::Decode { format: Format::BF16, .. }, _) => routine!(isa, |a: u32| -> u32 { a & 0xffff_0000 }),
        (Pure::Encode(Format::F16, NearestEven), Type::F32) => routine!(isa, |a: f32| -> u32 { to_half(a) }),
        (Pure::Encode(Format::BF16, NearestEven), Type::F32) => {
            routine!(isa, |a: f32| -> u32 { to_brain(a) })
        }
        _ => None,
    }
}

fn arithmetic(isa: Isa, op: Pure, to: Type) -> Option<Routine> {
    use Pure::*;
    match (op, to) {
        (FAdd, _) => routine!(isa, |a: Half, b: Half| -> Half { Half(a.0 + b.0) }),
        (FSub, _) => routine!(isa, |a: Half, b: Half| -> Half { Half(a.0 - b.0) }),
        (FMul, _) => routine!(isa, |a: Half, b: Half| -> Half { Half(a.0 * b.0) }),
        (FDiv, _) => routine!(isa, |a: Half, b: Half| -> Half { Half(a.0 / b.0) }),
        (Fma, _) => routine!(isa, |a: Half, b: Half, c: Half| -> Half { Half(odd_sum(a.0 * b.0, c.0)) }),
        (Sqrt, _) => routine!(isa, |a: Half| -> Half { Half(a.0.sqrt()) }),
        (FMin, _) => routine!(isa, |a: Half, b: Half| -> Half { Half(least(a.0, b.0)) }),
        (FMax, _) => routine!(isa, |a: Half, b: Half| -> Half { Half(greatest(a.0, b.0)) }),
        (FNeg, _) => routine!(isa, |a: u32| -> u32 { a ^ 0x8000 }),
        (FAbs, _) => routine!(isa, |a: u32| -> u32 { a & 0x7fff }),
        (FCmp(FloatCmp::EQ), _) => routine!(isa, |a: Half, b: Half| -> bool { a.0 == b.0 }),
        (FCmp(FloatCmp::NE), _) => routine!(isa, |a: Half, b: Half| -> bool { a.0 != b.0 }),
        (FCmp(FloatCmp::LT), _) => routine!(isa, |a: Half, b: Half| -> bool { a.0 < b.0 }),
        (FCmp(FloatCmp::LE), _) => routine!(isa, |a: Half, b: Half| -> bool { a.0 <= b.0 }),
        (FCmp(FloatCmp::GT), _) => routine!(isa, |a: Half, b: Half| -> bool { a.0 > b.0 }),
        (FCmp(FloatCmp::GE), _) => routine!(isa, |a: Half, b: Half| -> bool { a.0 >= b.0 }),
        (FloatToFloat(_), Type::F32) => routine!(isa, |a: Half| -> f32 { a.0 }),
        _ => None,
    }
}

/// `from` holds one float or two.
fn packed(isa: Isa, op: PackedOp, format: Format, from: Type) -> Option<Routine> {
    macro_rules! on_each {
        ($decode:ident, $encode:ident, $apply:expr) => {{
            #[inline(always)]
            fn lowest(a: u32, b: u32) -> u32 {
                $encode($apply($decode(a), $decode(b)))
            }
            match from {
                Type::I16 => routine!(isa, |a: u32, b: u32| -> u32 { lowest(a, b) }),
                _ => routine!(isa, |a: u32, b: u32| -> u32 { lowest(a, b) | lowest(a >> 16, b >> 16) << 16 }),
            }
        }};
    }
    match (format, op) {
        (Format::F16, PackedOp::Add) => on_each!(from_half, to_half, std::ops::Add::add),
        (Format::F16, PackedOp::Min) => on_each!(from_half, to_half, least),
        (Format::F16, PackedOp::Max) => on_each!(from_half, to_half, greatest),
        (Format::BF16, PackedOp::Add) => on_each!(from_brain, to_brain, std::ops::Add::add),
        (Format::BF16, PackedOp::Min) => on_each!(from_brain, to_brain, least),
        (Format::BF16, PackedOp::Max) => on_each!(from_brain, to_brain, greatest),
        _ => None,
    }
}

/// `a + b`, or if that is inexact its odd neighbour, which rounds to a half as the exact sum does.
#[inline(always)]
fn odd_sum(a: f32, b: f32) -> f32 {
    let sum = a + b;
    let part = sum - a;
    let lack = (a - (sum - part)) + (b - part);
    // It is NaN, and so compares false, if the sum is not finite.
    let outward = if sum < 0.0 { -lack } else { lack };
    let below = sum.to_bits().wrapping_sub(u32::from(outward < 0.0));
    f32::from_bits(below | u32::from(outward.abs() > 0.0))
}

#[inline(always)]
fn least(a: f32, b: f32) -> f32 {
    let picked = if (a < b) | b.is_nan() { a } else { b };
    if a == b { f32::from_bits(a.to_bits() | b.to_bits()) } else { picked }
}

#[inline(always)]
fn greatest(a: f32, b: f32) -> f32 {
    -least(-a, -b)
}

#[inline(always)]
fn from_brain(bits: u32) -> f32 {
    f32::from_bits(bits << 16)
}

#[inline(always)]
fn to_brain(x: f32) -> u32 {
    if x.is_nan() { 0x7fff } else { shift_to_nearest(x.to_bits(), 16) }
}

#[inline(always)]
fn shift_to_nearest(bits: u32, count: u32) -> u32 {
    bits.wrapping_add((1 << (count - 1)) - 1 + (bits >> count & 1)) >> count
}

/// What the exponent field of an `f32` has over that of a half.
const REBIAS: u32 = (127 - 15) << 23;
/// Its last place is that of a subnormal half.
const SUBNORMAL_SCALE: f32 = 0.5;

#[inline(always)]
fn from_half(bits: u32) -> f32 {
    let size = bits & 0x7fff;
    let subnormal = f32::from_bits(SUBNORMAL_SCALE.to_bits() + size) - SUBNORMAL_SCALE;
    let normal = (size << 13) + if size < 0x7c00 { REBIAS } else { 2 * REBIAS };
    f32::from_bits((bits & 0x8000) << 16 | if size < 0x400 { subnormal.to_bits() } else { normal })
}

#[inline(always)]
fn to_half(x: f32) -> u32 {
    let size = x.abs().to_bits();
    let subnormal = (x.abs() + SUBNORMAL_SCALE).to_bits().wrapping_sub(SUBNORMAL_SCALE.to_bits());
    let normal = shift_to_nearest(size.wrapping_sub(REBIAS), 13).min(0x7c00);
    let size = if size < REBIAS + (1 << 23) { subnormal } else { normal };
    if x.is_nan() { 0x7fff } else { x.to_bits() >> 16 & 0x8000 | size }
}
