//! What a kernel can reach besides its arguments.

use crate::{BufferView, Image};

#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// The size of the module's dynamic local variable.
    pub dynamic_local_bytes: u64,
    /// The groups in a cluster along each dimension, if the launch or its kernel asks for clusters.
    pub cluster: Option<[u32; 3]>,
    /// The memory of the module's variables, by their symbols.
    pub variables: Vec<(String, BufferView)>,
    /// Whole allocations that no argument names, for their numbers and names.
    pub buffers: Vec<BufferView>,
    /// The allocation that kernels allocate from. It is made of [`heap_bytes`] zeros, has an address, and
    /// carries its blocks from launch to launch.
    pub heap: Option<usize>,
    pub freed: Vec<Freed>,
    /// The arguments that are images, by their positions.
    pub images: Vec<(usize, Image)>,
}

impl Surroundings {
    pub fn image(&self, position: usize) -> Option<&Image> {
        self.images.iter().find(|image| image.0 == position).map(|image| &image.1)
    }
}

/// A buffer that no longer exists, and whose addresses nothing else has been given. One of no size stands
/// for a freed block of a pool, at which an argument points.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Freed {
    pub address: u64,
    pub size: u64,
    pub number: Option<u64>,
    pub name: Option<String>,
}

/// The size of a heap with room for `capacity` bytes. The engine keeps a byte for each 16, and one word.
pub fn heap_bytes(capacity: u64) -> u64 {
    capacity.div_ceil(16).saturating_mul(17).saturating_add(8)
}
