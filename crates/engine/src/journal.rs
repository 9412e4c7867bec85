//! Keeps each page as it was before its first write, so that a stretch of a run can be taken back.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering};

use crate::memory::{Memory, PAGE, zeroed_tables};
use crate::plan::Plan;

const UNSAVED: u8 = 0;
const SAVING: u8 = 1;
const SAVED: u8 = 2;

/// Pages are taken from the system, and given back, this many at a time: 1 MiB.
const SHELF: usize = 256;
/// Fresh memory costs a page fault, several times the copy. So up to 48 MiB wait here for the next launch.
static SPARE: Mutex<Vec<Shelf>> = Mutex::new(Vec::new());
const MAX_SPARE: usize = 48;

type Shelf = Vec<u8>;

/// Which pages have been saved, by any worker.
pub struct Journal {
    states: Vec<Vec<AtomicU8>>,
}

/// The pages that one worker has saved.
#[derive(Default)]
pub struct Saved {
    pages: Vec<SavedPage>,
    shelves: Vec<Shelf>,
    /// The pages on the shelves.
    used: usize,
}

struct SavedPage {
    allocation: usize,
    page: usize,
    bytes: Kept,
    plane: Kept,
}

#[derive(Clone, Copy)]
enum Kept {
    Filled(u8),
    Shelved(usize),
}

impl Journal {
    pub fn new(plan: &Plan) -> Self {
        let atomic = |table: Vec<u8>| table.into_iter().map(AtomicU8::new).collect();
        Self { states: zeroed_tables(plan, |_| PAGE).into_iter().map(atomic).collect() }
    }

    /// To be called before a write to the page.
    #[inline(always)]
    pub fn protect(&self, allocation: usize, page: usize, saved: &mut Saved, memory: &Memory) {
        if self.states[allocation][page].load(Ordering::Acquire) != SAVED {
            self.save(allocation, page, saved, memory);
        }
    }

    fn save(&self, allocation: usize, page: usize, saved: &mut Saved, memory: &Memory) {
        let (state, (start, len)) = (&self.states[allocation][page], memory.page(allocation, page));
        if state.compare_exchange(UNSAVED, SAVING, Ordering::Acquire, Ordering::Acquire).is_ok() {
            // SAFETY: the page lies in its allocation, and nobody writes to it before it is `SAVED`.
            let read = |start: *mut u8| unsafe { std::slice::from_raw_parts(start, len) };
            let bytes = saved.keep(read(start));
            let plane = memory
                .plane(allocation)
                .map_or(Kept::Filled(u8::MAX), |plane| saved.keep(read(plane.wrapping_add(page * PAGE))));
            saved.pages.push(SavedPage { allocation, page, bytes, plane });
            state.store(SAVED, Ordering::Release);
        }
        while state.load(Ordering::Acquire) != SAVED {
            std::thread::yield_now();
        }
    }

    /// Accepts what has been written.
    pub fn forget(&self, saved: &mut Saved) {
        saved.used = 0;
        for SavedPage { allocation, page, .. } in saved.pages.drain(..) {
            self.states[allocation][page].store(UNSAVED, Ordering::Relaxed);
        }
    }
}

impl Saved {
    pub fn pages(&self) -> usize {
        self.pages.len()
    }

    fn keep(&mut self, bytes: &[u8]) -> Kept {
        // Fresh output, and its definedness, are all zeros.
        if bytes.chunks(64).all(|line| line.iter().fold(0, |any, byte| any | byte) == 0) {
            return Kept::Filled(0);
        }
        if self.used == self.shelves.len() * SHELF {
            let spare = SPARE.try_lock().ok().and_then(|mut spare| spare.pop());
            self.shelves.push(spare.unwrap_or_else(|| vec![0; SHELF * PAGE]));
        }
        self.shelves[self.used / SHELF][self.used % SHELF * PAGE..][..bytes.len()].copy_from_slice(bytes);
        self.used += 1;
        Kept::Shelved(self.used - 1)
    }

    pub fn each_page(&self, mut visit: impl FnMut(usize, usize, Option<&[u8]>)) {
        for &SavedPage { allocation, page, bytes, .. } in &self.pages {
            let bytes = match bytes {
                Kept::Filled(_) => None,
                Kept::Shelved(at) => Some(&self.shelves[at / SHELF][at % SHELF * PAGE..][..PAGE]),
            };
            visit(allocation, page, bytes);
        }
    }

    /// Puts the pages back, as far as the kernel can have written them. No worker may be running.
    pub fn restore(&self, plan: &Plan, memory: &Memory) {
        for &SavedPage { allocation, page, bytes, plane } in &self.pages {
            let written = &plan.written[allocation];
            let (from, to) = (written.start.max(page * PAGE), written.end.min((page + 1) * PAGE));
            for (start, kept) in [(Some(memory.start(allocation)), bytes), (memory.plane(allocation), plane)]
            {
                // SAFETY: the written range lies in the allocation, and so in its plane.
                let Some(now) =
                    start.map(|start| unsafe { std::slice::from_raw_parts_mut(start.add(from), to - from) })
                else {
                    continue;
                };
                match kept {
                    Kept::Filled(byte) => now.fill(byte),
                    Kept::Shelved(at) => now.copy_from_slice(
                        &self.shelves[at / SHELF][at % SHELF * PAGE + from % PAGE..][..to - from],
                    ),
                }
            }
        }
    }
}

impl Drop for Saved {
    fn drop(&mut self) {
        // Never waiting for the lock keeps a forked child safe.
        if let Ok(mut spare) = SPARE.try_lock() {
            let room = MAX_SPARE - spare.len();
            spare.extend(self.shelves.drain(..).take(room));
        }
    }
}
