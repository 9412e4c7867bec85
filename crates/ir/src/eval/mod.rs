//! The meaning of every pure operation.
//!
//! Floats of every width are computed as `f64` and rounded to their own type. For the basic operations that
//! is the correctly rounded result, since `f64` has more than twice their digits.

mod dot;
mod float;
mod math;
pub mod quick;
mod rounded;
pub mod usual;

use std::cmp::Ordering;

pub use self::dot::{Dot, Factor, Line};
use self::float::{narrow, widen};
use crate::{Format, IntCmp, PackedOp, Pure, Rounding, Type};

/// The bits of `op` on `args`. `from` is the type of the first operand and `to` that of the result.
/// Operands that `op` does not have are ignored.
#[inline]
pub fn eval(op: Pure, from: Type, to: Type, args: [u64; 3]) -> u64 {
    use Pure::*;
    let [a, b, c] = args;
    let width = from.bits();
    let sign = 1 << (width - 1);
    let signed = |bits| from.signed(bits);
    let saturated = |sum: i128| sum.clamp(-i128::from(sign), i128::from(sign) - 1) as u64;
    let count = || b as u32 & (width - 1);
    let x = || widen(from, a);
    let y = || widen(from, b);
    let bits = match op {
        Add | PtrAdd => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        MulHiS => ((i128::from(signed(a)) * i128::from(signed(b))) >> width) as u64,
        MulHiU => ((u128::from(a) * u128::from(b)) >> width) as u64,
        DivS if b == 0 => u64::MAX,
        DivS => signed(a).wrapping_div(signed(b)) as u64,
        DivU => a.checked_div(b).unwrap_or(u64::MAX),
        RemS if b == 0 => a,
        RemS => signed(a).wrapping_rem(signed(b)) as u64,
        RemU => a.checked_rem(b).unwrap_or(a),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << count(),
        ShrS => (signed(a) >> count()) as u64,
        ShrU => a >> count(),
        RotateLeft => a << count() | a >> ((width - count()) % width),
        MinS => signed(a).min(signed(b)) as u64,
        MinU => a.min(b),
        MaxS => signed(a).max(signed(b)) as u64,
        MaxU => a.max(b),
        AddSatS => saturated(i128::from(signed(a)) + i128::from(signed(b))),
        AddSatU => a.saturating_add(b).min(from.mask()),
        SubSatS => saturated(i128::from(signed(a)) - i128::from(signed(b))),
        SubSatU => a.saturating_sub(b),
        LeadingZeros => u64::from(a.leading_zeros()).wrapping_sub(u64::from(64 - width)),
        TrailingZeros => a.trailing_zeros().min(width).into(),
        CountOnes => a.count_ones().into(),
        CountUp if a >= b => 0,
        CountUp => a + 1,
        CountDown if a == 0 || a > b => b,
        CountDown => a - 1,

        FAdd => narrow(to, x() + y()),
        FSub => narrow(to, x() - y()),
        FMul => narrow(to, x() * y()),
        FDiv => narrow(to, x() / y()),
        Fma => float::fma(to, x(), y(), widen(from, c)),
        FMin => narrow(to, float::extreme(x(), y(), Ordering::Less)),
        FMax => narrow(to, float::extreme(x(), y(), Ordering::Greater)),
        FNeg => a ^ sign,
        FAbs => a & !sign,
        CopySign => a & !sign | b & sign,
        Sqrt => narrow(to, libm::sqrt(x())),
        Round(rounding) => narrow(to, float::whole(x(), rounding)),
        Math(function) => math::eval(function, from, a, b),
        Rounded { op, rounding, flush } => rounded::eval(op, rounding, flush, from, args),
        Flush => float::flush(from, a),
        Quick { function, flush } => {
            narrow(to, quick::apply(function, flush, f32::from_bits(a as u32)).into())
        }
        Packed(op, format) => packed(op, format, a, b) | packed(op, format, a >> 16, b >> 16) << 16,

        Cmp(test) => compare(test, a.cmp(&b), signed(a).cmp(&signed(b))).into(),
        FCmp(test) => u64::from(match x().partial_cmp(&y()) {
            Some(Ordering::Less) => test.less,
            Some(Ordering::Equal) => test.equal,
            Some(Ordering::Greater) => test.greater,
            None => test.unordered,
        }),
        Select if a != 0 => b,
        Select => c,

        Bitcast | Trunc | ZeroExtend => a,
        SignExtend => signed(a) as u64,
        Join => a | b << width,
        Decode { format: Format::BF16, index } => a >> (16 * index) << 16,
        Decode { format, index } => {
            narrow(to, float::decode(format, a >> (format.bits() * u32::from(index))))
        }
        Encode(format, rounding) => float::convert(format, x(), rounding),
        FloatToFloat(Rounding::NearestEven) => narrow(to, x()),
        FloatToFloat(rounding) => float::convert(to, x(), rounding),
        FloatToInt { signed: true, rounding } => {
            let most = (to.mask() >> 1) as i64;
            (float::whole(x(), rounding) as i64).clamp(!most, most) as u64
        }
        FloatToInt { signed: false, rounding } => (float::whole(x(), rounding) as u64).min(to.mask()),
        IntToFloat { signed: true, rounding } => {
            float::encode(to, signed(a) < 0, signed(a).unsigned_abs(), 0, rounding)
        }
        IntToFloat { signed: false, rounding } => float::encode(to, false, a, 0, rounding),
    };
    match op {
        _ if from != Type::F64 && to != Type::F64 => bits & to.mask(),
        FAdd | FSub | FMul | FMin | FMax => float::carry_nan(from, to, bits, &[b, a]),
        Fma => float::carry_nan(from, to, bits, &[b, c, a]),
        FDiv => float::carry_nan(from, to, bits, &[a, b]),
        Sqrt | Round(_) | FloatToFloat(_) => float::carry_nan(from, to, bits, &[a]),
        Encode(format, _) => float::carry_nan(from, format, bits, &[a]),
        _ => bits & to.mask(),
    }
}

/// On the lowest floats of `a` and `b`.
fn packed(op: PackedOp, format: Format, a: u64, b: u64) -> u64 {
    let [x, y] = [a, b].map(|bits| float::decode(format, bits));
    let result = match op {
        PackedOp::Add => x + y,
        PackedOp::Min => float::extreme(x, y, Ordering::Less),
        PackedOp::Max => float::extreme(x, y, Ordering::Greater),
    };
    float::convert(format, result, Rounding::NearestEven)
}

#[inline]
fn compare(test: IntCmp, unsigned: Ordering, signed: Ordering) -> bool {
    match test {
        IntCmp::Eq => unsigned.is_eq(),
        IntCmp::Ne => unsigned.is_ne(),
        IntCmp::LtS => signed.is_lt(),
        IntCmp::LeS => signed.is_le(),
        IntCmp::GtS => signed.is_gt(),
        IntCmp::GeS => signed.is_ge(),
        IntCmp::LtU => unsigned.is_lt(),
        IntCmp::LeU => unsigned.is_le(),
        IntCmp::GtU => unsigned.is_gt(),
        IntCmp::GeU => unsigned.is_ge(),
    }
}
