//! The line to the recorder, where the command has put it into this process.

use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use warptape_api_check::live::{Exchange, SYMBOL, Visit};
use warptape_tape::tap::{self, Find, Tap};

static VISIT: AtomicPtr<libc::c_void> = AtomicPtr::new(std::ptr::null_mut());
static FIND: AtomicPtr<libc::c_void> = AtomicPtr::new(std::ptr::null_mut());

/// Looks for it among the layers that are loaded. The loader opens those after the platforms, so this is done
/// for each new context.
pub fn find() {
    let layers = std::env::var_os("OPENCL_LAYERS").unwrap_or_default();
    // Ours is appended to the user's own.
    let last = std::env::split_paths(&layers)
        .last()
        .and_then(|path| CString::new(path.into_os_string().into_vec()).ok());
    let Some(path) = last.filter(|path| !path.is_empty() && VISIT.load(Relaxed).is_null()) else { return };
    // SAFETY: the names are C strings, and nothing new is loaded.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if !library.is_null() {
            FIND.store(libc::dlsym(library, tap::SYMBOL.as_ptr()), Relaxed);
            VISIT.store(libc::dlsym(library, SYMBOL.as_ptr()), Relaxed);
        }
    }
}

/// Where this thread is to list its call to CUDA.
pub fn tap() -> Option<&'static dyn Tap> {
    let address = Some(FIND.load(Relaxed)).filter(|address| !address.is_null())?;
    // SAFETY: one command installs both libraries, which are of one build and are never unloaded.
    unsafe { std::mem::transmute::<*mut libc::c_void, Find>(address)() }
}

/// Shows `visit` what the recorder has about the call that this thread is making.
pub fn exchange(mut visit: impl FnMut(&mut Exchange)) {
    let address = VISIT.load(Relaxed);
    if !address.is_null() {
        // SAFETY: one command installs both libraries, which are of one build and are never unloaded.
        unsafe { std::mem::transmute::<*mut libc::c_void, Visit>(address)(&mut visit) }
    }
}
