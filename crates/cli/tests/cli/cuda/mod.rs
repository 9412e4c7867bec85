//! CUDA programs on the virtual device.

mod build;
mod programs;
