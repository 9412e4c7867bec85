//! The `printf` step. Lanes print in order, each call whole.

use warptape_ir::Type;

use super::Machine;
use super::format::{Argument, format};
use crate::code::Step;
use crate::log::{EventKind, MAX_PRINTED_BYTES};
use crate::mask::{Lanes, Mask};
use crate::screen::Use;
use crate::target::{Intent, Spots, Target};

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn printf(&mut self, step: &Step, types: &[Vec<Type>]) {
        self.batch.changes += 1;
        let mut failed = Vec::new();
        for lane in self.batch.schedule.active.mask().iter() {
            let mut values = step.more[1..].iter().map(|&reg| self.get(reg, lane));
            let arguments: Vec<Argument> =
                types.iter().map(|types| types.iter().copied().zip(&mut values).collect()).collect();
            let template = self.string(step, lane, self.get(step.more[0], lane), usize::MAX);
            let problem =
                match format(&template, &arguments, |address, most| self.string(step, lane, address, most)) {
                    Ok(text) if self.log.printed.len() + text.len() <= MAX_PRINTED_BYTES => {
                        self.log.print(&text, self.batch.turn);
                        continue;
                    }
                    Ok(_) => "more than 64 MiB of output from one launch",
                    Err(problem) => problem,
                };
            self.note(EventKind::Unprintable(problem), step.site, lane, 1);
            failed.push(lane);
        }
        if step.more.len() > 1 + types.iter().map(Vec::len).sum::<usize>() {
            self.write_by_lane(step.dst, |_, lane| {
                if failed.binary_search(&lane).is_ok() { u32::MAX.into() } else { 0 }
            });
        }
    }

    /// The bytes at `address` up to a zero, at most `most`. One that runs out of its object is reported.
    fn string(&mut self, step: &Step, lane: usize, address: u64, most: usize) -> Vec<u8> {
        let (id, mut text) = (self.plan.lookup(address), Vec::new());
        let lanes = &Lanes::new(Mask::only(lane));
        while text.len() < most.min(MAX_PRINTED_BYTES) {
            let place = (id, address.wrapping_add(text.len() as u64), 1);
            let Some(offset) = self.judge(step.site, lane, place, 1, Intent::Read) else { break };
            let target =
                Target { id, object: self.plan.object(id), lanes, spots: Spots::Same(offset), bytes: 1 };
            self.announce(&target, false, Use::READ);
            if self.is_observed(&target) {
                self.show(&target, lane, step.site, None, None);
            }
            match self.bytes(target.object, lane).get(offset, 1) {
                0 => break,
                byte => text.push(byte as u8),
            }
        }
        text
    }
}
