//! Atomics. The lanes of a step take their turns one after another.
//!
//! None needs the host's atomics: if another worker touches the same cell, the round is taken back.

use warptape_ir::{Atomic, AtomicOp, Pure, Type, eval};

use super::Machine;
use crate::code::{Reg, Step, Transfer};
use crate::footprint::commutes;
use crate::memory::PAGE;
use crate::plan::Home;
use crate::screen::Use;
use crate::target::{Intent, Spots, Target};

/// The registers of an atomic step.
#[derive(Clone, Copy)]
struct Operands {
    first: Reg,
    second: Reg,
    result: Option<Reg>,
}

#[inline(always)]
fn update(op: Pure, ty: Type, old: u64, operand: u64) -> u64 {
    if op == Pure::Add { old.wrapping_add(operand) & ty.mask() } else { eval(op, ty, ty, [old, operand, 0]) }
}

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn atomic(&mut self, step: &Step, transfer: &Transfer, atomic: &Atomic) {
        let (inputs, result) = step.more.split_at(atomic.op.operands());
        let input = |position| inputs.get(position).copied().unwrap_or(Reg::ZERO);
        let operands = Operands { first: input(0), second: input(1), result: result.first().copied() };
        operands.result.into_iter().for_each(|result| self.clear(result));
        let intent = match atomic.op {
            AtomicOp::Load => Intent::Read,
            AtomicOp::Store => Intent::Write,
            _ => Intent::Update,
        };
        self.each_target(step, transfer, intent, &mut |machine, target| {
            if machine.plan.is_clustered {
                machine.pass_word(target, operands.result.is_some(), intent != Intent::Read);
            }
            let is_defined = intent == Intent::Write || machine.expect_defined(target);
            let changed = is_defined && machine.defer(atomic, operands, target) || {
                machine.announce(target, intent != Intent::Read, Use::atomic(atomic.scope));
                if intent == Intent::Write || intent == Intent::Update && !is_defined {
                    machine.define(target);
                }
                machine.count(atomic, operands, target)
                    || machine.atomic_by_lane(step, atomic, operands, target)
            };
            // A write whose result nobody takes counts as a change whatever it did, as it does when deferred.
            if changed || operands.result.is_none() && intent != Intent::Read {
                machine.batch.changes += 1;
            } else {
                machine.batch.stall.polls(matches!(target.object.home, Home::Shared { .. }));
                // Those that have left the loop probably hold the lock.
                if machine.batch.schedule.others_are_ready() {
                    machine.batch.stall.end_turn();
                }
            }
        });
    }

    /// Makes the histogram's atomic, a 32-bit addition with no result, and returns whether this is one.
    fn count(&mut self, atomic: &Atomic, operands: Operands, target: &Target) -> bool {
        let is_plain = !self.shows_accesses() && !matches!(target.object.home, Home::Private { .. });
        if !is_plain
            || (atomic.op, atomic.ty, operands.result) != (AtomicOp::Update(Pure::Add), Type::I32, None)
        {
            return false;
        }
        let (start, offsets) = (self.start_of_object(target.object), &self.scratch.offsets);
        // SAFETY: the offsets of `target` lie within the object, which is not sealed.
        let add = |offset: usize, operand: u64| unsafe {
            let cell = start.add(offset).cast::<u32>();
            cell.write_unaligned(cell.read_unaligned().wrapping_add(operand as u32));
        };
        match (self.batch.registers.uniform(operands.first), target.spots) {
            (Some(operand), Spots::Scattered) => {
                target.lanes.each(|lane| add(offsets.lanes[lane] as usize, operand))
            }
            _ => target.lanes.each(|lane| add(target.offset(lane, offsets), self.get(operands.first, lane))),
        }
        true
    }

    /// Returns whether any cell changed.
    fn atomic_by_lane(&mut self, step: &Step, atomic: &Atomic, operands: Operands, target: &Target) -> bool {
        let (size, mut changed) = (target.bytes, false);
        self.in_turn(target.lanes, |machine, lane| {
            let (bytes, offset) = (machine.bytes(target.object, lane), machine.offset_of(target, lane));
            let (old, operand) = (bytes.get(offset, size), machine.get(operands.first, lane));
            let new = match atomic.op {
                AtomicOp::Load => None,
                AtomicOp::Store | AtomicOp::Exchange => Some(operand),
                AtomicOp::CompareExchange => (old == operand).then(|| machine.get(operands.second, lane)),
                AtomicOp::Update(op) => Some(update(op, atomic.ty, old, operand)),
            };
            if machine.shows_accesses() {
                machine.show(
                    target,
                    lane,
                    step.site,
                    Some(*atomic),
                    new.map(u64::to_le_bytes).as_ref().map(|new| &new[..size]),
                );
            }
            if let Some(new) = new {
                bytes.put(offset, size, new);
                changed |= new != old;
            }
            if let Some(result) = operands.result {
                machine.batch.registers.put(result, lane, old);
            }
        });
        changed
    }

    /// Leaves the update to the end of the round if that gives the same, and returns whether it did.
    fn defer(&mut self, atomic: &Atomic, operands: Operands, target: &Target) -> bool {
        let (AtomicOp::Update(op), None, Home::Shared { allocation, start }) =
            (atomic.op, operands.result, target.object.home)
        else {
            return false;
        };
        let (op, sign) = if op == Pure::Sub { (Pure::Add, u64::MAX) } else { (op, 1) };
        // The footprint keeps one deferred update for each four bytes.
        let fits = self.defers && commutes(op) && target.bytes >= 4;
        let (true, Some(journal)) = (fits, self.journal) else { return false };
        let mut misaligned = 0;
        target.lanes.each(|lane| misaligned |= (start + self.offset_of(target, lane)) & (target.bytes - 1));
        let Some(mut footprint) = self.footprint.take_if(|_| misaligned == 0) else { return false };
        self.screen(target, Use::atomic(atomic.scope));
        let ty = atomic.ty;
        target.lanes.each(|lane| {
            let (offset, operand) = (start + self.offset_of(target, lane), self.get(operands.first, lane));
            journal.protect(allocation, offset / PAGE, &mut self.saved, self.memory);
            footprint.defer(allocation, offset, (op, ty), operand.wrapping_mul(sign) & ty.mask(), |a, b| {
                update(op, ty, a, b)
            });
        });
        self.footprint = Some(footprint);
        true
    }
}
