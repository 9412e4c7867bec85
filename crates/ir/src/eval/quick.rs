//! The functions of [`QuickFn`], as series in `f64` without branches, so that a loop over them becomes
//! vector code with the same bits on every host.
//!
//! Results are within 0.51 ulp, but for the sine and cosine: like a GPU's, they first cut the angle to a
//! number of turns in `f32`, so their error grows with it.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, TAU};

use crate::QuickFn;

#[inline(always)]
pub fn apply(function: QuickFn, flushes: bool, x: f32) -> f32 {
    let x = f64::from(if flushes { flush(x) } else { x });
    let result = match function {
        QuickFn::Exp2 => exp2(x),
        QuickFn::Log2 => log2(x),
        QuickFn::Sin => {
            let turn = turn(x);
            let (size, rest) = (turn.abs(), 0.5 - turn.abs());
            sine(if size < rest { size } else { rest }.copysign(if x == 0.0 { x } else { turn }))
        }
        QuickFn::Cos => sine(0.25 - turn(x).abs()),
        QuickFn::Tanh => {
            let power = exp2(2.0 * LOG2_E * x);
            if x.abs() < 1e-4 { x } else { (power - 1.0) / (power + 1.0) }
        }
        QuickFn::Rsqrt => 1.0 / x.sqrt(),
    } as f32;
    if flushes { flush(result) } else { result }
}

/// The zero of its sign, if `x` is subnormal.
#[inline(always)]
pub fn flush(x: f32) -> f32 {
    if x.abs() < f32::MIN_POSITIVE { 0f32.copysign(x) } else { x }
}

/// Horner's rule, without a loop that would stand in the way of vectorising.
macro_rules! series {
    ($x:ident; $last:expr) => { $last };
    ($x:ident; $first:expr, $($rest:expr),+) => { $first + $x * series!($x; $($rest),+) };
}

#[inline(always)]
pub(super) fn exp2(x: f64) -> f64 {
    /// Adding it rounds to a whole number, and leaves that in the lowest bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let x = if x.abs() > 200.0 { 200f64.copysign(x) } else { x };
    let whole = x + ROUNDER;
    let t = (x - (whole - ROUNDER)) * LN_2;
    let power = f64::from_bits(whole.to_bits().wrapping_add(1023) << 52);
    power * series!(t; 1.0, 1.0, 0.5, 1. / 6., 1. / 24., 1. / 120., 1. / 720., 1. / 5040., 1. / 40320.)
}

#[inline(always)]
pub(super) fn log2(x: f64) -> f64 {
    let exponent = (x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) >> 32) as i32 >> 20;
    let fraction = f64::from_bits(x.to_bits().wrapping_sub((exponent as u64) << 52));
    let ratio = (fraction - 1.0) / (fraction + 1.0);
    let square = ratio * ratio;
    let sum = series!(square; 1.0, 1. / 3., 1. / 5., 1. / 7., 1. / 9., 1. / 11.);
    let usual = f64::from(exponent) + 2.0 * LOG2_E * ratio * sum;
    let other = if x < 0.0 { f64::NAN } else { x };
    let other = if x == 0.0 { f64::NEG_INFINITY } else { other };
    if (x > 0.0) & (x < f64::INFINITY) { usual } else { other }
}

/// An angle as a part of a turn, from -1/2 to 1/2.
#[inline(always)]
fn turn(x: f64) -> f64 {
    const SPARE_DIGITS: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;
    let turns = f64::from_bits((x * f64::from((1.0 / TAU) as f32)).to_bits() & !SPARE_DIGITS);
    turns - turns.round_ties_even()
}

/// The sine of at most a quarter turn.
#[inline(always)]
pub(super) fn sine(turn: f64) -> f64 {
    let x = turn * TAU;
    let t = -x * x;
    x * series!(t; 1.0, 1. / 6., 1. / 120., 1. / 5040., 1. / 362_880., 1. / 39_916_800., 1. / 6_227_020_800.)
}
