//! Commands that move or map memory.

use std::ffi::c_void;

use opencl_sys::*;
use warptape_calls::{Action, BufferId, BufferKind, Image, MapAccess, Place, Span};
use warptape_tape::name_of;

use super::Handle;
use super::hook::{Forward, Hook, Queued};
use super::objects::{Objects, objects};
use crate::peek;
use crate::recorder::Recorder;

type Sizes = *const usize;
type Bytes = *const c_void;
type Wait = *const Handle;
type Out = *mut Handle;
type FreeFunction = Option<unsafe extern "C" fn(Handle, u32, *mut Handle, Handle)>;

hooks! {
    clEnqueueReadBuffer(queue: Handle, buffer: Handle, block: u32, offset: usize, size: usize, to: Handle,
        count: u32, wait: Wait, event: Out) -> i32 =
        |hook| copy(hook, Queued::new(queue, count, wait, event).blocking(block), |all| {
            (inside(all, buffer, linear(offset, size)), host(to, linear(0, size)))
        });
    clEnqueueWriteBuffer(queue: Handle, buffer: Handle, block: u32, offset: usize, size: usize, from: Bytes,
        count: u32, wait: Wait, event: Out) -> i32 =
        |hook| copy(hook, Queued::new(queue, count, wait, event).blocking(block), |all| {
            (host(from, linear(0, size)), inside(all, buffer, linear(offset, size)))
        });
    clEnqueueCopyBuffer(queue: Handle, from: Handle, to: Handle, from_offset: usize, to_offset: usize,
        size: usize, count: u32, wait: Wait, event: Out) -> i32 =
        |hook| copy(hook, Queued::new(queue, count, wait, event), |all| {
            (inside(all, from, linear(from_offset, size)), inside(all, to, linear(to_offset, size)))
        });
    clEnqueueReadBufferRect(queue: Handle, buffer: Handle, block: u32, origin: Sizes, host_origin: Sizes,
        region: Sizes, row: usize, slice: usize, host_row: usize, host_slice: usize, to: Handle,
        count: u32, wait: Wait, event: Out) -> i32 =
        |hook| copy(hook, Queued::new(queue, count, wait, event).blocking(block), |all| (
            inside(all, buffer, rectangle(origin, region, row, slice)),
            host(to, rectangle(host_origin, region, host_row, host_slice)),
        ));
    clEnqueueWriteBufferRect(queue: Handle, buffer: Handle, block: u32, origin: Sizes, host_origin: Sizes,
        region: Sizes, row: usize, slice: usize, host_row: usize, host_slice: usize, from: Bytes,
        count: u32, wait: Wait, event: Out) -> i32 =
        |hook| copy(hook, Queued::new(queue, count, wait, event).blocking(block), |all| (
            host(from, rectangle(host_origin, region, host_row, host_slice)),
            inside(all, buffer, rectangle(origin, region, row, slice)),
        ));
    clEnqueueCopyBufferRect(queue: Handle, from: Handle, to: Handle, from_origin: Sizes, to_origin: Sizes,
        region: Sizes, from_row: usize, from_slice: usize, to_row: usize, to_slice: usize,
        count: u32, wait: Wait, event: Out) -> i32 =
        |hook| copy(hook, Queued::new(queue, count, wait, event), |all| (
            inside(all, from, rectangle(from_origin, region, from_row, from_slice)),
            inside(all, to, rectangle(to_origin, region, to_row, to_slice)),
        ));
    clEnqueueReadImage(queue: Handle, image: Handle, block: u32, origin: Sizes, region: Sizes, row: usize,
        slice: usize, to: Handle, count: u32, wait: Wait, event: Out) -> i32 =
        |hook| copy(hook, Queued::new(queue, count, wait, event).blocking(block), |all| {
            let span = pixels(all, image, origin, region);
            (inside(all, image, span), host(to, host_pixels(all, image, span, row, slice)))
        });
    clEnqueueWriteImage(queue: Handle, image: Handle, block: u32, origin: Sizes, region: Sizes, row: usize,
        slice: usize, from: Bytes, count: u32, wait: Wait, event: Out) -> i32 =
        |hook| copy(hook, Queued::new(queue, count, wait, event).blocking(block), |all| {
            let span = pixels(all, image, origin, region);
            (host(from, host_pixels(all, image, span, row, slice)), inside(all, image, span))
        });
    clEnqueueCopyImage(queue: Handle, from: Handle, to: Handle, from_origin: Sizes, to_origin: Sizes,
        region: Sizes, count: u32, wait: Wait, event: Out) -> i32 =
        |hook| copy(hook, Queued::new(queue, count, wait, event), |all| (
            inside(all, from, pixels(all, from, from_origin, region)),
            inside(all, to, pixels(all, to, to_origin, region)),
        ));
    clEnqueueCopyImageToBuffer(queue: Handle, image: Handle, buffer: Handle, origin: Sizes, region: Sizes,
        offset: usize, count: u32, wait: Wait, event: Out) -> i32 =
        |hook| copy(hook, Queued::new(queue, count, wait, event), |all| {
            let span = pixels(all, image, origin, region);
            (inside(all, image, span), inside(all, buffer, boxed([offset as u64, 0, 0], span.extent, [0, 0])))
        });
    clEnqueueCopyBufferToImage(queue: Handle, buffer: Handle, image: Handle, offset: usize, origin: Sizes,
        region: Sizes, count: u32, wait: Wait, event: Out) -> i32 =
        |hook| copy(hook, Queued::new(queue, count, wait, event), |all| {
            let span = pixels(all, image, origin, region);
            (inside(all, buffer, boxed([offset as u64, 0, 0], span.extent, [0, 0])), inside(all, image, span))
        });
    clEnqueueSVMMemcpy(queue: Handle, block: u32, to: Handle, from: Bytes, size: usize,
        count: u32, wait: Wait, event: Out) -> i32 =
        |hook| copy(hook, Queued::new(queue, count, wait, event).blocking(block), |all| {
            (addressed(all, from, size), addressed(all, to, size))
        });
    clEnqueueFillBuffer(queue: Handle, buffer: Handle, pattern: Bytes, pattern_size: usize, offset: usize,
        size: usize, count: u32, wait: Wait, event: Out) -> i32 =
        |hook| hook.command(Queued::new(queue, count, wait, event), |all| {
            fill((all.buffers.id(buffer), linear(offset, size)), pattern, pattern_size)
        });
    clEnqueueFillImage(queue: Handle, image: Handle, colour: Bytes, origin: Sizes, region: Sizes,
        count: u32, wait: Wait, event: Out) -> i32 =
        |hook| hook.command(Queued::new(queue, count, wait, event), |all| {
            fill((all.buffers.id(image), pixels(all, image, origin, region)), colour, 16)
        });
    clEnqueueSVMMemFill(queue: Handle, address: Handle, pattern: Bytes, pattern_size: usize, size: usize,
        count: u32, wait: Wait, event: Out) -> i32 =
        |hook| hook.command(Queued::new(queue, count, wait, event), |all| {
            fill(svm(all, address, size), pattern, pattern_size)
        });
    clEnqueueMapBuffer(queue: Handle, buffer: Handle, block: u32, flags: u64, offset: usize, size: usize,
        count: u32, wait: Wait, event: Out; error) -> Handle =
        |hook| map(hook, Queued::new(queue, count, wait, event).blocking(block), flags, |address| address, |all| {
            (all.buffers.id(buffer), linear(offset, size))
        });
    clEnqueueMapImage(queue: Handle, image: Handle, block: u32, flags: u64, origin: Sizes, region: Sizes,
        row: *mut usize, slice: *mut usize, count: u32, wait: Wait, event: Out; error) -> Handle =
        |hook| map(hook, Queued::new(queue, count, wait, event).blocking(block), flags, |address| address, |all| {
            (all.buffers.id(image), pixels(all, image, origin, region))
        });
    clEnqueueSVMMap(queue: Handle, block: u32, flags: u64, address: Handle, size: usize,
        count: u32, wait: Wait, event: Out) -> i32 =
        |hook| map(hook, Queued::new(queue, count, wait, event).blocking(block), flags, |_| address, |all| {
            svm(all, address, size)
        });
    clEnqueueUnmapMemObject(queue: Handle, buffer: Handle, address: Handle, count: u32, wait: Wait, event: Out)
        -> i32 = |hook| unmap(hook, Queued::new(queue, count, wait, event), address, |all| all.buffers.id(buffer));
    clEnqueueSVMUnmap(queue: Handle, address: Handle, count: u32, wait: Wait, event: Out) -> i32 =
        |hook| unmap(hook, Queued::new(queue, count, wait, event), address, |all| all.locate(address as u64).0);
    clEnqueueMigrateMemObjects(queue: Handle, length: u32, buffers: Wait, flags: u64,
        count: u32, wait: Wait, event: Out) -> i32 =
        |hook| hook.command(Queued::new(queue, count, wait, event), |all| Action::Migrate {
            buffers: all_of(all, buffers, length),
            discard: flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED != 0,
        });
    // It may discard a part of each allocation, which the stream cannot say, so it claims none.
    clEnqueueSVMMigrateMem(queue: Handle, length: u32, addresses: *mut Bytes, sizes: Sizes, flags: u64,
        count: u32, wait: Wait, event: Out) -> i32 =
        |hook| hook.command(Queued::new(queue, count, wait, event), |all| Action::Migrate {
            buffers: svm_of(all, addresses.cast(), length),
            discard: false,
        });
    clEnqueueSVMFree(queue: Handle, length: u32, addresses: Out, free: FreeFunction, data: Handle,
        count: u32, wait: Wait, event: Out) -> i32 =
        |hook| free_later(hook, Queued::new(queue, count, wait, event), addresses, length, free.is_some());
    clEnqueueAcquireGLObjects(queue: Handle, length: u32, buffers: Wait, count: u32, wait: Wait, event: Out)
        -> i32 = |hook| opaque(hook, Queued::new(queue, count, wait, event), buffers, length);
    clEnqueueReleaseGLObjects(queue: Handle, length: u32, buffers: Wait, count: u32, wait: Wait, event: Out)
        -> i32 = |hook| opaque(hook, Queued::new(queue, count, wait, event), buffers, length);
    clEnqueueNativeKernel(queue: Handle, function: Option<unsafe extern "C" fn(Handle)>, args: Handle,
        size: usize, length: u32, buffers: Wait, places: *mut Bytes, count: u32, wait: Wait, event: Out) -> i32 =
        |hook| {
            // The function may wait for the host, and we do not see it end.
            crate::turn::Hold::new().forever();
            opaque(hook, Queued::new(queue, count, wait, event), buffers, length)
        };
}

