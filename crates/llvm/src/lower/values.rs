//! Operands as lists of scalars, and the instructions that only rearrange such lists.

use std::ops::Range;

use warptape_ir::{IntCmp, Op, Pure, Type, Value, ValueKind, Values};

use super::{ILL_TYPED, Lowerer, low_bits, one};
use crate::Gap;
use crate::lexer::unescape;
use crate::link::Target;
use crate::syntax::{Expr, Operand};
use crate::types::{Kind, TypeId};

impl<'t> Lowerer<'t, '_, '_> {
    /// The values of an operand. They always agree with its type.
    pub(super) fn operand(&mut self, operand: &Operand<'t>) -> Result<Values, Gap> {
        let values = match &operand.expr {
            Expr::Local(local) => {
                return match &self.locals[*local] {
                    Some((ty, values)) if *ty == operand.ty => Ok(Values::from_slice(values)),
                    Some(_) => Err(ILL_TYPED.into()),
                    None => Err("an LLVM value that is used before it is defined".into()),
                };
            }
            Expr::Undefined => return self.undefined(operand.ty),
            Expr::Zero => return self.constants(operand.ty, std::iter::repeat(0)),
            Expr::Bits(halves) => self.constants(operand.ty, halves.iter().copied())?,
            Expr::Text(text) => self.constants(operand.ty, unescape(text).into_iter().map(u64::from))?,
            Expr::Global(name) => one(self.address_of(name)?),
            Expr::Splat(lane) => {
                Values::from_elem(self.scalar(lane)?, self.types.lanes(operand.ty).1 as usize)
            }
            Expr::Members(members) => {
                let (mut values, count) = (Values::new(), self.types.leaves(operand.ty)?.len());
                for member in members {
                    values.extend(self.operand(member)?);
                    if values.len() > count {
                        break;
                    }
                }
                values
            }
            Expr::Operation(operation) => self.operation(operation, operand.ty)?,
        };
        self.check(&values, operand.ty)?;
        Ok(values)
    }

    pub(super) fn scalar(&mut self, operand: &Operand<'t>) -> Result<Value, Gap> {
        match self.operand(operand)?[..] {
            [value] => Ok(value),
            _ => Err("a vector or a wide integer in the place of a scalar".into()),
        }
    }

    pub(super) fn check(&self, values: &[Value], ty: TypeId) -> Result<(), Gap> {
        let found = values.iter().map(|&value| self.builder.type_of(value));
        if found.eq(self.types.leaves(ty)?.iter().map(|leaf| leaf.ty)) {
            Ok(())
        } else {
            Err(ILL_TYPED.into())
        }
    }

    pub(super) fn undefined(&mut self, ty: TypeId) -> Result<Values, Gap> {
        Ok(self.types.leaves(ty)?.iter().map(|leaf| self.builder.undefined(leaf.ty)).collect())
    }

    pub(super) fn is_undefined(&self, value: Value) -> bool {
        matches!(self.builder.function.values[value].kind, ValueKind::Undefined(_))
    }

    fn constants(&mut self, ty: TypeId, bits: impl Iterator<Item = u64>) -> Result<Values, Gap> {
        let leaves = self.types.leaves(ty)?;
        Ok(leaves
            .iter()
            .zip(bits)
            .map(|(leaf, bits)| self.builder.constant(leaf.ty, bits & low_bits(leaf.bits)))
            .collect())
    }

    fn address_of(&mut self, name: &'t str) -> Result<Value, Gap> {
        let variable = match self.linker.resolve(self.definition.symbol.unit, name) {
            Some(Target::Global(id)) => self.linker.variable(id, self.types, self.builder.site)?,
            Some(Target::Function(_)) => return Err(format!("the address of the function `{name}`")),
            None => return Err(self.linker.undefined(name, self.builder.site)),
        };
        Ok(self.builder.value(Op::VarAddr(variable), &[], Type::Ptr))
    }

    pub(super) fn select(
        &mut self,
        condition: &Operand<'t>,
        then: &Operand<'t>,
        otherwise: &Operand<'t>,
    ) -> Result<Values, Gap> {
        let (conditions, then, otherwise) =
            (self.operand(condition)?, self.operand(then)?, self.operand(otherwise)?);
        let lanes = conditions.iter().cycle().zip(then).zip(otherwise);
        Ok(lanes.map(|((&condition, then), otherwise)| self.choose(condition, then, otherwise)).collect())
    }

