//! A launch in progress, and the order in which its batches run.
//!
//! Batches run one after another, each to its end. One that waits for another is set aside, and then they
//! take turns, with more let in after each pass, so groups that wait for each other make progress.
//!
//! Every other pass is one of *glances*, in which each batch polls just once. So groups leave a barrier over
//! all groups together. One that ran ahead to the next would release its accesses to those that still poll,
//! and hide its races with them.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use warptape_ir::SiteId;
use warptape_launch::{Allocation, Launch};

use crate::Unsupported;
use crate::code::Program;
use crate::isa::with_default_floats;
use crate::log::{Item, Log};
use crate::machine::{Batch, Machine, Pause};
use crate::mask::Mask;
use crate::memory::Memory;
use crate::observer::Observer;
use crate::plan::{Object, ObjectId, Plan, Setup};
use crate::schedule::State;

/// The most batches that wait at once, and the most memory for them. The largest GPUs hold about 5,000
/// groups, so a kernel that needs more hangs there too.
const MAX_WAITING: u64 = 1 << 14;
const MAX_WAITING_BYTES: u64 = 2 << 30;
/// A batch that does not poll within this many steps is no longer waiting.
const GLANCE_STEPS: u32 = 256;

/// A number of steps, each of which is one operation on the active lanes of a batch.
#[derive(Clone, Copy, Debug)]
pub struct Fuel(pub u64);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Finished,
    OutOfFuel,
    /// The observer has asked for it.
    Paused,
    /// Where work-items were. The run itself stands at an earlier point, and can go on from there.
    Interrupted(Vec<Waiting>),
    /// No work-item can ever go on.
    Deadlock,
    Unsupported(Unsupported),
}

/// Work-items of one batch that stand at one site.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiting {
    pub site: SiteId,
    pub first: Item,
    pub count: u32,
    pub at_barrier: bool,
}

/// A copy of a run and a copy of its memory go on to the same end as the original.
#[derive(Clone)]
pub struct Run {
    pub(crate) plan: Arc<Plan>,
    pub(crate) queue: Queue,
    /// The batch that runs, unless it has ended.
    pub(crate) current: Option<Batch>,
    pub(crate) log: Log,
}

#[derive(Clone, Default)]
pub(crate) struct Queue {
    /// The turn of the first batch that has not started.
    pub next: u64,
    pub groups_done: u64,
    /// The turn of the last batch that started while none waited, and one from which no such batch is to start.
    pub epoch: u64,
    until: Option<u64>,
    /// Each with the value of `changes` at which it was stuck, if it was.
    pub waiting: VecDeque<(Batch, Option<u64>)>,
    /// How many batches may start before the waiting ones have their turns, and how many turns are left.
    admit: usize,
    turns: usize,
    /// Grows whenever a batch may have changed memory.
    changes: u64,
    /// The current batch's own count when its turn began.
    changes_before: u64,
    /// Whether this pass is one of glances, and the steps that are left of the current batch's.
    is_glancing: bool,
    glance: u32,
}

impl Run {
    pub fn new(
        program: Arc<Program>,
        launch: &Launch,
        memory: &[Allocation],
        setup: Setup,
    ) -> Result<Self, Unsupported> {
        let plan = Arc::new(Plan::new(program, launch, memory, setup)?);
        Ok(Self { plan, queue: Queue::default(), current: None, log: Log::default() })
    }

    /// Runs on this thread for at most `fuel` steps. `memory` is the launch's.
    pub fn advance(
        &mut self,
        memory: &mut [Allocation],
        Fuel(mut fuel): Fuel,
        observer: Option<&mut dyn Observer>,
    ) -> Stop {
        let plan = self.plan.clone();
        let memory = Memory::new(&plan, memory);
        let mut machine = self.mount(&plan, &memory);
        machine.observer = observer.map(|observer| observer as _);
        let stop = with_default_floats(|| self.queue.advance(&plan, &mut machine, &mut fuel));
        self.unmount(machine);
        stop
    }

    pub(crate) fn mount<'a>(&mut self, plan: &'a Plan, memory: &'a Memory<'a>) -> Machine<'a> {
        Machine::new(
            plan,
            memory,
            self.current.take().unwrap_or_else(|| Batch::new(plan)),
            std::mem::take(&mut self.log),
        )
    }

    pub(crate) fn unmount(&mut self, machine: Machine) {
        (self.current, self.log) = (Some(machine.batch), machine.log);
    }

    pub fn setup(&self) -> Setup {
        self.plan.setup
    }

    pub fn log(&self) -> &Log {
        &self.log
    }

    pub fn object(&self, id: ObjectId) -> &Object {
        self.plan.object(id)
    }

    pub fn objects(&self) -> &[Object] {
        &self.plan.objects
    }

    /// The bytes of an allocation outside which the kernel has no way to write.
    pub fn written(&self, allocation: usize) -> Range<usize> {
        self.plan.written[allocation].clone()
    }

    pub fn groups_done(&self) -> u64 {
        self.queue.groups_done
    }

    /// Whether some groups have not started.
    pub fn has_unstarted(&self) -> bool {
        self.queue.next < self.plan.batches
    }

    /// Where the work-items are that have started and not ended, in the order of their ids.
    pub fn whereabouts(&self) -> Vec<Waiting> {
        whereabouts(
            &self.plan,
            self.current.iter().chain(self.queue.waiting.iter().map(|waiting| &waiting.0)),
        )
    }
}

