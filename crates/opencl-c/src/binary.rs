//! Program binaries. One holds the units that it was made from and no machine code, so that a program which
//! caches binaries is checked against its source on every run.
//!
//! The layout is `MAGIC`, `VERSION` in four little-endian bytes, the BLAKE3 hash of the rest, and then a
//! [`Binary`] in postcard's encoding.

use serde::{Deserialize, Serialize};

use crate::Unit;

const MAGIC: &[u8; 16] = b"warptape binary\0";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binary {
    pub stage: Stage,
    pub units: Vec<Unit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Object,
    Library,
    Executable,
}

impl Binary {
    pub fn encode(&self) -> Vec<u8> {
        let body = postcard::to_stdvec(self).expect("writing to memory cannot fail");
        [&MAGIC[..], &VERSION.to_le_bytes(), blake3::hash(&body).as_bytes(), &body].concat()
    }

    /// Nothing for bytes that are foreign, damaged or of another version.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let rest = bytes.strip_prefix(MAGIC)?.strip_prefix(&VERSION.to_le_bytes())?;
        let (hash, body) = rest.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        (blake3::hash(body) == *hash).then(|| postcard::from_bytes(body).ok())?
    }
}
