//! Catches the host touching pinned or managed memory before it has waited for the command that uses it.
//!
//! The command has in fact run, so its pages are protected until the program synchronises with it. A fault
//! there is listed as a call for the `api` check, the pages are opened, and the program goes on. Only pages
//! that the command covers whole are protected, so a correct program never faults, nor fails in a system
//! call.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::Mutex;

use warptape_calls::{BufferId, Call, Op, Record, Status};

use super::space::{Allocation, Kind};
use crate::host::{self, lock};

/// A set of guards, with a bit for each slot. Further commands go unwatched.
pub type Guards = u64;

const HANDLER_STACK: usize = 1 << 20;

static WATCH: Mutex<Watch> =
    Mutex::new(Watch { slots: [const { None }; _], watched: Vec::new(), opened: 0, previous: None });

struct Watch {
    slots: [Option<Guard>; Guards::BITS as usize],
    /// The live allocations that have had a guard. Another thread may have lifted it since a fault.
    watched: Vec<Range<u64>>,
    /// Those that are lifted for the call under way.
    opened: Guards,
    previous: Option<libc::sigaction>,
}

struct Guard {
    buffer: BufferId,
    start: u64,
    /// Empty once it has been sprung.
    pages: Range<u64>,
    /// The command writes them, so the host may not even read.
    is_written: bool,
}

fn protect(pages: &Range<u64>, access: c_int) {
    // SAFETY: the pages are those of an allocation that we mapped, and that is live.
    unsafe { libc::mprotect(pages.start as *mut _, (pages.end - pages.start) as usize, access) };
}

impl Watch {
    fn select(&self, wanted: impl Fn(&Guard) -> bool) -> Guards {
        (0..self.slots.len())
            .filter(|&at| self.slots[at].as_ref().is_some_and(&wanted))
            .map(|at| 1 << at)
            .sum()
    }

    fn each(&self, set: Guards) -> impl Iterator<Item = &Guard> {
        let chosen = self.slots.iter().enumerate().filter(move |(at, _)| set >> at & 1 == 1);
        chosen.filter_map(|(_, slot)| slot.as_ref()).filter(|guard| !guard.pages.is_empty())
    }

    fn meeting(&self, range: &Range<u64>) -> Guards {
        self.select(|guard| guard.pages.start.max(range.start) < guard.pages.end.min(range.end))
    }

    /// Opens the pages of `set` until [`Self::restore`], and so parts of the guards that share them.
    fn lift(&mut self, set: Guards) {
        self.each(set).for_each(|guard| protect(&guard.pages, libc::PROT_READ | libc::PROT_WRITE));
        self.opened |= self.each(set).fold(0, |all, guard| all | self.meeting(&guard.pages));
    }

    fn restore(&mut self) {
        let opened = std::mem::take(&mut self.opened);
        for (is_written, access) in [(false, libc::PROT_READ), (true, libc::PROT_NONE)] {
            let guards = self.each(opened).filter(|guard| guard.is_written == is_written);
            guards.for_each(|guard| protect(&guard.pages, access));
        }
    }

    /// Their slots stay taken, since streams still name them.
    fn spring(&mut self, set: Guards) {
        self.lift(set);
        let chosen = self.slots.iter_mut().enumerate().filter(|(at, _)| set >> at & 1 == 1);
        chosen.filter_map(|(_, slot)| slot.as_mut()).for_each(|guard| guard.pages = 0..0);
    }

    /// Whether faults come to us. A handler that the program sets later may chain to ours, so it is left
    /// alone.
    fn handles_faults(&mut self) -> bool {
        // SAFETY: zeros are a valid `sigaction`, and the pointers are to locals.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGSEGV, std::ptr::null(), &mut action);
            let ours = on_fault as Handler as usize;
            if self.previous.is_some() {
                return action.sa_sigaction == ours;
            }
            self.previous = Some(action);
            (action.sa_sigaction, action.sa_flags) = (ours, libc::SA_SIGINFO | libc::SA_ONSTACK);
            libc::sigaction(libc::SIGSEGV, &action, std::ptr::null_mut()) == 0
        }
    }
}

