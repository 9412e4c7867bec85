//! The `llvm.*` functions that clang emits, for its own needs and for `__builtin_*`.

use warptape_ir::*;

use super::{ILL_TYPED, Lowerer, one};
use crate::Gap;
use crate::syntax::{Argument, Cast, Operand};
use crate::types::{TypeId, container};

impl<'t> Lowerer<'t, '_, '_> {
    /// `name` is what follows `llvm.`, with the types that overload it at its end.
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        args: &[Argument<'t>],
        returns: TypeId,
    ) -> Result<Values, Gap> {
        let unknown = || format!("the intrinsic `llvm.{name}`");
        let mut words = name.split('.');
        let [first, second, third] = [(); 3].map(|()| words.next().unwrap_or(""));
        let operands: smallvec::SmallVec<[_; 4]> = args.iter().map(|arg| &arg.operand).collect();
        if let Some((op, count)) = float_function(first) {
            return if count == args.len() { self.lanewise(op, &operands) } else { Err(unknown()) };
        }
        match (first, second, &operands[..]) {
            ("lifetime", "start", [.., pointer]) => {
                let pointer = self.scalar(pointer)?;
                if let Some(&slot) = self.slots.get(&pointer) {
                    self.declare(slot);
                }
                Ok(Values::new())
            }
            ("lifetime", "end", _) | ("assume" | "donothing" | "sideeffect" | "prefetch", ..) => {
                Ok(Values::new())
            }
            ("var", "annotation", _) | ("invariant", "end", _) => Ok(Values::new()),
            ("invariant", "start", [_, value])
            | ("expect" | "annotation" | "arithmetic" | "canonicalize", _, [value, ..])
            | ("ptr", "annotation", [value, ..]) => self.operand(value),
            ("is", "constant", _) => Ok(one(self.builder.constant(Type::I1, 0))),
            ("objectsize", _, [_, minimum, ..]) => {
                let unknown_size = if minimum.literal() == Some(0) { u64::MAX } else { 0 };
                Ok(one(self.builder.constant(container(self.int_bits(returns)?), unknown_size)))
            }
            ("memcpy" | "memmove" | "memset", _, [_, _, _, _]) => self.block_access(first == "memset", args),
            ("is", "fpclass", [value, classes]) => {
                self.is_in_class(value, classes.literal().ok_or(ILL_TYPED)?)
            }
            ("minimum" | "maximum", _, [left, right]) => {
                let op = if first == "minimum" { Pure::FMin } else { Pure::FMax };
                self.each_lane(&[left, right], |this, args| this.keeping_nan(op, args))
            }
            ("frexp", _, [value]) => {
                let mut parts = self.lanewise(Pure::Math(MathFn::FrexpFraction), &[value])?;
                parts.extend(self.lanewise(Pure::Math(MathFn::FrexpExponent), &[value])?);
                Ok(parts)
            }
            ("lround" | "llround" | "lrint" | "llrint", _, [value]) => {
                let op = if first.ends_with("round") { Pure::Math(MathFn::RoundAway) } else { ROUND_EVEN };
                let (to, convert) = (
                    container(self.int_bits(returns)?),
                    Pure::FloatToInt { signed: true, rounding: Rounding::Zero },
                );
                self.each_lane(&[value], |this, args| {
                    let whole = this.builder.pure(op, args);
                    this.builder.convert(convert, whole, to)
                })
            }
            ("fptosi" | "fptoui", "sat", [value]) if self.plain_bits(returns).is_some() => {
                self.cast(Cast::FloatToInt { signed: first == "fptosi" }, value, returns)
            }
            ("vector", "reduce", [.., _]) => {
                let op = reduction(third)
                    .filter(|_| self.types.bits(returns).is_some_and(|bits| Type::int(bits).is_some()));
                self.reduce(op.ok_or_else(unknown)?, &operands)
            }
            ("sadd" | "uadd" | "ssub" | "usub" | "smul" | "umul", "with", [left, right]) => {
                let bits = self.int_bits(left.ty).ok().filter(|&bits| bits <= 64).ok_or_else(unknown)?;
                self.with_overflow(first, left, right, bits)
            }
            (_, _, [value, ..]) => {
                let bits = self.plain_bits(value.ty).ok_or_else(unknown)?;
                self.integer_intrinsic(first, second, &operands, bits)?.ok_or_else(unknown)
            }
            _ => Err(unknown()),
        }
    }

