//! Sums of products, as the tensor cores of an H100 compute them; see [`Warp::Dot`](crate::Warp::Dot).

use super::float::{convert, encode, narrow};
use crate::{Format, Pure, Rounding, Type, eval};

/// What the rows and columns of a [`Warp::Dot`](crate::Warp::Dot) hold, and how their products are summed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dot {
    /// `I32`s of floats, and a sum of `F32` or `F16`. The products are exact. They and the addend are cut to
    /// `kept` bits after the point of the one with the greatest exponent, and added exactly. That is rounded
    /// to the nearest `F16`, or towards zero to an `F32` with at most `kept` fraction bits. A zero has no sign.
    Floats { factors: [Factor; 2], kept: u8 },
    /// `I32`s of integers of 4 or 8 bits, and a sum of `I32`.
    Integers { bits: u8, signed: [bool; 2], saturates: bool },
    /// `F64`s, with one fused step for each product.
    Doubles,
    /// The greatest of all the `I64`s, which is how shadows follow the others.
    Greatest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Factor {
    Packed(Format),
    /// The upper 19 bits of an `F32`.
    TF32,
}

/// The exponents of a zero, and of an infinity or a NaN, whose digits are then 1 or 0. They survive a sum.
const ZERO: i32 = -1000;
const SPECIAL: i32 = 10_000;
/// The fraction bits of a factor's digits, and of a term's.
const FACTOR_POINT: u32 = 10;
const TERM_POINT: u32 = 25;
/// The least exponent that terms are aligned to.
const FLOOR: i32 = -133;

/// A row or a column, decoded once for all the sums that it is part of.
#[derive(Clone, Copy, Default)]
pub struct Line {
    words: [u64; 8],
    digits: [i32; 32],
    exponents: [i32; 32],
    length: usize,
}

/// Signed digits with `point` fraction bits, and an exponent, of the float in the lowest `width` bits.
#[inline(always)]
fn split(bits: u32, (width, fraction): (u32, u32), point: u32) -> (i32, i32) {
    let (size, top) = (bits & ((1 << (width - 1)) - 1), (1 << (width - 1 - fraction)) - 1);
    let (field, rest) = (size >> fraction, size & ((1 << fraction) - 1));
    // Only E4M3 has numbers in its last binade.
    let is_special = if (width, fraction) == (8, 3) { size == 0x7f } else { field == top };
    let (digits, exponent) = match (is_special, size) {
        (true, _) => (u32::from(rest == 0), SPECIAL),
        (_, 0) => (0, ZERO),
        _ => (
            (rest | u32::from(field != 0) << fraction) << (point - fraction),
            field.max(1) as i32 - top as i32 / 2,
        ),
    };
    (if bits >> (width - 1) & 1 == 0 { digits as i32 } else { -(digits as i32) }, exponent)
}

impl Line {
    #[inline(always)]
    fn decode(&mut self, words: &[u64], layout: (u32, u32)) {
        let each = 32 / layout.0 as usize;
        self.length = words.len() * each;
        for index in 0..self.length {
            let bits = words[index / each] as u32 >> (32 - layout.0 * (index % each + 1) as u32);
            (self.digits[index], self.exponents[index]) = split(bits, layout, FACTOR_POINT);
        }
    }
}

impl Dot {
    pub(crate) fn accepts(self, sum: Type, word: Type) -> bool {
        match self {
            Self::Floats { kept, .. } => {
                matches!(sum, Type::F16 | Type::F32) && word == Type::I32 && u32::from(kept) <= TERM_POINT
            }
            Self::Integers { bits, .. } => [sum, word] == [Type::I32; 2] && matches!(bits, 4 | 8),
            Self::Doubles => [sum, word] == [Type::F64; 2],
            Self::Greatest => [sum, word] == [Type::I64; 2],
        }
    }

