//! Types, attributes, values and constants.

use warptape_ir::Type;

use super::Parser;
use crate::Gap;
use crate::lexer::Token;
use crate::syntax::*;
use crate::types::{Kind, TypeId};

/// A mask of lanes fits in a `u64`. OpenCL's vectors have at most 16.
const MAX_LANES: u64 = 64;

pub struct Attributes {
    pub align: u32,
    pub by_value: Option<TypeId>,
}

impl<'t> Parser<'t, '_> {
    pub(super) fn ty(&mut self) -> Result<TypeId, Gap> {
        let mut ty = self.nested(Self::base_type)?;
        loop {
            let kind = if self.eat(b'*') {
                Kind::Pointer(0)
            } else if self.eat_word("addrspace") {
                let space = self.address_space()?;
                self.eat(b'*');
                Kind::Pointer(space)
            } else if self.token == Token::Mark(b'(') {
                self.skip_parentheses();
                Kind::Function { returns: ty }
            } else {
                return Ok(ty);
            };
            ty = self.types.intern(kind);
        }
    }

    fn base_type(&mut self) -> Result<TypeId, Gap> {
        if !matches!(self.token, Token::Local(_) | Token::Word(_) | Token::Mark(b'{' | b'[' | b'<')) {
            return Err(self.unexpected("a type"));
        }
        let kind = match self.take() {
            Token::Local(name) => return Ok(self.types.named(self.unit, name)),
            Token::Word(word) => {
                let kind = simple_type(word).unwrap_or(Kind::Opaque(word));
                if kind == Kind::Handle {
                    self.skip_parentheses();
                }
                kind
            }
            Token::Mark(b'{') => Kind::Struct { fields: self.list(b'}', Self::ty)?, packed: false },
            Token::Mark(b'[') => {
                let (of, count) = self.sequence(b']')?;
                Kind::Array(of, count)
            }
            _ if self.eat(b'{') => {
                let fields = self.list(b'}', Self::ty)?;
                self.expect(b'>')?;
                Kind::Struct { fields, packed: true }
            }
            _ => {
                let (of, count) = self.sequence(b'>')?;
                return Ok(self.vector(of, count));
            }
        };
        Ok(self.types.intern(kind))
    }

    pub(super) fn vector(&mut self, of: TypeId, count: u64) -> TypeId {
        let kind = match self.types.bits(of) {
            Some(_) if (1..=MAX_LANES).contains(&count) => Kind::Vector(of, count as u32),
            Some(_) => Kind::Opaque("vector of more than 64 elements"),
            None => Kind::Opaque("vector of an unknown element"),
        };
        self.types.intern(kind)
    }

    /// `4 x float` and the closing mark.
    fn sequence(&mut self, close: u8) -> Result<(TypeId, u64), Gap> {
        let count = self.number()?;
        self.eat_word("x");
        let of = self.ty()?;
        self.expect(close)?;
        Ok((of, count))
    }

    /// What follows `addrspace`.
    pub(super) fn address_space(&mut self) -> Result<u32, Gap> {
        self.expect(b'(')?;
        let number = self.number()?;
        self.expect(b')')?;
        Ok(number)
    }

    /// Skips the words before a type, and tells whether `wanted` is among them.
    pub(super) fn flags_have(&mut self, wanted: &str) -> bool {
        let mut found = false;
        while let Token::Word(word) = self.token
            && simple_type(word).is_none()
        {
            found |= word == wanted;
            self.take();
            // The parenthesis after these opens a constant expression.
            if !matches!(word, "inbounds" | "nuw" | "nsw" | "nusw" | "exact") {
                self.skip_parentheses();
            }
        }
        found
    }

    /// The words between a parameter's or an argument's type and its value.
    pub(super) fn attributes(&mut self) -> Result<Attributes, Gap> {
        let mut attributes = Attributes { align: 1, by_value: None };
        loop {
            match self.token {
                Token::Word("align") => attributes.align = self.alignment()?,
                Token::Word("byval") => {
                    self.take();
                    self.expect(b'(')?;
                    attributes.by_value = Some(self.ty()?);
                    self.expect(b')')?;
                }
                Token::Word(word) if !starts_value(word) => {
                    self.take();
                    self.skip_parentheses();
                }
                Token::Quoted(_) | Token::Mark(b'=') => drop(self.take()),
                _ => return Ok(attributes),
            }
        }
    }

    /// `align 4`, or 1 if something else comes next.
    pub(super) fn alignment(&mut self) -> Result<u32, Gap> {
        let align: u32 = if self.eat_word("align") { self.number()? } else { 1 };
        if align.is_power_of_two() { Ok(align) } else { Err(format!("the alignment is {align}")) }
    }

    pub(super) fn operand(&mut self) -> Result<Operand<'t>, Gap> {
        let ty = self.ty()?;
        self.value(ty)
    }

    pub(super) fn next_operand(&mut self) -> Result<Operand<'t>, Gap> {
        self.expect(b',')?;
        self.operand()
    }

    pub(super) fn value(&mut self, ty: TypeId) -> Result<Operand<'t>, Gap> {
        Ok(Operand { ty, expr: self.nested(|parser| parser.expr(ty))? })
    }

    fn expr(&mut self, ty: TypeId) -> Result<Expr<'t>, Gap> {
        if let Token::Word(word) = self.token
            && !starts_value(word)
        {
            return Err(self.unexpected("a value"));
        }
        Ok(match self.take() {
            Token::Local(name) => {
                let local = self.local(name);
                self.uses[local] += 1;
                Expr::Local(local)
            }
            Token::Global(name) => Expr::Global(name),
            Token::Word("true") => Expr::Bits([1, 0]),
            Token::Word("false" | "null" | "zeroinitializer") => Expr::Zero,
            Token::Word("undef" | "poison") => Expr::Undefined,
            Token::Word("c") => match self.take() {
                Token::Quoted(text) => Expr::Text(text),
                _ => return Err("a string has no quotes".into()),
            },
            Token::Word("splat") => {
                self.expect(b'(')?;
                let element = self.operand()?;
                self.expect(b')')?;
                Expr::Splat(Box::new(element))
            }
            Token::Word(word) if is_number(word) => {
                let bits = match *self.types.kind(ty) {
                    Kind::Int(_) => word.parse::<i128>().ok().map(|int| [int as u64, (int >> 64) as u64]),
                    Kind::Float(ty) => float_bits(word, ty).map(|bits| [bits, 0]),
                    _ => None,
                };
                Expr::Bits(bits.ok_or_else(|| format!("the number `{word:.40}` does not suit its type"))?)
            }
            Token::Word(opcode) => {
                let (operation, _) = self.computation(opcode, true)?;
                self.expect(b')')?;
                Expr::Operation(Box::new(operation))
            }
            Token::Mark(b'[') => Expr::Members(self.list(b']', Self::operand)?),
            Token::Mark(b'{') => Expr::Members(self.list(b'}', Self::operand)?),
            Token::Mark(b'<') if self.eat(b'{') => {
                let members = self.list(b'}', Self::operand)?;
                self.expect(b'>')?;
                Expr::Members(members)
            }
            Token::Mark(b'<') => Expr::Members(self.list(b'>', Self::operand)?),
            _ => return Err("a value is missing".into()),
        })
    }
}

