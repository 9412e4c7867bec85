//! All that one launch needs. A live call and a tape both become a [`LaunchState`], and the emulator
//! takes nothing else.

mod clusters;
mod definedness;
mod geometry;
mod image;
mod surroundings;
mod touched;

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

pub use clusters::{Clusters, MAX_CLUSTER_SIZE};
pub use definedness::Definedness;
pub use geometry::{Geometry, InvalidGeometry};
pub use image::{Image, PixelFormat, sampler_bytes};
pub use surroundings::{Freed, Surroundings, heap_bytes};
pub use touched::Touched;
use warptape_ir::ValidModule;

/// The most work-items in a group.
pub const MAX_GROUP_SIZE: u32 = 1024;
/// The most local memory of a group, variables and arguments together. Devices have up to 228 KiB, and
/// CPU platforms a few MiB.
pub const MAX_LOCAL_BYTES: u64 = 16 << 20;
/// The largest allocation.
pub const MAX_ALLOCATION_BYTES: u64 = 1 << 38;

pub struct LaunchState<'a> {
    pub launch: Launch,
    /// Changed in place by running the launch.
    pub memory: Vec<Allocation<'a>>,
}

impl LaunchState<'_> {
    /// Holds pointer arguments to the blocks of pools. `block` is given an argument's position and its address,
    /// and gives the addresses that it may reach; none of them if its block has been freed.
    pub fn confine(&mut self, block: impl Fn(usize, u64) -> Option<Range<u64>>) {
        for (position, arg) in self.launch.args.iter_mut().enumerate() {
            let start = if let Arg::Interior { start, .. } = arg { *start } else { 0 };
            let Some(mut view) = arg.view().cloned() else { continue };
            let Some(base) = self.memory.get(view.allocation).and_then(|it| it.address) else { continue };
            let first = base.saturating_add(view.offset);
            let pointer = first.saturating_add(start);
            let Some(block) = block(position, pointer) else { continue };
            let (from, to) =
                (block.start.clamp(first, pointer), block.end.min(first.saturating_add(view.size)));
            if block.is_empty() {
                let (number, name) = (view.number, view.name.clone());
                self.launch.surroundings.freed.push(Freed { address: pointer, size: 0, number, name });
            }
            (view.offset, view.size) = (from - base, to.saturating_sub(from));
            *arg = Arg::Interior { view, start: pointer - from };
        }
    }
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub module: Arc<ValidModule>,
    pub kernel: String,
    pub geometry: Geometry,
    /// One for each of the kernel's parameters.
    pub args: Vec<Arg>,
    pub surroundings: Surroundings,
}

impl Launch {
    /// As if it had none where they do not fit the grid; the engine refuses such a launch.
    pub fn clusters(&self) -> Clusters {
        let groups = self.geometry.groups();
        let given = self.surroundings.cluster.and_then(|size| Clusters::new(groups, size).ok());
        given.unwrap_or(Clusters::none(groups))
    }

    /// Gives each buffer the host's name for it. `name` is given the argument's position too.
    pub fn name_buffers(&mut self, name: impl Fn(usize, &BufferView) -> Option<String>) {
        for (index, arg) in self.args.iter_mut().enumerate() {
            if let Arg::Buffer(view) | Arg::Interior { view, .. } = arg {
                view.name = name(index, view);
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Arg {
    /// A scalar, a vector or a struct.
    Bytes(Vec<u8>),
    Buffer(BufferView),
    /// A pointer that lies `start` bytes into its buffer, and may reach all of it.
    Interior {
        view: BufferView,
        start: u64,
    },
    /// A null pointer in place of a buffer.
    Null,
    Local {
        size: u64,
    },
}

impl Arg {
    pub fn view(&self) -> Option<&BufferView> {
        match self {
            Self::Buffer(view) | Self::Interior { view, .. } => Some(view),
            Self::Bytes(_) | Self::Null | Self::Local { .. } => None,
        }
    }
}

/// A buffer or a sub-buffer: the bytes of an allocation that an argument may reach. Views that overlap
/// share an allocation.
#[derive(Clone, Debug, PartialEq)]
pub struct BufferView {
    /// An index into [`LaunchState::memory`].
    pub allocation: usize,
    pub offset: u64,
    pub size: u64,
    pub access: BufferAccess,
    /// The buffer's running number, and its name in the host program, where they are known.
    pub number: Option<u64>,
    pub name: Option<String>,
}

/// What a buffer's flags let kernels do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferAccess {
    ReadWrite,
    /// A write is a finding, and is then made, as devices make it.
    ReadOnly,
    /// Read-only, over memory of the host's that may not be writable at all. A write is left out.
    Sealed,
    WriteOnly,
}

pub struct Allocation<'a> {
    /// The device address that kernels must see, where pointers stored in memory depend on it. Without
    /// one, the engine chooses.
    pub address: Option<u64>,
    pub bytes: Held<'a, [u8]>,
    /// Which bits have been given a value. The `uninit` check reads and updates it; a launch without that
    /// check marks all that it could have written as defined.
    pub defined: Held<'a, Definedness>,
}

impl Allocation<'_> {
    /// An allocation that owns `bytes`, all of them defined.
    pub fn owned(bytes: Vec<u8>) -> Self {
        let defined = Held::Owned(Box::new(Definedness::defined(bytes.len())));
        Self { address: None, bytes: Held::Owned(bytes.into()), defined }
    }
}

/// Mutable data that a launch state owns, or borrows from a live device so that nothing is copied.
pub enum Held<'a, T: ?Sized> {
    Owned(Box<T>),
    Borrowed(&'a mut T),
}

impl<T: ?Sized> Deref for Held<'_, T> {
    type Target = T;
    fn deref(&self) -> &T {
        match self {
            Self::Owned(data) => data,
            Self::Borrowed(data) => data,
        }
    }
}

impl<T: ?Sized> DerefMut for Held<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        match self {
            Self::Owned(data) => data,
            Self::Borrowed(data) => data,
        }
    }
}
