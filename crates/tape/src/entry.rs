//! What a tape holds besides the stream of calls. These types are stored in postcard, which goes by position:
//! a released one changes only by gaining a variant at the end of an enum.

use std::fmt;

use serde::{Deserialize, Serialize};
use warptape_calls::{Access, BufferId, Call, DeviceId, Image, LaunchId, Param, ProgramId, Sampler};

use crate::{Content, Excerpt, Name, cuda};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Entry {
    About(About),
    Begun(Box<Begun>),
    Inputs(Inputs),
    Outputs(Outputs),
    /// The memory of a launch that had begun could not be kept after all.
    Lost {
        launch: LaunchId,
        why: Omission,
    },
    /// A program as it was last built.
    Program {
        id: ProgramId,
        program: Program,
    },
    /// The host asked for a program's binary, and got the bytes with this name.
    Binary {
        name: Name,
        program: Program,
    },
    /// In place of [`Self::Inputs`].
    CudaInputs(Inputs, Box<cuda::Launch>),
}

/// The first record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct About {
    /// The version of warptape.
    pub writer: String,
    pub command: Vec<String>,
    /// The launches ran on the emulator.
    pub emulated: bool,
    /// The tape has one launch, with this number where it came from. Its calls are made up to fit the launch,
    /// so they say nothing about how the program used the API.
    pub extracted: Option<LaunchId>,
}

/// Written before the platform sees a launch. The stream lists the call again when it has returned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Begun {
    pub call: Call,
    pub kernel: String,
    /// If there is none, [`Inputs`] follow.
    pub omitted: Option<Omission>,
}

/// Why a tape lacks a launch's memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Omission {
    CallsOnly,
    Filtered,
    SizeLimit,
    Failed(String),
    /// Of results alone: an extracted tape has room for a part of them.
    Excerpt(Excerpt),
}

impl From<crate::WriteError> for Omission {
    fn from(error: crate::WriteError) -> Self {
        match error {
            crate::WriteError::NoRoomForMemory => Self::SizeLimit,
            other => Self::Failed(other.to_string()),
        }
    }
}

impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::CallsOnly => "the tape was recorded with --calls-only",
            Self::Filtered => "--kernel or --launches left it out",
            Self::SizeLimit => "the tape had reached its size limit",
            Self::Failed(why) => why,
            Self::Excerpt(Excerpt { percent, .. }) => {
                return write!(f, "the extracted tape holds {percent}% of the results, and hashes of the rest; `extract --all-results` keeps all");
            }
        })
    }
}

/// With the geometry in [`Begun`], all that running a launch again needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    pub launch: LaunchId,
    pub device: DeviceId,
    /// A stored [`Code`].
    pub code: Content,
    pub args: Vec<Argument>,
    pub regions: Vec<Region>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outputs {
    pub launch: LaunchId,
    /// One for each region.
    pub after: Vec<Content>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Argument {
    Bytes(Vec<u8>),
    Null,
    Local { size: u64 },
    Sampler(Sampler),
    Memory(View),
}

/// The bytes of a region that an argument may reach.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// An index into [`Inputs::regions`].
    pub region: u32,
    pub offset: u64,
    pub size: u64,
    /// Where in the view the argument points: 0 unless it is an interior pointer.
    pub start: u64,
    pub buffer: BufferId,
    pub access: Access,
}

/// Memory that a launch can reach. Arguments that overlap share a region.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Region {
    /// The buffer that owns the bytes, and where in it they start.
    pub buffer: BufferId,
    pub offset: u64,
    pub shape: Shape,
    pub before: Content,
    /// A bit for each bit, set where it had been given a value. Without it, that follows from the calls.
    pub defined: Option<Content>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    Bytes,
    /// Tightly packed.
    Image(Image),
    /// Pointers in memory may refer to it by this address.
    Addressed {
        address: u64,
    },
}

/// A kernel and its program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    pub kernel: String,
    pub params: Vec<Option<Param>>,
    pub program: Program,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub parts: Vec<Part>,
    /// The linker's options, if the parts were compiled singly. Otherwise there is one part.
    pub link: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub form: Form,
    /// As the program gave them.
    pub options: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Form {
    /// OpenCL C. `unit` is a stored `warptape_opencl_c::Unit`, which has the headers too; or why there is none.
    Source {
        text: Content,
        unit: Result<Content, String>,
    },
    /// SPIR-V, with its specialisation constants.
    Intermediate {
        code: Content,
        constants: Vec<(u32, Vec<u8>)>,
    },
    Binary {
        code: Content,
        name: Name,
    },
    BuiltIn {
        names: String,
    },
    Cuda(cuda::Module),
}
