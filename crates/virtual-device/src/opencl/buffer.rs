//! Buffers, sub-buffers and images: a range of a store, and flags that say who may touch it.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use opencl_sys::*;
use warptape_launch::BufferAccess;

use super::callback::Destructors;
use super::context::Context;
use super::handle::{Handle, Kind, Object, Ref};
use super::image::Shape;
use super::info::Info;
use super::raw::{HostPtr, In};
use super::{Result, device, require};
use crate::host::lock;
use crate::memory::{ALIGNMENT, Store};
use crate::runner;

const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const PLACEMENT: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

pub struct Buffer {
    pub context: Ref<Context>,
    pub number: u64,
    pub store: Arc<Store>,
    /// Its bytes within the store.
    pub extent: Range<usize>,
    /// If it is an image.
    pub shape: Option<Shape>,
    flags: cl_mem_flags,
    parent: Option<Ref<Buffer>>,
    properties: Vec<u64>,
    /// One entry for each mapping that is open.
    pub mappings: Mutex<Vec<HostPtr>>,
    pub destructors: Destructors,
}

impl Kind for Buffer {
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;

    fn dying(&mut self, handle: Handle) {
        self.destructors.run(handle);
    }
}

fn check_flags(flags: cl_mem_flags, allowed: cl_mem_flags) -> Result {
    let at_most_one = |group: cl_mem_flags| (flags & group).count_ones() <= 1;
    let placed = flags & CL_MEM_USE_HOST_PTR == 0 || at_most_one(PLACEMENT);
    require(
        flags & !allowed == 0 && at_most_one(KERNEL_ACCESS) && at_most_one(HOST_ACCESS) && placed,
        CL_INVALID_VALUE,
    )
}

/// Buffers, images and shared allocations count together.
pub fn next_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub fn allocate(
    context: Handle,
    properties: In<u64>,
    flags: cl_mem_flags,
    size: usize,
    host: HostPtr,
) -> Result<Buffer> {
    let context = Context::lookup(context)?;
    let properties = properties.properties();
    require(properties.len() <= 1, CL_INVALID_PROPERTY)?;
    check_flags(flags, KERNEL_ACCESS | HOST_ACCESS | PLACEMENT)?;
    require(size > 0 && size as u64 <= device::max_buffer_bytes(), CL_INVALID_BUFFER_SIZE)?;
    // A buffer over shared memory knows which of its bytes have been written.
    if flags & CL_MEM_USE_HOST_PTR != 0
        && let Ok(Some((store, extent))) = context.heap.range(host, size)
    {
        return Ok(Buffer { properties, ..Buffer::new(context, store, extent, flags) });
    }
    let store = match (host.non_null(), flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) {
        (None, 0) => Store::zeroed(size, !runner::get().tracks_definedness()),
        (Some(_), CL_MEM_COPY_HOST_PTR) => host.as_input().bytes(size).and_then(Store::copy_of),
        // SAFETY: with this flag, the program promises that the memory outlives the buffer's use.
        (Some(start), CL_MEM_USE_HOST_PTR) => Some(unsafe { Store::borrowed(start, size) }),
        _ => return Err(CL_INVALID_HOST_PTR),
    };
    let store = Arc::new(store.ok_or(CL_MEM_OBJECT_ALLOCATION_FAILURE)?);
    let flags = if flags == 0 { CL_MEM_READ_WRITE } else { flags };
    Ok(Buffer { properties, ..Buffer::new(context, store, 0..size, flags) })
}

impl Buffer {
    fn new(context: Ref<Context>, store: Arc<Store>, extent: Range<usize>, flags: cl_mem_flags) -> Self {
        let (number, (shape, parent, properties, mappings, destructors)) =
            (next_number(), Default::default());
        Self { context, number, store, extent, shape, flags, parent, properties, mappings, destructors }
    }

    pub fn shaped(self, shape: Shape) -> Self {
        Self { shape: Some(shape), ..self }
    }

    pub fn access(&self) -> BufferAccess {
        match self.flags & KERNEL_ACCESS {
            CL_MEM_READ_ONLY if self.flags & CL_MEM_USE_HOST_PTR != 0 => BufferAccess::Sealed,
            CL_MEM_READ_ONLY => BufferAccess::ReadOnly,
            CL_MEM_WRITE_ONLY => BufferAccess::WriteOnly,
            _ => BufferAccess::ReadWrite,
        }
    }

