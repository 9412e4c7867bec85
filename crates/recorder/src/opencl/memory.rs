//! Creating and releasing buffers, images, pipes, SVM and samplers.

use std::ffi::c_void;

use opencl_sys::*;
use warptape_calls::{Access, Backing, Buffer, BufferId, BufferKind, Image, Object, Op, Sampler, SamplerId};

use super::ask::ask;
use super::context::{Callback, property};
use super::hook::{Forward, Hook};
use super::objects::{Allocation, Memory, Objects, objects};
use super::{Handle, transfer};
use crate::counters::Series;
use crate::peek;
use crate::turn;

type Format = *const cl_image_format;

hooks! {
    clCreateBuffer(context: Handle, flags: u64, size: usize, host: Handle; error) -> Handle =
        |hook| create(hook, |objects| buffer(objects, context, flags, size, host), Some(host));
    clCreateBufferWithProperties(context: Handle, how: *const u64, flags: u64, size: usize, host: Handle; error)
        -> Handle = |hook| create(hook, |objects| buffer(objects, context, flags, size, host), Some(host));
    clCreateSubBuffer(parent: Handle, flags: u64, kind: u32, region: *const c_void; error) -> Handle =
        |hook| create(hook, |objects| sub_buffer(objects, parent, flags, region), None);
    clCreateImage(context: Handle, flags: u64, format: Format, shape: *const cl_image_desc, host: Handle; error)
        -> Handle = |hook| create(hook, |objects| image(objects, context, flags, format, peek::one(shape), host), None);
    clCreateImageWithProperties(context: Handle, how: *const u64, flags: u64, format: Format,
        shape: *const cl_image_desc, host: Handle; error) -> Handle =
        |hook| create(hook, |objects| image(objects, context, flags, format, peek::one(shape), host), None);
    clCreateImage2D(context: Handle, flags: u64, format: Format, width: usize, height: usize, pitch: usize,
        host: Handle; error) -> Handle = |hook| {
            let shape = old_shape(CL_MEM_OBJECT_IMAGE2D, [width, height, 1]);
            create(hook, |objects| image(objects, context, flags, format, Some(shape), host), None)
        };
    clCreateImage3D(context: Handle, flags: u64, format: Format, width: usize, height: usize, depth: usize,
        row_pitch: usize, slice_pitch: usize, host: Handle; error) -> Handle = |hook| {
            let shape = old_shape(CL_MEM_OBJECT_IMAGE3D, [width, height, depth]);
            create(hook, |objects| image(objects, context, flags, format, Some(shape), host), None)
        };
    clCreatePipe(context: Handle, flags: u64, packet: u32, packets: u32, how: *const isize; error) -> Handle =
        |hook| create(hook, |objects| pipe(objects, context, flags, packet as usize * packets as usize), None);
    clCreateFromGLBuffer(context: Handle, flags: u64, name: u32; error) -> Handle =
        |hook| create(hook, |objects| foreign(objects, context, flags), None);
    clCreateFromGLRenderbuffer(context: Handle, flags: u64, name: u32; error) -> Handle =
        |hook| create(hook, |objects| foreign(objects, context, flags), None);
    clCreateFromGLTexture(context: Handle, flags: u64, target: u32, level: i32, name: u32; error) -> Handle =
        |hook| create(hook, |objects| foreign(objects, context, flags), None);
    clCreateFromGLTexture2D(context: Handle, flags: u64, target: u32, level: i32, name: u32; error) -> Handle =
        |hook| create(hook, |objects| foreign(objects, context, flags), None);
    clCreateFromGLTexture3D(context: Handle, flags: u64, target: u32, level: i32, name: u32; error) -> Handle =
        |hook| create(hook, |objects| foreign(objects, context, flags), None);
    clRetainMemObject(buffer: Handle) -> i32 = |hook| hook.retain::<Memory>(buffer);
    clReleaseMemObject(buffer: Handle) -> i32 = |hook| hook.release::<Memory>(buffer);
    clSetMemObjectDestructorCallback(buffer: Handle, notify: Callback, data: Handle) -> i32 =
        |hook| hook.other::<Memory>(buffer);
    clSVMAlloc(context: Handle, flags: u64, size: usize, alignment: u32) -> Handle =
        |hook| allocate(hook, context, flags, size);
    clSVMFree(context: Handle, address: Handle) -> () = |hook| free(hook, address);
    clCreateSampler(context: Handle, normalized: u32, addressing: u32, filter: u32; error) -> Handle =
        |hook| create_sampler(hook, context, Sampler { normalized: normalized != 0, addressing, filter });
    clCreateSamplerWithProperties(context: Handle, how: *const u64; error) -> Handle =
        |hook| create_sampler(hook, context, sampler_from(how));
    clRetainSampler(sampler: Handle) -> i32 = |hook| hook.retain::<Sampler>(sampler);
    clReleaseSampler(sampler: Handle) -> i32 = |hook| hook.release::<Sampler>(sampler);
}

