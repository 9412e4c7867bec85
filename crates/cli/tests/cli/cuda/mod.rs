//! CUDA programs on the virtual device.

mod build;
mod extraction;
pub mod build;
mod linking;
mod model;
mod programs;
mod tools;
