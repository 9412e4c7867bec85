//! C's arithmetic over the index `i` and the variant `BUG`, in 128-bit integers and doubles. It shares no code
//! with the emulator, so that an expected value is an independent one.

use crate::Result;
use crate::tokens::Tokens;

/// From the loosest to the tightest.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

use Number::{Float, Int};

impl Number {
    pub fn float(self) -> f64 {
        match self {
            Int(value) => value as f64,
            Float(value) => value,
        }
    }

    pub fn int(self) -> Result<i128> {
        match self {
            Int(value) => Ok(value),
            Float(value) => Err(format!("{value:?} is not an integer")),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Expression {
    Constant(Number),
    Index,
    Binary(&'static str, Box<[Expression; 2]>),
    Choice(Box<[Expression; 3]>),
}

impl Expression {
    pub fn parse(tokens: &mut Tokens, bug: u32) -> Result<Self> {
        let condition = Self::binary(tokens, bug, 0)?;
        if !tokens.eat("?") {
            return Ok(condition);
        }
        let then = Self::parse(tokens, bug)?;
        tokens.expect(":")?;
        Ok(Self::Choice([condition, then, Self::parse(tokens, bug)?].into()))
    }

    fn binary(tokens: &mut Tokens, bug: u32, level: usize) -> Result<Self> {
        let Some(operators) = LEVELS.get(level) else { return Self::operand(tokens, bug) };
        let mut left = Self::binary(tokens, bug, level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| tokens.eat(operator)) {
            left = Self::Binary(operator, [left, Self::binary(tokens, bug, level + 1)?].into());
        }
        Ok(left)
    }

    fn operand(tokens: &mut Tokens, bug: u32) -> Result<Self> {
        let number = match tokens.take() {
            "(" => return Self::parse(tokens, bug).and_then(|inner| tokens.expect(")").map(|()| inner)),
            "-" => {
                return Ok(Self::Binary("*", [Self::Constant(Int(-1)), Self::operand(tokens, bug)?].into()));
            }
            "i" => return Ok(Self::Index),
            "BUG" => Int(bug.into()),
            word => match word.strip_prefix("0x") {
                Some(digits) => i128::from_str_radix(digits, 16).ok().map(Int),
                None => word.parse().ok().map(Int).or_else(|| word.parse().ok().map(Float)),
            }
            .ok_or_else(|| format!("`{word}` is not a number"))?,
        };
        Ok(Self::Constant(number))
    }

    pub fn at(&self, index: usize) -> Result<Number> {
        match self {
            Self::Constant(number) => Ok(*number),
            Self::Index => Ok(Int(index as i128)),
            Self::Choice(parts) => parts[if parts[0].at(index)?.float() != 0.0 { 1 } else { 2 }].at(index),
            Self::Binary(operator, parts) => apply(operator, parts[0].at(index)?, parts[1].at(index)?)
                .ok_or_else(|| format!("`{operator}` has no value at i = {index}")),
        }
    }
}

fn apply(operator: &str, left: Number, right: Number) -> Option<Number> {
    let (x, y) = (left.float(), right.float());
    let order = if let (Int(a), Int(b)) = (left, right) { Some(a.cmp(&b)) } else { x.partial_cmp(&y) };
    let truth = |holds: bool| Int(holds.into());
    Some(match (operator, left, right) {
        ("||", ..) => truth(x != 0.0 || y != 0.0),
        ("&&", ..) => truth(x != 0.0 && y != 0.0),
        ("==", ..) => truth(order?.is_eq()),
        ("!=", ..) => truth(order?.is_ne()),
        ("<", ..) => truth(order?.is_lt()),
        ("<=", ..) => truth(order?.is_le()),
        (">", ..) => truth(order?.is_gt()),
        (">=", ..) => truth(order?.is_ge()),
        ("|", Int(a), Int(b)) => Int(a | b),
        ("^", Int(a), Int(b)) => Int(a ^ b),
        ("&", Int(a), Int(b)) => Int(a & b),
        ("<<", Int(a), Int(b)) => Int(a.checked_shl(b.try_into().ok()?)?),
        (">>", Int(a), Int(b)) => Int(a.checked_shr(b.try_into().ok()?)?),
        ("+", Int(a), Int(b)) => Int(a.checked_add(b)?),
        ("-", Int(a), Int(b)) => Int(a.checked_sub(b)?),
        ("*", Int(a), Int(b)) => Int(a.checked_mul(b)?),
        ("/", Int(a), Int(b)) => Int(a.checked_div(b)?),
        ("%", Int(a), Int(b)) => Int(a.checked_rem(b)?),
        ("+", ..) => Float(x + y),
        ("-", ..) => Float(x - y),
        ("*", ..) => Float(x * y),
        ("/", ..) => Float(x / y),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expressions_follow_c() {
        for (text, expected) in [
            ("1 + 2 * i - 4 - 1", Int(6)),
            ("-7 / 2 + -7 % 2", Int(-4)),
            ("i / 2.0 + 5e-1", Float(3.0)),
            ("1 << i | 0xe+1", Int(47)),
            ("i < 3 ? 1 / 0 : i == 5 && BUG ? BUG : 0", Int(2)),
            ("-inf", Float(f64::NEG_INFINITY)),
        ] {
            let mut tokens = Tokens::new(text);
            assert_eq!(Expression::parse(&mut tokens, 2).unwrap().at(5), Ok(expected), "{text}");
            assert_eq!(tokens.peek(), "");
        }
    }
}
