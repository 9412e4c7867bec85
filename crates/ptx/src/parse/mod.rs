//! Reads PTX by recursive descent. Instructions are read as `opcode.modifiers operands`, whatever they mean.

mod body;
mod declaration;
mod expression;
mod unit;

pub use unit::{after, unit};

use crate::Error;
use crate::lexer::{Cursor, Kind, Lexer, Token};
use crate::syntax::{At, Statement};

/// The most that braces, brackets and operators may nest. Compilers reach 3.
const MAX_NESTING: u32 = 100;

type Parsed<T> = Result<T, Error>;

/// The statements of the body that starts at `start`, from its `{` to its `}`.
pub fn body(text: &str, start: Cursor) -> Parsed<Vec<Statement<'_>>> {
    let mut statements = Vec::new();
    Parser::new(text, start).body(&mut |statement| statements.push(statement))?;
    Ok(statements)
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    next: Token<'a>,
    depth: u32,
    /// The bytes of all initialisers so far.
    initial_bytes: u64,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, start: Cursor) -> Self {
        let mut lexer = Lexer::new(text, start);
        Self { next: lexer.token(), lexer, depth: 0, initial_bytes: 0 }
    }

    fn at(&self) -> At {
        self.next.start.at()
    }

    fn take(&mut self) -> &'a str {
        std::mem::replace(&mut self.next, self.lexer.token()).text
    }

    /// The token after the next.
    fn second(&self) -> Token<'a> {
        self.lexer.clone().token()
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.next.text == text;
        if is_next {
            self.take();
        }
        is_next
    }

    fn expected(&self, what: &str) -> Error {
        self.at().error(match self.next.kind {
            Kind::Invalid(problem) => problem.to_owned(),
            Kind::End => format!("expected {what}, but the text ends"),
            _ => {
                let found: String = self.next.text.chars().take(60).filter(|c| !c.is_control()).collect();
                format!("expected {what}, found `{found}`")
            }
        })
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn token(&mut self, kind: Kind, what: &str) -> Parsed<&'a str> {
        if self.next.kind == kind { Ok(self.take()) } else { Err(self.expected(what)) }
    }

    fn name(&mut self) -> Parsed<&'a str> {
        self.token(Kind::Name, "a name")
    }

    /// Backslashes only guard quotes and themselves, so that a Windows path survives.
    fn string(&mut self) -> Parsed<String> {
        let quoted = self.token(Kind::String, "a string")?;
        Ok(quoted[1..quoted.len() - 1].replace("\\\"", "\"").replace("\\\\", "\\"))
    }

    /// One or more, with commas between.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number, and then `close`.
    fn list_until<T>(&mut self, close: &str, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let items = if self.next.text == close { Vec::new() } else { self.nested(|this| this.list(item))? };
        self.expect(close).map(|()| items)
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    fn too_deep(&self) -> Error {
        self.at().error(format!("this is nested more than {MAX_NESTING} deep"))
    }

    fn pragma(&mut self) -> Parsed<()> {
        self.list(Self::string)?;
        self.expect(";")
    }
}
