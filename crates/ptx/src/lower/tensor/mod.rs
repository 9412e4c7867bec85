//! Tensor cores, and the asynchronous copies that feed them. `docs/tensor-cores.md` says what is modelled.
//!
//! All of it becomes ordinary accesses, which the checks see. A product becomes [`Warp::Dot`]s.

mod copies;
mod mbarrier;
mod moves;
mod product;
mod reductions;
mod tensor_map;
mod wgmma;
mod wmma;

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::function::Lowerer;
use super::{Lowered, broken, unknown};
use crate::syntax::{Instruction, Operand};

fn access(space: Space, align: u32) -> Access {
    Access { space, align, volatile: false }
}

fn space_named(modifier: &str) -> Option<Space> {
    match modifier {
        "shared" | "shared::cta" | "shared::cluster" => Some(Space::Local),
        "global" => Some(Space::Global),
        _ => None,
    }
}

/// The space of an instruction with one address.
fn space_of(instruction: &Instruction) -> Space {
    instruction.modifiers.iter().find_map(|modifier| space_named(modifier)).unwrap_or(Space::Generic)
}

/// Its modifiers, without spaces and the `ignored`.
fn words<'s>(instruction: &Instruction<'s>, ignored: &[&str]) -> Vec<&'s str> {
    let matters = |word: &&str| !ignored.contains(word) && space_named(word).is_none();
    instruction.modifiers.iter().copied().filter(matters).collect()
}

fn literal(operand: &Operand) -> Lowered<i64> {
    match operand {
        Operand::Literal(literal) => Ok(literal.bits(Type::I64) as i64),
        _ => broken("expected a constant"),
    }
}

impl<'s> Lowerer<'s, '_> {
    pub fn tensor(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        match instruction.opcode {
            "ldmatrix" | "stmatrix" => self.move_matrices(instruction),
            "movmatrix" => self.movmatrix(instruction),
            "mma" => self.mma(instruction),
            "wmma" => self.wmma(instruction),
            "wgmma" => self.wgmma(instruction),
            "mbarrier" => self.mbarrier(instruction),
            "cp" => self.cp(instruction),
            "st" | "red" => self.send(instruction),
            _ => Err(unknown(instruction)),
        }
    }

    fn int(&mut self, bits: u64) -> Value {
        self.code.constant(Type::I32, bits)
    }

    /// `width` bits from `start` on, as an `I32`.
    fn field(&mut self, value: Value, start: u64, width: u64) -> Value {
        let low = if start == 0 { value } else { self.with(ShrU, value, start) };
        let low = self.fit(low, false, Type::I32);
        self.with(And, low, (1 << width) - 1)
    }

    /// `a * factor + b`
    fn scale_add(&mut self, a: Value, factor: Value, b: Value) -> Value {
        let product = self.op(Mul, a, factor);
        self.op(Add, product, b)
    }

    fn advance(&mut self, pointer: Value, bytes: Value) -> Value {
        let bytes = self.fit(bytes, true, Type::I64);
        self.op(PtrAdd, pointer, bytes)
    }

    /// The lane's group of four, which holds a row or a column, and its place in that.
    fn quad(&mut self) -> [Value; 2] {
        let lane = self.lane();
        [self.with(ShrU, lane, 2), self.with(And, lane, 3)]
    }

    /// A shared address, with as many bits of its 16-byte chunk as `mask` has flipped by its 128-byte row.
    fn swizzled(&mut self, address: Value, mask: Value) -> Value {
        let row = self.with(ShrU, address, 7);
        let flips = self.op(And, row, mask);
        let flips = self.with(Shl, flips, 4);
        self.op(Xor, address, flips)
    }

    fn flight(&mut self, flight: Flight, operand: Option<Value>) {
        let operand = operand.unwrap_or_else(|| self.int(0));
        self.code.emit(Op::Flight(flight), &[operand], &[]);
    }

    /// Emits `body` for the threads in which `condition` holds.
    fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let [then, done] = [(); 2].map(|()| self.code.new_block());
        self.branch(condition, then, done);
        body(self);
        self.jump(done);
    }

    /// `what` completes "cannot emulate ...".
    fn refuse_if(&mut self, condition: Value, what: &str) {
        self.when(condition, |this| _ = this.code.emit(Op::Unsupported(what.into()), &[], &[]));
    }

    fn refuse_unless(&mut self, value: Value, wanted: u64, what: &str) {
        let differs = self.with(Cmp(IntCmp::Ne), value, wanted);
        self.refuse_if(differs, what);
    }

    /// Emits a loop that gives `body` the offset of each 16 bytes of `total`, an `I64` that is not zero.
    fn each_chunk(&mut self, total: Value, body: impl FnOnce(&mut Self, Value)) {
        let ([head, done], zero) =
            ([(); 2].map(|()| self.code.new_block()), self.code.constant(Type::I64, 0));
        self.code.end(Terminator::Jump(Edge { to: head, args: vec![zero] }));
        self.code.block = head;
        let offset = self.code.add_param(head, Type::I64);
        body(self, offset);
        let next = self.plus(offset, 16);
        let (condition, then) = (self.op(Cmp(IntCmp::LtU), next, total), Edge { to: head, args: vec![next] });
        self.code.end(Terminator::Branch { condition, then, otherwise: done.into() });
        self.code.block = done;
    }

    /// Waits for the warp. What a GPU does without all of it is not defined.
    fn gather_warp(&mut self, instruction: &Instruction) {
        let all = self.int(u64::MAX);
        let present = self.present(all);
        let is_partial = self.op(Cmp(IntCmp::Ne), present, all);
        self.refuse_if(is_partial, &format!("`{}` in a warp of fewer than 32 threads", instruction.opcode));
    }

    /// A warp moves a matrix as one, so that is ordered with all else that its threads do.
    fn order_warp(&mut self) {
        let all = self.int(u64::MAX);
        self.code.emit(Op::Warp(Warp::Meet), &[all], &[]);
    }

    fn read_all(&mut self, operand: &'s Operand<'s>, count: usize, ty: Type) -> Lowered<Vec<Value>> {
        self.parts(operand, count)?.into_iter().map(|part| self.read_part(part, ty)).collect()
    }

    fn write_all(&mut self, operand: &'s Operand<'s>, values: &[Value]) -> Lowered {
        let parts = self.parts(operand, values.len())?;
        parts.into_iter().zip(values).try_for_each(|(part, &value)| self.write_part(part, value, false))
    }

    /// Integers of one width as one, with the first lowest.
    fn joined(&mut self, pieces: &[Value]) -> Value {
        if let &[only] = pieces {
            return only;
        }
        let (low, high) = pieces.split_at(pieces.len() / 2);
        let halves = [self.joined(low), self.joined(high)];
        let ty = if self.code.type_of(halves[0]) == Type::I8 { Type::I16 } else { Type::I32 };
        self.code.value(Op::Pure(Join), &halves, ty)
    }
}
