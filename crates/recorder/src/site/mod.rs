//! Finds the host's call site. Every call walks its stack; only a stack that is new is symbolised.
//!
//! Addresses are remembered, so a library that is loaded where another was unloaded is misnamed.

mod native;
mod nvcc;
mod python;
mod source;
mod unwind;

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};
use warptape_calls::{Frame, SiteId};

use crate::lock::Lock;
use native::Role;
pub use source::read as read_source;

/// For native frames and Python's each. Wrappers and libraries put the user's code a dozen frames out.
const MAX_DEPTH: usize = 32;
/// A thread that a Python package has started for itself has no frame of the user's.
const PACKAGE_DEPTH: usize = 3;
/// Recursion can make any number of stacks; past this many they are forgotten, and listed again.
const MAX_REMEMBERED: usize = 1 << 14;

#[derive(Default)]
pub struct Sites {
    known: Lock<FxHashMap<Stack, SiteId>>,
    native: native::Symbols,
    unwinder: unwind::Unwinder,
}

#[derive(Default, PartialEq, Eq, Hash)]
struct Stack {
    native: Vec<usize>,
    /// A hash of each of Python's frames.
    python: Vec<u64>,
}

impl Sites {
    /// `introduce` is given the frames of a stack that has no number yet.
    pub fn here(&self, interrupted: Option<usize>, introduce: impl FnOnce(Vec<Frame>) -> SiteId) -> SiteId {
        self.walk(interrupted, false, introduce)
    }

    /// Leaves out the native frames below Python's. A framework has dozens, and walking them would take longer
    /// than a launch.
    pub fn python_first(&self, introduce: impl FnOnce(Vec<Frame>) -> SiteId) -> SiteId {
        let Some(trail) = python::Trail::here() else {
            return self.walk(None, python::has_trails(), introduce);
        };
        let stack = Stack { native: Vec::new(), python: trail.0.iter().map(hash).collect() };
        if let Some(&id) = self.known.lock().get(&stack) {
            return id;
        }
        match trail.places() {
            Some(places) => {
                self.remember(stack, introduce(places.into_iter().map(python::Place::into_frame).collect()))
            }
            None => self.here(None, introduce),
        }
    }

    fn walk(
        &self,
        interrupted: Option<usize>,
        lacks_python: bool,
        introduce: impl FnOnce(Vec<Frame>) -> SiteId,
    ) -> SiteId {
        // The quick walk only recognises stacks that the system's has found.
        let quick = |visit: &mut dyn FnMut(usize) -> bool| self.unwinder.trace(visit);
        if interrupted.is_none()
            && let Some((stack, _)) = self.stack(None, lacks_python, quick)
            && let Some(&id) = self.known.lock().get(&stack)
        {
            return id;
        }
        let thorough = |visit: &mut dyn FnMut(usize) -> bool| {
            // The crate's own lock would be held while Python's is awaited.
            // SAFETY: the system's unwinder needs no lock.
            unsafe { backtrace::trace_unsynchronized(|frame| visit(frame.ip() as usize)) };
            Some(())
        };
        let (stack, python) = self.stack(interrupted, lacks_python, thorough).unwrap_or_default();
        if let Some(&id) = self.known.lock().get(&stack) {
            return id;
        }
        let native = stack.native.iter().flat_map(|&address| self.native.frames(address));
        let mut frames = native.chain(python.into_iter().map(python::Place::into_frame)).collect();
        nvcc::strip(&mut frames);
        self.remember(stack, introduce(frames))
    }

    /// `trace` visits the return addresses for as long as they are wanted.
    fn stack(
        &self,
        interrupted: Option<usize>,
        lacks_python: bool,
        trace: impl FnOnce(&mut dyn FnMut(usize) -> bool) -> Option<()>,
    ) -> Option<(Stack, Vec<python::Place>)> {
        let mut native = Vec::with_capacity(MAX_DEPTH);
        let mut python = Vec::new();
        // Whether all the frames so far are known to hold no lock that a Python thread could be waiting for.
        let mut lock_free = true;
        let mut tried_python = false;
        let (mut in_packages, may_reach_python) =
            (0, crate::python::this_thread().is_some() && !lacks_python);
        trace(&mut |address| {
            // Every other address is one that a call returns to, and is looked up by the byte before it.
            let address = address + usize::from(interrupted == Some(address));
            let role = self.native.role(address);
            match role {
                Role::Ours if native.is_empty() => return true,
                // A signal handler is called by the C library, which may also be what it interrupted.
                Role::Start => return interrupted.is_some() && native.is_empty(),
                Role::Interpreter if !tried_python => {
                    tried_python = true;
                    python = python::stack(lock_free);
                    if !python.is_empty() {
                        return false;
                    }
                }
                _ => {}
            }
            lock_free &= role == Role::Binding;
            native.push(address);
            in_packages += usize::from(role == Role::Package);
            native.len() < MAX_DEPTH && (may_reach_python || in_packages < PACKAGE_DEPTH)
        })?;
        Some((Stack { native, python: python.iter().map(hash).collect() }, python))
    }

    fn remember(&self, stack: Stack, id: SiteId) -> SiteId {
        let mut known = self.known.lock();
        if known.len() >= MAX_REMEMBERED {
            known.clear();
        }
        known.insert(stack, id);
        id
    }
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}