    pub(super) fn choose(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.builder.pure(Pure::Select, &[condition, then, otherwise])
    }

    /// A vector's index as an `I64`.
    pub(super) fn lane_index(&mut self, index: &Operand<'t>) -> Result<Value, Gap> {
        self.index(index, false)
    }

    fn is_lane(&mut self, index: Value, lane: usize) -> Value {
        self.with_constant(Pure::Cmp(IntCmp::Eq), index, lane as u64)
    }

    /// An index outside the vector gives an undefined value.
    pub(super) fn extract_element(
        &mut self,
        vector: &Operand<'t>,
        index: &Operand<'t>,
    ) -> Result<Values, Gap> {
        let lanes = self.operand(vector)?;
        if let Some(&lane) = index.literal().and_then(|lane| lanes.get(lane as usize)) {
            return Ok(one(lane));
        }
        let index = self.lane_index(index)?;
        let mut chosen = self.builder.undefined(self.builder.type_of(*lanes.first().ok_or(ILL_TYPED)?));
        for (lane, value) in lanes.into_iter().enumerate() {
            let is_named = self.is_lane(index, lane);
            chosen = self.choose(is_named, value, chosen);
        }
        Ok(one(chosen))
    }

    pub(super) fn insert_element(
        &mut self,
        vector: &Operand<'t>,
        element: &Operand<'t>,
        index: &Operand<'t>,
    ) -> Result<Values, Gap> {
        let (mut lanes, element) = (self.operand(vector)?, self.scalar(element)?);
        if let Some(lane) = index.literal().and_then(|lane| lanes.get_mut(lane as usize)) {
            *lane = element;
            return Ok(lanes);
        }
        let index = self.lane_index(index)?;
        for (lane, value) in lanes.iter_mut().enumerate() {
            let is_named = self.is_lane(index, lane);
            *value = self.choose(is_named, element, *value);
        }
        Ok(lanes)
    }

    pub(super) fn shuffle(
        &mut self,
        left: &Operand<'t>,
        right: &Operand<'t>,
        mask: &[Option<u32>],
    ) -> Result<Values, Gap> {
        let mut lanes = self.operand(left)?;
        lanes.extend(self.operand(right)?);
        let ty = self.builder.type_of(*lanes.first().ok_or(ILL_TYPED)?);
        let pick = |lane: &Option<u32>| match lane.and_then(|lane| lanes.get(lane as usize)) {
            Some(&value) => value,
            None => self.builder.undefined(ty),
        };
        Ok(mask.iter().map(pick).collect())
    }

    pub(super) fn extract_value(&mut self, aggregate: &Operand<'t>, path: &[u64]) -> Result<Values, Gap> {
        let values = self.operand(aggregate)?;
        Ok(values[self.member_range(aggregate.ty, path)?].into())
    }

    pub(super) fn insert_value(
        &mut self,
        aggregate: &Operand<'t>,
        member: &Operand<'t>,
        path: &[u64],
    ) -> Result<Values, Gap> {
        let (values, member) = (self.operand(aggregate)?, self.operand(member)?);
        let range = self.member_range(aggregate.ty, path)?;
        Ok([&values[..range.start], &member, &values[range.end..]].concat().into())
    }

    /// Where a member's scalars lie among those of the aggregate.
    fn member_range(&self, mut ty: TypeId, path: &[u64]) -> Result<Range<usize>, Gap> {
        let count = |ty| self.types.leaves(ty).map(|leaves| leaves.len());
        let mut start = 0;
        for &index in path {
            let member = self.types.member(ty, index).ok_or(ILL_TYPED)?;
            start += match self.types.kind(ty) {
                Kind::Struct { fields, .. } => {
                    fields[..index as usize].iter().map(|&field| count(field)).sum::<Result<_, _>>()?
                }
                _ => index as usize * count(member)?,
            };
            ty = member;
        }
        Ok(start..start + count(ty)?)
    }
}
