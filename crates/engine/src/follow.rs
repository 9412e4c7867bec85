//! Lets a debugger cut a run into pieces, and follow it effect by effect.
//!
//! An *epoch* starts where a batch is taken up while no other waits. All that the run's future depends on there
//! is memory and that batch's turn, so epochs can be run singly, and by different programs of one kernel.
//!
//! An *effect* is a step by which work-items learn something that they cannot work out alone, or that others can
//! see. The passes keep each work-item's effects, with their sites.

use std::sync::Arc;

use warptape_ir::SiteId;
use warptape_launch::Allocation;

use crate::code::{Action, Program, Reg, Root, Step};
use crate::isa::with_default_floats;
use crate::journal::{Journal, Saved};
use crate::log::{Item, Log, Place};
use crate::machine::{Batch, address};
use crate::mask::Mask;
use crate::memory::Memory;
use crate::observer::Observer;
use crate::plan::{Home, Object, ObjectId, Plan};
use crate::run::{Queue, Run, Stop};

/// The code of an [`Op::Report`](warptape_ir::Op::Report) that pauses the run, and logs only its lowest lane.
pub const PAUSING_REPORT: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectKind {
    /// The lanes leave a barrier. It comes before their next step, and takes none.
    Barrier,
    /// To memory that work-items share.
    Access,
    End,
    /// A collective, a `printf`, and the like.
    Other,
}

/// What some lanes of the running batch do next.
#[derive(Clone, Copy, Debug)]
pub struct Effect {
    pub kind: EffectKind,
    pub site: SiteId,
    pub lanes: Running,
    step: usize,
}

/// Some of the work-items of a batch.
#[derive(Clone, Copy, Debug)]
pub struct Running {
    pub first_group: u64,
    pub groups: u32,
    group_size: u32,
    mask: Mask,
}

impl Running {
    pub fn has(&self, item: Item) -> bool {
        let group = item.group.wrapping_sub(self.first_group);
        group < self.groups.into() && self.mask.has((group as u32 * self.group_size + item.index) as usize)
    }

    pub fn count(&self) -> u32 {
        self.mask.count()
    }

    pub fn first(&self) -> Item {
        let lane = self.mask.lowest().unwrap_or(0) as u32;
        Item { group: self.first_group + u64::from(lane / self.group_size), index: lane % self.group_size }
    }
}

/// The pages that a followed run overwrites, as they were.
pub struct Keeper {
    journal: Journal,
    saved: Saved,
}

impl Keeper {
    /// As [`Rewind::each_page`](crate::Rewind::each_page), and forgets them.
    pub fn drain(&mut self, visit: impl FnMut(usize, usize, Option<&[u8]>)) {
        self.saved.each_page(visit);
        self.journal.forget(&mut self.saved);
    }
}

impl Program {
    /// The sites of the steps that may be effects, in the order in which diverged lanes come to them.
    pub fn effect_sites(&self) -> impl Iterator<Item = SiteId> {
        let is_effect = |step: &&Step| matches!(step.action, Action::Meet(_)) || kind_of(step).is_some();
        self.steps.iter().filter(is_effect).map(|step| step.site)
    }
}

fn kind_of(step: &Step) -> Option<EffectKind> {
    use Action::*;
    match step.action {
        Load(_) | Store(_) | Atomic(..) | Copy(_) | Fill(_) => Some(EffectKind::Access),
        Return | Trap => Some(EffectKind::End),
        Printf(_)
        | PrintfPacked
        | Collective(..)
        | Warp(..)
        | ActiveMask
        | AssertionFailed
        | Allocate
        | Free
        | Clock { .. }
        | Unsupported(_) => Some(EffectKind::Other),
        _ => None,
    }
}

impl Run {
    /// A run that stands before the batch of this turn, and finishes at the first epoch from `until` on.
    pub fn part(&self, turn: u64, until: u64) -> Self {
        let queue = Queue::part(turn, until);
        Self { plan: Arc::clone(&self.plan), queue, current: None, log: Log::default() }
    }

    pub fn batches(&self) -> u64 {
        self.plan.batches
    }

    /// The turn with which the current epoch began; between two, that of the next.
    pub fn epoch(&self) -> u64 {
        if self.batches_alive().next().is_some() { self.queue.epoch } else { self.queue.next }
    }

    /// The turn with which the latest epoch began, unless several threads ran it.
    pub fn latest_epoch(&self) -> u64 {
        self.queue.epoch
    }

