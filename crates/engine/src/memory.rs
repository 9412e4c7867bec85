//! The launch's allocations, as the workers share them.

use std::marker::PhantomData;
use std::sync::OnceLock;

use warptape_launch::{Allocation, Definedness};

use crate::plan::{Plan, Undefined};

/// The unit in which the journal saves memory and footprints are kept.
pub const PAGE: usize = 4096;

/// Workers read and write these bytes through raw pointers, without locks. Where two touch the same bytes
/// and one writes, what they read is never trusted as an address without a test of its bounds, and all that
/// they did is taken back.
pub struct Memory<'a> {
    allocations: Vec<Raw>,
    borrowed: PhantomData<&'a mut [u8]>,
}

struct Raw {
    start: *mut u8,
    len: usize,
    defined: *mut Definedness,
    /// The bits of `defined`, once it has any.
    plane: OnceLock<*mut u8>,
}

// SAFETY: see above.
unsafe impl Sync for Memory<'_> {}

impl<'a> Memory<'a> {
    pub fn new(plan: &Plan, memory: &'a mut [Allocation]) -> Self {
        let raw = |held: &mut Allocation| {
            let (len, plane) = (held.bytes.len(), OnceLock::new());
            assert!(held.defined.len() == len, "an allocation and its definedness have one length");
            if plan.setup.undefined == Undefined::Track && held.defined.bits().is_some() {
                plane.get_or_init(|| held.defined.bits_mut().as_mut_ptr());
            }
            Raw { start: held.bytes.as_mut_ptr(), len, defined: &raw mut *held.defined, plane }
        };
        let allocations: Vec<_> = memory.iter_mut().map(raw).collect();
        let sizes = allocations.iter().map(|allocation| &allocation.len);
        assert!(sizes.eq(&plan.allocation_sizes), "a run is advanced with the memory that it was made for");
        Self { allocations, borrowed: PhantomData }
    }

    #[inline(always)]
    pub fn start(&self, allocation: usize) -> *mut u8 {
        self.allocations[allocation].start
    }

    /// The allocation's definedness, unless all is defined or nobody asks.
    #[inline(always)]
    pub fn plane(&self, allocation: usize) -> Option<*mut u8> {
        self.allocations[allocation].plane.get().copied()
    }

    pub fn make_plane(&self, allocation: usize) {
        let raw = &self.allocations[allocation];
        // SAFETY: the definedness is borrowed for as long as `self` lives, and only this one call uses it.
        raw.plane.get_or_init(|| unsafe { (*raw.defined).bits_mut().as_mut_ptr() });
    }

    /// The start and the length of a page, the last of which may be short.
    pub fn page(&self, allocation: usize, page: usize) -> (*mut u8, usize) {
        let Raw { start, len, .. } = self.allocations[allocation];
        assert!(page * PAGE < len);
        (start.wrapping_add(page * PAGE), PAGE.min(len - page * PAGE))
    }
}

/// For each allocation that the kernel may write, a zero for each `unit` bytes. Fresh zeros cost nothing
/// until they are touched, so a small launch on a large buffer stays cheap.
pub fn zeroed_tables<T: Clone + Default>(plan: &Plan, unit: impl Fn(usize) -> usize) -> Vec<Vec<T>> {
    let units = |allocation| {
        if plan.is_written(allocation) {
            plan.allocation_sizes[allocation].div_ceil(unit(allocation))
        } else {
            0
        }
    };
    (0..plan.written.len()).map(|allocation| vec![T::default(); units(allocation)]).collect()
}

/// Cuts a range of bytes at the edges of pages: each page, and the range within it.
#[inline(always)]
pub fn each_page(mut start: usize, end: usize, mut visit: impl FnMut(usize, usize, usize)) {
    while start < end {
        let (page, from) = (start / PAGE, start % PAGE);
        let to = PAGE.min(end - page * PAGE);
        visit(page, from, to);
        start += to - from;
    }
}

/// A bit for each byte of a page.
#[derive(Clone, Copy)]
pub struct PageBits(pub [u64; PAGE / 64]);

impl PageBits {
    pub const NONE: Self = Self([0; PAGE / 64]);

    /// Sets a range that is not empty.
    #[inline(always)]
    pub fn set(&mut self, from: usize, to: usize) {
        let (first, last) = (from / 64, (to - 1) / 64);
        let (head, tail) = (u64::MAX << (from % 64), u64::MAX >> (63 - (to - 1) % 64));
        if first == last {
            self.0[first] |= head & tail;
        } else {
            self.0[first] |= head;
            self.0[last] |= tail;
            let between = &mut self.0[first + 1..last];
            if between.len() >= 8 {
                return between.fill(u64::MAX);
            }
            // A short `memset` is a masked store, which stalls the loads of its neighbours.
            for word in between {
                crate::isa::keep_loop_scalar();
                *word = u64::MAX;
            }
        }
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |any, (a, b)| any | a & b) != 0
    }

    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a |= b);
    }
}
