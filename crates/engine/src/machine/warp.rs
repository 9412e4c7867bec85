//! Operations among the lanes of a sub-group that a mask names; see [`warptape_ir::Op::Warp`].
//!
//! The step is the first of its block, so the operands of lanes that wait for it are still in their registers.

use warptape_ir::{SUB_GROUP_SIZE, Scope, Spaces, Type, Warp, eval};

use super::Machine;
use super::gates::WARP_GATE;
use crate::code::{Action, Class, Reg, Rule, Step};
use crate::formula::Formula;
use crate::isa::CHUNK;
use crate::log::EventKind;
use crate::mask::{MAX_LANES, Mask, Ones};
use crate::schedule::Parked;

const WIDTH: usize = SUB_GROUP_SIZE as usize;

/// The lanes of a sub-group that `bits` names.
fn lanes_of(number: usize, bits: u32) -> impl Iterator<Item = usize> {
    Ones(bits.into()).map(move |lane| number * WIDTH + lane)
}

impl<'a> Machine<'a> {
    pub(super) fn sub_groups(&self) -> std::ops::Range<usize> {
        0..self.plan.shape.lanes.div_ceil(WIDTH)
    }

    fn first_step(&self, block: u32) -> &'a Step {
        &self.plan.program.steps[self.start_of(block)]
    }

    /// The lanes that `lane` names at the step, itself among them.
    fn members(&self, step: &Step, lane: usize) -> u32 {
        self.get(step.args[0], lane) as u32 | 1 << (lane % WIDTH)
    }

    /// A lane that `lane`, which waits before `block`, still waits for.
    pub(super) fn missing_member(&self, block: u32, lane: usize, missing: Mask) -> Option<usize> {
        let number = lane / WIDTH;
        lanes_of(number, self.members(self.first_step(block), lane) & missing.sub_group(number)).next()
    }

    /// Those of `lanes`, which have come to the step before `block`, that name none of the `absent`.
    pub(super) fn complete_members(&self, block: u32, lanes: Mask, absent: Mask) -> Mask {
        if (absent & lanes.whole_sub_groups()).is_empty() {
            return lanes;
        }
        lanes.filter(|lane| self.missing_member(block, lane, absent).is_none())
    }

    /// Lets lanes go on whose members wait at other places, for an operation of the same kind.
    pub(super) fn release_scattered(&mut self) -> bool {
        let (waiting, remaining) = (self.waiting(), self.remaining());
        let kind_at = |block| match self.first_step(block).action {
            Action::Warp(kind, ty)
                if self.meeting(block).is_some_and(|at| at.rule == Rule::Members(kind)) =>
            {
                Some((kind, ty))
            }
            _ => None,
        };
        let places: Vec<_> =
            waiting.iter().filter_map(|parked| Some((*parked, kind_at(parked.block)?))).collect();
        for &(Parked { mask, block, .. }, (kind, ty)) in &places {
            let alike: Vec<_> =
                places.iter().filter(|other| other.1 == (kind, ty)).map(|other| other.0).collect();
            let present = alike.iter().fold(Mask::NONE, |all, parked| all | parked.mask);
            let Some(lane) = self.complete_members(block, mask, remaining - present).lowest() else {
                continue;
            };
            let (number, mut party) = (lane / WIDTH, Mask::NONE);
            party.insert_sub_group(
                number,
                self.members(self.first_step(block), lane) & present.sub_group(number),
            );
            let step_of = |lane| {
                self.first_step(
                    alike.iter().find(|parked| parked.mask.has(lane)).map_or(block, |parked| parked.block),
                )
            };
            let results: Vec<_> = party
                .iter()
                .map(|lane| (lane, self.result(kind, ty, lane, party.sub_group(number), step_of)))
                .collect();
            self.order_members(block, party, remaining);
            self.batch.handed.extend(results);
            for parked in &alike {
                self.release(parked.block, parked.mask & party);
            }
            return true;
        }
        false
    }

    /// Tells those who follow the run that `lanes` have met, if that orders memory.
    pub(super) fn order_members(&mut self, block: u32, lanes: Mask, remaining: Mask) {
        self.batch.stall.meets(&self.batch.schedule.all);
        let step = self.first_step(block);
        if !matches!(step.action, Action::Warp(Warp::Meet, _)) {
            return;
        }
        let spaces = Spaces { local: true, global: true };
        for number in self.sub_groups() {
            let mut rest = lanes.sub_group(number);
            while let Some(lane) = lanes_of(number, rest).next() {
                let named = self.members(step, lane);
                let (party, first) = (named & rest, self.item(number * WIDTH));
                rest &= !party;
                let is_whole = party == remaining.sub_group(number)
                    && !named & self.batch.schedule.all.sub_group(number) == 0;
                if let (true, 1, Some(screen)) = (is_whole, self.sub_groups().len(), &mut self.screen) {
                    screen.barrier(spaces);
                }
                let Some(observer) = &mut self.observer else { continue };
                if is_whole {
                    observer.barrier(first, Scope::SubGroup, spaces, step.site);
                } else {
                    let items: Vec<_> = lanes_of(number, party)
                        .map(|lane| self.plan.item(self.batch.first_group, lane))
                        .collect();
                    items.iter().for_each(|&item| observer.arrive(item, WARP_GATE));
                    observer.open(first.group, WARP_GATE, &items);
                }
            }
        }
    }

    /// What `lane` gets from those of its sub-group that are `present`, each of which stands at its own step.
    #[inline(always)]
    fn result(
        &self,
        kind: Warp,
        ty: Type,
        lane: usize,
        present: u32,
        step_of: impl Fn(usize) -> &'a Step,
    ) -> u64 {
        let (number, step) = (lane / WIDTH, step_of(lane));
        let party = self.members(step, lane) & present;
        let brought = |lane: usize| self.get(step_of(lane).args[1], lane);
        let bits_where = |holds: &dyn Fn(u64) -> bool| {
            lanes_of(number, party)
                .filter(|&other| holds(brought(other)))
                .map(|other| 1 << (other % WIDTH))
                .sum()
        };
        match kind {
            Warp::Meet => 0,
            Warp::Shuffle => match self.get(step.args[2], lane) as usize {
                from if from < WIDTH && party >> from & 1 != 0 => brought(number * WIDTH + from),
                _ => self.get(step.more[0], lane),
            },
            Warp::Reduce(op) => {
                lanes_of(number, party).map(brought).reduce(|a, b| eval(op, ty, ty, [a, b, 0])).unwrap_or(0)
            }
            Warp::Ballot => bits_where(&|value| value != 0),
            Warp::Match => bits_where(&|value| value == brought(lane)),
            Warp::Dot { dot, odd } => self.dot_of((dot, odd, ty), lane, party, &step_of),
        }
    }

    #[inline(never)]
    pub(super) fn warp(&mut self, step: &'a Step, kind: Warp, ty: Type) {
        let active = *self.batch.schedule.active.mask();
        let is_full = self.batch.registers.uniform(step.args[0]) == Some(u32::MAX.into());
        if !is_full {
            let outside = active.filter(|lane| self.get(step.args[0], lane) >> (lane % WIDTH) & 1 == 0);
            if let Some(lane) = outside.lowest() {
                let members = self.get(step.args[0], lane) as u32;
                self.note(EventKind::NotMember(members), step.site, lane, outside.count());
            }
        }
        let handed: Vec<_> = self.batch.handed.extract_if(.., |handed| active.has(handed.0)).collect();
        if kind == Warp::Meet {
            return;
        }
        if let (Warp::Dot { dot, odd }, true) = (kind, is_full && handed.is_empty()) {
            return self.dot_all(step, (dot, odd, ty));
        }
        let mut present = active;
        handed.iter().for_each(|handed| present = present - Mask::only(handed.0));
        if handed.is_empty()
            && let Some(value) = self.uniform_result(step, kind, ty, is_full)
        {
            return self.write_formula(step.dst, Formula::uniform(value));
        }
        if kind == Warp::Shuffle
            && is_full
            && handed.is_empty()
            && let Some(fallback) = self.batch.registers.uniform(step.more[0])
        {
            match Class::of(ty) {
                Class::Word => return self.shuffle_all(step, fallback as u32),
                Class::Double => return self.shuffle_all(step, fallback),
                Class::Bit => {}
            }
        }
        let mut results = [0; MAX_LANES];
        for number in self.sub_groups() {
            let (bits, mut shared) = (present.sub_group(number), None);
            for lane in lanes_of(number, bits) {
                let own = || self.result(kind, ty, lane, bits, |_| step);
                let is_shared = is_full && matches!(kind, Warp::Reduce(_) | Warp::Ballot);
                results[lane] = if is_shared { *shared.get_or_insert_with(own) } else { own() };
            }
        }
        handed.into_iter().for_each(|(lane, value)| results[lane] = value);
        self.write_by_lane(step.dst, |_, lane| results[lane]);
    }

    /// The usual shuffle, in which every lane names its whole sub-group. `T` is a lane of the value's class.
    fn shuffle_all<T: Copy>(&mut self, step: &Step, fallback: T) {
        let (active, width) = (*self.batch.schedule.active.mask(), self.plan.width());
        let [values, sources] =
            [1, 2].map(|at| self.batch.registers.spelled(step.args[at], &self.plan.shape, self.isa));
        let to = self.begin_write(step.dst).cast::<T>();
        for number in self.sub_groups().filter(|&number| active.sub_group(number) != 0) {
            let (first, count) = (number * WIDTH, WIDTH.min(width - number * WIDTH));
            // The last place is for a source that names nobody.
            let (mut brought, mut from) = ([fallback; WIDTH + 1], [0u32; WIDTH]);
            // SAFETY: the registers have these classes, and room for the batch's width.
            unsafe {
                values.cast::<T>().add(first).copy_to_nonoverlapping(brought.as_mut_ptr(), count);
                sources.cast::<u32>().add(first).copy_to_nonoverlapping(from.as_mut_ptr(), count);
            }
            Ones((!active.sub_group(number)).into()).for_each(|idle| brought[idle] = fallback);
            for (lane, &from) in from[..count].iter().enumerate() {
                // SAFETY: as above. The result may be an operand's register, whose sub-group has been read.
                unsafe { to.add(first + lane).write(brought[WIDTH.min(from as usize)]) };
            }
        }
        self.end_write(step.dst);
    }

    /// Whether every active lane's value in `reg`, a word, names a lane of a sub-group.
    fn names_lanes(&mut self, reg: Reg) -> bool {
        let words = self.batch.registers.spelled(reg, &self.plan.shape, self.isa).cast::<[u32; CHUNK]>();
        let mut all = 0;
        self.batch.schedule.active.each_chunk(|chunk, _| {
            // SAFETY: the active lanes lie within the batch's chunks.
            all |= unsafe { words.add(chunk).read() }.into_iter().fold(0, |all, word| all | word);
        });
        all < SUB_GROUP_SIZE
    }

    /// The result, if it is plainly the same for all. That is so for most shadows of the `uninit` check.
    fn uniform_result(&mut self, step: &Step, kind: Warp, ty: Type, is_full: bool) -> Option<u64> {
        let (value, active) =
            (self.batch.registers.uniform(step.args[1])?, *self.batch.schedule.active.mask());
        let holds = match kind {
            Warp::Shuffle => is_full && active.whole_sub_groups() == active && self.names_lanes(step.args[2]),
            Warp::Reduce(op) => eval(op, ty, ty, [value, value, 0]) == value,
            Warp::Ballot => value == 0,
            Warp::Meet | Warp::Match | Warp::Dot { .. } => false,
        };
        holds.then_some(value)
    }

    #[inline(never)]
    pub(super) fn active_mask(&mut self, step: &Step) {
        let active = *self.batch.schedule.active.mask();
        self.write_by_lane(step.dst, |_, lane| active.sub_group(lane / WIDTH).into());
    }
}