pub(crate) fn whereabouts<'b>(plan: &Plan, batches: impl Iterator<Item = &'b Batch>) -> Vec<Waiting> {
    let (steps, blocks, debug) = (&plan.program.steps, &plan.program.blocks, &plan.program.module.debug);
    // Moves and jumps of our own making may have no line.
    let site_from = |step: usize| {
        let mut sites = steps[step..].iter().map(|step| step.site);
        sites.find(|&site| debug.sites[site].position.is_some()).unwrap_or(steps[step].site)
    };
    let mut all = Vec::new();
    for batch in batches.flat_map(Batch::with_peers) {
        let mut add = |mask: &Mask, site, at_barrier| {
            let first = plan.item(batch.first_group, mask.lowest().unwrap_or(0));
            all.push(Waiting { site, first, count: mask.count(), at_barrier });
        };
        if let Some(next) = batch.next {
            add(batch.schedule.active.mask(), site_from(next), false);
        }
        for parked in &batch.schedule.parked {
            let block = &blocks[parked.block as usize];
            match block.after.filter(|_| parked.state == State::Meeting) {
                Some(meeting) => add(&parked.mask, meeting.site, true),
                // Lanes that only wait for the others to catch up are of no interest.
                None if parked.state == State::Ready && batch.next.is_some() => {}
                None => add(&parked.mask, site_from(block.start as usize), false),
            }
        }
    }
    all.sort_by_key(|waiting| waiting.first);
    all
}

impl Queue {
    pub fn part(next: u64, until: u64) -> Self {
        Self { next, until: Some(until), ..Self::default() }
    }

    /// The turn before which it finishes, unless batches wait for later ones.
    pub fn end(&self, plan: &Plan) -> u64 {
        self.until.map_or(plan.batches, |until| until.min(plan.batches))
    }

    pub fn advance(&mut self, plan: &Plan, machine: &mut Machine, fuel: &mut u64) -> Stop {
        loop {
            if machine.batch.has_ended()
                && let Some(stop) = self.take_up(plan, machine)
            {
                return stop;
            }
            let pause = if self.glance > 0 { self.glance(machine, fuel) } else { machine.run(fuel) };
            self.changes += machine.batch.changes - self.changes_before;
            self.changes_before = machine.batch.changes;
            match pause {
                Pause::Ended => self.groups_done += u64::from(machine.batch.groups * plan.clusters.members()),
                Pause::OutOfFuel if *fuel > 0 => {}
                Pause::OutOfFuel => return Stop::OutOfFuel,
                Pause::Asked => return Stop::Paused,
                Pause::Unsupported(unsupported) => return Stop::Unsupported(*unsupported),
                Pause::Yielded | Pause::Stuck => {
                    let batch = std::mem::replace(&mut machine.batch, Batch::new(plan));
                    self.waiting.push_back((batch, (pause == Pause::Stuck).then_some(self.changes)));
                }
            }
        }
    }

    /// Runs one step. The batch yields if that polls, and has a whole turn if it writes: it may hold a lock.
    fn glance(&mut self, machine: &mut Machine, fuel: &mut u64) -> Pause {
        if *fuel == 0 {
            return machine.run(fuel);
        }
        let mut unused = 1;
        let (polls, pause) = (machine.batch.polls(), machine.run(&mut unused));
        *fuel -= 1 - unused;
        self.glance = if machine.batch.changes == self.changes_before { self.glance - 1 } else { 0 };
        if pause != Pause::OutOfFuel || machine.batch.polls() == polls {
            return pause;
        }
        if let Some(screen) = &mut machine.screen {
            screen.leave_batch(false, &mut machine.log.suspects);
        }
        Pause::Yielded
    }

    /// Gives the machine its next batch, or says why there is none.
    fn take_up(&mut self, plan: &Plan, machine: &mut Machine) -> Option<Stop> {
        let waiting = self.waiting.len();
        let has_room =
            waiting == 0 || (waiting as u64) < MAX_WAITING.min(MAX_WAITING_BYTES / plan.batch_bytes());
        let may_start = self.next < plan.batches && has_room;
        if waiting == 0 {
            if self.next >= self.end(plan) {
                return Some(Stop::Finished);
            }
            (self.admit, self.turns, self.is_glancing, self.epoch) = (1, 0, false, self.next);
        } else if self.turns == 0 && (self.admit == 0 || !may_start) {
            if !may_start && self.waiting.iter().all(|waiting| waiting.1 == Some(self.changes)) {
                return Some(Stop::Deadlock);
            }
            self.is_glancing = !self.is_glancing;
            // As many are let in as wait, so that a barrier over all groups takes few passes.
            (self.admit, self.turns) = (if self.is_glancing { 0 } else { waiting }, waiting);
            // So does a chain of groups that each wait for the next, whichever way it runs.
            if self.is_glancing {
                self.waiting.make_contiguous().reverse();
            }
        }
        self.glance = 0;
        if self.turns == 0 && may_start {
            machine.start(self.next);
            (self.next, self.admit) = (self.next + 1, self.admit - 1);
        } else if let Some((batch, _)) = self.waiting.pop_front() {
            self.glance = if self.is_glancing { GLANCE_STEPS } else { 0 };
            machine.batch = batch;
            // Others have run since, so its stuck lanes have to look again.
            machine.batch.changes += 1;
            self.turns -= 1;
        } else {
            return Some(Stop::Finished);
        }
        self.changes_before = machine.batch.changes;
        None
    }
}
