//! CUDA programs on the virtual device.

mod build;
mod extraction;
mod linking;
mod model;
mod programs;
mod tools;
