//! Keeps the schedule fair, and notices loops that cannot end.
//!
//! Lanes that loop let the others run from time to time, and sooner if they poll. Lanes that come back to a
//! block with the same registers while no memory has changed will do so for ever, so they wait for a write.
//! All of it is counted in steps of the batch itself, and is the same on every run.

use super::{Batch, Machine, Pause};
use crate::code::Reg;
use crate::formula::Formula;
use crate::mask::{Mask, Ones};
use crate::registers::Form;
use crate::schedule::State;

/// Heat is counted in backward jumps. A volatile load, or an atomic that changed nothing, counts this many.
const POLL: u64 = 1 << 10;
/// The heat until lanes are first compared with themselves. It doubles each time that they differ, and they
/// are watched for a 64th of it, so an honest loop loses next to nothing.
const FIRST_INTERVAL: u64 = 1 << 12;
const MAX_INTERVAL: u64 = 1 << 26;
/// The heat after which other lanes go first.
const TURN: u64 = 1 << 15;
/// The polls of shared memory after which other batches go first.
const PATIENCE: u32 = 1 << 12;

#[derive(Clone)]
pub struct Stall {
    heat: u64,
    /// The heat at which there is something to do.
    alarm: u64,
    turn_ends: u64,
    watch_starts: u64,
    interval: u64,
    shared_polls: u32,
    watch: Option<Box<Watch>>,
    was_stuck: bool,
}

#[derive(Clone)]
struct Watch {
    changes: u64,
    jumps_left: u64,
    /// Taken only after one trip round the loop has changed no memory.
    snapshot: Option<Snapshot>,
}

#[derive(Clone)]
struct Snapshot {
    block: u32,
    lanes: Mask,
    registers: Vec<(Reg, Contents)>,
}

#[derive(Clone)]
enum Contents {
    Formula(Formula),
    Lanes(Vec<u64>),
}

impl Default for Stall {
    fn default() -> Self {
        let first = FIRST_INTERVAL;
        Self {
            heat: 0,
            alarm: first,
            turn_ends: TURN,
            watch_starts: first,
            interval: first,
            shared_polls: 0,
            watch: None,
            was_stuck: false,
        }
    }
}

impl Stall {
    /// Counts a backward jump, and returns whether it needs a closer look.
    #[inline(always)]
    pub fn loops(&mut self) -> bool {
        self.heat += 1;
        self.heat >= self.alarm
    }

    /// Whether a store has to find out if it changes anything. Otherwise it is taken to.
    #[inline(always)]
    pub fn is_wary(&self) -> bool {
        self.watch.is_some() || self.was_stuck
    }

    pub fn end_turn(&mut self) {
        (self.turn_ends, self.alarm) = (self.heat, self.heat);
    }

    pub fn polls(&mut self, shared: bool) {
        self.heat += POLL;
        self.shared_polls = self.shared_polls.saturating_add(shared.into());
    }

    /// Lanes that meet others in their loop are needed there, and their future depends on those.
    #[inline(always)]
    pub fn meets(&mut self, all: &Mask) {
        if let Some(watch) = &mut self.watch {
            watch.snapshot.take_if(|snapshot| snapshot.lanes != *all);
        }
    }

    fn end_watch(&mut self, interval: u64) {
        (self.watch, self.interval, self.watch_starts) = (None, interval, self.heat + interval);
    }
}

impl Batch {
    /// A number that changes with each poll of shared memory.
    pub fn polls(&self) -> u32 {
        self.stall.shared_polls
    }
}

impl Machine<'_> {
    /// The active lanes are about to jump back to `block`.
    #[cold]
    pub(super) fn look_for_stall(&mut self, block: u32) -> Result<usize, Pause> {
        let stuck = self.batch.stall.heat >= self.batch.stall.watch_starts && self.watch(block);
        let stall = &mut self.batch.stall;
        let turn_is_over = stall.heat >= stall.turn_ends;
        if turn_is_over {
            stall.turn_ends = stall.heat + TURN;
        }
        stall.alarm = stall.turn_ends.min(stall.watch_starts);
        if stuck {
            stall.was_stuck = true;
            self.leave(block, State::Stuck(self.batch.changes))
        } else if stall.shared_polls >= PATIENCE {
            stall.shared_polls = 0;
            self.park(*self.batch.schedule.active.mask(), block, State::Yielded);
            Err(Pause::Yielded)
        } else if let (true, Some(cluster)) = (turn_is_over, &mut self.batch.cluster) {
            cluster.gives_way = true;
            self.park(*self.batch.schedule.active.mask(), block, State::Yielded);
            Err(Pause::Yielded)
        } else {
            self.leave(block, if turn_is_over { State::Yielded } else { State::Ready })
        }
    }

    /// Whether the active lanes have been at `block` before, in the same state.
    fn watch(&mut self, block: u32) -> bool {
        let (changes, interval) = (self.batch.changes, self.batch.stall.interval);
        let Some(mut watch) = self.batch.stall.watch.take() else {
            self.batch.stall.watch =
                Some(Box::new(Watch { changes, jumps_left: interval / 64, snapshot: None }));
            return false;
        };
        if watch.changes != changes || watch.jumps_left == 0 {
            self.batch.stall.end_watch((interval * 2).min(MAX_INTERVAL));
            return false;
        }
        match &mut watch.snapshot {
            None => watch.snapshot = Some(self.snapshot(block)),
            Some(snapshot) => {
                if snapshot.block == block && self.is_as_in(snapshot) {
                    self.batch.stall.end_watch(FIRST_INTERVAL);
                    return true;
                }
            }
        }
        watch.jumps_left -= 1;
        self.batch.stall.watch = Some(watch);
        false
    }

    fn snapshot(&self, block: u32) -> Snapshot {
        let lanes = *self.batch.schedule.active.mask();
        let live = self.plan.program.blocks[block as usize].live.iter().enumerate();
        let regs = live.flat_map(|(word, &bits)| Ones(bits).map(move |bit| Reg((word * 64 + bit) as u32)));
        let contents = |reg| match self.batch.registers.header(reg) {
            header if header.form == Form::Opaque => {
                Contents::Lanes(lanes.iter().map(|lane| self.get(reg, lane)).collect())
            }
            header => Contents::Formula(header.formula),
        };
        Snapshot { block, lanes, registers: regs.map(|reg| (reg, contents(reg))).collect() }
    }

    fn is_as_in(&self, snapshot: &mut Snapshot) -> bool {
        if snapshot.lanes != *self.batch.schedule.active.mask() {
            return false;
        }
        let differs = |(reg, contents): &(Reg, Contents)| match (contents, self.batch.registers.header(*reg))
        {
            (Contents::Formula(formula), header) => header.form == Form::Opaque || header.formula != *formula,
            (Contents::Lanes(values), _) => {
                snapshot.lanes.iter().zip(values).any(|(lane, &value)| self.get(*reg, lane) != value)
            }
        };
        // The register that differs is likely the loop's counter, so it is tried first from now on.
        snapshot
            .registers
            .iter()
            .position(differs)
            .inspect(|&first| snapshot.registers.swap(0, first))
            .is_none()
    }
}
