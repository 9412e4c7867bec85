//! Which bits of memory are defined; see [`warptape_ir::Origin`].
//!
//! Each piece of memory has a *plane* laid out like it, with a bit set for each defined bit. An allocation
//! that is all defined has none, and a local object that was all defined at a barrier is not looked at.

use warptape_ir::{Holder, Origin, SiteId, SlotId};

use super::Machine;
use crate::code::{Step, Transfer};
use crate::formula::Formula;
use crate::isa::{CHUNK, keep_loop_scalar, wipe};
use crate::log::{EventKind, Place};
use crate::mask::Ones;
use crate::plan::{Home, ObjectId, Plan, Undefined};
use crate::target::{Intent, Spots, Target};

#[derive(Clone, Default)]
pub struct Planes {
    local: Vec<u8>,
    private: Vec<u8>,
    /// For each object, whether it is known to be all defined.
    settled: Vec<bool>,
    /// The local objects that have been written since the last barrier, and are not settled.
    unsettled: Vec<ObjectId>,
    /// For each local or private object that has been given an undefined value, the origin of each byte
    /// (lane by lane), or zero.
    origins: Vec<Vec<u64>>,
}

impl Planes {
    pub fn new(plan: &Plan) -> Self {
        if plan.setup.undefined == Undefined::Ignore {
            return Self::default();
        }
        Self {
            local: vec![0; plan.local_bytes],
            private: vec![0; plan.private_bytes * plan.width()],
            settled: vec![false; plan.objects.len()],
            unsettled: Vec::new(),
            origins: vec![Vec::new(); plan.objects.len()],
        }
    }

    /// For a batch that is handed those of its cluster when it runs.
    pub fn drop_local(&mut self) {
        self.local = Vec::new();
    }

    pub fn swap_local(&mut self, other: &mut Self, plan: &Plan) {
        std::mem::swap(&mut self.local, &mut other.local);
        for ((mine, theirs), object) in self.origins.iter_mut().zip(&mut other.origins).zip(&plan.objects) {
            if matches!(object.home, Home::Local { .. }) {
                std::mem::swap(mine, theirs);
            }
        }
    }

    pub fn reset(&mut self) {
        wipe(&mut self.local);
        wipe(&mut self.private);
        wipe(&mut self.settled);
        self.unsettled.clear();
        self.origins.iter_mut().for_each(Vec::clear);
    }
}

#[inline(always)]
fn all_set(bytes: &[u8]) -> bool {
    bytes.chunks(256).all(|chunk| chunk.iter().fold(u8::MAX, |all, byte| all & byte) == u8::MAX)
}

