//! What the parser makes of the text. Names and strings borrow from it.

use std::ops::Range;

use warptape_ir::{Arena, FloatCmp, IntCmp, Order, Pure, Scope, id};

use crate::Gap;
use crate::metadata::{MetaId, Metadata};
use crate::types::TypeId;

id!(UnitId);
id!(DefinitionId);
id!(GlobalId);
id! {
    /// A value or a label of one function.
    Local
}

/// The definitions of all units.
#[derive(Default)]
pub struct Program<'t> {
    pub functions: Arena<DefinitionId, Definition<'t>>,
    pub globals: Arena<GlobalId, Global<'t>>,
    pub metadata: Metadata<'t>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Linkage {
    /// Seen by its own unit alone.
    Internal,
    /// C99's `inline`: its own unit uses this body, and others do if there is no better one.
    Inline,
    Weak,
    Strong,
}

#[derive(Clone, Copy)]
pub struct Symbol<'t> {
    pub unit: UnitId,
    pub name: &'t str,
    pub linkage: Linkage,
}

/// A function whose body is still text.
pub struct Definition<'t> {
    pub symbol: Symbol<'t>,
    pub is_kernel: bool,
    pub returns: TypeId,
    pub params: Vec<Parameter<'t>>,
    pub attachments: Vec<(&'t str, MetaId)>,
    pub body: &'t str,
}

impl Definition<'_> {
    pub fn attachment(&self, name: &str) -> Option<MetaId> {
        self.attachments.iter().find(|(key, _)| *key == name).map(|&(_, node)| node)
    }
}

pub struct Parameter<'t> {
    pub name: &'t str,
    pub ty: TypeId,
    /// The struct that this pointer passes by value.
    pub by_value: Option<TypeId>,
}

pub struct Global<'t> {
    pub symbol: Symbol<'t>,
    pub contents: Result<Contents<'t>, Gap>,
    pub debug: Option<MetaId>,
}

pub struct Contents<'t> {
    pub space: u32,
    pub read_only: bool,
    pub initial: Operand<'t>,
}

/// A function's body. The parameters are the first locals.
#[derive(Default)]
pub struct Body<'t> {
    pub insts: Vec<Inst<'t>>,
    /// The entry comes first.
    pub blocks: Vec<(Local, Range<usize>)>,
    /// How many operands name each local.
    pub uses: Arena<Local, u32>,
}

pub struct Inst<'t> {
    pub result: Option<Local>,
    pub opcode: &'t str,
    pub operation: Operation<'t>,
    /// Of the result.
    pub ty: TypeId,
    pub location: Option<MetaId>,
}

#[derive(Debug, PartialEq)]
pub struct Operand<'t> {
    pub ty: TypeId,
    pub expr: Expr<'t>,
}

#[derive(Debug, PartialEq)]
pub enum Expr<'t> {
    Local(Local),
    Global(&'t str),
    /// An integer, sign-extended, or a float's bits; the low half first.
    Bits([u64; 2]),
    Zero,
    /// `undef` or `poison`
    Undefined,
    Members(Vec<Operand<'t>>),
    Splat(Box<Operand<'t>>),
    /// `c"..."`, with its escapes.
    Text(&'t str),
    /// A constant expression.
    Operation(Box<Operation<'t>>),
}

impl Operand<'_> {
    pub fn local(&self) -> Option<Local> {
        if let Expr::Local(local) = self.expr { Some(local) } else { None }
    }

    /// The low bits of a literal.
    pub fn literal(&self) -> Option<u64> {
        match self.expr {
            Expr::Bits([low, _]) => Some(low),
            Expr::Zero => Some(0),
            _ => None,
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Operation<'t> {
    Binary {
        op: Pure,
        signed: bool,
        left: Operand<'t>,
        right: Operand<'t>,
    },
    Negate(Operand<'t>),
    Freeze(Operand<'t>),
    IntCompare(IntCmp, Operand<'t>, Operand<'t>),
    FloatCompare(FloatCmp, Operand<'t>, Operand<'t>),
    Cast(Cast, Operand<'t>),
    Select {
        condition: Operand<'t>,
        then: Operand<'t>,
        otherwise: Operand<'t>,
    },
    ElementPointer {
        of: TypeId,
        base: Operand<'t>,
        indices: Vec<Operand<'t>>,
    },
    ExtractElement {
        vector: Operand<'t>,
        index: Operand<'t>,
    },
    InsertElement {
        vector: Operand<'t>,
        element: Operand<'t>,
        index: Operand<'t>,
    },
    /// A lane of the mask is `None` where it is undefined.
    Shuffle {
        left: Operand<'t>,
        right: Operand<'t>,
        mask: Vec<Option<u32>>,
    },
    ExtractValue {
        aggregate: Operand<'t>,
        path: Vec<u64>,
    },
    InsertValue {
        aggregate: Operand<'t>,
        member: Operand<'t>,
        path: Vec<u64>,
    },

    Alloca {
        of: TypeId,
        count: u64,
    },
    Load(Place<'t>),
    Store(Place<'t>, Operand<'t>),
    /// With no operator, an exchange.
    AtomicUpdate(Place<'t>, Option<Pure>, Operand<'t>),
    CompareExchange {
        place: Place<'t>,
        expected: Operand<'t>,
        new: Operand<'t>,
    },
    Fence(Order, Scope),

    Call {
        callee: &'t str,
        args: Vec<Argument<'t>>,
    },
    Phi(Vec<(Operand<'t>, Local)>),
    Jump(Local),
    Branch {
        condition: Operand<'t>,
        then: Local,
        otherwise: Local,
    },
    Switch {
        value: Operand<'t>,
        default: Local,
        cases: Vec<(u64, Local)>,
    },
    Return(Option<Operand<'t>>),
    Unreachable,

    /// `llvm.dbg.declare` or `#dbg_declare`: this address holds that source variable.
    Describe(Operand<'t>, MetaId),
    /// Other notes for debuggers and optimisers.
    Note,
    Unknown(Gap),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cast {
    /// Between integers and pointers of any width.
    Resize {
        signed: bool,
    },
    FloatToFloat,
    FloatToInt {
        signed: bool,
    },
    IntToFloat {
        signed: bool,
    },
    /// Keeps the bits.
    Reinterpret,
}

#[derive(Debug, PartialEq)]
pub struct Place<'t> {
    pub pointer: Operand<'t>,
    pub align: u32,
    pub volatile: bool,
    pub atomic: Option<(Order, Scope)>,
}

#[derive(Debug, PartialEq)]
pub struct Argument<'t> {
    pub operand: Operand<'t>,
    /// What a pointer is promised to be a multiple of.
    pub align: u32,
}
