//! Follows which registers hold floats, and of what format, through the instructions that only move bits. Triton
//! declares nothing but bits, and passes its results through shared memory to lay them out.
//!
//! It goes in the order of the text, and takes a load from shared memory to read what was last stored there.

use rustc_hash::FxHashMap;

use crate::syntax::{DataType, Instruction, Operand, StateSpace};

/// `f16`, `bf16`, `f32` or `f64`; or empty for what is computed and no float.
pub type Format = &'static str;

#[derive(Default)]
pub struct Formats<'s> {
    /// A register that is not here holds a constant, or what was loaded.
    registers: FxHashMap<&'s str, Format>,
    shared: Option<Format>,
}

fn names<'s>(operand: &Operand<'s>) -> Vec<&'s str> {
    match operand {
        Operand::Name(name) => vec![name.text],
        Operand::Vector(parts) => parts.iter().flat_map(names).collect(),
        Operand::Pair(both) => names(&both[0]),
        _ => Vec::new(),
    }
}

/// The first type among the modifiers is the result's.
fn stated(instruction: &Instruction) -> Option<Format> {
    instruction.modifiers.iter().find_map(|&modifier| {
        let float =
            ["f16", "bf16", "f32", "f64"].into_iter().find(|&it| it == modifier.trim_end_matches("x2"));
        let is_type = DataType::named(modifier).is_some() || modifier.ends_with("x2") && modifier != "x2";
        float.or(is_type.then_some(""))
    })
}

impl<'s> Formats<'s> {
    /// None unless all that is known of them agrees.
    fn of(&self, operands: &[Operand<'s>]) -> Option<Format> {
        let mut known = operands.iter().flat_map(names).filter_map(|name| self.registers.get(name).copied());
        known.next().map(|first| if known.all(|other| other == first) { first } else { "" })
    }

    /// Gives the format of what the instruction writes to global memory, if it is known.
    pub fn follow(&mut self, instruction: &Instruction<'s>) -> Option<Format> {
        let (to, from) = instruction.operands.split_first()?;
        let is_shared = instruction.space() == Some(StateSpace::Shared);
        let typed = || stated(instruction).filter(|format| !format.is_empty());
        let format = match instruction.opcode {
            "st" | "stmatrix" if is_shared => {
                self.shared = typed().or(self.of(from));
                return None;
            }
            "st" => return typed().or(self.of(from)),
            "red" => return stated(instruction),
            "ld" | "ldmatrix" => self.shared.filter(|_| is_shared),
            "mov" | "movmatrix" => self.of(from),
            "selp" | "prmt" => self.of(from.get(..2)?),
            "shfl" => self.of(from.get(..1)?),
            // Halves are packed and taken apart in this way.
            "cvt" | "shr" if is_repacking(instruction) => {
                self.of(from.get(..1)?).map(|format| if format.ends_with("16") { format } else { "" })
            }
            "set" | "setp" | "testp" => Some(""),
            _ => Some(stated(instruction)?),
        };
        for name in names(to) {
            match format {
                Some(format) => _ = self.registers.insert(name, format),
                None => _ = self.registers.remove(name),
            }
        }
        format.filter(|_| instruction.opcode == "atom" && !is_shared)
    }
}

fn is_repacking(instruction: &Instruction) -> bool {
    matches!(
        (instruction.opcode, &instruction.modifiers[..]),
        ("cvt", ["u16", "u32"] | ["u32", "u16"]) | ("shr", ["u32" | "b32"])
    )
}
