//! Turns `clEnqueueNDRangeKernel` into a launch state that borrows the buffers' memory.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use opencl_sys::*;
use warptape_api_check::live::Ticket;
use warptape_launch::{
    Arg, BufferAccess, BufferView, Geometry, InvalidGeometry, Launch, LaunchState, Surroundings,
};

use super::buffer::Buffer;
use super::handle::{Handle, Kind, Ref};
use super::kernel::{Argument, Kernel};
use super::queue::Enqueue;
use super::raw::In;
use super::svm::Shared;
use super::{Result, absent, device, require};
use crate::host::lock;
use crate::memory::{self, Store, Turn};
use crate::runner::{self, Interrupted};

/// The sizes of a launch, as the program gave them.
pub struct NdRange {
    pub dimensions: cl_uint,
    pub offset: In<usize>,
    pub global: In<usize>,
    pub local: In<usize>,
}

impl NdRange {
    fn read(&self, sizes: In<usize>, beyond: u64) -> Option<[u64; 3]> {
        let mut sizes = sizes.elements(self.dimensions as usize)?;
        Some([(); 3].map(|()| sizes.next().map_or(beyond, |size| size as u64)))
    }

    /// Nothing for a range with no work-items, which since OpenCL 2.1 is no error.
    fn geometry(&self, kernel: &Kernel) -> Result<Option<Geometry>> {
        require((1..=3).contains(&self.dimensions), CL_INVALID_WORK_DIMENSION)?;
        let Some(global) = self.read(self.global, 1).filter(|global| !global.contains(&0)) else {
            return Ok(None);
        };
        let (offset, local) = (self.read(self.offset, 0).unwrap_or_default(), self.read(self.local, 1));
        shape(kernel, self.dimensions, global, local, offset).map(Some)
    }
}

fn shape(
    kernel: &Kernel,
    dimensions: u32,
    global: [u64; 3],
    local: Option<[u64; 3]>,
    offset: [u64; 3],
) -> Result<Geometry> {
    let required = kernel.ir().required_group_size;
    let local = match local {
        None => required.unwrap_or_else(|| Geometry::default_local(global)),
        Some(local) => {
            // A size that is too large in one dimension is too large a group too; drivers give either error.
            require(local.iter().all(|&size| size <= device::GROUP_SIZE as u64), CL_INVALID_WORK_ITEM_SIZE)?;
            local.map(|size| size as u32)
        }
    };
    require(required.is_none_or(|required| required == local), CL_INVALID_WORK_GROUP_SIZE)?;
    let geometry = Geometry { dimensions, global, local, offset };
    geometry.check().map(|()| geometry).map_err(|invalid| match invalid {
        InvalidGeometry::Dimensions => CL_INVALID_WORK_DIMENSION,
        InvalidGeometry::Uneven if kernel.executable.allows_partial_groups => {
            absent::refuse("clEnqueueNDRangeKernel", absent::PARTIAL_GROUPS, CL_INVALID_WORK_GROUP_SIZE)
        }
        InvalidGeometry::GroupSize | InvalidGeometry::Uneven => CL_INVALID_WORK_GROUP_SIZE,
        InvalidGeometry::TooLarge if Geometry { offset: [0; 3], ..geometry }.check().is_ok() => {
            CL_INVALID_GLOBAL_OFFSET
        }
        InvalidGeometry::TooLarge => CL_INVALID_GLOBAL_WORK_SIZE,
    })
}

/// A kernel's arguments as they are now. Each view's `allocation` is an index into `stores`, and its offset is
/// within that store.
#[derive(Default)]
struct Bound {
    args: Vec<Arg>,
    surroundings: Surroundings,
    /// With the address that kernels must see, for shared memory.
    stores: Vec<(Arc<Store>, Option<u64>)>,
    /// They live until the launch has ended.
    buffers: Vec<Ref<Buffer>>,
}

