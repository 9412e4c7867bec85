//! Runs one batch at a time. This file has the state and the dispatch; its siblings have the steps.

mod announce;
mod atomic;
mod bulk;
mod calculate;
mod cluster;
mod control;
mod count;
mod dot;
mod format;
mod gates;
mod heap;
mod lifetimes;
mod locate;
mod meet;
mod poison;
mod printf;
mod skips;
mod stall;
mod transfer;
mod vectors;
mod view;
mod warp;

use warptape_ir::SiteId;

use self::cluster::Cluster;
pub use self::count::ActiveWarp;
use self::gates::Gates;
pub use self::locate::address;
use self::poison::Planes;
use self::stall::Stall;
pub use self::view::View;
use crate::Unsupported;
use crate::code::{Action, Reg, Step};
use crate::follow::PAUSING_REPORT;
use crate::footprint::Footprint;
use crate::formula::Formula;
use crate::isa::{Isa, wipe};
use crate::journal::{Journal, Saved};
use crate::log::{EventKind, Item, Log, Place};
use crate::mask::{MAX_CHUNKS, MAX_LANES, Mask};
use crate::memory::Memory;
use crate::observer::Observer;
use crate::plan::Plan;
use crate::registers::Registers;
use crate::schedule::Schedule;
use crate::screen::Screen;
use crate::target::Offsets;

/// How far the clock moves each time that it is read: a wait for a second's cycles takes 30,000 turns.
const CLOCK_TICK: u64 = 1 << 16;

/// The whole state of the work-items of a batch.
#[derive(Clone)]
pub struct Batch {
    /// Its place in the order of batches.
    pub turn: u64,
    pub first_group: u64,
    pub groups: u32,
    /// The next step of the active lanes. None when they have all been parked.
    pub next: Option<usize>,
    pub schedule: Schedule,
    /// Grows whenever memory may have changed.
    pub changes: u64,
    registers: Registers,
    local: Vec<u8>,
    private: Vec<u8>,
    planes: Planes,
    stall: Stall,
    /// The lanes of the groups and sub-groups whose divergence has been reported.
    diverged: Mask,
    /// The lanes that will skip a barrier at which others wait, unless they come to one.
    skipping: Mask,
    gates: Gates,
    /// The results of lanes whose partners were at another place, until they go on.
    handed: Vec<(usize, u64)>,
    clock: u64,
    /// The rest of its cluster, while it is the one that runs.
    cluster: Option<Box<Cluster>>,
}

/// Why a batch stopped running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pause {
    Ended,
    OutOfFuel,
    /// The observer wants it.
    Asked,
    /// It has polled shared memory for long, and other batches should have a turn.
    Yielded,
    /// No lane can go on until another batch writes.
    Stuck,
    Unsupported(Box<Unsupported>),
}

/// Room for what one step works out.
#[repr(C, align(64))]
struct Scratch {
    /// A result on its way to a register that has to be merged.
    result: [u64; MAX_LANES],
    offsets: Offsets,
}

pub struct Machine<'a> {
    plan: &'a Plan,
    memory: &'a Memory<'a>,
    isa: Isa,
    pub batch: Batch,
    scratch: Box<Scratch>,
    pub log: Log,
    /// Set while a step repeats an access whose faults another step reports.
    muted: bool,
    /// Set while what this machine does may have to be taken back.
    pub journal: Option<&'a Journal>,
    pub saved: Saved,
    /// Set while other machines run at the same time.
    pub footprint: Option<Footprint>,
    /// Whether the footprint may gather atomics.
    pub defers: bool,
    pub screen: Option<Screen<'a>>,
    pub observer: Option<&'a mut dyn Observer>,
}

impl Batch {
    pub fn new(plan: &Plan) -> Self {
        let mut registers = Registers::new(&plan.program.registers, &plan.shape);
        plan.fixed.iter().for_each(|&(reg, formula)| registers.set(reg, formula));
        Self {
            turn: 0,
            first_group: 0,
            groups: 0,
            next: None,
            schedule: Schedule::new(registers.len()),
            changes: 0,
            registers,
            local: vec![0; plan.local_bytes],
            private: vec![0; plan.private_bytes * plan.width()],
            planes: Planes::new(plan),
            stall: Stall::default(),
            diverged: Mask::NONE,
            skipping: Mask::NONE,
            gates: Gates::default(),
            handed: Vec::new(),
            clock: 0,
            cluster: None,
        }
    }

