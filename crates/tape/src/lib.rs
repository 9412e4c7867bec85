//! A tape: the stream of a program's calls, and the code and memory of its launches, in one file that needs
//! nothing else. `docs/tape.md` specifies the format.
//!
//! Any number of processes append to a tape through a [`Writer`], and none buffers anything: what a call has
//! written outlives its process. Tapes come from strangers, so [`Tape`] trusts nothing in one,
//! opens no other file, and checks each size against the file and the machine before it allocates.

mod catalog;
mod content;
pub mod cuda;
pub mod debugging;
mod entry;
mod excerpt;
mod frame;
mod likeness;
mod log;
mod mutex;
mod queue;
mod reader;
pub mod recording;
pub mod tap;
mod unkept;
mod writer;

use std::io;

pub use catalog::{Catalog, Listed, Memory};
pub use content::{BLOCK_BYTES, Content, Name, name_of};
pub use entry::{
    About, Argument, Begun, Code, Entry, Form, Inputs, Omission, Outputs, Part, Program, Region, Shape, View,
};
pub use excerpt::{Copied, Digest, Excerpt};
pub use frame::Ending;
pub use likeness::{Likeness, Version};
pub use log::{Refusal, WriteError};
pub use reader::Tape;
pub use unkept::{Encoded, Unkept};
pub use writer::{Pieces, Sealed, Writer};

/// Why a tape cannot be read. The messages do not name the file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it is not a tape: {0}")]
    Foreign(&'static str),
    #[error("it was written by a newer warptape: {0}")]
    Newer(String),
    #[error("the tape is cut short: it has {has} of its {should_have} bytes")]
    Cut { has: u64, should_have: u64 },
    #[error("the tape is corrupt at byte {at}: {what}")]
    Corrupt { at: u64, what: String },
    #[error("the tape asks for {needs} bytes of memory, and {limit} are available")]
    TooLarge { needs: u64, limit: u64 },
}

impl Error {
    fn corrupt(at: u64, what: impl Into<String>) -> Self {
        Self::Corrupt { at, what: what.into() }
    }
}