impl Machine<'_> {
    /// The start of an object's plane, unless it is known to be all defined or nobody asks.
    #[inline(always)]
    fn plane(&mut self, id: ObjectId) -> Option<*mut u8> {
        let planes = &mut self.batch.planes;
        if *planes.settled.get(id.0 as usize)? {
            return None;
        }
        match self.plan.object(id).home {
            Home::Shared { allocation, start } => Some(self.memory.plane(allocation)?.wrapping_add(start)),
            Home::Constant { .. } => None,
            Home::Local { start } => Some(planes.local.as_mut_ptr().wrapping_add(start)),
            Home::Private { start } => {
                Some(planes.private.as_mut_ptr().wrapping_add(start * self.plan.width()))
            }
        }
    }

    /// The pieces of a plane that a target covers.
    #[inline(always)]
    fn each_piece(&self, plane: *mut u8, target: &Target, mut visit: impl FnMut(&mut [u8])) {
        // SAFETY: the plane is laid out like the object, in which the target's bytes lie.
        let mut piece =
            |from: usize, len: usize| visit(unsafe { std::slice::from_raw_parts_mut(plane.add(from), len) });
        if !matches!(target.object.home, Home::Private { .. }) {
            return target.each_range(
                &self.scratch.offsets,
                #[inline(always)]
                |from, to| piece(from, to - from),
            );
        }
        let pitch = self.plan.width() * 4;
        for chunk in target.lanes.span() {
            let bits = target.lanes.mask().chunks()[chunk];
            if let (u16::MAX, Spots::Same(offset)) = (bits, target.spots)
                && (offset | target.bytes).is_multiple_of(4)
            {
                (offset / 4..(offset + target.bytes) / 4)
                    .for_each(|word| piece(word * pitch + chunk * CHUNK * 4, CHUNK * 4));
                continue;
            }
            for lane in Ones(bits.into()).map(|i| chunk * CHUNK + i) {
                let mut at = self.offset_of(target, lane);
                let end = at + target.bytes;
                while at < end {
                    let len = (4 - at % 4).min(end - at);
                    piece(at / 4 * pitch + lane * 4 + at % 4, len);
                    at += len;
                }
            }
        }
    }

    /// The answer for lanes that each read a word or a few, where that is quicker than joining them to ranges.
    #[inline(always)]
    fn are_words_defined(&self, plane: *mut u8, target: &Target) -> Option<bool> {
        let offsets = &self.scratch.offsets;
        macro_rules! all {
            ($Word:ty) => {{
                // SAFETY: the plane is laid out like the object, in which the target's bytes lie.
                let read = |offset: usize| unsafe { plane.add(offset).cast::<$Word>().read_unaligned() };
                let mut all = <$Word>::MAX;
                for chunk in target.lanes.span() {
                    let (bits, row) = (target.lanes.mask().chunks()[chunk], offsets.starts[chunk] as usize);
                    match target.spots {
                        Spots::Rows(0) if bits != 0 => all &= read(row),
                        Spots::Rows(stride) if bits == u16::MAX && stride == size_of::<$Word>() as isize => {
                            (0..CHUNK).for_each(|i| all &= read(row + i * size_of::<$Word>()));
                        }
                        Spots::Scattered if bits == u16::MAX => {
                            for &offset in &offsets.lanes.as_chunks::<CHUNK>().0[chunk] {
                                keep_loop_scalar();
                                all &= read(offset as usize);
                            }
                        }
                        _ => Ones(bits.into())
                            .for_each(|i| all &= read(target.offset(chunk * CHUNK + i, offsets))),
                    }
                }
                Some(all == <$Word>::MAX)
            }};
        }
        match target.bytes {
            _ if matches!(target.object.home, Home::Private { .. })
                || matches!(target.spots, Spots::Same(_)) =>
            {
                None
            }
            4 => all!(u32),
            8 => all!(u64),
            16 => all!(u128),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn is_defined(&mut self, target: &Target) -> bool {
        let Some(plane) = self.plane(target.id) else { return true };
        self.isa.call(
            #[inline(always)]
            || {
                if let Some(defined) = self.are_words_defined(plane, target) {
                    return defined;
                }
                let mut defined = true;
                self.each_piece(
                    plane,
                    target,
                    #[inline(always)]
                    |piece| defined &= all_set(piece),
                );
                defined
            },
        )
    }

    /// For a read: returns whether all is defined, and notes it if not.
    #[inline(always)]
    pub(super) fn expect_defined(&mut self, target: &Target) -> bool {
        let defined = self.is_defined(target);
        self.log.read_undefined |= !defined;
        defined
    }

    /// For a write that has been announced.
    #[inline(always)]
    pub(super) fn define(&mut self, target: &Target) {
        let Some(plane) = self.plane(target.id) else { return };
        self.isa.call(
            #[inline(always)]
            || {
                self.each_piece(
                    plane,
                    target,
                    #[inline(always)]
                    |piece| piece.fill(u8::MAX),
                )
            },
        );
        let unsettled = &mut self.batch.planes.unsettled;
        if matches!(target.object.home, Home::Local { .. }) && !unsettled.contains(&target.id) {
            unsettled.push(target.id);
        }
    }

    #[inline(always)]
    pub(super) fn settle_local(&mut self) {
        let planes = &mut self.batch.planes;
        while let Some(id) = planes.unsettled.pop() {
            let object = self.plan.object(id);
            // In a cluster, a token also stands for the other groups' objects.
            if let (Home::Local { start }, false) = (object.home, self.plan.is_clustered) {
                let plane = &planes.local[start..][..object.size as usize];
                planes.settled[id.0 as usize] = plane.last() == Some(&u8::MAX) && all_set(plane);
            }
        }
    }

    #[inline(never)]
    pub(super) fn declare(&mut self, slot: SlotId) {
        let (id, lanes) = (self.plan.object_of_slot(slot), self.batch.schedule.active);
        let (Some(plane), object) = (self.plane(id), self.plan.object(id)) else { return };
        let size = object.size as usize;
        self.each_piece(
            plane,
            &Target { id, object, lanes: &lanes, spots: Spots::Same(0), bytes: size },
            |piece| piece.fill(0),
        );
        let origins = &mut self.batch.planes.origins[id.0 as usize];
        if !origins.is_empty() {
            lanes.each(|lane| origins[lane * size..][..size].fill(0));
        }
    }

    /// Where the origins of a lane's view of an object start, and how many the object has.
    fn origins_of(&self, target: &Target, lane: usize) -> (usize, usize) {
        let size = target.object.size as usize;
        if matches!(target.object.home, Home::Private { .. }) {
            (lane * size, self.plan.width() * size)
        } else {
            (0, size)
        }
    }

    /// The undefined bits among up to eight bytes at `skipped` within a lane's access, and their origin.
    pub(super) fn read_poison(
        &mut self,
        site: SiteId,
        target: &Target,
        lane: usize,
        skipped: usize,
        size: usize,
    ) -> (u64, u64) {
        let (Some(plane), offset) = (self.plane(target.id), self.offset_of(target, lane) + skipped) else {
            return (0, 0);
        };
        let poison =
            !self.bytes_at(plane, target.object, lane).get(offset, size) & u64::MAX >> (64 - 8 * size);
        if poison == 0 {
            return (0, 0);
        }
        let (origins, first) =
            (&self.batch.planes.origins[target.id.0 as usize], self.origins_of(target, lane).0 + offset);
        let index = Some(offset as u64 / target.object.grain);
        let fresh = Origin { holder: Holder::Object(target.id.0), load: Some(site), index }.bits();
        let undefined = (0..size).filter(|byte| (poison >> (8 * byte)) as u8 != 0);
        let known = undefined
            .map(|byte| origins.get(first + byte).copied().filter(|&origin| origin != 0).unwrap_or(fresh));
        (poison, known.max_by_key(|origin| origin & Origin::COMPUTED).unwrap_or(0))
    }

    /// Undefines bits that have just been written. Returns false, and leaves them defined, if they were
    /// computed and the memory is shared: that is the fault, and it should not spread.
    fn write_poison(
        &mut self,
        target: &Target,
        lane: usize,
        skipped: usize,
        size: usize,
        (poison, origin): (u64, u64),
    ) -> bool {
        let (id, offset) = (target.id.0 as usize, self.offset_of(target, lane) + skipped);
        if let Home::Shared { allocation, .. } = target.object.home {
            if origin & Origin::COMPUTED != 0 {
                return false;
            }
            self.memory.make_plane(allocation);
        } else {
            let (first, all) = self.origins_of(target, lane);
            self.batch.planes.origins[id].resize(all, 0);
            self.batch.planes.origins[id][first + offset..][..size].fill(origin);
        }
        self.batch.planes.settled[id] = false;
        if let Some(plane) = self.plane(target.id) {
            self.bytes_at(plane, target.object, lane).put(offset, size, !poison);
        }
        true
    }

    /// Writes the poison of a lane's pieces of `size` bytes, and reports the first that may not be stored.
    pub(super) fn spread(
        &mut self,
        site: SiteId,
        target: &Target,
        lane: usize,
        size: usize,
        pieces: &[(u64, u64)],
    ) {
        let mut refused = None;
        for (position, &piece) in pieces.iter().enumerate() {
            if piece.0 != 0 && !self.write_poison(target, lane, position * size, size, piece) {
                refused = refused.or(Some(piece.1));
            }
        }
        if let Some(origin) = refused {
            let offset = self.offset_of(target, lane) as i64;
            let place = Place { object: target.id, offset, bytes: target.bytes as u64, write: true };
            self.log.note(
                EventKind::StoredUndefined(place, origin),
                site,
                self.item(lane),
                1,
                self.batch.turn,
            );
        }
    }

    /// Visits the targets of an access whose faults the real load or store reports.
    fn each_target_quietly(
        &mut self,
        step: &Step,
        transfer: &Transfer,
        intent: Intent,
        visit: &mut dyn FnMut(&mut Self, &Target),
    ) {
        self.muted = true;
        self.each_target(step, transfer, intent, visit);
        self.muted = false;
    }

    #[inline(never)]
    pub(super) fn load_poison(&mut self, step: &Step, transfer: &Transfer) {
        step.more.iter().for_each(|&dst| self.write_formula(dst, Formula::uniform(0)));
        if self
            .batch
            .registers
            .uniform(step.args[2])
            .is_some_and(|id| self.plane(ObjectId(id as u32)).is_none())
        {
            return;
        }
        let (size, (poisons, origins)) =
            (transfer.element as usize, step.more.split_at(transfer.count as usize));
        self.each_target_quietly(step, transfer, Intent::Read, &mut |machine, target| {
            if machine.is_defined(target) {
                return;
            }
            for (element, (&poison, &origin)) in poisons.iter().zip(origins).enumerate() {
                target.lanes.each(|lane| {
                    let found = machine.read_poison(step.site, target, lane, element * size, size);
                    for (dst, value) in
                        [(poison, found.0), (origin, found.1)].into_iter().filter(|_| found.0 != 0)
                    {
                        machine.batch.registers.open(dst, &machine.plan.shape, machine.isa);
                        machine.batch.registers.put(dst, lane, value);
                    }
                });
            }
        });
    }

    #[inline(never)]
    pub(super) fn store_poison(&mut self, step: &Step, transfer: &Transfer) {
        let (poisons, origins) = step.more.split_at(transfer.count as usize);
        if self.plan.setup.undefined == Undefined::Ignore
            || poisons.iter().all(|&poison| self.batch.registers.uniform(poison) == Some(0))
        {
            return;
        }
        let mut pieces = Vec::new();
        self.each_target_quietly(step, transfer, Intent::Write, &mut |machine, target| {
            target.lanes.each(|lane| {
                pieces.clear();
                pieces.extend(
                    poisons
                        .iter()
                        .zip(origins)
                        .map(|(&poison, &origin)| (machine.get(poison, lane), machine.get(origin, lane))),
                );
                machine.spread(step.site, target, lane, transfer.element as usize, &pieces);
            });
        });
    }
}
