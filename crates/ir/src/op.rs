//! What an instruction can do. Each entry gives its `arguments -> results`.

use std::sync::Arc;

use crate::{Dot, FuncId, ImageTrait, Pure, SlotId, SourceVarId, Space, Type, VarId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Pure(Pure),
    /// `-> I64`, but `-> I32` for the number of dimensions.
    Query(Query),
    /// `Ptr image -> I64`. Flattening makes it a query.
    ImageTrait(ImageTrait),
    /// `-> Ptr`
    VarAddr(VarId),
    /// `-> Ptr`
    SlotAddr(SlotId),
    /// `Ptr -> I32`: a token for the object that the pointer belongs to. The object is known exactly for
    /// a kernel's parameter, a `VarAddr` and a `SlotAddr`; for any other pointer it is looked up by
    /// address. Front ends do not emit it.
    ObjectOf,
    /// `I32 -> Ptr`: the address in local or private memory that has these low bits. It is for the dialect
    /// that holds addresses in integers, where flattening replaces it.
    Window(Space),
    /// `I32 -> Ptr`: the same for the local memory of any group of the cluster.
    ClusterWindow,

    /// `place -> element...`: 1 to 16 neighbouring elements of one type.
    ///
    /// A *place* is a `Ptr`. In a function whose `tracks_objects` is set, it is a `Ptr` and then the
    /// token of the object that the access is judged against.
    Load(Access),
    /// `place, element... ->`
    Store(Access),
    /// `to place, from place, I64 bytes ->`. The two may overlap. It is the only way to move a struct
    /// with its padding.
    Copy {
        to: Access,
        from: Access,
    },
    /// `place, I8 byte, I64 bytes ->`
    Fill(Access),
    /// `place, operand... -> old value`, with as many operands as [`AtomicOp::operands`] says. A store
    /// has no result; passes remove a result that nothing uses.
    Atomic(Atomic),

    /// `->`: waits for the work-items of `among` (a group or a sub-group), and orders their accesses to
    /// `spaces`.
    Barrier {
        among: Scope,
        spaces: Spaces,
    },
    /// `->`
    Fence {
        order: Order,
        scope: Scope,
        spaces: Spaces,
    },
    /// `value, [I32 lane] -> value`: waits for the work-items of `among` (a group or a sub-group), and
    /// combines their values. It orders no memory.
    Collective {
        among: Scope,
        kind: Collective,
    },

    /// `I32 barrier, I32 count ->`: arrives at one of the group's 32 barriers, which opens once sub-groups
    /// with room for `count` work-items have, from any places; with 0, once all have that have not ended.
    /// What came before any arrival is ordered before what follows for those that wait.
    NamedBarrier {
        waits: bool,
    },
    /// `->`: arrives at the cluster's barrier, which opens once all its work-items have that have not ended.
    /// If it does not release, it hands on only what a fence has released.
    ClusterArrive {
        releases: bool,
    },
    /// `->`: waits until the cluster's barrier has opened for the work-item's latest arrival, and acquires.
    ClusterWait,
    /// `I32 members, operand... -> result`: waits until those of the sub-group that `members` has a bit for
    /// have ended, or have come to an operation of this kind at any place.
    Warp(Warp),
    /// `-> I32`: a bit for each work-item of the sub-group that happens to be running this instruction.
    ActiveMask,
    /// `I32 ->`: tells the race check which accesses are asynchronous. All of them still take effect at once.
    Flight(Flight),

    /// `argument... -> result...`
    Call(FuncId),
    /// `Ptr format, element... -> I32`: OpenCL C's `printf`. The list gives the number of elements in
    /// each argument after the format.
    Printf(Arc<[u8]>),
    /// `Ptr format, Ptr arguments -> I32`: CUDA's `vprintf`, whose arguments lie in memory, each aligned to
    /// its size.
    PrintfPacked,
    /// `Ptr condition, Ptr file, I32 line ->`: reports a failed assertion, with the texts that are pointed to.
    AssertionFailed,
    /// `I64 bytes -> Ptr`: undefined memory from the launch's heap, or null if that has no room.
    Allocate,
    /// `Ptr ->`: gives back what `Allocate` gave. Null does nothing.
    Free,
    /// `-> I64`: a number that grows each time that the group asks, and is the same on every run.
    Clock,
    /// `value... ->`: shows the values to whoever observes the run. Passes neither move nor remove it.
    Hook(u32),
    /// `I1 condition ->`: adds the work-items for which the condition holds, and their sub-groups, to a counter
    /// of the run.
    Count(u32),
    /// `->`: the slot's variable comes into scope, and holds nothing yet.
    Declare(SlotId),
    /// `value ->`: from here on, the bytes of a source variable at `offset` are this value. Promotion
    /// leaves these for the debugger; they do nothing.
    Bind {
        var: SourceVarId,
        offset: u32,
    },
    /// `place -> poison..., origin...`: the poison of 1 to 16 neighbouring elements, as integers of their
    /// width, and as many origins; see [`Origin`](crate::Origin). It stands just before the access that it
    /// belongs to, and reports no fault: bytes that are out of bounds count as defined.
    LoadPoison(Access),
    /// `place, poison..., origin... ->`: it stands just after the access that wrote, and so defined, these
    /// bytes, and undefines them again. Computed poison for global memory is reported instead.
    StorePoison(Access),
    /// `I1 condition, key, detail... ->`: where the condition holds, tells the check that put it here, with
    /// up to four details. Reports of one site, code and key are counted together.
    Report(u32),
    /// `anything -> anything`: ends the launch as incomplete. The text completes "cannot emulate ...".
    Unsupported(Arc<str>),
}

