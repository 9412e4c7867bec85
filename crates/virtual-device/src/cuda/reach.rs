//! The memory that a launch is given.
//!
//! A kernel that only uses its pointer parameters and its variables gets just those. One that loads pointers,
//! or makes them of numbers, gets all memory, and so costs the engine empty tables for the rest. The stream of
//! calls and the tape have what it is *seen* to reach: every aligned word that points into an allocation
//! counts, from the parameters on.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptape_ir::ParamKind;
use warptape_launch::{Freed, Surroundings, heap_bytes};
use warptape_ptx::{GRID_WORKSPACE, GRID_WORKSPACE_BYTES};

use super::launch::{Lowered, Request};
use super::space::{self, Allocation};
use super::{Device, Result, watch};

/// Each allocation costs a launch a little. With more than this, a kernel gets only what it is seen to reach.
const MAX_ALL: usize = 1024;
/// Where the result only makes the stream richer, larger allocations are not searched for pointers.
const CHEAP_SCAN_BYTES: u64 = 64 << 10;
/// A use of an allocation that was freed earlier is reported as one of memory that belongs to nothing.
const LATELY_FREED: usize = 64;

#[derive(Default)]
pub struct Reached {
    /// The first `seen` are those that the launch is seen to reach.
    pub memory: Vec<Arc<Allocation>>,
    pub seen: usize,
    /// The rest are indexes into `memory`.
    places: FxHashMap<u64, usize>,
    pub variables: Vec<(String, usize)>,
    pub heap: Option<usize>,
    pub freed: Vec<Freed>,
    follows_pointers: bool,
}

impl Reached {
    fn add(&mut self, allocation: &Arc<Allocation>) -> usize {
        *self.places.entry(allocation.address).or_insert_with(|| {
            self.memory.push(allocation.clone());
            self.memory.len() - 1
        })
    }

    fn note_freed(&mut self, freed: &Freed) {
        if self.freed.len() < 2 * LATELY_FREED
            && !self.freed.iter().any(|known| known.address == freed.address)
        {
            self.freed.push(freed.clone());
        }
    }

    /// Gives whether the address is an allocation's.
    fn follow(&mut self, space: &space::Space, address: u64) -> bool {
        space.freed_at(address).into_iter().for_each(|freed| self.note_freed(freed));
        space.near(address).map(|allocation| self.add(allocation)).is_some()
    }

    /// Its buffers are all of `memory`, in order.
    pub fn surroundings(&self, dynamic_local_bytes: u64, cluster: Option<[u32; 3]>) -> Surroundings {
        let view = |index: usize| self.memory[index].view(index);
        Surroundings {
            dynamic_local_bytes,
            cluster,
            variables: self.variables.iter().map(|(symbol, index)| (symbol.clone(), view(*index))).collect(),
            buffers: (0..self.memory.len()).map(view).collect(),
            heap: self.heap,
            freed: self.freed.clone(),
            ..Surroundings::default()
        }
    }
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word))
}

impl Device {
    /// What the parameters point to, and what the kernel names. It creates what is used for the first time.
    pub(super) fn roots(&mut self, request: &Request, lowered: &Lowered) -> Result<Reached> {
        let mut reached = Reached { follows_pointers: lowered.reach.follows_pointers, ..Reached::default() };
        let function = self.modules.function(request.function)?;
        let (module, kinds) = (function.module, &lowered.module.kernels[0].params);
        for (param, _) in
            function.info.params.iter().zip(kinds).filter(|it| matches!(it.1.kind, ParamKind::Pointer { .. }))
        {
            let address = words(&request.parameters[param.offset as usize..]).next().unwrap_or(0);
            // It may lie far outside the allocation that the kernel will use through it.
            reached.follows_pointers |= !reached.follow(&self.space, address) && address != 0;
        }
        words(&request.parameters).for_each(|address| _ = reached.follow(&self.space, address));
        let ptx = self.modules.module(module)?.ptx.clone();
        for &index in &lowered.variables {
            let symbol = &ptx.variables()[index].symbol;
            // The engine has the text of a literal, which need be no buffer unless a variable points to it.
            let is_literal = symbol.starts_with("$str") || symbol.starts_with("__unnamed_");
            if !is_literal || self.modules.module(module)?.variables.contains_key(&index) {
                let place = reached.add(&self.variable(module, index)?);
                reached.variables.push((symbol.to_string(), place));
            }
        }
        if request.configuration.cooperative {
            let [workspace, pointer] = match self.space.workspace.clone() {
                Some(both) => both,
                None => [
                    self.create_internal(GRID_WORKSPACE_BYTES, "the grid's barrier")?,
                    self.create_internal(8, "")?,
                ],
            };
            self.initialise(&workspace, &[0; GRID_WORKSPACE_BYTES as usize]);
            self.initialise(&pointer, &workspace.address.to_le_bytes());
            let place = [&workspace, &pointer].map(|allocation| reached.add(allocation))[1];
            reached.variables.push((GRID_WORKSPACE.into(), place));
            self.space.workspace = Some([workspace, pointer]);
        }
        if lowered.reach.allocates {
            let heap = match self.space.heap.clone() {
                Some(heap) => heap,
                None => self.create_internal(heap_bytes(self.contexts.heap_capacity()), "the heap")?,
            };
            reached.add(self.space.heap.insert(heap));
        }
        Ok(reached)
    }

    /// With `is_taped`, no pointer that can be seen may be missed.
    pub(super) fn complete_reach(&mut self, reached: &mut Reached, is_taped: bool) {
        let gets_all = reached.follows_pointers && self.space.all().len() <= MAX_ALL;
        let limit = if is_taped || !gets_all { u64::MAX } else { CHEAP_SCAN_BYTES };
        // The program's own memory, and what the system placed elsewhere, can have any address.
        let is_anywhere = reached.follows_pointers && self.space.has_unreserved();
        let mut next = 0;
        while let Some(allocation) = reached.memory.get(next).filter(|_| reached.follows_pointers).cloned() {
            next += 1;
            if allocation.size > limit || gets_all && self.call.listener().is_none() {
                continue;
            }
            watch::open(&allocation.range());
            let bytes = allocation.store.bytes(&mut self.turn);
            // Nearly every chunk of data is passed over by the first test, which is vectorised.
            for chunk in
                bytes.get(allocation.address.wrapping_neg() as usize % 8..).unwrap_or_default().chunks(512)
            {
                if is_anywhere || words(chunk).fold(false, |any, word| any | space::is_reserved(word)) {
                    words(chunk).for_each(|address| _ = reached.follow(&self.space, address));
                }
            }
        }
        reached.seen = reached.memory.len();
        if gets_all {
            self.space.all().for_each(|allocation| _ = reached.add(allocation));
            self.space.lately_freed().take(LATELY_FREED).for_each(|freed| reached.note_freed(freed));
        }
        reached.heap = self.space.heap.as_ref().and_then(|heap| reached.places.get(&heap.address).copied());
    }
}
