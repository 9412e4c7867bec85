//! Shows cheaply that a launch has no race, or names the regions in which it may have one.
//!
//! A region is a suspect when two work-items touch one of its cells, with no barrier of their group
//! between, and they neither both read nor are both atomic. It knows nothing of sub-groups, locks or values,
//! so a suspect may be innocent: an [`Observer`](crate::Observer) has to find out. It misses nothing.
//!
//! Within a batch each cell has two bytes, for who has used it and how, which barriers wipe. Between batches
//! each has two bits, which all workers share.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};

use warptape_ir::{Scope, Spaces};

use crate::isa::{CHUNK, bits_of, chunk_of};
use crate::mask::Ones;
use crate::memory::zeroed_tables;
use crate::observer::Region;
use crate::plan::{Home, ObjectId, Plan};
use crate::target::{Offsets, Spots, Target};

/// A cell's low bits: zero, a lane plus one, or this for several lanes.
const MANY: u16 = 0x7ff;
/// The cells that are wiped and published together, and those of a page.
const BLOCK: usize = 32;
const PAGE: usize = 32 * BLOCK;

/// The log of the most bytes of a cell.
const MAX_SHIFT: u32 = 6;

/// How a cell is used. Reads go with reads and atomics with atomics; a write is both, and goes with nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Use(u16);

impl Use {
    pub const READ: Self = Self(1 << 11);
    const ATOMIC: Self = Self(1 << 12);
    pub const WRITE: Self = Self(Self::READ.0 | Self::ATOMIC.0);
    /// To other groups, this atomic is a plain write.
    const NARROW: Self = Self(1 << 13);

    pub fn atomic(scope: Scope) -> Self {
        match scope {
            Scope::Item | Scope::SubGroup => Self::WRITE,
            Scope::Group | Scope::Cluster => Self(Self::ATOMIC.0 | Self::NARROW.0),
            Scope::Device | Scope::System => Self::ATOMIC,
        }
    }

    /// The cell after `user` has used it like this.
    #[inline(always)]
    fn applied(self, cell: u16, user: u16) -> u16 {
        let alone = (cell == 0) | (cell & MANY == user);
        cell | self.0 | if alone { user } else { MANY }
    }
}

#[inline(always)]
fn is_suspect(cell: u16) -> bool {
    cell & (MANY | Use::WRITE.0) == MANY | Use::WRITE.0
}

/// What the batches that have run did to shared memory.
pub struct Published {
    /// For each object: its region, the first of the region's bytes, and the log of its bytes per cell.
    objects: Vec<Option<(Region, usize, u32)>>,
    local_cells: usize,
    /// For each block of each written allocation: who read in the low half, and atomics in the high half.
    blocks: Vec<Vec<AtomicU64>>,
}

impl Published {
    pub fn new(plan: &Plan) -> Self {
        // Any size of cell is sound. One that neighbours share makes them suspects.
        let widths = plan.widths();
        let shift_of = |id: usize| {
            let usual = plan.objects[id].grain.trailing_zeros().min(2);
            widths[id].trailing_zeros().clamp(usual, MAX_SHIFT)
        };
        let mut shifts = vec![MAX_SHIFT; plan.allocation_sizes.len()];
        for (id, object) in plan.objects.iter().enumerate() {
            if let Home::Shared { allocation, start } = object.home {
                shifts[allocation] = shifts[allocation].min(shift_of(id)).min(start.trailing_zeros());
            }
        }
        let mut local_cells = 0;
        let objects = plan.objects.iter().enumerate().map(|(id, object)| match object.home {
            Home::Shared { allocation, start } if plan.is_contested(allocation) => {
                Some((Region::Allocation(allocation), start, shifts[allocation]))
            }
            Home::Local { .. } => {
                let (first, shift) = (local_cells, shift_of(id));
                local_cells += (object.size as usize).div_ceil(1 << shift);
                Some((Region::Local, first << shift, shift))
            }
            _ => None,
        });
        let objects = objects.collect();
        let atomic = |table: Vec<u64>| table.into_iter().map(AtomicU64::new).collect();
        let blocks =
            zeroed_tables(plan, |allocation| BLOCK << shifts[allocation]).into_iter().map(atomic).collect();
        Self { objects, local_cells, blocks }
    }
}

