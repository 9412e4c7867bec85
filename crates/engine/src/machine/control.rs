//! Steps that end a block. Each gives the next step to run, or the reason why there is none.

use super::{Machine, Pause};
use crate::code::Reg;
use crate::mask::{Lanes, Mask};
use crate::schedule::State;

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn start_of(&self, block: u32) -> usize {
        self.plan.program.blocks[block as usize].start as usize
    }

    #[inline(always)]
    pub(super) fn park(&mut self, mask: Mask, block: u32, state: State) {
        self.batch.schedule.park(mask, block, state, &self.plan.program.blocks);
    }

    #[inline(always)]
    pub(super) fn jump(&mut self, here: usize, block: u32) -> Result<usize, Pause> {
        let start = self.start_of(block);
        if start <= here && self.batch.stall.loops() {
            return self.look_for_stall(block);
        }
        if self.batch.schedule.is_first(block) { Ok(start) } else { self.leave(block, State::Ready) }
    }

    #[inline(always)]
    pub(super) fn branch(
        &mut self,
        here: usize,
        condition: Reg,
        [then, otherwise]: [u32; 2],
    ) -> Result<usize, Pause> {
        let block = match self.batch.registers.uniform(condition) {
            Some(0) => otherwise,
            Some(_) => then,
            None => {
                let (active, holds) =
                    (*self.batch.schedule.active.mask(), *self.batch.registers.mask(condition));
                let (taken, others) = (active & holds, active - holds);
                if taken.is_empty() {
                    otherwise
                } else if others.is_empty() || then == otherwise {
                    then
                } else {
                    let (first, later) = if then < otherwise { (taken, others) } else { (others, taken) };
                    self.park(later, then.max(otherwise), State::Ready);
                    self.batch.schedule.active = Lanes::new(first);
                    then.min(otherwise)
                }
            }
        };
        self.jump(here, block)
    }

    #[inline(never)]
    pub(super) fn switch(
        &mut self,
        here: usize,
        value: Reg,
        cases: &[u64],
        blocks: &[u32],
    ) -> Result<usize, Pause> {
        let target = |value: u64| blocks[cases.binary_search(&value).unwrap_or(cases.len())];
        if let Some(value) = self.batch.registers.uniform(value) {
            return self.jump(here, target(value));
        }
        let mut ways: Vec<(u32, Mask)> = Vec::new();
        self.batch.schedule.active.each(|lane| {
            let block = target(self.get(value, lane));
            let way = ways.binary_search_by_key(&block, |way| way.0).unwrap_or_else(|way| {
                ways.insert(way, (block, Mask::NONE));
                way
            });
            ways[way].1.insert(lane);
        });
        ways[1..].iter().for_each(|&(block, mask)| self.park(mask, block, State::Ready));
        self.batch.schedule.active = Lanes::new(ways[0].1);
        self.jump(here, ways[0].0)
    }

    /// Parks the active lanes, and turns to others.
    #[inline(always)]
    pub(super) fn leave(&mut self, block: u32, state: State) -> Result<usize, Pause> {
        self.isa.call(
            #[inline(always)]
            || {
                self.park(*self.batch.schedule.active.mask(), block, state);
                self.resume()
            },
        )
    }

    /// Turns to other lanes, the active ones having ended or been parked.
    #[inline(always)]
    pub(super) fn switch_lanes(&mut self) -> Result<usize, Pause> {
        if self.batch.schedule.parked.is_empty() {
            return Err(Pause::Ended);
        }
        self.isa.call(
            #[inline(always)]
            || self.resume(),
        )
    }

    #[inline(always)]
    fn resume(&mut self) -> Result<usize, Pause> {
        loop {
            if let Some(block) = self.batch.schedule.resume(&self.plan.program.blocks) {
                return Ok(self.start_of(block));
            }
            if !self.wake() {
                return Err(Pause::Stuck);
            }
        }
    }

    /// Finds lanes that can go on when none are ready.
    #[inline(never)]
    fn wake(&mut self) -> bool {
        let met = self.release_meetings();
        let changes = self.batch.changes;
        let woken = self.batch.schedule.wake(&self.plan.program.blocks, |parked| match parked.state {
            State::Yielded => parked.mask,
            State::Stuck(seen) if seen != changes => parked.mask,
            _ => Mask::NONE,
        });
        met || woken || self.release_diverged()
    }
}
