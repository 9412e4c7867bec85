//! `cp.reduce.async.bulk`: a bulk copy that updates each element of its destination with a relaxed atomic.

use warptape_ir::Pure::*;
use warptape_ir::*;
use warptape_ptx_math::atomic_update;

use super::super::function::{Lowerer, operands};
use super::super::{Lowered, unknown};
use super::access;
use super::copies::{BY_BARRIER, rank_named};
use super::tensor_map::Way;
use crate::syntax::Instruction;

/// The types of a tensor map by their codes, for arithmetic and for operations on bits.
const MAP_TYPES: [(u64, &str, &str); 8] = [
    (2, "u32", "b32"),
    (3, "s32", "b32"),
    (4, "u64", "b64"),
    (5, "s64", "b64"),
    (6, "f16", ""),
    (7, "f32", ""),
    (9, "f64", ""),
    (10, "bf16", ""),
];

impl<'s> Lowerer<'s, '_> {
    /// `words` are the modifiers after `.bulk`.
    pub(super) fn reduce_bulk(
        &mut self,
        instruction: &'s Instruction<'s>,
        words: &[&'s str],
        spaces: &[Space],
    ) -> Lowered {
        let words: Vec<_> = words.iter().copied().filter(|&word| word != "noftz").collect();
        let update = |name, ty| atomic_update(name, ty, false).ok_or_else(|| unknown(instruction));
        // `.b64` is not among the words.
        let ty = words.get(2).copied().unwrap_or("b64");
        match (&words[..], spaces) {
            ([BY_BARRIER, name] | [BY_BARRIER, name, _], [Space::Local, Space::Local]) => {
                let (update, [to, from, bytes, barrier]) = (update(name, ty)?, operands(instruction, 0)?);
                let from = self.place(from, Space::Local)?;
                self.deliver(instruction, [to, barrier], 0, |this, to| {
                    let bytes = this.bulk_size(bytes)?;
                    this.reduce_run((to, Space::Local), from, bytes, update);
                    Ok(bytes)
                })
            }
            (["bulk_group", name] | ["bulk_group", name, _], [Space::Global, Space::Local]) => {
                let (update, [to, from, bytes]) = (update(name, ty)?, operands(instruction, 1)?);
                let (to, from) = (self.place(to, Space::Global)?, self.place(from, Space::Local)?);
                let bytes = self.bulk_size(bytes)?;
                self.flight(Flight::Issue(Queue::BulkCopies), None);
                self.reduce_run((to, Space::Global), from, bytes, update);
                Ok(())
            }
            (
                ["tensor", dimensions, name, "bulk_group"] | ["tensor", dimensions, "bulk_group", name],
                [Space::Global, Space::Local],
            ) => {
                let (rank, [tensor, tile]) =
                    (rank_named(instruction, dimensions)?, operands(instruction, 1)?);
                let tile = self.place(tile, Space::Local)?;
                self.flight(Flight::Issue(Queue::BulkCopies), None);
                self.copy_box(tile, tensor, rank, Way::Reduce(name)).map(drop)
            }
            _ => Err(unknown(instruction)),
        }
    }

    fn reduce_run(&mut self, (to, space): (Value, Space), from: Value, bytes: Value, update: (Pure, Type)) {
        let address = self.fit(to, false, Type::I32);
        let rest = self.with(And, address, 15);
        self.refuse_unless(rest, 0, "a bulk reduction whose destination is not aligned to 16 bytes");
        let (total, any) = (self.fit(bytes, false, Type::I64), self.with(Cmp(IntCmp::Ne), bytes, 0));
        self.when(any, |this| {
            this.each_chunk(total, |this, offset| {
                let [to, from] = [to, from].map(|start| this.op(PtrAdd, start, offset));
                this.reduce_chunk((to, space), from, update);
            })
        });
    }

    fn reduce_chunk(&mut self, (to, space): (Value, Space), from: Value, (op, ty): (Pure, Type)) {
        let size = ty.bytes() as usize;
        let values = self.code.emit(Op::Load(access(Space::Local, 16)), &[from], &[ty; 8][..16 / size]);
        let atomic =
            Atomic { op: AtomicOp::Update(op), ty, space, order: Order::Relaxed, scope: Scope::Device };
        for (index, value) in values.into_iter().enumerate() {
            let at = self.plus(to, (index * size) as u64);
            self.code.emit(Op::Atomic(atomic), &[at, value], &[]);
        }
    }

    /// Reduces 16 bytes into a tensor whose map has the type with this `code`.
    pub(super) fn reduce_as(&mut self, code: Value, name: &str, to: Value, from: Value) {
        let done = self.code.new_block();
        for (known, number, bits) in MAP_TYPES {
            let update = [number, bits].into_iter().find_map(|ty| atomic_update(name, ty, false));
            let Some(update) = update else { continue };
            let (is_it, [then, otherwise]) =
                (self.with(Cmp(IntCmp::Eq), code, known), [(); 2].map(|()| self.code.new_block()));
            self.branch(is_it, then, otherwise);
            self.reduce_chunk((to, Space::Global), from, update);
            self.code.end(Terminator::Jump(done.into()));
            self.code.block = otherwise;
        }
        self.code.emit(Op::Unsupported(format!("`.{name}` on a tensor of this type").into()), &[], &[]);
        self.jump(done);
    }
}
