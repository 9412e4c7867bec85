//! The tools that ship.

mod bbltrace;
mod cache;
mod counting;
mod coverage;
mod lcov;
mod requests;
mod sums;
mod toggle;
mod traffic;

use warptape_tools::{Result, Tool};

use crate::options::Options;

type Make = fn(&mut Options) -> Result<Tool>;

pub const SHIPPED: [(&str, &str, Make); 12] = [
    ("icount", "Instructions executed, by warps and by their active lanes", counting::icount),
    ("imix", "The same by kind and by opcode", counting::imix),
    ("ops", "Arithmetic operations of active lanes, by type", counting::ops),
    ("mem", "Loads, stores and atomics, and their bytes in each kind of memory", traffic::mem),
    ("toggle", "Bits that flip in the registers that instructions write", toggle::toggle),
    ("bbltrace", "The sequence of blocks that each warp runs", bbltrace::bbltrace),
    ("coalescing", "Sectors of global memory for each request of a warp", requests::coalescing),
    ("banks", "Bank conflicts in shared memory", requests::banks),
    ("divergence", "Branches that split warps, and the lanes that stay active", counting::divergence),
    ("cache", "Hits and misses of global accesses in a set-associative LRU cache", cache::cache),
    ("roofline", "Floating-point operations for each byte of global memory", traffic::roofline),
    ("coverage", "The lines and branches that ran", coverage::coverage),
];
