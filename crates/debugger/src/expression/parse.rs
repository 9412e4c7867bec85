//! The grammar: C's, without assignments, and with gdb's `@`.

use warptape_ir::Type;

use super::tokens::{literal, split};
use super::{CType, Expression, Node, Scope};
use crate::error::{Result, refuse};

const MAX_NESTING: usize = 64;
/// From the loosest to the tightest.
const LEVELS: [&[&str]; 11] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["@"],
    &["+", "-"],
    &["*", "/", "%"],
];
const QUALIFIERS: [&str; 10] =
    ["const", "volatile", "global", "local", "constant", "private", "generic", "struct", "union", "enum"];

struct Parser<'a> {
    scope: &'a Scope<'a>,
    tokens: Vec<&'a str>,
    next: usize,
    depth: usize,
}

impl Scope<'_> {
    pub fn parse(&self, text: &str) -> Result<Expression> {
        let mut parser = Parser { scope: self, tokens: split(text)?, next: 0, depth: 0 };
        let expression = parser.conditional()?;
        match parser.peek() {
            "" => Ok(expression),
            extra => refuse!("`{extra}` is not expected there"),
        }
    }
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a str {
        self.tokens.get(self.next).copied().unwrap_or("")
    }

    fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.next += 1;
        token
    }

    fn accept(&mut self, token: &str) -> bool {
        let is_there = self.peek() == token;
        self.next += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { refuse!("a `{token}` is missing") }
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Result<Expression>) -> Result<Expression> {
        if self.depth == MAX_NESTING {
            return refuse!("an expression nests at most {MAX_NESTING} deep");
        }
        self.depth += 1;
        let expression = parse(self);
        self.depth -= 1;
        expression
    }

    fn conditional(&mut self) -> Result<Expression> {
        let condition = self.binary(0)?;
        if !self.accept("?") {
            return Ok(condition);
        }
        let then = self.nested(Self::conditional)?;
        self.expect(":")?;
        condition.choose(then, self.nested(Self::conditional)?)
    }

    fn binary(&mut self, loosest: usize) -> Result<Expression> {
        let mut left = self.unary()?;
        while let Some(level) = (loosest..LEVELS.len()).find(|&level| LEVELS[level].contains(&self.peek())) {
            let sign = self.take();
            left = left.binary(sign, self.binary(level + 1)?, self.scope.debug())?.bounded()?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expression> {
        if let Some(ty) = self.bracketed_type() {
            return self.nested(Self::unary)?.cast(ty);
        }
        if self.accept("sizeof") {
            let ty = match self.bracketed_type() {
                Some(ty) => ty,
                None => self.nested(Self::unary)?.ty,
            };
            return Ok(Expression::value(CType::scalar(Type::I64, false), Node::Const(ty.size)));
        }
        if !["+", "-", "!", "~", "*", "&"].contains(&self.peek()) {
            return self.postfix();
        }
        let sign = self.take();
        self.nested(Self::unary)?.unary(sign, self.scope.debug())
    }

    fn postfix(&mut self) -> Result<Expression> {
        let (mut expression, debug) = (self.primary()?, self.scope.debug());
        loop {
            expression = if self.accept("[") {
                let index = self.nested(Self::conditional)?;
                self.expect("]")?;
                expression.index(index, debug)?
            } else if self.accept(".") || self.accept("->") {
                expression.member(self.take(), debug)?.bounded()?
            } else {
                return Ok(expression);
            };
        }
    }

    fn primary(&mut self) -> Result<Expression> {
        let token = self.take();
        if let Some(literal) = literal(token) {
            return literal;
        }
        match token {
            "(" => self.nested(Self::conditional).and_then(|inner| self.expect(")").map(|()| inner)),
            "" => refuse!("the expression ends where a value is expected"),
            _ if !token.starts_with(|letter: char| letter.is_alphabetic() || "_$%".contains(letter)) => {
                refuse!("`{token}` stands where a value is expected")
            }
            _ if self.accept("(") => {
                let argument = (self.peek() != ")").then(|| self.nested(Self::conditional)).transpose()?;
                let call = self.scope.call(token, argument)?;
                self.expect(")").map(|()| call)
            }
            _ => self.scope.name(token),
        }
    }

    /// `(TYPE)`, if that comes next.
    fn bracketed_type(&mut self) -> Option<CType> {
        let start = self.next;
        let ty = self.accept("(").then(|| self.type_name()).flatten().filter(|_| self.accept(")"));
        if ty.is_none() {
            self.next = start;
        }
        ty
    }

    fn type_name(&mut self) -> Option<CType> {
        let mut words = Vec::new();
        while self.peek().starts_with(|letter: char| letter.is_alphabetic() || letter == '_') {
            words.extend(
                Some(self.take()).filter(|word| !QUALIFIERS.contains(&word.trim_start_matches("__"))),
            );
        }
        let is_modifier = |word: &&str| ["unsigned", "signed", "long", "short", "char", "int"].contains(word);
        let mut ty = match words[..] {
            [word] if !is_modifier(&word) => self.scope.type_named(word)?,
            [_, ..] if words.iter().all(is_modifier) => {
                let base =
                    ["char", "short", "long"].into_iter().find(|word| words.contains(word)).unwrap_or("int");
                CType::named(&format!("{}{base}", if words.contains(&"unsigned") { "u" } else { "" }))?
            }
            _ => return None,
        };
        while self.accept("*") {
            ty = ty.pointer();
        }
        Some(ty)
    }
}
