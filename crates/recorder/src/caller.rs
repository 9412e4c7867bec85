//! The calling process and thread, without a system call each time. In a sandbox those take microseconds.

use std::cell::Cell;

use warptape_relay::fork;

#[derive(Clone, Copy)]
pub struct Caller {
    pub process: u32,
    pub thread: u32,
}

#[inline]
pub fn caller() -> Caller {
    thread_local!(static KNOWN: Cell<Option<(u64, Caller)>> = const { Cell::new(None) });
    let generation = fork::generation();
    KNOWN.get().filter(|known| known.0 == generation).map(|known| known.1).unwrap_or_else(|| {
        // SAFETY: the call takes no arguments.
        let caller = Caller { process: std::process::id(), thread: unsafe { libc::gettid() } as u32 };
        KNOWN.set(Some((generation, caller)));
        caller
    })
}
