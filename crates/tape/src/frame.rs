//! The bytes of the file's header, and of the frame around each record. Numbers are little-endian.

use crate::{Error, WriteError};

/// Its odd bytes show a copy that was made as text.
const MAGIC: [u8; 8] = *b"\x89WTAPE\r\n";
const VERSION: u16 = 1;

pub const HEADER_BYTES: u64 = 32;
pub const FRAME_BYTES: u64 = 12;

/// How the recording ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It is still going on, or warptape itself was killed. The tape holds its whole records.
    Open = 0,
    Complete = 1,
    /// The program ran on unrecorded.
    WriteFailed = 2,
    SizeLimit = 3,
}

/// The only part of a tape that is written twice: at the start, and when it is sealed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Header {
    pub ending: Ending,
    /// Both are 0 while the tape is open. `index` is also 0 if there was no room for one.
    pub length: u64,
    pub index: u64,
}

impl Header {
    pub const OPEN: Self = Self { ending: Ending::Open, length: 0, index: 0 };

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        bytes.extend(VERSION.to_le_bytes());
        bytes.extend((self.ending as u16).to_le_bytes());
        bytes.extend(self.length.to_le_bytes());
        bytes.extend(self.index.to_le_bytes());
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// `bytes` are the file's first, and may be too few.
    pub fn decode(bytes: &[u8]) -> Result<Self, Error> {
        if bytes.is_empty() {
            return Err(Error::Foreign("the file is empty"));
        } else if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
            let as_text = bytes.windows(5).take(4).any(|window| window == b"WTAPE");
            return Err(Error::Foreign(match as_text {
                true => "its first bytes were changed, as by a copy in text mode",
                false => "it starts neither as one nor as an Ocelot checkpoint",
            }));
        } else if bytes.len() < HEADER_BYTES as usize {
            return Err(Error::Cut { has: bytes.len() as u64, should_have: HEADER_BYTES });
        } else if number(&bytes[28..32]) != crc32fast::hash(&bytes[..28]).into() {
            return Err(Error::corrupt(0, "the header's checksum is wrong"));
        }
        let version = number(&bytes[8..10]);
        if version != VERSION.into() {
            return Err(Error::Newer(format!(
                "its format is version {version}, and this one reads {VERSION}"
            )));
        }
        let endings = [Ending::Open, Ending::Complete, Ending::WriteFailed, Ending::SizeLimit];
        let ending = endings.get(number(&bytes[10..12]) as usize);
        Ok(Self {
            ending: *ending.ok_or_else(|| Error::Newer("its ending is of an unknown kind".into()))?,
            length: number(&bytes[12..20]),
            index: number(&bytes[20..28]),
        })
    }
}

pub fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Call = 1,
    Entry = 2,
    Block = 3,
    Index = 4,
}

impl Kind {
    /// Decoding multiplies a record's size, so this also bounds what a stranger's record can allocate.
    pub fn max_bytes(self) -> usize {
        match self {
            Self::Call | Self::Entry => 4 << 20,
            Self::Block => crate::BLOCK_BYTES + 64,
            Self::Index => 32 << 20,
        }
    }
}

/// Every kind of record is in its first version.
const RECORD_VERSION: u8 = 1;

/// What comes before a record. It has a check of its own, so that a damaged length is not taken for a cut.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub at: u64,
    pub kind: Kind,
    pub len: usize,
    checksum: u32,
}

impl Frame {
    /// Begins the first [`FRAME_BYTES`] of `record`, which the payload follows.
    #[inline]
    pub fn mark(kind: Kind, record: &mut [u8]) -> Result<(), WriteError> {
        let len = record.len() - FRAME_BYTES as usize;
        record[..4].copy_from_slice(&(len as u32).to_le_bytes());
        record[4..6].copy_from_slice(&[kind as u8, RECORD_VERSION]);
        if len > kind.max_bytes() { Err(WriteError::Oversized) } else { Ok(()) }
    }

    /// Adds the checksums to a run of records that have been marked.
    pub fn complete(mut records: &mut [u8]) {
        while let Some((frame, rest)) = records.split_at_mut_checked(FRAME_BYTES as usize)
            && let Some((payload, rest)) = rest.split_at_mut_checked(number(&frame[..4]) as usize)
        {
            let check = crc32fast::hash(&frame[..6]) as u16;
            frame[6..8].copy_from_slice(&check.to_le_bytes());
            frame[8..].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
            records = rest;
        }
    }

    pub fn decode(at: u64, bytes: &[u8; FRAME_BYTES as usize]) -> Result<Self, Error> {
        if number(&bytes[6..8]) as u16 != crc32fast::hash(&bytes[..6]) as u16 {
            return Err(Error::corrupt(at, "no record starts here"));
        }
        let kind =
            [Kind::Call, Kind::Entry, Kind::Block, Kind::Index].into_iter().find(|&k| k as u8 == bytes[4]);
        let Some(kind) = kind.filter(|_| bytes[5] == RECORD_VERSION) else {
            let (kind, version) = (bytes[4], bytes[5]);
            return Err(Error::Newer(format!(
                "the record at byte {at} is of kind {kind}, version {version}"
            )));
        };
        let len = number(&bytes[..4]) as usize;
        if len > kind.max_bytes() {
            return Err(Error::corrupt(at, format!("a record claims {len} bytes")));
        }
        Ok(Self { at, kind, len, checksum: number(&bytes[8..]) as u32 })
    }

    pub fn end(&self) -> u64 {
        self.at + FRAME_BYTES + self.len as u64
    }

    pub fn verify(&self, payload: &[u8]) -> Result<(), Error> {
        match crc32fast::hash(payload) == self.checksum {
            true => Ok(()),
            false => Err(Error::corrupt(self.at, "a record's checksum is wrong")),
        }
    }
}
