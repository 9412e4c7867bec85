//! The recorder's short locks. They know when their own thread comes back in, as it does when a signal handler
//! calls `exit` and a destructor releases an object. All lie behind one gate, so they can be taken in any order,
//! and a forked child finds them open.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use warptape_relay::fork::ForkLock;

static GATE: ForkLock<()> = ForkLock::new(());

thread_local! {
    static HELD: Cell<u32> = const { Cell::new(0) };
}

/// Whether this thread holds any [`Lock`]. If so, a call must go by unrecorded.
pub fn held() -> bool {
    HELD.get() > 0
}

#[derive(Default)]
pub struct Lock<T>(Mutex<T>);

pub struct Locked<'a, T> {
    guard: MutexGuard<'a, T>,
    /// The outermost lock holds the gate.
    _gate: Option<MutexGuard<'static, ()>>,
    _count: Count,
}

struct Count;

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    #[inline(always)]
    pub fn lock(&self) -> Locked<'_, T> {
        let gate = (HELD.replace(HELD.get() + 1) == 0).then(|| GATE.lock());
        Locked { guard: self.0.lock().unwrap_or_else(PoisonError::into_inner), _gate: gate, _count: Count }
    }
}

impl Drop for Count {
    #[inline]
    fn drop(&mut self) {
        HELD.set(HELD.get() - 1);
    }
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}
