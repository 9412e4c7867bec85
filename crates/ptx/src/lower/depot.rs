//! Gives a `-G` build's variables in local memory a slot each, so that they have names and bounds of their own.
//!
//! The compiler puts them all in one array, the depot, whose address it keeps in `%SP` and `%SPL`. It names each
//! as that address plus its offset. If a function uses the two registers in any other way, its depot stays whole.

use std::collections::BTreeMap;

use warptape_ir::*;

use super::Lowered;
use super::arithmetic::lanes;
use super::function::Lowerer;
use super::source_types::element_of;
use crate::syntax::{Instruction, Literal, Name, Operand, Statement};

pub const DEPOT: &str = "__local_depot";
const GENERIC: &str = "%SP";
const LOCAL: &str = "%SPL";

/// The sizes and addresses of the variables that have left the depot, by their offsets in it.
#[derive(Default)]
pub struct Depot(BTreeMap<u64, (u64, Value)>);

enum Use {
    Start(u64),
    Access { offset: u64, bytes: u64 },
}

/// How an instruction uses the depot's address, where we can follow that.
fn use_of(instruction: &Instruction) -> Option<Use> {
    let is_base = |name: &Name| matches!(name.text, GENERIC | LOCAL);
    match (instruction.opcode, &instruction.operands[..]) {
        ("add", [_, Operand::Name(base), Operand::Literal(Literal::Int(offset))]) if is_base(base) => {
            Some(Use::Start(*offset))
        }
        ("ld", [_, Operand::Address(at)]) | ("st", [Operand::Address(at), _]) => match &at[..] {
            [Operand::Name(base)] if is_base(base) => {
                let bytes = instruction.data_type()?.bytes() * lanes(instruction) as u64;
                Some(Use::Access { offset: base.offset, bytes })
            }
            _ => None,
        },
        _ => None,
    }
}

/// Whether all uses agree with variables of these sizes at these offsets.
fn is_consistent(sizes: &BTreeMap<u64, (u64, SourceVarId)>, body: &[Statement]) -> bool {
    let around = |offset: u64, bytes: u64| {
        let (&start, &(size, _)) = sizes.range(..offset.saturating_add(bytes)).next_back()?;
        Some(start..start + size).filter(|range| range.end > offset)
    };
    let agrees = |statement: &Statement| {
        let Statement::Instruction(instruction) = statement else { return true };
        let mut mentions = [0; 2];
        for operand in &instruction.operands {
            operand.each_name(&mut |name| {
                mentions[0] += u32::from(matches!(name, GENERIC | LOCAL));
                mentions[1] += u32::from(name.starts_with(DEPOT));
            });
        }
        match (mentions, instruction.opcode, use_of(instruction)) {
            ([0, 0], ..) | ([1, 1], "mov", _) | ([2, 0], "cvta", _) => true,
            ([1, 0], _, Some(Use::Start(offset))) => {
                around(offset, 1).is_none_or(|range| range.start == offset)
            }
            ([1, 0], _, Some(Use::Access { offset, bytes })) => {
                around(offset, bytes).is_none_or(|range| range.start <= offset && offset + bytes <= range.end)
            }
            _ => false,
        }
    };
    sizes
        .iter()
        .all(|(&start, _)| start == 0 || around(start - 1, 1).is_none_or(|before| before.end <= start))
        && body.iter().all(agrees)
}

impl<'s> Lowerer<'s, '_> {
    pub fn split_depot(&mut self, body: &[Statement]) {
        let Some(depot) = body.iter().find_map(|statement| match statement {
            Statement::Declare(declaration) if declaration.name.starts_with(DEPOT) => Some(declaration),
            _ => None,
        }) else {
            return;
        };
        let (debug, mut sizes) = (&self.linker.sites.debug, BTreeMap::new());
        for &(offset, var) in self.locals.in_memory.get(&*depot.name).into_iter().flatten() {
            let size = debug.vars[var].ty.map_or(0, |ty| debug.types[ty].size);
            if size > 0 && offset.saturating_add(size) <= depot.size {
                let known = sizes.entry(offset).or_insert((size, var));
                *known = if size > known.0 { (size, var) } else { *known };
            }
        }
        if sizes.is_empty() || !is_consistent(&sizes, body) {
            return;
        }
        for (offset, (size, var)) in sizes {
            let debug = &self.linker.sites.debug;
            let SourceVar { name, ty: Some(ty), .. } = debug.vars[var].clone() else { continue };
            let address = self.new_slot(&name, size, element_of(&debug.types, ty), Some(var));
            self.depot.0.insert(offset, (size, address));
        }
    }

    /// The `Ptr` that `%SP+8` stands for, if that lies in a variable with a slot of its own.
    pub fn in_depot(&mut self, name: &Name) -> Option<Value> {
        let (&start, &(size, address)) = self.depot.0.range(..=name.offset).next_back()?;
        (matches!(name.text, GENERIC | LOCAL) && name.offset - start < size)
            .then(|| self.plus(address, name.offset - start))
    }

    /// Lowers an `add` that takes the address of such a variable, and gives nothing for any other.
    pub fn take_depot_address(&mut self, instruction: &'s Instruction<'s>) -> Option<Lowered> {
        let [to, Operand::Name(base), Operand::Literal(Literal::Int(offset))] = &instruction.operands[..]
        else {
            return None;
        };
        let pointer = self.in_depot(&Name { offset: *offset, ..*base })?;
        let mut address = self.fit(pointer, false, Type::I64);
        if base.text == LOCAL {
            let low = self.fit(address, false, Type::I32);
            address = self.fit(low, false, Type::I64);
        }
        Some(self.write(to, address, false))
    }
}
