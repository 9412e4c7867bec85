//! Follows long launches from a thread of its own: passes their progress on, and lets Ctrl-C stop them.
//!
//! A program that is in no long launch has its own signal handlers, untouched. During one, SIGINT and SIGTERM
//! are held back until the launch has stopped and said where it was, and are then sent again. A signal that
//! the program ignores or blocks stays so.

use std::ffi::c_int;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};
use std::sync::{Condvar, MutexGuard};
use std::time::Duration;
use std::{mem, ptr, thread};

use crate::counters::Counters;
use crate::fork::{self, ForkLock};

/// A launch is long once it has been seen at two ticks.
const TICK: Duration = Duration::from_millis(25);
/// A launch that has not stopped after this many ticks no longer holds the signal back.
const PATIENCE: u32 = 120;
const SIGNALS: [c_int; 2] = [libc::SIGINT, libc::SIGTERM];

/// A launch that is about to run.
pub struct Running<'a> {
    pub kernel: &'a str,
    pub launch: u64,
    pub groups: u64,
    pub groups_done: &'a AtomicU64,
    pub interrupt: &'a AtomicBool,
}

struct Entry {
    /// Not truly static: [`Registration`] removes the entry before the borrow ends.
    launch: &'static Running<'static>,
    ticks: u32,
}

struct State {
    /// The fork generation that has a watching thread; a forked child has none.
    watched: Option<u64>,
    asleep: bool,
    launched_since_tick: bool,
    entries: Vec<Entry>,
    /// The program's own handlers, while ours stand in for them.
    displaced: Vec<(c_int, libc::sigaction)>,
    ticks_held: u32,
}

static STATE: ForkLock<State> = ForkLock::new(State {
    watched: None,
    asleep: false,
    launched_since_tick: false,
    entries: Vec::new(),
    displaced: Vec::new(),
    ticks_held: 0,
});
static WAKE: Condvar = Condvar::new();
static HELD_SIGNAL: AtomicI32 = AtomicI32::new(0);
static HOLDING_PROCESS: AtomicI32 = AtomicI32::new(0);

pub fn watch<T>(counters: &'static Counters, launch: Running, run: impl FnOnce() -> T) -> T {
    // SAFETY: only the lifetimes change. The reference is used under the lock alone, and `_registration`
    // takes it out of the list before this function returns or unwinds.
    let launch = unsafe { mem::transmute::<&Running, &'static Running<'static>>(&launch) };
    let _registration = Registration::new(counters, launch);
    run()
}

struct Registration {
    counters: &'static Counters,
    launch: *const Running<'static>,
}

impl Registration {
    fn new(counters: &'static Counters, launch: &'static Running<'static>) -> Self {
        let mut state = STATE.lock();
        if state.watched != Some(fork::generation()) {
            state.watched = Some(fork::generation());
            state.entries.clear();
            spawn_without_signals(move || keep_watch(counters));
        }
        state.entries.push(Entry { launch, ticks: 0 });
        state.launched_since_tick = true;
        if mem::take(&mut state.asleep) {
            WAKE.notify_one();
        }
        Self { counters, launch }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut state = STATE.lock();
        if let Some(at) = state.entries.iter().position(|entry| ptr::eq(entry.launch, self.launch))
            && state.entries.remove(at).is_long()
        {
            self.counters.clear_progress();
        }
        if !state.entries.iter().any(Entry::is_long) {
            release_signals(state);
        }
    }
}

impl Entry {
    fn is_long(&self) -> bool {
        self.ticks >= 2
    }
}

fn keep_watch(counters: &Counters) {
    loop {
        thread::sleep(TICK);
        let mut state = STATE.lock();
        if !mem::take(&mut state.launched_since_tick) && state.entries.is_empty() {
            state.asleep = true;
            drop(WAKE.wait_while(state, |state| state.asleep));
            continue;
        }
        state.entries.iter_mut().for_each(|entry| entry.ticks = entry.ticks.saturating_add(1));
        let Some(launch) = state.entries.iter().find(|entry| entry.is_long()).map(|entry| entry.launch)
        else {
            continue;
        };
        if state.displaced.is_empty() {
            state.displaced = SIGNALS.into_iter().filter_map(displace).collect();
        }
        counters.set_progress(launch.kernel, launch.launch, launch.groups_done.load(Relaxed), launch.groups);
        if HELD_SIGNAL.load(SeqCst) != 0 {
            state.entries.iter().for_each(|entry| entry.launch.interrupt.store(true, SeqCst));
            state.ticks_held += 1;
            if state.ticks_held > PATIENCE {
                release_signals(state);
            }
        }
    }
}

extern "C" fn hold(signal: c_int) {
    // SAFETY: these calls are async-signal-safe, and take no pointers.
    unsafe {
        if libc::getpid() == HOLDING_PROCESS.load(SeqCst) {
            HELD_SIGNAL.store(signal, SeqCst);
        } else {
            // A child that was forked during the launch has nobody to release the signal.
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}

fn hold_address() -> libc::sighandler_t {
    hold as extern "C" fn(c_int) as libc::sighandler_t
}

/// Sets a signal's action if one is given, and returns the one before.
fn exchange(signal: c_int, action: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: zeros are a valid `sigaction`, and both pointers are valid or null.
    unsafe {
        let mut before = mem::zeroed();
        libc::sigaction(signal, action.map_or(ptr::null(), ptr::from_ref), &mut before);
        before
    }
}

fn displace(signal: c_int) -> Option<(c_int, libc::sigaction)> {
    let mut action = exchange(signal, None);
    if action.sa_sigaction == libc::SIG_IGN {
        return None;
    }
    HOLDING_PROCESS.store(std::process::id() as i32, SeqCst);
    (action.sa_sigaction, action.sa_flags) = (hold_address(), libc::SA_RESTART);
    Some((signal, exchange(signal, Some(&action))))
}

fn release_signals(mut state: MutexGuard<State>) {
    for (signal, own) in state.displaced.drain(..) {
        // Another thread of the program may have set a new handler meanwhile.
        if exchange(signal, None).sa_sigaction == hold_address() {
            exchange(signal, Some(&own));
        }
    }
    state.ticks_held = 0;
    // The program's handler may run on this thread, and launch again or exit.
    drop(state);
    let signal = HELD_SIGNAL.swap(0, SeqCst);
    if signal != 0 {
        // SAFETY: these calls take no pointers.
        unsafe { libc::kill(libc::getpid(), signal) };
    }
}

/// The program's signals must go to the program's threads.
fn spawn_without_signals(work: impl FnOnce() + Send + 'static) {
    // SAFETY: zeros are a valid `sigset_t`, and the pointers are to locals.
    unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        // Without the thread, launches run all the same.
        drop(thread::Builder::new().name("warptape-watch".into()).spawn(work));
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
    }
}
