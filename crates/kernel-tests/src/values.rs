//! Typed contents of buffers: making them, and comparing with them.

use warptape_ir::{Scalar, Type};

use crate::Result;
use crate::expression::{Expression, Number};
use crate::tokens::Tokens;

pub fn scalar(name: &str) -> Result<Scalar> {
    let ty = match name.strip_prefix('u').unwrap_or(name) {
        "char" => Type::I8,
        "short" => Type::I16,
        "int" => Type::I32,
        "long" => Type::I64,
        "float" => Type::F32,
        "double" => Type::F64,
        _ => return Err(format!("`{name}` is not a scalar type")),
    };
    Ok(Scalar { ty, signed: !name.starts_with('u') })
}

/// Integers wrap around, and floats round.
pub fn encode(ty: Type, number: Number) -> Result<Vec<u8>> {
    Ok(match ty {
        Type::F16 => return Err("pass a half as a buffer of one ushort".into()),
        Type::F32 => (number.float() as f32).to_le_bytes().into(),
        Type::F64 => number.float().to_le_bytes().into(),
        _ => number.int()?.to_le_bytes()[..ty.bytes() as usize].into(),
    })
}

fn decode(scalar: Scalar, bytes: &[u8]) -> Number {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match scalar.ty {
        Type::F32 => Number::Float(f32::from_bits(bits as u32).into()),
        Type::F64 => Number::Float(f64::from_bits(bits)),
        ty if scalar.signed => Number::Int(ty.signed(bits).into()),
        _ => Number::Int(bits.into()),
    }
}

/// One expression for all elements, one for each, or a pattern that `...` repeats.
#[derive(Debug, Clone)]
pub struct Values {
    items: Vec<Expression>,
    repeats: bool,
}

impl Values {
    pub fn parse(tokens: &mut Tokens, bug: u32) -> Result<Self> {
        let items = tokens.list(|tokens| Expression::parse(tokens, bug))?;
        Ok(Self { repeats: tokens.eat("...") || items.len() == 1, items })
    }

    /// The bytes of `count` elements, of which the first has the index `first`.
    pub fn bytes(&self, ty: Type, first: usize, count: usize) -> Result<Vec<u8>> {
        if !self.repeats && self.items.len() != count {
            return Err(format!("{} values are given for {count} elements", self.items.len()));
        }
        let mut elements = (first..first + count).zip(self.items.iter().cycle());
        elements.try_fold(Vec::new(), |mut all, (index, item)| {
            all.extend(encode(ty, item.at(index)?)?);
            Ok(all)
        })
    }

    /// Floats must have equal bits, or both be NaN, or lie within the relative `tolerance`.
    pub fn compare(&self, scalar: Scalar, first: usize, actual: &[u8], tolerance: Option<f64>) -> Result<()> {
        let width = scalar.ty.bytes() as usize;
        let expected = self.bytes(scalar.ty, first, actual.len() / width)?;
        let mut wrong =
            (first..).zip(actual.chunks(width).zip(expected.chunks(width))).filter_map(|(index, (a, b))| {
                let (is, should) = (decode(scalar, a), decode(scalar, b));
                let (x, y) = (is.float(), should.float());
                let near =
                    tolerance.is_some_and(|most| y.is_finite() && (x - y).abs() <= most * y.abs().max(1.0));
                (a != b && !near && !(x.is_nan() && y.is_nan())).then_some((index, is, should))
            });
        match wrong.next() {
            Some((index, is, should)) => {
                Err(format!("element {index} is {is:?}, not {should:?}; {} more differ", wrong.count()))
            }
            None => Ok(()),
        }
    }
}
