//! Allocating and freeing.

use std::ptr::NonNull;
use std::sync::Arc;

use warptape_calls::cuda::{
    HOST_MEMORY_ALREADY_REGISTERED, HOST_MEMORY_NOT_REGISTERED, INVALID_VALUE, OUT_OF_MEMORY, is_runtime,
};
use warptape_calls::{Access, Action, Backing, Buffer, BufferId, BufferKind, ContextId, Object, Op};
use warptape_tape::tap::Series;

use super::handle::Handle;
use super::space::{Allocation, Kind};
use super::stream::Slot;
use super::{Device, Result, properties, refuse, require};
use crate::memory::Store;
use crate::{host, runner};

/// Of the rows of pitched memory.
const PITCH: u64 = 512;

fn creation(id: BufferId, kind: Kind, address: u64, size: u64, backing: Backing) -> Op {
    Op::CreateBuffer(Buffer {
        id,
        context: ContextId::UNKNOWN,
        kind: BufferKind::Addressed { address, coherent: kind.is_shared() },
        size,
        access: Access::ReadWrite,
        host_access: Access::ReadWrite,
        backing,
        flags: if let Kind::Pinned { flags } = kind { flags.into() } else { 0 },
    })
}

impl Device {
    /// As `cudaMalloc` and its kin. The runtime gives null for no bytes.
    pub(super) fn allocate(&mut self, kind: Kind, size: u64) -> Result<u64> {
        if size == 0 {
            return require(is_runtime(self.call.function) || kind.is_pinned(), INVALID_VALUE).map(|()| 0);
        }
        if !self.call.function.ends_with("Async") {
            self.forbid_in_capture()?;
        }
        self.create(kind, size, Backing::Fresh).map(|allocation| allocation.address)
    }

    /// Gives the address and the pitch.
    pub(super) fn allocate_rows(&mut self, width: u64, rows: u64) -> Result<(u64, u64)> {
        let pitch = width.checked_next_multiple_of(PITCH).ok_or(OUT_OF_MEMORY)?;
        Ok((self.allocate(Kind::Device, pitch.saturating_mul(rows))?, pitch))
    }

    pub(super) fn allocate_in(&mut self, stream: Handle, size: u64) -> Result<u64> {
        self.refuse_captured(stream)?;
        self.allocate(Kind::Device, size)
    }

    fn refuse_captured(&mut self, stream: Handle) -> Result {
        let queue = self.queue(stream)?;
        match self.captures.is_capturing(queue) {
            true => Err(refuse(format_args!("`{}` in a graph", self.call.function))),
            false => Ok(()),
        }
    }

    pub(super) fn create(&mut self, kind: Kind, size: u64, backing: Backing) -> Result<Arc<Allocation>> {
        let defined = backing != Backing::Fresh || !runner::get().tracks_definedness();
        let room = properties::memory() - if kind.is_shared() { 0 } else { self.space.taken };
        match (size <= room).then(|| self.space.reserve(size, kind.is_shared(), defined)).flatten() {
            Some((address, store)) => Ok(self.adopt(kind, address, size, store, backing)),
            None => self.fail(creation(BufferId::UNKNOWN, kind, 0, size, backing), OUT_OF_MEMORY),
        }
    }

    fn adopt(
        &mut self,
        kind: Kind,
        address: u64,
        size: u64,
        store: Store,
        backing: Backing,
    ) -> Arc<Allocation> {
        crate::pool::forget(address, size);
        let id = BufferId(self.call.number(Series::Buffer));
        let mut name =
            if let Backing::Variable { name } = &backing { Some(name.as_str().into()) } else { None };
        self.list(creation(id, kind, address, size, backing), Some((Object::Buffer(id), address)));
        host::recorder::exchange(|exchange| name = exchange.name.take().or(name.take()));
        let context = self.current_context();
        self.space.add(Allocation { id, name, kind, context, address, size, store: Arc::new(store) })
    }

    /// Zeros that the program does not know of.
    pub(super) fn create_internal(&mut self, size: u64, name: &str) -> Result<Arc<Allocation>> {
        require(size <= properties::memory() - self.space.taken, OUT_OF_MEMORY)?;
        let (address, store) = self.space.reserve(size, false, true).ok_or(OUT_OF_MEMORY)?;
        let (id, name, context) = (BufferId::UNKNOWN, Some(name.into()), self.current_context());
        Ok(self.space.add(Allocation {
            id,
            name,
            kind: Kind::Internal,
            context,
            address,
            size,
            store: Arc::new(store),
        }))
    }