const KERNEL_FLAGS: u64 = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
const HOST_FLAGS: u64 = CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS;

/// `copied` is where a plain buffer's first contents may come from.
fn create(
    hook: Hook<impl Forward<Handle>>,
    describe: impl FnOnce(&Objects) -> Memory,
    copied: Option<Handle>,
) -> Handle {
    let described = std::cell::Cell::new(None);
    hook.run(
        |_| {
            let memory = describe(&objects());
            let op = Op::CreateBuffer(memory.buffer.clone());
            described.set(Some(memory));
            op
        },
        |recorder, call, handle| {
            let Some(mut memory) = described.take() else { return };
            measure(&mut memory.buffer, handle);
            if let (Backing::Copied { digest }, Some(host)) = (&mut memory.buffer.backing, copied) {
                // SAFETY: the platform has just read the same bytes.
                *digest = unsafe { transfer::digest(recorder, host as u64, memory.buffer.size) };
            }
            let mut buffer = memory.buffer.clone();
            buffer.id = objects().create(recorder, call, handle, |id| {
                let root = if memory.root == BufferId::UNKNOWN { id } else { memory.root };
                Memory { buffer: Buffer { id, ..memory.buffer }, root, ..memory }
            });
            call.op = Op::CreateBuffer(buffer);
        },
    )
}

/// Fills in what only the platform knows.
fn measure(buffer: &mut Buffer, handle: Handle) {
    if buffer.backing != Backing::Foreign && !matches!(buffer.kind, BufferKind::Image(_)) {
        return;
    }
    let kind = ask!(clGetMemObjectInfo(handle, CL_MEM_TYPE)).value().unwrap_or(CL_MEM_OBJECT_BUFFER);
    if kind == CL_MEM_OBJECT_BUFFER {
        buffer.size = ask!(clGetMemObjectInfo(handle, CL_MEM_SIZE)).value().unwrap_or(0);
        return;
    }
    let sizes = [CL_IMAGE_ELEMENT_SIZE, CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH, CL_IMAGE_ARRAY_SIZE];
    let [pixel_size, sizes @ ..] = sizes.map(|what| ask!(clGetImageInfo(handle, what)).value().unwrap_or(0));
    let image = image_of(kind, ask!(clGetImageInfo(handle, CL_IMAGE_FORMAT)).value(), sizes);
    buffer.kind = BufferKind::Image(Image { pixel_size: pixel_size as u64, ..image });
    buffer.size = image.extent.iter().fold(pixel_size as u64, |size, &n| size.saturating_mul(n));
}

fn image_of(kind: u32, format: Option<cl_image_format>, [width, height, depth, layers]: [usize; 4]) -> Image {
    let extent = match kind {
        CL_MEM_OBJECT_IMAGE1D_ARRAY => [width, layers, 1],
        CL_MEM_OBJECT_IMAGE2D => [width, height, 1],
        CL_MEM_OBJECT_IMAGE2D_ARRAY => [width, height, layers],
        CL_MEM_OBJECT_IMAGE3D => [width, height, depth],
        _ => [width, 1, 1],
    };
    let (order, channel) = format.map_or((0, 0), |it| (it.image_channel_order, it.image_channel_data_type));
    Image { kind, order, channel, pixel_size: 0, extent: extent.map(|n| n.max(1) as u64) }
}

fn access(flags: u64, read_only: u64, write_only: u64) -> Access {
    match flags {
        _ if flags & read_only != 0 => Access::ReadOnly,
        _ if flags & write_only != 0 => Access::WriteOnly,
        _ => Access::ReadWrite,
    }
}

fn new(objects: &Objects, context: Handle, flags: u64, size: usize, backing: Backing) -> Memory {
    let buffer = Buffer {
        id: BufferId::UNKNOWN,
        context: objects.contexts.id(context),
        kind: BufferKind::Plain,
        size: size as u64,
        access: access(flags, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY),
        host_access: match flags & CL_MEM_HOST_NO_ACCESS {
            0 => access(flags, CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY),
            _ => Access::None,
        },
        backing,
        flags,
    };
    Memory { buffer, root: BufferId::UNKNOWN, offset: 0, root_address: None }
}

fn buffer(objects: &Objects, context: Handle, flags: u64, size: usize, host: Handle) -> Memory {
    let address = host as u64;
    let new = |backing| new(objects, context, flags, size, backing);
    match objects.allocation(address).filter(|svm| address - svm.address < svm.size) {
        _ if flags & CL_MEM_COPY_HOST_PTR != 0 => new(Backing::Copied { digest: None }),
        _ if flags & CL_MEM_USE_HOST_PTR == 0 => new(Backing::Fresh),
        None => new(Backing::Host { address }),
        Some(svm) => {
            let offset = address - svm.address;
            let part = new(Backing::Part { parent: svm.id, offset });
            Memory { root: svm.id, offset, root_address: Some(svm.address), ..part }
        }
    }
}

