//! A kernel as tools see it: blocks of the instructions that the user knows, with all calls inlined.

use std::ops::Range;
use std::sync::Arc;

/// A kernel's code.
#[derive(Debug)]
pub struct Kernel {
    pub(crate) name: String,
    pub(crate) id: u64,
    pub(crate) language: Language,
    pub(crate) blocks: Vec<Block>,
    /// The instructions, then the parts.
    pub(crate) all: Vec<Instruction>,
    pub(crate) first_part: usize,
}

impl Kernel {
    /// As the source spells it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A hash of its code. It tells apart kernels of one name.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// What its instructions are.
    pub fn language(&self) -> Language {
        self.language
    }

    /// By id. The first is the entry, and a loop comes before what follows it.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// By id.
    pub fn instructions(&self) -> &[Instruction] {
        &self.all[..self.first_part]
    }

    /// The accesses that an instruction makes in a loop of its own, as `async_work_group_copy` does. Each looks
    /// like an instruction, and can be followed and counted like one. Their ids follow those of the instructions.
    pub fn parts(&self) -> &[Instruction] {
        &self.all[self.first_part..]
    }

    /// The instructions and parts that access memory.
    pub fn accessors(&self) -> impl Iterator<Item = &Instruction> {
        self.all.iter().filter(|instruction| !instruction.accesses.is_empty())
    }

    /// The instruction or part with this id.
    pub fn instruction(&self, id: usize) -> Option<&Instruction> {
        self.all.get(id)
    }
}

/// Whose instructions a kernel has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// LLVM's, unoptimised, with variables promoted to values.
    OpenCl,
    /// PTX's.
    Cuda,
}

/// Instructions that run one after another.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Block {
    /// Its place in [`Kernel::blocks`].
    pub id: usize,
    /// Their ids. There is at least one.
    pub instructions: Range<usize>,
    /// The blocks that it may lead to. A two-way branch has the one for "true" first.
    pub successors: Vec<usize>,
    /// A place on each line that it runs, also those that only assign to a variable.
    pub lines: Vec<Location>,
}

/// One instruction, in one place that its function was inlined at.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instruction {
    /// Its place in [`Kernel::instructions`].
    pub id: usize,
    /// The id of its block.
    pub block: usize,
    /// Its place in that block.
    pub offset: usize,
    /// `fadd`, `call barrier` or `ld.global.f32`.
    pub opcode: Arc<str>,
    /// Where the source has it, if that is known.
    pub location: Option<Location>,
    /// Where the PTX has it.
    pub listing: Option<Location>,
    /// What it reads. A vector is one operand for each component.
    pub operands: Vec<Operand>,
    /// What it gives.
    pub results: Vec<Operand>,
    /// A copy has two: the load and the store.
    pub accesses: Vec<Access>,
    /// The arithmetic that one lane does.
    pub operations: Operations,
    /// Whether a predicate can switch its effect off; see [`Thread::enabled`](crate::Thread::enabled).
    pub is_guarded: bool,
    /// Whether it jumps, branches, returns, or calls a function that is no built-in.
    pub is_branch: bool,
    /// Whether lanes can end here.
    pub ends_thread: bool,
}

/// A place in the source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Location {
    /// The file.
    pub source: Arc<Source>,
    /// From 1.
    pub line: u32,
    /// In bytes, from 1; 0 if it is not known.
    pub column: u32,
}

/// A file of source.
#[derive(Debug)]
#[non_exhaustive]
pub struct Source {
    /// `<source>` for OpenCL C that was passed as a string.
    pub name: Arc<str>,
    /// All of it, where it is known.
    pub text: Option<Arc<str>>,
}

/// A value that an instruction reads or gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Operand {
    /// How to read its bits.
    pub ty: Type,
    /// The register, in PTX.
    pub name: Option<Arc<str>>,
}

/// A read or a write of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// What it does.
    pub kind: AccessKind,
    /// Which memory it is for.
    pub space: Space,
    /// What each lane moves, unless that is known only as it runs.
    pub bytes: Option<u64>,
}

/// Additions, multiplications, divisions, roots and other functions, by type. A fused multiply-add is two, and a
/// vector's components count singly. Comparisons, conversions, moves and the indexing of pointers are none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operations {
    /// With logic and shifts.
    pub integer: u32,
    /// On floats of 16 bits or fewer.
    pub half: u32,
    /// On floats of 32 bits.
    pub float: u32,
    /// On floats of 64 bits.
    pub double: u32,
}

macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $name { $(#[doc = concat!("`", $text, "`")] $(#[$about])* $variant,)* }

        impl $name {
            /// All of them, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in lower case.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }
    };
}

named! {
    /// The type of an operand. Its bits are held in a `u64`, zero-extended.
    Type { I1 "i1", I8 "i8", I16 "i16", I32 "i32", I64 "i64", F16 "f16", F32 "f32", F64 "f64", Pointer "pointer", }
}

named! {
    /// What an access does.
    AccessKind { Load "load", Store "store", Atomic "atomic", }
}

named! {
    /// A kind of memory.
    Space {
        Global "global",
        Constant "constant",
        /// memory is a group's. OpenCL calls it local.
        Shared "shared",
        /// memory is a lane's. CUDA calls it local.
        Private "private",
        /// means that only the address tells; see [`Space::at`].
        Generic "generic",
    }
}

impl Space {
    /// The memory that an access to this space reaches at `address`.
    pub fn at(self, address: u64) -> Self {
        match (self, address >> 56) {
            (Self::Generic, warptape_ir::Space::PRIVATE_TAG) => Self::Private,
            (Self::Generic, warptape_ir::Space::LOCAL_TAG) => Self::Shared,
            (Self::Generic, _) => Self::Global,
            _ => self,
        }
    }
}
