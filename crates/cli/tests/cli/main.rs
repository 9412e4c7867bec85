//! Runs the real binary on real programs.

mod api;
mod checkpoints;
mod cuda;
mod data;
mod debug;
mod excerpts;
mod faults;
mod features;
mod gdb;
mod gpu;
mod installation;
mod libraries;
mod model;
mod programs;
mod recording;
mod replaying;
mod reporting;
mod run;
mod sandbox;
mod signals;
mod tapes;
mod tools;
mod uninit;
