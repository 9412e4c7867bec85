//! PTX as it is written. A module keeps only where each body starts; lowering reads the bodies that it needs.

use rustc_hash::FxHashMap;
use warptape_ir::{Scalar, Type};

use crate::Error;
use crate::lexer::Cursor;

/// A line and a column in bytes, both from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct At {
    pub line: u32,
    pub column: u32,
}

impl At {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error { line: self.line, column: self.column, message: message.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateSpace {
    Reg,
    Param,
    Local,
    Shared,
    Global,
    Const,
}

impl StateSpace {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "reg" => Self::Reg,
            "param" | "param::entry" | "param::func" => Self::Param,
            "local" => Self::Local,
            "shared" | "shared::cta" | "shared::cluster" => Self::Shared,
            "global" => Self::Global,
            "const" => Self::Const,
            _ => return None,
        })
    }
}

/// A type such as `.s32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataType {
    /// Halves and packed types are integers. `.b128` has two parts of this type, and all others one.
    pub ty: Type,
    pub parts: u32,
    pub signed: bool,
    /// It is one of the `.b` types, which say nothing of what the bits mean.
    pub untyped: bool,
}

impl DataType {
    pub fn named(name: &str) -> Option<Self> {
        let ty = match name {
            "pred" => Type::I1,
            "b8" | "u8" | "s8" => Type::I8,
            "b16" | "u16" | "s16" | "f16" | "bf16" => Type::I16,
            "b32" | "u32" | "s32" | "f16x2" | "bf16x2" => Type::I32,
            "b64" | "u64" | "s64" | "b128" => Type::I64,
            "f32" => Type::F32,
            "f64" => Type::F64,
            _ => return None,
        };
        let (parts, signed) = (if name == "b128" { 2 } else { 1 }, name.starts_with('s'));
        Some(Self { ty, parts, signed, untyped: !signed && !name.starts_with('u') && ty.is_int() })
    }

    pub fn bytes(self) -> u64 {
        (self.ty.bytes() * self.parts).into()
    }

    pub fn scalar(self) -> Scalar {
        Scalar { ty: self.ty, signed: self.signed }
    }

    pub fn spelling(self) -> String {
        let class = match (self.ty.is_float(), self.untyped, self.signed) {
            (true, ..) => 'f',
            (_, true, _) => 'b',
            (_, _, true) => 's',
            _ => 'u',
        };
        format!(".{class}{}", self.bytes() * 8)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    Int(u64),
    F32(u32),
    F64(u64),
}

impl Literal {
    /// PTX ISA, "Constants": a float is converted to the size that its use needs.
    pub fn bits(self, ty: Type) -> u64 {
        match (self, ty) {
            (Self::Int(value), Type::I1) => (value != 0).into(),
            (Self::Int(value), Type::F32) => (value as i64 as f32).to_bits().into(),
            (Self::Int(value), Type::F64) => (value as i64 as f64).to_bits(),
            (Self::F32(bits), Type::F64) => f64::from(f32::from_bits(bits)).to_bits(),
            (Self::F64(bits), Type::F32 | Type::I32) => (f64::from_bits(bits) as f32).to_bits().into(),
            (Self::F32(bits), _) => u64::from(bits) & ty.mask(),
            (Self::Int(bits) | Self::F64(bits), _) => bits & ty.mask(),
        }
    }
}

/// Bytes whose value is added to the address of a symbol.
#[derive(Clone, Debug)]
pub struct Reference {
    pub offset: u64,
    pub bytes: u64,
    pub symbol: String,
    pub at: At,
}

/// A register, a parameter or a variable.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: String,
    pub at: At,
    pub space: StateSpace,
    pub ty: DataType,
    /// The length of a vector, or 1.
    pub lanes: u32,
    pub is_array: bool,
    pub size: u64,
    pub align: u32,
    /// The `5` of `%r<5>`.
    pub range: Option<u32>,
    pub is_extern: bool,
    pub is_managed: bool,
    /// A parameter with `.ptr`.
    pub is_pointer: bool,
    /// A `.texref` or a `.surfref`.
    pub is_texture: bool,
    pub initial: Vec<u8>,
    pub references: Vec<Reference>,
}

impl Declaration {
    /// Whether one value holds all of it.
    pub fn is_scalar(&self) -> bool {
        !self.is_array && self.lanes * self.ty.parts == 1
    }
}

#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub returns: Vec<Declaration>,
    pub params: Vec<Declaration>,
}