    /// Takes up to eight words of a row (side 0) or of a column (side 1).
    #[inline(always)]
    pub fn read(self, side: usize, words: &[u64], line: &mut Line) {
        let Self::Floats { factors, .. } = self else {
            line.length = words.len();
            return line.words[..words.len()].copy_from_slice(words);
        };
        match factors[side] {
            Factor::Packed(Format::F16) => line.decode(words, (16, 10)),
            Factor::Packed(Format::BF16) => line.decode(words, (16, 7)),
            Factor::Packed(Format::E4M3) => line.decode(words, (8, 3)),
            Factor::Packed(Format::E5M2) => line.decode(words, (8, 2)),
            Factor::TF32 => line.decode(words, (19, 10)),
        }
    }

    /// `addend + row · column`, of type `ty`.
    #[inline(always)]
    pub fn sum(self, ty: Type, addend: u64, row: &Line, column: &Line) -> u64 {
        let pairs = || row.words[..row.length].iter().zip(&column.words).map(|(&a, &b)| [a, b]);
        match self {
            // A length that is known lets the compiler vectorise.
            Self::Floats { kept, .. } => match row.length.min(column.length) {
                4 => floats::<4>(ty, kept.into(), addend, row, column),
                8 => floats::<8>(ty, kept.into(), addend, row, column),
                16 => floats::<16>(ty, kept.into(), addend, row, column),
                _ => floats::<32>(ty, kept.into(), addend, row, column),
            },
            Self::Integers { bits, signed, saturates } => {
                let element = |word: u64, side: usize, at: u8| match (word as u32) << at {
                    high if signed[side] => i64::from(high as i32 >> (32 - bits)),
                    high => i64::from(high >> (32 - bits)),
                };
                let products = pairs().flat_map(|[a, b]| {
                    (0..32).step_by(bits.into()).map(move |at| element(a, 0, at) * element(b, 1, at))
                });
                let sum = i64::from(addend as i32) + products.sum::<i64>();
                (if saturates { sum.clamp(i32::MIN.into(), i32::MAX.into()) } else { sum } as u32).into()
            }
            Self::Doubles => pairs().fold(addend, |sum, [a, b]| eval(Pure::Fma, ty, ty, [a, b, sum])),
            Self::Greatest => pairs().flatten().fold(addend, u64::max),
        }
    }
}

#[inline(always)]
fn floats<const N: usize>(ty: Type, kept: u32, addend: u64, row: &Line, column: &Line) -> u64 {
    let first = split(addend as u32, if ty == Type::F16 { (16, 10) } else { (32, 23) }, TERM_POINT);
    let term = |index: usize| {
        let digits = (row.digits[index] * column.digits[index]) << (TERM_POINT - 2 * FACTOR_POINT);
        (digits, row.exponents[index] + column.exponents[index])
    };
    let (mut greatest, mut sum) = (first.1.max(FLOOR), 0);
    for index in 0..N {
        greatest = greatest.max(term(index).1);
    }
    if greatest > SPECIAL / 2 {
        let specials = (0..N).map(term).chain([first]).filter(|term| term.1 > SPECIAL / 2);
        return narrow(ty, specials.map(|term| f64::from(term.0) * f64::INFINITY).sum());
    }
    let cut = |(digits, exponent): (i32, i32)| {
        let size = digits.abs() >> ((greatest - exponent) as u32 + TERM_POINT - kept).min(31);
        i64::from(if digits < 0 { -size } else { size })
    };
    for index in 0..N {
        sum += cut(term(index));
    }
    sum += cut(first);
    let exponent = greatest - kept as i32;
    let exact = sum as f64 * f64::from_bits(((exponent + 1023) as u64) << 52);
    let bits = match ty {
        Type::F16 => convert(ty, exact, Rounding::NearestEven),
        _ if exact.abs() >= 2.0 * (1u128 << 127) as f64 => narrow(ty, exact),
        _ => {
            encode(ty, sum < 0, sum.unsigned_abs(), exponent, Rounding::Zero)
                & u64::MAX << 23u32.saturating_sub(kept)
        }
    };
    if bits & ty.mask() >> 1 == 0 { 0 } else { bits }
}
