//! Living in someone else's process, with its stacks, floating-point modes, and stdout.

mod float_mode;
pub mod recorder;

use std::any::Any;
use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Runs the compiler or the emulator with at least `stack` bytes of stack and the default floating-point
/// mode, whatever the calling thread has.
pub fn isolated<T>(stack: usize, work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(stack, stack, || float_mode::with_default(work))
}

/// Turns a panic into its message.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload: Box<dyn Any + Send>| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message").to_owned()
    })
}

/// Locks a mutex even after a panic, which has been reported and must not fail every later call.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes through C's `stdout`, so that the text keeps its place among the program's own.
pub fn print(text: &[u8]) {
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
    }
    // SAFETY: `text` is valid for its length, and C's streams lock themselves.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}

/// Nanoseconds on the monotonic clock.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn physical_memory() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    let (pages, size) = unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    pages.max(0) as u64 * size.max(0) as u64
}

pub fn page_size() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// The path of the program or library that an address lies in.
pub fn module_holding(address: u64) -> Option<String> {
    // The dynamic linker would know too, but it holds its lock while constructors call us.
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    maps.lines().find_map(|line| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let range = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
        Some(line[line.find('/').filter(|_| range.contains(&address))?..].to_owned())
    })
}

/// Whether the program, or a library that it has loaded, was linked with the library of this name.
pub fn is_linked_with(name: &CStr) -> bool {
    const DT_NEEDED: usize = 1;
    const DT_STRTAB: usize = 5;
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, name: *mut libc::c_void) -> i32 {
        // SAFETY: the dynamic linker describes a module, whose tags end with a zero and name its strings.
        unsafe {
            let (info, name) = (&*info, CStr::from_ptr(name.cast()));
            let (bias, headers) =
                (info.dlpi_addr as usize, std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()));
            let Some(dynamic) = headers.iter().find(|header| header.p_type == libc::PT_DYNAMIC) else {
                return 0;
            };
            let first = bias.wrapping_add(dynamic.p_vaddr as usize) as *const [usize; 2];
            let values = |wanted| {
                (0..)
                    .map(move |at| *first.add(at))
                    .take_while(|tag| tag[0] != 0)
                    .filter(move |tag| tag[0] == wanted)
                    .map(|tag| tag[1])
            };
            // Not every dynamic linker relocates the address in place.
            let Some(strings) = values(DT_STRTAB).next().map(|at| if at < bias { bias + at } else { at })
            else {
                return 0;
            };
            values(DT_NEEDED).any(|at| CStr::from_ptr((strings + at) as *const _) == name).into()
        }
    }
    // SAFETY: `visit` takes the name that it is given here.
    unsafe { libc::dl_iterate_phdr(Some(visit), name.as_ptr().cast_mut().cast()) != 0 }
}

pub fn thread() -> libc::pthread_t {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() }
}
