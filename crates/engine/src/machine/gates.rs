//! Named barriers; see [`warptape_ir::Op::NamedBarrier`].
//!
//! A sub-group counts, as a whole, once all its lanes that have not ended have arrived.

use warptape_ir::{SUB_GROUP_SIZE, Scope, Spaces};

use super::Machine;
use crate::code::Step;
use crate::mask::{Mask, Ones};

const NAMED: u32 = 32;
/// The number by which an observer knows a meeting of a part of a sub-group.
pub const WARP_GATE: u32 = NAMED;

#[derive(Clone, Default)]
pub struct Gates {
    /// By number, as far as any has been used.
    named: Vec<Gate>,
    /// Lanes that wait, and whose barrier has opened.
    passed: Option<Mask>,
}

#[derive(Clone, Copy)]
struct Gate {
    count: u32,
    /// Lanes whose sub-group has not been counted yet, and those of them that wait.
    arrived: Mask,
    waiting: Mask,
    /// The sub-groups that have been counted, and their lanes that wait.
    counted: u32,
    held: Mask,
}

const CLOSED: Gate =
    Gate { count: 0, arrived: Mask::NONE, waiting: Mask::NONE, counted: 0, held: Mask::NONE };

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn arrive(&mut self, step: &Step, waits: bool) {
        let active = *self.batch.schedule.active.mask();
        // Lanes that come round a loop unchanged have still moved a barrier on.
        self.batch.changes += u64::from(!waits);
        let is_uniform = step.args[..2].iter().all(|&reg| self.batch.registers.uniform(reg).is_some());
        let (number, count) = (self.get(step.args[0], 0) as u32 % NAMED, self.get(step.args[1], 0));
        let gate = self.batch.gates.named.get(number as usize).unwrap_or(&CLOSED);
        let is_unused = gate.counted == 0 && gate.arrived.is_empty();
        if waits && is_uniform && count == 0 && is_unused && active == self.batch.schedule.all {
            // Cooperative groups meet so. A group's barrier costs an observer far less than its arrivals do.
            self.pass(active);
            let (first, spaces) = (self.item(0), Spaces { local: true, global: true });
            self.observer.iter_mut().for_each(|it| it.barrier(first, Scope::Group, spaces, step.site));
            return;
        }
        let mut rest = active;
        while let Some(lane) = rest.lowest() {
            let (number, count) =
                ((self.get(step.args[0], lane) as u32 % NAMED) as usize, self.get(step.args[1], lane));
            let (named, lanes) =
                (&mut self.batch.gates.named, if is_uniform { rest } else { Mask::only(lane) });
            named.resize(named.len().max(number + 1), CLOSED);
            let gate = &mut named[number];
            (gate.count, gate.arrived, rest) = (count as u32, gate.arrived | lanes, rest - lanes);
            if waits {
                gate.waiting = gate.waiting | lanes;
            }
        }
        self.open_gates(self.remaining() | active);
    }

    /// Counts the sub-groups that are complete among the lanes that have not ended.
    pub(super) fn open_gates(&mut self, remaining: Mask) {
        let everyone = remaining.whole_sub_groups().count() / SUB_GROUP_SIZE;
        for index in 0..self.batch.gates.named.len() {
            let mut gate = self.batch.gates.named[index];
            for number in self.sub_groups() {
                let (arrived, mut whole) = (gate.arrived.sub_group(number), Mask::NONE);
                if arrived != 0 && remaining.sub_group(number) & !arrived == 0 {
                    whole.insert_sub_group(number, arrived);
                    (gate.counted, gate.held) = (gate.counted + 1, gate.held | (gate.waiting & whole));
                    (gate.arrived, gate.waiting) = (gate.arrived - whole, gate.waiting - whole);
                    if let Some(observer) = &mut self.observer {
                        let first = number * SUB_GROUP_SIZE as usize;
                        let item = |lane| self.plan.item(self.batch.first_group, first + lane);
                        Ones(arrived.into()).for_each(|lane| observer.arrive(item(lane), index as u32));
                    }
                }
                let needed = if gate.count == 0 { everyone } else { gate.count.div_ceil(SUB_GROUP_SIZE) };
                if gate.counted >= needed.max(1) {
                    self.open_gate(index as u32, gate.held);
                    (gate.counted, gate.held) = (0, Mask::NONE);
                }
            }
            self.batch.gates.named[index] = gate;
        }
    }

    fn pass(&mut self, held: Mask) {
        let passed = &mut self.batch.gates.passed;
        *passed = Some(passed.unwrap_or(Mask::NONE) | held);
        self.batch.stall.meets(&self.batch.schedule.all);
        if let Some(screen) = self.screen.as_mut().filter(|_| held == self.batch.schedule.all) {
            screen.barrier(Spaces { local: true, global: true });
        }
    }

    fn open_gate(&mut self, gate: u32, held: Mask) {
        self.pass(held);
        if let Some(observer) = &mut self.observer {
            let waiters: Vec<_> =
                held.iter().map(|lane| self.plan.item(self.batch.first_group, lane)).collect();
            observer.open(self.batch.first_group, gate, &waiters);
        }
    }

    /// Those of `lanes` whose barrier has opened. They are told so only once.
    pub(super) fn take_passed(&mut self, lanes: Mask) -> Mask {
        let passed = self.batch.gates.passed.unwrap_or(Mask::NONE);
        self.batch.gates.passed = Some(passed - lanes);
        passed & lanes
    }

    /// Opens every barrier, for lanes that would otherwise wait for ever.
    pub(super) fn force_gates(&mut self) {
        for (index, gate) in std::mem::take(&mut self.batch.gates.named).into_iter().enumerate() {
            self.open_gate(index as u32, gate.held | gate.waiting);
        }
        self.batch.gates.passed = None;
    }
}
