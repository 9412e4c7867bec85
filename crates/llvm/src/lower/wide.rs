//! Integers of 65 to 128 bits, as two `I64`s. OpenCL C's `long long` has 128 bits, so one literal such as
//! `1ULL` makes a whole expression this wide.

use warptape_ir::{Edge, FloatCmp, IntCmp, MathFn, Pure, Rounding, Terminator, Type, Value, Values};

use super::arithmetic::is_signed;
use super::{ILL_TYPED, Lowerer, one};
use crate::Gap;
use crate::syntax::{Cast, Operand};
use crate::types::{Leaf, TypeId};

/// The low half, then the high one.
type Wide = [Value; 2];

impl<'t> Lowerer<'t, '_, '_> {
    /// An integer or a pointer of any width, extended to 128 bits.
    fn wide(&mut self, operand: &Operand<'t>, signed: bool) -> Result<Wide, Gap> {
        let bits = self.types.bits(operand.ty).ok_or(ILL_TYPED)?;
        Ok(match self.operand(operand)?[..] {
            [low, high] => [low, self.widened(high, bits - 64, signed)],
            [narrow] => {
                let low =
                    self.convert(Cast::Resize { signed }, narrow, self.types.leaves(operand.ty)?[0], HALF);
                [low, if signed { self.with_constant(Pure::ShrS, low, 63) } else { self.half(0) }]
            }
            _ => return Err(ILL_TYPED.into()),
        })
    }

    /// The low bits of `wide`, as an integer or a pointer of any width.
    fn cut_wide(&mut self, [low, high]: Wide, ty: TypeId) -> Result<Values, Gap> {
        match self.types.leaves(ty)?[..] {
            [_, Leaf { bits, .. }] => Ok([low, self.masked(high, bits)][..].into()),
            [narrow] => Ok(one(self.convert(Cast::Resize { signed: false }, low, HALF, narrow))),
            _ => Err(ILL_TYPED.into()),
        }
    }

    fn half(&mut self, bits: u64) -> Value {
        self.builder.constant(Type::I64, bits)
    }

    fn op(&mut self, op: Pure, left: Value, right: Value) -> Value {
        self.builder.pure(op, &[left, right])
    }

    fn choose_wide(&mut self, condition: Value, then: Wide, otherwise: Wide) -> Wide {
        [0, 1].map(|half| self.choose(condition, then[half], otherwise[half]))
    }

    pub(super) fn wide_binary(
        &mut self,
        op: Pure,
        left: &Operand<'t>,
        right: &Operand<'t>,
    ) -> Result<Values, Gap> {
        let signed = matches!(op, Pure::DivS | Pure::RemS | Pure::ShrS);
        let (a, b) = (self.wide(left, signed)?, self.wide(right, signed)?);
        let result = match op {
            Pure::Add | Pure::Sub => self.with_carry(op, a, b),
            Pure::Mul => {
                let carried = self.op(Pure::MulHiU, a[0], b[0]);
                let crossed = [self.op(op, a[0], b[1]), self.op(op, a[1], b[0])];
                [
                    self.op(op, a[0], b[0]),
                    crossed.into_iter().fold(carried, |sum, part| self.op(Pure::Add, sum, part)),
                ]
            }
            Pure::Shl | Pure::ShrU | Pure::ShrS => self.shift(op, a, b[0]),
            Pure::DivU => self.divide(a, b).0,
            Pure::RemU => self.divide(a, b).1,
            Pure::DivS | Pure::RemS => {
                let ((a, a_is_negative), (b, b_is_negative)) = (self.magnitude(a), self.magnitude(b));
                let (quotient, remainder) = self.divide(a, b);
                if op == Pure::DivS {
                    let differ = self.op(Pure::Xor, a_is_negative, b_is_negative);
                    self.negated_if(differ, quotient)
                } else {
                    self.negated_if(a_is_negative, remainder)
                }
            }
            _ => return Err(ILL_TYPED.into()),
        };
        self.cut_wide(result, left.ty)
    }

