//! The basic operations in every rounding direction, computed in integers.

use super::float::{self, Layout, widen};
use crate::{Basic, Rounding, Type};

/// `±digits × 2^exponent`. Where digits were cut off, the lowest is set, which is enough to round by.
#[derive(Clone, Copy)]
struct Number {
    negative: bool,
    digits: u128,
    exponent: i32,
}

impl Number {
    fn of(ty: Type, bits: u64) -> Self {
        let (digits, exponent) = Layout::from(ty).split(bits);
        Self { negative: ty.signed(bits) < 0, digits: digits.into(), exponent }
    }

    fn with_exponent(self, exponent: i32) -> Self {
        let shift = self.exponent.abs_diff(exponent).min(127);
        let digits = if exponent <= self.exponent {
            self.digits << shift
        } else {
            self.digits >> shift | u128::from(self.digits.trailing_zeros() < shift && self.digits != 0)
        };
        Self { digits, exponent, ..self }
    }

    fn with_leading_bit(self, place: i32) -> Self {
        let Some(leading) = self.digits.checked_ilog2() else { return self };
        self.with_exponent(self.exponent + leading as i32 - place)
    }

    fn times(self, other: Self) -> Self {
        Self {
            negative: self.negative != other.negative,
            digits: self.digits * other.digits,
            exponent: self.exponent + other.exponent,
        }
    }

    fn plus(self, other: Self, rounding: Rounding) -> Self {
        // Both have at most 106 digits, so none are cut off unless one is too small to cancel the other.
        let terms = [self, other].map(|term| term.with_leading_bit(124));
        let exponent = terms.iter().filter(|term| term.digits != 0).map(|term| term.exponent).max();
        let exponent = exponent.unwrap_or(0);
        let signed =
            |term: Self| term.with_exponent(exponent).digits as i128 * if term.negative { -1 } else { 1 };
        let sum = signed(terms[0]) + signed(terms[1]);
        let negative = match sum {
            0 if self.negative == other.negative => self.negative,
            0 => rounding == Rounding::Down,
            _ => sum < 0,
        };
        Self { negative, digits: sum.unsigned_abs(), exponent }
    }

    fn over(self, other: Self) -> Self {
        let top = self.with_leading_bit(124);
        Self {
            negative: self.negative != other.negative,
            digits: (top.digits / other.digits) | u128::from(!top.digits.is_multiple_of(other.digits)),
            exponent: top.exponent - other.exponent,
        }
    }

    fn root(self) -> Self {
        let wide = self.with_leading_bit(124);
        let even = wide.with_exponent(wide.exponent & !1);
        let root = even.digits.isqrt();
        Self { digits: root | u128::from(root * root != even.digits), exponent: even.exponent / 2, ..self }
    }

    fn round(self, ty: Type, rounding: Rounding) -> u64 {
        let Self { negative, digits, exponent } = self.with_leading_bit(63);
        float::encode(ty, negative, digits as u64, exponent, rounding)
    }
}

pub fn eval(op: Basic, rounding: Rounding, flush: bool, ty: Type, args: [u64; 3]) -> u64 {
    let args = args.map(|bits| if flush { float::flush(ty, bits) } else { bits });
    let values = args.map(|bits| widen(ty, bits));
    let is_special = values[..op.plain().arity()].iter().any(|value| !value.is_finite())
        || (op == Basic::Div && values[1] == 0.0)
        || (op == Basic::Sqrt && values[0] < 0.0);
    if is_special {
        return super::eval(op.plain(), ty, ty, args);
    }
    let [a, b, c] = args.map(|bits| Number::of(ty, bits));
    let exact = match op {
        Basic::Add => a.plus(b, rounding),
        Basic::Sub => a.plus(Number { negative: !b.negative, ..b }, rounding),
        Basic::Mul => a.times(b),
        Basic::Div => a.over(b),
        Basic::Fma => a.times(b).plus(c, rounding),
        Basic::Sqrt => a.root(),
    };
    let result = exact.round(ty, rounding);
    // Twice a number just below the least normal one is rounded to full precision.
    let twice = || widen(ty, Number { exponent: exact.exponent + 1, ..exact }.round(ty, rounding));
    let least = if ty == Type::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    if flush && twice().abs() < 2.0 * least { result & !(ty.mask() >> 1) } else { result }
}
