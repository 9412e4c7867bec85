//! CUDA programs on the virtual device.

pub mod build;
mod extraction;
mod linking;
mod model;
mod programs;
mod tools;