    fn with_carry(&mut self, op: Pure, a: Wide, b: Wide) -> Wide {
        let (low, high) = (self.op(op, a[0], b[0]), self.op(op, a[1], b[1]));
        let carry = self.op(Pure::Cmp(IntCmp::LtU), if op == Pure::Add { low } else { a[0] }, b[0]);
        let carry = self.builder.resize(carry, false, Type::I64);
        [low, self.op(op, high, carry)]
    }

    fn negated_if(&mut self, condition: Value, value: Wide) -> Wide {
        let zero = self.half(0);
        let negated = self.with_carry(Pure::Sub, [zero; 2], value);
        self.choose_wide(condition, negated, value)
    }

    /// The absolute value, and whether the number is negative.
    fn magnitude(&mut self, value: Wide) -> (Wide, Value) {
        let is_negative = self.with_constant(Pure::Cmp(IntCmp::LtS), value[1], 0);
        (self.negated_if(is_negative, value), is_negative)
    }

    fn shift(&mut self, op: Pure, [low, high]: Wide, count: Value) -> Wide {
        let across = self.funnel_shift(op == Pure::Shl, &[high, low, count]);
        let inside = self.op(op, if op == Pure::Shl { low } else { high }, count);
        let fill = if op == Pure::ShrS { self.with_constant(op, high, 63) } else { self.half(0) };
        let whole_half = self.with_constant(Pure::And, count, 64);
        let is_far = self.with_constant(Pure::Cmp(IntCmp::Ne), whole_half, 0);
        match op {
            Pure::Shl => self.choose_wide(is_far, [fill, inside], [inside, across]),
            _ => self.choose_wide(is_far, [inside, fill], [across, inside]),
        }
    }

    /// The unsigned quotient and remainder. Operands nearly always fit in their low halves; for others, a
    /// loop moves the dividend into the remainder bit by bit, and the quotient in behind it.
    fn divide(&mut self, dividend: Wide, divisor: Wide) -> (Wide, Wide) {
        let [step, done] = [(); 2].map(|()| self.builder.new_block());
        let (zero, steps) = (self.half(0), self.half(128));
        let highs = self.op(Pure::Or, dividend[1], divisor[1]);
        let condition = self.op(Pure::Cmp(IntCmp::Ne), highs, zero);
        let [quotient, remainder] = [Pure::DivU, Pure::RemU].map(|op| self.op(op, dividend[0], divisor[0]));
        self.builder.end(Terminator::Branch {
            condition,
            then: Edge { to: step, args: vec![dividend[0], dividend[1], zero, zero, steps] },
            otherwise: Edge { to: done, args: vec![quotient, zero, remainder, zero] },
        });

        self.builder.block = step;
        let state = [(); 5].map(|()| self.builder.add_param(step, Type::I64));
        let once = self.half(1);
        let [high, rest_low, rest_high] =
            [1, 2, 3].map(|at| self.funnel_shift(true, &[state[at], state[at - 1], once]));
        let fits = self.holds_wide(IntCmp::GeU, [rest_low, rest_high], divisor);
        let reduced = self.with_carry(Pure::Sub, [rest_low, rest_high], divisor);
        let rest = self.choose_wide(fits, reduced, [rest_low, rest_high]);
        let (low, bit) = (self.op(Pure::Shl, state[0], once), self.builder.resize(fits, false, Type::I64));
        let results = vec![self.op(Pure::Or, low, bit), high, rest[0], rest[1]];
        let left = self.op(Pure::Sub, state[4], once);
        let condition = self.op(Pure::Cmp(IntCmp::Ne), left, zero);
        let then = Edge { to: step, args: [&results[..], &[left]].concat() };
        self.builder.end(Terminator::Branch { condition, then, otherwise: Edge { to: done, args: results } });

        self.builder.block = done;
        let [quotient, remainder] =
            [(); 2].map(|()| [(); 2].map(|()| self.builder.add_param(done, Type::I64)));
        (quotient, remainder)
    }

