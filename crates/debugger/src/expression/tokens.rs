//! Cuts an expression into words, numbers and signs.

use warptape_ir::Type;

use super::{CType, Expression, Node};
use crate::error::{Result, refuse};

/// It bounds the depth of an expression's tree.
const MAX_TOKENS: usize = 500;
const PAIRS: [&str; 9] = ["->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"];

pub fn split(mut text: &str) -> Result<Vec<&str>> {
    let mut tokens: Vec<&str> = Vec::new();
    let is_word = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '$');
    let word_end = |text: &str| text.find(|letter| !is_word(letter)).unwrap_or(text.len());
    loop {
        text = text.trim_start();
        let Some(first) = text.chars().next() else { return Ok(tokens) };
        let follows_operand =
            tokens.last().is_some_and(|last| last.ends_with(|it| is_word(it) || ")]'".contains(it)));
        let starts_number = |text: &str| text.starts_with(|letter: char| letter.is_ascii_digit());
        let length = match first {
            _ if starts_number(text) || first == '.' && starts_number(&text[1..]) => number_length(text),
            // A register of PTX.
            '%' if !follows_operand && word_end(&text[1..]) > 0 => 1 + word_end(&text[1..]),
            '\'' if text.get(2..3) == Some("'") => 3,
            _ if is_word(first) => {
                let mut end = word_end(text);
                while let Some(length @ 1..) = text[end..].strip_prefix("::").map(word_end) {
                    end += 2 + length;
                }
                end
            }
            _ if PAIRS.iter().any(|pair| text.starts_with(pair)) => 2,
            '=' => return refuse!("a recorded launch cannot be changed; `==` compares"),
            _ if "+-*/%&|^~!<>?:()[].,@".contains(first) => 1,
            _ => return refuse!("`{first}` has no meaning in an expression"),
        };
        if tokens.len() == MAX_TOKENS {
            return refuse!("an expression has at most {MAX_TOKENS} words, numbers and signs");
        }
        tokens.push(&text[..length]);
        text = &text[length..];
    }
}

fn number_length(text: &str) -> usize {
    let (bytes, is_hex) = (text.as_bytes(), text.starts_with("0x") || text.starts_with("0X"));
    let goes_on = |at: usize| match bytes[at] {
        b'+' | b'-' => !is_hex && bytes[at - 1].eq_ignore_ascii_case(&b'e'),
        byte => byte.is_ascii_alphanumeric() || byte == b'.',
    };
    (1..bytes.len()).find(|&at| !goes_on(at)).unwrap_or(bytes.len())
}

/// None if the token does not start as a number or a character does.
pub fn literal(token: &str) -> Option<Result<Expression>> {
    if let [b'\'', letter, b'\''] = *token.as_bytes() {
        return Some(Ok(Expression::value(CType::int(), Node::Const(letter.into()))));
    }
    let is_number = token.trim_start_matches('.').starts_with(|letter: char| letter.is_ascii_digit());
    is_number.then(|| match number(&token.to_ascii_lowercase()) {
        Some((ty, bits)) => Ok(Expression::value(ty, Node::Const(bits))),
        None => refuse!("`{token}` is not a number that fits in 64 bits"),
    })
}

fn number(text: &str) -> Option<(CType, u64)> {
    if !text.starts_with("0x") && text.contains(['.', 'e', 'f']) {
        return Some(match text.strip_suffix('f') {
            Some(digits) => (CType::scalar(Type::F32, true), digits.parse::<f32>().ok()?.to_bits().into()),
            None => (CType::scalar(Type::F64, true), text.parse::<f64>().ok()?.to_bits()),
        });
    }
    let digits = text.trim_end_matches(['u', 'l']);
    let (is_unsigned, is_long) = (text[digits.len()..].contains('u'), text[digits.len()..].contains('l'));
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', _, ..] => (8, digits),
        _ => (10, digits),
    };
    let value = u64::from_str_radix(digits, radix).ok()?;
    let fits = |&(ty, signed): &(Type, bool)| {
        let is_allowed = if signed { !is_unsigned } else { is_unsigned || radix != 10 || ty == Type::I64 };
        is_allowed && value <= ty.mask() >> u32::from(signed) && (ty == Type::I64 || !is_long)
    };
    let (ty, signed) = [(Type::I32, true), (Type::I32, false), (Type::I64, true), (Type::I64, false)]
        .into_iter()
        .find(fits)?;
    Some((CType::scalar(ty, signed), value))
}