impl Bound {
    fn of(kernel: &Kernel) -> Result<Self> {
        // Outlives the lock, since it may come to hold the last reference to a buffer.
        let mut bound = Self::default();
        let (heap, args) = (&kernel.program.context.heap, lock(&kernel.args));
        let mut shares = kernel.follows_pointers.load(Relaxed);
        for (position, argument) in args.iter().enumerate() {
            let arg = match argument.as_ref().ok_or(CL_INVALID_KERNEL_ARGS)? {
                Argument::Bytes(bytes) => Arg::Bytes(bytes.clone()),
                Argument::Null => Arg::Null,
                &Argument::Local(size) => Arg::Local { size },
                Argument::Buffer(buffer) => {
                    let buffer = buffer.upgrade().ok_or(CL_INVALID_MEM_OBJECT)?;
                    let view =
                        bound.view((&buffer.store, None), &buffer.extent, buffer.access(), buffer.number);
                    bound.surroundings.images.extend(buffer.shape.map(|shape| (position, shape.image)));
                    bound.buffers.push(buffer);
                    Arg::Buffer(view)
                }
                Argument::Shared(pointer, was) => {
                    shares = true;
                    let address = pointer.at(0).addr() as u64;
                    match heap.find(*pointer) {
                        Some(shared) => Arg::Interior {
                            view: bound.shared(&shared),
                            start: address - shared.address as u64,
                        },
                        None => {
                            bound.surroundings.freed.push(was.clone());
                            Arg::Bytes(address.to_le_bytes().into())
                        }
                    }
                }
            };
            bound.args.push(arg);
        }
        // Devices let such a kernel reach allocations that the program did not list, and programs rely on it.
        if shares {
            bound.surroundings.buffers = heap.all().iter().map(|shared| bound.shared(shared)).collect();
        }
        Ok(bound)
    }

    fn shared(&mut self, shared: &Shared) -> BufferView {
        self.view(
            (&shared.store, Some(shared.address as u64)),
            &(0..shared.size),
            shared.access,
            shared.number,
        )
    }

    fn view(
        &mut self,
        (store, address): (&Arc<Store>, Option<u64>),
        extent: &Range<usize>,
        access: BufferAccess,
        number: u64,
    ) -> BufferView {
        let (allocation, offset, size) = (self.stores.len(), extent.start as u64, extent.len() as u64);
        self.stores.push((Arc::clone(store), address));
        BufferView { allocation, offset, size, access, number: Some(number), name: None }
    }
}

fn run(turn: &mut Turn, ticket: &Ticket, mut launch: Launch, stores: &[(Arc<Store>, Option<u64>)]) -> Result {
    let (mut memory, places) = memory::lend(turn, &stores.iter().map(|store| &store.0).collect::<Vec<_>>());
    let views = launch.args.iter_mut().filter_map(|arg| match arg {
        Arg::Buffer(view) | Arg::Interior { view, .. } => Some(view),
        _ => None,
    });
    for view in views.chain(&mut launch.surroundings.buffers) {
        let (place, address) = (places[view.allocation], stores[view.allocation].1);
        view.allocation = place.allocation;
        view.offset += place.offset as u64;
        if let Some(address) = address {
            memory[place.allocation].address = Some(address - place.offset as u64);
        }
    }
    for (arg, &number) in launch.args.iter_mut().zip(&ticket.numbers) {
        if let Arg::Buffer(view) = arg {
            view.number = number.or(view.number);
        }
    }
    launch.name_buffers(|index, _| Some(ticket.names.get(index)?.as_deref()?.to_owned()));
    runner::get()
        .launch(ticket, &mut LaunchState { launch, memory })
        .map(drop)
        .map_err(|Interrupted| CL_OUT_OF_RESOURCES)
}

impl Enqueue {
    pub fn nd_range(self, kernel: Handle, range: NdRange) -> Result {
        self.launch(CL_COMMAND_NDRANGE_KERNEL, kernel, |kernel| range.geometry(kernel))
    }

    pub fn task(self, kernel: Handle) -> Result {
        self.launch(CL_COMMAND_TASK, kernel, |kernel| {
            shape(kernel, 1, [1; 3], Some([1; 3]), [0; 3]).map(Some)
        })
    }

    fn launch(
        self,
        kind: cl_command_type,
        kernel: Handle,
        geometry: impl FnOnce(&Kernel) -> Result<Option<Geometry>>,
    ) -> Result {
        let kernel = Kernel::lookup(kernel)?;
        self.queue.context.check_same(&kernel.program.context)?;
        let Bound { args, surroundings, stores, buffers } = Bound::of(&kernel)?;
        let geometry = geometry(&kernel)?;
        require(kernel.local_bytes() <= device::LOCAL_BYTES, CL_OUT_OF_RESOURCES)?;
        let (module, name) = (Arc::clone(kernel.module()), kernel.ir().name.clone());
        let mut launch =
            geometry.map(|geometry| Launch { module, kernel: name, geometry, args, surroundings });
        let ticket = runner::ticket();
        self.submit(kind, move |turn| {
            let _ = &buffers;
            launch.take().map_or(Ok(()), |launch| run(turn, &ticket, launch, &stores))
        })
    }
}
