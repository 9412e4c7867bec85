//! Runs the real binary on real programs.

mod api;
mod installation;
mod programs;
mod reporting;
mod run;
mod sandbox;
mod signals;
mod uninit;
