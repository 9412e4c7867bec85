//! `cp.async` and `cp.async.bulk`. A copy is made at once, and [`Flight`]s tell the race check when it counts
//! as made.

use warptape_ir::Pure::*;
use warptape_ir::*;
use warptape_ptx_math::atomic_update;

use super::super::arithmetic::lanes;
use super::super::function::{Lowerer, operands};
use super::super::operands::Meaning;
use super::super::{Lowered, broken, unknown};
use super::mbarrier::{Barrier, Change};
use super::tensor_map::Way;
use super::{access, literal, space_named, space_of, words};
use crate::syntax::{Instruction, Operand};
use crate::tensor_map::MAX_RANK;

pub const BY_BARRIER: &str = "mbarrier::complete_tx::bytes";
const MULTICAST: &str = "multicast::cluster";

pub fn rank_named(instruction: &Instruction, word: &str) -> Lowered<usize> {
    (1..=MAX_RANK).find(|rank| word == format!("{rank}d")).ok_or_else(|| unknown(instruction))
}

impl<'s> Lowerer<'s, '_> {
    pub(super) fn cp(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let mut words = words(instruction, &["tile", "b64", MULTICAST]);
        words.retain(|word| !word.starts_with("L2::"));
        let spaces: Vec<_> = instruction.modifiers.iter().filter_map(|word| space_named(word)).collect();
        let queue = if instruction.has("bulk") { Queue::BulkCopies } else { Queue::Copies };
        let rank = |word| rank_named(instruction, word);
        if let ["reduce", "async", "bulk", words @ ..] = &words[..] {
            return self.reduce_bulk(instruction, words, &spaces);
        }
        let Some((&"async", words)) = words.split_first() else { return Err(unknown(instruction)) };
        match (words, &spaces[..]) {
            (["ca" | "cg"], [Space::Local, Space::Global]) => self.copy_piece(instruction)?,
            (["commit_group"] | ["bulk", "commit_group"], []) => self.flight(Flight::Commit(queue), None),
            (["wait_group"] | ["bulk", "wait_group"] | ["bulk", "wait_group", "read"], []) => {
                let count = self.read(operands::<1>(instruction, 0)?[0], Type::I32)?;
                self.flight(Flight::Wait(queue), Some(count));
            }
            (["wait_all"], []) => {
                self.flight(Flight::Commit(queue), None);
                self.flight(Flight::Wait(queue), None);
            }
            (["mbarrier", "arrive"] | ["mbarrier", "arrive", "noinc"], _) => {
                let barrier = self.barrier_at(operands::<1>(instruction, 0)?[0], space_of(instruction))?;
                self.tie(barrier, Flight::Tie(queue));
                let arrivals = Some(self.int(instruction.has("noinc").into()));
                self.change(barrier, Change { arrivals, ..Change::default() }, Order::Release);
            }
            (["bulk", "prefetch", ..], _) => self.go_on(),
            (["bulk", BY_BARRIER], &[Space::Local, source]) => {
                let [to, from, bytes, barrier] = operands(instruction, 2)?;
                let from = self.place(from, source)?;
                self.deliver(instruction, [to, barrier], 4, |this, to| {
                    this.copy_bulk([(to, Space::Local), (from, source)], bytes)
                })?;
            }
            (["bulk", "bulk_group"], [Space::Global, Space::Local]) => {
                let [to, from, bytes] = operands(instruction, 1)?;
                let (to, from) = (self.place(to, Space::Global)?, self.place(from, Space::Local)?);
                self.flight(Flight::Issue(queue), None);
                self.copy_bulk([(to, Space::Global), (from, Space::Local)], bytes)?;
            }
            (["bulk", "tensor", dimensions, BY_BARRIER], [Space::Local, Space::Global]) => {
                let (rank, [tile, tensor, barrier]) = (rank(dimensions)?, operands(instruction, 2)?);
                self.deliver(instruction, [tile, barrier], 3, |this, tile| {
                    this.copy_box(tile, tensor, rank, Way::Load)
                })?;
            }
            (["bulk", "tensor", dimensions, "bulk_group"], [Space::Global, Space::Local]) => {
                let (rank, [tensor, tile]) = (rank(dimensions)?, operands(instruction, 1)?);
                let tile = self.place(tile, Space::Local)?;
                self.flight(Flight::Issue(queue), None);
                self.copy_box(tile, tensor, rank, Way::Store)?;
            }
            _ => return Err(unknown(instruction)),
        }
        Ok(())
    }

    /// Has `write` fill a destination, and completes the bytes that it gives at a barrier. A multicast does that in
    /// each block that the operand at `mask` names.
    pub(super) fn deliver(
        &mut self,
        instruction: &'s Instruction<'s>,
        [to, barrier]: [&'s Operand<'s>; 2],
        mask: usize,
        write: impl FnOnce(&mut Self, Value) -> Lowered<Value>,
    ) -> Lowered {
        let space = space_of(instruction);
        let mut places = [self.place(to, space)?, self.place(barrier, space)?];
        let mut repeat = None;
        if instruction.has(MULTICAST) {
            let Some(mask) = instruction.operands.get(mask) else {
                return broken("a multicast needs a mask");
            };
            let (mask, [head, body, done]) =
                (self.read(mask, Type::I16)?, [(); 3].map(|()| self.code.new_block()));
            let args = vec![self.fit(mask, false, Type::I32)];
            self.code.end(Terminator::Jump(Edge { to: head, args }));
            self.code.block = head;
            let left = self.code.add_param(head, Type::I32);
            let any = self.with(Cmp(IntCmp::Ne), left, 0);
            self.branch(any, body, done);
            let (rank, lower) = (self.code.pure(TrailingZeros, &[left]), self.with(Sub, left, 1));
            places = places.map(|at| {
                let way = self.way_to(at, rank);
                self.advance(at, way)
            });
            repeat = Some((Edge { to: head, args: vec![self.op(And, left, lower)] }, done));
        }
        let [first, second] = places.map(|at| self.rank_of(at));
        let are_apart = self.op(Cmp(IntCmp::Ne), first, second);
        self.refuse_if(
            are_apart,
            "an asynchronous write whose `mbarrier` is in another block than its destination",
        );
        let barrier = Barrier { at: places[1], space };
        self.tie(barrier, Flight::IssueTied);
        let bytes = write(self, places[0])?;
        self.complete_bytes(barrier, bytes, Order::Release);
        if let Some((back, done)) = repeat {
            self.code.end(Terminator::Jump(back));
            self.code.block = done;
        }
        Ok(())
    }

    /// `st.async` and `red.async`, to the shared memory of a cluster.
    pub(super) fn send(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let words = words(instruction, &["async", "weak", "relaxed", "cluster", "v2", "v4", BY_BARRIER]);
        let (space, count) = (space_of(instruction), lanes(instruction));
        let (op, ty) = match (instruction.opcode, &words[..], instruction.data_type()) {
            _ if space == Space::Global => return Err(unknown(instruction)),
            ("st", [_], Some(data)) if data.ty.bytes() >= 4 && data.parts == 1 => {
                (Op::Store(access(space, data.ty.bytes() * count as u32)), data.ty)
            }
            ("red", [name, ty], _) if count == 1 => {
                let (op, ty) = atomic_update(name, ty, true).ok_or_else(|| unknown(instruction))?;
                let (op, order, scope) = (AtomicOp::Update(op), Order::Relaxed, Scope::Cluster);
                (Op::Atomic(Atomic { op, ty, space, order, scope }), ty)
            }
            _ => return Err(unknown(instruction)),
        };
        let [to, values, barrier] = operands(instruction, 0)?;
        let values = self.read_all(values, count, ty)?;
        self.deliver(instruction, [to, barrier], 0, |this, to| {
            this.code.emit(op, &[&[to], &values[..]].concat(), &[]);
            Ok(this.int(u64::from(ty.bytes()) * count as u64))
        })
    }

    /// Copies `given` bytes into shared memory, and fills up to `size` with zeros.
    pub(super) fn copy_padded(&mut self, to: Value, from: Value, given: Value, size: u32) {
        let (given, size_value) =
            (self.fit(given, false, Type::I64), self.code.constant(Type::I64, size.into()));
        let copy = Op::Copy { to: access(Space::Local, size), from: access(Space::Global, size) };
        self.code.emit(copy, &[to, from, given], &[]);
        if given != size_value {
            let args = [
                self.op(PtrAdd, to, given),
                self.code.constant(Type::I8, 0),
                self.op(Sub, size_value, given),
            ];
            self.code.emit(Op::Fill(access(Space::Local, 1)), &args, &[]);
        }
    }

    fn copy_piece(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let policies = usize::from(instruction.has("L2::cache_hint"));
        let [to, from, size] = operands(instruction, 1 + policies)?;
        let size @ (4 | 8 | 16) = literal(size)? as u64 else {
            return broken("`cp.async` copies 4, 8 or 16 bytes");
        };
        let is_predicate = |operand: &Operand| match operand {
            Operand::Name(name) => {
                matches!(self.meaning(name.text), Meaning::Register(it) if it.ty.ty == Type::I1)
            }
            _ => matches!(operand, Operand::Not(_)),
        };
        let given = match instruction.operands.get(3).filter(|_| instruction.operands.len() > 3 + policies) {
            None => self.code.constant(Type::I64, size),
            Some(ignores) if is_predicate(ignores) => {
                let (ignores, none, all) = (self.read(ignores, Type::I1)?, self.int(0), self.int(size));
                self.select(ignores, none, all)
            }
            Some(given) => {
                let given = self.read(given, Type::I32)?;
                let is_excess = self.with(Cmp(IntCmp::GtU), given, size);
                self.refuse_if(is_excess, "a `cp.async` whose source is larger than the copy");
                given
            }
        };
        let (to, from) = (self.place(to, Space::Local)?, self.place(from, Space::Global)?);
        self.flight(Flight::Issue(Queue::Copies), None);
        self.copy_padded(to, from, given, size as u32);
        Ok(())
    }

    pub(super) fn bulk_size(&mut self, bytes: &'s Operand<'s>) -> Lowered<Value> {
        let bytes = self.read(bytes, Type::I32)?;
        let rest = self.with(And, bytes, 15);
        self.refuse_unless(rest, 0, "a bulk copy whose size is no multiple of 16");
        Ok(bytes)
    }

    /// Gives the bytes.
    fn copy_bulk(&mut self, [to, from]: [(Value, Space); 2], bytes: &'s Operand<'s>) -> Lowered<Value> {
        let bytes = self.bulk_size(bytes)?;
        let args = [to.0, from.0, self.fit(bytes, false, Type::I64)];
        self.code.emit(Op::Copy { to: access(to.1, 16), from: access(from.1, 16) }, &args, &[]);
        Ok(bytes)
    }
}
