//! Conversions, and bit casts between any two shapes of one size.

use warptape_ir::{Pure, Rounding, Type, Value, Values};

use super::{ILL_TYPED, Lowerer};
use crate::Gap;
use crate::syntax::{Cast, Operand};
use crate::types::{Leaf, TypeId, container};

impl<'t> Lowerer<'t, '_, '_> {
    pub(super) fn cast(&mut self, cast: Cast, operand: &Operand<'t>, ty: TypeId) -> Result<Values, Gap> {
        let (values, sources, targets) =
            (self.operand(operand)?, self.types.leaves(operand.ty)?, self.types.leaves(ty)?);
        if cast == Cast::Reinterpret {
            return self.reinterpret(&values, &sources, &targets);
        }
        let is_wide = |ty| self.types.bits(ty) > Some(64);
        if is_wide(operand.ty) || is_wide(ty) {
            return self.wide_cast(cast, operand, ty);
        }
        let lanes = values.into_iter().zip(sources).zip(targets);
        Ok(lanes.map(|((value, from), to)| self.convert(cast, value, from, to)).collect())
    }

    pub(super) fn convert(&mut self, cast: Cast, value: Value, from: Leaf, to: Leaf) -> Value {
        let rounding = Rounding::NearestEven;
        match cast {
            Cast::Reinterpret => self.bitcast(value, to.ty),
            Cast::Resize { signed } => {
                let mut value = self.bitcast(value, container(from.bits));
                if from.ty != Type::I1 {
                    value = self.widened(value, from.bits, signed);
                }
                let value = self.builder.resize(value, signed, container(to.bits));
                let value = self.masked(value, to.bits);
                self.bitcast(value, to.ty)
            }
            Cast::FloatToFloat => self.builder.convert(Pure::FloatToFloat(rounding), value, to.ty),
            Cast::FloatToInt { signed } => {
                let op = Pure::FloatToInt { signed, rounding: Rounding::Zero };
                let value = self.builder.convert(op, value, container(to.bits.max(8)));
                self.cut(value, to.bits)
            }
            Cast::IntToFloat { signed } => {
                let value = self.widened(value, from.bits, signed);
                self.builder.convert(Pure::IntToFloat { signed, rounding }, value, to.ty)
            }
        }
    }

    /// An undefined lane stays visibly so, because that is how a store knows a 3-vector's padding.
    pub(super) fn bitcast(&mut self, value: Value, to: Type) -> Value {
        if self.is_undefined(value) {
            self.builder.undefined(to)
        } else {
            self.builder.convert(Pure::Bitcast, value, to)
        }
    }

    /// Lays `values` end to end, lowest bit first, and cuts that row of bits into `targets`.
    pub(super) fn reinterpret(
        &mut self,
        values: &[Value],
        sources: &[Leaf],
        targets: &[Leaf],
    ) -> Result<Values, Gap> {
        let total = |leaves: &[Leaf]| leaves.iter().map(|leaf| leaf.bits).sum::<u32>();
        if total(sources) != total(targets) {
            return Err(ILL_TYPED.into());
        }
        let mut results = Values::new();
        // The next source, and how many of its bits are taken.
        let (mut next, mut taken) = (0, 0);
        for target in targets {
            if taken == 0 && sources[next].bits == target.bits && sources[next].ty.bits() == target.ty.bits()
            {
                results.push(self.bitcast(values[next], target.ty));
                next += 1;
                continue;
            }
            let (mut joined, mut filled) = (None, 0);
            while filled < target.bits {
                let source = sources[next];
                let mut part = self.bitcast(values[next], container(source.ty.bits()));
                if taken > 0 {
                    part = self.with_constant(Pure::ShrU, part, taken.into());
                }
                part = self.builder.resize(part, false, container(target.ty.bits()));
                if let Some(lower) = joined {
                    part = self.with_constant(Pure::Shl, part, filled.into());
                    part = self.builder.pure(Pure::Or, &[lower, part]);
                }
                joined = Some(part);
                let moved = (source.bits - taken).min(target.bits - filled);
                filled += moved;
                taken += moved;
                if taken == source.bits {
                    (next, taken) = (next + 1, 0);
                }
            }
            let joined = self.masked(joined.ok_or(ILL_TYPED)?, target.bits);
            results.push(self.bitcast(joined, target.ty));
        }
        Ok(results)
    }
}
