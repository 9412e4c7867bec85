//! Copies and fills. A function whose name ends in `Async` takes a stream after the arguments of its twin.

use warptape_calls::cuda::{INVALID_DIRECTION, INVALID_VALUE};

use super::memory::{Extent, PitchedPtr};
use crate::cuda::handle::Handle;
use crate::cuda::raw::Ptr;
use crate::cuda::stream::Work;
use crate::cuda::transfer::{Copy, Fill, Side};
use crate::cuda::{Device, Result, properties, require};

/// Declares both twins. The body gives their [`Work`].
macro_rules! transfers {
    ($device:ident: $($plain:ident / $form:ident $(, $queued:ident / $queued_form:ident)?: $args:tt =
        $body:expr;)*) => {$(
        entries! { Context,
            $device: $plain / $form: $args = { let work = $body?; $device.submit(0, true, work) }; }
        $(transfers!(@ $device $queued $queued_form $args $body);)?
    )*};
    (@ $device:ident $name:ident $form:ident ($($args:tt)*) $body:expr) => {
        entries! { Context, $device:
            $name / $form:
                ($($args)*, stream: Handle) = { let work = $body?; $device.submit(stream, false, work) };
        }
    };
}

const ANY: u32 = 4;

#[repr(C)]
#[derive(Clone, Copy)]
struct RuntimeSide {
    array: Handle,
    origin: [u64; 3],
    pointer: PitchedPtr,
}

/// `cudaMemcpy3DParms`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RuntimeBox {
    from: RuntimeSide,
    to: RuntimeSide,
    extent: [u64; 3],
    kind: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Memory {
    kind: u32,
    host: u64,
    device: u64,
    array: Handle,
}

/// One side of a `CUDA_MEMCPY2D`, and of a `CUDA_MEMCPY3D`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Plane([u64; 2], Memory, u64);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Volume {
    origin: [u64; 3],
    level: u64,
    memory: Memory,
    reserved: u64,
    pitch: u64,
    rows: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct DriverBox<S, const N: usize> {
    from: S,
    to: S,
    extent: [u64; N],
}

pub fn linear(to: Side, from: Side, size: u64, kind: u32) -> Result<Work> {
    Copy::linear(to, from, size).directed(kind).map(Work::Copy)
}

fn plane(to: Side, from: Side, width: u64, rows: u64, kind: u32) -> Result<Work> {
    Copy { to, from, extent: [width, rows, 1] }.directed(kind).map(Work::Copy)
}

pub fn rows(address: u64, pitch: u64) -> Side {
    Side::any(address).pitched(pitch, 0)
}

pub fn fill(to: Side, extent: [u64; 3], pattern: &[u8]) -> Result<Work> {
    let extent = [extent[0].saturating_mul(pattern.len() as u64), extent[1], extent[2]];
    Ok(Work::Fill(Fill { to: Side { on_device: true, ..to }, extent, pattern: pattern.to_vec() }))
}

/// `toward` is the one direction that may name the host.
pub fn symbol(d: &mut Device, symbol: u64, offset: u64, kind: u32, toward: u32) -> Result<Side> {
    let variable = d.symbol(symbol)?;
    require([toward, 3, ANY].contains(&kind), INVALID_DIRECTION)?;
    // Further on, the address could be another allocation's.
    require(offset <= variable.size, INVALID_VALUE)?;
    Ok(Side::device(variable.address + offset))
}

/// Widths count texels if either side is an array, and otherwise bytes.
pub fn runtime_box(d: &Device, RuntimeBox { from, to, mut extent, kind }: RuntimeBox) -> Result<Work> {
    let texel = |side: RuntimeSide| d.textures.array(side.array).map_or(1, |array| array.format.bytes());
    extent[0] = extent[0].saturating_mul(texel(from).max(texel(to)));
    let side = |side @ RuntimeSide { array, origin: [x, y, z], pointer }| {
        require((array == 0) != (pointer.address == 0), INVALID_VALUE)?;
        match array {
            0 => Ok(Side::any(pointer.address).pitched(pointer.pitch, pointer.height).moved([x, y, z])),
            _ => d.textures.side(array, [x.saturating_mul(texel(side)), y, z], extent),
        }
    };
    Copy { to: side(to)?, from: side(from)?, extent }.directed(kind).map(Work::Copy)
}

