//! The program's allocations, by their addresses.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use rustc_hash::FxHashMap;
use warptape_calls::BufferId;
use warptape_nvidia::Handle;
use warptape_tape::cuda::Freed;

/// A use of an allocation that was freed earlier is reported as one of memory that belongs to nothing.
const LATELY_FREED: usize = 256;

#[derive(Clone, Copy, Default)]
pub struct Allocation {
    pub id: BufferId,
    pub address: u64,
    pub size: u64,
    pub kind: Kind,
    /// What it ends with, unless it is freed first.
    pub context: Option<Handle>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Device,
    /// Pinned or managed memory, which the host can reach too.
    Coherent,
    /// Addresses alone. Memory is mapped into them piece by piece.
    Reserved,
    Variable {
        module: Handle,
    },
}

#[derive(Default)]
pub struct Space {
    all: BTreeMap<u64, Allocation>,
    /// The start and end of each piece that is mapped.
    pub mapped: BTreeMap<u64, u64>,
    freed: VecDeque<Freed>,
    /// The numbers of the blocks of pools that launches were given: by allocation, and then by place and size.
    pub blocks: FxHashMap<BufferId, FxHashMap<(u64, u64), BufferId>>,
}

impl Allocation {
    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.size)
    }
}

impl Space {
    /// What it overlaps was freed unseen.
    pub fn insert(&mut self, new: Allocation) {
        while let Some(old) = self.before(new.end()).filter(|old| old.end() > new.address) {
            self.remove(old.address);
        }
        self.freed.retain(|old| old.address >= new.end() || old.address + old.size <= new.address);
        self.all.insert(new.address, new);
    }

    pub fn remove(&mut self, address: u64) -> Option<Allocation> {
        self.all.remove(&address).inspect(|old| drop(self.blocks.remove(&old.id)))
    }

    pub fn remove_all(&mut self, ends: impl Fn(&Allocation) -> bool) -> Vec<BufferId> {
        let ended: Vec<_> = self.all.values().filter(|it| ends(it)).map(|it| it.address).collect();
        ended.into_iter().filter_map(|address| Some(self.remove(address)?.id)).collect()
    }

    pub fn note_freed(&mut self, old: &Allocation) {
        if self.before(old.end()).is_none_or(|new| new.end() <= old.address) {
            self.freed.truncate(LATELY_FREED - 1);
            self.freed.push_front(Freed { buffer: old.id, address: old.address, size: old.size });
        }
    }

    pub fn freed_at(&self, address: u64) -> Option<Freed> {
        self.freed.iter().find(|old| address.wrapping_sub(old.address) < old.size).copied()
    }

    #[inline]
    fn before(&self, end: u64) -> Option<Allocation> {
        self.all.range(..end).next_back().map(|entry| *entry.1)
    }

    /// The allocation that holds an address, or else the one that ends there.
    #[inline]
    pub fn find(&self, address: u64) -> Option<Allocation> {
        self.before(address.saturating_add(1)).filter(|it| address <= it.end())
    }

    /// The same, as its number and an offset.
    #[inline]
    pub fn place(&self, address: u64) -> Option<(BufferId, u64)> {
        self.find(address).map(|it| (it.id, address - it.address))
    }

    /// The allocation that an address lies nearest to, within `margin` bytes of it.
    pub fn near(&self, address: u64, margin: u64) -> Option<Allocation> {
        let around = [self.before(address), self.all.range(address..).next().map(|entry| *entry.1)];
        let distance = |it: &Allocation| it.address.abs_diff(address).min(it.end().abs_diff(address));
        around.into_iter().flatten().filter(|it| distance(it) <= margin).min_by_key(distance)
    }

    /// No allocation lies outside it.
    pub fn span(&self) -> Range<u64> {
        let ends = self.all.first_key_value().zip(self.all.last_key_value());
        ends.map_or(0..0, |(first, last)| *first.0..last.1.end().saturating_add(1))
    }

    /// The mapped memory around an address, as far as it has no hole. An array can grow into a new reservation.
    pub fn run(&self, address: u64) -> Option<Range<u64>> {
        let (&(mut start), &(mut end)) =
            self.mapped.range(..=address).next_back().filter(|it| address <= *it.1)?;
        while let Some((&earlier, _)) = self.mapped.range(..start).next_back().filter(|it| *it.1 == start) {
            start = earlier;
        }
        while let Some(&later) = self.mapped.get(&end).filter(|&&later| later > end) {
            end = later;
        }
        Some(start..end)
    }
}
