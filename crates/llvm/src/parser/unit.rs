//! The top level of a unit: types, variables, the heads of functions, and where each metadata node is.

use super::{Parser, lines};
use crate::layout::DataLayout;
use crate::lexer::Token;
use crate::metadata::MetaId;
use crate::syntax::*;
use crate::types::Types;
use crate::{Gap, ReadError};

pub fn index_unit<'t>(
    text: &'t str,
    unit: UnitId,
    types: &mut Types<'t>,
    program: &mut Program<'t>,
) -> Result<(), ReadError> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut parser = Parser::new(unit, types);
    let mut lines = lines(text).enumerate();
    while let Some((number, (start, line))) = lines.next() {
        if let Some((id, node)) = line.strip_prefix('!').and_then(|line| line.split_once('=')) {
            if let Ok(id) = id.trim_ascii().parse() {
                program.metadata.insert(MetaId(unit, id), node);
            }
            continue;
        }
        parser.start(line);
        let parsed = match parser.token {
            Token::Word("define") => match lines.find(|(_, (_, line))| line.trim_ascii() == "}") {
                Some((_, (end, _))) => parser.definition(&text[start + line.len()..end]).map(|function| {
                    program.functions.push(function);
                }),
                None => Err("the function has no end".into()),
            },
            Token::Global(name) => {
                parser.global(name).map(|global| program.globals.push(global));
                Ok(())
            }
            Token::Local(name) => {
                parser.type_definition(name);
                Ok(())
            }
            Token::Word("target") => parser.target(),
            // A declaration adds nothing: each call spells out its own types.
            Token::Word("declare" | "attributes" | "source_filename" | "module") | Token::End => Ok(()),
            Token::Word(comdat) if comdat.starts_with('$') => Ok(()),
            _ => Err(parser.unexpected("a definition")),
        };
        parsed.map_err(|message| ReadError::Unreadable { line: number + 1, message })?;
    }
    Ok(())
}

impl<'t> Parser<'t, '_> {
    fn target(&mut self) -> Result<(), Gap> {
        self.take();
        let property = self.word()?;
        self.expect(b'=')?;
        let Token::Quoted(text) = self.token else { return Err(self.unexpected("a string")) };
        match property {
            "datalayout" => self.types.data_layout = DataLayout::parse(text)?,
            // Address spaces and calling conventions mean something else on other targets.
            "triple" if !text.starts_with("spir") => {
                return Err(format!("the target `{text}` is not spir64"));
            }
            _ => {}
        }
        Ok(())
    }

    /// A struct that cannot be read stays opaque, which costs only the code that uses it.
    fn type_definition(&mut self, name: &'t str) {
        self.take();
        if self.eat(b'=')
            && self.eat_word("type")
            && let Ok(body) = self.ty()
        {
            let named = self.types.named(self.unit, name);
            self.types.define(named, body);
        }
    }

    /// `None` for a declaration.
    fn linkage(&mut self) -> Option<Linkage> {
        Some(match self.token {
            Token::Word("external" | "extern_weak") => return None,
            Token::Word("private" | "internal" | "appending") => Linkage::Internal,
            Token::Word("available_externally") => Linkage::Inline,
            Token::Word("linkonce" | "linkonce_odr" | "weak" | "weak_odr" | "common") => Linkage::Weak,
            _ => Linkage::Strong,
        })
    }

    fn global(&mut self, name: &'t str) -> Option<Global<'t>> {
        self.take();
        self.eat(b'=');
        let symbol = Symbol { unit: self.unit, name, linkage: self.linkage()? };
        let contents = self.contents();
        Some(Global { symbol, contents, debug: self.debug_attachment() })
    }

    fn contents(&mut self) -> Result<Contents<'t>, Gap> {
        let mut space = 0;
        loop {
            match self.word()? {
                "addrspace" => space = self.address_space()?,
                word @ ("global" | "constant") => {
                    return Ok(Contents { space, read_only: word == "constant", initial: self.operand()? });
                }
                "alias" | "ifunc" => return Err("it is an alias".into()),
                _ => self.skip_parentheses(),
            }
        }
    }

    fn definition(&mut self, body: &'t str) -> Result<Definition<'t>, Gap> {
        self.take();
        let linkage = self.linkage().unwrap_or(Linkage::Strong);
        let is_kernel = self.flags_have("spir_kernel");
        let returns = self.ty()?;
        let Token::Global(name) = self.token else { return Err(self.unexpected("the function's name")) };
        self.take();
        self.expect(b'(')?;
        let params = self.list(b')', Self::parameter)?.into_iter().flatten().collect();
        let attachments = std::iter::from_fn(|| self.attachment()).collect();
        let symbol = Symbol { unit: self.unit, name, linkage };
        Ok(Definition { symbol, is_kernel, returns, params, attachments, body })
    }

    fn parameter(&mut self) -> Result<Option<Parameter<'t>>, Gap> {
        if self.eat_word("...") {
            return Ok(None);
        }
        let ty = self.ty()?;
        let by_value = self.attributes()?.by_value;
        let Token::Local(name) = self.token else { return Err(self.unexpected("a parameter's name")) };
        self.take();
        Ok(Some(Parameter { name, ty, by_value }))
    }
}
