//! C's expressions over what is in scope at one place of a kernel.
//!
//! An expression is typed as it is parsed, into a tree of the IR's own operations. So it means the same whether it
//! is evaluated for one work-item or compiled into the kernel. Nothing in one has an effect.

mod evaluate;
mod format;
mod names;
mod operators;
mod parse;
mod tokens;
mod types;

use std::sync::Arc;

pub use evaluate::{Located, Reader, Snapshot};
pub use format::{Format, widen};
pub use names::Scope;
pub use types::{CType, Kind};
use warptape_ir::{Pure, Query, SlotId, SourceVarId, Type, Value};

/// A scalar. Pointers are `I64`.
#[derive(Clone, Debug)]
pub enum Node {
    Const(u64),
    Pure {
        op: Pure,
        from: Type,
        to: Type,
        args: Vec<Node>,
    },
    /// Only the side that the truth value picks is evaluated.
    Choose(Box<[Node; 3]>),
    Read(Box<Place>, Type),
    Query(Query),
    SlotAddress(SlotId),
    /// The result of an instruction.
    Register(Value),
}

#[derive(Clone, Debug)]
pub struct Place {
    pub base: Base,
    /// In memory, the address.
    pub offset: Node,
}

#[derive(Clone, Debug)]
pub enum Base {
    Memory,
    /// One that is not in memory.
    Variable(SourceVarId),
    Fixed(Arc<Snapshot>),
}

#[derive(Clone, Debug)]
pub enum Form {
    Value(Node),
    Place(Place),
    /// The components of a vector that were picked.
    Parts(Vec<Expression>),
}

#[derive(Clone, Debug)]
pub struct Expression {
    pub ty: CType,
    pub form: Form,
}

impl Node {
    fn pure(op: Pure, from: Type, to: Type, args: impl Into<Vec<Self>>) -> Self {
        let args = args.into();
        let constants = [0, 1, 2].map(|position| args.get(position).map_or(Some(0), Self::constant));
        match constants {
            [Some(a), Some(b), Some(c)] if !is_division(op) || b != 0 => {
                Self::Const(warptape_ir::eval(op, from, to, [a, b, c]))
            }
            _ => Self::Pure { op, from, to, args },
        }
    }

    pub fn constant(&self) -> Option<u64> {
        if let Self::Const(bits) = self { Some(*bits) } else { None }
    }

    fn wide(op: Pure, a: Self, b: Self) -> Self {
        Self::pure(op, Type::I64, Type::I64, [a, b])
    }
}

fn is_division(op: Pure) -> bool {
    matches!(op, Pure::DivS | Pure::DivU | Pure::RemS | Pure::RemU)
}

impl Place {
    fn at(address: Node) -> Self {
        Self { base: Base::Memory, offset: address }
    }

    fn plus(&self, bytes: Node) -> Self {
        Self { base: self.base.clone(), offset: Node::wide(Pure::Add, self.offset.clone(), bytes) }
    }
}

impl Expression {
    fn value(ty: CType, node: Node) -> Self {
        Self { ty, form: Form::Value(node) }
    }

    fn place(ty: CType, place: Place) -> Self {
        Self { ty, form: Form::Place(place) }
    }

    /// What lies at an address.
    pub fn in_memory(ty: CType, address: u64) -> Self {
        Self::place(ty, Place::at(Node::Const(address)))
    }

    /// A value that has been read.
    pub fn fixed(value: Arc<Snapshot>) -> Self {
        Self::place(value.ty.clone(), Place { base: Base::Fixed(value), offset: Node::Const(0) })
    }
}
