//! The heap that kernels allocate from.
//!
//! All its state lies in its allocation, after the blocks: a mark for each granule, then the granule at which
//! the next search starts. So it lasts from launch to launch, and is recorded and rewound as memory is. Blocks
//! have a spare granule between them, and one that is freed is used again as late as possible.

use super::Machine;
use crate::code::Step;
use crate::log::{EventKind, Vicinity};
use crate::memory::each_page;
use crate::plan::{Home, Undefined};

const GRANULE: usize = 16;
/// The bits of a mark that say how many of the granule's bytes belong to a block.
const USED: u8 = 0x1f;
const FIRST: u8 = 0x40;
const FREED: u8 = 0x80;
/// How many granules away a block is looked for, to name it in a finding.
const NEAR: usize = 64;

struct Heap<'h> {
    allocation: usize,
    address: u64,
    marks: &'h mut [u8],
    next: &'h mut [u8; 8],
}

impl Heap<'_> {
    /// The granules of the block that starts at `first`.
    fn block(&self, first: usize) -> std::ops::Range<usize> {
        first..first + self.marks[first..].iter().take_while(|&&mark| mark & USED != 0).count()
    }

    /// The first granule of a gap with room for `count`, and for a spare one on each side.
    fn find(&self, count: usize) -> Option<usize> {
        let start = (u64::from_le_bytes(*self.next) as usize).min(self.marks.len());
        [start, 0].into_iter().find_map(|from| {
            let mut free = 0;
            let end = self.marks[from..].iter().position(|mark| {
                free = if mark & USED == 0 { free + 1 } else { 0 };
                free == count + 2
            })?;
            Some(from + end - count)
        })
    }
}

impl Machine<'_> {
    /// A launch that changes the heap has one thread.
    fn heap<'h>(&self) -> Option<Heap<'h>> {
        let object = self.plan.object(self.plan.heap?);
        let (Home::Shared { allocation, .. }, size) = (object.home, object.size as usize) else {
            return None;
        };
        // SAFETY: the plan has seen that the allocation has room for this after the object, which kernels
        // cannot leave.
        let state = unsafe {
            std::slice::from_raw_parts_mut(self.memory.start(allocation).add(size), size / GRANULE + 8)
        };
        let (marks, next) = state.split_last_chunk_mut()?;
        Some(Heap { allocation, address: object.address, marks, next })
    }

    fn protect(&mut self, allocation: usize, from: usize, to: usize) {
        if let Some(journal) = self.journal {
            each_page(from, to, |page, _, _| journal.protect(allocation, page, &mut self.saved, self.memory));
        }
    }

    #[inline(never)]
    pub(super) fn allocate(&mut self, step: &Step) {
        self.batch.changes += 1;
        let lanes = self.batch.schedule.active.mask().iter();
        let blocks: Vec<_> =
            lanes.map(|lane| self.new_block(self.get(step.args[0], lane)).unwrap_or(0)).collect();
        let mut blocks = blocks.into_iter();
        self.write_by_lane(step.dst, |_, _| blocks.next().unwrap_or(0));
    }

    fn new_block(&mut self, bytes: u64) -> Option<u64> {
        let heap = self.heap()?;
        let (allocation, capacity) = (heap.allocation, heap.marks.len() * GRANULE);
        let bytes = usize::try_from(bytes).ok().filter(|bytes| (1..=capacity).contains(bytes))?;
        let count = bytes.div_ceil(GRANULE);
        let first = heap.find(count)?;
        let (start, end) = (first * GRANULE, first + count);
        self.protect(allocation, start, start + bytes);
        self.protect(allocation, capacity + first - 1, capacity + end + 1);
        self.protect(allocation, capacity + heap.marks.len(), capacity + heap.marks.len() + 8);
        let heap = self.heap()?;
        heap.marks[first..end].fill(GRANULE as u8);
        heap.marks[end - 1] = (bytes - (count - 1) * GRANULE) as u8;
        heap.marks[first] |= FIRST;
        (heap.marks[first - 1], heap.marks[end], *heap.next) = (0, 0, (end as u64).to_le_bytes());
        if self.plan.setup.undefined == Undefined::Track {
            self.memory.make_plane(allocation);
            // SAFETY: the block lies in the allocation, and so in its plane.
            self.memory.plane(allocation).inspect(|plane| unsafe { plane.add(start).write_bytes(0, bytes) });
        }
        if let Some(observer) = &mut self.observer {
            observer.renew(allocation, start, start + bytes);
        }
        Some(heap.address + start as u64)
    }

    #[inline(never)]
    pub(super) fn free(&mut self, step: &Step) {
        self.batch.changes += 1;
        for lane in self.batch.schedule.active.mask().iter() {
            let address = self.get(step.args[0], lane);
            let found = self.heap().and_then(|heap| {
                let offset =
                    address.checked_sub(heap.address).filter(|offset| offset % GRANULE as u64 == 0)?;
                let first = offset as usize / GRANULE;
                Some((
                    *heap.marks.get(first)?,
                    heap.block(first),
                    heap.allocation,
                    heap.marks.len() * GRANULE,
                ))
            });
            match found {
                _ if address == 0 => {}
                Some((mark, block, allocation, capacity)) if mark & FIRST != 0 => {
                    self.protect(allocation, capacity + block.start, capacity + block.end);
                    self.heap().into_iter().for_each(|heap| heap.marks[block.clone()].fill(FREED));
                }
                _ => {
                    let was_freed = found.is_some_and(|found| found.0 == FREED);
                    self.note(EventKind::BadFree { was_freed }, step.site, lane, 1);
                }
            }
        }
    }

    /// What lies there, unless these bytes of the heap, which lie within it, all belong to a block.
    pub(super) fn stray(&self, offset: usize, bytes: usize) -> Option<Vicinity> {
        let object = self.plan.object(self.plan.heap?);
        let (Home::Shared { allocation, .. }, size) = (object.home, object.size as usize) else {
            return None;
        };
        // SAFETY: as in `heap`; several threads run only while nobody changes the marks.
        let marks =
            unsafe { std::slice::from_raw_parts(self.memory.start(allocation).add(size), size / GRANULE) };
        let used = |granule: usize| usize::from(marks[granule] & USED);
        let bad = (offset..offset + bytes).find(|byte| byte % GRANULE >= used(byte / GRANULE))? / GRANULE;
        if marks[bad] == FREED {
            return Some(Vicinity::Freed);
        }
        let mut around =
            (0..NEAR).flat_map(|distance| [bad.checked_sub(distance), Some(bad + distance)]).flatten();
        let inside = around.find(|&granule| granule < marks.len() && used(granule) > 0);
        let first = inside.and_then(|inside| marks[..=inside].iter().rposition(|mark| mark & FIRST != 0));
        Some(first.map_or(Vicinity::Nothing, |first| {
            let size: usize = (first..marks.len()).map(used).take_while(|&used| used > 0).sum();
            Vicinity::Block((first * GRANULE) as u64, size as u64)
        }))
    }
}
