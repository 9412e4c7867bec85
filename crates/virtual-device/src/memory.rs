//! A device's memory: bytes, and which of their bits have a value.
//!
//! The bytes are ordinary host memory that the program may point into (a mapping, or an array of its own),
//! so two stores can overlap. They are touched through raw pointers, and become a slice only for the length
//! of a launch.

use std::alloc::{self, Layout};
use std::cell::UnsafeCell;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use warptape_launch::{Allocation, Definedness, Held};

/// Of every store that we allocate, in bytes: the size of the widest vector, `long16`.
pub const ALIGNMENT: usize = 128;
/// From this size on, a store is mapped from the system, which zeroes each page when it is first touched.
const MAPPED_FROM: usize = 128 << 10;

/// The right to touch stores. Each API has one at a time, so commands never run side by side.
pub struct Turn(());

impl Turn {
    /// # Safety
    /// No other `Turn` may be alive that is used with the same stores.
    pub unsafe fn new() -> Self {
        Self(())
    }
}

pub struct Store {
    start: NonNull<u8>,
    len: usize,
    /// None for the program's own memory. It can write there unseen, so all of that counts as defined.
    shadow: Option<UnsafeCell<Shadow>>,
}

struct Shadow {
    bits: Definedness,
    /// Bytes that the host has defined since the last look for a wholly defined store.
    defined_since: usize,
}

// SAFETY: the bytes and the shadow are reached only with the `Turn`.
unsafe impl Send for Store {}
// SAFETY: as above.
unsafe impl Sync for Store {}

impl Store {
    /// `len` zero bytes, or nothing if the system has no room. `len` is not 0.
    pub fn zeroed(len: usize, defined: bool) -> Option<Self> {
        assert!(len > 0);
        let start = if len >= MAPPED_FROM {
            if !defined {
                // Failing to allocate the shadow would abort the program, so see that there is room for both.
                std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(len.checked_mul(2)?).ok()?;
            }
            let (access, kind) =
                (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
            // SAFETY: a new anonymous mapping disturbs nothing.
            let start = unsafe { libc::mmap(ptr::null_mut(), len, access, kind, -1, 0) };
            NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)?
        } else {
            // SAFETY: the size is not 0.
            NonNull::new(unsafe { alloc::alloc_zeroed(Layout::from_size_align(len, ALIGNMENT).ok()?) })?
        };
        let bits = if defined { Definedness::defined(len) } else { Definedness::undefined(len) };
        Some(Self { start, len, shadow: Some(UnsafeCell::new(Shadow { bits, defined_since: 0 })) })
    }

    pub fn copy_of(bytes: &[u8]) -> Option<Self> {
        let store = Self::zeroed(bytes.len(), true)?;
        store.expect_dense();
        // SAFETY: the store is new, and as long as `bytes`.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), store.start.as_ptr(), bytes.len()) };
        Some(store)
    }

    /// The program's own memory.
    ///
    /// # Safety
    /// It must stay valid while commands use the store.
    pub unsafe fn borrowed(start: NonNull<u8>, len: usize) -> Self {
        Self { start, len, shadow: None }
    }

    /// Asks for huge pages, which save most of the page faults and cost nothing where every byte is written.
    fn expect_dense(&self) {
        if self.shadow.is_some() && self.len >= 4 << 20 {
            // SAFETY: the range is our own mapping, and this advice changes no contents.
            unsafe { libc::madvise(self.start.as_ptr().cast(), self.len, libc::MADV_HUGEPAGE) };
        }
    }

    /// The address of `range`, which must lie within the store.
    pub fn pointer(&self, range: &Range<usize>) -> *mut u8 {
        assert!(range.start <= range.end && range.end <= self.len, "a range outside its buffer");
        self.start.as_ptr().wrapping_add(range.start)
    }

