//! Runs a launch to its end on several threads, with the result of running it on one.
//!
//! Workers take batches in order and run them at the same time, in *rounds*. Each notes the bytes that it
//! touches, and the journal keeps what they overwrite. If no worker touched what another wrote, the round is
//! accepted. Otherwise it is taken back and the rest of the launch runs on one thread. The clock and the
//! thread count decide only where rounds end, and that changes no result.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use warptape_launch::Allocation;

use crate::footprint::Footprint;
use crate::isa::with_default_floats;
use crate::journal::{Journal, Saved};
use crate::log::{Log, MAX_PRINTED_BYTES};
use crate::machine::{Batch, Machine, Pause};
use crate::memory::{Memory, PAGE};
use crate::observer::Observer;
use crate::plan::Plan;
use crate::run::{Fuel, Queue, Run, Stop, Waiting, whereabouts};
use crate::screen::{Published, Screen};

/// The steps between two looks at the clock and at the interrupt flag.
pub(crate) const SIP: u64 = 2048;
/// Workers run this long between two comparisons of their footprints; it doubles up to the second.
pub(crate) const FIRST_SLICE: Duration = Duration::from_millis(1);
const LONGEST_SLICE: Duration = Duration::from_millis(64);
/// A round ends once the workers have touched this many pages in all. That bounds the journal, at 16 MiB, unless
/// rounds keep coming back to the same pages.
const ROUND_PAGES: usize = 4096;
/// A worker takes batches for about this many steps at a time, so that it has pages to itself.
const STEPS_TAKEN: u64 = 4096;

/// How to run a launch to its end. Nothing here changes a result.
#[derive(Clone, Copy)]
pub struct Pace<'a> {
    pub threads: usize,
    /// How long to run on one thread first. Starting others costs more than a short launch.
    pub warm_up: Duration,
    pub interrupt: &'a AtomicBool,
    pub groups_done: &'a AtomicU64,
}

/// What a run overwrote, if its [`Setup`](crate::Setup) asked for that.
pub struct Rewind {
    plan: Arc<Plan>,
    saved: Vec<Saved>,
}

impl Rewind {
    /// Makes `memory` what it was before [`Run::finish`], also after a run that wrote the same bytes again.
    pub fn restore(&self, memory: &mut [Allocation]) {
        let memory = Memory::new(&self.plan, memory);
        self.saved.iter().for_each(|saved| saved.restore(&self.plan, &memory));
    }

    /// Shows each page by its allocation and number, with the [`PAGE`](crate::PAGE) bytes that it held unless
    /// they were zeros. Those past the allocation's end mean nothing.
    pub fn each_page(&self, mut visit: impl FnMut(usize, usize, Option<&[u8]>)) {
        self.saved.iter().for_each(|saved| saved.each_page(&mut visit));
    }
}

impl Run {
    /// As [`Self::finish`], on this thread and under the eyes of `observer`.
    pub fn observe(&mut self, memory: &mut [Allocation], pace: Pace, observer: &mut dyn Observer) -> Stop {
        loop {
            let stop = self.advance(memory, Fuel(SIP), Some(observer));
            pace.groups_done.store(self.queue.groups_done, Relaxed);
            if stop != Stop::OutOfFuel {
                return stop;
            }
            if pace.interrupt.load(Relaxed) {
                return Stop::Interrupted(self.whereabouts());
            }
        }
    }

    /// Runs until the launch has ended, cannot go on, or is interrupted.
    pub fn finish(&mut self, memory: &mut [Allocation], pace: Pace) -> (Stop, Rewind) {
        let plan = self.plan.clone();
        // The screen cannot forget a round, so then a round that fails takes the whole launch back.
        let start = (plan.setup.rewinds || plan.setup.screens).then(|| self.clone());
        let (mut pace, mut defers) = (pace, true);
        if plan.program.allocates {
            pace.threads = 1;
        }
        loop {
            let mut rewind = Rewind { plan: plan.clone(), saved: Vec::new() };
            let shared = Memory::new(&plan, memory);
            let (journal, published) = (OnceLock::new(), plan.setup.screens.then(|| Published::new(&plan)));
            let attempt = Attempt {
                plan: &plan,
                memory: &shared,
                journal: &journal,
                published: published.as_ref(),
                pace,
                defers,
                end: self.queue.end(&plan),
                keeps: start.is_some(),
            };
            match with_default_floats(|| attempt.run(self, &mut rewind.saved)) {
                Ok(stop) => return (stop, rewind),
                Err(failure) => {
                    rewind.restore(memory);
                    if let Some(start) = &start {
                        self.clone_from(start);
                    }
                    match failure {
                        Failure::Deferring => defers = false,
                        Failure::Order => pace.threads = 1,
                        Failure::Interrupted(places) => {
                            return (Stop::Interrupted(places), Rewind { plan, saved: Vec::new() });
                        }
                    }
                }
            }
        }
    }
}