fn linear(offset: usize, size: usize) -> Span {
    Span::linear(offset as u64, size as u64)
}

fn three(sizes: Sizes) -> [u64; 3] {
    peek::list(sizes.cast(), 3).try_into().unwrap_or_default()
}

/// A pitch of 0 means tightly packed.
fn boxed([x, y, z]: [u64; 3], extent: [u64; 3], [row, slice]: [u64; 2]) -> Span {
    let row = if row == 0 { extent[0] } else { row };
    let slice = if slice == 0 { extent[1].saturating_mul(row) } else { slice };
    let offset = x.saturating_add(y.saturating_mul(row)).saturating_add(z.saturating_mul(slice));
    Span { offset, extent, pitch: [row, slice] }
}

fn rectangle(origin: Sizes, region: Sizes, row: usize, slice: usize) -> Span {
    boxed(three(origin), three(region), [row as u64, slice as u64])
}

fn image_of(objects: &Objects, handle: Handle) -> Option<Image> {
    match objects.buffers.get(handle)?.buffer.kind {
        BufferKind::Image(image) => Some(image),
        _ => None,
    }
}

fn pixels(objects: &Objects, image: Handle, origin: Sizes, region: Sizes) -> Span {
    let (pixel, width, height) =
        image_of(objects, image).map_or((1, 0, 0), |it| (it.pixel_size, it.extent[0], it.extent[1]));
    let in_bytes = |[x, y, z]: [u64; 3]| [x.saturating_mul(pixel), y, z];
    boxed(in_bytes(three(origin)), in_bytes(three(region)), [pixel * width, pixel * width * height])
}

