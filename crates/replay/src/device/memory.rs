//! A launch's memory on a device.
//!
//! SVM gets new addresses. So every aligned word in the launch's buffers and arguments that points into recorded SVM is moved
//! on the way in, and moved back on the way out. An integer that happens to equal such an address moves too.

use std::ptr::{null, null_mut};

use opencl_sys::*;
use warptape_calls::{Access, Image};
use warptape_tape::{Argument, Inputs, Region, Shape, Tape, View};

use super::Device;
use super::api::{Handle, Owned, call, check, create};
use crate::Halt;

const ORIGIN: [usize; 3] = [0; 3];

pub struct Loaded<'a> {
    device: &'a Device,
    inputs: &'a Inputs,
    /// For each region, its buffer, its image or its address.
    handles: Vec<Handle>,
    /// The recorded address, the new one and the size of each allocation.
    moves: Vec<[u64; 3]>,
    owned: Vec<Owned>,
}

impl<'a> Loaded<'a> {
    pub fn new(device: &'a Device, inputs: &'a Inputs) -> Result<Self, Halt> {
        let (api, context) = (device.api, device.context.handle);
        let mut loaded = Self { device, inputs, handles: Vec::new(), moves: Vec::new(), owned: Vec::new() };
        for (index, region) in inputs.regions.iter().enumerate() {
            let size = region.before.size();
            let handle = match region.shape {
                Shape::Bytes => loaded.buffer(size)?,
                Shape::Image(image) => loaded.image(index, image, size)?,
                Shape::Addressed { address } => {
                    // SAFETY: the context is ours.
                    let new = api
                        .clSVMAlloc
                        .map(|allocate| unsafe { allocate(context, CL_MEM_READ_WRITE, size as usize, 0) });
                    let new = new.unwrap_or(null_mut());
                    check(
                        "clSVMAlloc",
                        Some(if new.is_null() { CL_MEM_OBJECT_ALLOCATION_FAILURE } else { CL_SUCCESS }),
                    )?;
                    loaded.moves.push([address, new as u64, size]);
                    new
                }
            };
            loaded.handles.push(handle);
        }
        Ok(loaded)
    }

    fn keep(&mut self, owned: Owned) -> Handle {
        let handle = owned.handle;
        self.owned.push(owned);
        handle
    }

    fn buffer(&mut self, size: u64) -> Result<Handle, Halt> {
        let (api, context) = (self.device.api, self.device.context.handle);
        // SAFETY: the context is ours.
        let buffer = unsafe {
            create!(
                api,
                clCreateBuffer(context, CL_MEM_READ_WRITE, size as usize, null_mut()),
                clReleaseMemObject
            )
        };
        Ok(self.keep(buffer?))
    }

    fn image(&mut self, region: usize, image: Image, size: u64) -> Result<Handle, Halt> {
        let (api, context) = (self.device.api, self.device.context.handle);
        // Devices have formats that they can read or write, but not both.
        let access = self.inputs.args.iter().find_map(|arg| match arg {
            Argument::Memory(view) if view.region as usize == region => Some(view.access),
            _ => None,
        });
        let flags = match access {
            Some(Access::ReadOnly) => CL_MEM_READ_ONLY,
            Some(Access::WriteOnly) => CL_MEM_WRITE_ONLY,
            _ => CL_MEM_READ_WRITE,
        };
        let [width, rows, slices] = image.extent.map(|n| n as usize);
        let (height, depth, layers) = match image.kind {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => (0, 0, rows),
            CL_MEM_OBJECT_IMAGE2D => (rows, 0, 0),
            CL_MEM_OBJECT_IMAGE2D_ARRAY => (rows, 0, slices),
            CL_MEM_OBJECT_IMAGE3D => (rows, slices, 0),
            _ => (0, 0, 0),
        };
        let shape = cl_image_desc {
            image_type: image.kind,
            image_width: width,
            image_height: height,
            image_depth: depth,
            image_array_size: layers,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: if image.kind == CL_MEM_OBJECT_IMAGE1D_BUFFER { self.buffer(size)? } else { null_mut() },
        };
        let format =
            cl_image_format { image_channel_order: image.order, image_channel_data_type: image.channel };
        let mut pixel_size = 0usize;
        // SAFETY: the handles are ours, and the pointers are to locals.
        let made = unsafe {
            let made =
                create!(api, clCreateImage(context, flags, &format, &shape, null_mut()), clReleaseMemObject)?;
            call!(
                api,
                clGetImageInfo(
                    made.handle,
                    CL_IMAGE_ELEMENT_SIZE,
                    8,
                    (&raw mut pixel_size).cast(),
                    null_mut()
                )
            )?;
            made
        };
        // Otherwise a transfer would run past the recorded bytes.
        if pixel_size as u64 != image.pixel_size {
            return Err(Halt::Unsupported(
                "cannot replay an image whose pixels have another size here".into(),
            ));
        }
        Ok(self.keep(made))
    }