pub fn driver_box(d: &Device, DriverBox { from, to, extent }: DriverBox<Volume, 3>) -> Result<Work> {
    let side = |Volume { origin, memory, pitch, rows, .. }| {
        let side = match memory.kind {
            1 => Side::any(memory.host),
            2 => Side::device(memory.device),
            3 => return d.textures.side(memory.array, origin, extent),
            4 => Side::any(memory.device),
            _ => return Err(INVALID_VALUE),
        };
        Ok(side.pitched(pitch, rows).moved(origin))
    };
    Ok(Work::Copy(Copy { to: side(to)?, from: side(from)?, extent }))
}

fn driver_plane(
    d: &Device,
    DriverBox { from, to, extent: [width, height] }: DriverBox<Plane, 2>,
) -> Result<Work> {
    let volume = |Plane([x, y], memory, pitch)| Volume {
        origin: [x, y, 0],
        level: 0,
        memory,
        reserved: 0,
        pitch,
        rows: 0,
    };
    driver_box(d, DriverBox { from: volume(from), to: volume(to), extent: [width, height, 1] })
}

transfers! { d:
    cudaMemcpy/ds, cudaMemcpyAsync/sz: (to: u64, from: u64, size: u64, kind: u32) =
        linear(Side::any(to), Side::any(from), size, kind);
    cudaMemcpy2D/ds, cudaMemcpy2DAsync/sz:
        (to: u64, to_pitch: u64, from: u64, from_pitch: u64, width: u64, height: u64, kind: u32) =
        plane(rows(to, to_pitch), rows(from, from_pitch), width, height, kind);
    cudaMemcpy3D/ds, cudaMemcpy3DAsync/sz: (what: Ptr<RuntimeBox>) = runtime_box(d, what.get()?);
    cudaMemcpyPeer/ds, cudaMemcpyPeerAsync/sz: (to: u64, target: i32, from: u64, source: i32, size: u64) =
        properties::check(target).and(properties::check(source))
            .and(linear(Side::any(to), Side::any(from), size, 3));
    cudaMemcpyToSymbol/ds, cudaMemcpyToSymbolAsync/sz:
        (to: u64, from: u64, size: u64, offset: u64, kind: u32) =
        linear(symbol(d, to, offset, kind, 1)?, Side::any(from), size, kind);
    cudaMemcpyFromSymbol/ds, cudaMemcpyFromSymbolAsync/sz:
        (to: u64, from: u64, size: u64, offset: u64, kind: u32) =
        linear(Side::any(to), symbol(d, from, offset, kind, 2)?, size, kind);
    cudaMemcpy2DToArray/ds, cudaMemcpy2DToArrayAsync/sz:
        (to: Handle, x: u64, y: u64, from: u64, pitch: u64, width: u64, height: u64, kind: u32) =
        plane(d.textures.side(to, [x, y, 0], [width, height, 1])?, rows(from, pitch), width, height, kind);
    cudaMemcpy2DFromArray/ds, cudaMemcpy2DFromArrayAsync/sz:
        (to: u64, pitch: u64, from: Handle, x: u64, y: u64, width: u64, height: u64, kind: u32) =
        plane(rows(to, pitch), d.textures.side(from, [x, y, 0], [width, height, 1])?, width, height, kind);
    cudaMemcpy2DArrayToArray/ds:
        (to: Handle, x: u64, y: u64, from: Handle, u: u64, v: u64, width: u64, height: u64, kind: u32) = {
        let side = |array, x, y| d.textures.side(array, [x, y, 0], [width, height, 1]);
        plane(side(to, x, y)?, side(from, u, v)?, width, height, kind)
    };
    cudaMemcpyToArray/ds, cudaMemcpyToArrayAsync/sz:
        (to: Handle, x: u64, y: u64, from: u64, size: u64, kind: u32) =
        linear(d.textures.start(to, x, y)?, Side::any(from), size, kind);
    cudaMemcpyFromArray/ds, cudaMemcpyFromArrayAsync/sz:
        (to: u64, from: Handle, x: u64, y: u64, size: u64, kind: u32) =
        linear(Side::any(to), d.textures.start(from, x, y)?, size, kind);
    cudaMemset/ds, cudaMemsetAsync/sz: (to: u64, value: i32, size: u64) =
        fill(Side::any(to), [size, 1, 1], &[value as u8]);
    cudaMemset2D/ds, cudaMemset2DAsync/sz: (to: u64, pitch: u64, value: i32, width: u64, height: u64) =
        fill(rows(to, pitch), [width, height, 1], &[value as u8]);
    cudaMemset3D/ds, cudaMemset3DAsync/sz: (to: PitchedPtr, value: i32, extent: Extent) =
        fill(Side::any(to.address).pitched(to.pitch, to.height), extent.0, &[value as u8]);

    cuMemcpy/ds, cuMemcpyAsync/sz: (to: u64, from: u64, size: u64) =
        linear(Side::any(to), Side::any(from), size, ANY);
    cuMemcpyHtoD/v2ds, cuMemcpyHtoDAsync/v2sz: (to: u64, from: u64, size: u64) =
        linear(Side::any(to), Side::any(from), size, 1);
    cuMemcpyDtoH/v2ds, cuMemcpyDtoHAsync/v2sz: (to: u64, from: u64, size: u64) =
        linear(Side::any(to), Side::any(from), size, 2);
    cuMemcpyDtoD/v2ds, cuMemcpyDtoDAsync/v2sz: (to: u64, from: u64, size: u64) =
        linear(Side::any(to), Side::any(from), size, 3);
    cuMemcpyHtoA/v2ds: (to: Handle, x: u64, from: u64, size: u64) =
        linear(d.textures.start(to, x, 0)?, Side::any(from), size, 1);
    cuMemcpyAtoH/v2ds: (to: u64, from: Handle, x: u64, size: u64) =
        linear(Side::any(to), d.textures.start(from, x, 0)?, size, 2);
    cuMemcpy2D/v2ds, cuMemcpy2DAsync/v2sz: (what: Ptr<DriverBox<Plane, 2>>) = driver_plane(d, what.get()?);
    cuMemcpy2DUnaligned/v2ds: (what: Ptr<DriverBox<Plane, 2>>) = driver_plane(d, what.get()?);
    cuMemcpy3D/v2ds, cuMemcpy3DAsync/v2sz: (what: Ptr<DriverBox<Volume, 3>>) = driver_box(d, what.get()?);
    cuMemsetD8/v2ds, cuMemsetD8Async/sz: (to: u64, value: u8, count: u64) =
        fill(Side::any(to), [count, 1, 1], &[value]);
    cuMemsetD16/v2ds, cuMemsetD16Async/sz: (to: u64, value: u16, count: u64) =
        fill(Side::any(to), [count, 1, 1], &value.to_le_bytes());
    cuMemsetD32/v2ds, cuMemsetD32Async/sz: (to: u64, value: u32, count: u64) =
        fill(Side::any(to), [count, 1, 1], &value.to_le_bytes());
    cuMemsetD2D8/v2ds, cuMemsetD2D8Async/sz: (to: u64, pitch: u64, value: u8, width: u64, height: u64) =
        fill(rows(to, pitch), [width, height, 1], &[value]);
    cuMemsetD2D16/v2ds, cuMemsetD2D16Async/sz: (to: u64, pitch: u64, value: u16, width: u64, height: u64) =
        fill(rows(to, pitch), [width, height, 1], &value.to_le_bytes());
    cuMemsetD2D32/v2ds, cuMemsetD2D32Async/sz: (to: u64, pitch: u64, value: u32, width: u64, height: u64) =
        fill(rows(to, pitch), [width, height, 1], &value.to_le_bytes());
}
