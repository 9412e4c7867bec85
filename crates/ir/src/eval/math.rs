//! The functions of [`MathFn`], with the special cases of the OpenCL C specification's "Edge Case
//! Behavior". All go through `f64`, which leaves narrower results within an ulp.

use std::f64::consts::PI;

use super::float::{narrow, widen};
use crate::{MathFn, Type};

pub fn eval(function: MathFn, ty: Type, a: u64, b: u64) -> u64 {
    use MathFn::*;
    if ty == Type::F32 {
        let quick = super::usual::apply(function, f32::from_bits(a as u32), f32::from_bits(b as u32));
        if !quick.is_nan() {
            return quick.to_bits().into();
        }
    }
    let (x, y, n) = (widen(ty, a), widen(ty, b), b as i32);
    let result = match function {
        Acos => libm::acos(x),
        Acosh if x < 1.0 => f64::NAN,
        Acosh => libm::acosh(x),
        Acospi => libm::acos(x) / PI,
        Asin => libm::asin(x),
        Asinh => libm::asinh(x),
        Asinpi => libm::asin(x) / PI,
        Atan => libm::atan(x),
        Atanh => libm::atanh(x),
        Atanpi => libm::atan(x) / PI,
        Cbrt => libm::cbrt(x),
        Cos => libm::cos(x),
        Cosh => libm::cosh(x),
        Cospi => cospi(x),
        Erf => libm::erf(x),
        Erfc => libm::erfc(x),
        Exp => libm::exp(x),
        Exp2 => libm::exp2(x),
        // `libm::exp10` errs by more than the 3 ulp that OpenCL allows.
        Exp10 => libm::pow(10.0, x),
        Expm1 => libm::expm1(x),
        FrexpFraction => libm::frexp(x).0,
        Lgamma => libm::lgamma(x),
        Log => libm::log(x),
        Log2 => libm::log2(x),
        Log10 => libm::log10(x),
        Log1p => libm::log1p(x),
        Logb if x == 0.0 => f64::NEG_INFINITY,
        Logb if !x.is_finite() => x.abs(),
        Logb => libm::ilogb(x).into(),
        RoundAway => libm::round(x),
        Sin => libm::sin(x),
        Sinh => libm::sinh(x),
        Sinpi => sinpi(x),
        Tan => libm::tan(x),
        Tanh => libm::tanh(x),
        Tanpi => sinpi(x) / cospi(x),
        Tgamma => libm::tgamma(x),

        Atan2 => libm::atan2(x, y),
        Atan2pi => libm::atan2(x, y) / PI,
        Fdim if x <= y => 0.0,
        Fdim => x - y,
        Fmod => libm::fmod(x, y),
        Hypot => libm::hypot(x, y),
        NextAfter if x.is_nan() || y.is_nan() => f64::NAN,
        NextAfter if x == y => y,
        NextAfter if x == 0.0 => return b & 1 << (ty.bits() - 1) | 1,
        NextAfter => return if (x < y) == (x > 0.0) { a + 1 } else { a - 1 },
        Pow => libm::pow(x, y),
        Powr => powr(x, y),
        Remainder => libm::remainder(x, y),

        Ldexp => libm::scalbn(x, n),
        Pown => libm::pow(x, n.into()),
        Rootn => rootn(x, n),

        FrexpExponent => return if x.is_finite() { libm::frexp(x).1 as u64 } else { 0 },
        Ilogb if x == 0.0 => return i32::MIN as u64,
        Ilogb => return if x.is_finite() { libm::ilogb(x) } else { i32::MAX } as u64,
        LgammaSign if x <= 0.0 && x.is_finite() && libm::trunc(x) == x => return 0,
        LgammaSign => return libm::lgamma_r(x).1 as u64,
        RemquoQuotient => return (libm::remquo(x, y).1 % 128) as u64,
    };
    narrow(ty, result)
}

/// `sin(π × (|x| + quarters / 2))`. The reduction to an eighth of a turn is exact, and a zero is positive.
fn shifted_sinpi(x: f64, quarters: u32) -> f64 {
    let turn = libm::fmod(x.abs(), 2.0);
    let nearest = libm::rint(turn * 2.0);
    let angle = (turn - nearest / 2.0) * PI;
    match (nearest as u32 + quarters) % 4 {
        0 => libm::sin(angle),
        1 => libm::cos(angle),
        2 => 0.0 - libm::sin(angle),
        _ => -libm::cos(angle),
    }
}

fn sinpi(x: f64) -> f64 {
    shifted_sinpi(x, 0) * 1f64.copysign(x)
}

fn cospi(x: f64) -> f64 {
    shifted_sinpi(x, 1)
}

fn powr(x: f64, y: f64) -> f64 {
    let indeterminate = (y == 0.0 && (x == 0.0 || x.is_infinite())) || (x == 1.0 && y.is_infinite());
    if x < 0.0 || x.is_nan() || y.is_nan() || indeterminate { f64::NAN } else { libm::pow(x.abs(), y) }
}

fn rootn(x: f64, n: i32) -> f64 {
    let odd = n % 2 != 0;
    if n == 0 || (x < 0.0 && !odd) {
        return f64::NAN;
    }
    let (size, n) = (x.abs(), f64::from(n));
    let inverse = 1.0 / n;
    let mut root = libm::pow(size, inverse);
    if root.is_normal() {
        // `pow` magnifies the rounding error of 1/n by ln x, up to hundreds of ulps.
        root += root * (libm::fma(-inverse, n, 1.0) / n * libm::log(size));
    }
    if odd { root.copysign(x) } else { root }
}
