//! Ends the process when it has too much memory, or a case has taken too long.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::{Write, stderr};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

/// Above what the engine allows one group, and far below what a claimed size could ask for.
const MAX_BYTES: usize = 3 << 30;
/// A case takes milliseconds. This leaves room for a busy machine and a build without optimisation.
const MAX_TIME: Duration = Duration::from_secs(60);

static LIVE: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static SEED: Cell<u64> = const { Cell::new(0) };
}

struct Capped;

#[global_allocator]
static ALLOCATOR: Capped = Capped;

fn claim(bytes: usize) {
    if LIVE.fetch_add(bytes, Relaxed).saturating_add(bytes) > MAX_BYTES {
        _ = writeln!(stderr(), "seed {} passed the cap on memory, asking for {bytes} bytes", SEED.get());
        std::process::abort();
    }
}

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        claim(layout.size());
        // SAFETY: the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        claim(layout.size());
        // SAFETY: the same contract.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

pub struct Watch(Sender<u64>);

impl Watch {
    pub fn start(name: &str) -> Self {
        let ((sender, seeds), name, mut seed) = (channel(), name.to_owned(), 0);
        std::thread::spawn(move || {
            loop {
                match seeds.recv_timeout(MAX_TIME) {
                    Ok(next) => seed = next,
                    Err(RecvTimeoutError::Disconnected) => return,
                    Err(RecvTimeoutError::Timeout) => {
                        _ = writeln!(stderr(), "{name}: seed {seed} passed the cap on time");
                        std::process::abort();
                    }
                }
            }
        });
        Self(sender)
    }

    pub fn begin(&self, seed: u64) {
        SEED.set(seed);
        _ = self.0.send(seed);
    }
}
