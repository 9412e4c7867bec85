//! What a tool sees of a running thread.

use std::any::{Any, TypeId};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use warptape_engine::{ActiveWarp, View};
use warptape_launch::Geometry;

use crate::weave::{FIRST_OPERAND, GUARD, first_place, first_result};
use crate::{Instruction, Result};

/// The most lanes of a thread.
pub const LANES: usize = warptape_ir::SUB_GROUP_SIZE as usize;
/// Tiles have numbers below this.
pub const MAX_TILES: usize = warptape_checks::MAX_THREADS;

/// The bits of a value in each lane. Those of lanes that are not active are zero.
pub type Lanes = [u64; LANES];

/// The lanes of a mask, from the lowest.
#[inline]
pub fn lanes_of(mut mask: u32) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// Hides the lifetimes of the engine's view.
pub(crate) trait Machine {
    fn values(&self, argument: usize, warp: &ActiveWarp) -> Lanes;
    fn read(&mut self, lane: usize, address: u64, to: &mut [u8]) -> bool;
}

impl Machine for View<'_, '_> {
    fn values(&self, argument: usize, warp: &ActiveWarp) -> Lanes {
        let mut values = [0; LANES];
        lanes_of(warp.active).for_each(|lane| values[lane] = self.value(argument, warp.lane + lane));
        values
    }

    fn read(&mut self, lane: usize, address: u64, to: &mut [u8]) -> bool {
        View::read(self, lane, address, to)
    }
}

/// What tools keep for the threads of each group, by the thread's first lane, the tool and the type.
pub(crate) type Kept = FxHashMap<u64, FxHashMap<(u32, usize, TypeId), Box<dyn Any + Send>>>;

/// A warp or sub-group, during one callback.
pub struct Thread<'a> {
    pub(crate) machine: &'a mut dyn Machine,
    pub(crate) geometry: &'a Geometry,
    pub(crate) kept: &'a mut Kept,
    pub(crate) warp: ActiveWarp,
    pub(crate) tile: usize,
    pub(crate) tool: usize,
    /// With whether it has run.
    pub(crate) instruction: Option<(&'a Instruction, bool)>,
}

impl Thread<'_> {
    /// The worker that runs it. No two callbacks with the same tile run at once.
    #[inline]
    pub fn tile(&self) -> usize {
        self.tile
    }

    /// Its number in the launch, from 0: group by group, and the first dimension fastest.
    #[inline]
    pub fn id(&self) -> u64 {
        let threads = self.geometry.group_size().div_ceil(LANES as u32);
        self.warp.first.group * u64::from(threads) + u64::from(self.warp.first.index / LANES as u32)
    }

    /// Its group's id along each dimension.
    pub fn group_id(&self) -> [u64; 3] {
        self.geometry.group_id(self.warp.first.group)
    }

    /// The global id of one of its lanes.
    pub fn global_id(&self, lane: usize) -> Result<[u64; 3]> {
        Ok(self.geometry.global_id(self.warp.first.group, self.warp.first.index + self.lane(lane)? as u32))
    }

    /// A bit for each active lane. At its beginning and its end, that is all that it has.
    #[inline]
    pub fn mask(&self) -> u32 {
        self.warp.active
    }

    /// The active lanes, without those that the instruction's predicate switches off.
    #[inline]
    pub fn enabled(&self) -> u32 {
        if !self.instruction.is_some_and(|(instruction, _)| instruction.is_guarded) {
            return self.mask();
        }
        let holds = self.machine.values(GUARD, &self.warp);
        holds.iter().rev().fold(0, |mask, &bit| mask << 1 | bit as u32)
    }

    /// One of the instruction's operands, as it was before the instruction.
    pub fn operand(&self, index: usize) -> Result<Lanes> {
        self.having("operand", index, |instruction| instruction.operands.len())?;
        Ok(self.values(FIRST_OPERAND + index))
    }

    /// One of the results of an instruction that has run.
    pub fn result(&self, index: usize) -> Result<Lanes> {
        let instruction = self.having("result", index, |instruction| instruction.results.len())?;
        if matches!(self.instruction, Some((_, false))) {
            return Err("results can be read only after the instruction".into());
        }
        Ok(self.values(first_result(instruction) + index))
    }

    /// Where one of the instruction's accesses starts. Only the lanes that are [enabled](Self::enabled) make it.
    pub fn addresses(&self, access: usize) -> Result<Lanes> {
        let instruction = self.having("access", access, |instruction| instruction.accesses.len())?;
        Ok(self.values(first_place(instruction) + 2 * access))
    }

    /// How many bytes it moves.
    pub fn sizes(&self, access: usize) -> Result<Lanes> {
        let instruction = self.having("access", access, |instruction| instruction.accesses.len())?;
        Ok(self.values(first_place(instruction) + 2 * access + 1))
    }

    /// Copies memory of any kind, as a lane sees it. All of it must lie in one buffer or array.
    pub fn read(&mut self, lane: usize, address: u64, to: &mut [u8]) -> Result {
        if self.machine.read(self.warp.lane + self.lane(lane)?, address, to) {
            return Ok(());
        }
        Err(crate::launch::unreadable(address, to).into())
    }

    /// This tool's own value for this thread. It starts as the default, and is dropped when the group has ended.
    pub fn data<T: Default + Send + 'static>(&mut self) -> &mut T {
        let key = (self.warp.first.index, self.tool, TypeId::of::<T>());
        let group = self.kept.entry(self.warp.first.group).or_default();
        group
            .entry(key)
            .or_insert_with(|| Box::new(T::default()))
            .downcast_mut()
            .expect("the key has the type")
    }

    fn lane(&self, lane: usize) -> Result<usize> {
        match self.warp.all.count_ones() as usize {
            lanes if lane < lanes => Ok(lane),
            lanes => Err(format!("there is no lane {lane}: the thread has {lanes}").into()),
        }
    }

    fn having(&self, what: &str, index: usize, count: fn(&Instruction) -> usize) -> Result<&Instruction> {
        match self.instruction {
            Some((instruction, _)) if index < count(instruction) => Ok(instruction),
            Some((it, _)) => {
                Err(format!("there is no {what} {index}: `{}` has {}", it.opcode, count(it)).into())
            }
            None => Err(format!("there is no {what} at the beginning or the end of a thread").into()),
        }
    }

    fn values(&self, argument: usize) -> Lanes {
        self.machine.values(argument, &self.warp)
    }
}

/// A value for each tile, so that callbacks need not wait for each other. Clones share the values.
pub struct PerTile<T>(Arc<[Apart<T>]>);

/// On cache lines of its own.
#[repr(align(128))]
struct Apart<T>(Mutex<T>);

impl<T: Default> PerTile<T> {
    /// The value of the thread's tile.
    pub fn of(&self, thread: &Thread) -> MutexGuard<'_, T> {
        self.0[thread.tile].0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the values of all tiles, and leaves the default.
    pub fn take(&self) -> impl Iterator<Item = T> {
        self.0.iter().map(|tile| std::mem::take(&mut *tile.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

impl<T: Default> Default for PerTile<T> {
    fn default() -> Self {
        Self((0..MAX_TILES).map(|_| Apart(Mutex::default())).collect())
    }
}

impl<T> Clone for PerTile<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
