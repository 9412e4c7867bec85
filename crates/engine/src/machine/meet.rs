//! Barriers, fences and collectives.
//!
//! A meeting's [`Rule`] says who has to come to it. When those that have not ended
//! all wait and some cannot meet, that is reported and they go on together, so that the run can end.
//! They are out of step from then on, which is our doing, so only their first divergence is reported.

use warptape_ir::{Collective, Flight, Order, SUB_GROUP_SIZE, Scope, Spaces, Type, eval};

use super::{Machine, Pause};
use crate::code::{Meeting, Rule, Step};
use crate::log::EventKind;
use crate::mask::Mask;
use crate::observer::Region;
use crate::schedule::{Parked, State};

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn meet(&mut self, block: u32) -> Result<usize, Pause> {
        let schedule = &self.batch.schedule;
        let is_plain = self.meeting(block).is_some_and(|at| matches!(at.rule, Rule::All | Rule::Remaining));
        if is_plain && (schedule.all - *schedule.active.mask()).is_empty() {
            self.have_met(block, schedule.all);
            return Ok(self.start_of(block));
        }
        self.meet_some(block)
    }

    #[inline(never)]
    fn meet_some(&mut self, block: u32) -> Result<usize, Pause> {
        let active = *self.batch.schedule.active.mask();
        match self.meeting(block).map(|meeting| meeting.rule) {
            Some(Rule::Members(_)) if self.complete_members(block, active, self.remaining()) == active => {
                self.order_members(block, active, self.remaining() | active);
                return Ok(self.start_of(block));
            }
            Some(Rule::Remaining) => self.look_for_skips(block),
            _ => {}
        }
        self.leave(block, State::Meeting)
    }

    /// The lanes that are neither active nor have ended.
    pub(super) fn remaining(&self) -> Mask {
        self.batch.schedule.parked.iter().fold(Mask::NONE, |all, parked| all | parked.mask)
    }

    #[inline(always)]
    pub(super) fn meeting(&self, block: u32) -> Option<Meeting> {
        self.plan.program.blocks[block as usize].after
    }

    fn is_of_sub_group(&self, block: u32) -> bool {
        self.meeting(block).is_some_and(|meeting| meeting.among == Scope::SubGroup)
    }

    /// The lanes that `lanes` wait for at the meeting before `block`, themselves included.
    fn party(&self, block: u32, lanes: Mask) -> Mask {
        let all = self.batch.schedule.all;
        if self.is_of_sub_group(block) { lanes.whole_sub_groups() & all } else { all }
    }

    /// `lanes` are whole parties.
    #[inline(always)]
    fn have_met(&mut self, block: u32, lanes: Mask) {
        let Some(Meeting { among, spaces, site, .. }) = self.meeting(block) else { return };
        self.batch.stall.meets(&self.batch.schedule.all);
        self.settle_local();
        if let Some(screen) = &mut self.screen
            && (among != Scope::SubGroup || self.plan.shape.lanes <= SUB_GROUP_SIZE as usize)
        {
            screen.barrier(spaces);
        }
        if let Some(observer) = &mut self.observer {
            let size = if among == Scope::SubGroup { SUB_GROUP_SIZE as usize } else { self.plan.shape.lanes };
            for first in (0..self.plan.shape.lanes).step_by(size).filter(|&first| lanes.has(first)) {
                observer.barrier(self.plan.item(self.batch.first_group, first), among, spaces, site);
            }
        }
    }

    /// Every access takes effect at once, in one order for all, so only an observer cares.
    #[inline(never)]
    pub(super) fn fence(&mut self, order: Order, scope: Scope, spaces: Spaces) {
        if let Some(observer) = &mut self.observer {
            let item = |lane| self.plan.item(self.batch.first_group, lane);
            self.batch.schedule.active.each(|lane| observer.fence(item(lane), order, scope, spaces));
        }
    }

    #[inline(never)]
    pub(super) fn flight(&mut self, step: &Step, flight: Flight) {
        let Some(observer) = &mut self.observer else { return };
        self.batch.schedule.active.each(|lane| {
            let operand = self.batch.registers.get(step.args[0], lane, &self.plan.shape);
            observer.flight(self.plan.item(self.batch.first_group, lane), flight, operand, step.site);
        });
    }

    pub(super) fn waiting(&self) -> Vec<Parked> {
        let mut waiting: Vec<_> = self
            .batch
            .schedule
            .parked
            .iter()
            .filter(|parked| parked.state == State::Meeting)
            .copied()
            .collect();
        waiting.sort_by_key(|parked| parked.block);
        waiting
    }

    pub(super) fn release(&mut self, block: u32, lanes: Mask) -> bool {
        let chosen = |parked: &Parked| {
            if (parked.block, parked.state) == (block, State::Meeting) { lanes } else { Mask::NONE }
        };
        self.batch.schedule.wake(&self.plan.program.blocks, chosen)
    }

    /// Lets those go on whose party is complete.
    pub(super) fn release_meetings(&mut self) -> bool {
        let (remaining, mut any) = (self.remaining(), false);
        self.open_gates(remaining);
        if self.plan.is_clustered {
            self.open_cluster_barrier(remaining);
        }
        for Parked { mask, block, .. } in self.waiting() {
            let Some(Meeting { rule, site, .. }) = self.meeting(block) else { continue };
            let absent = self.party(block, mask) - mask;
            let missing = if rule == Rule::All { absent } else { absent & remaining };
            let complete = match rule {
                Rule::Counted => self.take_passed(mask),
                Rule::Cluster => self.pass_cluster_barrier(mask),
                Rule::Members(_) => self.complete_members(block, mask, missing),
                _ if missing.is_empty() => mask,
                _ => mask - self.party(block, missing),
            };
            if !self.release(block, complete) {
                continue;
            }
            any = true;
            match rule {
                Rule::Counted | Rule::Cluster => {}
                Rule::Members(_) => self.order_members(block, complete, remaining),
                Rule::All | Rule::Remaining => {
                    let skipped = std::mem::replace(&mut self.batch.skipping, Mask::NONE) & absent;
                    if let (Some(other), Some(lane)) = (skipped.lowest(), complete.lowest()) {
                        self.note(EventKind::Skipped { other: self.item(other) }, site, lane, 1);
                    }
                    self.have_met(block, self.party(block, complete));
                }
            }
        }
        any || self.release_scattered()
    }

    /// Ends meetings that can never be complete, and reports those that had to be.
    pub(super) fn release_diverged(&mut self) -> bool {
        let all = self.waiting();
        if let Some(optional) =
            all.iter().find(|parked| self.meeting(parked.block).is_some_and(|meeting| meeting.optional))
        {
            return self.release(optional.block, optional.mask);
        }
        // Lanes that are stuck in a loop may still come.
        if all.len() < self.batch.schedule.parked.len() {
            return false;
        }
        // Once a sub-group's meetings are ended, its lanes may yet come to the group's.
        let sub_group = all.iter().any(|parked| self.is_of_sub_group(parked.block));
        // So may those that wait for other groups.
        let is_outside =
            |parked: &Parked| self.meeting(parked.block).is_some_and(|at| at.rule == Rule::Cluster);
        if !sub_group && all.iter().any(is_outside) {
            return false;
        }
        let waiting: Vec<_> =
            all.iter().filter(|parked| self.is_of_sub_group(parked.block) == sub_group).collect();
        for &&Parked { mask, block, .. } in &waiting {
            let Some(lane) = (mask - self.batch.diverged).lowest() else { continue };
            let Some(meeting) = self.meeting(block) else { continue };
            let (absent, remaining) = (self.party(block, Mask::only(lane)) - mask, self.remaining());
            let other = match meeting.rule {
                Rule::All => absent.lowest(),
                Rule::Remaining => (absent & remaining).lowest(),
                Rule::Members(_) => self.missing_member(block, lane, absent & remaining),
                Rule::Cluster => None,
                // A count may be more than the group has.
                Rule::Counted => (absent & remaining).lowest().or(absent.lowest()).or(Some(lane)),
            };
            let Some(other) = other else { continue };
            let elsewhere = all
                .iter()
                .find(|parked| parked.block != block && parked.mask.has(other))
                .and_then(|parked| self.meeting(parked.block));
            let kind = EventKind::Diverged {
                other: self.item(other),
                elsewhere: elsewhere.map(|there| there.site),
                sub_group,
            };
            self.note(kind, meeting.site, lane, 1);
            self.batch.diverged = self.batch.diverged | self.party(block, mask);
        }
        if !sub_group {
            // They go on from different barriers, so the screen may have passed over loads that matter.
            self.log
                .suspects
                .extend((self.screen.is_some() && self.plan.local_bytes > 0).then_some(Region::Local));
            self.force_gates();
        }
        for &Parked { mask, block, .. } in waiting {
            self.release(block, mask);
            // It counts as a barrier for all, or one fault would also show as races.
            self.have_met(block, self.party(block, mask));
        }
        true
    }

    /// The lanes have just met, so all that take part are active.
    #[inline(never)]
    pub(super) fn collective(&mut self, step: &Step, among: Scope, kind: Collective, ty: Type) {
        let active = *self.batch.schedule.active.mask();
        let size = if among == Scope::SubGroup { SUB_GROUP_SIZE as usize } else { self.plan.shape.lanes };
        let lanes: Vec<_> = active.iter().collect();
        let mut results = vec![0; self.plan.shape.lanes];
        for party in lanes.chunk_by(|a, b| a / size == b / size) {
            let mut sum = None;
            for &lane in party {
                let (own, before) = (self.get(step.args[0], lane), sum);
                let mut add = |op| *sum.insert(before.map_or(own, |sum| eval(op, ty, ty, [sum, own, 0])));
                results[lane] = match kind {
                    Collective::Shuffle => {
                        let id = self.get(step.args[1], lane) as usize;
                        let from =
                            (id < size).then(|| lane / size * size + id).filter(|&from| active.has(from));
                        self.get(step.args[0], from.unwrap_or(lane))
                    }
                    Collective::Reduce(op) | Collective::ScanInclusive(op) => add(op),
                    Collective::ScanExclusive { op, identity } => {
                        add(op);
                        before.unwrap_or(identity)
                    }
                };
            }
            if let (Collective::Reduce(_), Some(sum)) = (kind, sum) {
                party.iter().for_each(|&lane| results[lane] = sum);
            }
        }
        self.write_by_lane(step.dst, |_, lane| results[lane]);
    }
}
