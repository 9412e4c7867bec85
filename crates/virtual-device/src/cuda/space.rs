//! The device's addresses. They depend only on the order of a program's allocations, and none is used twice,
//! so a stale pointer is always told from a live one.
//!
//! Device memory is not mapped at its address, and the host faults there as it does on a GPU's. Managed and
//! pinned memory are, where the system has room there.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use warptape_calls::BufferId;
use warptape_launch::{BufferAccess, BufferView, Freed};

use super::handle::Handle;
use super::watch;
use crate::memory::Store;

/// Between the shadow of a sanitiser and where the system puts programs and mappings.
const SHARED: Range<u64> = 0x3500_0000_0000..0x3d00_0000_0000;
/// Its addresses fit in 47 bits, as a GPU's do. After two million allocations they go on beyond the host's.
const DEVICE: Range<u64> = SHARED.end..0x4500_0000_0000;
const BEYOND: Range<u64> = 1 << 48..1 << 56;
const SPACING: u64 = 4 << 20;
/// How far from an allocation a pointer still belongs to it, as in the engine.
const MARGIN: u64 = 1 << 20;
const MAX_FREED: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Device,
    Array,
    Managed,
    Pinned {
        flags: u32,
    },
    /// The program's own memory.
    Registered,
    Variable {
        managed: bool,
    },
    /// Ours: the kernels' heap, a texture's descriptor or a grid's barrier. It has no number.
    Internal,
}

impl Kind {
    pub fn is_pinned(self) -> bool {
        matches!(self, Self::Pinned { .. } | Self::Registered)
    }

    pub fn is_managed(self) -> bool {
        matches!(self, Self::Managed | Self::Variable { managed: true })
    }

    /// Whether the host can touch it.
    pub fn is_shared(self) -> bool {
        self.is_pinned() || self.is_managed()
    }
}

pub struct Allocation {
    pub id: BufferId,
    pub name: Option<Arc<str>>,
    pub kind: Kind,
    pub context: Handle,
    pub address: u64,
    pub size: u64,
    pub store: Arc<Store>,
}

impl Allocation {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address + self.size
    }

    fn number(&self) -> Option<u64> {
        Some(self.id.0).filter(|&number| number > 0)
    }

    /// All of it, as the launch's `allocation`th.
    pub fn view(&self, allocation: usize) -> BufferView {
        let (number, name) = (self.number(), self.name.as_deref().map(str::to_owned));
        BufferView { allocation, offset: 0, size: self.size, access: BufferAccess::ReadWrite, number, name }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.kind.is_shared() && self.kind != Kind::Registered {
            watch::forget(self.address);
            // SAFETY: `Space::reserve` made the mapping, and no launch is using its store.
            unsafe { libc::munmap(self.address as *mut _, self.size as usize) };
        }
    }
}

#[derive(Default)]
pub struct Space {
    live: BTreeMap<u64, Arc<Allocation>>,
    freed: BTreeMap<u64, Freed>,
    /// The addresses in `freed`, the latest last.
    ages: VecDeque<u64>,
    /// How far each range has been used.
    shared_used: u64,
    device_used: u64,
    /// The bytes that count against the device's memory.
    pub taken: u64,
    pub heap: Option<Arc<Allocation>>,
    /// The barrier of a cooperative launch, and the word that points to it.
    pub workspace: Option<[Arc<Allocation>; 2]>,
}

/// Whether no memory of the host's own can have this address. It has no branches, for scanning.
#[inline]
pub fn is_reserved(address: u64) -> bool {
    (address.wrapping_sub(SHARED.start - MARGIN) < DEVICE.end - SHARED.start + MARGIN)
        | (address.wrapping_sub(BEYOND.start - MARGIN) < BEYOND.end - BEYOND.start)
}

/// How far outside its bytes an allocation at this address is still meant.
fn margin(address: u64) -> u64 {
    if is_reserved(address) { MARGIN } else { 0 }
}

impl Space {
    /// An address, and `size` zeros. `size` is neither 0 nor more than the device has.
    pub fn reserve(&mut self, size: u64, is_shared: bool, defined: bool) -> Option<(u64, Store)> {
        let stride = size.next_multiple_of(SPACING) + SPACING;
        if !is_shared {
            let store = Store::zeroed(size as usize, defined)?;
            if DEVICE.contains(&(DEVICE.start + self.device_used))
                && DEVICE.start + self.device_used + stride > DEVICE.end
            {
                self.device_used = BEYOND.start - DEVICE.start;
            }
            let address =
                Some(DEVICE.start + self.device_used).filter(|address| address + stride <= BEYOND.end)?;
            self.device_used += stride;
            return Some((address, store));
        }
        let wish =
            Some(SHARED.start + self.shared_used).filter(|wish| wish + stride <= SHARED.end).unwrap_or(0);
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping whose address is only a wish disturbs nothing.
        let start = unsafe { libc::mmap(wish as *mut _, size as usize, access, kind, -1, 0) };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)?;
        self.shared_used += stride;
        // SAFETY: the mapping lasts as long as the allocation that is to hold the store.
        Some((start.as_ptr() as u64, unsafe { Store::borrowed(start, size as usize) }))
    }

    pub fn add(&mut self, allocation: Allocation) -> Arc<Allocation> {
        self.taken += if allocation.kind.is_shared() { 0 } else { allocation.size };
        let allocation = Arc::new(allocation);
        self.live.insert(allocation.address, allocation.clone());
        allocation
    }

    pub fn remove(&mut self, address: u64) {
        let Some(allocation) = self.live.remove(&address) else { return };
        self.taken -= if allocation.kind.is_shared() { 0 } else { allocation.size };
        // The system may give any other address out again.
        if is_reserved(address) {
            let BufferView { size, number, name, .. } = allocation.view(0);
            self.freed.insert(address, Freed { address, size, number, name });
            self.ages.push_back(address);
            if self.ages.len() > MAX_FREED {
                self.ages.pop_front().map(|oldest| self.freed.remove(&oldest));
            }
        }
    }

    pub fn all(&self) -> impl ExactSizeIterator<Item = &Arc<Allocation>> {
        self.live.values()
    }

    /// Whether any allocation lies where the system or the program put it.
    pub fn has_unreserved(&self) -> bool {
        self.live.range(..SHARED.start).chain(self.live.range(DEVICE.end..BEYOND.start)).next().is_some()
    }

    pub fn starting_at(&self, address: u64) -> Option<&Arc<Allocation>> {
        self.live.get(&address)
    }

    pub fn holding(&self, address: u64) -> Option<&Arc<Allocation>> {
        self.below(address).filter(|allocation| allocation.range().contains(&address))
    }

    /// The last one that starts at or before `address`.
    pub fn below(&self, address: u64) -> Option<&Arc<Allocation>> {
        self.live.range(..=address).next_back().map(|(_, allocation)| allocation)
    }

    /// The allocation that a pointer lies in, or has strayed from.
    pub fn near(&self, address: u64) -> Option<&Arc<Allocation>> {
        let margin = margin(address);
        self.below(address.saturating_add(margin))
            .filter(|allocation| address < allocation.range().end + margin)
    }

    pub fn freed_at(&self, address: u64) -> Option<&Freed> {
        let (_, freed) = self.freed.range(..=address).next_back()?;
        (address - freed.address < freed.size).then_some(freed)
    }

    /// The latest first.
    pub fn lately_freed(&self) -> impl Iterator<Item = &Freed> {
        self.ages.iter().rev().map(|address| &self.freed[address])
    }
}