fn simple_type(word: &str) -> Option<Kind<'_>> {
    Some(match word {
        "ptr" => Kind::Pointer(0),
        "float" => Kind::Float(Type::F32),
        "double" => Kind::Float(Type::F64),
        "half" => Kind::Float(Type::F16),
        "void" => Kind::Void,
        "target" => Kind::Handle,
        "bfloat" | "fp128" | "x86_fp80" | "ppc_fp128" | "label" | "metadata" | "token" => Kind::Opaque(word),
        _ => Kind::Int(word.strip_prefix('i')?.parse().ok().filter(|&bits| bits > 0)?),
    })
}

fn is_number(word: &str) -> bool {
    matches!(word.as_bytes(), [b'0'..=b'9' | b'-' | b'+', ..])
}

fn starts_value(word: &str) -> bool {
    is_number(word)
        || matches!(word, "true" | "false" | "null" | "zeroinitializer" | "undef" | "poison" | "c" | "splat")
        || super::instruction::is_computation(word)
}

/// A half is written as its own bits. A float is written as the double of the same value.
fn float_bits(word: &str, ty: Type) -> Option<u64> {
    let double = match word.strip_prefix("0x") {
        Some(half) if ty == Type::F16 => return u64::from_str_radix(half.strip_prefix('H')?, 16).ok(),
        Some(bits) => u64::from_str_radix(bits, 16).ok()?,
        None => word.parse::<f64>().ok()?.to_bits(),
    };
    match ty {
        Type::F64 => Some(double),
        Type::F32 => Some(narrow_exactly(double)),
        _ => None,
    }
}

/// Works on the bits: a cast would quieten a NaN, and flush a subnormal if the host program asked for that.
fn narrow_exactly(double: u64) -> u64 {
    let (sign, exponent, fraction) = (double >> 63 << 31, (double >> 52 & 0x7ff) as u32, double << 12 >> 12);
    // The exponent field of the double that equals the smallest normal float.
    const SMALLEST_NORMAL: u32 = 1023 - 126;
    sign | match exponent.checked_sub(SMALLEST_NORMAL) {
        Some(above) => u64::from((above + 1).min(0xff)) << 23 | fraction >> 29,
        None => (1 << 52 | fraction).checked_shr(29 + SMALLEST_NORMAL - exponent).unwrap_or(0),
    }
}
