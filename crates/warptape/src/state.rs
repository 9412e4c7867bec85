//! A CUDA launch as plain data, and Ocelot's checkpoints.
//!
//! ```
//! use warptape::LaunchState;
//!
//! let mut state = LaunchState::default();
//! state.before.allocations.insert(0x1000, vec![1, 2, 3]);
//! let mut file = Vec::new();
//! state.write(&mut file)?;
//! assert_eq!(LaunchState::read(&file[..])?, state);
//! state.clear_data();
//! assert!(state.before.allocations.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use warptape_ocelot::{
    AddressMode, ChannelType, DeviceMemory, Interpolation, KernelCall, LaunchState, Module, ReadError,
    Texture,
};
