//! Functions: blocks of instructions over SSA values.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::{Arena, Element, Op, SiteId, SourceVarId, Type, id};

id! {
    /// A value of one function.
    Value
}
id! {
    /// A block of one function.
    BlockId
}
id! {
    /// A private variable of one function.
    SlotId
}

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub returns: Vec<Type>,
    pub values: Arena<Value, ValueInfo>,
    /// The first is the entry. Its parameters are the function's, and no edge leads to it.
    pub blocks: Arena<BlockId, Block>,
    pub slots: Arena<SlotId, Slot>,
    /// Whether each access names its object beside its address; see [`Op::Load`].
    pub tracks_objects: bool,
}

impl Function {
    pub const ENTRY: BlockId = BlockId(0);

    pub fn params(&self) -> &[Value] {
        &self.blocks[Self::ENTRY].params
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// The bits of `value`, if it is a defined constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self.values[value].kind {
            ValueKind::Const(bits) => Some(bits),
            ValueKind::Computed | ValueKind::Undefined(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueInfo {
    pub ty: Type,
    pub kind: ValueKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueKind {
    /// A block's parameter or an instruction's result, defined once and before every use.
    Computed,
    Const(u64),
    /// What a variable holds before it is written, or a vector's unnamed component. It runs as zero.
    Undefined(Option<SourceVarId>),
}

#[derive(Clone, Debug)]
pub struct Block {
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
    pub end: Terminator,
    pub end_site: SiteId,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub args: Values,
    pub results: Values,
    pub site: SiteId,
}

#[derive(Clone, Debug)]
pub enum Terminator {
    Jump(Edge),
    Branch {
        condition: Value,
        then: Edge,
        otherwise: Edge,
    },
    Switch {
        value: Value,
        cases: Vec<(u64, Edge)>,
        default: Edge,
    },
    Return(Values),
    /// Ends the work-item, from any depth of calls.
    Exit,
    /// A trap, or a place that the source promises never to reach. Reaching it is a finding, and ends
    /// the work-item.
    Trap,
}

impl Terminator {
    pub fn edges(&self) -> SmallVec<[&Edge; 2]> {
        match self {
            Self::Jump(edge) => [edge].into_iter().collect(),
            Self::Branch { then, otherwise, .. } => [then, otherwise].into(),
            Self::Switch { cases, default, .. } => {
                cases.iter().map(|(_, edge)| edge).chain([default]).collect()
            }
            Self::Return(_) | Self::Exit | Self::Trap => SmallVec::new(),
        }
    }

    pub fn edges_mut(&mut self) -> SmallVec<[&mut Edge; 2]> {
        match self {
            Self::Jump(edge) => [edge].into_iter().collect(),
            Self::Branch { then, otherwise, .. } => [then, otherwise].into(),
            Self::Switch { cases, default, .. } => {
                cases.iter_mut().map(|(_, edge)| edge).chain([default]).collect()
            }
            Self::Return(_) | Self::Exit | Self::Trap => SmallVec::new(),
        }
    }

    /// The values that it reads itself, without those that its edges pass on.
    pub fn operands(&self) -> &[Value] {
        match self {
            Self::Branch { condition: value, .. } | Self::Switch { value, .. } => std::slice::from_ref(value),
            Self::Return(values) => values,
            Self::Jump(_) | Self::Exit | Self::Trap => &[],
        }
    }
}

/// A way into a block, with a value for each of its parameters.
#[derive(Clone, Debug)]
pub struct Edge {
    pub to: BlockId,
    pub args: Vec<Value>,
}

impl From<BlockId> for Edge {
    fn from(to: BlockId) -> Self {
        Self { to, args: Vec::new() }
    }
}

/// A variable in private memory. Front ends give every local variable one, and promotion turns those
/// that it can into values.
#[derive(Clone, Debug)]
pub struct Slot {
    /// Empty for a temporary.
    pub name: Arc<str>,
    pub size: u64,
    pub element: Element,
    pub source: Option<SourceVarId>,
}
