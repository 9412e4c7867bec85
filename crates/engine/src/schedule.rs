//! Which lanes of a batch run, and where the others wait.
//!
//! The lanes at the earliest block run first, and lanes that come to the same block go on together. So they
//! join again as soon as they can, whatever the shape of the control flow.

use crate::code::{Block, Reg};
use crate::mask::{Lanes, Mask};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    /// They have looped for long, and let the others go first.
    Yielded,
    /// They loop for ever unless memory changes. This many changes had been made when that was seen.
    Stuck(u64),
    /// At the barrier that leads to their block.
    Meeting,
}

#[derive(Clone, Copy, Debug)]
pub struct Parked {
    pub mask: Mask,
    pub block: u32,
    pub state: State,
}

#[derive(Clone)]
pub struct Schedule {
    pub active: Lanes,
    /// All lanes that have a work-item, ended or not.
    pub all: Mask,
    pub parked: Vec<Parked>,
    /// The earliest block at which lanes are ready.
    nearest: u32,
    /// A bit for each register that parked lanes need.
    kept: Vec<u64>,
}

impl Schedule {
    pub fn new(registers: usize) -> Self {
        let kept = vec![0; registers.div_ceil(64)];
        Self { active: Lanes::new(Mask::NONE), all: Mask::NONE, parked: Vec::new(), nearest: u32::MAX, kept }
    }

    #[inline(always)]
    pub fn start(&mut self, all: Mask) {
        (self.all, self.active) = (all, Lanes::new(all));
    }

    /// Whether a write to `reg` has to leave the idle lanes as they are.
    #[inline(always)]
    pub fn keeps(&self, Reg(reg): Reg) -> bool {
        !self.parked.is_empty() && self.kept[reg as usize / 64] >> (reg % 64) & 1 != 0
    }

    /// Whether the active lanes may go on to `block` with no others joining or going first.
    #[inline(always)]
    pub fn is_first(&self, block: u32) -> bool {
        block < self.nearest
    }

    pub fn others_are_ready(&self) -> bool {
        self.nearest != u32::MAX
    }

    #[inline(always)]
    pub fn park(&mut self, mask: Mask, block: u32, state: State, blocks: &[Block]) {
        if let Some(there) =
            self.parked.iter_mut().find(|parked| parked.block == block && parked.state == state)
        {
            there.mask = there.mask | mask;
            return;
        }
        self.parked.push(Parked { mask, block, state });
        self.keep_for(block, state, blocks);
    }

    #[inline(always)]
    fn keep_for(&mut self, block: u32, state: State, blocks: &[Block]) {
        self.kept.iter_mut().zip(&blocks[block as usize].live).for_each(|(kept, live)| *kept |= live);
        if state == State::Ready {
            self.nearest = self.nearest.min(block);
        }
    }

    /// Makes the lanes at the earliest block active, if any are ready, and returns that block.
    #[inline(always)]
    pub fn resume(&mut self, blocks: &[Block]) -> Option<u32> {
        let position = self
            .parked
            .iter()
            .position(|parked| parked.block == self.nearest && parked.state == State::Ready)?;
        let Parked { mask, block, .. } = self.parked.swap_remove(position);
        self.active = Lanes::new(mask);
        self.nearest = u32::MAX;
        self.kept.fill(0);
        for index in 0..self.parked.len() {
            self.keep_for(self.parked[index].block, self.parked[index].state, blocks);
        }
        Some(block)
    }

    /// Makes ready the lanes that `chosen` picks from each waiting set. Returns whether there were any.
    pub fn wake(&mut self, blocks: &[Block], mut chosen: impl FnMut(&Parked) -> Mask) -> bool {
        let mut woken = Vec::new();
        self.parked.retain_mut(|parked| {
            let lanes = chosen(parked);
            if !lanes.is_empty() {
                woken.push((lanes, parked.block));
                parked.mask = parked.mask - lanes;
            }
            !parked.mask.is_empty()
        });
        woken.iter().for_each(|&(lanes, block)| self.park(lanes, block, State::Ready, blocks));
        !woken.is_empty()
    }
}
