//! Guesses what parameters and variables hold from how a function accesses them, since PTX declares most as
//! plain bytes. The guess only words findings and picks how values are shown.
//!
//! It follows addresses through registers in the order of the text, which suits compiled code.

use rustc_hash::{FxHashMap, FxHashSet};
use warptape_ir::{Element, Scalar, Type};

use super::formats::{Format, Formats};
use crate::syntax::{DataType, Instruction, Operand, Routine, StateSpace, Statement};

/// What the address in a register was computed from.
#[derive(Clone, Copy)]
struct Origin<'s> {
    /// A parameter or a variable, if it is only one.
    name: Option<&'s str>,
    /// It is an address, and no number of 64 bits.
    is_sure: bool,
}

#[derive(Default)]
pub struct Usage<'s> {
    origins: FxHashMap<&'s str, Origin<'s>>,
    /// The registers that float arithmetic reads or writes.
    floats: FxHashSet<&'s str>,
    pointers: FxHashSet<&'s str>,
    elements: FxHashMap<&'s str, Element>,
}

fn name_of<'s>(operand: &Operand<'s>) -> Option<&'s str> {
    match operand {
        Operand::Name(name) => Some(name.text),
        Operand::Address(parts) | Operand::Vector(parts) => name_of(parts.first()?),
        _ => None,
    }
}

impl<'s> Usage<'s> {
    pub fn of(routine: &Routine, body: &'s [Statement<'s>]) -> Self {
        let instructions = || {
            body.iter().filter_map(|one| if let Statement::Instruction(one) = one { Some(one) } else { None })
        };
        let mut usage = Self::default();
        for instruction in instructions().filter(|one| !matches!(one.opcode, "ld" | "st" | "atom" | "red")) {
            // Of two types, the first is the result's.
            let types = || instruction.modifiers.iter().filter_map(|modifier| DataType::named(modifier));
            for (position, operand) in instruction.operands.iter().enumerate() {
                let data = if position == 0 { types().next() } else { types().next_back() };
                usage.floats.extend(name_of(operand).filter(|_| data.is_some_and(|data| data.ty.is_float())));
            }
        }
        instructions().for_each(|instruction| usage.follow(routine, instruction));
        usage
    }

    /// For each parameter, the format of the floats that are written through it, unless something else is too.
    pub fn stored_floats(routine: &Routine, body: &'s [Statement<'s>]) -> Vec<Option<Format>> {
        let (mut usage, mut formats, mut stored) =
            (Self::default(), Formats::default(), FxHashMap::default());
        for statement in body {
            let Statement::Instruction(instruction) = statement else { continue };
            let at = instruction.operands.iter().find(|operand| matches!(operand, Operand::Address(_)));
            if let (Some(format), Some(name)) =
                (formats.follow(instruction), at.and_then(|at| usage.origin(at)?.name))
            {
                stored
                    .entry(name)
                    .and_modify(|old| *old = if *old == format { format } else { "" })
                    .or_insert(format);
            }
            usage.follow(routine, instruction);
        }
        let params = routine.signature.params.iter();
        params
            .map(|param| stored.get(param.name.as_str()).copied().filter(|format| !format.is_empty()))
            .collect()
    }

    pub fn is_pointer(&self, param: &str) -> bool {
        self.pointers.contains(param)
    }

    pub fn element(&self, name: &str) -> Option<Element> {
        self.elements.get(name).copied()
    }

    fn origin(&self, operand: &Operand<'s>) -> Option<Origin<'s>> {
        let name = name_of(operand)?;
        let variable = (!name.starts_with('%')).then_some(Origin { name: Some(name), is_sure: true });
        self.origins.get(name).copied().or(variable)
    }

    fn follow(&mut self, routine: &Routine, instruction: &Instruction<'s>) {
        let is_param = instruction.space() == Some(StateSpace::Param);
        let is_wide = instruction.data_type().is_some_and(|data| data.ty == Type::I64);
        let (to, origin) = match (instruction.opcode, &instruction.operands[..]) {
            ("st" | "red", [at, value, ..]) if !is_param => return self.access(instruction, at, value),
            ("ld" | "ldu" | "atom", [to, at, ..]) => {
                let is_whole = |name: &&str| {
                    routine.signature.params.iter().any(|one| one.name == *name && one.is_scalar())
                };
                if !is_param {
                    self.access(instruction, at, to);
                }
                let name = name_of(at).filter(|name| is_param && is_whole(name));
                (to, is_wide.then_some(Origin { name, is_sure: false }))
            }
            ("cvta", [to, from]) => {
                let name = self.origin(from).and_then(|origin| origin.name);
                self.pointers.extend(name);
                (to, Some(Origin { name, is_sure: true }))
            }
            ("mov" | "cvt", [to, from]) | ("sub" | "selp", [to, from, ..]) | ("mad", [to, _, _, from]) => {
                (to, self.origin(from))
            }
            ("add", [to, a, b]) => match (self.origin(a), self.origin(b)) {
                (Some(a), Some(b)) if a.is_sure == b.is_sure => (to, Some(Origin { name: None, ..a })),
                (Some(a), Some(b)) => (to, Some(if a.is_sure { a } else { b })),
                (a, b) => (to, a.or(b)),
            },
            (_, [to @ Operand::Name(_), ..]) => (to, None),
            _ => return,
        };
        match (name_of(to), origin) {
            (Some(to), Some(origin)) => _ = self.origins.insert(to, origin),
            (Some(to), None) => _ = self.origins.remove(to),
            (None, _) => {}
        }
    }

    fn access(&mut self, instruction: &Instruction, at: &Operand<'s>, value: &Operand<'s>) {
        let (Some(Origin { name: Some(name), .. }), Some(data)) = (self.origin(at), instruction.data_type())
        else {
            return;
        };
        let ty = match data.ty {
            Type::I32 if name_of(value).is_some_and(|value| self.floats.contains(value)) => Type::F32,
            Type::I64 if name_of(value).is_some_and(|value| self.floats.contains(value)) => Type::F64,
            ty => ty,
        };
        // Compilers write `.u32` for any integer that needs no extending, and most of those are signed.
        let scalar = Scalar { ty, signed: ty.is_int() && (data.signed || ty.bytes() >= 4) };
        let new =
            Element { size: ty.bytes().into(), scalar: (ty.is_float() || !data.untyped).then_some(scalar) };
        self.pointers.insert(name);
        // Neighbours are merged into wider accesses, and floats are copied as integers.
        let rank = |element: &Element| {
            (element.size, element.scalar.map_or(2, |scalar| u8::from(scalar.ty.is_int())))
        };
        let old = self.elements.entry(name).or_insert(new);
        *old = std::cmp::min_by_key(*old, new, rank);
    }
}
