//! PTX's type modifiers.

use warptape_ir::{Format, Type};

use crate::Operand;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Unsigned,
    Signed,
    Float,
    Small(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub class: Class,
    /// Of one element.
    pub bits: u32,
    pub count: u32,
}

impl Kind {
    pub fn parse(name: &str) -> Option<Self> {
        let (name, count) = name.strip_suffix("x2").map_or((name, 1), |element| (element, 2));
        let small = |format: Format| (Class::Small(format), format.bits());
        let (class, bits) = match name {
            "pred" => (Class::Unsigned, 1),
            "f16" => small(Format::F16),
            "bf16" => small(Format::BF16),
            "e4m3" => small(Format::E4M3),
            "e5m2" => small(Format::E5M2),
            "tf32" => (Class::Unsigned, 32),
            _ => match name.split_at_checked(1)? {
                ("b" | "u", bits) => (Class::Unsigned, bits.parse().ok()?),
                ("s", bits) => (Class::Signed, bits.parse().ok()?),
                ("f", bits) => (Class::Float, bits.parse().ok()?),
                _ => return None,
            },
        };
        Some(Self { class, bits, count })
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    pub fn is_int(self) -> bool {
        matches!(self.class, Class::Signed | Class::Unsigned)
    }

    pub fn doubled(self) -> Self {
        Self { bits: 2 * self.bits, ..self }
    }

    /// The type of all its elements together.
    pub fn ty(self) -> Type {
        match (self.class, self.bits) {
            (Class::Float, 32) => Type::F32,
            (Class::Float, _) => Type::F64,
            _ => int(self.bits * self.count),
        }
    }

    pub fn operand(self) -> Operand {
        Operand { ty: self.ty(), signed: self.is_signed() && self.count == 1 }
    }

    /// The least and the greatest integer.
    pub fn range(self) -> (i128, i128) {
        let count = 1 << self.bits;
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }
}

pub fn int(bits: u32) -> Type {
    Type::int(bits).expect("the table names only the widths of registers")
}
