//! `ldmatrix`, `stmatrix` and `movmatrix`.
//!
//! Lane `8m + r` accesses row `r` of matrix `m`, and lane `4r + w` has word `w` of that row in register `m`.

use std::array::from_fn;

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::super::function::{Lowerer, operands};
use super::super::{Lowered, unknown};
use super::{access, space_of, words};
use crate::syntax::Instruction;

impl<'s> Lowerer<'s, '_> {
    fn shuffle(&mut self, value: Value, from: Value) -> Value {
        let args = [self.int(u64::MAX), value, from, self.int(0)];
        self.code.value(Op::Warp(Warp::Shuffle), &args, Type::I32)
    }

    /// Puts the value at `i` at `i ^ by`.
    fn permuted(&mut self, values: [Value; 4], by: Value) -> [Value; 4] {
        [1, 2].into_iter().fold(values, |values, bit| {
            let set = self.with(And, by, bit as u64);
            let set = self.with(Cmp(IntCmp::Ne), set, 0);
            from_fn(|at| self.select(set, values[at ^ bit], values[at]))
        })
    }

    /// From rows to registers, or back. In each of four rounds, every lane gives a word and takes one.
    fn exchanged(&mut self, values: [Value; 4], to_registers: bool) -> [Value; 4] {
        let (lane, [quad, word]) = (self.lane(), self.quad());
        let (matrix, row) = (self.with(ShrU, lane, 3), self.with(And, lane, 7));
        let (gives, takes, first, step) = match to_registers {
            true => (matrix, word, quad, self.int(8)),
            false => (word, matrix, self.with(Shl, row, 2), self.int(1)),
        };
        let given = self.permuted(values, gives);
        let taken = from_fn(|round| {
            let partner = self.with(Xor, takes, round as u64);
            let from = self.scale_add(partner, step, first);
            self.shuffle(given[round], from)
        });
        self.permuted(taken, takes)
    }

    fn transposed(&mut self, register: Value) -> Value {
        let [quad, word] = self.quad();
        let (eight, pair, half) = (self.int(8), self.with(ShrU, quad, 1), self.with(And, quad, 1));
        let (first, shift) = (self.scale_add(word, eight, pair), self.with(Shl, half, 4));
        let halves = [0, 4].map(|below| {
            let from = self.plus(first, below);
            let both = self.shuffle(register, from);
            let one = self.op(ShrU, both, shift);
            self.fit(one, false, Type::I16)
        });
        self.joined(&halves)
    }

    pub(super) fn movmatrix(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        if words(instruction, &["sync", "aligned", "trans"]) != ["m8n8", "b16"] {
            return Err(unknown(instruction));
        }
        let [to, from] = operands(instruction, 0)?;
        let register = self.read(from, Type::I32)?;
        self.gather_warp(instruction);
        let result = self.transposed(register);
        self.write(to, result, false)
    }

    pub(super) fn move_matrices(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let mut words = words(instruction, &["sync", "aligned", "trans"]);
        words.sort_unstable();
        let count = match words[..] {
            ["b16", "m8n8", "x1"] => 1,
            ["b16", "m8n8", "x2"] => 2,
            ["b16", "m8n8", "x4"] => 4,
            _ => return Err(unknown(instruction)),
        };
        let (loads, [first, second]) = (instruction.opcode == "ldmatrix", operands(instruction, 0)?);
        let (registers, address) = if loads { (first, second) } else { (second, first) };
        let row = access(space_of(instruction), 16);
        let (lane, zero) = (self.lane(), self.int(0));
        let has_row = self.with(Cmp(IntCmp::LtU), lane, 8 * count as u64);
        self.uses_address = Some(has_row);
        let at = self.place(address, row.space)?;
        let turned = |this: &mut Self, register| match instruction.has("trans") {
            true => this.transposed(register),
            false => register,
        };
        self.gather_warp(instruction);
        self.order_warp();
        if loads {
            let [load, skip, done] = [(); 3].map(|()| self.code.new_block());
            self.branch(has_row, load, skip);
            let args = self.code.emit(Op::Load(row), &[at], &[Type::I32; 4]).into_vec();
            self.code.end(Terminator::Jump(Edge { to: done, args }));
            self.code.block = skip;
            self.code.end(Terminator::Jump(Edge { to: done, args: vec![zero; 4] }));
            self.code.block = done;
            let words = from_fn(|_| self.code.add_param(done, Type::I32));
            let values = self.exchanged(words, true);
            let values: Vec<_> = values[..count].iter().map(|&value| turned(self, value)).collect();
            self.write_all(registers, &values)?;
        } else {
            let given = self.read_all(registers, count, Type::I32)?;
            let values = from_fn(|index| given.get(index).map_or(zero, |&value| turned(self, value)));
            let words = self.exchanged(values, false);
            self.when(has_row, |this| _ = this.code.emit(Op::Store(row), &[&[at], &words[..]].concat(), &[]));
        }
        self.order_warp();
        Ok(())
    }
}
