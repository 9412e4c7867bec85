//! Arithmetic and comparisons, lane by lane.
//!
//! An integer of an odd width, `i1` among them, is computed in a wider type: extended before, and cut after.

use smallvec::SmallVec;
use warptape_ir::{IntCmp, Pure, Type, Value, Values};

use super::{ILL_TYPED, Lowerer, low_bits};
use crate::Gap;
use crate::syntax::Operand;
use crate::types::{Kind, TypeId, container};

impl<'t> Lowerer<'t, '_, '_> {
    /// Applies `apply` to each lane of operands that have equally many.
    pub(super) fn each_lane(
        &mut self,
        operands: &[&Operand<'t>],
        mut apply: impl FnMut(&mut Self, &[Value]) -> Value,
    ) -> Result<Values, Gap> {
        let mut columns = SmallVec::<[Values; 3]>::new();
        for operand in operands {
            columns.push(self.operand(operand)?);
        }
        let count = columns.first().map_or(0, Values::len);
        if columns.iter().any(|column| column.len() != count) {
            return Err(ILL_TYPED.into());
        }
        let row = |lane: usize| columns.iter().map(|column| column[lane]).collect::<Values>();
        Ok((0..count).map(|lane| apply(self, &row(lane))).collect())
    }

    pub(super) fn lanewise(&mut self, op: Pure, operands: &[&Operand<'t>]) -> Result<Values, Gap> {
        self.each_lane(operands, |this, args| this.builder.pure(op, args))
    }

    pub(super) fn with_constant(&mut self, op: Pure, value: Value, bits: u64) -> Value {
        let constant = self.builder.constant(self.builder.type_of(value), bits);
        self.builder.pure(op, &[value, constant])
    }

    /// The width of an integer, or of each in a vector.
    pub(super) fn int_bits(&self, ty: TypeId) -> Result<u32, Gap> {
        match *self.types.kind(self.types.lanes(ty).0) {
            Kind::Int(bits) => Ok(bits),
            _ => Err(ILL_TYPED.into()),
        }
    }

    /// An integer of `bits` bits as the same number in a type that has arithmetic.
    pub(super) fn widened(&mut self, value: Value, bits: u32, signed: bool) -> Value {
        let ty = self.builder.type_of(value);
        if ty == Type::I1 {
            self.builder.resize(value, signed, Type::I8)
        } else if signed && bits < ty.bits() {
            let spare = u64::from(ty.bits() - bits);
            let raised = self.with_constant(Pure::Shl, value, spare);
            self.with_constant(Pure::ShrS, raised, spare)
        } else {
            value
        }
    }

    /// The lowest `bits` bits of an integer, in the type that holds so many.
    pub(super) fn cut(&mut self, value: Value, bits: u32) -> Value {
        let value = self.builder.resize(value, false, container(bits));
        self.masked(value, bits)
    }

    pub(super) fn masked(&mut self, value: Value, bits: u32) -> Value {
        if bits < self.builder.type_of(value).bits() {
            self.with_constant(Pure::And, value, low_bits(bits))
        } else {
            value
        }
    }

    pub(super) fn binary(
        &mut self,
        op: Pure,
        left: &Operand<'t>,
        right: &Operand<'t>,
    ) -> Result<Values, Gap> {
        let bits = match *self.types.kind(self.types.lanes(left.ty).0) {
            Kind::Int(bits) if !matches!(op, Pure::And | Pure::Or | Pure::Xor) => bits,
            _ => return self.lanewise(op, &[left, right]),
        };
        if bits > 64 {
            return self.wide_binary(op, left, right);
        }
        let signed = matches!(op, Pure::DivS | Pure::RemS | Pure::ShrS);
        self.each_lane(&[left, right], |this, args| {
            let args = [args[0], args[1]].map(|arg| this.widened(arg, bits, signed));
            let result = this.builder.pure(op, &args);
            this.cut(result, bits)
        })
    }

    pub(super) fn compare(
        &mut self,
        holds: IntCmp,
        left: &Operand<'t>,
        right: &Operand<'t>,
    ) -> Result<Values, Gap> {
        let bits = self.types.bits(self.types.lanes(left.ty).0).ok_or(ILL_TYPED)?;
        if bits > 64 {
            return self.wide_compare(holds, left, right);
        }
        self.each_lane(&[left, right], |this, args| {
            let args = [args[0], args[1]].map(|arg| this.widened(arg, bits, is_signed(holds)));
            this.builder.pure(Pure::Cmp(holds), &args)
        })
    }
}

pub(super) fn is_signed(holds: IntCmp) -> bool {
    matches!(holds, IntCmp::LtS | IntCmp::LeS | IntCmp::GtS | IntCmp::GeS)
}
