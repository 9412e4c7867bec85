//! `mbarrier`, as atomics on a word of our own layout, which PTX leaves opaque.
//!
//! From the lowest bits: the arrivals that are pending, those that a phase expects, the parity of the phase,
//! and the bytes that are pending, which may be fewer than none.

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::super::function::{Lowerer, operands};
use super::super::{Lowered, unknown};
use super::{access, space_of, words};
use crate::syntax::{Instruction, Operand};

const COUNT_BITS: u64 = 20;
const PARITY: u64 = 2 * COUNT_BITS;
const BYTES: u64 = PARITY + 1;
/// The bits that are zero when a phase is complete.
const PENDING: u64 = (u64::MAX << BYTES) | ((1 << COUNT_BITS) - 1);

#[derive(Clone, Copy)]
pub struct Barrier {
    pub at: Value,
    pub space: Space,
}

/// `I32`s.
#[derive(Default)]
pub struct Change {
    pub arrivals: Option<Value>,
    /// The arrivals are not expected again.
    pub drops: bool,
    pub bytes: Option<Value>,
}

impl<'s> Lowerer<'s, '_> {
    fn on_barrier(&mut self, barrier: Barrier, op: AtomicOp, order: Order, operands: &[Value]) -> Value {
        // CUTLASS's pipelines leave the scope at `.cta`, also where they arrive in another block.
        let atomic = Atomic { op, ty: Type::I64, space: barrier.space, order, scope: Scope::Cluster };
        self.code.value(Op::Atomic(atomic), &[&[barrier.at], operands].concat(), Type::I64)
    }

    fn parity(&mut self, barrier: Barrier) -> Value {
        let state = self.on_barrier(barrier, AtomicOp::Load, Order::Relaxed, &[]);
        self.field(state, PARITY, 1)
    }

    /// What [`Flight`]s call the end of a phase.
    fn signal(&mut self, barrier: Barrier, parity: Value) -> Value {
        let address = self.fit(barrier.at, false, Type::I32);
        self.op(Or, address, parity)
    }

    /// Ties asynchronous accesses to the current phase.
    pub(super) fn tie(&mut self, barrier: Barrier, flight: Flight) {
        let parity = self.parity(barrier);
        let signal = self.signal(barrier, parity);
        self.flight(flight, Some(signal));
    }

    /// Gives the state from before.
    pub(super) fn change(&mut self, barrier: Barrier, change: Change, order: Order) -> Value {
        let zero = self.int(0);
        let [arrivals, bytes] =
            [change.arrivals, change.bytes].map(|it| self.fit(it.unwrap_or(zero), false, Type::I64));
        let fewer = self.with(Mul, arrivals, 1 + (u64::from(change.drops) << COUNT_BITS));
        let more = self.with(Shl, bytes, BYTES);
        let step = self.op(Sub, more, fewer);
        let old = self.on_barrier(barrier, AtomicOp::Update(Add), order, &[step]);
        let (new, pending) = (self.op(Add, old, step), self.with(And, old, (1 << COUNT_BITS) - 1));
        let is_excess = self.op(Cmp(IntCmp::LtU), pending, arrivals);
        self.refuse_if(is_excess, "more arrivals at an `mbarrier` than its phase expects");
        let [was, is] = [old, new].map(|state| self.with(And, state, PENDING));
        let (was_open, is_complete) = (self.with(Cmp(IntCmp::Ne), was, 0), self.with(Cmp(IntCmp::Eq), is, 0));
        let completes = self.op(And, was_open, is_complete);
        self.when(completes, |this| {
            let expected = this.field(new, COUNT_BITS, COUNT_BITS);
            let expected = this.fit(expected, false, Type::I64);
            let next = this.with(Or, expected, 1 << PARITY);
            this.on_barrier(barrier, AtomicOp::Update(Xor), Order::Relaxed, &[next]);
        });
        old
    }

    pub(super) fn complete_bytes(&mut self, barrier: Barrier, bytes: Value, order: Order) {
        let bytes = Some(self.with(Mul, bytes, u64::MAX));
        self.change(barrier, Change { bytes, ..Change::default() }, order);
    }

    pub(super) fn barrier_at(&mut self, address: &'s Operand<'s>, space: Space) -> Lowered<Barrier> {
        Ok(Barrier { at: self.place(address, space)?, space })
    }

    pub(super) fn mbarrier(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let words = words(instruction, &["b64", "cta", "cluster", "release", "acquire", "relaxed"]);
        let (space, is_relaxed) = (space_of(instruction), instruction.has("relaxed"));
        match words[..] {
            // It is atomic, since `cuda::pipeline` has one thread do it that nothing orders after the rest of its warp.
            ["inval"] => {
                let ([address], zero) = (operands(instruction, 0)?, self.code.constant(Type::I64, 0));
                let barrier = self.barrier_at(address, space)?;
                self.on_barrier(barrier, AtomicOp::Exchange, Order::Relaxed, &[zero]);
            }
            ["init"] => {
                let [address, count] = operands(instruction, 0)?;
                let count = self.read(count, Type::I32)?;
                let count = self.fit(count, false, Type::I64);
                let args = [self.place(address, space)?, self.with(Mul, count, 1 + (1 << COUNT_BITS))];
                self.code.emit(Op::Store(access(space, 8)), &args, &[]);
            }
            [what @ ("expect_tx" | "complete_tx")] => {
                let [address, bytes] = operands(instruction, 0)?;
                let (barrier, bytes) = (self.barrier_at(address, space)?, self.read(bytes, Type::I32)?);
                match what {
                    "complete_tx" => self.complete_bytes(barrier, bytes, Order::Relaxed),
                    _ => {
                        _ = self.change(
                            barrier,
                            Change { bytes: Some(bytes), ..Change::default() },
                            Order::Relaxed,
                        )
                    }
                }
            }
            [what @ ("arrive" | "arrive_drop")]
            | [what @ ("arrive" | "arrive_drop"), "expect_tx" | "noComplete"] => {
                let ([state, address], one) = (operands(instruction, 1)?, self.int(1));
                let given = instruction.operands.get(2).map(|it| self.read(it, Type::I32)).transpose()?;
                let (arrivals, bytes) =
                    if instruction.has("expect_tx") { (None, given) } else { (given, None) };
                let change = Change { arrivals: arrivals.or(Some(one)), drops: what == "arrive_drop", bytes };
                let barrier = self.barrier_at(address, space)?;
                let old =
                    self.change(barrier, change, if is_relaxed { Order::Relaxed } else { Order::Release });
                self.write(state, old, false)?;
            }
            ["test_wait" | "try_wait"] | ["test_wait" | "try_wait", "parity"] => {
                let [to, address, phase] = operands(instruction, 1)?;
                let (ty, bit) = if instruction.has("parity") { (Type::I32, 0) } else { (Type::I64, PARITY) };
                let (barrier, phase) = (self.barrier_at(address, space)?, self.read(phase, ty)?);
                let (awaited, current) = (self.field(phase, bit, 1), self.parity(barrier));
                let is_over = self.op(Cmp(IntCmp::Ne), awaited, current);
                self.when(is_over, |this| {
                    let signal = this.signal(barrier, awaited);
                    this.flight(Flight::Signal, Some(signal));
                    if !is_relaxed {
                        this.on_barrier(barrier, AtomicOp::Load, Order::Acquire, &[]);
                    }
                });
                self.write(to, is_over, false)?;
            }
            ["pending_count"] => {
                let [to, state] = operands(instruction, 0)?;
                let state = self.read(state, Type::I64)?;
                let count = self.field(state, 0, COUNT_BITS);
                self.write(to, count, false)?;
            }
            _ => return Err(unknown(instruction)),
        }
        Ok(())
    }
}
