//! Moves a launch to any mark.
//!
//! There is one copy of memory, which is that of the present. A checkpoint holds a copy of the [`Moment`], and the
//! pages that were overwritten between it and the next, as they were. Going back puts those pages back and runs
//! forward from the checkpoint. Checkpoints thin out with the time that has been spent since, so going back costs
//! about as much as the way that is gone back. The clock decides only where checkpoints lie, and no state.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use warptape_checks::Control;
use warptape_engine::{EventKind, Item, Keeper, PAGE, PAUSING_REPORT, Pace, Run, Stop};
use warptape_launch::Allocation;

use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::moment::{Crew, Eyes, Mark, Moment, Scene, Stage, Visit, Walked};

/// The least time between two checkpoints within an epoch. A reverse step runs about two such stretches.
pub const SPACING: Duration = Duration::from_micros(150);
/// Copying a moment moves about this many bytes in a nanosecond. It is to take no more than a fifth of the time.
const BYTES_PER_NANOSECOND: u64 = 2;
/// Checkpoints may take the size of the launch's memory, a quarter more, and this.
const SPARE_BYTES: u64 = 8 << 20;
/// The most memory for the work-items that are followed.
const MAX_MOMENT_BYTES: u64 = 4 << 30;
/// Epochs are run in legs of this length, or of an eighth of the way so far for each thread. One in which
/// something is found is run again.
const SHORTEST_LEG: Duration = Duration::from_millis(1);
/// Starting threads costs about this much.
const WARM_UP: Duration = Duration::from_micros(100);
/// The most runs of an epoch for work-items that turn out to be needed one by one.
const MAX_RECRUITS: usize = 6;

pub struct Timeline {
    pub kernel: Arc<Kernel>,
    pub memory: Vec<Allocation<'static>>,
    pub now: Moment,
    pub printed: Vec<u8>,
    pub crew: Crew,
    pub spacing: Duration,
    keeper: Keeper,
    /// The first is at the launch's start. Only the present epoch has any within it, and it has one at its start.
    checkpoints: Vec<Checkpoint>,
    /// The time that it took to get here.
    cost: Duration,
    /// The epochs of several batches that have been come across.
    long_epochs: Vec<Range<u64>>,
    threads: usize,
    control: Arc<Control>,
    /// The turn of a batch that was running when the last leg was interrupted.
    pub interrupted_at: Option<u64>,
}

struct Checkpoint {
    mark: Mark,
    /// None at the start of an epoch.
    moment: Option<(Box<Moment>, u64)>,
    printed: usize,
    cost: Duration,
    /// By allocation and number. None stands for zeros.
    pages: FxHashMap<(usize, usize), Option<Box<[u8]>>>,
    page_bytes: u64,
}

impl Checkpoint {
    fn keep(&mut self, allocation: usize, page: usize, bytes: Option<impl Into<Box<[u8]>>>) {
        self.pages.entry((allocation, page)).or_insert_with(|| {
            self.page_bytes += if bytes.is_some() { PAGE as u64 } else { 32 };
            bytes.map(Into::into)
        });
    }
}

/// How a run over whole epochs has ended. The timeline stands at the start of an epoch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sprinted {
    /// It has the turn that was asked for.
    Arrived,
    /// In it, this work-item is the first to pause the run.
    Paused(Item),
    /// The launch cannot get past it.
    Halted,
}

impl Timeline {
    pub fn new(
        kernel: Kernel,
        memory: Vec<Allocation<'static>>,
        threads: usize,
        control: Arc<Control>,
    ) -> Self {
        let mut timeline = Self {
            now: Moment::start_of(&kernel, 0),
            keeper: kernel.plain.keeper(),
            kernel: Arc::new(kernel),
            memory,
            printed: Vec::new(),
            crew: Crew::of([]),
            spacing: SPACING,
            checkpoints: Vec::new(),
            cost: Duration::ZERO,
            long_epochs: Vec::new(),
            threads,
            control,
            interrupted_at: None,
        };
        timeline.checkpoint();
        timeline
    }

