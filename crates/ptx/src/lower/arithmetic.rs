//! Moves, and the operands of the instructions that only compute, whose meaning `warptape_ptx_math` has.

use smallvec::SmallVec;
use warptape_ir::*;
use warptape_ptx_math::Form;

use super::function::{Lowerer, operands};
use super::operands::Meaning;
use super::{BYTES, Lowered, broken, only, unknown};
use crate::syntax::{DataType, Instruction, Name, Operand};

/// The number of elements that an instruction's `.v2`, `.v4` or `.v8` gives, or 1.
pub fn lanes(instruction: &Instruction) -> usize {
    instruction.modifiers.iter().find_map(|modifier| vector_length(modifier)).unwrap_or(1)
}

pub fn vector_length(modifier: &str) -> Option<usize> {
    ["v2", "v4", "v8"].iter().position(|&one| one == modifier).map(|power| 2 << power)
}

impl<'s> Lowerer<'s, '_> {
    pub fn mov(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        only(instruction, |modifier| {
            DataType::named(modifier).is_some() || vector_length(modifier).is_some()
        })?;
        let ([to, from], data) =
            (operands(instruction, 0)?, instruction.data_type().ok_or_else(|| unknown(instruction))?);
        let (to, from) = (self.all_parts(to), self.all_parts(from));
        let bits = (data.ty.bits() * data.parts) as usize * lanes(instruction);
        let part_type = |count: usize| match bits.checked_div(count).filter(|_| bits.is_multiple_of(count)) {
            Some(width) if width == data.ty.bits() as usize => Ok(data.ty),
            Some(width @ (8 | 16 | 32 | 64)) => Type::int(width as u32).ok_or_else(|| unknown(instruction)),
            _ => broken(format!("`{}` cannot move {count} parts", instruction.spelling())),
        };
        let (to_type, from_type) = (part_type(to.len())?, part_type(from.len())?);
        let given = from.iter().map(|&part| self.read_part(part, from_type)).collect::<Lowered<Values>>()?;
        let moved: Values = if to.len() <= from.len() {
            given.chunks(from.len() / to.len()).map(|pieces| self.pack(pieces, to_type)).collect()
        } else {
            let each = to.len() / from.len();
            (0..to.len()).map(|index| self.piece(given[index / each], index % each, to_type)).collect()
        };
        to.iter().zip(moved).try_for_each(|(&part, value)| self.write_part(part, value, false))
    }

    /// The first piece is the lowest.
    fn pack(&mut self, pieces: &[Value], ty: Type) -> Value {
        if let &[only] = pieces {
            return only;
        }
        let (mut whole, width) =
            (self.fit(pieces[0], false, ty.as_int()), self.code.type_of(pieces[0]).bits());
        for (index, &piece) in (1..).zip(&pieces[1..]) {
            let piece = self.fit(piece, false, ty.as_int());
            let piece = self.with(Pure::Shl, piece, u64::from(index * width));
            whole = self.code.pure(Pure::Or, &[whole, piece]);
        }
        whole
    }

    fn piece(&mut self, whole: Value, index: usize, ty: Type) -> Value {
        let mut bits = self.fit(whole, false, self.code.type_of(whole).as_int());
        if index > 0 {
            bits = self.with(Pure::ShrU, bits, index as u64 * u64::from(ty.bits()));
        }
        self.fit(bits, false, ty)
    }

    /// What a video instruction selects of a register with `a.b0` or `-a`, and the register alone.
    fn selection(&self, operand: &Operand<'s>) -> Option<(Name<'s>, bool)> {
        let (&name, is_negated) = match operand {
            Operand::Name(name) if !name.suffix.is_empty() => (name, false),
            Operand::Minus(name) => (name, true),
            _ => return None,
        };
        matches!(self.meaning(name.text), Meaning::Register(register) if register.is_scalar())
            .then_some((name, is_negated))
    }

    pub fn arithmetic(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let Some((first, inputs)) = instruction.operands.split_first() else {
            return Err(unknown(instruction));
        };
        let outputs = if let Operand::Pair(pair) = first { &pair[..] } else { std::slice::from_ref(first) };
        let mut selectors = Vec::new();
        for (position, operand) in instruction.operands.iter().enumerate() {
            if let Some((name, is_negated)) = self.selection(operand) {
                selectors.extend(is_negated.then(|| format!("{position}:-")));
                selectors.extend((!name.suffix.is_empty()).then(|| format!("{position}:{}", name.suffix)));
            }
        }
        let mut modifiers: SmallVec<[&str; 8]> =
            instruction.modifiers.iter().copied().chain(selectors.iter().map(String::as_str)).collect();
        // The goldens lack these, which need a `.b8` register. Widening to `f32` first is exact.
        let widens = instruction.opcode == "cvt" && matches!(modifiers[..], [_, "u8" | "s8", "bf16"]);
        if widens {
            modifiers[2] = "f32";
        }
        let form = Form::find(instruction.opcode, &modifiers, outputs.len(), inputs.len())
            .ok_or_else(|| unknown(instruction))?;

        let mut args = Values::new();
        for (operand, wanted) in inputs.iter().zip(&form.inputs) {
            args.push(match self.selection(operand) {
                Some((name, _)) => self.read_name(&Name { suffix: "", ..name }, wanted.ty)?,
                None if widens => {
                    let half = self.read(operand, Type::I16)?;
                    self.code.convert(Pure::Decode { format: Format::BF16, index: 0 }, half, Type::F32)
                }
                None => self.read(operand, wanted.ty)?,
            });
        }
        if form.reads_carry {
            let carry = self.carry();
            args.push(self.load_cell(carry, Type::I1, Type::I1));
        }
        let results = form.emit(&mut self.code, &args);
        for ((operand, given), &value) in outputs.iter().zip(&form.outputs).zip(&results) {
            match self.selection(operand) {
                Some((name, _)) => self.write_name(&Name { suffix: "", ..name }, value, given.signed)?,
                None => self.write(operand, value, given.signed)?,
            }
        }
        if let Some(&value) = results.last().filter(|_| form.writes_carry) {
            let carry = self.carry();
            self.store_cell(carry, Type::I1, value, false);
        }
        Ok(())
    }

    fn carry(&mut self) -> Value {
        let address = self.carry.unwrap_or_else(|| self.new_slot("", 1, BYTES, None));
        *self.carry.insert(address)
    }
}
