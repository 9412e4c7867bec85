//! Allocations, symbols, pools and questions about pointers.

use warptape_calls::cuda::{INVALID_VALUE, NOT_FOUND};

use crate::cuda::handle::{self, Handle};
use crate::cuda::raw::Ptr;
use crate::cuda::space::{Allocation, Kind};
use crate::cuda::{Device, Result, properties, refuse, require};

/// The device's own pool, and the only one. It keeps nothing back.
const POOL: Handle = handle::Kind::Other.handle(0);
const RELEASE_THRESHOLD: u32 = 4;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Extent(pub [u64; 3]);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct PitchedPtr {
    pub address: u64,
    pub pitch: u64,
    pub width: u64,
    pub height: u64,
}

/// The start of a `cudaPointerAttributes`, which is all of it in version 12.
#[repr(C)]
#[derive(Clone, Copy)]
struct PointerAttributes {
    kind: i32,
    device: i32,
    on_device: u64,
    on_host: u64,
}

fn attributes(allocation: Option<&Allocation>, address: u64) -> PointerAttributes {
    let Some(Allocation { kind, .. }) = allocation else {
        return PointerAttributes { kind: 0, device: -2, on_device: 0, on_host: address };
    };
    let on_host = if kind.is_shared() { address } else { 0 };
    let kind = if kind.is_pinned() { 1 } else { 2 + i32::from(kind.is_managed()) };
    PointerAttributes { kind, device: 0, on_device: address, on_host }
}

/// By `CUpointer_attribute`. An address that is no allocation's has zeros.
fn pointer_attribute(allocation: Option<&Allocation>, address: u64, which: u32, to: Ptr<u8>) -> Result {
    let known = attributes(allocation, address);
    let of = |field: fn(&Allocation) -> u64| allocation.map_or(0, field);
    let (value, size) = match which {
        1 => (of(|it| it.context), 8),
        2 => (known.kind.min(2) as u64, 4),
        3 => (known.on_device, 8),
        4 => (known.on_host, 8),
        7 => (of(|it| it.id.0), 8),
        // The headers do not say how wide a boolean is here, and programs clear theirs first.
        8 => ((known.kind == 3).into(), 1),
        13 => (allocation.is_some().into(), 1),
        9 => (known.device as u64, 4),
        11 => (of(|it| it.address), 8),
        12 => (of(|it| it.size), 8),
        _ => return Err(refuse(format_args!("the pointer attribute {which}"))),
    };
    to.write(&value.to_le_bytes()[..size])
}

fn rows(d: &mut Device, address: Ptr<u64>, pitch: Ptr<u64>, width: u64, height: u64) -> Result {
    address.check().and(pitch.check())?;
    let made = d.allocate_rows(width, height)?;
    address.set(made.0).and(pitch.set(made.1))
}

fn holder(d: &Device, address: u64) -> Option<&Allocation> {
    d.space.holding(address).map(|allocation| &**allocation)
}