    /// The turn of the batch that has this group.
    pub fn turn_of(&self, group: u64) -> u64 {
        self.plan.turn_of(group)
    }

    /// The first work-item of the batch that runs `turn`th.
    pub fn first_of(&self, turn: u64) -> Item {
        Item { group: self.plan.groups_of(turn).0, index: 0 }
    }

    /// The value of a parameter or the address of a variable, and the object that it points into.
    pub fn root(&self, root: Root) -> Option<(u64, ObjectId)> {
        self.plan.roots.get(&root).copied()
    }

    /// The object that an address belongs to.
    pub fn lookup(&self, address: u64) -> ObjectId {
        self.plan.lookup(address)
    }

    /// The object that an access with this token is judged against.
    pub fn resolve(&self, token: ObjectId, address: u64) -> ObjectId {
        self.plan.resolve(token, address)
    }

    /// The rank of the group that an object belongs to, if it is local memory of a cluster of several.
    pub fn rank_of(&self, id: ObjectId) -> Option<u32> {
        self.plan.rank_of(id)
    }

    pub fn keeper(&self) -> Keeper {
        Keeper { journal: Journal::new(&self.plan), saved: Saved::default() }
    }

    /// What the kernel has printed since the last call.
    pub fn take_printed(&mut self) -> Vec<u8> {
        self.log.take_printed()
    }

    /// About what a copy costs.
    pub fn bytes(&self) -> u64 {
        self.plan.batch_bytes() * (self.queue.waiting.len() as u64 + 1)
    }

    /// The lanes that take the next step.
    pub fn running(&self) -> Option<Running> {
        self.current.as_ref().filter(|batch| batch.next.is_some()).map(|batch| running(&self.plan, batch))
    }

    /// Runs until it stands before an effect, or for `fuel` steps. `has_met` passes over a barrier that is left
    /// where it starts.
    pub fn approach(
        &mut self,
        memory: &mut [Allocation],
        mut has_met: bool,
        mut fuel: u64,
    ) -> Result<Effect, Stop> {
        let plan = self.plan.clone();
        let memory = Memory::new(&plan, memory);
        let mut machine = self.mount(&plan, &memory);
        let mut steps = 0;
        let stop = with_default_floats(|| {
            loop {
                match self.queue.advance(&plan, &mut machine, &mut steps) {
                    Stop::OutOfFuel => {}
                    stop => break Err(stop),
                }
                match effect(&plan, &machine.batch, has_met) {
                    None if fuel > 0 => {}
                    effect => break effect.ok_or(Stop::OutOfFuel),
                }
                let ahead = plan.program.steps[machine.batch.next.unwrap_or(0)..].iter();
                let plain = ahead.take_while(|step| matches!(step.action, Action::Pure(_) | Action::Move));
                steps = (plain.count() as u64).clamp(1, fuel);
                (fuel, has_met) = (fuel - steps, false);
            }
        });
        self.unmount(machine);
        stop
    }

    /// Takes one step.
    pub fn perform(
        &mut self,
        memory: &mut [Allocation],
        keeper: &mut Keeper,
        observer: &mut dyn Observer,
    ) -> Stop {
        let plan = self.plan.clone();
        let memory = Memory::new(&plan, memory);
        let mut machine = self.mount(&plan, &memory);
        (machine.journal, machine.observer) = (Some(&keeper.journal), Some(observer as _));
        std::mem::swap(&mut machine.saved, &mut keeper.saved);
        let stop = with_default_floats(|| self.queue.advance(&plan, &mut machine, &mut 1));
        std::mem::swap(&mut machine.saved, &mut keeper.saved);
        self.unmount(machine);
        stop
    }

    /// Before an access: the bytes that a work-item is to read, and those that it is to write.
    pub fn places(&self, effect: &Effect, item: Item) -> [Option<Place>; 2] {
        let step = &self.plan.program.steps[effect.step];
        self.lane_of(item).map_or([None; 2], |(batch, lane)| places(&self.plan, batch, lane, step))
    }

    /// The bytes that a work-item is about to store or has just loaded, if the step is a plain store or load.
    pub fn moved(&self, effect: &Effect, item: Item, to: &mut Vec<u8>) -> bool {
        let step = &self.plan.program.steps[effect.step];
        let (Action::Load(transfer) | Action::Store(transfer), Some((batch, lane))) =
            (&step.action, self.lane_of(item))
        else {
            return false;
        };
        to.clear();
        for &reg in &step.more {
            to.extend(&batch.value(&self.plan, reg, lane).to_le_bytes()[..transfer.element as usize]);
        }
        true
    }