/// The cells of one worker's batch.
pub struct Screen<'a> {
    published: &'a Published,
    /// A row longer than the cells, so that a whole row can be read from any.
    local: Vec<u16>,
    /// The local cells that may not be zero.
    local_used: (usize, usize),
    /// For each page of each written allocation, its position in `pages` plus one, or zero.
    tables: Vec<Vec<u32>>,
    /// The first `used` belong to this batch. The others are blank.
    pages: Vec<Page>,
    used: usize,
    /// The positions of the pages that have cells to wipe.
    dirty: Vec<u32>,
}

struct Page {
    allocation: usize,
    number: usize,
    cells: [u16; PAGE],
    /// A bit for each block that has cells to wipe, and for each that has something to publish.
    dirty: u32,
    pending: u32,
    uses: [u64; PAGE / BLOCK],
}

impl<'a> Screen<'a> {
    pub fn new(published: &'a Published) -> Self {
        let tables =
            published.blocks.iter().map(|blocks| vec![0; blocks.len().div_ceil(PAGE / BLOCK)]).collect();
        let local = vec![0; published.local_cells + CHUNK];
        Self {
            published,
            local,
            local_used: (usize::MAX, 0),
            tables,
            pages: Vec::new(),
            used: 0,
            dirty: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn covers(&self, object: ObjectId) -> bool {
        matches!(self.published.objects.get(object.0 as usize), Some(Some(_)))
    }

    #[inline(always)]
    pub fn touch(&mut self, target: &Target, offsets: &Offsets, usage: Use, suspects: &mut BTreeSet<Region>) {
        let Some((region, start, shift)) = self.published.objects[target.id.0 as usize] else { return };
        let suspect = match region {
            Region::Local => {
                let (cells, mut used) = (&mut self.local[..], self.local_used);
                let suspect =
                    mark(&mut Local { cells, used: &mut used }, target, offsets, (start, shift), usage);
                self.local_used = used;
                suspect
            }
            Region::Allocation(allocation) => {
                mark(&mut Shared { screen: self, allocation }, target, offsets, (start, shift), usage)
            }
        };
        if suspect {
            suspects.insert(region);
        }
    }

    #[inline(always)]
    pub fn barrier(&mut self, spaces: Spaces) {
        if spaces.local {
            let (from, to) = std::mem::replace(&mut self.local_used, (usize::MAX, 0));
            self.local[from.min(to)..to].fill(0);
        }
        while spaces.global
            && let Some(position) = self.dirty.pop()
        {
            let page = &mut self.pages[position as usize];
            page.pending |= page.dirty;
            for block in Ones(std::mem::take(&mut page.dirty).into()) {
                let rows = page.cells.as_chunks_mut::<BLOCK>().0[block].as_chunks_mut::<CHUNK>().0;
                for (half, row) in rows.iter_mut().enumerate() {
                    let row = std::mem::take(row);
                    let reads = bits_of(
                        #[inline(always)]
                        |i| row[i] & (Use::READ.0 | Use::NARROW.0) != 0,
                    );
                    let atomics = bits_of(
                        #[inline(always)]
                        |i| row[i] & Use::ATOMIC.0 != 0,
                    );
                    page.uses[block] |= (u64::from(reads) | u64::from(atomics) << 32) << (half * CHUNK);
                }
            }
        }
    }

    /// Publishes what the batch did. If it is to go on later, it will then be taken for another batch.
    #[inline(always)]
    pub fn leave_batch(&mut self, has_ended: bool, suspects: &mut BTreeSet<Region>) {
        if !has_ended && self.local_used.1 > 0 {
            suspects.insert(Region::Local);
        }
        self.barrier(Spaces { local: true, global: true });
        for page in &mut self.pages[..std::mem::take(&mut self.used)] {
            self.tables[page.allocation][page.number] = 0;
            for block in Ones(std::mem::take(&mut page.pending).into()) {
                let mine = std::mem::take(&mut page.uses[block]);
                let theirs = self.published.blocks[page.allocation][page.number * (PAGE / BLOCK) + block]
                    .fetch_or(mine, Ordering::Relaxed);
                // One read where the other was atomic; a write is both.
                if mine & theirs.rotate_left(32) != 0 {
                    suspects.insert(Region::Allocation(page.allocation));
                }
            }
        }
    }

    #[inline(never)]
    fn add_page(&mut self, allocation: usize, number: usize) {
        if self.used == self.pages.len() {
            self.pages.push(Page {
                allocation,
                number,
                cells: [0; PAGE],
                dirty: 0,
                pending: 0,
                uses: [0; PAGE / BLOCK],
            });
        }
        (self.pages[self.used].allocation, self.pages[self.used].number) = (allocation, number);
        self.used += 1;
        self.tables[allocation][number] = self.used as u32;
    }
}

trait Cells {
    /// `count` cells from `first` on, at most a row, if they lie together. One always does.
    fn get(&mut self, first: usize, count: usize) -> Option<&mut [u16]>;
}

struct Local<'s> {
    cells: &'s mut [u16],
    used: &'s mut (usize, usize),
}

impl Cells for Local<'_> {
    #[inline(always)]
    fn get(&mut self, first: usize, count: usize) -> Option<&mut [u16]> {
        *self.used = (self.used.0.min(first), self.used.1.max(first + count));
        Some(&mut self.cells[first..first + count])
    }
}

