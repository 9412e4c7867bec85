//! What a checkpoint holds.

use std::collections::BTreeMap;

/// One CUDA launch as plain data: its modules, its arguments, and device memory before and after. It is what an
/// Ocelot checkpoint holds, and [`Default`] makes an empty one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LaunchState {
    /// The application's name.
    pub application: String,
    /// The name of the device that it ran on.
    pub device: String,
    /// By name.
    pub modules: BTreeMap<String, Module>,
    pub launch: KernelCall,
    pub before: DeviceMemory,
    /// Empty if the results are not known.
    pub after: DeviceMemory,
}

impl LaunchState {
    /// Drops the modules and the memory.
    pub fn clear(&mut self) {
        self.modules.clear();
        self.clear_data();
    }

    /// Drops only the memory.
    pub fn clear_data(&mut self) {
        (self.before, self.after) = Default::default();
    }
}

/// A kernel, its grid and its arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelCall {
    /// A key of [`LaunchState::modules`].
    pub module: String,
    /// The kernel's symbol.
    pub kernel: String,
    /// In blocks.
    pub grid: [u32; 3],
    /// In threads.
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u64,
    pub static_shared_bytes: Option<u64>,
    /// The arguments, packed and naturally aligned.
    pub parameters: Vec<u8>,
}

/// Device memory at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceMemory {
    /// By device address.
    pub allocations: BTreeMap<u64, Vec<u8>>,
    /// By the module's name and the variable's symbol.
    pub variables: BTreeMap<(String, String), Vec<u8>>,
}

/// A module's code and its texture references.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    pub ptx: String,
    /// By symbol.
    pub textures: BTreeMap<String, Texture>,
}

/// What a texture reference is bound to. Its rows are packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texture {
    /// The device address of its first texel.
    pub data: u64,
    /// In texels. None, which the file spells -1, reaches to the end of the allocation.
    pub size: [Option<u32>; 3],
    /// The width of each channel.
    pub bits: [u32; 4],
    pub channel_type: ChannelType,
    pub normalized_coordinates: bool,
    /// Integers are read as floats from 0 or -1 to 1.
    pub normalized_values: bool,
    pub address_modes: [AddressMode; 3],
    pub interpolation: Interpolation,
}

/// An enum whose variants a file spells as words.
pub(crate) trait Spelled: Copy + PartialEq + 'static {
    const WORDS: &[(Self, &str)];

    fn word(self) -> &'static str {
        Self::WORDS.iter().find(|known| known.0 == self).map_or("", |known| known.1)
    }
}

macro_rules! spelled {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant,)* }

        impl Spelled for $name {
            const WORDS: &[(Self, &str)] = &[$((Self::$variant, $word),)*];
        }
    )*};
}

spelled! {
    /// What a texture's channels hold.
    ChannelType { Unsigned = "Unsigned", Signed = "Signed", Float = "Float", Invalid = "Invalid", }
    /// How a texture is read between its texels.
    Interpolation { Nearest = "Nearest", Linear = "Linear", }
    /// What a coordinate outside a texture reads.
    AddressMode {
        Wrap = "Wrap",
        Clamp = "Clamp",
        Mirror = "Mirror",
        ClampOpenGl = "Clamp_ogl",
        ClampToEdge = "Clamp_edge",
        ClampToBorder = "Clamp_border",
        Invalid = "AddressMode_Invalid",
    }
}
