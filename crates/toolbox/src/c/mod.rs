//! Tools in C: their header, and loading them.
//!
//! A library exports its version and an entry point, which is given a table of functions. So it links with nothing.
//! It is never unloaded, since it may have started threads or left exit handlers.

#![allow(non_camel_case_types, reason = "the types have their names in C")]

mod api;
mod declare;
mod frame;
mod types;

use std::ffi::c_void;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use warptape_tools::{AccessKind, Callbacks, LANES, MAX_TILES, Result, Space, Tool, Type};

use self::api::{API, wt_api};
use self::frame::{Frame, Stage, TOOL_BITS};
use self::types::{Described, STRUCT_NAMES, wt_kernel, wt_state};
use crate::options::Options;

/// It changes with any change to the header.
const VERSION: u32 = 1;

/// A tool's function, and the pointer to pass it.
#[derive(Clone, Copy)]
pub struct Callback<F> {
    function: F,
    data: usize,
}

impl<F> Callback<F> {
    fn new(function: Option<F>, data: *mut c_void) -> Result<Self> {
        Ok(Self { function: function.ok_or("the callback is null")?, data: data.expose_provenance() })
    }

    fn data(&self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.data)
    }
}

type KernelCallback = Callback<unsafe extern "C" fn(*const wt_kernel, *mut wt_state, *mut c_void)>;

impl KernelCallback {
    fn call(&self, tool: usize, kernel: &Described, stage: Stage) -> Result {
        // SAFETY: the tool gave this function for this use.
        Frame::run(tool, stage, |state| unsafe { (self.function)(&*kernel.described, state, self.data()) })
    }
}

/// What the entry point has asked for.
pub struct Setup<'a> {
    name: String,
    about: String,
    options: &'a mut Options,
    at_build: Vec<KernelCallback>,
    at_complete: Vec<KernelCallback>,
}

fn at_complete(tool: usize, kernel: &Arc<Described>, callback: KernelCallback, on: &mut Callbacks) {
    let kernel = kernel.clone();
    on.kernel_complete(move |_, counts, report| {
        callback.call(tool, &kernel, Stage::Complete(&kernel, counts, report))
    });
}

/// The tool, and what it says of itself.
pub fn load(path: &Path, options: &mut Options) -> Result<(Tool, String)> {
    static LOADED: AtomicUsize = AtomicUsize::new(0);
    if !std::fs::metadata(path)?.is_file() {
        return Err("it is not a file".into());
    }
    // SAFETY: the user has asked for this library to be run. Its symbols have the types that the header gives them.
    let init = unsafe {
        let library = std::mem::ManuallyDrop::new(Library::open(Some(path), RTLD_NOW | RTLD_LOCAL)?);
        let no_tool = |_| "it has no entry point; define one with WT_TOOL, from `warptape tool-header`";
        let version = **library.get::<*const u32>(b"warptape_tool_version").map_err(no_tool)?;
        if version != VERSION {
            return Err(format!(
                "it was built for version {version} of the API, and this is version {VERSION}; build it again with the \
                 header from `warptape tool-header`"
            )
            .into());
        }
        *library
            .get::<unsafe extern "C" fn(*const wt_api, *mut wt_state)>(b"warptape_tool_init")
            .map_err(no_tool)?
    };
    let (tool, name) =
        (LOADED.fetch_add(1, Relaxed) % (1 << TOOL_BITS), path.file_stem().unwrap_or_default());
    let (name, about) = (name.to_string_lossy().into_owned(), String::new());
    let mut setup = Setup { name, about, options, at_build: Vec::new(), at_complete: Vec::new() };
    // SAFETY: as above.
    Frame::run(tool, Stage::Init(&mut setup), |state| unsafe { init(&API, state) })?;

    let Setup { name, about, at_build, at_complete: at_every_complete, .. } = setup;
    let mut kept = Vec::new();
    let tool = Tool::new(name, move |kernel, on| {
        let kernel = Arc::new(Described::new(kernel.clone()));
        kept.push(kernel.clone());
        at_every_complete.iter().for_each(|&callback| at_complete(tool, &kernel, callback, on));
        at_build.iter().try_for_each(|callback| callback.call(tool, &kernel, Stage::Build(&kernel, on)))
    });
    Ok((tool, about))
}

/// The text of `warptape_tool.h`.
pub fn header() -> String {
    let constants = |names: Vec<&str>| {
        let names: Vec<_> = names.iter().map(|name| format!("WT_{}", name.to_uppercase())).collect();
        format!("enum {{ {} }};\n", names.join(", "))
    };
    let enums = [
        constants(Type::ALL.iter().map(|it| it.name()).collect()),
        constants(AccessKind::ALL.iter().map(|it| it.name()).collect()),
        constants(Space::ALL.iter().map(|it| it.name()).collect()),
    ];
    let names = ["wt_state", "wt_api"].iter().chain(STRUCT_NAMES);
    let typedefs: String = names.map(|name| format!("typedef struct {name} {name};\n")).collect();
    let (enums, structs, callbacks, table) =
        (enums.concat(), types::structs(), types::callbacks(), api::table());
    format!(
        r#"// warptape's API for tools in C and C++, written by `warptape tool-header`. Build a tool with `cc -shared -fPIC`.
//
// A thread is a warp or sub-group, and a tile is the worker that runs it. Callbacks for different tiles may run at
// once. The state that a callback is given is valid until it returns. No exception may leave a callback.
#ifndef WARPTAPE_TOOL_H
#define WARPTAPE_TOOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define WT_EXPORT extern "C" __attribute__((visibility("default")))
extern "C" {{
#else
#define WT_EXPORT __attribute__((visibility("default")))
#endif

#define WT_VERSION {VERSION}
#define WT_LANES {LANES}
#define WT_MAX_TILES {MAX_TILES}

{enums}
{typedefs}{structs}
{callbacks}
struct wt_api {{
{table}}};

extern __attribute__((visibility("hidden"))) const wt_api *wt;

// Write this once in a library. `init` is its entry point: `void init(wt_state *state)`.
#define WT_TOOL(init) \
    const wt_api *wt; \
    WT_EXPORT const uint32_t warptape_tool_version = WT_VERSION; \
    WT_EXPORT void warptape_tool_init(const wt_api *api, wt_state *state); \
    void warptape_tool_init(const wt_api *api, wt_state *state) {{ wt = api, init(state); }}

#ifdef __cplusplus
}}
#endif
#endif
"#
    )
}