    #[inline(always)]
    fn start(&mut self, plan: &Plan, turn: u64, first_group: u64, groups: u32) {
        let id = plan.geometry.group_id(first_group);
        for &(reg, formula, dimension, size) in &plan.moving {
            self.registers.set(reg, Formula { base: formula.base + id[dimension] * size, ..formula });
        }
        for &(reg, first, step) in &plan.ranked {
            self.registers
                .set(reg, Formula::uniform(first + u64::from(plan.clusters.rank(first_group)) * step));
        }
        let lanes = (groups * plan.geometry.group_size()) as usize;
        let all = if groups == self.groups { self.schedule.all } else { Mask::first(lanes) };
        self.schedule.start(all);
        (self.turn, self.first_group, self.groups, self.next) = (turn, first_group, groups, Some(0));
        (self.stall, self.diverged, self.skipping) = (Stall::default(), Mask::NONE, Mask::NONE);
        (self.gates, self.clock) = (Gates::default(), 0);
        // What the batch before left must not show: which one that was depends on the number of threads.
        wipe(&mut self.local);
        wipe(&mut self.private);
        self.planes.reset();
    }

    /// Ends the batch where it is, because a copy of it has run to the end.
    pub fn abandon(&mut self) {
        (self.next, self.groups, self.schedule) = (None, 0, Schedule::new(self.registers.len()));
        self.cluster = None;
    }

    pub fn value(&self, plan: &Plan, reg: Reg, lane: usize) -> u64 {
        self.registers.get(reg, lane, &plan.shape)
    }

    pub fn uniform(&self, reg: Reg) -> Option<u64> {
        self.registers.uniform(reg)
    }

    pub fn local(&self) -> &[u8] {
        &self.local
    }

    pub fn has_group(&self, group: u64) -> bool {
        group.wrapping_sub(self.first_group) < self.groups.into()
    }

    pub fn has_ended(&self) -> bool {
        self.next.is_none() && self.schedule.parked.is_empty()
    }
}

impl<'a> Machine<'a> {
    pub fn new(plan: &'a Plan, memory: &'a Memory<'a>, batch: Batch, log: Log) -> Self {
        Self {
            plan,
            memory,
            isa: plan.program.isa,
            batch,
            scratch: Box::new(Scratch {
                result: [0; MAX_LANES],
                offsets: Offsets { lanes: [0; MAX_LANES], starts: [0; MAX_CHUNKS] },
            }),
            log,
            muted: false,
            journal: None,
            saved: Saved::default(),
            footprint: None,
            defers: false,
            screen: None,
            observer: None,
        }
    }

    /// Takes up the batch that runs `turn`th, in place of one that has ended.
    pub fn start(&mut self, turn: u64) {
        let (first_group, groups) = self.plan.groups_of(turn);
        if self.plan.is_clustered {
            return self.start_cluster(turn, first_group);
        }
        self.batch.start(self.plan, turn, first_group, groups);
    }

    /// Runs the batch for at most `fuel` steps.
    #[inline(always)]
    pub fn run(&mut self, fuel: &mut u64) -> Pause {
        if self.plan.is_clustered { self.run_cluster(fuel) } else { self.run_batch(fuel) }
    }

    #[inline(never)]
    fn run_batch(&mut self, fuel: &mut u64) -> Pause {
        self.isa.call(
            #[inline(always)]
            || {
                let mut left = *fuel;
                let pause = self.dispatch(&mut left);
                *fuel = left;
                if let (false, Some(screen)) =
                    (matches!(pause, Pause::OutOfFuel | Pause::Asked), &mut self.screen)
                {
                    screen.leave_batch(matches!(pause, Pause::Ended), &mut self.log.suspects);
                }
                if let (Pause::Ended, Some(observer), None) =
                    (&pause, &mut self.observer, &self.batch.cluster)
                {
                    (0..self.batch.groups)
                        .for_each(|group| observer.end_group(self.batch.first_group + u64::from(group)));
                }
                pause
            },
        )
    }

