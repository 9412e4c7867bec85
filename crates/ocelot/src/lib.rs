//! The state of one CUDA launch, and the checkpoint files in which GPU Ocelot keeps it. `docs/ocelot.md`
//! specifies them.
//!
//! Reading takes memory only for bytes that the stream really holds, whatever sizes it claims.

mod read;
mod state;
mod syntax;
mod write;

pub use state::{
    AddressMode, ChannelType, DeviceMemory, Interpolation, KernelCall, LaunchState, Module, Texture,
};
pub use syntax::{ReadError, looks_like_one};
