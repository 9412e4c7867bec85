//! Copies and fills of any length, lane by lane.

use warptape_ir::SiteId;

use super::Machine;
use crate::code::{Reg, Step};
use crate::mask::{Lanes, Mask};
use crate::plan::ObjectId;
use crate::screen::Use;
use crate::target::{Intent, Spots, Target};

/// The set of one lane.
pub fn only(lane: usize) -> Lanes {
    let mut mask = Mask::NONE;
    mask.insert(lane);
    Lanes::new(mask)
}

impl<'a> Machine<'a> {
    /// Judges and announces the access of the one lane of `lanes` to some bytes of an object.
    pub(super) fn reach<'t>(
        &mut self,
        site: SiteId,
        lanes: &'t Lanes,
        place: (ObjectId, u64, u64),
        align: u32,
        intent: Intent,
    ) -> Option<Target<'t>>
    where
        'a: 't,
    {
        let (lane, write) = (lanes.mask().lowest()?, intent == Intent::Write);
        let spots = Spots::Same(self.judge(site, lane, place, align, intent)?);
        let target =
            Target { id: place.0, object: self.plan.object(place.0), lanes, spots, bytes: place.2 as usize };
        self.announce(&target, write, if write { Use::WRITE } else { Use::READ });
        if !write && self.is_observed(&target) {
            self.show(&target, lane, site, None, None);
        }
        Some(target)
    }

    /// The object, the address and the length in these registers. Nothing, if the length is zero.
    fn place(&self, place: &[Reg], len: Reg, lane: usize) -> Option<(ObjectId, u64, u64)> {
        Some((ObjectId(self.get(place[1], lane) as u32), self.get(place[0], lane), self.get(len, lane)))
            .filter(|place| place.2 > 0)
    }

    fn write_bytes(&mut self, site: SiteId, to: &Target, lane: usize, new: &[u8]) {
        if self.is_observed(to) {
            self.show(to, lane, site, None, Some(new));
        }
        self.bytes(to.object, lane).write(self.offset_of(to, lane), new);
    }

    #[inline(never)]
    pub(super) fn copy(&mut self, step: &Step, [to_align, from_align]: [u32; 2]) {
        self.batch.changes += 1;
        let (active, mut moved) = (self.batch.schedule.active, Vec::new());
        self.in_turn(&active, |machine, lane| {
            let places = [0, 2].map(|first| machine.place(&step.more[first..], step.more[4], lane));
            let ([Some(to), Some(from)], lanes) = (places, only(lane)) else { return };
            let from = machine.reach(step.site, &lanes, from, from_align, Intent::Read);
            let Some(to) = machine.reach(step.site, &lanes, to, to_align, Intent::Write) else { return };
            moved.clear();
            moved.resize(to.bytes, 0);
            if let Some(from) = &from {
                machine.bytes(from.object, lane).read(machine.offset_of(from, lane), &mut moved);
            }
            machine.write_bytes(step.site, &to, lane, &moved);
            machine.copy_poison(step.site, lane, &to, from.as_ref());
        });
    }

    #[inline(never)]
    pub(super) fn fill(&mut self, step: &Step, align: u32) {
        self.batch.changes += 1;
        let (active, mut filling) = (self.batch.schedule.active, Vec::new());
        self.in_turn(&active, |machine, lane| {
            let (Some(to), lanes) = (machine.place(&step.more, step.more[3], lane), only(lane)) else {
                return;
            };
            let Some(to) = machine.reach(step.site, &lanes, to, align, Intent::Write) else { return };
            filling.clear();
            filling.resize(to.bytes, machine.get(step.more[2], lane) as u8);
            machine.write_bytes(step.site, &to, lane, &filling);
            machine.define(&to);
        });
    }
}
