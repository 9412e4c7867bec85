//! Copies and fills of any length. All lanes of a copy read, and then all write.

use warptape_ir::SiteId;

use super::Machine;
use crate::code::{Action, IndexKind, Reg, Step, Transfer};
use crate::mask::{Lanes, Mask};
use crate::screen::Use;
use crate::target::{Intent, Target};

/// A copy whose lanes move more than this together takes them one at a time.
const MAX_MOVED: u64 = 1 << 20;

/// An access to `bytes` at a place, which is an address and a token.
fn access(place: &[Reg], bytes: u64, align: u32, site: SiteId) -> (Step, Transfer) {
    let transfer = Transfer {
        index: IndexKind::Wide,
        scale: 0,
        offset: 0,
        element: bytes,
        count: 1,
        align,
        volatile: false,
        is_quiet: false,
    };
    let args = [place[0], Reg::ZERO, place[1]];
    (Step { action: Action::Load(transfer), dst: Reg::ZERO, args, more: Box::new([]), site }, transfer)
}

impl Machine<'_> {
    /// Makes the lanes active that have one length, for each length but zero.
    fn each_length(&mut self, length: Reg, mut visit: impl FnMut(&mut Self, u64)) {
        self.batch.changes += 1;
        let active = self.batch.schedule.active;
        let mut rest = *active.mask();
        while let Some(first) = rest.lowest() {
            let bytes = self.get(length, first);
            let part = if bytes.saturating_mul(self.plan.width() as u64) > MAX_MOVED {
                Mask::only(first)
            } else if self.batch.registers.uniform(length).is_some() {
                rest
            } else {
                rest.filter(|lane| self.get(length, lane) == bytes)
            };
            (rest, self.batch.schedule.active) = (rest - part, Lanes::new(part));
            if bytes > 0 {
                visit(self, bytes);
            }
        }
        self.batch.schedule.active = active;
    }

    /// Writes what `new` gives for each lane, and defines it.
    fn write_bytes<'b>(&mut self, site: SiteId, target: &Target, new: impl Fn(usize) -> &'b [u8]) {
        self.announce(target, true, Use::WRITE);
        self.define(target);
        let observed = self.is_observed(target);
        self.in_turn(target.lanes, |machine, lane| {
            if observed {
                machine.show(target, lane, site, None, Some(new(lane)));
            }
            machine.bytes(target.object, lane).write(machine.offset_of(target, lane), new(lane));
        });
    }

    #[inline(never)]
    pub(super) fn copy(&mut self, step: &Step, [to_align, from_align]: [u32; 2]) {
        self.each_length(step.more[4], |machine, bytes| {
            let lanes = *machine.batch.schedule.active.mask();
            let (first, last) = (lanes.lowest().unwrap_or(0), lanes.iter().last().unwrap_or(0));
            // Made only once an object has been found to hold that many bytes.
            let (mut moved, mut poisons) = (Vec::new(), Vec::new());
            let part = |lane: usize| (lane - first) * bytes as usize..(lane - first + 1) * bytes as usize;

            let (from, transfer) = access(&step.more[2..], bytes, from_align, step.site);
            machine.each_target(&from, &transfer, Intent::Read, &mut |machine, target| {
                moved.resize(part(last).end, 0);
                machine.announce(target, false, Use::READ);
                let (observed, defined) = (machine.is_observed(target), machine.is_defined(target));
                target.lanes.each(|lane| {
                    if observed {
                        machine.show(target, lane, step.site, None, None);
                    }
                    machine
                        .bytes(target.object, lane)
                        .read(machine.offset_of(target, lane), &mut moved[part(lane)]);
                    if !defined {
                        poisons.resize(moved.len(), (0, 0));
                        for (byte, poison) in poisons[part(lane)].iter_mut().enumerate() {
                            *poison = machine.read_poison(step.site, target, lane, byte, 1);
                        }
                    }
                });
            });

            let (to, transfer) = access(&step.more, bytes, to_align, step.site);
            machine.each_target(&to, &transfer, Intent::Write, &mut |machine, target| {
                moved.resize(part(last).end, 0);
                machine.write_bytes(step.site, target, |lane| &moved[part(lane)]);
                if !poisons.is_empty() {
                    target
                        .lanes
                        .each(|lane| machine.spread(step.site, target, lane, 1, &poisons[part(lane)]));
                }
            });
        });
    }

    #[inline(never)]
    pub(super) fn fill(&mut self, step: &Step, align: u32) {
        self.each_length(step.more[3], |machine, bytes| {
            let (to, transfer) = access(&step.more, bytes, align, step.site);
            machine.each_target(&to, &transfer, Intent::Write, &mut |machine, target| {
                let filling = |lane| vec![machine.get(step.more[2], lane) as u8; target.bytes];
                // One filling serves all where the byte is the same in every lane.
                let mut fillings = vec![
                    Vec::new();
                    if machine.batch.registers.uniform(step.more[2]).is_some() {
                        1
                    } else {
                        machine.plan.width()
                    }
                ];
                match fillings.as_mut_slice() {
                    [only] => *only = filling(0),
                    all => target.lanes.each(|lane| all[lane] = filling(lane)),
                }
                machine.write_bytes(step.site, target, |lane| &fillings[lane.min(fillings.len() - 1)]);
            });
        });
    }
}