/// Memory that is `size` bytes of another's, from `offset`.
fn part(objects: &Objects, parent: Handle, flags: u64, offset: u64, size: usize) -> Memory {
    let backing = Backing::Part { parent: objects.buffers.id(parent), offset };
    let Some(whole) = objects.buffers.get(parent) else {
        return new(objects, std::ptr::null_mut(), flags, size, backing);
    };
    let inherited = |group: u64| if flags & group == 0 { whole.buffer.flags & group } else { 0 };
    let flags = flags | inherited(KERNEL_FLAGS) | inherited(HOST_FLAGS);
    let buffer = Buffer {
        context: whole.buffer.context,
        ..new(objects, std::ptr::null_mut(), flags, size, backing).buffer
    };
    Memory { buffer, offset: whole.offset.saturating_add(offset), ..whole.clone() }
}

fn sub_buffer(objects: &Objects, parent: Handle, flags: u64, region: *const c_void) -> Memory {
    let [origin, size] = peek::list(region.cast::<usize>(), 2).try_into().unwrap_or_default();
    part(objects, parent, flags, origin as u64, size)
}

fn image(
    objects: &Objects,
    context: Handle,
    flags: u64,
    format: Format,
    shape: Option<cl_image_desc>,
    host: Handle,
) -> Memory {
    let shape = shape.unwrap_or_else(|| old_shape(0, [0; 3]));
    let mut memory = match shape.buffer.is_null() {
        true => buffer(objects, context, flags, 0, host),
        false => part(objects, shape.buffer, flags, 0, 0),
    };
    let sizes = [shape.image_width, shape.image_height, shape.image_depth, shape.image_array_size];
    memory.buffer.kind = BufferKind::Image(image_of(shape.image_type, peek::one(format), sizes));
    memory
}

fn old_shape(image_type: u32, [image_width, image_height, image_depth]: [usize; 3]) -> cl_image_desc {
    // SAFETY: zeros are a valid description.
    cl_image_desc { image_type, image_width, image_height, image_depth, ..unsafe { std::mem::zeroed() } }
}

fn pipe(objects: &Objects, context: Handle, flags: u64, size: usize) -> Memory {
    let mut memory = new(objects, context, flags, size, Backing::Fresh);
    memory.buffer.kind = BufferKind::Pipe;
    memory
}

fn foreign(objects: &Objects, context: Handle, flags: u64) -> Memory {
    new(objects, context, flags, 0, Backing::Foreign)
}

fn allocate(hook: Hook<impl Forward<Handle>>, context: Handle, flags: u64, size: usize) -> Handle {
    let describe = |id, address| {
        let kind = BufferKind::Addressed { address, coherent: flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0 };
        Buffer { id, kind, ..new(&objects(), context, flags, size, Backing::Fresh).buffer }
    };
    // The function has no code for its failure.
    let with_code = |(address, _): (Handle, i32)| {
        (address, if address.is_null() { CL_MEM_OBJECT_ALLOCATION_FAILURE } else { CL_SUCCESS })
    };
    hook.instead(|forward| move || with_code(forward())).run(
        |_| Op::CreateBuffer(describe(BufferId::UNKNOWN, 0)),
        |recorder, call, address: Handle| {
            let (id, address) = (BufferId(recorder.counters.next(Series::Buffer)), address as u64);
            let buffer = describe(id, address);
            let (size, context, access) = (buffer.size, context as usize, buffer.access);
            let atomics = flags & CL_MEM_SVM_ATOMICS != 0;
            objects().allocations.insert(address, Allocation { id, address, size, context, access, atomics });
            call.created.push((Object::Buffer(id), address));
            call.op = Op::CreateBuffer(buffer);
        },
    )
}

fn free(hook: Hook<impl Forward<()>>, address: Handle) {
    if address.is_null() {
        return hook.plain(|_| Op::Other { objects: Vec::new() });
    }
    let describe = |_| {
        let id = objects().allocations.remove(&(address as u64)).map(|svm| svm.id);
        // Another thread's launch may be reading it, having met a stale pointer to it.
        turn::wait_for_launch();
        Op::Release { object: Object::Buffer(id.unwrap_or_default()), remaining: 0 }
    };
    hook.run(describe, |_, _, ()| {});
}

fn sampler_from(how: *const u64) -> Sampler {
    let get = |key, default: u32| property(how, key).map_or(default, |value| value as u32);
    Sampler {
        normalized: get(CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE) != 0,
        addressing: get(CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP),
        filter: get(CL_SAMPLER_FILTER_MODE, CL_FILTER_NEAREST),
    }
}

fn create_sampler(hook: Hook<impl Forward<Handle>>, context: Handle, state: Sampler) -> Handle {
    let op = |sampler| Op::CreateSampler { sampler, context: objects().contexts.id(context), state };
    hook.run(
        |_| op(SamplerId::UNKNOWN),
        |recorder, call, handle| {
            let id = objects().create(recorder, call, handle, |_| state);
            call.op = op(id);
        },
    )
}
