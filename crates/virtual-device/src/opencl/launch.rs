//! Turns `clEnqueueNDRangeKernel` into a launch state that borrows the buffers' memory.

use std::sync::Arc;

use opencl_sys::*;
use warptape_api_check::live::Ticket;
use warptape_launch::{Arg, BufferView, Geometry, InvalidGeometry, Launch, LaunchState};

use super::buffer::Buffer;
use super::handle::{Handle, Kind, Ref};
use super::kernel::{Argument, Kernel};
use super::queue::Enqueue;
use super::raw::In;
use super::{Result, absent, device, require};
use crate::host::lock;
use crate::memory::{self, Turn};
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

/// The kernel's arguments as they are now, and the buffers among them, in order. Each view's offset is still
/// within its store.
fn bind(kernel: &Kernel) -> Result<(Vec<Arg>, Vec<Ref<Buffer>>)> {
    // Outlives the lock, since it may come to hold the last reference to a buffer.
    let mut buffers = Vec::new();
    let args = lock(&kernel.args);
    let args = args.iter().map(|argument| {
        Ok(match argument.as_ref().ok_or(CL_INVALID_KERNEL_ARGS)? {
            Argument::Bytes(bytes) => Arg::Bytes(bytes.clone()),
            Argument::Null => Arg::Null,
            &Argument::Local(size) => Arg::Local { size },
            Argument::Buffer(buffer) => {
                let buffer = buffer.upgrade().ok_or(CL_INVALID_MEM_OBJECT)?;
                let view = BufferView {
                    allocation: 0,
                    offset: buffer.extent.start as u64,
                    size: buffer.extent.len() as u64,
                    access: buffer.access(),
                    number: Some(buffer.number),
                    name: None,
                };
                buffers.push(buffer);
                Arg::Buffer(view)
            }
        })
    });
    Ok((args.collect::<Result<_>>()?, buffers))
}

fn run(turn: &mut Turn, ticket: &Ticket, mut launch: Launch, buffers: &[Ref<Buffer>]) -> Result {
    let stores: Vec<_> = buffers.iter().map(|buffer| &buffer.store).collect();
    let (memory, places) = memory::lend(turn, &stores);
    let views =
        launch.args.iter_mut().filter_map(|arg| if let Arg::Buffer(view) = arg { Some(view) } else { None });
    for (view, place) in views.zip(places) {
        view.allocation = place.allocation;
        view.offset += place.offset as u64;
    }
    for (arg, &number) in launch.args.iter_mut().zip(&ticket.numbers) {
        if let Arg::Buffer(view) = arg {
            view.number = number.or(view.number);
        }
    }
    launch.name_buffers(|index, _| Some(ticket.names.get(index)?.as_deref()?.to_owned()));
    runner::get()
        .launch(ticket, &mut LaunchState { launch, memory })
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
        let (args, buffers) = bind(&kernel)?;
        let geometry = geometry(&kernel)?;
        require(kernel.local_bytes() <= device::LOCAL_BYTES, CL_OUT_OF_RESOURCES)?;
        let (module, name) = (Arc::clone(kernel.module()), kernel.ir().name.clone());
        let mut launch = geometry.map(|geometry| Launch {
            module,
            kernel: name,
            geometry,
            args,
            surroundings: Default::default(),
        });
        let ticket = runner::ticket();
        self.submit(kind, move |turn| {
            launch.take().map_or(Ok(()), |launch| run(turn, &ticket, launch, &buffers))
        })
    }
}