struct Shared<'s, 'a> {
    screen: &'s mut Screen<'a>,
    allocation: usize,
}

impl Cells for Shared<'_, '_> {
    #[inline(always)]
    fn get(&mut self, first: usize, count: usize) -> Option<&mut [u16]> {
        let (screen, number, at) = (&mut *self.screen, first / PAGE, first % PAGE);
        if at + count > PAGE {
            return None;
        }
        if screen.tables[self.allocation][number] == 0 {
            screen.add_page(self.allocation, number);
        }
        let position = screen.tables[self.allocation][number] - 1;
        let page = &mut screen.pages[position as usize];
        if page.dirty == 0 {
            screen.dirty.push(position);
        }
        page.dirty |= 1 << (at / BLOCK) | 1 << ((at + count - 1) / BLOCK);
        Some(&mut page.cells[at..at + count])
    }
}

/// Applies an access to its cells, and returns whether any is now a suspect.
#[inline(always)]
fn mark(
    cells: &mut impl Cells,
    target: &Target,
    offsets: &Offsets,
    (start, shift): (usize, u32),
    usage: Use,
) -> bool {
    let (mut suspect, bytes) = (false, target.bytes);
    macro_rules! one {
        ($offset:expr, $user:expr) => {{
            let (first, user) = (start + $offset, $user);
            for cell in first >> shift..((first + bytes - 1) >> shift) + 1 {
                if let Some([cell]) = cells.get(cell, 1) {
                    *cell = usage.applied(*cell, user);
                    suspect |= is_suspect(*cell);
                }
            }
        }};
    }
    let user = |chunk: usize, bits: u16| {
        if bits.is_power_of_two() { (chunk * CHUNK) as u16 + bits.ilog2() as u16 + 1 } else { MANY }
    };
    let span = target.lanes.span();
    if let Spots::Same(offset) = target.spots {
        one!(
            offset,
            if span.len() == 1 { user(span.start, target.lanes.mask().chunks()[span.start]) } else { MANY }
        );
        return suspect;
    }
    let mut row_suspects = [0u16; CHUNK];
    for chunk in span {
        let (bits, row) = (target.lanes.mask().chunks()[chunk], offsets.starts[chunk] as usize);
        match target.spots {
            _ if bits == 0 => continue,
            Spots::Rows(0) => {
                one!(row, user(chunk, bits));
                continue;
            }
            // Each lane has a cell of its own, next to its neighbour's.
            Spots::Rows(stride)
                if bits == u16::MAX
                    && stride == 1 << shift
                    && bytes == 1 << shift
                    && (start + row) & (bytes - 1) == 0 =>
            {
                if let Some(row) =
                    cells.get((start + row) >> shift, CHUNK).and_then(|row| row.first_chunk_mut::<CHUNK>())
                {
                    let (old, first) = (*row, (chunk * CHUNK) as u16 + 1);
                    let new = chunk_of(
                        #[inline(always)]
                        |i| usage.applied(old[i], first + i as u16),
                    );
                    *row = new;
                    row_suspects = chunk_of(
                        #[inline(always)]
                        |i| row_suspects[i] | u16::from(is_suspect(new[i])),
                    );
                    continue;
                }
            }
            _ => {}
        }
        for lane in Ones(bits.into()).map(|i| chunk * CHUNK + i) {
            one!(target.offset(lane, offsets), lane as u16 + 1);
        }
    }
    suspect || row_suspects != [0; CHUNK]
}