/// Guards bytes of an allocation from the end of this call on. Gives the guard, if there can be one.
pub fn add(allocation: &Allocation, bytes: &Range<u64>, is_written: bool) -> Guards {
    let (page, start) = (host::page_size(), allocation.address);
    let end =
        if bytes.end == allocation.size { bytes.end.next_multiple_of(page) } else { bytes.end / page * page };
    let pages = start + bytes.start.next_multiple_of(page)..start + end;
    if !allocation.kind.is_shared() || allocation.kind == Kind::Registered || pages.is_empty() {
        return 0;
    }
    let mut watch = lock(&WATCH);
    let Some(slot) = watch.slots.iter().position(Option::is_none).filter(|_| watch.handles_faults()) else {
        return 0;
    };
    if !watch.watched.iter().any(|range| range.start == start) {
        watch.watched.push(start..start + allocation.size.next_multiple_of(page));
    }
    watch.opened |= 1 << slot | watch.meeting(&pages);
    watch.slots[slot] = Some(Guard { buffer: allocation.id, start, pages, is_written });
    1 << slot
}

/// Their commands are known to have completed.
pub fn remove(set: Guards) {
    let mut watch = lock(&WATCH);
    watch.spring(set);
    watch
        .slots
        .iter_mut()
        .enumerate()
        .filter(|(at, _)| set >> at & 1 == 1)
        .for_each(|(_, slot)| *slot = None);
}

/// Lets the call under way touch these addresses.
pub fn open(range: &Range<u64>) {
    let mut watch = lock(&WATCH);
    if !watch.watched.is_empty() {
        let set = watch.meeting(range);
        watch.lift(set);
    }
}

/// At the end of each call.
pub fn close() {
    let mut watch = lock(&WATCH);
    if watch.opened != 0 {
        watch.restore();
    }
}

/// The allocation at `start` is about to be unmapped.
pub fn forget(start: u64) {
    let mut watch = lock(&WATCH);
    let set = watch.select(|guard| guard.start == start);
    watch.spring(set);
    watch.watched.retain(|range| range.start != start);
}

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// It takes locks and allocates, which is safe here: the thread stopped itself, in code that was touching the
/// program's data.
extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the system describes the signal.
    let (address, is_sent) = unsafe { ((*info).si_addr() as u64, (*info).si_code <= 0) };
    let mut watch = lock(&WATCH);
    if is_sent || !watch.watched.iter().any(|range| range.contains(&address)) {
        let previous = watch.previous;
        drop(watch);
        return previous.iter().for_each(|previous| pass_on(previous, is_sent, signal, info, context));
    }
    let set = watch.meeting(&(address..address + 1));
    let guard = watch.each(set).max_by_key(|guard| guard.is_written);
    let (instruction, writes) = interruption(context);
    let access = guard.map(|guard| Op::HostAccess {
        buffer: guard.buffer,
        offset: address - guard.start,
        write: writes || !guard.is_written,
    });
    // A call that is under way on another thread restores what it has opened itself.
    let is_busy = watch.opened != 0;
    watch.spring(set);
    if !is_busy {
        watch.restore();
    }
    drop(watch);
    let list = || {
        let (Some(access), Some(tap)) = (access, host::recorder::tap()) else { return };
        let call = tap.call("host", tap.site(Some(instruction)), access);
        tap.emit(&Record::Call(Call { status: Status::Ok, ..call }));
    };
    // SAFETY: it is this thread's own `errno`.
    unsafe {
        let errno = *libc::__errno_location();
        _ = host::catch_panic(|| stacker::grow(HANDLER_STACK, list));
        *libc::__errno_location() = errno;
    }
}

fn pass_on(
    previous: &libc::sigaction,
    is_sent: bool,
    signal: c_int,
    info: *mut libc::siginfo_t,
    context: *mut c_void,
) {
    // SAFETY: the flags give the handler's type. Without one, the fault happens again with the old action.
    unsafe {
        let is_function = ![libc::SIG_DFL, libc::SIG_IGN].contains(&previous.sa_sigaction);
        if !is_function || previous.sa_flags & libc::SA_RESETHAND != 0 {
            libc::sigaction(signal, previous, std::ptr::null_mut());
            if is_sent {
                libc::raise(signal);
            }
        } else if previous.sa_flags & libc::SA_SIGINFO != 0 {
            std::mem::transmute::<usize, Handler>(previous.sa_sigaction)(signal, info, context);
        } else {
            std::mem::transmute::<usize, extern "C" fn(c_int)>(previous.sa_sigaction)(signal);
        }
    }
}

/// The instruction that faulted, and whether it is known to write.
fn interruption(context: *mut c_void) -> (usize, bool) {
    // SAFETY: the system gives a handler the context that it interrupted.
    let machine = unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext };
    #[cfg(target_arch = "x86_64")]
    return (machine.gregs[libc::REG_RIP as usize] as usize, machine.gregs[libc::REG_ERR as usize] & 2 != 0);
    #[cfg(target_arch = "aarch64")]
    return (machine.pc as usize, false);
}