    #[inline(always)]
    fn dispatch(&mut self, fuel: &mut u64) -> Pause {
        let steps = self.plan.program.steps.as_slice();
        let mut next = match self.batch.next.take().map_or_else(|| self.switch_lanes(), Ok) {
            Ok(next) => next,
            Err(pause) => return pause,
        };
        loop {
            if *fuel == 0 {
                self.batch.next = Some(next);
                return Pause::OutOfFuel;
            }
            *fuel -= 1;
            let (here, step) = (next, &steps[next]);
            next += 1;
            macro_rules! go {
                ($flow:expr) => {
                    match $flow {
                        Ok(step) => next = step,
                        Err(pause) => return pause,
                    }
                };
            }
            match &step.action {
                Action::Pure(calculation) => self.calculate(step, calculation),
                Action::Move => self.copy_register(step.dst, step.args[0]),
                Action::Lookup => self.lookup(step),
                Action::Load(transfer) => self.load(step, transfer),
                Action::Store(transfer) => self.store(step, transfer),
                Action::Atomic(transfer, atomic) => self.atomic(step, transfer, atomic),
                Action::Copy(aligns) => self.copy(step, *aligns),
                Action::Fill(align) => self.fill(step, *align),
                Action::Printf(types) => self.printf(step, types),
                Action::Collective(among, kind, ty) => self.collective(step, *among, *kind, *ty),
                Action::Warp(kind, ty) => self.warp(step, *kind, *ty),
                Action::ActiveMask => self.active_mask(step),
                Action::Arrive { waits } => self.arrive(step, *waits),
                Action::ArriveInCluster { releases } => self.arrive_in_cluster(step, *releases),
                Action::PrintfPacked => self.printf_packed(step),
                Action::AssertionFailed => self.assertion_failed(step),
                Action::Allocate => self.allocate(step),
                Action::Free => self.free(step),
                Action::Clock { is_idle } => self.clock(step, *is_idle),
                Action::Count(counter) => self.tally(step, *counter),
                Action::Hook(id) => {
                    if self.hook(step, *id).is_break() {
                        self.batch.next = Some(next);
                        return Pause::Asked;
                    }
                }
                Action::Flight(flight) => self.flight(step, *flight),
                Action::Fence(order, scope, spaces) => self.fence(*order, *scope, *spaces),
                Action::Declare(slot) => self.declare(*slot),
                Action::LoadPoison(transfer) => self.load_poison(step, transfer),
                Action::StorePoison(transfer) => self.store_poison(step, transfer),
                Action::Report(code) => {
                    if self.report(step, *code) {
                        self.batch.next = Some(next);
                        return Pause::Asked;
                    }
                }
                Action::Unsupported(what) => {
                    self.batch.next = Some(here);
                    return Pause::Unsupported(Box::new(Unsupported {
                        what: what.to_string(),
                        site: Some(step.site),
                    }));
                }
                Action::Jump(block) => go!(self.jump(here, *block)),
                Action::Branch(blocks) => go!(self.branch(here, step.args[0], *blocks)),
                Action::Switch(cases, blocks) => go!(self.switch(here, step.args[0], cases, blocks)),
                Action::Meet(block) => go!(self.meet(*block)),
                Action::Return => go!(self.switch_lanes()),
                Action::Trap => go!(self.trap(step)),
            }
        }
    }

    fn item(&self, lane: usize) -> Item {
        self.plan.item(self.batch.first_group, lane)
    }

    #[inline(always)]
    fn get(&self, reg: Reg, lane: usize) -> u64 {
        self.batch.registers.get(reg, lane, &self.plan.shape)
    }

    /// Logs that something happened to `lane`, and to `count - 1` more.
    #[cold]
    fn note(&mut self, kind: EventKind, site: SiteId, lane: usize, count: u32) {
        if !self.muted {
            self.log.note(kind, site, self.item(lane), count.into(), self.batch.turn);
        }
    }

    #[cold]
    fn trap(&mut self, step: &Step) -> Result<usize, Pause> {
        let active = *self.batch.schedule.active.mask();
        self.note(EventKind::Trap, step.site, active.lowest().unwrap_or(0), active.count());
        self.switch_lanes()
    }

    #[cold]
    fn assertion_failed(&mut self, step: &Step) {
        let active = *self.batch.schedule.active.mask();
        let lane = active.lowest().unwrap_or(0);
        let [condition, file, line] = step.args.map(|reg| self.get(reg, lane));
        let texts = [condition, file].map(|address| {
            let object = self.plan.lookup(address);
            let offset = address.wrapping_sub(self.plan.object(object).address) as i64;
            Place { object, offset, bytes: 1, write: false }
        });
        self.note(EventKind::Asserted(texts, line as u32), step.site, lane, active.count());
    }

    #[inline(never)]
    fn clock(&mut self, step: &Step, is_idle: bool) {
        // A loop that waits for time to pass is not stuck.
        if !is_idle {
            self.batch.changes += 1;
            self.batch.clock += CLOCK_TICK;
        }
        self.write_formula(step.dst, Formula::uniform(self.batch.clock));
    }

    /// Returns whether the run is to pause.
    #[inline(always)]
    fn report(&mut self, step: &Step, code: u32) -> bool {
        let (active, [condition, key, first]) = (*self.batch.schedule.active.mask(), step.args);
        let lanes = match self.batch.registers.uniform(condition) {
            Some(0) => return false,
            Some(_) => active,
            None => active & *self.batch.registers.mask(condition),
        };
        if lanes.is_empty() {
            return false;
        }
        for lane in lanes.iter() {
            let mut details = [0; 4];
            details
                .iter_mut()
                .zip([&first].into_iter().chain(&step.more))
                .for_each(|(detail, &reg)| *detail = self.get(reg, lane));
            self.note(EventKind::Reported { code, key: self.get(key, lane), details }, step.site, lane, 1);
            if code == PAUSING_REPORT {
                return true;
            }
        }
        false
    }
}
