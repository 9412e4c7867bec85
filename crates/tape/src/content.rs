//! Bytes on a tape. They are cut into aligned blocks, each named by its hash, compressed and stored once.
//! Anything longer than a block is a list of blocks' offsets, which is itself stored in the same way: so an
//! unchanged buffer costs no bytes, and a changed one only its changed blocks.

use std::collections::HashMap;
use std::mem;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::frame::{FRAME_BYTES, Frame, Kind};

pub const BLOCK_BYTES: usize = 64 << 10;

/// Stands in place of an offset for a block of zeros, which is not stored.
pub const ZEROS: u64 = 0;

/// A BLAKE3 hash.
pub type Name = [u8; 32];

pub fn name_of(bytes: &[u8]) -> Name {
    blake3::hash(bytes).into()
}

/// Refers to bytes on the same tape. Equal contents have equal bytes, but equal bytes can be stored twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Content {
    pub(crate) size: u64,
    /// The offset of its only block, or else the root of its list.
    pub(crate) root: u64,
}

impl Content {
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The list of its blocks, if it has more than one.
    pub(crate) fn list(&self) -> Option<Self> {
        let blocks = self.size.div_ceil(BLOCK_BYTES as u64);
        (blocks > 1).then_some(Self { size: blocks * 8, root: self.root })
    }
}

const RAW: u8 = 0;
const ZSTD: u8 = 1;
/// Below this, a compressor's set-up takes longer than the write, and saves next to nothing.
const MIN_COMPRESSED: usize = 256;

pub fn all_zero(bytes: &[u8]) -> bool {
    // No early exit within a chunk, so that the loop is vectorised.
    bytes.chunks(256).all(|chunk| chunk.iter().fold(0, |any, byte| any | byte) == 0)
}

/// Turns blocks into records, reusing its memory.
pub struct Packer {
    level: i32,
    compressor: Option<zstd::bulk::Compressor<'static>>,
    packed: Vec<u8>,
    record: Vec<u8>,
}

impl Packer {
    pub fn new(level: i32) -> Self {
        Self { level, compressor: None, packed: Vec::new(), record: Vec::new() }
    }

    pub fn pack(&mut self, name: &Name, block: &[u8]) -> &[u8] {
        let compressed = block.len() >= MIN_COMPRESSED && self.compress(block);
        self.record.clear();
        self.record.resize(FRAME_BYTES as usize, 0);
        self.record.extend(name);
        self.record.push(if compressed { ZSTD } else { RAW });
        self.record.extend_from_slice(if compressed { &self.packed } else { block });
        Frame::wrap(Kind::Block, &mut self.record);
        &self.record
    }

    /// Whether that made it smaller.
    fn compress(&mut self, block: &[u8]) -> bool {
        if self.compressor.is_none() {
            self.compressor = zstd::bulk::Compressor::new(self.level).ok();
        }
        self.packed.clear();
        self.packed.reserve(zstd::zstd_safe::compress_bound(block.len()));
        let size = self.compressor.as_mut().map(|zstd| zstd.compress_to_buffer(block, &mut self.packed));
        matches!(size, Some(Ok(size)) if size < block.len())
    }
}

/// Fills all of `block` from the record at `at`.
pub fn unpack(
    at: u64,
    payload: &[u8],
    block: &mut [u8],
    zstd: &mut Option<zstd::bulk::Decompressor>,
) -> Result<(), Error> {
    let fits = match payload.get(size_of::<Name>()..) {
        Some([RAW, bytes @ ..]) if bytes.len() == block.len() => {
            block.copy_from_slice(bytes);
            true
        }
        Some([ZSTD, bytes @ ..]) => {
            let zstd = match zstd {
                Some(zstd) => zstd,
                None => zstd.insert(zstd::bulk::Decompressor::new()?),
            };
            zstd.decompress_to_buffer(bytes, block).ok() == Some(block.len())
        }
        _ => false,
    };
    fits.then_some(())
        .ok_or_else(|| Error::corrupt(at, format!("a block does not hold {} bytes", block.len())))
}

/// The offsets of blocks that were stored or used lately. It forgets, so that a writer's memory is bounded.
pub struct Recent {
    capacity: usize,
    young: HashMap<u128, u64>,
    old: HashMap<u128, u64>,
}

impl Recent {
    /// It remembers at least the last `capacity`.
    pub fn new(capacity: usize) -> Self {
        Self { capacity, young: HashMap::new(), old: HashMap::new() }
    }

    pub fn find(&mut self, name: &Name) -> Option<u64> {
        self.young.get(&key(name)).copied().or_else(|| {
            let at = *self.old.get(&key(name))?;
            self.insert(name, at);
            Some(at)
        })
    }

    pub fn insert(&mut self, name: &Name, at: u64) {
        if self.young.len() >= self.capacity {
            mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
        }
        self.young.insert(key(name), at);
    }
}

fn key(name: &Name) -> u128 {
    name[..16].iter().fold(0, |key, &byte| key << 8 | u128::from(byte))
}