    pub fn bytes<'a>(&'a self, _turn: &'a mut Turn) -> &'a [u8] {
        // SAFETY: the only turn is borrowed for as long as the result.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }

    fn shadow<'a>(&'a self, _turn: &'a mut Turn) -> Option<&'a mut Shadow> {
        // SAFETY: the only turn is borrowed for as long as the result.
        self.shadow.as_ref().map(|shadow| unsafe { &mut *shadow.get() })
    }

    pub fn define(&self, turn: &mut Turn, range: Range<usize>) {
        let Some(shadow) = self.shadow(turn) else { return };
        shadow.defined_since += range.len();
        shadow.bits.define(range);
        // A store that is uploaded in pieces sheds its shadow too, at one scan for each store's worth.
        if shadow.defined_since >= self.len {
            shadow.defined_since = 0;
            shadow.bits.compact();
        }
    }

    pub fn undefine(&self, turn: &mut Turn, range: Range<usize>) {
        if let Some(shadow) = self.shadow(turn) {
            shadow.bits.undefine(range);
        }
    }

    /// # Safety
    /// `to` must be valid for writing `range.len()` bytes.
    pub unsafe fn read(&self, _turn: &mut Turn, range: Range<usize>, to: *mut u8) {
        // SAFETY: `pointer` checks our side. The sides may overlap, since `to` may point into a store.
        unsafe { ptr::copy(self.pointer(&range), to, range.len()) }
    }

    /// # Safety
    /// `from` must be valid for reading `range.len()` bytes.
    pub unsafe fn write(&self, turn: &mut Turn, range: Range<usize>, from: *const u8) {
        if range.len() == self.len {
            self.expect_dense();
        }
        // SAFETY: as in `read`.
        unsafe { ptr::copy(from, self.pointer(&range), range.len()) };
        self.define(turn, range);
    }

    /// Repeats `pattern` over `range`, whose length is a multiple of the pattern's.
    pub fn fill(&self, turn: &mut Turn, range: Range<usize>, pattern: &[u8]) {
        // SAFETY: `pointer` checks the range, and the turn keeps other commands away.
        let bytes = unsafe { std::slice::from_raw_parts_mut(self.pointer(&range), range.len()) };
        let block = pattern.repeat(bytes.len().min(4096).div_ceil(pattern.len()).max(1));
        for chunk in bytes.chunks_mut(block.len()) {
            chunk.copy_from_slice(&block[..chunk.len()]);
        }
        self.define(turn, range);
    }

    /// Copies `range` to `at` in `to`, with its definedness.
    pub fn copy(&self, turn: &mut Turn, range: Range<usize>, to: &Self, at: usize) {
        // In pieces, so that the definedness on its way stays small.
        const PIECE: usize = 1 << 20;
        let target = at..at + range.len();
        // SAFETY: `pointer` checks both ranges.
        unsafe { ptr::copy(self.pointer(&range), to.pointer(&target), range.len()) };
        if self.shadow(turn).is_none_or(|shadow| shadow.bits.bits().is_none()) {
            return to.define(turn, target);
        }
        for start in range.clone().step_by(PIECE) {
            let (end, at) = (range.end.min(start + PIECE), at + (start - range.start));
            let part = self.shadow(turn).map(|shadow| shadow.bits.slice(start..end));
            match (part.filter(|part| part.bits().is_some()), to.shadow(turn)) {
                (Some(part), Some(shadow)) => shadow.bits.paste(at, &part),
                _ => to.define(turn, at..at + (end - start)),
            }
        }
    }

    fn addresses(&self) -> Range<usize> {
        self.start.addr().get()..self.start.addr().get() + self.len
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if self.shadow.is_none() {
            return;
        }
        // SAFETY: this undoes what `zeroed` did for this size.
        unsafe {
            if self.len >= MAPPED_FROM {
                libc::munmap(self.start.as_ptr().cast(), self.len);
            } else {
                alloc::dealloc(self.start.as_ptr(), Layout::from_size_align_unchecked(self.len, ALIGNMENT));
            }
        }
    }
}

/// Where a store's first byte lies among a launch's allocations.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Place {
    pub allocation: usize,
    pub offset: usize,
}