/// A kernel or a device function.
#[derive(Debug)]
pub struct Routine {
    pub symbol: String,
    pub at: At,
    pub is_kernel: bool,
    pub signature: Signature,
    pub tuning: Tuning,
    /// Where its `{` is.
    pub body: Option<Cursor>,
    /// The bytes of the shared variables that it declares.
    pub shared_bytes: u64,
    /// What it names of the module.
    pub mentions: Vec<Symbol>,
    pub is_address_taken: bool,
}

/// What the directives before a kernel's body ask of its launches.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    pub max_threads: Option<[u32; 3]>,
    pub required_threads: Option<[u32; 3]>,
    pub clusters: crate::ClusterRules,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Variable(usize),
    Routine(usize),
}

/// The value of a pointer to the module's `index`th routine. No memory lies there.
pub fn routine_address(index: usize) -> u64 {
    (index as u64 + 1) * 16
}

#[derive(Debug, Default)]
pub struct Section {
    pub bytes: Vec<u8>,
    pub labels: FxHashMap<String, usize>,
    pub references: Vec<Reference>,
}

#[derive(Debug, Default)]
pub struct Unit {
    /// The `75` of `sm_75`.
    pub target: u32,
    /// Its target has `debug`, as with `-G`.
    pub is_debug: bool,
    pub variables: Vec<Declaration>,
    pub routines: Vec<Routine>,
    pub symbols: FxHashMap<String, Symbol>,
    pub files: std::collections::BTreeMap<u32, String>,
    pub sections: FxHashMap<String, Section>,
}

pub enum Statement<'a> {
    Open,
    Close,
    Declare(Box<Declaration>),
    Label(&'a str, At),
    /// `name: .branchtargets ...`
    Targets(&'a str, Vec<&'a str>),
    Loc(Loc<'a>),
    Instruction(Instruction<'a>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourcePlace {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy)]
pub struct Loc<'a> {
    pub place: SourcePlace,
    /// A label in `.debug_str`, and an offset from it.
    pub function: Option<(&'a str, u64)>,
    pub inlined_at: Option<SourcePlace>,
    /// The rest of its line. LLVM lists the inlined calls in a comment there, and Triton's nowhere else.
    pub text: &'a str,
}

pub struct Instruction<'a> {
    pub at: At,
    pub guard: Option<Operand<'a>>,
    pub opcode: &'a str,
    /// Without their dots.
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<Operand<'a>>,
}

impl Instruction<'_> {
    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    /// `ld.global.f32`
    pub fn spelling(&self) -> String {
        self.modifiers.iter().fold(self.opcode.to_owned(), |text, modifier| text + "." + modifier)
    }

    pub fn space(&self) -> Option<StateSpace> {
        self.modifiers.iter().find_map(|modifier| StateSpace::named(modifier))
    }

    /// The last type among the modifiers.
    pub fn data_type(&self) -> Option<DataType> {
        self.modifiers.iter().rev().find_map(|modifier| DataType::named(modifier))
    }

    /// The position of a call's callee among its operands: the first that is no list.
    pub fn callee(&self) -> Option<usize> {
        (self.opcode == "call")
            .then(|| self.operands.iter().position(|one| !matches!(one, Operand::List(_))))?
    }
}

/// `%tid.x`, or `table+4`.
#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    pub text: &'a str,
    /// Without its dot; empty if there is none.
    pub suffix: &'a str,
    pub offset: u64,
}

#[derive(Clone, Debug)]
pub enum Operand<'a> {
    Name(Name<'a>),
    Literal(Literal),
    /// `!p`
    Not(Name<'a>),
    /// `-a`
    Minus(Name<'a>),
    /// `table[2]`
    Element(Name<'a>, Box<Operand<'a>>),
    /// `a|p`
    Pair(Box<[Operand<'a>; 2]>),
    /// `{a, b}`
    Vector(Vec<Operand<'a>>),
    /// `(a, b)`, in a call.
    List(Vec<Operand<'a>>),
    /// `[a+4]`, or `[texture, {x, y}]`.
    Address(Vec<Operand<'a>>),
}

impl<'a> Operand<'a> {
    pub fn each_name(&self, visit: &mut impl FnMut(&'a str)) {
        match self {
            Self::Name(name) | Self::Not(name) | Self::Minus(name) | Self::Element(name, _) => {
                visit(name.text)
            }
            Self::Literal(_) => {}
            Self::Pair(pair) => pair.iter().for_each(|one| one.each_name(visit)),
            Self::Vector(all) | Self::List(all) | Self::Address(all) => {
                all.iter().for_each(|one| one.each_name(visit))
            }
        }
    }
}
