//! Loops for single precision with a rounding or flushing mode, the quick functions, and 16-bit floats.

use warptape_ir::quick::{self, flush};
use warptape_ir::{Basic, Format, MathFn, QuickFn, eval, usual};

use super::*;

pub fn find(isa: Isa, op: Pure, from: Type) -> Option<Routine> {
    use Rounding::NearestEven;
    match (op, from) {
        (Pure::Rounded { op, rounding, flush }, Type::F32) => rounded(isa, op, rounding, flush),
        (Pure::Quick { function, flush }, _) => quick(isa, function, flush),
        (Pure::Math(function), Type::F32) => usual(isa, function),
        (Pure::Flush, _) => routine!(isa, |a: u32| -> u32 { flush(f32::from_bits(a)).to_bits() }),
        (Pure::Join, Type::I16) => routine!(isa, |a: u32, b: u32| -> u32 { a | b << 16 }),
        (Pure::Join, Type::I32) => {
            routine!(isa, |a: u32, b: u32| -> u64 { u64::from(a) | u64::from(b) << 32 })
        }
        (Pure::Decode { format: Format::F16, index: 0 }, _) => {
            routine!(isa, |a: u32| -> f32 { from_half(a) })
        }
        (Pure::Decode { format: Format::F16, .. }, _) => {
            routine!(isa, |a: u32| -> f32 { from_half(a >> 16) })
        }
        (Pure::Decode { format: Format::BF16, index: 0 }, _) => routine!(isa, |a: u32| -> u32 { a << 16 }),
        (Pure::Decode { format: Format::BF16, .. }, _) => routine!(isa, |a: u32| -> u32 { a & 0xffff_0000 }),
        (Pure::Encode(Format::F16, NearestEven), Type::F32) => routine!(isa, |a: f32| -> u32 { to_half(a) }),
        (Pure::Encode(Format::BF16, NearestEven), Type::F32) => routine!(isa, |a: f32| -> u32 {
            if a.is_nan() { 0x7fff } else { shift_to_nearest(a.to_bits(), 16) }
        }),
        _ => None,
    }
}

fn usual(isa: Isa, function: MathFn) -> Option<Routine> {
    #[inline(always)]
    fn result<const CARE: bool>(function: MathFn, a: f32, b: f32) -> Unsure {
        let bits = [a.to_bits().into(), b.to_bits().into(), 0];
        Unsure(match CARE {
            true => eval(Pure::Math(function), Type::F32, Type::F32, bits) as u32,
            false => usual::apply(function, a, b).to_bits(),
        })
    }
    macro_rules! among {
        ($($name:ident)*) => {
            match function {
                $(MathFn::$name => routine!(isa, |a: f32| -> Unsure { result::<CARE>(MathFn::$name, a, a) }),)*
                MathFn::Pow => routine!(isa, |a: f32, b: f32| -> Unsure { result::<CARE>(MathFn::Pow, a, b) }),
                _ => None,
            }
        };
    }
    among!(Exp Exp2 Exp10 Log Log2 Log10 Tanh Sin Cos)
}

fn quick(isa: Isa, function: QuickFn, flush: bool) -> Option<Routine> {
    macro_rules! among {
        ($($name:ident)*) => {
            match (function, flush) {$(
                (QuickFn::$name, false) => routine!(isa, |a: f32| -> f32 { quick::apply(QuickFn::$name, false, a) }),
                (QuickFn::$name, true) => routine!(isa, |a: f32| -> f32 { quick::apply(QuickFn::$name, true, a) }),
            )*}
        };
    }
    among!(Exp2 Log2 Sin Cos Tanh Rsqrt)
}

/// Fast maths flushes everywhere, and CUDA's maths library rounds down and towards zero in `expf` and `logf`.
fn rounded(isa: Isa, op: Basic, rounding: Rounding, flushes: bool) -> Option<Routine> {
    use {Basic::*, Rounding::*};
    match (op, rounding, flushes) {
        (Add, NearestEven, true) => routine!(isa, |a: f32, b: f32| -> f32 { flush(flush(a) + flush(b)) }),
        (Sub, NearestEven, true) => routine!(isa, |a: f32, b: f32| -> f32 { flush(flush(a) - flush(b)) }),
        (Mul, NearestEven, true) => routine!(isa, |a: f32, b: f32| -> f32 {
            let (a, b) = (flush(a), flush(b));
            unless_tiny(a * b, 2.0 * a * b)
        }),
        (Div, NearestEven, true) => routine!(isa, |a: f32, b: f32| -> f32 {
            let (a, b) = (flush(a), flush(b));
            unless_tiny(a / b, 2.0 * a / b)
        }),
        (Fma, NearestEven, true) => {
            routine!(isa, |a: f32, b: f32, c: f32| -> f32 {
                let (a, b, c) = (flush(a), flush(b), flush(c));
                unless_tiny(a.mul_add(b, c), (2.0 * a).mul_add(b, 2.0 * c))
            })
        }
        (Sqrt, NearestEven, true) => routine!(isa, |a: f32| -> f32 { flush(a).sqrt() }),
        (Add, Zero, false) => routine!(isa, |a: f32, b: f32| -> f32 { directed(a, 1.0, b, true) }),
        (Fma, Up, false) => routine!(isa, |a: f32, b: f32, c: f32| -> f32 { directed(a, b, c, false) }),
        (Fma, Down, false) => routine!(isa, |a: f32, b: f32, c: f32| -> f32 { -directed(-a, b, -c, false) }),
        _ => None,
    }
}

/// `twice` is the result for doubled operands, which near the least normal number has full precision.
#[inline(always)]
fn unless_tiny(result: f32, twice: f32) -> f32 {
    if twice.abs() < 2.0 * f32::MIN_POSITIVE { 0f32.copysign(result) } else { result }
}

/// `a * b + c`, rounded towards zero or else up.
#[inline(always)]
fn directed(a: f32, b: f32, c: f32, to_zero: bool) -> f32 {
    // The product is exact, and so is what the sum lacks.
    let (product, c) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = product + c;
    let part = sum - product;
    let lack = (product - (sum - part)) + (c - part);
    let nearest = sum as f32;
    let above = (sum - f64::from(nearest)) + lack;
    let negative = nearest.is_sign_negative();
    let step = match (negative, to_zero) {
        (true, _) => -i32::from(above > 0.0),
        (false, true) => -i32::from(above < 0.0),
        (false, false) => i32::from(above > 0.0),
    };
    f32::from_bits(nearest.to_bits().wrapping_add_signed(step))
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
