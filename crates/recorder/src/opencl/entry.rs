//! The two ways into a program. A loader that knows layers calls [`clInitLayer`], which also catches programs
//! that open the loader at run time. Otherwise the library's preloaded functions stand in front of the
//! loader's. When both are possible the layer wins, and the preloaded functions only forward.

use std::cell::Cell;
use std::ffi::{CString, c_void};
use std::sync::OnceLock;
use std::{mem, ptr};

use opencl_sys::cl_layer::{CL_LAYER_API_VERSION, CL_LAYER_API_VERSION_100, CL_LAYER_NAME};
use opencl_sys::{CL_INVALID_VALUE, CL_SUCCESS};

use super::{Handle, ask};
use crate::modules;

pub type Table = opencl_sys::cl_icd::cl_icd_dispatch;

const SLOTS: usize = size_of::<Table>() / size_of::<usize>();

struct Chain {
    next: Table,
    hooks: Table,
    is_layer: bool,
}

static CHAIN: OnceLock<Chain> = OnceLock::new();

fn chain(next: Table, is_layer: bool) -> &'static Chain {
    CHAIN.get_or_init(|| {
        let mut hooks = next;
        super::install(&mut hooks);
        Chain { next, hooks, is_layer }
    })
}

/// The functions below the hooks.
pub fn next() -> &'static Table {
    &CHAIN.wait().next
}

fn empty() -> Table {
    // SAFETY: every slot is an optional function or an integer.
    unsafe { mem::zeroed() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetLayerInfo(name: u32, room: usize, value: *mut c_void, size: *mut usize) -> i32 {
    let version = CL_LAYER_API_VERSION_100.to_ne_bytes();
    let bytes = match name {
        CL_LAYER_API_VERSION => &version[..],
        CL_LAYER_NAME => b"warptape\0",
        _ => return CL_INVALID_VALUE,
    };
    // SAFETY: the loader keeps the contract of a query.
    unsafe { ask::answer(bytes, room, value, size) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    slots: u32,
    target: *const Table,
    filled: *mut u32,
    ours: *mut *const Table,
) -> i32 {
    if target.is_null() || filled.is_null() || ours.is_null() {
        return CL_INVALID_VALUE;
    }
    // An older loader's table is shorter than ours.
    let slots = SLOTS.min(slots as usize);
    let mut next = empty();
    // SAFETY: the loader passes a table of so many slots, and two places for the answer.
    unsafe {
        ptr::copy_nonoverlapping(target.cast::<usize>(), (&raw mut next).cast(), slots);
        // A second loader's calls go on to the first one's functions, which dispatch by object. So the first
        // must stay loaded.
        if let Some(loader) = next.clFinish.and_then(|function| modules::describe(function as usize).0) {
            libc::dlopen(loader.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
        }
        let chain = chain(next, true);
        *filled = slots as u32;
        *ours = if chain.is_layer { &chain.hooks } else { target };
    }
    CL_SUCCESS
}

/// Where the preloaded functions lead.
pub fn preloaded() -> &'static Table {
    static LOADER: OnceLock<Table> = OnceLock::new();
    thread_local! {
        static WAKING: Cell<bool> = const { Cell::new(false) };
    }
    let loader = LOADER.get_or_init(|| {
        let mut table = empty();
        find_loader().into_iter().for_each(|library| super::look_up(&mut table, library));
        table
    });
    let chain = match CHAIN.get() {
        Some(chain) => chain,
        // The loader or a driver calls an exported function while it starts.
        None if WAKING.replace(true) => return loader,
        None => {
            // A loader starts its layers at its first call.
            // SAFETY: this asks only for a count.
            loader.clGetPlatformIDs.map(|list| unsafe { list(0, ptr::null_mut(), &mut 0) });
            WAKING.set(false);
            chain(*loader, false)
        }
    };
    if chain.is_layer { loader } else { &chain.hooks }
}

/// The library that the program's calls would have reached without us.
fn find_loader() -> Option<Handle> {
    let has_api = |&library: &Handle| {
        // SAFETY: the library is open, and the function is not called.
        unsafe { symbol::<extern "C" fn()>(library, "clGetPlatformIDs\0") }.is_some()
    };
    // SAFETY: the path is a C string.
    let open = |path: &str, flags| Some(unsafe { libc::dlopen(CString::new(path).ok()?.as_ptr(), flags) });
    // `RTLD_NEXT` does not see the loader of a plug-in, such as a Python module's.
    let private = || {
        let mut modules = modules::loaded();
        modules.sort_by_key(|module| !module.is_loader());
        let others = modules.iter().filter(|module| !module.is_own() && module.file_name().contains(".so"));
        let mut open = others.filter_map(|module| open(&module.path, libc::RTLD_LAZY | libc::RTLD_NOLOAD));
        open.find(|library| !library.is_null() && has_api(library))
    };
    // A program that probes for the functions has found ours, and would otherwise have loaded this.
    let system = || open("libOpenCL.so.1", libc::RTLD_LAZY).filter(|library| !library.is_null());
    Some(libc::RTLD_NEXT).filter(has_api).or_else(private).or_else(system)
}

/// `name` ends in a NUL, and `F` is the type of the function that it names.
pub unsafe fn symbol<F>(library: Handle, name: &str) -> Option<F> {
    const { assert!(size_of::<Option<F>>() == size_of::<Handle>()) };
    // SAFETY: the caller's promise.
    unsafe { mem::transmute_copy(&libc::dlsym(library, name.as_ptr().cast())) }
}
