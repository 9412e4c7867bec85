//! The common functions of [`MathFn`] in single precision, for their usual arguments: within 0.6 ulp, and without
//! branches, as those of [`quick`](super::quick) are.

use std::f64::consts::{FRAC_1_PI, LN_2, LOG2_10, LOG2_E, LOG10_2, TAU};

use super::quick::{self, exp2, log2, sine};
use crate::{MathFn, QuickFn};

/// NaN where the result has to be found the long way.
#[inline(always)]
pub fn apply(function: MathFn, first: f32, second: f32) -> f32 {
    let (x, y) = (f64::from(first), f64::from(second));
    (match function {
        MathFn::Exp => exp2(x * LOG2_E),
        MathFn::Exp2 => exp2(x),
        MathFn::Exp10 => exp2(x * LOG2_10),
        MathFn::Log => log2(x) * LN_2,
        MathFn::Log2 => log2(x),
        MathFn::Log10 => log2(x) * LOG10_2,
        MathFn::Tanh => quick::apply(QuickFn::Tanh, false, first).into(),
        MathFn::Sin if x == 0.0 => x,
        MathFn::Sin => shifted_sine(x, 0.0),
        MathFn::Cos => shifted_sine(x, 0.5),
        MathFn::Pow => {
            let size = exp2(y * log2(x.abs()));
            let of_negative = if is_whole(y * 0.5) { size } else { -size };
            let of_negative = if is_whole(y) { of_negative } else { f64::NAN };
            if x.is_sign_negative() { of_negative } else { size }
        }
        _ => f64::NAN,
    }) as f32
}

#[inline(always)]
fn is_whole(x: f64) -> bool {
    x.round_ties_even() == x
}

/// `sin(x + shift × π)`
#[inline(always)]
fn shifted_sine(x: f64, shift: f64) -> f64 {
    /// π in two parts. The first has 33 bits, so its product with a number of 20 is exact.
    const PI: [f64; 2] = [f64::from_bits(0x4009_21fb_5440_0000), f64::from_bits(0x3de0_b461_1a62_6331)];
    let halves = (x * FRAC_1_PI + shift).round_ties_even();
    let rest = x - (halves - shift) * PI[0] - (halves - shift) * PI[1];
    let size = sine(rest * (1.0 / TAU));
    let signed = if is_whole(halves * 0.5) { size } else { -size };
    if x.abs() < 1e6 { signed } else { f64::NAN }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_are_those_of_the_long_way_within_the_stated_error() {
        type Exact = fn(f64, f64) -> f64;
        let functions: [(MathFn, Exact); 10] = [
            (MathFn::Exp, |x, _| libm::exp(x)),
            (MathFn::Exp2, |x, _| libm::exp2(x)),
            (MathFn::Exp10, |x, _| libm::exp10(x)),
            (MathFn::Log, |x, _| libm::log(x)),
            (MathFn::Log2, |x, _| libm::log2(x)),
            (MathFn::Log10, |x, _| libm::log10(x)),
            (MathFn::Tanh, |x, _| libm::tanh(x)),
            (MathFn::Sin, |x, _| libm::sin(x)),
            (MathFn::Cos, |x, _| libm::cos(x)),
            (MathFn::Pow, libm::pow),
        ];
        let mut r = fastrand::Rng::with_seed(1);
        let mut number = || match r.u8(..5) {
            0 => f32::from_bits(r.u32(..)),
            1 => {
                r.choice([0.0, 1.0, 2.0, 3.0, 0.5, f32::INFINITY, f32::NAN]).unwrap().copysign(r.f32() - 0.5)
            }
            2 => (f64::from(r.i32(-600_000..600_000)) * TAU / 4.0) as f32,
            _ => (r.f32() - 0.3) * r.choice([0.01, 3.0, 100.0]).unwrap(),
        };
        for (function, exact) in functions {
            let mut answered = 0;
            for (x, y) in (0..50_000).map(|_| (number(), number())) {
                let (got, wanted) = (apply(function, x, y), exact(x.into(), y.into()));
                let ulp = f64::from((wanted as f32).abs().next_up() - (wanted as f32).abs());
                let is_near = wanted != 0.0 && (f64::from(got) - wanted).abs() <= 0.6 * ulp;
                assert!(
                    got.is_nan() || is_near || got.to_bits() == (wanted as f32).to_bits(),
                    "{function:?} {x} {y}: {got}"
                );
                answered += u32::from(!got.is_nan());
            }
            assert!(answered > 20_000, "{function:?}");
        }
    }
}
