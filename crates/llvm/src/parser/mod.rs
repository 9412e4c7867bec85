//! Parses statements by recursive descent. Flags and attributes that only inform an optimiser are skipped
//! without being known, so that those of a newer clang do no harm.

mod body;
mod instruction;
mod operand;
mod unit;

pub use body::parse_body;
use rustc_hash::FxHashMap;
pub use unit::index_unit;
use warptape_ir::Arena;

use crate::lexer::{Lexer, Token};
use crate::metadata::MetaId;
use crate::syntax::{Local, UnitId};
use crate::types::Types;
use crate::{Gap, MAX_NESTING};

struct Parser<'t, 'p> {
    lexer: Lexer<'t>,
    /// The first token that has not been taken.
    token: Token<'t>,
    unit: UnitId,
    types: &'p mut Types<'t>,
    locals: FxHashMap<&'t str, Local>,
    uses: Arena<Local, u32>,
    depth: u32,
}

impl<'t, 'p> Parser<'t, 'p> {
    fn new(unit: UnitId, types: &'p mut Types<'t>) -> Self {
        let (locals, uses) = Default::default();
        Self { lexer: Lexer::new(""), token: Token::End, unit, types, locals, uses, depth: 0 }
    }

    fn start(&mut self, statement: &'t str) {
        self.lexer = Lexer::new(statement);
        self.take();
    }

    fn take(&mut self) -> Token<'t> {
        std::mem::replace(&mut self.token, self.lexer.next())
    }

    fn eat(&mut self, mark: u8) -> bool {
        let found = matches!(self.token, Token::Mark(next) if next == mark);
        if found {
            self.take();
        }
        found
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let found = matches!(self.token, Token::Word(next) if next == word);
        if found {
            self.take();
        }
        found
    }

    fn expect(&mut self, mark: u8) -> Result<(), Gap> {
        if self.eat(mark) { Ok(()) } else { Err(self.unexpected(&format!("`{}`", char::from(mark)))) }
    }

    #[cold]
    fn unexpected(&self, wanted: &str) -> Gap {
        let (sigil, text) = match self.token {
            Token::Word(text) | Token::Quoted(text) => ("", text),
            Token::Local(text) => ("%", text),
            Token::Global(text) => ("@", text),
            Token::Meta(text) => ("!", text),
            Token::Mark(mark) => return format!("expected {wanted}, found `{}`", mark.escape_ascii()),
            Token::End => return format!("expected {wanted}, found the end of the line"),
        };
        format!("expected {wanted}, found `{sigil}{text:.40}`")
    }

    fn word(&mut self) -> Result<&'t str, Gap> {
        let Token::Word(word) = self.token else { return Err(self.unexpected("a word")) };
        self.take();
        Ok(word)
    }

    fn number<T: std::str::FromStr>(&mut self) -> Result<T, Gap> {
        let number = if let Token::Word(word) = self.token { word.parse().ok() } else { None };
        let number = number.ok_or_else(|| self.unexpected("a number"))?;
        self.take();
        Ok(number)
    }

    fn local(&mut self, name: &'t str) -> Local {
        *self.locals.entry(name).or_insert_with(|| self.uses.push(0))
    }

    /// Items with commas between them, up to and with the mark `close`.
    fn list<T>(&mut self, close: u8, item: impl Fn(&mut Self) -> Result<T, Gap>) -> Result<Vec<T>, Gap> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(b',')?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T, Gap>) -> Result<T, Gap> {
        if self.depth > MAX_NESTING {
            return Err(format!("a type or a constant nests more than {MAX_NESTING} deep"));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Skips `(...)`, if that comes next.
    fn skip_parentheses(&mut self) {
        let mut depth = usize::from(self.eat(b'('));
        while depth > 0 {
            match self.take() {
                Token::Mark(b'(') => depth += 1,
                Token::Mark(b')') => depth -= 1,
                Token::End => break,
                _ => {}
            }
        }
    }

    /// Takes `!7`, if that comes next.
    fn node(&mut self) -> Option<MetaId> {
        let Token::Meta(number) = self.token else { return None };
        let id = MetaId(self.unit, number.parse().ok()?);
        self.take();
        Some(id)
    }

    /// Skips to the statement's next `!name !7`.
    fn attachment(&mut self) -> Option<(&'t str, MetaId)> {
        loop {
            match self.take() {
                Token::End => return None,
                Token::Meta(name) => {
                    if let Some(node) = self.node() {
                        return Some((name, node));
                    }
                }
                _ => {}
            }
        }
    }

    fn debug_attachment(&mut self) -> Option<MetaId> {
        std::iter::from_fn(|| self.attachment()).find(|(name, _)| *name == "dbg").map(|(_, node)| node)
    }
}

/// The lines of a text, each with the offset of its start.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |next, line| Some((std::mem::replace(next, *next + line.len()), line)))
}