/// Why a round was taken back.
pub(crate) enum Failure {
    /// The order of the batches may matter.
    Order,
    /// The same, but perhaps only because atomics were left to the end.
    Deferring,
    Interrupted(Vec<Waiting>),
}

/// One try at running the rest of a launch.
pub(crate) struct Attempt<'a> {
    pub plan: &'a Plan,
    pub memory: &'a Memory<'a>,
    pub journal: &'a OnceLock<Journal>,
    pub published: Option<&'a Published>,
    /// Whether the journal reaches back to the start, not just to that of the round.
    pub keeps: bool,
    pub pace: Pace<'a>,
    pub defers: bool,
    /// The turn before which it finishes.
    pub end: u64,
}

/// What the workers of a slice share.
struct Slice<'a> {
    next: &'a AtomicU64,
    ends: Instant,
    /// The workers are to finish the batches that they have taken, and take no more.
    closing: &'a AtomicBool,
    failed: AtomicBool,
    workers: usize,
}

pub(crate) struct Worker<'a> {
    pub machine: Machine<'a>,
    /// The batches that it has taken and not started.
    taken: std::ops::Range<u64>,
    /// All that it has taken in this round.
    pub share: Vec<std::ops::Range<u64>>,
    pub groups_done: u64,
    /// All that it has run, to judge how many batches to take.
    steps: u64,
    batches: u64,
    /// The pages at which a round ends.
    room: usize,
}

impl Worker<'_> {
    fn is_idle(&self) -> bool {
        self.taken.is_empty() && self.machine.batch.has_ended()
    }
}

impl<'a> Attempt<'a> {
    /// Gives what has been overwritten to `saved`. If a round fails, `run` stands where that began.
    fn run(&self, run: &mut Run, saved: &mut Vec<Saved>) -> Result<Stop, Failure> {
        let (mut main, began) = (run.mount(self.plan, self.memory), Instant::now());
        main.journal = self.keeps.then(|| self.journal());
        main.screen = self.published.map(Screen::new);
        let queue = &mut run.queue;
        let outcome = loop {
            let left = self.end.saturating_sub(queue.next) + u64::from(!main.batch.has_ended());
            let threads = left.min(self.pace.threads as u64) as usize;
            if threads > 1 && queue.waiting.is_empty() && began.elapsed() >= self.pace.warm_up {
                let mut workers: Vec<_> =
                    (0..threads).map(|index| self.worker((index == 0).then_some(&mut main))).collect();
                let outcome = self.rounds(&mut workers, queue, &mut main);
                saved.extend(workers.into_iter().map(|worker| worker.machine.saved));
                break outcome.map(|()| Stop::Finished);
            }
            let stop = queue.advance(self.plan, &mut main, &mut { SIP / 8 });
            self.pace.groups_done.store(queue.groups_done, Relaxed);
            if stop != Stop::OutOfFuel {
                break Ok(stop);
            }
            if self.pace.interrupt.load(Relaxed) {
                let batches = [&main.batch].into_iter().chain(queue.waiting.iter().map(|waiting| &waiting.0));
                break Ok(Stop::Interrupted(whereabouts(self.plan, batches)));
            }
        };
        saved.push(std::mem::take(&mut main.saved));
        run.unmount(main);
        outcome
    }

