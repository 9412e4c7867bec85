//! Records on their way to the file, in a ring of shared memory. Adding one takes no system call, and what has been
//! added outlives its process. Its reader is whoever holds the log's mutex.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::mutex::SharedMutex;

/// Positions count all the bytes that were ever added.
#[repr(C)]
pub struct Positions {
    pub adding: SharedMutex,
    added: AtomicU64,
    taken: AtomicU64,
}

pub struct Queue<'a> {
    positions: &'a Positions,
    ring: *mut u8,
    size: usize,
}

impl<'a> Queue<'a> {
    /// # Safety
    /// The ring lasts as long as the positions, and is used with them alone.
    pub unsafe fn new(positions: &'a Positions, ring: *mut u8, size: usize) -> Self {
        Self { positions, ring, size }
    }

    /// The positions of the records that wait.
    #[inline]
    pub fn waiting(&self) -> Range<u64> {
        self.positions.taken.load(Acquire)..self.positions.added.load(Acquire)
    }

    /// False if no more than `most` bytes may wait, or the ring is full.
    #[inline(always)]
    pub fn add(&self, record: &[u8], most: u64) -> bool {
        let Ok(_held) = self.positions.adding.lock() else { return false };
        let Range { start, end } = self.waiting();
        let new_end = end + record.len() as u64;
        if new_end - start > most.min(self.size as u64) {
            return false;
        }
        let [first, second] = self.pieces(end..new_end);
        // SAFETY: the pieces lie in the ring and have the record's length. Nothing waits in them, and we hold the mutex.
        unsafe {
            self.ring.add(first.start).copy_from_nonoverlapping(record.as_ptr(), first.len());
            self.ring.copy_from_nonoverlapping(record[first.len()..].as_ptr(), second.len());
        }
        self.positions.added.store(new_end, Release);
        true
    }

    /// # Safety
    /// The range is from [`Self::waiting`], and is not released while the bytes are in use.
    pub unsafe fn bytes(&self, range: Range<u64>) -> [&'a [u8]; 2] {
        // SAFETY: the pieces lie in the ring, and nothing is added over what waits.
        self.pieces(range).map(|it| unsafe { std::slice::from_raw_parts(self.ring.add(it.start), it.len()) })
    }

    /// Makes room of all before `position`.
    pub fn release(&self, position: u64) {
        debug_assert!(position <= self.positions.added.load(Relaxed));
        self.positions.taken.fetch_max(position, Release);
    }

    #[inline]
    fn pieces(&self, range: Range<u64>) -> [Range<usize>; 2] {
        let start = range.start.checked_rem(self.size as u64).unwrap_or(0) as usize;
        let end = start + ((range.end - range.start) as usize).min(self.size);
        [start..end.min(self.size), 0..end.saturating_sub(self.size)]
    }
}
