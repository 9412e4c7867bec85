//! Numbers and constant expressions, by PTX ISA, "Constant Expression Evaluation".

use super::{Parsed, Parser};
use crate::lexer::Kind;
use crate::syntax::Literal;

#[derive(Clone, Copy)]
struct Constant {
    literal: Literal,
    unsigned: bool,
}

impl Constant {
    fn int(bits: u64, unsigned: bool) -> Self {
        Self { literal: Literal::Int(bits), unsigned }
    }

    fn double(value: f64) -> Self {
        Self { literal: Literal::F64(value.to_bits()), unsigned: false }
    }
}

fn number(text: &str) -> Option<Constant> {
    let hex = |digits: &str, length| u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() == length);
    let float = |literal| Constant { literal, unsigned: false };
    let digits = text.strip_suffix(['U', 'u']).unwrap_or(text);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'f' | b'F', ..] => return hex(&text[2..], 8).map(|bits| float(Literal::F32(bits as u32))),
        [b'0', b'd' | b'D', ..] => return hex(&text[2..], 16).map(|bits| float(Literal::F64(bits))),
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
        bytes if !bytes.iter().all(u8::is_ascii_digit) => return text.parse().ok().map(Constant::double),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    let bits = u64::from_str_radix(digits, radix).ok()?;
    Some(Constant::int(bits, text.ends_with(['U', 'u']) || bits > i64::MAX as u64))
}

fn precedence(operator: &str) -> Option<u32> {
    Some(match operator {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" => 6,
        "<" | ">" | "<=" | ">=" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        _ => return None,
    })
}

fn compared(operator: &str, order: Option<std::cmp::Ordering>) -> Option<Constant> {
    let holds = match operator {
        "==" => order.is_some_and(|order| order.is_eq()),
        "!=" => order.is_none_or(|order| order.is_ne()),
        "<" => order.is_some_and(|order| order.is_lt()),
        ">" => order.is_some_and(|order| order.is_gt()),
        "<=" => order.is_some_and(|order| order.is_le()),
        ">=" => order.is_some_and(|order| order.is_ge()),
        _ => return None,
    };
    Some(Constant::int(holds.into(), false))
}

fn apply(operator: &str, left: Constant, right: Constant) -> Option<Constant> {
    let unsigned = left.unsigned || right.unsigned;
    let (a, b) = match (left.literal, right.literal) {
        (Literal::Int(a), Literal::Int(b)) => (a, b),
        (Literal::F64(a), Literal::F64(b)) => {
            let (a, b) = (f64::from_bits(a), f64::from_bits(b));
            return Some(Constant::double(match operator {
                "+" => a + b,
                "-" => a - b,
                "*" => a * b,
                "/" => a / b,
                _ => return compared(operator, a.partial_cmp(&b)),
            }));
        }
        _ => return None,
    };
    let (bits, unsigned) = match operator {
        "+" => (a.wrapping_add(b), unsigned),
        "-" => (a.wrapping_sub(b), unsigned),
        "*" => (a.wrapping_mul(b), unsigned),
        "/" if unsigned => (a.checked_div(b)?, true),
        "/" => ((a as i64).checked_div(b as i64)? as u64, false),
        "%" => (a.checked_rem(b)?, false),
        "<<" => (a.unbounded_shl(b as u32), left.unsigned),
        ">>" if left.unsigned => (a.unbounded_shr(b as u32), true),
        ">>" => ((a as i64).unbounded_shr(b as u32) as u64, false),
        "&" => (a & b, unsigned),
        "|" => (a | b, unsigned),
        "^" => (a ^ b, unsigned),
        "&&" => ((a != 0 && b != 0).into(), false),
        "||" => ((a != 0 || b != 0).into(), false),
        _ => return compared(operator, Some(if unsigned { a.cmp(&b) } else { (a as i64).cmp(&(b as i64)) })),
    };
    Some(Constant::int(bits, unsigned))
}

impl Parser<'_> {
    pub(super) fn constant(&mut self) -> Parsed<Literal> {
        Ok(self.choice()?.literal)
    }

    pub(super) fn integer(&mut self) -> Parsed<u64> {
        let at = self.at();
        match self.constant()? {
            Literal::Int(bits) => Ok(bits),
            _ => Err(at.error("expected an integer")),
        }
    }

    /// A plain number that fits in 32 bits.
    pub(super) fn count(&mut self) -> Parsed<u32> {
        let at = self.at();
        match number(self.token(Kind::Number, "a number")?).map(|number| number.literal) {
            Some(Literal::Int(bits)) if bits <= u32::MAX.into() => Ok(bits as u32),
            _ => Err(at.error("expected a whole number below 2^32")),
        }
    }

    /// What may follow a name: `+4`, `+-4` or `-4`.
    pub(super) fn offset(&mut self) -> Parsed<u64> {
        if matches!(self.next.text, "+" | "-") { self.integer() } else { Ok(0) }
    }

    fn choice(&mut self) -> Parsed<Constant> {
        let condition = self.binary(1)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.nested(Self::choice)?;
        self.expect(":")?;
        let otherwise = self.nested(Self::choice)?;
        let chosen = if condition.literal == Literal::Int(0) { otherwise } else { then };
        Ok(Constant { unsigned: then.unsigned || otherwise.unsigned, ..chosen })
    }

    fn binary(&mut self, least: u32) -> Parsed<Constant> {
        let mut left = self.unary()?;
        while let Some(level) = precedence(self.next.text).filter(|&level| level >= least) {
            let (at, operator) = (self.at(), self.take());
            let right = self.nested(|this| this.binary(level + 1))?;
            left = apply(operator, left, right)
                .ok_or_else(|| at.error(format!("`{operator}` has no result for these operands")))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Constant> {
        let at = self.at();
        if self.next.kind == Kind::Number {
            return number(self.take()).ok_or_else(|| at.error("this is no number of at most 64 bits"));
        }
        if self.eat("WARP_SZ") {
            return Ok(Constant::int(warptape_ir::SUB_GROUP_SIZE.into(), false));
        }
        if self.eat("(") {
            let cast = [".s64", ".u64"].into_iter().position(|ty| self.eat(ty));
            if let Some(cast) = cast {
                self.expect(")")?;
                return Ok(Constant { unsigned: cast == 1, ..self.nested(Self::unary)? });
            }
            let inner = self.nested(Self::choice)?;
            return self.expect(")").map(|()| inner);
        }
        if !matches!(self.next.text, "+" | "-" | "!" | "~") {
            return Err(self.expected("an operand"));
        }
        let (operator, operand) = (self.take(), self.nested(Self::unary)?);
        let literal = match (operator, operand.literal) {
            ("+", literal) => literal,
            ("-", Literal::Int(bits)) => Literal::Int(bits.wrapping_neg()),
            ("-", Literal::F32(bits)) => Literal::F32(bits ^ 1 << 31),
            ("-", Literal::F64(bits)) => Literal::F64(bits ^ 1 << 63),
            ("!", Literal::Int(bits)) => return Ok(Constant::int((bits == 0).into(), false)),
            ("~", Literal::Int(bits)) => return Ok(Constant::int(!bits, true)),
            _ => return Err(at.error(format!("`{operator}` takes an integer"))),
        };
        Ok(Constant { literal, ..operand })
    }
}
