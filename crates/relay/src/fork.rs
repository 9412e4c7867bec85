//! State that survives `fork`. A child has only the forking thread, so it must neither find a lock held by
//! another nor wait for a thread of ours.

use std::any::Any;
use std::cell::RefCell;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

/// The number of forks between the first process and this one.
static GENERATION: AtomicU64 = AtomicU64::new(0);
/// Every `ForkLock` that has been used.
static LOCKS: Mutex<Vec<&'static dyn Freeze>> = Mutex::new(Vec::new());

thread_local! {
    /// The guards that the forking thread holds across the fork.
    static FROZEN: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// Differs between a process and each of its ancestors.
#[inline]
pub fn generation() -> u64 {
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(|| {
        // SAFETY: the handlers stay loaded, because the libraries are linked with `nodelete`.
        unsafe { libc::pthread_atfork(Some(freeze), Some(thaw), Some(thaw_child)) };
    });
    GENERATION.load(Ordering::Relaxed)
}

#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn freeze() {
    let locks = lock(&LOCKS);
    let mut guards: Vec<_> = locks.iter().map(|lock| lock.freeze()).collect();
    guards.push(Box::new(locks));
    // A thread that forks while it exits has lost its thread-locals, and goes unprotected.
    let _ = FROZEN.try_with(|frozen| frozen.replace(guards));
}

extern "C" fn thaw() {
    let _ = FROZEN.try_with(RefCell::take);
}

extern "C" fn thaw_child() {
    GENERATION.fetch_add(1, Ordering::Relaxed);
    thaw();
}

trait Freeze: Sync {
    fn freeze(&'static self) -> Box<dyn Any>;
}

/// A mutex that `fork` waits for, so that the child finds it open and its contents whole. Hold it briefly,
/// and never take one while holding another.
pub struct ForkLock<T> {
    mutex: Mutex<T>,
    listed: Once,
}

impl<T: Send> ForkLock<T> {
    pub const fn new(value: T) -> Self {
        Self { mutex: Mutex::new(value), listed: Once::new() }
    }

    #[inline]
    pub fn lock(&'static self) -> MutexGuard<'static, T> {
        self.listed.call_once(|| {
            generation();
            lock(&LOCKS).push(self);
        });
        lock(&self.mutex)
    }
}

impl<T: Send> Freeze for ForkLock<T> {
    fn freeze(&'static self) -> Box<dyn Any> {
        Box::new(lock(&self.mutex))
    }
}

/// A value that each process makes for itself on first use. A child never touches or drops its parent's,
/// whose threads are gone.
pub struct PerProcess<T> {
    current: AtomicPtr<(u64, T)>,
    making: ForkLock<()>,
}

impl<T: Send + Sync> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Send + Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self { current: AtomicPtr::new(std::ptr::null_mut()), making: ForkLock::new(()) }
    }

    pub fn get_or_init(&'static self, make: impl FnOnce() -> T) -> &'static T {
        let generation = generation();
        let current = || {
            // SAFETY: the pointer is null or was leaked below.
            let current = unsafe { self.current.load(Ordering::Acquire).as_ref() };
            current.filter(|made| made.0 == generation).map(|made| &made.1)
        };
        current().unwrap_or_else(|| {
            let _making = self.making.lock();
            current().unwrap_or_else(|| {
                let made: &(u64, T) = Box::leak(Box::new((generation, make())));
                self.current.store(std::ptr::from_ref(made).cast_mut(), Ordering::Release);
                &made.1
            })
        })
    }
}
