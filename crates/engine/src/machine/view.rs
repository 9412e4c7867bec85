//! What an observer can see of the work-items that stand at a hook.

use std::ops::ControlFlow;

use super::{ActiveWarp, Machine};
use crate::code::Step;
use crate::log::Item;

/// Lanes are numbered as the work-items of their group are.
pub struct View<'v, 'm> {
    machine: &'v mut Machine<'m>,
    step: &'v Step,
}

impl View<'_, '_> {
    /// The lanes that stand here, from the lowest.
    pub fn lanes(&self) -> impl Iterator<Item = usize> + use<> {
        self.machine.batch.schedule.active.mask().iter()
    }

    /// A bit for each lane of a sub-group that stands here.
    pub fn sub_group(&self, number: usize) -> u32 {
        self.machine.batch.schedule.active.mask().sub_group(number)
    }

    /// The sub-groups that have lanes here, in order.
    #[inline]
    pub fn warps(&self) -> impl Iterator<Item = ActiveWarp> + use<> {
        self.machine.warps(*self.machine.batch.schedule.active.mask())
    }

    pub fn item(&self, lane: usize) -> Item {
        self.machine.item(lane)
    }

    /// The bits of one of the hook's arguments.
    #[inline]
    pub fn value(&self, argument: usize, lane: usize) -> u64 {
        self.machine.get(self.step.more[argument], lane)
    }

    /// Reads memory as a lane sees it, and returns whether all of it lies in one object.
    pub fn read(&mut self, lane: usize, address: u64, to: &mut [u8]) -> bool {
        let plan = self.machine.plan;
        let object = plan.object(plan.lookup(address));
        let offset = address.wrapping_sub(object.address);
        let fits = lane < plan.shape.lanes
            && object.size.checked_sub(to.len() as u64).is_some_and(|limit| offset <= limit);
        if fits {
            self.machine.bytes(object, lane).read(offset as usize, to);
        }
        fits
    }
}

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn hook(&mut self, step: &Step, id: u32) -> ControlFlow<()> {
        let Some(observer) = self.observer.take() else { return ControlFlow::Continue(()) };
        let flow = observer.hook(id, &mut View { machine: self, step });
        self.observer = Some(observer);
        flow
    }
}