    pub fn journal(&self) -> &'a Journal {
        self.journal.get_or_init(|| Journal::new(self.plan))
    }

    /// The first worker goes on with a copy of the batch that `main` has begun.
    pub fn worker(&self, main: Option<&mut Machine<'a>>) -> Worker<'a> {
        let (batch, screen) = match main {
            Some(main) => (main.batch.clone(), main.screen.take()),
            None => (Batch::new(self.plan), self.published.map(Screen::new)),
        };
        let mut machine = Machine::new(self.plan, self.memory, batch, Log::default());
        machine.journal = (!self.plan.needs_no_journal()).then(|| self.journal());
        machine.footprint = Some(Footprint::new(self.plan));
        (machine.screen, machine.defers) = (screen, self.defers);
        Worker {
            machine,
            taken: 0..0,
            share: Vec::new(),
            groups_done: 0,
            steps: 0,
            batches: 0,
            room: ROUND_PAGES,
        }
    }

    fn rounds(&self, workers: &mut [Worker], queue: &mut Queue, main: &mut Machine) -> Result<(), Failure> {
        let (next, mut length) = (AtomicU64::new(queue.next), FIRST_SLICE);
        let (all_pages, mut pages) = (self.plan.written_bytes() / PAGE, 0);
        while queue.next < self.end || !main.batch.has_ended() {
            self.round(workers, &next, &mut length, main.log.printed.len())?;
            // A kernel that writes columns would have each page saved once for every column.
            pages += workers.iter().map(|worker| self.pages_of(worker)).sum::<usize>();
            if pages > all_pages {
                workers.iter_mut().for_each(|worker| worker.room = worker.room.saturating_mul(16));
                pages = 0;
            }
            let mut logs = Vec::new();
            for Worker { machine, groups_done, .. } in workers.iter_mut() {
                machine.footprint.iter_mut().for_each(|footprint| footprint.commit(self.memory));
                if !self.keeps {
                    self.journal().forget(&mut machine.saved);
                }
                logs.push(std::mem::take(&mut machine.log));
                queue.groups_done += std::mem::take(groups_done);
            }
            main.log.absorb(&logs);
            main.batch.abandon();
            queue.next = next.load(Relaxed).min(self.end);
        }
        Ok(())
    }

    pub fn round(
        &self,
        workers: &mut [Worker],
        next: &AtomicU64,
        length: &mut Duration,
        printed: usize,
    ) -> Result<(), Failure> {
        let closing = AtomicBool::new(false);
        workers.iter_mut().for_each(|worker| worker.share.clear());
        loop {
            let failed = AtomicBool::new(false);
            let slice = Slice {
                next,
                ends: Instant::now() + *length,
                closing: &closing,
                failed,
                workers: workers.len(),
            };
            *length = LONGEST_SLICE.min(*length * 2);
            let mut lacks_threads = false;
            std::thread::scope(|scope| {
                let (first, others) = workers.split_at_mut(1);
                for worker in others {
                    let work = || with_default_floats(|| self.work(worker, &slice));
                    lacks_threads |= std::thread::Builder::new()
                        .name("warptape".into())
                        .spawn_scoped(scope, work)
                        .is_err();
                }
                self.work(&mut first[0], &slice);
            });
            if lacks_threads {
                workers.iter_mut().for_each(|worker| self.work(worker, &slice));
            }

            let machines = || workers.iter().map(|worker| &worker.machine);
            if self.pace.interrupt.load(Relaxed) && !workers.iter().all(Worker::is_idle) {
                return Err(Failure::Interrupted(whereabouts(
                    self.plan,
                    machines().map(|machine| &machine.batch),
                )));
            }
            let footprints: Vec<_> = machines().filter_map(|machine| machine.footprint.as_ref()).collect();
            // Which call is the first that no longer fits depends on the order.
            let prints_much = printed + machines().map(|machine| machine.log.printed.len()).sum::<usize>()
                > MAX_PRINTED_BYTES / 2;
            if slice.failed.load(Relaxed) || prints_much || Footprint::clash(&footprints) {
                return Err(if footprints.iter().any(|footprint| footprint.has_deferred()) {
                    Failure::Deferring
                } else {
                    Failure::Order
                });
            }
            if workers.iter().all(Worker::is_idle) {
                return Ok(());
            }
        }
    }

    fn work(&self, worker: &mut Worker, slice: &Slice) {
        let mut fuel = SIP;
        while !worker.is_idle() || self.take(worker, slice) {
            if worker.machine.batch.has_ended()
                && let Some(turn) = worker.taken.next()
            {
                worker.machine.start(turn);
            }
            let before = fuel;
            let pause = worker.machine.run(&mut fuel);
            worker.steps += before - fuel;
            match pause {
                Pause::Ended => {
                    worker.batches += 1;
                    worker.groups_done +=
                        u64::from(worker.machine.batch.groups * self.plan.clusters.members());
                    if worker.taken.is_empty() {
                        self.pace.groups_done.fetch_max(
                            worker.machine.batch.turn
                                * u64::from(self.plan.shape.sizes[3] * self.plan.clusters.members()),
                            Relaxed,
                        );
                    }
                }
                Pause::OutOfFuel
                    if self.pace.interrupt.load(Relaxed)
                        || slice.failed.load(Relaxed)
                        || Instant::now() >= slice.ends =>
                {
                    return;
                }
                Pause::OutOfFuel => fuel = SIP,
                Pause::Yielded | Pause::Stuck | Pause::Asked | Pause::Unsupported(_) => {
                    return slice.failed.store(true, Relaxed);
                }
            }
        }
    }

    /// What it has touched in this round.
    fn pages_of(&self, worker: &Worker) -> usize {
        let saved = if self.keeps { 0 } else { worker.machine.saved.pages() };
        worker.machine.footprint.as_ref().map_or(0, Footprint::pages).max(saved)
    }

    /// Gives a worker more batches, if the round has any.
    fn take(&self, worker: &mut Worker, slice: &Slice) -> bool {
        if self.pages_of(worker) * slice.workers >= worker.room {
            slice.closing.store(true, Relaxed);
        }
        let left = self.end.saturating_sub(slice.next.load(Relaxed));
        if left == 0 || slice.closing.load(Relaxed) {
            return false;
        }
        let count = (STEPS_TAKEN * worker.batches / worker.steps.max(1))
            .min(left / (4 * slice.workers as u64))
            .max(1);
        let first = slice.next.fetch_add(count, Relaxed);
        worker.taken = first..(first + count).min(self.end);
        worker.share.push(worker.taken.clone());
        !worker.taken.is_empty()
    }
}