    /// The width of integers that need no extending and cutting.
    fn plain_bits(&self, ty: TypeId) -> Option<u32> {
        self.int_bits(ty).ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))
    }

    fn integer_intrinsic(
        &mut self,
        first: &str,
        second: &str,
        operands: &[&Operand<'t>],
        bits: u32,
    ) -> Result<Option<Values>, Gap> {
        let values = match (first, second, operands) {
            ("ctpop", _, [value]) => self.lanewise(Pure::CountOnes, &[value]),
            ("ctlz", _, [value, _]) => self.lanewise(Pure::LeadingZeros, &[value]),
            ("cttz", _, [value, _]) => self.lanewise(Pure::TrailingZeros, &[value]),
            ("smin" | "smax" | "umin" | "umax", _, [_, _]) => {
                self.lanewise(reduction(first).ok_or(ILL_TYPED)?, operands)
            }
            ("sadd", "sat", [_, _]) => self.lanewise(Pure::AddSatS, operands),
            ("uadd", "sat", [_, _]) => self.lanewise(Pure::AddSatU, operands),
            ("ssub", "sat", [_, _]) => self.lanewise(Pure::SubSatS, operands),
            ("usub", "sat", [_, _]) => self.lanewise(Pure::SubSatU, operands),
            ("abs", _, [value, _]) => self.each_lane(&[value], |this, args| {
                let zero = this.builder.constant(container(bits), 0);
                let negated = this.builder.pure(Pure::Sub, &[zero, args[0]]);
                this.builder.pure(Pure::MaxS, &[args[0], negated])
            }),
            ("bswap", _, [_]) => self.each_lane(operands, |this, args| this.reversed(args[0], bits, 8)),
            ("bitreverse", _, [_]) => self.each_lane(operands, |this, args| this.reversed(args[0], bits, 1)),
            ("fshl" | "fshr", _, [_, _, _]) => {
                self.each_lane(operands, |this, args| this.funnel_shift(first == "fshl", args))
            }
            _ => return Ok(None),
        };
        values.map(Some)
    }

    /// `memcpy`, `memmove` and `memset`: the target, the source or the byte, the size, and `volatile`.
    fn block_access(&mut self, is_fill: bool, args: &[Argument<'t>]) -> Result<Values, Gap> {
        let volatile = args[3].operand.literal() != Some(0);
        let access = |arg: &Argument| {
            self.types.space(arg.operand.ty).map(|space| Access { space, align: arg.align, volatile })
        };
        let to = access(&args[0])?;
        let op = if is_fill { Op::Fill(to) } else { Op::Copy { to, from: access(&args[1])? } };
        let args = [
            self.scalar(&args[0].operand)?,
            self.scalar(&args[1].operand)?,
            self.index(&args[2].operand, false)?,
        ];
        Ok(self.builder.emit(op, &args, &[]))
    }

    /// All results, and then for each whether it wrapped.
    fn with_overflow(
        &mut self,
        name: &str,
        left: &Operand<'t>,
        right: &Operand<'t>,
        bits: u32,
    ) -> Result<Values, Gap> {
        let (op, exact) = match name {
            "sadd" => (Pure::Add, Pure::AddSatS),
            "uadd" => (Pure::Add, Pure::AddSatU),
            "ssub" => (Pure::Sub, Pure::SubSatS),
            "usub" => (Pure::Sub, Pure::SubSatU),
            "smul" => (Pure::Mul, Pure::MulHiS),
            _ => (Pure::Mul, Pure::MulHiU),
        };
        let (signed, mut flags) = (name.starts_with('s'), Values::new());
        let mut results = self.each_lane(&[left, right], |this, args| {
            let args = [args[0], args[1]].map(|arg| this.widened(arg, bits, signed));
            let (result, found) = (this.builder.pure(op, &args), this.builder.pure(exact, &args));
            let ty = this.builder.type_of(result);
            let expected = match exact {
                Pure::MulHiS => this.with_constant(Pure::ShrS, result, u64::from(ty.bits() - 1)),
                Pure::MulHiU => this.builder.constant(ty, 0),
                _ => result,
            };
            let wrapped = this.builder.pure(Pure::Cmp(IntCmp::Ne), &[found, expected]);
            // Operands of mixed signs come in an odd width, which may overflow where its container does not.
            let kept = this.cut(result, bits);
            let restored = this.widened(kept, bits, signed);
            let lost = this.builder.pure(Pure::Cmp(IntCmp::Ne), &[restored, result]);
            flags.push(this.builder.pure(Pure::Or, &[wrapped, lost]));
            kept
        })?;
        results.extend(flags);
        Ok(results)
    }

    /// Reverses the order of groups of `unit` bits, by swapping ever larger neighbours.
    fn reversed(&mut self, mut value: Value, bits: u32, mut unit: u32) -> Value {
        while unit < bits {
            let every_other = u64::MAX / ((1 << unit) + 1);
            let lower = self.with_constant(Pure::And, value, every_other);
            let lower = self.with_constant(Pure::Shl, lower, unit.into());
            let upper = self.with_constant(Pure::ShrU, value, unit.into());
            let upper = self.with_constant(Pure::And, upper, every_other);
            value = self.builder.pure(Pure::Or, &[lower, upper]);
            unit *= 2;
        }
        value
    }

    /// The other half moves by the width less the count. Two steps keep a count of zero right.
    pub(super) fn funnel_shift(&mut self, left: bool, args: &[Value]) -> Value {
        let (kept, other, forth, back) = match left {
            true => (args[0], args[1], Pure::Shl, Pure::ShrU),
            false => (args[1], args[0], Pure::ShrU, Pure::Shl),
        };
        let kept = self.builder.pure(forth, &[kept, args[2]]);
        let rest = self.with_constant(Pure::Xor, args[2], u64::MAX);
        let other = self.with_constant(back, other, 1);
        let other = self.builder.pure(back, &[other, rest]);
        self.builder.pure(Pure::Or, &[kept, other])
    }

    fn keeping_nan(&mut self, op: Pure, args: &[Value]) -> Value {
        let has_nan = self.builder.pure(Pure::FCmp(FloatCmp::UNORDERED), args);
        let (nan, number) = (self.builder.pure(Pure::FAdd, args), self.builder.pure(op, args));
        self.choose(has_nan, nan, number)
    }

    fn reduce(&mut self, op: Pure, operands: &[&Operand<'t>]) -> Result<Values, Gap> {
        let mut lanes = Values::new();
        for operand in operands {
            lanes.extend(self.operand(operand)?);
        }
        Ok(lanes.into_iter().reduce(|all, lane| self.builder.pure(op, &[all, lane])).into_iter().collect())
    }

    /// `classes` has a bit for each of: signalling NaN, quiet NaN, and then from minus infinity through
    /// normal, subnormal and zero up to plus infinity. Each class is one range of bit patterns.
    fn is_in_class(&mut self, value: &Operand<'t>, classes: u64) -> Result<Values, Gap> {
        let (bits, fraction) = match self.types.leaves(value.ty)?.first().map(|leaf| leaf.ty) {
            Some(Type::F16) => (16, 10),
            Some(Type::F32) => (32, 23),
            Some(Type::F64) => (64, 52),
            _ => return Err(ILL_TYPED.into()),
        };
        let (sign, normal) = (1u64 << (bits - 1), 1u64 << fraction);
        let (infinity, quiet) = (sign - normal, sign - normal / 2);
        // The range of magnitudes, and its class when negative and when positive.
        let ranges = [
            (0..1, 5, 6),
            (1..normal, 4, 7),
            (normal..infinity, 3, 8),
            (infinity..infinity + 1, 2, 9),
            (infinity + 1..quiet, 0, 0),
            (quiet..sign, 1, 1),
        ];
        self.each_lane(&[value], |this, args| {
            let pattern = this.bitcast(args[0], container(bits));
            let mut found = this.builder.constant(Type::I1, 0);
            for (range, negative, positive) in &ranges {
                for (class, sign) in [(negative, sign), (positive, 0)] {
                    if classes >> class & 1 == 1 {
                        let above = this.with_constant(Pure::Sub, pattern, sign | range.start);
                        let within =
                            this.with_constant(Pure::Cmp(IntCmp::LtU), above, range.end - range.start);
                        found = this.builder.pure(Pure::Or, &[found, within]);
                    }
                }
            }
            found
        })
    }
}

const ROUND_EVEN: Pure = Pure::Round(Rounding::NearestEven);

/// An intrinsic on floats that is one operation, and the number of its operands.
fn float_function(name: &str) -> Option<(Pure, usize)> {
    let math = |function, count| (Pure::Math(function), count);
    Some(match name {
        "fmuladd" | "fma" => (Pure::Fma, 3),
        "fabs" => (Pure::FAbs, 1),
        "sqrt" => (Pure::Sqrt, 1),
        "copysign" => (Pure::CopySign, 2),
        "minnum" | "minimumnum" => (Pure::FMin, 2),
        "maxnum" | "maximumnum" => (Pure::FMax, 2),
        "floor" => (Pure::Round(Rounding::Down), 1),
        "ceil" => (Pure::Round(Rounding::Up), 1),
        "trunc" => (Pure::Round(Rounding::Zero), 1),
        "rint" | "nearbyint" | "roundeven" => (ROUND_EVEN, 1),
        "round" => math(MathFn::RoundAway, 1),
        "sin" => math(MathFn::Sin, 1),
        "cos" => math(MathFn::Cos, 1),
        "tan" => math(MathFn::Tan, 1),
        "asin" => math(MathFn::Asin, 1),
        "acos" => math(MathFn::Acos, 1),
        "atan" => math(MathFn::Atan, 1),
        "sinh" => math(MathFn::Sinh, 1),
        "cosh" => math(MathFn::Cosh, 1),
        "tanh" => math(MathFn::Tanh, 1),
        "exp" => math(MathFn::Exp, 1),
        "exp2" => math(MathFn::Exp2, 1),
        "exp10" => math(MathFn::Exp10, 1),
        "log" => math(MathFn::Log, 1),
        "log2" => math(MathFn::Log2, 1),
        "log10" => math(MathFn::Log10, 1),
        "atan2" => math(MathFn::Atan2, 2),
        "pow" => math(MathFn::Pow, 2),
        "powi" => math(MathFn::Pown, 2),
        "ldexp" => math(MathFn::Ldexp, 2),
        _ => return None,
    })
}

fn reduction(name: &str) -> Option<Pure> {
    Some(match name {
        "add" => Pure::Add,
        "mul" => Pure::Mul,
        "and" => Pure::And,
        "or" => Pure::Or,
        "xor" => Pure::Xor,
        "smin" => Pure::MinS,
        "smax" => Pure::MaxS,
        "umin" => Pure::MinU,
        "umax" => Pure::MaxU,
        "fadd" => Pure::FAdd,
        "fmul" => Pure::FMul,
        "fmin" => Pure::FMin,
        "fmax" => Pure::FMax,
        _ => return None,
    })
}
