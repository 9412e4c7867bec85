//! The types of elements, and how their bytes are read.

use std::fmt;
use std::str::FromStr;

use crate::{Misfit, Value};

/// The discriminants are those of `warptape_type` in the helper library's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    I8 = 1,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
    /// Two `F32`, the real part first.
    C64,
    C128,
}

use Element::*;

impl Element {
    pub const ALL: [Self; 14] = [I8, I16, I32, I64, U8, U16, U32, U64, F16, Bf16, F32, F64, C64, C128];

    pub fn name(self) -> &'static str {
        ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64", "c64", "c128"]
            [self as usize - 1]
    }

    pub const fn size(self) -> usize {
        match self {
            I8 | U8 => 1,
            I16 | U16 | F16 | Bf16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 | C64 => 8,
            C128 => 16,
        }
    }

    pub fn is_integer(self) -> bool {
        self.epsilon() == 0.0
    }

    pub fn is_complex(self) -> bool {
        matches!(self, C64 | C128)
    }

    /// The distance from 1 to the next number; 0 for integers.
    pub fn epsilon(self) -> f64 {
        match self {
            F16 => 1.0 / 1024.0,
            Bf16 => 1.0 / 128.0,
            F32 | C64 => f32::EPSILON.into(),
            F64 | C128 => f64::EPSILON,
            _ => 0.0,
        }
    }

    /// The element that `bytes` start with. It panics if they are too few.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> Value {
        macro_rules! at {
            ($type:ty, $index:expr) => {
                <$type>::from_le_bytes(bytes.as_chunks().0[$index])
            };
        }
        match self {
            I8 => Value::Integer(at!(i8, 0).into()),
            I16 => Value::Integer(at!(i16, 0).into()),
            I32 => Value::Integer(at!(i32, 0).into()),
            I64 => Value::Integer(at!(i64, 0).into()),
            U8 => Value::Integer(at!(u8, 0).into()),
            U16 => Value::Integer(at!(u16, 0).into()),
            U32 => Value::Integer(at!(u32, 0).into()),
            U64 => Value::Integer(at!(u64, 0).into()),
            F16 => Value::Real(from_half(at!(u16, 0)).into()),
            Bf16 => Value::Real(f32::from_bits(u32::from(at!(u16, 0)) << 16).into()),
            F32 => Value::Real(at!(f32, 0).into()),
            F64 => Value::Real(at!(f64, 0)),
            C64 => Value::Complex(at!(f32, 0).into(), at!(f32, 1).into()),
            C128 => Value::Complex(at!(f64, 0), at!(f64, 1)),
        }
    }

    /// A value of this type, with the fewest digits that give it back. Halves get those of an `f32`.
    pub fn spell(self, value: Value) -> String {
        let real = |it: f64| match self {
            _ if it.is_nan() => "nan".to_owned(),
            F64 | C128 => format!("{it:?}"),
            _ => format!("{:?}", it as f32),
        };
        value.spelled(real)
    }
}

/// A kernel's argument: `7`, `(1.0, 2.0)`, or the first of its bytes if its type is not known.
pub fn spell_bytes(bytes: &[u8], element: Option<Element>) -> String {
    match element.filter(|it| bytes.len().is_multiple_of(it.size()) && bytes.len() <= 16 * it.size()) {
        Some(element) => {
            let all: Vec<_> =
                bytes.chunks(element.size()).map(|it| element.spell(element.read(it))).collect();
            if all.len() == 1 { all.concat() } else { format!("({})", all.join(", ")) }
        }
        None => {
            let shown: String = bytes.iter().take(32).map(|byte| format!("{byte:02x}")).collect();
            format!("the bytes {shown}{}", if shown.len() < 2 * bytes.len() { "..." } else { "" })
        }
    }
}

fn from_half(bits: u16) -> f32 {
    let (exponent, fraction) = (u32::from(bits >> 10 & 31), u32::from(bits & 1023));
    let magnitude = match exponent {
        0 => fraction as f32 / (1 << 24) as f32,
        31 => f32::from_bits(255 << 23 | fraction << 13),
        _ => f32::from_bits((exponent + 127 - 15) << 23 | fraction << 13),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Element {
    type Err = Misfit;

    fn from_str(word: &str) -> Result<Self, Misfit> {
        let name = word.trim().to_ascii_lowercase();
        let in_c = ["char", "short", "int", "long", "uchar", "ushort", "uint", "ulong", "half", "bfloat16"];
        let mut in_c = in_c.into_iter().chain(["float", "double"]).zip(Self::ALL);
        let known = Self::ALL.into_iter().find(|it| it.name() == name);
        known.or_else(|| Some(in_c.find(|it| it.0 == name)?.1)).ok_or_else(|| {
            Misfit(format!("there is no type {word:?}; there are {}", Self::ALL.map(Self::name).join(", ")))
        })
    }
}
