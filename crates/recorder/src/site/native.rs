//! Names the frames of compiled code. The system's libraries get their exported names only: their debug files
//! take tenths of a second to read, and hold none of the user's code.

use std::ffi::c_void;

use backtrace::SymbolName;
use rustc_hash::FxHashMap;
use warptape_calls::{Frame, Language};

use super::source;
use crate::lock::Lock;
use crate::modules::{self, Module};
use crate::python;

/// C++ names can be many kilobytes long.
const MAX_NAME_BYTES: usize = 500;
const MAX_INLINED: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The recorder, the loader, the virtual device, or NVIDIA's driver and runtime.
    Ours,
    /// The C library, where a program or a thread starts.
    Start,
    Interpreter,
    /// Glue between Python and the API.
    Binding,
    /// Any other library of a Python package.
    Package,
    Other,
}

/// The locks are not held while the dynamic linker is asked, because it calls the program with its own held.
#[derive(Default)]
pub struct Symbols {
    roles: Lock<FxHashMap<usize, Role>>,
    frames: Lock<FxHashMap<usize, Vec<Frame>>>,
}

impl Symbols {
    pub fn role(&self, address: usize) -> Role {
        remembered(&self.roles, address, || module_at(address).map_or(Role::Other, |module| role_of(&module)))
    }

    /// The function that `address` returns to, after those that were inlined there.
    pub fn frames(&self, address: usize) -> Vec<Frame> {
        remembered(&self.frames, address, || {
            module_at(address).map_or_else(Vec::new, |at| symbolise(address, at))
        })
    }
}

fn remembered<T: Clone>(memory: &Lock<FxHashMap<usize, T>>, address: usize, find: impl FnOnce() -> T) -> T {
    let known = memory.lock().get(&address).cloned();
    known.unwrap_or_else(|| {
        let found = find();
        memory.lock().insert(address, found.clone());
        found
    })
}

fn module_at(address: usize) -> Option<Module> {
    modules::loaded().into_iter().find(|module| module.range.contains(&address))
}

fn role_of(module: &Module) -> Role {
    const BINDINGS: [&str; 4] = ["_cl.", "_ctypes.", "_cffi_backend.", "libffi"];
    const API: [&str; 4] = ["libwarptape", "libcuda.so", "libcupti.so", "libcudart.so"];
    let name = module.file_name();
    if module.is_own() || module.is_loader() || API.iter().any(|start| name.starts_with(start)) {
        Role::Ours
    } else if name.starts_with("libc.so") || name.starts_with("libpthread.so") {
        Role::Start
    } else if python::interpreter_address().is_some_and(|address| module.range.contains(&address)) {
        Role::Interpreter
    } else if BINDINGS.iter().any(|start| name.starts_with(start)) {
        Role::Binding
    } else if module.path.contains("/site-packages/") {
        Role::Package
    } else {
        Role::Other
    }
}

fn symbolise(address: usize, module: Module) -> Vec<Frame> {
    let worth_reading = role_of(&module) == Role::Other
        && !["/usr/lib", "/lib/", "/lib64/"].iter().any(|root| module.path.starts_with(root));
    let offset = (address - module.bias) as u64;
    let bare = Frame { language: Language::Native, function: None, module: module.path, offset, line: None };
    let mut frames = Vec::new();
    if worth_reading {
        // So that no child is forked while the crate holds its own lock.
        static RESOLVING: Lock<()> = Lock::new(());
        let _resolving = RESOLVING.lock();
        backtrace::resolve(address as *mut c_void, |symbol| {
            let place = symbol.filename().zip(symbol.lineno());
            let line = place.map(|(file, line)| source::line(file, line, symbol.colno().unwrap_or(0)));
            frames.push(Frame { function: symbol.name().map(demangle), line, ..bare.clone() });
        });
    }
    // The innermost and the function itself say the most.
    if frames.len() > MAX_INLINED {
        frames.drain(MAX_INLINED / 2..frames.len() - MAX_INLINED / 2);
    }
    if frames.is_empty() {
        let name = modules::describe(address - 1).1;
        frames.push(Frame { function: name.map(|name| demangle(SymbolName::new(name.to_bytes()))), ..bare });
    }
    frames
}

fn demangle(name: SymbolName) -> String {
    use std::fmt::Write;
    // The demangler can give up half-way, which `format!` would turn into a panic.
    let mut text = String::new();
    _ = write!(text, "{name:#}");
    source::shorten(text, MAX_NAME_BYTES)
}
