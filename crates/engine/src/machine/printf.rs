//! The `printf` step. Lanes print in order, each call whole.

use warptape_ir::Type;

use super::Machine;
use super::format::{Argument, format, promoted_types};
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
            if !self.print(step, lane, &template, &arguments) {
                failed.push(lane);
            }
        }
        if step.more.len() > 1 + types.iter().map(Vec::len).sum::<usize>() {
            self.write_by_lane(step.dst, |_, lane| {
                if failed.binary_search(&lane).is_ok() { u32::MAX.into() } else { 0 }
            });
        }
    }

    /// It gives the number of arguments, as CUDA's does.
    #[inline(never)]
    pub(super) fn printf_packed(&mut self, step: &Step) {
        self.batch.changes += 1;
        let mut counts = Vec::new();
        for lane in self.batch.schedule.active.mask().iter() {
            let (template, start) = (self.get(step.args[0], lane), self.get(step.args[1], lane));
            let (template, mut offset) = (self.string(step, lane, template, usize::MAX), 0u64);
            let argument = |ty: Type| {
                let at = offset.next_multiple_of(ty.bytes().into());
                offset = at + u64::from(ty.bytes());
                vec![(ty, self.peek(step, lane, start, at, ty.bytes() as usize).unwrap_or(0))]
            };
            let arguments: Vec<Argument> = promoted_types(&template).into_iter().map(argument).collect();
            let is_printed = self.print(step, lane, &template, &arguments);
            counts.push(if is_printed { arguments.len() as u64 } else { u32::MAX.into() });
        }
        let mut counts = counts.into_iter();
        self.write_by_lane(step.dst, |_, _| counts.next().unwrap_or(0));
    }

    /// Returns whether it could.
    fn print(&mut self, step: &Step, lane: usize, template: &[u8], arguments: &[Argument]) -> bool {
        let problem =
            match format(template, arguments, |address, most| self.string(step, lane, address, most)) {
                Ok(text) if self.log.printed.len() + text.len() <= MAX_PRINTED_BYTES => {
                    self.log.print(&text, self.batch.turn);
                    return true;
                }
                Ok(_) => "more than 64 MiB of output from one launch",
                Err(problem) => problem,
            };
        self.note(EventKind::Unprintable(problem), step.site, lane, 1);
        false
    }

    /// The bytes at `address` up to a zero, at most `most`. One that runs out of its object is reported.
    fn string(&mut self, step: &Step, lane: usize, address: u64, most: usize) -> Vec<u8> {
        let bytes =
            (0..most.min(MAX_PRINTED_BYTES) as u64).map_while(|at| self.peek(step, lane, address, at, 1));
        bytes.take_while(|&byte| byte != 0).map(|byte| byte as u8).collect()
    }

    /// Reads up to eight bytes, `skipped` after `start` and in its object.
    fn peek(&mut self, step: &Step, lane: usize, start: u64, skipped: u64, bytes: usize) -> Option<u64> {
        let (id, lanes) = (self.plan.lookup(start), &Lanes::new(Mask::only(lane)));
        let offset =
            self.judge(step.site, lane, (id, start.wrapping_add(skipped), bytes as u64), 1, Intent::Read)?;
        let target = Target { id, object: self.plan.object(id), lanes, spots: Spots::Same(offset), bytes };
        self.announce(&target, false, Use::READ);
        if self.is_observed(&target) {
            self.show(&target, lane, step.site, None, None);
        }
        Some(self.bytes(target.object, lane).get(offset, bytes))
    }
}
