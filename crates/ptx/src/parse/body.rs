//! The statements of a function.

use super::{MAX_NESTING, Parsed, Parser};
use crate::lexer::Kind;
use crate::syntax::{Instruction, Loc, Name, Operand, SourcePlace, Statement};

impl<'a> Parser<'a> {
    pub(super) fn body(&mut self, out: &mut dyn FnMut(Statement<'a>)) -> Parsed<()> {
        self.expect("{")?;
        out(Statement::Open);
        let mut open = 1;
        while open > 0 {
            if self.next.kind == Kind::Dotted {
                self.directive(out)?;
            } else if self.next.kind == Kind::Name && self.second().text == ":" {
                self.label(out)?;
            } else if self.next.text == "{" && open == MAX_NESTING {
                return Err(self.too_deep());
            } else if self.eat("{") {
                open += 1;
                out(Statement::Open);
            } else if self.eat("}") {
                open -= 1;
                out(Statement::Close);
            } else if !self.eat(";") {
                out(Statement::Instruction(self.instruction()?));
            }
        }
        Ok(())
    }

    fn directive(&mut self, out: &mut dyn FnMut(Statement<'a>)) -> Parsed<()> {
        if self.eat(".loc") {
            return self.loc().map(|loc| out(Statement::Loc(loc)));
        }
        if self.eat(".pragma") {
            return self.pragma();
        }
        let is_extern = self.eat(".extern");
        if !self.is_at_declaration() {
            return Err(self.expected("an instruction or a declaration"));
        }
        self.declarations(is_extern)?.into_iter().for_each(|one| out(Statement::Declare(Box::new(one))));
        Ok(())
    }

    fn label(&mut self, out: &mut dyn FnMut(Statement<'a>)) -> Parsed<()> {
        let (at, name, _) = (self.at(), self.take(), self.take());
        if self.eat(".branchtargets") || self.eat(".calltargets") {
            out(Statement::Targets(name, self.list(Self::name)?));
        } else if self.eat(".callprototype") {
            // A call's own operands say all that this does.
            self.signature()?;
            self.tuning()?;
        } else {
            out(Statement::Label(name, at));
            return Ok(());
        }
        self.expect(";")
    }

    fn place(&mut self) -> Parsed<SourcePlace> {
        Ok(SourcePlace { file: self.count()?, line: self.count()?, column: self.count()? })
    }

    fn loc(&mut self) -> Parsed<Loc<'a>> {
        let text = self.lexer.rest_of_line();
        let mut loc = Loc { place: self.place()?, function: None, inlined_at: None, text };
        while self.eat(",") {
            if self.eat("function_name") {
                loc.function = Some((self.label_or_section()?, self.offset()?));
            } else {
                self.expect("inlined_at")?;
                loc.inlined_at = Some(self.place()?);
            }
        }
        Ok(loc)
    }

    pub(super) fn label_or_section(&mut self) -> Parsed<&'a str> {
        if self.next.kind == Kind::Dotted { Ok(self.take()) } else { self.name() }
    }

    fn instruction(&mut self) -> Parsed<Instruction<'a>> {
        let at = self.at();
        let guard = match self.eat("@").then(|| self.eat("!")) {
            Some(true) => Some(Operand::Not(self.named()?)),
            Some(false) => Some(Operand::Name(self.named()?)),
            None => None,
        };
        let (opcode, mut modifiers) = (self.token(Kind::Name, "an instruction")?, Vec::new());
        while self.next.kind == Kind::Dotted {
            modifiers.push(&self.take()[1..]);
        }
        let operands = self.list_until(";", |this| {
            if opcode == "call" && this.eat("(") {
                return Ok(Operand::List(this.list_until(")", Self::operand)?));
            }
            let first = this.operand()?;
            Ok(if this.eat("|") { Operand::Pair(Box::new([first, this.operand()?])) } else { first })
        })?;
        Ok(Instruction { at, guard, opcode, modifiers, operands })
    }

    fn named(&mut self) -> Parsed<Name<'a>> {
        let text = self.name()?;
        let suffix = if self.next.kind == Kind::Dotted { &self.take()[1..] } else { "" };
        Ok(Name { text, suffix, offset: self.offset()? })
    }

    fn operand(&mut self) -> Parsed<Operand<'a>> {
        let is_name = |token: crate::lexer::Token| token.kind == Kind::Name && token.text != "WARP_SZ";
        Ok(if is_name(self.next) {
            let name = self.named()?;
            if !self.eat("[") {
                return Ok(Operand::Name(name));
            }
            let index = self.nested(Self::operand)?;
            self.expect("]")?;
            Operand::Element(name, Box::new(index))
        } else if self.eat("{") {
            Operand::Vector(self.list_until("}", Self::operand)?)
        } else if self.eat("[") {
            let parts = self.list_until("]", Self::operand)?;
            self.eat(".unified");
            Operand::Address(parts)
        } else if matches!(self.next.text, "!" | "-") && is_name(self.second()) {
            if self.take() == "!" { Operand::Not(self.named()?) } else { Operand::Minus(self.named()?) }
        } else {
            Operand::Literal(self.constant()?)
        })
    }
}