/// Lends stores to a launch without copying them, and gives the place of each. Stores that overlap share an
/// allocation. Allocations come in the order of their first stores, so that no host address reaches a result.
pub fn lend<'a>(_turn: &'a mut Turn, stores: &[&'a Arc<Store>]) -> (Vec<Allocation<'a>>, Vec<Place>) {
    let mut by_address: Vec<usize> = (0..stores.len()).collect();
    by_address.sort_unstable_by_key(|&index| stores[index].start);
    let overlap = {
        let mut end = 0;
        move |index: usize| {
            let addresses = stores[index].addresses();
            let joins = addresses.start < end;
            end = end.max(addresses.end);
            joins
        }
    };
    let joins: Vec<bool> = by_address.iter().copied().map(overlap).collect();
    let mut groups: Vec<&[usize]> = Vec::new();
    let mut start = 0;
    for run in joins.chunk_by(|_, &joins| joins) {
        groups.push(&by_address[start..start + run.len()]);
        start += run.len();
    }
    groups.sort_unstable_by_key(|group| group.iter().min().copied());

    let mut places = vec![Place::default(); stores.len()];
    let allocations = groups.iter().enumerate().map(|(allocation, group)| {
        let first = stores[group[0]];
        let (start, mut len) = (first.addresses().start, 0);
        for &index in *group {
            let addresses = stores[index].addresses();
            places[index] = Place { allocation, offset: addresses.start - start };
            len = len.max(addresses.end - start);
        }
        let alone = group.iter().all(|&index| Arc::ptr_eq(stores[index], first));
        let defined = match &first.shadow {
            // SAFETY: the turn is borrowed for 'a, and a store is in one group only.
            Some(shadow) if alone => Held::Borrowed(unsafe { &mut (*shadow.get()).bits }),
            // The program reaches these bytes through a pointer of its own, so they count as defined.
            _ => {
                for store in group.iter().map(|&index| stores[index]) {
                    if let Some(shadow) = &store.shadow {
                        // SAFETY: as above.
                        unsafe { (*shadow.get()).bits = Definedness::defined(store.len) };
                    }
                }
                Held::Owned(Box::new(Definedness::defined(len)))
            }
        };
        // SAFETY: the group's stores cover the range without a gap, and no two groups overlap.
        let bytes = unsafe { std::slice::from_raw_parts_mut(first.start.as_ptr(), len) };
        Allocation { address: None, bytes: Held::Borrowed(bytes), defined }
    });
    (allocations.collect(), places)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turn() -> Turn {
        // SAFETY: each test's stores are its own, so that its turn is the only one for them.
        unsafe { Turn::new() }
    }

    fn defined_bytes(store: &Store, turn: &mut Turn) -> Vec<bool> {
        match store.shadow(turn).unwrap().bits.bits() {
            Some(bits) => bits.iter().map(|&bits| bits == u8::MAX).collect(),
            None => vec![true; store.len],
        }
    }

    #[test]
    fn transfers_agree_with_a_byte_by_byte_model() {
        const LEN: usize = 96;
        let (mut rng, turn) = (fastrand::Rng::with_seed(1), &mut turn());
        for _ in 0..200 {
            let stores = [(); 2].map(|()| Store::zeroed(LEN, false).unwrap());
            let mut models = [[(0u8, false); LEN]; 2];
            for _ in 0..12 {
                let (to, len) = (rng.usize(..2), rng.usize(..=LEN / 2) * 2);
                let (at, from) = (rng.usize(..=LEN - len), rng.usize(..=LEN - len));
                let data: Vec<u8> = (0..LEN).map(|_| rng.u8(..)).collect();
                let written: Vec<(u8, bool)> = match rng.u8(..3) {
                    0 => {
                        // SAFETY: `data` is as long as a store.
                        unsafe { stores[to].write(turn, at..at + len, data.as_ptr()) };
                        data[..len].iter().map(|&byte| (byte, true)).collect()
                    }
                    1 => {
                        stores[to].fill(turn, at..at + len, &data[..2]);
                        (0..len).map(|i| (data[i % 2], true)).collect()
                    }
                    _ => {
                        stores[1 - to].copy(turn, from..from + len, &stores[to], at);
                        models[1 - to][from..from + len].to_vec()
                    }
                };
                models[to][at..at + len].copy_from_slice(&written);
                let mut bytes = [0; LEN];
                // SAFETY: `bytes` is as long as a store.
                unsafe { stores[to].read(turn, 0..LEN, bytes.as_mut_ptr()) };
                let got: Vec<_> = bytes.into_iter().zip(defined_bytes(&stores[to], turn)).collect();
                assert_eq!(got, models[to]);
            }
        }
    }

    #[test]
    fn a_store_that_is_written_in_pieces_sheds_its_shadow() {
        let (store, turn) = (Store::zeroed(64, false).unwrap(), &mut turn());
        for start in (0..64).step_by(16) {
            assert!(store.shadow(turn).unwrap().bits.bits().is_some());
            store.fill(turn, start..start + 16, &[7]);
        }
        assert!(store.shadow(turn).unwrap().bits.bits().is_none());
    }

    #[test]
    fn overlapping_stores_share_an_allocation_in_argument_order() {
        let mut array = [0u8; 100];
        let start = NonNull::from(&mut array).cast::<u8>();
        // SAFETY: every part lies within `array`, which outlives them.
        let part = |at, len| Arc::new(unsafe { Store::borrowed(start.add(at), len) });
        let own = Arc::new(Store::zeroed(8, false).unwrap());
        let (high, long, inner, chained) = (part(60, 40), part(0, 50), part(10, 10), part(40, 20));
        let turn = &mut turn();
        let (allocations, places) = lend(turn, &[&high, &own, &chained, &inner, &long, &own]);
        let places: Vec<_> = places.iter().map(|place| (place.allocation, place.offset)).collect();
        assert_eq!(places, [(0, 0), (1, 0), (2, 40), (2, 10), (2, 0), (1, 0)]);
        let shapes: Vec<_> =
            allocations.iter().map(|a| (a.bytes.len(), a.defined.bits().is_some())).collect();
        assert_eq!(shapes, [(40, false), (8, true), (60, false)]);
    }
}
