//! Finds the host's call site. Every call walks its stack; only a stack that is new is symbolised.
//!
//! Addresses are remembered, so a library that is loaded where another was unloaded is misnamed.

mod native;
mod nvcc;
mod python;
mod source;
mod unwind;

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashMap;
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
    known: Lock<FxHashMap<Key, SiteId>>,
    native: native::Symbols,
    unwinder: unwind::Unwinder,
}

/// A hash of a stack. Among as many as are remembered, two are alike once in 10¹¹ runs.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Key(u64);

impl Key {
    #[inline]
    fn add(&mut self, word: u64) {
        let product = u128::from(self.0 ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }
}

/// Decides which native frames belong to a site, from the innermost outwards.
#[derive(Default)]
struct Walk {
    key: Key,
    depth: usize,
    in_packages: usize,
    is_interrupted: bool,
    may_reach_python: bool,
}

impl Walk {
    /// Whether the frame's caller is wanted too.
    #[inline]
    fn visit(&mut self, address: usize, role: Role) -> bool {
        match role {
            Role::Ours if self.depth == 0 => return true,
            // A signal handler is called by the C library, which may also be what it interrupted.
            Role::Start => return self.is_interrupted && self.depth == 0,
            _ => {}
        }
        self.key.add(address as u64);
        self.depth += 1;
        self.in_packages += usize::from(role == Role::Package);
        self.depth < MAX_DEPTH && (self.may_reach_python || self.in_packages < PACKAGE_DEPTH)
    }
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
        let mut key = Key::default();
        trail.marks().flatten().for_each(|word| key.add(word as u64));
        self.recall(key).unwrap_or_else(|| self.name_trail(key, &trail, introduce))
    }

    #[cold]
    fn name_trail(
        &self,
        key: Key,
        trail: &python::Trail,
        introduce: impl FnOnce(Vec<Frame>) -> SiteId,
    ) -> SiteId {
        match trail.places() {
            Some(places) => {
                self.remember(key, introduce(places.into_iter().map(python::Place::into_frame).collect()))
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
        let may_reach_python = !lacks_python && crate::python::this_thread().is_some();
        // The quick walk only recognises stacks that the system's has found.
        let mut walk = Walk::default();
        if !may_reach_python
            && interrupted.is_none()
            && self.unwinder.trace(&self.native, |address, role| walk.visit(address, role)).is_some()
            && let Some(id) = self.recall(walk.key)
        {
            return id;
        }
        self.walk_thoroughly(interrupted, may_reach_python, introduce)
    }

    #[inline(never)]
    fn walk_thoroughly(
        &self,
        interrupted: Option<usize>,
        may_reach_python: bool,
        introduce: impl FnOnce(Vec<Frame>) -> SiteId,
    ) -> SiteId {
        let mut walk = Walk { is_interrupted: interrupted.is_some(), may_reach_python, ..Walk::default() };
        let (mut native, mut python) = (Vec::with_capacity(MAX_DEPTH), Vec::new());
        // Whether all the frames so far are known to hold no lock that a Python thread could be waiting for.
        let mut lock_free = true;
        let mut tried_python = false;
        let visit = |frame: &backtrace::Frame| {
            // Every other address is one that a call returns to, and is looked up by the byte before it.
            let address = frame.ip() as usize + usize::from(interrupted == Some(frame.ip() as usize));
            let role = self.native.role(address);
            if role == Role::Interpreter && !std::mem::replace(&mut tried_python, true) {
                python = python::stack(lock_free);
                if !python.is_empty() {
                    return false;
                }
            }
            let goes_on = walk.visit(address, role);
            if walk.depth > native.len() {
                lock_free &= role == Role::Binding;
                native.push(address);
            }
            goes_on
        };
        // The crate's own lock would be held while Python's is awaited.
        // SAFETY: the system's unwinder needs no lock.
        unsafe { backtrace::trace_unsynchronized(visit) };
        if !python.is_empty() {
            let mut hasher = DefaultHasher::new();
            python.hash(&mut hasher);
            walk.key.add(hasher.finish());
        }
        if let Some(id) = self.recall(walk.key) {
            return id;
        }
        let native = native.iter().flat_map(|&address| self.native.frames(address));
        let mut frames = native.chain(python.into_iter().map(python::Place::into_frame)).collect();
        nvcc::strip(&mut frames);
        self.remember(walk.key, introduce(frames))
    }

    #[inline(always)]
    fn recall(&self, key: Key) -> Option<SiteId> {
        self.known.lock().get(&key).copied()
    }

    fn remember(&self, key: Key, id: SiteId) -> SiteId {
        let mut known = self.known.lock();
        if known.len() >= MAX_REMEMBERED {
            known.clear();
        }
        known.insert(key, id);
        id
    }
}