    pub fn check_host_reads(&self) -> Result {
        require(self.flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS) == 0, CL_INVALID_OPERATION)
    }

    pub fn check_host_writes(&self) -> Result {
        require(self.flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS) == 0, CL_INVALID_OPERATION)
    }

    fn start_of_whole(&self) -> usize {
        self.parent.as_ref().map_or(self.extent.start, |parent| parent.start_of_whole())
    }

    /// Where `size` bytes at `offset` lie in the store.
    pub fn range(&self, offset: usize, size: usize) -> Result<Range<usize>> {
        let end = offset.checked_add(size).filter(|&end| end <= self.extent.len()).ok_or(CL_INVALID_VALUE)?;
        Ok(self.extent.start + offset..self.extent.start + end)
    }
}

impl Object<Buffer> {
    pub fn create_part(
        self: &Arc<Self>,
        flags: cl_mem_flags,
        kind: cl_buffer_create_type,
        region: In<cl_buffer_region>,
    ) -> Result<Handle> {
        require(self.parent.is_none() && self.shape.is_none(), CL_INVALID_MEM_OBJECT)?;
        require(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE)?;
        let region = region.get().ok_or(CL_INVALID_VALUE)?;
        let extent = self.range(region.origin, region.size)?;
        require(region.size > 0, CL_INVALID_BUFFER_SIZE)?;
        require(region.origin.is_multiple_of(ALIGNMENT), CL_MISALIGNED_SUB_BUFFER_OFFSET)?;
        Object::create(self.part(flags, extent)?)
    }

    /// A buffer over these bytes of the store.
    pub fn part(self: &Arc<Self>, mut flags: cl_mem_flags, extent: Range<usize>) -> Result<Buffer> {
        check_flags(flags, KERNEL_ACCESS | HOST_ACCESS)?;
        // A part inherits what it leaves unsaid, and may narrow its parent's access but not widen it.
        for (group, widest, narrowest) in
            [(KERNEL_ACCESS, CL_MEM_READ_WRITE, 0), (HOST_ACCESS, 0, CL_MEM_HOST_NO_ACCESS)]
        {
            let (inherited, own) = (self.flags & group, flags & group);
            require(
                [0, inherited, narrowest].contains(&own) || [0, widest].contains(&inherited),
                CL_INVALID_VALUE,
            )?;
            if own == 0 {
                flags |= inherited;
            }
        }
        let flags = flags | self.flags & PLACEMENT;
        let part = Buffer::new(Arc::clone(&self.context), Arc::clone(&self.store), extent, flags);
        Ok(Buffer { parent: Some(Arc::clone(self)), ..part })
    }

    pub fn info(&self, name: cl_mem_info) -> Result<Info> {
        Ok(match name {
            CL_MEM_TYPE => self.shape.map_or(CL_MEM_OBJECT_BUFFER, |shape| shape.kind).into(),
            CL_MEM_FLAGS => self.flags.into(),
            CL_MEM_SIZE => self.extent.len().into(),
            CL_MEM_OFFSET => (self.extent.start - self.start_of_whole()).into(),
            CL_MEM_HOST_PTR if self.flags & CL_MEM_USE_HOST_PTR == 0 => HostPtr::NULL.into(),
            CL_MEM_HOST_PTR => HostPtr::new(self.store.pointer(&self.extent)).into(),
            CL_MEM_MAP_COUNT => (lock(&self.mappings).len() as cl_uint).into(),
            CL_MEM_REFERENCE_COUNT => self.retains().into(),
            CL_MEM_CONTEXT => self.context.handle.into(),
            CL_MEM_ASSOCIATED_MEMOBJECT => {
                self.parent.as_ref().map_or(Handle::NULL, |parent| parent.handle).into()
            }
            CL_MEM_USES_SVM_POINTER => {
                let start = HostPtr::new(self.store.pointer(&self.extent));
                (self.flags & CL_MEM_USE_HOST_PTR != 0 && self.context.heap.find(start).is_some()).into()
            }
            CL_MEM_PROPERTIES => Info::array(self.properties.iter().copied()),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}
