//! Decides whether the recorder may wait for a launch. It may unless the device could be waiting for the host:
//! for a user event, or for a callback that wants a lock that the launching thread holds. Nor may it while a
//! CUDA graph is being captured.
//!
//! Launches that are waited for take turns, so no other thread's kernel runs between a launch and its
//! snapshots.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard, PoisonError};

use warptape_relay::fork::PerProcess;

static HOLDS: AtomicUsize = AtomicUsize::new(0);
/// It guards the room for snapshots.
static TURN: PerProcess<Mutex<Vec<u8>>> = PerProcess::new();

thread_local! {
    /// This thread has the turn, or runs a callback that the one with the turn may be waiting for.
    static INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// While one exists, the device may be waiting for the host.
pub struct Hold(());

impl Hold {
    pub fn new() -> Self {
        HOLDS.fetch_add(1, SeqCst);
        Self(())
    }

    pub fn forever(self) {
        std::mem::forget(self);
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        HOLDS.fetch_sub(1, SeqCst);
    }
}

pub struct Turn(pub MutexGuard<'static, Vec<u8>>);

impl Turn {
    /// None if waiting could deadlock.
    pub fn take() -> Option<Self> {
        let is_free = || HOLDS.load(SeqCst) == 0;
        let guard = (is_free() && !INSIDE.get()).then(lock).filter(|_| is_free())?;
        INSIDE.set(true);
        Some(Self(guard))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        INSIDE.set(false);
    }
}

fn lock() -> MutexGuard<'static, Vec<u8>> {
    TURN.get_or_init(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns when the launch that has the turn now, if any, is done.
pub fn wait_for_launch() {
    if !INSIDE.get() {
        drop(lock());
    }
}

pub fn in_callback(callback: impl FnOnce()) {
    let before = INSIDE.replace(true);
    callback();
    INSIDE.set(before);
}
