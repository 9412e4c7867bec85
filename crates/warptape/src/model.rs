//! The programs, kernels, buffers and events of a tape, as they were at its end. These are the main keys of what
//! `warptape info --json` prints; [`Tape::info`](crate::Tape::info) gives all of them.

use serde::Deserialize;

/// An OpenCL program or a CUDA module.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Program {
    /// Its running number.
    pub number: u64,
    /// `source`, `intermediate`, `binary`, `built-in` or `linked`.
    pub origin: String,
    /// What it was last built with.
    pub options: Option<String>,
    /// The kernels that were made from it.
    pub kernels: Vec<Reference>,
    /// Where it was created.
    #[serde(rename = "where")]
    pub site: Option<Site>,
}

/// A kernel object. A program can make several of one name.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Kernel {
    /// Its running number.
    pub number: u64,
    /// Demangled.
    pub name: String,
    /// The number of its program.
    pub program: u64,
    /// How often it was launched.
    pub launches: u64,
    /// The buffers that it was launched with.
    pub buffers: Vec<Reference>,
    /// Where it was created.
    #[serde(rename = "where")]
    pub site: Option<Site>,
}

/// A buffer, an image or an allocation.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Buffer {
    /// Its running number.
    pub number: u64,
    /// The host's variable, or else the first parameter that it was bound to, or else empty.
    pub name: String,
    /// In bytes.
    pub size: u64,
    /// `READ_ONLY`, `READ_WRITE` or `WRITE_ONLY`.
    pub access: String,
    /// `WRITE_AVAILABLE`, `TRANSFERRED`, `READ_AVAILABLE` or `OVERWRITTEN`.
    pub state: String,
    /// The kernels that were launched with it.
    pub kernels: Vec<Reference>,
    /// Where it was created.
    #[serde(rename = "where")]
    pub site: Option<Site>,
}

/// Something that the host did.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// Its running number.
    pub number: u64,
    /// What sort of thing it was, in a word.
    pub kind: String,
    /// The API's name for the call.
    pub function: String,
    /// As the flow words it.
    pub text: String,
    /// Whether the host waited for it.
    pub blocking: bool,
    /// The numbers of the events that it waited for.
    pub waits: Vec<u64>,
    /// The launch that it made.
    pub launch: Option<u64>,
    /// The kernels that took part.
    pub kernels: Vec<Reference>,
    /// The buffers that took part.
    pub buffers: Vec<Reference>,
    /// Where the call was made.
    #[serde(rename = "where")]
    pub site: Option<Site>,
}

/// Names a kernel or a buffer.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Reference {
    /// Its running number.
    pub number: u64,
    /// Empty if it has none.
    pub name: String,
}

/// A place in the host program, as far as it is known.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Site {
    /// The source file's path.
    pub file: Option<String>,
    /// From 1.
    pub line: Option<u32>,
    /// The function that it lies in.
    pub function: Option<String>,
}