    /// Writes bytes of ours to the start of an allocation.
    pub(super) fn initialise(&mut self, allocation: &Allocation, bytes: &[u8]) {
        // SAFETY: `bytes` is valid for its length.
        unsafe { allocation.store.write(&mut self.turn, 0..bytes.len(), bytes.as_ptr()) }
    }

    pub(super) fn register_host(&mut self, address: u64, size: u64) -> Result {
        let start = NonNull::new(address as *mut u8).filter(|_| size > 0).ok_or(INVALID_VALUE)?;
        let last = address.checked_add(size - 1).ok_or(INVALID_VALUE)?;
        if let Some(other) = self.space.below(last).filter(|other| other.range().end > address) {
            return Err(if other.kind == Kind::Registered {
                HOST_MEMORY_ALREADY_REGISTERED
            } else {
                INVALID_VALUE
            });
        }
        let page = host::page_size();
        let first = address - address % page;
        // SAFETY: this only asks whether all the pages are mapped.
        let status = unsafe { libc::msync(first as *mut _, (last - first + 1) as usize, libc::MS_ASYNC) };
        require(status == 0, INVALID_VALUE)?;
        // SAFETY: the program must keep it until it is unregistered.
        let store = unsafe { Store::borrowed(start, size as usize) };
        self.adopt(Kind::Registered, address, size, store, Backing::Host { address });
        Ok(())
    }

    /// The buffer that starts at an address, or did, and whether it is there to be freed as a `wanted` kind.
    fn to_free(&self, address: u64, wanted: fn(Kind) -> bool) -> (BufferId, bool) {
        let freed = || self.space.freed_at(address).filter(|freed| freed.address == address)?.number;
        match self.space.starting_at(address) {
            Some(allocation) => (allocation.id, wanted(allocation.kind)),
            None => (BufferId(freed().unwrap_or(0)), false),
        }
    }

    /// It waits for the device first.
    pub(super) fn free(&mut self, address: u64, wanted: fn(Kind) -> bool) -> Result {
        if address == 0 {
            return Ok(());
        }
        self.forbid_in_capture()?;
        let (id, is_live) = self.to_free(address, wanted);
        let error = if wanted(Kind::Registered) { HOST_MEMORY_NOT_REGISTERED } else { INVALID_VALUE };
        self.listed(Op::Release { object: Object::Buffer(id), remaining: 0 }, |device, _| {
            require(is_live, error)?;
            device.finish_all();
            device.space.remove(address);
            Ok(())
        })
    }

    pub(super) fn free_in(&mut self, stream: Handle, address: u64) -> Result {
        if address == 0 {
            return Ok(());
        }
        self.refuse_captured(stream)?;
        let (id, is_live) = self.to_free(address, |kind| kind == Kind::Device);
        let slot = Slot::on(self.queue(stream)?);
        self.enqueue(slot, Action::Free(vec![id]), require(is_live, INVALID_VALUE), |device, _| {
            device.space.remove(address);
            Ok(())
        })
    }

    /// Frees what a context allocated. Variables go with their modules.
    pub(super) fn clear_memory(&mut self, context: Handle) -> Vec<Object> {
        let ends = |it: &Arc<Allocation>| it.context == context && !matches!(it.kind, Kind::Variable { .. });
        let ending: Vec<_> = self.space.all().filter(|it| ends(it)).map(|it| (it.address, it.id)).collect();
        self.space.heap.take_if(|heap| ends(heap));
        self.space.workspace.take_if(|[workspace, _]| ends(workspace));
        ending.iter().for_each(|&(address, _)| self.space.remove(address));
        self.textures.retain(|handle| self.space.starting_at(handle).is_some());
        ending.into_iter().filter(|it| it.1 != BufferId::UNKNOWN).map(|it| Object::Buffer(it.1)).collect()
    }

    /// For hints about where managed memory is best kept, which change nothing that a program can see.
    pub(super) fn check_managed(&self, address: u64, size: u64) -> Result {
        let fits =
            |it: &&Arc<Allocation>| it.kind.is_managed() && (1..=it.range().end - address).contains(&size);
        require(self.space.holding(address).filter(fits).is_some(), INVALID_VALUE)
    }
}
