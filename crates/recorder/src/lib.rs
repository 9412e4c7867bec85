//! The recorder: a library inside the user's process that turns its OpenCL and CUDA calls into the stream of
//! `warptape-calls`, and keeps the code and memory of its launches on a tape.
//!
//! It must not change what the program does. So every call reaches the platform exactly once, whatever goes
//! wrong here; no lock of ours is held while the platform or the program runs; and memory that the program
//! points to is read only in a way that cannot fault. With no `warptape` command listening, it only forwards.

mod annotation;
mod caller;
mod checking;
mod consumers;
mod counters;
mod cuda;
mod debugger;
mod exit;
mod lock;
mod modules;
mod opencl;
mod peek;
mod python;
mod recorder;
mod site;
mod tap;
mod turn;