    pub(super) fn wide_compare(
        &mut self,
        holds: IntCmp,
        left: &Operand<'t>,
        right: &Operand<'t>,
    ) -> Result<Values, Gap> {
        let (a, b) = (self.wide(left, is_signed(holds))?, self.wide(right, is_signed(holds))?);
        Ok(one(self.holds_wide(holds, a, b)))
    }

    /// The high halves decide, unless they are equal.
    fn holds_wide(&mut self, holds: IntCmp, a: Wide, b: Wide) -> Value {
        let unsigned = match holds {
            IntCmp::LtS => IntCmp::LtU,
            IntCmp::LeS => IntCmp::LeU,
            IntCmp::GtS => IntCmp::GtU,
            IntCmp::GeS => IntCmp::GeU,
            other => other,
        };
        let tied = self.op(Pure::Cmp(IntCmp::Eq), a[1], b[1]);
        let (by_low, by_high) =
            (self.op(Pure::Cmp(unsigned), a[0], b[0]), self.op(Pure::Cmp(holds), a[1], b[1]));
        self.choose(tied, by_low, by_high)
    }

    pub(super) fn wide_cast(&mut self, cast: Cast, operand: &Operand<'t>, ty: TypeId) -> Result<Values, Gap> {
        match cast {
            Cast::Resize { signed } => {
                let wide = self.wide(operand, signed)?;
                self.cut_wide(wide, ty)
            }
            Cast::IntToFloat { signed } => {
                let (wide, to) =
                    (self.wide(operand, signed)?, *self.types.scalars(ty)?.first().ok_or(ILL_TYPED)?);
                if !signed {
                    return Ok(one(self.float_of(wide, to)));
                }
                let (wide, is_negative) = self.magnitude(wide);
                let float = self.float_of(wide, to);
                let negated = self.builder.pure(Pure::FNeg, &[float]);
                Ok(one(self.choose(is_negative, negated, float)))
            }
            Cast::FloatToInt { .. } => {
                let float = self.scalar(operand)?;
                let wide = self.truncated(float);
                self.cut_wide(wide, ty)
            }
            Cast::FloatToFloat | Cast::Reinterpret => Err(ILL_TYPED.into()),
        }
    }

    /// Converts the leading 64 bits. The last of them stands for all that are dropped, so it rounds once.
    fn float_of(&mut self, wide: Wide, to: Type) -> Value {
        let (width, zeros) = (self.half(64), self.builder.pure(Pure::LeadingZeros, &[wide[1]]));
        let dropped = self.op(Pure::Sub, width, zeros);
        let leading = self.shift(Pure::ShrU, wide, dropped);
        let restored = self.shift(Pure::Shl, leading, dropped);
        let inexact = self.op(Pure::Cmp(IntCmp::Ne), restored[0], wide[0]);
        let sticky = self.builder.resize(inexact, false, Type::I64);
        let leading = self.op(Pure::Or, leading[0], sticky);
        let float = self.builder.convert(Pure::IntToFloat { signed: false, rounding: NEAREST }, leading, to);
        let exponent = self.builder.resize(dropped, false, Type::I32);
        self.op(Pure::Math(MathFn::Ldexp), float, exponent)
    }

    /// Splits a float at 2^64, which is exact in a double.
    fn truncated(&mut self, float: Value) -> Wide {
        let double = self.builder.convert(Pure::FloatToFloat(NEAREST), float, Type::F64);
        let size = self.builder.pure(Pure::FAbs, &[double]);
        let unit = 18_446_744_073_709_551_616f64.to_bits();
        let parts = [Pure::Math(MathFn::Fmod), Pure::FDiv].map(|op| self.with_constant(op, size, unit));
        let to_int = Pure::FloatToInt { signed: false, rounding: Rounding::Zero };
        let wide = parts.map(|part| self.builder.convert(to_int, part, Type::I64));
        let is_negative = self.with_constant(Pure::FCmp(FloatCmp::LT), double, 0);
        self.negated_if(is_negative, wide)
    }
}

const HALF: Leaf = Leaf { ty: Type::I64, bits: 64, offset: 0 };
const NEAREST: Rounding = Rounding::NearestEven;
