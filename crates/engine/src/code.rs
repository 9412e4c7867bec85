//! A kernel as the engine runs it: a flat list of steps over registers.
//!
//! Blocks are numbered in the order in which diverged lanes take turns: a loop comes before what follows
//! it, and both sides of a branch before their join.

use std::sync::{Arc, OnceLock};

use warptape_ir::{
    Atomic, Collective, Flight, IntCmp, Order, Pure, Query, Scope, SiteId, SlotId, Spaces, Type, ValidModule,
    VarId, Warp,
};

use crate::isa::Isa;
use crate::plan::Addresses;
use crate::routines::Routine;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg(pub u32);

impl Reg {
    /// Always zero. It stands in for operands that a step does not have.
    pub const ZERO: Self = Self(0);
}

/// How a register holds its lanes. Narrower types are zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Bit,
    Word,
    Double,
}

impl Class {
    pub fn of(ty: Type) -> Self {
        match ty.bits() {
            1 => Self::Bit,
            64 => Self::Double,
            _ => Self::Word,
        }
    }

    /// 2, 64 or 128, without a branch or a table.
    #[inline(always)]
    pub fn chunk_bytes(self) -> usize {
        (0x80_40_02 >> (8 * self as usize)) & 0xff
    }
}

/// A kernel, compiled for the engine. It serves any number of launches.
pub struct Program {
    pub(crate) module: ValidModule,
    pub(crate) isa: Isa,
    pub(crate) steps: Vec<Step>,
    pub(crate) blocks: Vec<Block>,
    pub(crate) registers: Vec<Class>,
    /// Registers that no step writes.
    pub(crate) inputs: Vec<(Reg, Input)>,
    /// For each root that the kernel may write to, or `None` for a pointer of unknown origin.
    pub(crate) written: Vec<Option<Root>>,
    pub(crate) addresses: Option<Addresses>,
    /// The bytes in which each root is touched at the least; `None` stands for any.
    pub(crate) widths: Vec<(Option<Root>, u64)>,
    /// Where a batch's first axis is best cut.
    pub(crate) cuts: Vec<u32>,
    /// Whether it has no loop, and nothing else that could keep a batch from running to its end.
    pub(crate) is_straight: bool,
    /// Whether anything makes the lanes of one group belong together.
    pub(crate) cooperates: bool,
    /// Whether it uses the barrier of a cluster.
    pub(crate) meets_in_clusters: bool,
    /// Whether it uses the heap, whose blocks depend on the order of all batches.
    pub(crate) allocates: bool,
    /// For each block, the nearest that all ways from it to the kernel's end go through.
    pub(crate) joins: OnceLock<Vec<Option<u32>>>,
}

impl Program {
    /// The flattened kernel, whose sites and variables the engine's reports refer to.
    pub fn module(&self) -> &ValidModule {
        &self.module
    }
}

/// Where a pointer starts out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    /// By its position among the IR parameters.
    Param(usize),
    Variable(VarId),
    Slot(SlotId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Const(u64),
    /// A parameter's value or a variable's address.
    Value(Root),
    Token(Root),
    Query(Query),
}

pub struct Block {
    pub start: u32,
    /// A bit for each register that lanes waiting at the start still need.
    pub live: Box<[u64]>,
    /// The barrier that alone leads here.
    pub after: Option<Meeting>,
}

/// A place where the lanes of a group or a sub-group wait for each other.
#[derive(Clone, Copy, Debug)]
pub struct Meeting {
    pub among: Scope,
    pub spaces: Spaces,
    /// It goes ahead with those who come, as a shuffle does.
    pub optional: bool,
    pub rule: Rule,
    pub site: SiteId,
}

/// Who has to come to a meeting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// The whole group or sub-group, to this place.
    All,
    /// The same, without those that have ended.
    Remaining,
    /// Those that the block's first step names.
    Members(Warp),
    /// As many as the barrier was asked for, which the step before the meeting arrived at.
    Counted,
    /// All of the cluster that have not ended, to an arrival at any place.
    Cluster,
}

#[derive(Debug)]
pub struct Step {
    pub action: Action,
    pub dst: Reg,
    pub args: [Reg; 3],
    /// The operands after the third, then all results.
    pub more: Box<[Reg]>,
    pub site: SiteId,
}

#[derive(Clone, Debug)]
#[repr(u8)]
pub enum Action {
    Pure(Calculation),
    Move,
    /// The token of the object at an address.
    Lookup,
    // The `args` of these five are a base, an index and an object's token.
    Load(Transfer),
    Store(Transfer),
    Atomic(Transfer, Atomic),
    LoadPoison(Transfer),
    StorePoison(Transfer),
    /// `more` has both places and the length. These are the alignments.
    Copy([u32; 2]),
    /// `more` has the place, the byte and the length.
    Fill(u32),
    /// `more` has the format and the elements, whose types are given by argument.
    Printf(Arc<[Vec<Type>]>),
    Collective(Scope, Collective, Type),
    /// The first step of its block. The type is that of the value that is brought.
    Warp(Warp, Type),
    ActiveMask,
    Arrive {
        waits: bool,
    },
    ArriveInCluster {
        releases: bool,
    },
    PrintfPacked,
    AssertionFailed,
    Allocate,
    Free,
    /// An idle reading decides nothing, so no time has to pass for it.
    Clock {
        is_idle: bool,
    },
    /// `more` has the values.
    Hook(u32),
    Count(u32),
    Fence(Order, Scope, Spaces),
    Flight(Flight),
    Declare(SlotId),
    Report(u32),
    Unsupported(Arc<str>),
    // These end a block.
    Jump(u32),
    Branch([u32; 2]),
    /// The values in order, and a block for each; the last block is the default.
    Switch(Arc<[u64]>, Arc<[u32]>),
    Meet(u32),
    Return,
    Trap,
}

#[derive(Clone, Copy, Debug)]
pub struct Calculation {
    pub op: Pure,
    pub from: Type,
    pub to: Type,
    pub routine: Option<Routine>,
    pub shortcut: Shortcut,
}

impl Calculation {
    #[inline(always)]
    pub fn scalar(&self, args: [u64; 3]) -> u64 {
        match self.routine {
            Some(routine) => (routine.scalar)(args[0], args[1], args[2]),
            None => warptape_ir::eval(self.op, self.from, self.to, args),
        }
    }
}

/// How a result may be found without visiting the lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortcut {
    None,
    Add,
    Sub,
    Mul,
    Shl,
    And,
    Or,
    Xor,
    /// The quotient, or what remains. A shift to the right divides too.
    Divide {
        signed: bool,
        remains: bool,
    },
    Shr {
        signed: bool,
    },
    /// The first operand if the comparison holds, else the second.
    Pick(IntCmp),
    Trunc,
    Extend {
        signed: bool,
    },
    Cmp(IntCmp),
    Select,
}

/// An access to `count` elements at `base + index * scale + offset`.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub index: IndexKind,
    pub scale: i64,
    pub offset: i64,
    pub element: u64,
    pub count: u32,
    pub align: u32,
    pub volatile: bool,
    /// If it reads local memory, nothing can write that until the next barrier or has since the last.
    pub is_quiet: bool,
}

impl Transfer {
    #[inline(always)]
    pub fn bytes(&self) -> u64 {
        self.element * u64::from(self.count)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexKind {
    Signed32,
    Unsigned32,
    Wide,
}
