//! What the device says of itself. It has few multiprocessors, so that grids which are sized to fill it stay
//! small. Its limits are the largest that real devices have, since a launch that one of them takes is no error.

use std::sync::LazyLock;

use warptape_calls::cuda::{INVALID_DEVICE, INVALID_VALUE, MAX_BLOCK, MAX_GRID, MAX_THREADS};
use warptape_relay::{CAPABILITY_SECTION, Relay};

use super::{Result, require};
use crate::host;

pub const NAME: &str = "warptape emulator";
pub const VERSION: i32 = 13000;
pub const UUID: [u8; 16] = *b"warptape-device0";
pub const BUS: &str = "0000:00:00.0";

/// Shared memory of a block, unless its kernel is allowed more, and then.
pub const SHARED_BYTES: u64 = 48 << 10;
pub const MAX_SHARED_BYTES: u64 = 227 << 10;
const RESERVED_SHARED_BYTES: u64 = 1 << 10;
/// The registers that each kernel claims, which limit nothing.
pub const REGISTERS: u64 = 32;

pub const MULTIPROCESSORS: u64 = warptape_ptx::MULTIPROCESSORS;
/// A cooperative grid is refused only if a device with this many could not hold it.
pub const MOST_MULTIPROCESSORS: u64 = 192;
const RESIDENT_THREADS: u64 = 2048;
const RESIDENT_BLOCKS: u64 = 32;
const WARP: u64 = 32;

pub fn check(device: i32) -> Result {
    require(device == 0, INVALID_DEVICE)
}

/// That of the runtime which the program was linked with.
pub fn runtime_version() -> i32 {
    static IS_OLDER: LazyLock<bool> = LazyLock::new(|| host::is_linked_with(c"libcudart.so.12"));
    if *IS_OLDER { 12090 } else { VERSION }
}

/// Unless the user chooses, one for which programs take the paths that are quickest to check.
pub fn capability() -> [u64; 2] {
    static CHOSEN: LazyLock<Option<[u64; 2]>> = LazyLock::new(|| Relay::get()?.section(CAPABILITY_SECTION));
    CHOSEN.unwrap_or([8, 0])
}

pub fn memory() -> u64 {
    static BYTES: LazyLock<u64> = LazyLock::new(host::physical_memory);
    *BYTES
}

/// The blocks that a multiprocessor holds.
pub fn occupancy(threads: u64, shared: u64) -> u64 {
    let by_shared = (MAX_SHARED_BYTES + RESERVED_SHARED_BYTES) / (shared + RESERVED_SHARED_BYTES);
    (RESIDENT_THREADS / threads.max(1).next_multiple_of(WARP)).min(RESIDENT_BLOCKS).min(by_shared)
}

/// The shared memory that each of so many blocks of a multiprocessor can have.
pub fn shared_for(blocks: u64) -> u64 {
    (MAX_SHARED_BYTES + RESERVED_SHARED_BYTES) / blocks - RESERVED_SHARED_BYTES
}

/// By `CUdevice_attribute`, whose numbers the runtime shares. What is not named is a feature that it lacks.
pub fn attribute(which: u32) -> Result<u64> {
    Ok(match which {
        1 => MAX_THREADS,
        2..=4 => MAX_BLOCK[which as usize - 2],
        5..=7 => MAX_GRID[which as usize - 5],
        8 => SHARED_BYTES,
        // Constant memory, and the registers of a block and of a multiprocessor.
        9 | 12 | 82 => 64 << 10,
        10 => WARP,
        // The largest pitch.
        11 => i32::MAX as u64,
        // Clocks, in kHz.
        13 | 36 => 1_000_000,
        // The alignment of textures and surfaces, and of a texture's rows.
        14 | 30 => 512,
        51 => 32,
        16 => MULTIPROCESSORS,
        // Overlapping copies, mapped memory, concurrent kernels, unified addresses, priorities, caches,
        // managed memory with concurrent access, registered memory, cooperative launches and pools.
        15 | 19 | 31 | 41 | 78..=80 | 83 | 89 | 91 | 95 | 99 | 115 => 1,
        // The sizes of textures and surfaces: of two dimensions, of three, layers, and over linear memory.
        21..=23 | 27 | 28 | 42 | 45 | 46 | 55..=57 | 61 | 63 | 64 | 70 | 71 => 1 << 17,
        24..=26 | 47..=49 | 58..=60 => 1 << 14,
        29 | 43 | 62 | 65 => 2048,
        69 => 1 << 28,
        72 => (2 << 20) - 32,
        // The memory's bus and cache, the copy engines, and how much slower doubles are.
        37 => 256,
        38 => 4 << 20,
        39 => RESIDENT_THREADS,
        40 | 87 => 2,
        75 | 76 => capability()[which as usize - 75],
        // Clusters and tensor maps. They work whatever it claims.
        120 | 127 => (capability()[0] >= 9).into(),
        81 => MAX_SHARED_BYTES + RESERVED_SHARED_BYTES,
        97 => MAX_SHARED_BYTES,
        106 => RESIDENT_BLOCKS,
        111 => RESERVED_SHARED_BYTES,
        // Later versions add more.
        17..200 => 0,
        _ => return Err(INVALID_VALUE),
    })
}

/// The attributes that fill a `cudaDeviceProp` after its `totalGlobalMem`, up to the last that is not 0.
const FIELDS: [u32; 94] = [
    8, 12, 10, 11, 1, 2, 3, 4, 5, 6, 7, 13, 9, 75, 76, 14, 51, 15, 16, 17, 18, 19, 20, 21, 77, 69, 22, 23,
    73, 74, 70, 71, 72, 45, 46, 24, 25, 26, 47, 48, 49, 52, 42, 43, 27, 28, 29, 53, 54, 55, 56, 57, 58, 59,
    60, 61, 62, 63, 64, 65, 66, 67, 68, 30, 31, 32, 33, 34, 50, 35, 40, 41, 36, 37, 38, 108, 39, 78, 79, 80,
    81, 82, 83, 84, 85, 86, 87, 88, 89, 90, 91, 95, 96, 97,
];
const MORE_FIELDS: [u32; 17] =
    [100, 101, 106, 109, 111, 99, 112, 113, 114, 115, 116, 117, 118, 119, 121, 125, 120];
/// Those that are a `size_t`, and those that version 13 dropped.
const WIDE: [u32; 9] = [8, 9, 11, 14, 30, 51, 81, 97, 111];
const DROPPED: [u32; 8] = [13, 15, 17, 20, 36, 69, 87, 96];

/// A `cudaDeviceProp` as the headers of version 12 or 13 lay it out.
pub fn structure(major: u32) -> Vec<u8> {
    let mut bytes = NAME.as_bytes().to_vec();
    bytes.resize(256, 0);
    bytes.extend(UUID);
    bytes.resize(288, 0);
    bytes.extend(memory().to_le_bytes());
    for field in FIELDS.into_iter().chain(MORE_FIELDS).filter(|field| major == 12 || !DROPPED.contains(field))
    {
        let size = if WIDE.contains(&field) { 8 } else { 4 };
        bytes.resize(bytes.len().next_multiple_of(size), 0);
        bytes.extend(&attribute(field).unwrap_or(0).to_le_bytes()[..size]);
    }
    bytes.resize(if major == 12 { 1032 } else { 1008 }, 0);
    bytes
}
