//! Counts lanes, and the sub-groups that they are in.

use warptape_ir::SUB_GROUP_SIZE;

use super::Machine;
use crate::code::Step;
use crate::log::{Count, Item};
use crate::mask::Mask;

/// A sub-group with lanes that stand at one step.
#[derive(Clone, Copy, Debug)]
pub struct ActiveWarp {
    /// Its first work-item, and that one's lane in the batch.
    pub first: Item,
    pub lane: usize,
    /// A bit for each lane that stands there, and for each that it has.
    pub active: u32,
    pub all: u32,
}

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn tally(&mut self, step: &Step, counter: u32) {
        let (active, registers) = (self.batch.schedule.active.mask(), &self.batch.registers);
        let holds = match registers.uniform(step.args[0]) {
            Some(0) => return,
            Some(_) => active,
            None => registers.mask(step.args[0]),
        };
        let (size, lanes) = (SUB_GROUP_SIZE as usize, self.plan.shape.lanes);
        let mut count = Count::default();
        let mut add =
            |bits: u32| count += Count { warps: (bits != 0).into(), lanes: bits.count_ones().into() };
        if self.plan.shape.sizes[3] == 1 || self.plan.geometry.group_size().is_multiple_of(SUB_GROUP_SIZE) {
            (0..lanes.div_ceil(size)).for_each(|warp| add(active.sub_group(warp) & holds.sub_group(warp)));
        } else {
            self.warps(*active & *holds).for_each(|warp| add(warp.active));
        }
        if self.log.counts.len() <= counter as usize {
            self.log.counts.resize(counter as usize + 1, Count::default());
        }
        self.log.counts[counter as usize] += count;
    }

    /// Each group of a batch starts a sub-group of its own.
    #[inline]
    pub(super) fn warps(&self, mask: Mask) -> impl Iterator<Item = ActiveWarp> + use<> {
        let size = self.plan.geometry.group_size();
        let (mut next, mut lane) = (Item { group: self.batch.first_group, index: 0 }, 0);
        let lanes = (self.batch.groups * size) as usize;
        std::iter::from_fn(move || {
            while lane < lanes {
                let width = SUB_GROUP_SIZE.min(size - next.index);
                let all = u32::MAX >> (SUB_GROUP_SIZE - width);
                let warp = ActiveWarp { first: next, lane, active: mask.window(lane) & all, all };
                (next.index, lane) = (next.index + width, lane + width as usize);
                if next.index == size {
                    next = Item { group: next.group + 1, index: 0 };
                }
                if warp.active != 0 {
                    return Some(warp);
                }
            }
            None
        })
    }
}