    pub fn scene(&self) -> Scene<'_> {
        Scene { kernel: &self.kernel, run: &self.now.run, memory: &self.memory }
    }

    pub fn epoch(&self) -> u64 {
        self.now.mark.epoch
    }

    /// Goes to a mark, with at least `crew` followed.
    pub fn seek(&mut self, mark: &Mark, crew: &Crew) -> Result<()> {
        // From an epoch's start, nobody need be followed for what was asked before.
        if *mark == Mark::start_of(mark.epoch) {
            self.enter(mark.epoch)?;
        }
        self.rewind_to(mark, crew, true)?;
        self.walk(mark, &mut |_: &Visit| false).map(drop)
    }

    /// Goes to the latest checkpoint of its epoch that lies before a mark, unless that is the epoch's start.
    pub fn rewind_before(&mut self, mark: &Mark, crew: &Crew) -> Result<()> {
        self.rewind_to(mark, crew, false)
    }

    fn rewind_to(&mut self, mark: &Mark, crew: &Crew, may_stay: bool) -> Result<()> {
        if mark.epoch != self.epoch() {
            self.enter(mark.epoch)?;
        }
        let start = Mark::start_of(self.epoch());
        if self.crew.add(crew) {
            self.restore(|at| *at <= start);
        } else if !may_stay || self.now.mark > *mark {
            self.restore(|at| at < mark || may_stay && at == mark || *at <= start);
        }
        Ok(())
    }

    /// Goes forward within the epoch, but not past `until`.
    pub fn walk(&mut self, until: &Mark, eyes: &mut dyn Eyes) -> Result<Walked> {
        // Where the eyes left off, while the epoch is run again for more work-items.
        let (mut resume, mut recruits) = (None::<Mark>, 0);
        loop {
            let began = Instant::now();
            let Self { kernel, crew, memory, keeper, now, .. } = self;
            let mut stage = Stage { kernel, crew, memory, keeper };
            let walked = match &resume {
                Some(mark) => now.walk(&mut stage, mark, &mut |_: &Visit| false),
                None => now.walk(&mut stage, until, eyes),
            };
            self.printed.append(&mut self.now.run.take_printed());
            self.cost += began.elapsed();
            match walked {
                Walked::Needs(item) => {
                    resume.get_or_insert_with(|| self.now.mark.clone());
                    recruits += 1;
                    let is_few = recruits <= MAX_RECRUITS;
                    self.rewind_to(
                        &self.now.mark.clone(),
                        &if is_few { Crew::of([item]) } else { Crew::All },
                        true,
                    )?;
                }
                Walked::Breath if self.control.interrupt.load(Relaxed) => return Err(Error::Interrupted),
                Walked::Breath => self.breathe()?,
                _ if resume.take().is_some() => {}
                walked => return Ok(walked),
            }
        }
    }

    fn breathe(&mut self) -> Result<()> {
        let since = self.checkpoints.last().map_or(self.cost, |last| self.cost - last.cost);
        if since >= self.spacing {
            let bytes = self.now.bytes(&self.kernel);
            if bytes > MAX_MOMENT_BYTES {
                let item = self.kernel.terms().item;
                return Err(Error::Incomplete(format!(
                    "following so many {item}s at once takes more than 4 GiB"
                )));
            }
            if self.spacing.is_zero() || since >= Duration::from_nanos(5 * bytes / BYTES_PER_NANOSECOND) {
                self.checkpoint();
            }
        }
        Ok(())
    }

    /// Goes from the end of an epoch to the start of the next.
    pub fn turn_over(&mut self) {
        self.begin_epoch(self.now.run.epoch());
    }

    /// Goes to the start of the epoch that has this turn, or of an earlier one that the launch cannot get past.
    pub fn enter(&mut self, turn: u64) -> Result<Sprinted> {
        let turn =
            self.long_epochs.iter().find(|epoch| epoch.contains(&turn)).map_or(turn, |epoch| epoch.start);
        self.restore(|mark| *mark <= Mark::start_of(turn) && *mark == Mark::start_of(mark.epoch));
        self.crew = Crew::of([]);
        self.sprint(&self.kernel.clone().plain, turn)
    }

    /// From the start of an epoch, runs those before the one with the turn `until`, on all threads. `program` is the
    /// optimised kernel, or one that does the same.
    pub fn sprint(&mut self, program: &Run, mut until: u64) -> Result<Sprinted> {
        let (began, mut batches, mut outcome) = (Instant::now(), self.threads as u64, Sprinted::Arrived);
        while self.epoch() < until {
            let (start, leg_began) = (self.epoch(), Instant::now());
            let mut run = program.part(start, until.min(start + batches));
            let Control { interrupt, groups_done } = &*self.control;
            let pace = Pace { threads: self.threads, warm_up: WARM_UP, interrupt, groups_done };
            let (stop, rewind) = run.finish(&mut self.memory, pace);
            if stop == Stop::Finished && run.epoch() <= until && !self.control.interrupt.load(Relaxed) {
                if let Some(last) = self.checkpoints.last_mut() {
                    rewind.each_page(|allocation, page, bytes| last.keep(allocation, page, bytes));
                }
                self.printed.append(&mut run.take_printed());
                let took = leg_began.elapsed();
                self.cost += took;
                self.begin_epoch(run.epoch());
                let wanted = SHORTEST_LEG.max(began.elapsed() / (8 * self.threads as u32));
                batches = if took < wanted { batches * 2 } else { batches };
                batches = if took > 4 * wanted { (batches / 2).max(self.threads as u64) } else { batches };
                continue;
            }
            rewind.restore(&mut self.memory);
            let pauser = run
                .log()
                .events
                .iter()
                .rfind(|event| matches!(event.kind, EventKind::Reported { code: PAUSING_REPORT, .. }));
            (until, outcome) = match (stop, pauser) {
                (Stop::Interrupted(places), _) if run.epoch() == start && run.whereabouts().is_empty() => {
                    self.interrupted_at = places.iter().map(|place| run.turn_of(place.first.group)).min();
                    return Err(Error::Interrupted);
                }
                _ if self.control.interrupt.load(Relaxed) => {
                    self.interrupted_at = Some(run.epoch().min(until));
                    return Err(Error::Interrupted);
                }
                (Stop::Finished, _) => {
                    self.long_epochs.push(run.latest_epoch()..run.epoch());
                    (run.latest_epoch(), outcome)
                }
                (Stop::Paused, Some(event)) => (run.epoch(), Sprinted::Paused(event.item)),
                _ => (run.epoch(), Sprinted::Halted),
            };
        }
        Ok(outcome)
    }

    fn begin_epoch(&mut self, epoch: u64) {
        (self.now, self.crew) = (Moment::start_of(&self.kernel, epoch), Crew::of([]));
        self.checkpoint();
        while let Some(index) = self.checkpoints.iter().rposition(|checkpoint| checkpoint.moment.is_some()) {
            self.remove(index);
        }
    }

    fn gather_pages(&mut self) {
        if let Some(last) = self.checkpoints.last_mut() {
            self.keeper.drain(|allocation, page, bytes| last.keep(allocation, page, bytes));
        }
    }

    fn checkpoint(&mut self) {
        self.gather_pages();
        let mark = self.now.mark.clone();
        if self.checkpoints.last().is_some_and(|last| last.mark == mark) {
            return;
        }
        let is_within = mark != Mark::start_of(mark.epoch);
        let moment = is_within.then(|| (Box::new(self.now.clone()), self.now.bytes(&self.kernel)));
        let (printed, cost) = (self.printed.len(), self.cost);
        self.checkpoints.push(Checkpoint {
            mark,
            moment,
            printed,
            cost,
            pages: FxHashMap::default(),
            page_bytes: 0,
        });
        self.thin();
    }

    /// Removes the checkpoints that leave the smallest gaps for their distance, while those are small or memory
    /// is short.
    fn thin(&mut self) {
        let own: u64 = self.memory.iter().map(|allocation| allocation.bytes.len() as u64).sum();
        let start = Mark::start_of(self.epoch());
        loop {
            let all = &self.checkpoints;
            let bytes = |it: &Checkpoint| it.page_bytes + it.moment.as_ref().map_or(0, |moment| moment.1);
            let is_short = all.iter().map(bytes).sum::<u64>() > own + own / 4 + SPARE_BYTES;
            let gap = |index: usize| {
                let distance = self.cost - all[index + 1].cost + Duration::from_nanos(1);
                (all[index + 1].cost - all[index - 1].cost).div_duration_f64(distance)
            };
            let gaps =
                (1..all.len() - 1).filter(|&index| all[index].mark != start).map(|index| (index, gap(index)));
            match gaps.min_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((index, gap)) if is_short || gap < 0.5 => self.remove(index),
                _ => return,
            }
        }
    }

    fn remove(&mut self, index: usize) {
        for ((allocation, page), bytes) in self.checkpoints.remove(index).pages {
            self.checkpoints[index - 1].keep(allocation, page, bytes);
        }
    }

    /// Goes back to the latest checkpoint whose mark `fits`.
    fn restore(&mut self, fits: impl Fn(&Mark) -> bool) {
        self.gather_pages();
        let index = self.checkpoints.iter().rposition(|checkpoint| fits(&checkpoint.mark)).unwrap_or(0);
        for checkpoint in self.checkpoints[index..].iter_mut().rev() {
            for ((allocation, page), old) in checkpoint.pages.drain() {
                let rest = &mut self.memory[allocation].bytes[page * PAGE..];
                let length = rest.len().min(PAGE);
                match old {
                    Some(old) => rest[..length].copy_from_slice(&old[..length]),
                    None => rest[..length].fill(0),
                }
            }
            checkpoint.page_bytes = 0;
        }
        self.checkpoints.truncate(index + 1);
        let Checkpoint { mark, moment, printed, cost, .. } = &self.checkpoints[index];
        self.now =
            moment.as_ref().map_or_else(|| Moment::start_of(&self.kernel, mark.epoch), |it| (*it.0).clone());
        self.cost = *cost;
        self.printed.truncate(*printed);
    }
}