    /// Just after an effect that has one result: a work-item's.
    pub fn result(&self, effect: &Effect, item: Item) -> u64 {
        let result = self.plan.program.steps[effect.step].dst;
        self.lane_of(item).map_or(0, |(batch, lane)| batch.value(&self.plan, result, lane))
    }

    /// All bytes of an object as a group sees them; none for private memory, or local memory that is not alive.
    pub fn contents<'a>(&'a self, memory: &'a [Allocation], id: ObjectId, group: u64) -> Option<&'a [u8]> {
        let Object { home, size, .. } = *self.plan.object(id);
        let from_start = match home {
            Home::Shared { allocation, start } => &memory[allocation].bytes[start..],
            Home::Constant { start } => &self.plan.constants[start..],
            Home::Local { start } => {
                let is_it = |batch: &&Batch| batch.with_peers().any(|batch| batch.has_group(group));
                &self.batches_alive().find(is_it)?.local()[start..]
            }
            Home::Private { .. } => return None,
        };
        from_start.get(..size as usize)
    }

    fn batches_alive(&self) -> impl Iterator<Item = &Batch> {
        let current = self.current.iter().filter(|batch| !batch.has_ended());
        current.chain(self.queue.waiting.iter().rev().map(|waiting| &waiting.0))
    }

    fn lane_of(&self, Item { group, index }: Item) -> Option<(&Batch, usize)> {
        let batch = self.batches_alive().flat_map(Batch::with_peers).find(|batch| batch.has_group(group))?;
        Some((batch, ((group - batch.first_group) as u32 * self.plan.geometry.group_size() + index) as usize))
    }
}

fn running(plan: &Plan, batch: &Batch) -> Running {
    let (group_size, mask) = (plan.geometry.group_size(), *batch.schedule.active.mask());
    Running { first_group: batch.first_group, groups: batch.groups, group_size, mask }
}

fn effect(plan: &Plan, batch: &Batch, has_met: bool) -> Option<Effect> {
    let (steps, next) = (&plan.program.steps, batch.next?);
    let step = &steps[next];
    if !has_met
        && !matches!(step.action, Action::Collective(..) | Action::Warp(..))
        && let Some(Step { action: Action::Meet(_), site, .. }) = steps[..next].last()
    {
        return Some(Effect {
            kind: EffectKind::Barrier,
            site: *site,
            lanes: running(plan, batch),
            step: next,
        });
    }
    let (kind, mut lanes) = (kind_of(step)?, running(plan, batch));
    if kind == EffectKind::Access {
        let is_shared = |lane| {
            let mut places = places(plan, batch, lane, step).into_iter().flatten();
            places.any(|place| plan.object(place.object).region().is_some())
        };
        let is_known = |token: Reg| batch.uniform(token).is_some_and(|token| token != 0);
        let is_alike = !matches!(step.action, Action::Copy(_) | Action::Fill(_)) && is_known(step.args[2]);
        lanes.mask = match is_alike {
            true if is_shared(lanes.mask.lowest()?) => lanes.mask,
            true => return None,
            false => Some(lanes.mask.filter(is_shared)).filter(|mask| !mask.is_empty())?,
        };
    }
    Some(Effect { kind, site: step.site, lanes, step: next })
}

fn places(plan: &Plan, batch: &Batch, lane: usize, step: &Step) -> [Option<Place>; 2] {
    let get = |reg| batch.value(plan, reg, lane);
    let place = |address: u64, token: Reg, bytes, write| {
        let object = plan.resolve(ObjectId(get(token) as u32), address);
        Some(Place { object, offset: address.wrapping_sub(plan.object(object).address) as i64, bytes, write })
    };
    let ([base, index, token], more) = (step.args, &step.more);
    let plain =
        |transfer, write| place(address(transfer, get(base), get(index)), token, transfer.bytes(), write);
    match &step.action {
        Action::Load(transfer) => [plain(transfer, false), None],
        Action::Store(transfer) => [None, plain(transfer, true)],
        Action::Atomic(transfer, _) => [plain(transfer, false), plain(transfer, true)],
        Action::Copy(_) => [
            place(get(more[2]), more[3], get(more[4]), false),
            place(get(more[0]), more[1], get(more[4]), true),
        ],
        Action::Fill(_) => [None, place(get(more[0]), more[1], get(more[3]), true)],
        _ => [None; 2],
    }
}
