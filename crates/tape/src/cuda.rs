//! What a tape holds about CUDA's modules and launches. The rules of `entry` hold for these types too.
//!
//! A launch's regions are the allocations that it can reach, each [`crate::Shape::Addressed`]; where the bounds
//! of a pool's parts are known, each part is a region. Its `args` describe the parameters for those who name
//! and show buffers, and are empty if the layout is not known. What the kernel gets is [`Launch::parameters`].

use serde::{Deserialize, Serialize};
use warptape_calls::BufferId;

use crate::{Content, View};

/// The one part of a program. With neither PTX nor an image, only its name is known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Module {
    /// Empty if it has none.
    pub name: String,
    pub ptx: Option<Content>,
    /// The cubin or fatbin, which only a device can run.
    pub image: Option<Content>,
    /// The text of the files that `.file` names, by their paths as it spells them.
    pub sources: Vec<(String, Content)>,
}

/// The rest of a launch's inputs. Its grid is in the call, in threads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// All the arguments, each at its parameter's offset.
    pub parameters: Vec<u8>,
    pub dynamic_shared_bytes: u64,
    pub static_shared_bytes: Option<u64>,
    pub cooperative: bool,
    /// Blocks in a cluster, if the launch gives that, or a real device has said so of its kernel.
    pub cluster: Option<[u32; 3]>,
    pub variables: Vec<Variable>,
    pub textures: Vec<Texture>,
    /// The region that the emulator's `malloc` draws on. A real device's heap cannot be recorded.
    pub heap: Option<u32>,
    pub freed: Vec<Freed>,
    /// Modules that the launch does not use. Only Ocelot's checkpoints list any.
    pub other_modules: Vec<Module>,
}

/// A module's variable in global or constant memory. Its region may lack an address.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    /// The name of its module, if that is not the kernel's.
    pub module: Option<String>,
    pub symbol: String,
    pub view: View,
}

/// An allocation that had been freed, and whose addresses nothing else had been given.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Freed {
    pub buffer: BufferId,
    pub address: u64,
    pub size: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Texture {
    pub binding: Binding,
    /// Of its first texel, in a region.
    pub address: u64,
    /// Texels in a row, rows and slices. None where it reaches to the end of its allocation.
    pub size: [Option<u32>; 3],
    /// The bytes from one row to the next; None if rows are packed.
    pub pitch: Option<u64>,
    /// The width of each channel; 0 for one that is absent.
    pub bits: [u32; 4],
    pub channel: Channel,
    pub normalized_coordinates: bool,
    /// Integers are read as floats from 0 or -1 to 1.
    pub normalized_values: bool,
    pub addressing: [Addressing; 3],
    pub linear: bool,
    pub border: [f32; 4],
}

/// How a kernel names a texture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Binding {
    /// A `.texref`. `module` is as in [`Variable`].
    Reference { module: Option<String>, symbol: String },
    /// The handle of a texture object.
    Object(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Channel {
    Unsigned,
    Signed,
    Float,
    Invalid,
}

/// What a coordinate outside the texture reads. CUDA has the first four; the rest are PTX's and Ocelot's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Addressing {
    Wrap,
    Clamp,
    Mirror,
    Border,
    ClampOpenGl,
    ClampToEdge,
    Invalid,
}
