//! A function's body: labels and statements. A statement that cannot be read becomes `Operation::Unknown`.

use super::{Parser, lines};
use crate::lexer::Token;
use crate::metadata::MetaId;
use crate::syntax::*;
use crate::types::{Kind, Types};

pub fn parse_body<'t>(function: &Definition<'t>, types: &mut Types<'t>) -> Body<'t> {
    let mut parser = Parser::new(function.symbol.unit, types);
    for param in &function.params {
        let local = parser.uses.push(0);
        parser.locals.insert(param.name, local);
    }
    let entry = parser.uses.push(0);
    let mut body = Body { blocks: vec![(entry, 0..0)], ..Body::default() };
    let mut entry_is_named = false;

    let mut lines = lines(function.body);
    while let Some((start, mut statement)) = lines.next() {
        // Only a switch goes on over several lines.
        if statement.trim_ascii_end().ends_with('[') {
            let last = lines.find(|(_, line)| line.trim_ascii_start().starts_with(']'));
            statement = &function.body[start..last.map_or(function.body.len(), |(at, line)| at + line.len())];
        }
        parser.start(statement);
        let first = parser.take();
        match first {
            Token::End => {}
            Token::Word(name) | Token::Quoted(name) if parser.eat(b':') => {
                if body.insts.is_empty() && !entry_is_named {
                    entry_is_named = true;
                    parser.locals.insert(name, entry);
                } else {
                    body.blocks.push((parser.local(name), body.insts.len()..body.insts.len()));
                }
            }
            _ => {
                body.insts.push(parser.statement(first));
                if let Some((_, range)) = body.blocks.last_mut() {
                    range.end = body.insts.len();
                }
            }
        }
    }

    // An entry without a label has the number after those of the unnamed parameters.
    let number = function.params.iter().filter(|param| param.name.parse::<u32>().is_ok()).count();
    if !entry_is_named && let Some(&label) = parser.locals.get(number.to_string().as_str()) {
        body.blocks[0].0 = label;
    }
    body.uses = parser.uses;
    types.settle();
    body
}

impl<'t> Parser<'t, '_> {
    fn statement(&mut self, mut first: Token<'t>) -> Inst<'t> {
        let mut result = None;
        if let Token::Local(name) = first
            && self.eat(b'=')
        {
            result = Some(self.local(name));
            first = self.take();
        }
        if let Token::Word("tail" | "musttail" | "notail") = first {
            first = self.take();
        }
        let opcode = if let Token::Word(opcode) = first { opcode } else { "?" };
        let (operation, ty) = self.instruction(opcode).unwrap_or_else(|why| {
            let what = format!("the LLVM instruction `{opcode:.40}` ({why})");
            (Operation::Unknown(what), self.types.intern(Kind::Void))
        });
        let location = if opcode == "#dbg_declare" { self.last_node() } else { self.debug_attachment() };
        Inst { result, opcode, operation, ty, location }
    }

    /// A debug record has its location as its last argument.
    fn last_node(&mut self) -> Option<MetaId> {
        let mut last = None;
        while self.token != Token::End {
            last = self.node().or(last);
            self.take();
        }
        last
    }
}
