//! Handles and retain counts. A handle is a key to look up, and is never dereferenced here.
//!
//! The loader does dereference it, to find the dispatch table, so each handle is the address of a header
//! that is never freed. A dead handle's header is used again only after `QUARANTINE` others have died.
//!
//! A handle is valid for as long as its object lives: while the program retains it, or another object or a
//! waiting command needs it.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::ops::Deref;
use std::sync::{Arc, Weak};

use opencl_sys::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use warptape_relay::fork::ForkLock;

use super::entry::{DISPATCH, Dispatch};
use super::{Result, require};

/// Costs 16 bytes each.
const QUARANTINE: usize = 1 << 16;
const HEADERS_AT_ONCE: usize = 512;

#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle(pub usize);

impl Handle {
    pub const NULL: Self = Self(0);

    pub fn of(header: &'static Header) -> Self {
        Self(std::ptr::from_ref(header).expose_provenance())
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Header(&'static Dispatch);

pub const fn header() -> Header {
    Header(&DISPATCH)
}

type Erased = dyn Any + Send + Sync;

struct Entry {
    object: Weak<Erased>,
    /// Keeps the object alive while `retains` is above 0.
    retained: Option<Arc<Erased>>,
    retains: cl_uint,
}

struct Table {
    entries: FxHashMap<Handle, Entry>,
    unused: &'static [Header],
    dead: VecDeque<Handle>,
}

/// No object may be dropped while this is held, since dropping one takes it.
static TABLE: ForkLock<Table> =
    ForkLock::new(Table { entries: HashMap::with_hasher(FxBuildHasher), unused: &[], dead: VecDeque::new() });

impl Table {
    fn next_handle(&mut self) -> Handle {
        if self.dead.len() > QUARANTINE
            && let Some(handle) = self.dead.pop_front()
        {
            return handle;
        }
        if self.unused.is_empty() {
            self.unused = vec![header(); HEADERS_AT_ONCE].leak();
        }
        let handle = Handle::of(&self.unused[0]);
        self.unused = &self.unused[1..];
        handle
    }
}

pub trait Kind: Send + Sync + Sized + 'static {
    /// The error for a handle that is not a live one of this kind.
    const INVALID: cl_int;

    /// Runs the program's destructor callbacks.
    fn dying(&mut self, _handle: Handle) {}

    fn lookup(handle: Handle) -> Result<Ref<Self>> {
        let object = TABLE.lock().entries.get(&handle).and_then(|entry| entry.object.upgrade());
        object.and_then(|object| object.downcast().ok()).ok_or(Self::INVALID)
    }

    fn retain(handle: Handle) -> Result {
        Self::lookup(handle)?.retain()
    }

    fn release(handle: Handle) -> Result {
        // Outlives the lock below, so that the object is dropped after it.
        let _object = Self::lookup(handle)?;
        let mut table = TABLE.lock();
        let entry = table.entries.get_mut(&handle).ok_or(Self::INVALID)?;
        require(entry.retains > 0, Self::INVALID)?;
        entry.retains -= 1;
        if entry.retains == 0 {
            entry.retained = None;
        }
        Ok(())
    }
}

/// A `T` with its handle.
pub struct Object<T: Kind> {
    pub handle: Handle,
    inner: T,
}

pub type Ref<T> = Arc<Object<T>>;

impl<T: Kind> Object<T> {
    /// An object that the program has not been given yet.
    pub fn new(inner: T) -> Ref<T> {
        let mut table = TABLE.lock();
        let object = Arc::new(Self { handle: table.next_handle(), inner });
        let weak: Weak<Self> = Arc::downgrade(&object);
        table.entries.insert(object.handle, Entry { object: weak, retained: None, retains: 0 });
        object
    }

    /// An object that the program holds once.
    pub fn create(inner: T) -> Result<Handle> {
        Self::new(inner).give()
    }

    /// Retains the object for the program.
    pub fn give(self: &Arc<Self>) -> Result<Handle> {
        self.retain().map(|()| self.handle)
    }

    fn retain(self: &Arc<Self>) -> Result {
        let mut table = TABLE.lock();
        let entry = table.entries.get_mut(&self.handle).ok_or(T::INVALID)?;
        entry.retains = entry.retains.checked_add(1).ok_or(CL_OUT_OF_RESOURCES)?;
        entry.retained.get_or_insert_with(|| self.clone());
        Ok(())
    }

    pub fn retains(&self) -> cl_uint {
        TABLE.lock().entries.get(&self.handle).map_or(0, |entry| entry.retains)
    }
}

impl<T: Kind> Deref for Object<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T: Kind> Drop for Object<T> {
    fn drop(&mut self) {
        self.inner.dying(self.handle);
        let mut table = TABLE.lock();
        table.entries.remove(&self.handle);
        table.dead.push_back(self.handle);
    }
}