fn host_pixels(objects: &Objects, image: Handle, span: Span, row: usize, slice: usize) -> Span {
    // The layers of a one-dimensional array are our rows, and the host's slices.
    let layered = image_of(objects, image).is_some_and(|image| image.kind == CL_MEM_OBJECT_IMAGE1D_ARRAY);
    let pitch = if layered { [if slice == 0 { row } else { slice }, 0] } else { [row, slice] };
    boxed([0; 3], span.extent, pitch.map(|bytes| bytes as u64))
}

fn inside(objects: &Objects, buffer: Handle, span: Span) -> Place {
    Place::Buffer { buffer: objects.buffers.id(buffer), span }
}

fn host(address: Bytes, span: Span) -> Place {
    Place::Host { address: address as u64, span }
}

fn svm(objects: &Objects, address: Bytes, size: usize) -> (BufferId, Span) {
    let (buffer, offset) = objects.locate(address as u64);
    (buffer, Span::linear(offset, size as u64))
}

fn addressed(objects: &Objects, address: Bytes, size: usize) -> Place {
    match svm(objects, address, size) {
        (BufferId::UNKNOWN, _) => host(address, linear(0, size)),
        (buffer, span) => Place::Buffer { buffer, span },
    }
}

fn all_of(objects: &Objects, buffers: Wait, length: u32) -> Vec<BufferId> {
    peek::list(buffers, length as usize).into_iter().map(|buffer| objects.buffers.id(buffer)).collect()
}