entries! { Context, d:
    cudaMalloc, cuMemAlloc/v2: (to: Ptr<u64>, size: u64) = to.receive(|| d.allocate(Kind::Device, size));
    cudaMallocManaged, cuMemAllocManaged: (to: Ptr<u64>, size: u64, flags: u32) =
        require(matches!(flags, 1 | 2), INVALID_VALUE)
            .and_then(|()| to.receive(|| d.allocate(Kind::Managed, size)));
    cudaMallocHost, cuMemAllocHost/v2: (to: Ptr<u64>, size: u64) =
        to.receive(|| d.allocate(Kind::Pinned { flags: 0 }, size));
    cudaHostAlloc, cuMemHostAlloc: (to: Ptr<u64>, size: u64, flags: u32) =
        require(flags < 8, INVALID_VALUE)
            .and_then(|()| to.receive(|| d.allocate(Kind::Pinned { flags }, size)));
    cudaMallocPitch, cuMemAllocPitch/v2: (to: Ptr<u64>, pitch: Ptr<u64>, width: u64, height: u64) =
        rows(d, to, pitch, width, height);
    cudaMalloc3D: (to: Ptr<PitchedPtr>, extent: Extent) = to.receive(|| {
        let [width, height, depth] = extent.0;
        let (address, pitch) = d.allocate_rows(width, height.saturating_mul(depth))?;
        Ok(PitchedPtr { address, pitch, width, height })
    });
    cudaMallocAsync/sz, cuMemAllocAsync/sz: (to: Ptr<u64>, size: u64, stream: Handle) =
        to.receive(|| d.allocate_in(stream, size));
    cudaMallocFromPoolAsync/sz, cuMemAllocFromPoolAsync/sz:
        (to: Ptr<u64>, size: u64, pool: Handle, stream: Handle) =
        require(pool == POOL, INVALID_VALUE).and_then(|()| to.receive(|| d.allocate_in(stream, size)));
    cudaHostRegister, cuMemHostRegister/any: (address: u64, size: u64) = d.register_host(address, size);

    cudaFree, cuMemFree/v2: (address: u64) =
        d.free(address, |kind| matches!(kind, Kind::Device | Kind::Managed));
    cudaFreeHost, cuMemFreeHost: (address: u64) = d.free(address, |kind| matches!(kind, Kind::Pinned { .. }));
    cudaHostUnregister, cuMemHostUnregister: (address: u64) =
        require(address != 0, INVALID_VALUE).and_then(|()| d.free(address, |kind| kind == Kind::Registered));
    cudaFreeAsync/sz, cuMemFreeAsync/sz: (address: u64, stream: Handle) = d.free_in(stream, address);

    cudaMemGetInfo, cuMemGetInfo/v2: (free: Ptr<u64>, total: Ptr<u64>) = {
        free.offer(properties::memory() - d.space.taken);
        total.offer(properties::memory());
        Ok(())
    };
    cudaHostGetDevicePointer, cuMemHostGetDevicePointer/v2: (to: Ptr<u64>, address: u64) =
        require(holder(d, address).is_some_and(|it| it.kind.is_shared()), INVALID_VALUE)
            .and_then(|()| to.set(address));
    // All pinned memory is mapped.
    cudaHostGetFlags, cuMemHostGetFlags: (to: Ptr<u32>, address: u64) =
        match holder(d, address).map(|it| it.kind) {
        Some(Kind::Pinned { flags }) => to.set(flags | 2),
        Some(Kind::Registered) => to.set(2),
        _ => Err(INVALID_VALUE),
    };
    cuMemGetAddressRange/v2: (start: Ptr<u64>, size: Ptr<u64>, address: u64) =
        holder(d, address).ok_or(NOT_FOUND).map(|it| {
        start.offer(it.address);
        size.offer(it.size);
    });
    cudaPointerGetAttributes: (to: Ptr<PointerAttributes>, address: u64) =
        to.set(attributes(holder(d, address), address));
    cudaGetSymbolAddress: (to: Ptr<u64>, symbol: u64) = to.set(d.symbol(symbol)?.address);
    cudaGetSymbolSize: (to: Ptr<u64>, symbol: u64) = to.set(d.symbol(symbol)?.size);

    // Their later arguments differ between versions, and only say where and when.
    cudaMemPrefetchAsync/sz, cudaMemPrefetchAsync/v2sz, cuMemPrefetchAsync/sz, cuMemPrefetchAsync/v2sz,
        cudaMemAdvise/any,
        cuMemAdvise/any: (address: u64, size: u64) = d.check_managed(address, size);
    cudaStreamAttachMemAsync/sz, cuStreamAttachMemAsync/sz: (stream: Handle, address: u64) =
        d.queue(stream).and_then(|_| d.check_managed(address, 1));

    cudaDeviceGetDefaultMemPool, cudaDeviceGetMemPool, cuDeviceGetDefaultMemPool, cuDeviceGetMemPool:
        (pool: Ptr<Handle>, device: i32) = properties::check(device).and_then(|()| pool.set(POOL));
    cudaMemPoolTrimTo, cuMemPoolTrimTo: (pool: Handle) = require(pool == POOL, INVALID_VALUE);
    // They say when memory may be reused, and it never is.
    cudaMemPoolSetAttribute, cuMemPoolSetAttribute: (pool: Handle, which: u32) =
        require(pool == POOL && (1..=RELEASE_THRESHOLD).contains(&which), INVALID_VALUE);
}

entries! { Driver, d:
    cuPointerGetAttribute: (to: Ptr<u8>, which: u32, address: u64) =
        pointer_attribute(Some(holder(d, address).ok_or(INVALID_VALUE)?), address, which, to);
    cuPointerGetAttributes: (count: u32, which: Ptr<u32>, to: Ptr<Ptr<u8>>, address: u64) =
        (0..count as usize)
        .try_for_each(|at| pointer_attribute(holder(d, address), address, which.nth(at).get()?, to.nth(at)
            .get()?));
}
