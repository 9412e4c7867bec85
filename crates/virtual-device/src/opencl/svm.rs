//! Shared virtual memory: stores that kernels see at the host's own addresses.
//!
//! The host can write a fine-grained one unseen, so all of that counts as defined.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use opencl_sys::*;
use warptape_launch::BufferAccess;

use super::context::Context;
use super::handle::{Handle, Kind};
use super::queue::Enqueue;
use super::raw::{HostPtr, In};
use super::transfer::{check_map_flags, pattern_for};
use super::{Result, buffer, callback, device, require};
use crate::host::lock;
use crate::memory::{ALIGNMENT, Store};
use crate::runner;

pub type FreeCallback = Option<extern "C" fn(Handle, cl_uint, *const HostPtr, HostPtr)>;

#[derive(Clone)]
pub struct Shared {
    pub store: Arc<Store>,
    pub address: usize,
    pub size: usize,
    pub number: u64,
    pub access: BufferAccess,
}

/// A context's allocations, by address.
#[derive(Default)]
pub struct Heap(Mutex<BTreeMap<usize, Shared>>);

impl Heap {
    /// The allocation that holds `pointer`, or ends just before it.
    pub fn find(&self, pointer: HostPtr) -> Option<Shared> {
        let address = pointer.at(0).addr();
        let all = lock(&self.0);
        all.range(..=address).next_back().map(|it| it.1).filter(|it| address <= it.address + it.size).cloned()
    }

    /// In the order of their creation.
    pub fn all(&self) -> Vec<Shared> {
        let mut all: Vec<_> = lock(&self.0).values().cloned().collect();
        all.sort_unstable_by_key(|shared| shared.number);
        all
    }

    pub fn free(&self, pointer: HostPtr) {
        lock(&self.0).remove(&pointer.at(0).addr());
    }

    /// The store that holds these bytes, and their range in it; nothing for the program's own memory.
    pub fn range(&self, pointer: HostPtr, size: usize) -> Result<Option<(Arc<Store>, Range<usize>)>> {
        require(pointer != HostPtr::NULL, CL_INVALID_VALUE)?;
        let start = |shared: &Shared| pointer.at(0).addr() - shared.address;
        let Some(shared) = self.find(pointer).filter(|it| start(it) < it.size) else { return Ok(None) };
        let start = start(&shared);
        require(size <= shared.size - start, CL_INVALID_VALUE)?;
        Ok(Some((shared.store, start..start + size)))
    }
}

pub fn allocate(
    context: Handle,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> Result<HostPtr> {
    let context = Context::lookup(context)?;
    let access = match flags & !CL_MEM_SVM_FINE_GRAIN_BUFFER {
        0 | CL_MEM_READ_WRITE => BufferAccess::ReadWrite,
        CL_MEM_READ_ONLY => BufferAccess::ReadOnly,
        CL_MEM_WRITE_ONLY => BufferAccess::WriteOnly,
        _ => return Err(CL_INVALID_VALUE),
    };
    require(
        alignment == 0 || alignment.is_power_of_two() && alignment as usize <= ALIGNMENT,
        CL_INVALID_VALUE,
    )?;
    require(size > 0 && size as u64 <= device::max_buffer_bytes(), CL_INVALID_BUFFER_SIZE)?;
    let defined = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0 || !runner::get().tracks_definedness();
    let store = Arc::new(Store::zeroed(size, defined).ok_or(CL_OUT_OF_RESOURCES)?);
    let start = store.pointer(&(0..size));
    crate::pool::forget(start.addr() as u64, size as u64);
    let shared = Shared { store, address: start.addr(), size, number: buffer::next_number(), access };
    lock(&context.heap.0).insert(shared.address, shared);
    Ok(HostPtr::new(start))
}

impl Enqueue {
    fn shared(&self, pointer: HostPtr, size: usize) -> Result<(Arc<Store>, Range<usize>)> {
        self.queue.context.heap.range(pointer, size)?.ok_or(CL_INVALID_VALUE)
    }

    pub fn free_shared(
        self,
        count: cl_uint,
        pointers: In<HostPtr>,
        free: FreeCallback,
        data: HostPtr,
    ) -> Result {
        let (pointers, queue): (Vec<_>, _) =
            (pointers.list(count, CL_INVALID_VALUE)?.collect(), self.queue.clone());
        self.submit(CL_COMMAND_SVM_FREE, move |_| {
            match free {
                Some(free) => {
                    let (queue, pointers) = (queue.clone(), pointers.clone());
                    callback::post(vec![Box::new(move || {
                        free(queue.handle, count, pointers.as_ptr(), data)
                    })]);
                }
                None => pointers.iter().for_each(|&pointer| queue.context.heap.free(pointer)),
            }
            Ok(())
        })
    }

    pub fn copy_shared(self, to: HostPtr, from: HostPtr, size: usize) -> Result {
        let heap = &self.queue.context.heap;
        let (target, source) = (heap.range(to, size)?, heap.range(from, size)?);
        require(to.at(0).addr().abs_diff(from.at(0).addr()) >= size, CL_MEM_COPY_OVERLAP)?;
        self.submit(CL_COMMAND_SVM_MEMCPY, move |turn| {
            // SAFETY: the program keeps `size` bytes at each of its own pointers until the command has ended.
            unsafe {
                match (&source, &target) {
                    (Some((from, range)), Some((to, at))) => from.copy(turn, range.clone(), to, at.start),
                    (Some((from, range)), None) => from.read(turn, range.clone(), to.at(0)),
                    (None, Some((to, range))) => to.write(turn, range.clone(), from.at(0)),
                    (None, None) => std::ptr::copy(from.at(0), to.at(0), size),
                }
            }
            Ok(())
        })
    }

    pub fn fill_shared(self, pointer: HostPtr, pattern: In<u8>, step: usize, size: usize) -> Result {
        let (store, range) = self.shared(pointer, size)?;
        let pattern = pattern_for(pattern, step, range.start, size)?;
        self.submit(CL_COMMAND_SVM_MEMFILL, move |turn| {
            store.fill(turn, range.clone(), &pattern);
            Ok(())
        })
    }

    pub fn map_shared(self, flags: cl_map_flags, pointer: HostPtr, size: usize) -> Result {
        let (store, range) = self.shared(pointer, size)?;
        require(size > 0, CL_INVALID_VALUE).and(check_map_flags(flags))?;
        self.submit(CL_COMMAND_SVM_MAP, move |turn| {
            if flags != CL_MAP_READ {
                store.define(turn, range.clone());
            }
            Ok(())
        })
    }

    pub fn unmap_shared(self, pointer: HostPtr) -> Result {
        self.shared(pointer, 0)?;
        self.pass(CL_COMMAND_SVM_UNMAP)
    }

    pub fn migrate_shared(self, count: cl_uint, pointers: In<HostPtr>, sizes: In<usize>) -> Result {
        require(count > 0, CL_INVALID_VALUE)?;
        let mut sizes = sizes.elements(count as usize).into_iter().flatten();
        for pointer in pointers.list(count, CL_INVALID_VALUE)? {
            self.shared(pointer, sizes.next().unwrap_or(0))?;
        }
        self.pass(CL_COMMAND_SVM_MIGRATE_MEM)
    }
}
