//! The types of expressions: the source's own, and those that casts and operators make.

use std::sync::Arc;

use warptape_ir::{DebugInfo, Element, Field, Scalar, Shape, SourceTypeId, Type};

#[derive(Clone, Debug)]
pub struct CType {
    pub name: Arc<str>,
    pub size: u64,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Scalar(Scalar),
    Pointer(Pointee),
    Array(Arc<CType>, u64),
    Vector(Arc<CType>, u32),
    Record(Arc<[Field]>),
    Opaque,
}

/// A source's type may point to itself.
#[derive(Clone, Debug)]
pub enum Pointee {
    Source(SourceTypeId),
    Made(Arc<CType>),
}

const SCALARS: [(&str, Type, bool); 11] = [
    ("char", Type::I8, true),
    ("uchar", Type::I8, false),
    ("short", Type::I16, true),
    ("ushort", Type::I16, false),
    ("int", Type::I32, true),
    ("uint", Type::I32, false),
    ("long", Type::I64, true),
    ("ulong", Type::I64, false),
    ("half", Type::F16, true),
    ("float", Type::F32, true),
    ("double", Type::F64, true),
];

impl CType {
    pub fn scalar(ty: Type, signed: bool) -> Self {
        let (stored, signed) = match ty {
            Type::I1 => (Type::I8, false),
            Type::Ptr => (Type::I64, false),
            _ => (ty, signed || ty.is_float()),
        };
        let known = SCALARS.iter().find(|known| (known.1, known.2) == (stored, signed));
        let name = known.filter(|_| ty != Type::I1).map_or("bool", |known| known.0);
        Self {
            name: name.into(),
            size: stored.bytes().into(),
            kind: Kind::Scalar(Scalar { ty: stored, signed }),
        }
    }

    pub fn int() -> Self {
        Self::scalar(Type::I32, true)
    }

    pub fn void() -> Self {
        Self { name: "void".into(), size: 0, kind: Kind::Opaque }
    }

    /// That of a value of the IR, which has no sign.
    pub fn of_register(ty: Type) -> Self {
        if ty == Type::Ptr { Self::void().pointer() } else { Self::scalar(ty, true) }
    }

    /// As much as a parameter without debug information tells.
    pub fn of_element(element: Element) -> Self {
        let Scalar { ty, signed } = element.scalar.unwrap_or(Scalar { ty: Type::I8, signed: false });
        Self::scalar(ty, signed).repeated(element.size / u64::from(ty.bytes()))
    }

    pub fn repeated(self, count: u64) -> Self {
        if count <= 1 { self } else { self.array(count) }
    }

    pub fn pointer(self) -> Self {
        Self {
            name: pointer_name(&self.name).into(),
            size: 8,
            kind: Kind::Pointer(Pointee::Made(self.into())),
        }
    }

    pub fn array(self, count: u64) -> Self {
        let (element, inner) = self.name.split_at(self.name.find(" [").unwrap_or(self.name.len()));
        let (name, size) =
            (format!("{element} [{count}]{}", inner.trim_start()), self.size.saturating_mul(count));
        Self { name: name.into(), size, kind: Kind::Array(self.into(), count) }
    }

    pub fn vector(self, count: u32) -> Self {
        let size = self.size.saturating_mul(u64::from(count).next_power_of_two());
        Self { name: format!("{}{count}", self.name).into(), size, kind: Kind::Vector(self.into(), count) }
    }

    pub fn of(debug: &DebugInfo, id: SourceTypeId) -> Self {
        let source = &debug.types[id];
        let made = match &source.shape {
            Shape::Scalar(scalar) => Self::scalar(scalar.ty, scalar.signed),
            Shape::Pointer { to: Some(to), .. } => {
                let name = pointer_name(&name_of(debug, *to, 0)).into();
                Self { name, size: 8, kind: Kind::Pointer(Pointee::Source(*to)) }
            }
            Shape::Pointer { to: None, .. } => Self::void().pointer(),
            Shape::Array { of, count } => Self::of(debug, *of).array(*count),
            Shape::Vector { of, count } => Self { size: source.size, ..Self::of(debug, *of).vector(*count) },
            Shape::Record(fields) => {
                Self { name: "struct".into(), size: source.size, kind: Kind::Record(fields.clone()) }
            }
            Shape::Opaque => Self { size: source.size, ..Self::void() },
        };
        if source.name.is_empty() { made } else { Self { name: source.name.clone(), ..made } }
    }

    /// A type that OpenCL C or CUDA spells with one word.
    pub fn named(word: &str) -> Option<Self> {
        let word = match word {
            "void" => return Some(Self::void()),
            "bool" => return Some(Self::scalar(Type::I1, false)),
            "size_t" | "uintptr_t" | "uint64_t" => "ulong",
            "ptrdiff_t" | "intptr_t" | "int64_t" => "long",
            "int8_t" => "char",
            "uint8_t" => "uchar",
            "int16_t" => "short",
            "uint16_t" => "ushort",
            "int32_t" => "int",
            "uint32_t" => "uint",
            "__half" => "half",
            _ => word,
        };
        let (name, count) =
            word.split_at(word.find(|letter: char| letter.is_ascii_digit()).unwrap_or(word.len()));
        let scalar =
            SCALARS.iter().find(|known| known.0 == name).map(|known| Self::scalar(known.1, known.2))?;
        match count {
            "" => Some(scalar),
            "2" | "3" | "4" | "8" | "16" => Some(scalar.vector(count.parse().ok()?)),
            _ => None,
        }
    }

    /// How the IR holds it, if it is a number or a pointer.
    pub fn as_scalar(&self) -> Option<Scalar> {
        match self.kind {
            Kind::Scalar(scalar) => Some(scalar),
            Kind::Pointer(_) => Some(Scalar { ty: Type::I64, signed: false }),
            _ => None,
        }
    }

    pub fn pointee(&self, debug: &DebugInfo) -> Option<Self> {
        match &self.kind {
            Kind::Pointer(Pointee::Source(id)) => Some(Self::of(debug, *id)),
            Kind::Pointer(Pointee::Made(to)) => Some((**to).clone()),
            _ => None,
        }
    }
}

fn pointer_name(to: &str) -> String {
    format!("{to}{}*", if to.ends_with('*') { "" } else { " " })
}

fn name_of(debug: &DebugInfo, id: SourceTypeId, depth: u32) -> String {
    match &debug.types[id].shape {
        _ if !debug.types[id].name.is_empty() => debug.types[id].name.to_string(),
        _ if depth > 8 => "...".to_owned(),
        Shape::Pointer { to, .. } => {
            pointer_name(&to.map_or("void".to_owned(), |to| name_of(debug, to, depth + 1)))
        }
        Shape::Array { of, count } => format!("{} [{count}]", name_of(debug, *of, depth + 1)),
        Shape::Vector { of, count } => format!("{}{count}", name_of(debug, *of, depth + 1)),
        Shape::Scalar(_) | Shape::Record(_) | Shape::Opaque => CType::of(debug, id).name.to_string(),
    }
}
