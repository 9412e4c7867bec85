//! Bytes on a tape. They are cut into aligned blocks, each named by its hash, compressed and stored once.
//! Anything longer than a block is a list of blocks' offsets, which is itself stored in the same way: so an
//! unchanged buffer costs no bytes, and a changed one only its changed blocks.

use std::collections::HashMap;
use std::io::Cursor;
use std::mem;

use serde::{Deserialize, Serialize};
use zstd::bulk::Compressor;
use zstd::zstd_safe::CParameter;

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
/// The first bytes of all words, then the second and so on, each in a frame of zstd's. That sets the exponents of
/// floats apart from their noise.
const PLANES: u8 = 2;
const WORD: usize = 4;
pub const MAX_BLOCK_RECORD: u64 = FRAME_BYTES + (size_of::<Name>() + 1 + BLOCK_BYTES) as u64;
/// Below this, a compressor's set-up takes longer than the write, and saves next to nothing.
const MIN_COMPRESSED: usize = 256;

pub fn all_zero(bytes: &[u8]) -> bool {
    // No early exit within a chunk, so that the loop is vectorised.
    bytes.chunks(256).all(|chunk| chunk.iter().fold(0, |any, byte| any | byte) == 0)
}

/// Turns blocks into records, reusing its memory.
pub struct Packer {
    level: i32,
    /// For whole blocks, and for planes.
    compressors: [Option<Compressor<'static>>; 2],
    packed: Vec<u8>,
    record: Vec<u8>,
}

impl Packer {
    pub fn new(level: i32) -> Self {
        Self { level, compressors: [None, None], packed: Vec::new(), record: Vec::new() }
    }

    pub fn pack(&mut self, name: &Name, block: &[u8]) -> &[u8] {
        self.record.clear();
        self.record.resize(FRAME_BYTES as usize, 0);
        self.record.extend(name);
        let start = self.record.len();
        self.record.push(RAW);
        self.record.extend_from_slice(block);
        let offer = |this: &mut Self, form: u8, frames: &[u8], count: usize| {
            if this.compress(frames, count).is_some() && start + 1 + this.packed.len() < this.record.len() {
                this.record.truncate(start);
                this.record.push(form);
                this.record.extend_from_slice(&this.packed);
            }
        };
        if block.len() >= MIN_COMPRESSED {
            offer(self, ZSTD, block, 1);
            // The fast levels have no entropy coding, which is what gains by planes.
            if self.level > 0 && block.len().is_multiple_of(WORD) {
                let (words, mut planes) = (block.as_chunks::<WORD>().0, Vec::with_capacity(block.len()));
                (0..WORD).for_each(|byte| planes.extend(words.iter().map(|word| word[byte])));
                offer(self, PLANES, &planes, WORD);
            }
        }
        _ = Frame::mark(Kind::Block, &mut self.record);
        Frame::complete(&mut self.record);
        &self.record
    }

    /// Compresses `count` equal parts, one after the other.
    fn compress(&mut self, bytes: &[u8], count: usize) -> Option<()> {
        let compressor = match &mut self.compressors[usize::from(count > 1)] {
            Some(compressor) => compressor,
            none if count == 1 => none.insert(Compressor::new(self.level).ok()?),
            none => {
                // Repeats among exponents are chance, and cost more than they save, so it hardly looks for them.
                let mut new = Compressor::new(1).ok()?;
                [CParameter::MinMatch(7), CParameter::HashLog(6)]
                    .into_iter()
                    .try_for_each(|it| new.set_parameter(it))
                    .ok()?;
                none.insert(new)
            }
        };
        self.packed.clear();
        for part in bytes.chunks(bytes.len() / count) {
            self.packed.reserve(zstd::zstd_safe::compress_bound(part.len()));
            let end = self.packed.len() as u64;
            let mut rest = Cursor::new(&mut self.packed);
            rest.set_position(end);
            compressor.compress_to_buffer(part, &mut rest).ok()?;
        }
        Some(())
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
        Some([form @ (ZSTD | PLANES), bytes @ ..]) => {
            let zstd = match zstd {
                Some(zstd) => zstd,
                None => zstd.insert(zstd::bulk::Decompressor::new()?),
            };
            let fits = zstd.decompress_to_buffer(bytes, block).ok() == Some(block.len());
            if *form == PLANES {
                let (planes, words) = (block.to_vec(), block.as_chunks_mut::<WORD>().0);
                for (byte, plane) in planes.chunks(words.len().max(1)).take(WORD).enumerate() {
                    words.iter_mut().zip(plane).for_each(|(word, &value)| word[byte] = value);
                }
            }
            fits && (*form == ZSTD || block.len().is_multiple_of(WORD))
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