impl Op {
    /// Whether the work-item meets others there.
    pub fn waits(&self) -> bool {
        matches!(
            self,
            Self::Barrier { .. }
                | Self::Collective { .. }
                | Self::NamedBarrier { .. }
                | Self::ClusterWait
                | Self::Warp(_)
        )
    }

    /// The number of places at the start of its arguments.
    pub fn places(&self) -> usize {
        match self {
            Self::LoadPoison(_) | Self::StorePoison(_) => 1,
            Self::Load(_) | Self::Store(_) | Self::Fill(_) | Self::Atomic(_) => 1,
            Self::Copy { .. } => 2,
            _ => 0,
        }
    }
}

/// A work-item's place in the launch. A dimension is 0, 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// With the global offset.
    GlobalId(u8),
    LocalId(u8),
    GroupId(u8),
    GlobalSize(u8),
    LocalSize(u8),
    GroupCount(u8),
    GlobalOffset(u8),
    Dimensions,
    /// The size of the module's dynamic variable.
    DynamicBytes,
    /// 1 if the launch has asked for clusters, and else 0; and the groups in each.
    HasClusters,
    ClusterSize(u8),
    /// The address of the group's local memory whose low bits, but for its rank, are zero.
    LocalWindow,
    /// About the kernel's parameter at this position.
    Image(u32, ImageTrait),
}

/// Sub-groups are runs of this many work-items in the order of their linear local ids, as warps are. A
/// group's last one may be shorter.
pub const SUB_GROUP_SIZE: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    /// The power of two that the address must be a multiple of.
    pub align: u32,
    pub volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atomic {
    pub op: AtomicOp,
    pub ty: Type,
    pub space: Space,
    pub order: Order,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Load,
    Store,
    Exchange,
    /// The expected value, then the new one. Bits are compared.
    CompareExchange,
    /// Stores `op(old, operand)`.
    Update(Pure),
}

impl AtomicOp {
    pub fn operands(self) -> usize {
        match self {
            Self::Load => 0,
            Self::CompareExchange => 2,
            Self::Store | Self::Exchange | Self::Update(_) => 1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Relaxed,
    /// That of an atomic from before memory models, as in OpenCL 1.x. It is relaxed, but taking its result
    /// acquires: the programs that vendors teach rely on that.
    Classic,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

/// A set of work-items around the one that runs, from the smallest to the largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    Item,
    SubGroup,
    Group,
    /// In a launch without clusters, the group.
    Cluster,
    Device,
    System,
}

/// The memory that a barrier or a fence orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spaces {
    pub local: bool,
    pub global: bool,
}

/// What the members of an [`Op::Warp`] do, with the operands after the first. Only `Meet` orders memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Warp {
    /// `->`
    Meet,
    /// `value, I32 lane, fallback -> value`: that lane's value, or the fallback if it takes no part.
    Shuffle,
    /// `value -> value`: all values, combined in the order of the lanes.
    Reduce(Pure),
    /// `I1 -> I32`: a bit for each member whose operand is set.
    Ballot,
    /// `value -> I32`: a bit for each member with the same bits.
    Match,
    /// `addend, row word..., column word... -> sum`, with one or two words of each. Lanes `4n` to `4n + 3` hold
    /// row `n` and column `n`, first words first. Lane `l` takes its own row, and column `l % 4 * 2 + odd`.
    Dot { dot: Dot, odd: bool },
}

/// A step in the life of asynchronous accesses to local memory. Until they have landed, nothing is ordered
/// after them, not even what their own work-item does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flight {
    /// The plain accesses that follow at this site are asynchronous.
    Issue(Queue),
    /// The same, and they land at the signal that the operand names.
    IssueTied,
    /// Makes a group of those that the work-item has issued since it last did.
    Commit(Queue),
    /// Lands the work-item's groups, but for as many of the latest as the operand says.
    Wait(Queue),
    /// All that the work-item has issued also land at the signal that the operand names.
    Tie(Queue),
    /// The signal that the operand names has been seen.
    Signal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Queue {
    Copies,
    BulkCopies,
    Products,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    /// The value of the work-item with the given linear id within `among`; the only kind with a lane.
    /// An id that names nobody gives the work-item's own value.
    Shuffle,
    /// All values, combined in the order of their ids.
    Reduce(Pure),
    /// The values up to the work-item's own.
    ScanInclusive(Pure),
    /// The values before the work-item's own; the first work-item gets `identity`.
    ScanExclusive { op: Pure, identity: u64 },
}
