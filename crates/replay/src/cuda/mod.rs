//! CUDA's launches: their PTX, their launch states, and their checkpoints.

pub mod checkpoint;
pub mod code;
pub mod gpu;
pub mod reach;
pub mod state;
mod texture;