    pub fn bind(&mut self, kernel: Handle) -> Result<(), Halt> {
        let (api, context) = (self.device.api, self.device.context.handle);
        for (index, arg) in (0..).zip(&self.inputs.args) {
            // SAFETY: the handles are ours, and each value has the size that is passed.
            unsafe {
                let set = |size: usize, value: *const u8| {
                    call!(api, clSetKernelArg(kernel, index, size, value.cast()))
                };
                let set_handle = |handle: Handle| set(size_of::<Handle>(), (&raw const handle).cast());
                match *arg {
                    Argument::Bytes(ref bytes) => {
                        let mut bytes = bytes.to_vec();
                        super::relocate(&mut bytes, 0, self.moves.iter().copied());
                        set(bytes.len(), bytes.as_ptr())
                    }
                    Argument::Local { size } => set(size as usize, null()),
                    Argument::Null => set_handle(null_mut()),
                    Argument::Sampler(it) => {
                        let normalized = it.normalized.into();
                        let sampler = create!(
                            api,
                            clCreateSampler(context, normalized, it.addressing, it.filter),
                            clReleaseSampler
                        );
                        set_handle(self.keep(sampler?))
                    }
                    Argument::Memory(view) => match self.place(&view)? {
                        (address, true) => call!(api, clSetKernelArgSVMPointer(kernel, index, address)),
                        (handle, false) => set_handle(handle),
                    },
                }?;
            }
        }
        let addresses: Vec<_> = self.moves.iter().map(|&[_, new, _]| new).collect();
        if !addresses.is_empty() {
            let (size, list) = (size_of_val(&*addresses), addresses.as_ptr().cast());
            // SAFETY: the list has this size.
            unsafe { call!(api, clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, size, list))? };
        }
        Ok(())
    }

    /// What to pass for a view, and whether that is an address.
    fn place(&mut self, view: &View) -> Result<(Handle, bool), Halt> {
        let (region, handle) =
            (&self.inputs.regions[view.region as usize], self.handles[view.region as usize]);
        if matches!(region.shape, Shape::Addressed { .. }) {
            return Ok((handle.wrapping_byte_add((view.offset + view.start) as usize), true));
        } else if view.size == region.before.size() {
            return Ok((handle, false));
        }
        let part = cl_buffer_region { origin: view.offset as usize, size: view.size as usize };
        let (api, kind, part) = (self.device.api, CL_BUFFER_CREATE_TYPE_REGION, (&raw const part).cast());
        // SAFETY: the buffer is ours, and the pointer is to a local.
        let part = unsafe { create!(api, clCreateSubBuffer(handle, 0, kind, part), clReleaseMemObject) };
        Ok((self.keep(part?), false))
    }

    fn regions(&self) -> impl Iterator<Item = (&Region, Handle)> {
        self.inputs.regions.iter().zip(self.handles.iter().copied())
    }

    pub fn write(&self, tape: &Tape) -> Result<(), Halt> {
        let (api, queue) = (self.device.api, self.device.queue.handle);
        for (region, handle) in self.regions() {
            let mut bytes = tape.read(region.before)?;
            relocate(region, &mut bytes, self.moves.iter().copied());
            let (size, from) = (bytes.len(), bytes.as_ptr().cast());
            // SAFETY: the handles are ours, each transfer is of `size` bytes, and it blocks.
            unsafe {
                match region.shape {
                    Shape::Bytes => call!(
                        api,
                        clEnqueueWriteBuffer(queue, handle, CL_TRUE, 0, size, from, 0, null(), null_mut())
                    ),
                    Shape::Image(image) => {
                        let extent = image.extent.map(|n| n as usize);
                        call!(
                            api,
                            clEnqueueWriteImage(
                                queue,
                                handle,
                                CL_TRUE,
                                ORIGIN.as_ptr(),
                                extent.as_ptr(),
                                0,
                                0,
                                from,
                                0,
                                null(),
                                null_mut()
                            )
                        )
                    }
                    Shape::Addressed { .. } => call!(
                        api,
                        clEnqueueSVMMemcpy(queue, CL_TRUE, handle, from, size, 0, null(), null_mut())
                    ),
                }?;
            }
        }
        Ok(())
    }

    pub fn read(&self) -> Result<Vec<Vec<u8>>, Halt> {
        let (api, queue) = (self.device.api, self.device.queue.handle);
        let read = |(region, handle): (&Region, Handle)| {
            let mut bytes = vec![0; region.before.size() as usize];
            let (size, to) = (bytes.len(), bytes.as_mut_ptr().cast());
            // SAFETY: as in `write`.
            unsafe {
                match region.shape {
                    Shape::Bytes => call!(
                        api,
                        clEnqueueReadBuffer(queue, handle, CL_TRUE, 0, size, to, 0, null(), null_mut())
                    ),
                    Shape::Image(image) => {
                        let extent = image.extent.map(|n| n as usize);
                        call!(
                            api,
                            clEnqueueReadImage(
                                queue,
                                handle,
                                CL_TRUE,
                                ORIGIN.as_ptr(),
                                extent.as_ptr(),
                                0,
                                0,
                                to,
                                0,
                                null(),
                                null_mut()
                            )
                        )
                    }
                    Shape::Addressed { .. } => call!(
                        api,
                        clEnqueueSVMMemcpy(queue, CL_TRUE, to, handle, size, 0, null(), null_mut())
                    ),
                }?;
            }
            relocate(region, &mut bytes, self.moves.iter().map(|&[old, new, size]| [new, old, size]));
            Ok(bytes)
        };
        self.regions().map(read).collect()
    }
}

impl Drop for Loaded<'_> {
    fn drop(&mut self) {
        for (&[_, new, _], free) in self.moves.iter().zip(self.device.api.clSVMFree.iter().cycle()) {
            // SAFETY: the allocation is ours, and every command has been waited for.
            unsafe { free(self.device.context.handle, new as Handle) };
        }
    }
}

fn relocate(region: &Region, bytes: &mut [u8], moves: impl Iterator<Item = [u64; 3]>) {
    if !matches!(region.shape, Shape::Image(_)) {
        super::relocate(bytes, 0, moves);
    }
}