fn svm_of(objects: &Objects, addresses: Wait, length: u32) -> Vec<BufferId> {
    peek::list(addresses, length as usize)
        .into_iter()
        .map(|address| objects.locate(address as u64).0)
        .collect()
}

/// Names the host's bytes, which must be readable, if the recorder is asked to read memory.
pub unsafe fn digest(recorder: &Recorder, address: u64, size: u64) -> Option<u64> {
    recorder.store().filter(|_| address != 0)?;
    // SAFETY: the caller's promise.
    let name = name_of(unsafe { std::slice::from_raw_parts(address as *const u8, size as usize) });
    name.first_chunk().copied().map(u64::from_le_bytes)
}

fn copy(
    hook: Hook<impl Forward<i32>>,
    queued: Queued,
    places: impl FnOnce(&Objects) -> (Place, Place),
) -> i32 {
    let describe = |objects: &Objects| {
        let (from, to) = places(objects);
        Action::Copy { from, to, digest: None }
    };
    hook.command_then(queued, describe, |recorder, action, _| {
        // Until a write has run, an earlier command may still be filling its source.
        if let Action::Copy { from: Place::Host { address, span }, to: Place::Buffer { .. }, digest: found } =
            action
            && queued.blocking
            && *span == Span::linear(0, span.size())
        {
            // SAFETY: the platform has just read the same bytes.
            *found = unsafe { digest(recorder, *address, span.size()) };
        }
    })
}

fn fill((buffer, span): (BufferId, Span), pattern: Bytes, size: usize) -> Action {
    // No pattern is larger than a `long16`.
    Action::Fill { buffer, span, pattern: peek::list(pattern.cast(), size.min(128)) }
}

fn map<R: Copy>(
    hook: Hook<impl Forward<R>>,
    queued: Queued,
    flags: u64,
    address_from: impl FnOnce(R) -> Handle,
    what: impl FnOnce(&Objects) -> (BufferId, Span),
) -> R {
    let access = match flags {
        CL_MAP_READ => MapAccess::Read,
        CL_MAP_WRITE_INVALIDATE_REGION => MapAccess::Replace,
        _ => MapAccess::ReadWrite,
    };
    let describe = |objects: &Objects| {
        let (buffer, span) = what(objects);
        Action::Map { buffer, span, access, address: 0 }
    };
    hook.command_then(queued, describe, |_, action, result| {
        if let Action::Map { buffer, span, address, .. } = action {
            *address = address_from(result) as u64;
            objects().maps.entry((*buffer, *address)).or_default().push((*span, access));
        }
    })
}

fn unmap(
    hook: Hook<impl Forward<i32>>,
    queued: Queued,
    address: Handle,
    buffer: impl FnOnce(&Objects) -> BufferId,
) -> i32 {
    let address = address as u64;
    let describe = |objects: &Objects| {
        let buffer = buffer(objects);
        let mapped = objects.maps.get(&(buffer, address)).and_then(|maps| maps.last().copied());
        Action::Unmap { buffer, address, mapped }
    };
    hook.command_then(queued, describe, |_, action, _| {
        let Action::Unmap { buffer, .. } = *action else { return };
        let maps = &mut objects().maps;
        if maps.get_mut(&(buffer, address)).is_some_and(|maps| maps.pop().is_some() && maps.is_empty()) {
            maps.remove(&(buffer, address));
        }
    })
}

fn free_later(
    hook: Hook<impl Forward<i32>>,
    queued: Queued,
    addresses: Wait,
    length: u32,
    by_program: bool,
) -> i32 {
    // The program's own function frees them, in calls that we see, or puts them back in its pool.
    if by_program {
        return hook.command(queued, |_| Action::Marker);
    }
    hook.command_then(
        queued,
        |objects| Action::Free(svm_of(objects, addresses, length)),
        |_, action, _| {
            if let Action::Free(freed) = action {
                objects().allocations.retain(|_, svm| !freed.contains(&svm.id));
            }
        },
    )
}

fn opaque(hook: Hook<impl Forward<i32>>, queued: Queued, buffers: Wait, length: u32) -> i32 {
    hook.command(queued, |objects| Action::Opaque(all_of(objects, buffers, length)))
}
