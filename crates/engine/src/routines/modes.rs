//! Loops for single precision with a rounding or flushing mode, and for its functions.

use warptape_ir::quick::{self, flush};
use warptape_ir::{Basic, MathFn, QuickFn, eval, usual};

use super::*;

pub fn find(isa: Isa, op: Pure, from: Type) -> Option<Routine> {
    match (op, from) {
        (Pure::Rounded { op, rounding, flush }, Type::F32) => rounded(isa, op, rounding, flush),
        (Pure::Quick { function, flush }, _) => quick(isa, function, flush),
        (Pure::Math(function), Type::F32) => usual(isa, function),
        (Pure::Flush, _) => routine!(isa, |a: u32| -> u32 { flush(f32::from_bits(a)).to_bits() }),
        (Pure::Join, Type::I16) => routine!(isa, |a: u32, b: u32| -> u32 { a | b << 16 }),
        (Pure::Join, Type::I32) => {
            routine!(isa, |a: u32, b: u32| -> u64 { u64::from(a) | u64::from(b) << 32 })
        }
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
