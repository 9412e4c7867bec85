//! What stands outside functions, and the symbols that tie a module together.

use rustc_hash::FxHashSet;

use super::{Parsed, Parser};
use crate::lexer::{Cursor, Kind};
use crate::syntax::*;

pub fn unit(text: &str) -> Parsed<Unit> {
    let mut reader =
        Reader { parser: Parser::new(text, Cursor::default()), unit: Unit::default(), names: Vec::new() };
    let parser = &mut reader.parser;
    if !parser.eat(".version") {
        return Err(parser.expected("`.version`, with which PTX starts"));
    }
    parser.token(Kind::Number, "a version")?;
    while reader.parser.next.kind != Kind::End {
        reader.directive()?;
    }
    reader.link()
}

struct Reader<'a> {
    parser: Parser<'a>,
    unit: Unit,
    /// For each routine with a body, the names in it, and whether each is used as a callee.
    names: Vec<(usize, FxHashSet<(&'a str, bool)>)>,
}

impl Reader<'_> {
    fn directive(&mut self) -> Parsed<()> {
        let parser = &mut self.parser;
        let is_extern = parser.eat(".extern");
        let has_linkage =
            is_extern || [".visible", ".weak", ".common"].into_iter().any(|word| parser.eat(word));
        if parser.is_at_declaration() {
            return parser.declarations(is_extern)?.into_iter().try_for_each(|one| self.variable(one));
        }
        if matches!(parser.next.text, ".entry" | ".func") {
            return self.routine();
        }
        if has_linkage {
            return Err(parser.expected("a function or a variable"));
        }
        if parser.eat(".target") {
            let names = parser.list(Parser::name)?;
            self.unit.is_debug |= names.contains(&"debug");
            let number = |name: &str| name.rsplit('_').next()?.trim_end_matches(['a', 'f']).parse().ok();
            self.unit.target = names.into_iter().find_map(number).unwrap_or(self.unit.target);
        } else if parser.eat(".address_size") {
            parser.count()?;
        } else if parser.eat(".file") {
            let (number, mut path) = (parser.count()?, parser.string()?);
            if parser.next.kind == Kind::String {
                path = std::path::Path::new(&path).join(parser.string()?).to_string_lossy().into_owned();
            }
            while parser.eat(",") {
                parser.integer()?;
            }
            self.unit.files.insert(number, path);
        } else if parser.eat(".section") {
            let name = parser.label_or_section()?;
            parser.section(self.unit.sections.entry(name.to_owned()).or_default())?;
        } else if parser.eat(".alias") {
            let (at, alias) = (parser.at(), parser.name()?);
            parser.expect(",")?;
            let target = self.unit.symbols.get(parser.name()?).copied();
            let target =
                target.ok_or_else(|| at.error(format!("what `{alias}` stands for is not declared")))?;
            self.unit.symbols.insert(alias.to_owned(), target);
        } else if parser.eat(".pragma") {
            parser.pragma()?;
        } else if !parser.eat(";") {
            return Err(parser.expected("a directive"));
        }
        Ok(())
    }

    fn variable(&mut self, new: Declaration) -> Parsed<()> {
        let Unit { variables, symbols, .. } = &mut self.unit;
        match symbols.get(&new.name) {
            None => {
                symbols.insert(new.name.clone(), Symbol::Variable(variables.len()));
                variables.push(new);
            }
            Some(Symbol::Variable(_)) if new.is_extern => {}
            Some(&Symbol::Variable(index)) if variables[index].is_extern => variables[index] = new,
            Some(_) => return Err(new.at.error(format!("`{}` is defined twice", new.name))),
        }
        Ok(())
    }

    fn routine(&mut self) -> Parsed<()> {
        let parser = &mut self.parser;
        let (at, is_kernel) = (parser.at(), parser.take() == ".entry");
        if parser.eat(".attribute") {
            parser.attribute_list()?;
        }
        let (symbol, signature) = parser.signature()?;
        if is_kernel && !signature.returns.is_empty() {
            return Err(at.error("a kernel cannot return a value"));
        }
        let tuning = parser.tuning()?;
        // Prototypes of PTX 2 have no semicolon, so anything else is the next directive.
        let body = (parser.next.text == "{").then_some(parser.next.start);
        let (mut names, mut shared_bytes) = (FxHashSet::default(), 0);
        if body.is_some() {
            parser.body(&mut |statement| match statement {
                Statement::Declare(one) if one.space == StateSpace::Shared => {
                    shared_bytes = after(shared_bytes, &one)
                }
                Statement::Instruction(instruction) if instruction.opcode != "bra" => {
                    for (position, operand) in instruction.operands.iter().enumerate() {
                        let is_callee = instruction.callee() == Some(position);
                        operand.each_name(&mut |name| {
                            names.extend((!name.starts_with('%')).then_some((name, is_callee)))
                        });
                    }
                }
                _ => {}
            })?;
        }
        let new = Routine {
            symbol,
            at,
            is_kernel,
            signature,
            tuning,
            body,
            shared_bytes,
            mentions: Vec::new(),
            is_address_taken: false,
        };
        let Unit { routines, symbols, .. } = &mut self.unit;
        match *symbols.entry(new.symbol.clone()).or_insert(Symbol::Routine(routines.len())) {
            Symbol::Routine(index) if index == routines.len() => {
                self.names.push((index, names));
                routines.push(new);
            }
            Symbol::Routine(_) if body.is_none() => {}
            Symbol::Routine(index) if routines[index].body.is_none() => {
                self.names.push((index, names));
                routines[index] = new;
            }
            _ => return Err(at.error(format!("`{}` is defined twice", new.symbol))),
        }
        Ok(())
    }

    /// Notes what each routine names, and puts the addresses of routines into initialisers.
    fn link(mut self) -> Parsed<Unit> {
        let Unit { routines, variables, symbols, .. } = &mut self.unit;
        for (index, names) in self.names {
            for (name, is_callee) in names {
                let Some(&symbol) = symbols.get(name) else { continue };
                routines[index].mentions.push(symbol);
                if let (Symbol::Routine(target), false) = (symbol, is_callee) {
                    routines[target].is_address_taken = true;
                }
            }
        }
        for variable in variables {
            for reference in std::mem::take(&mut variable.references) {
                let Reference { offset, bytes, ref symbol, at } = reference;
                let cell = variable.initial.get_mut(offset as usize..(offset + bytes) as usize);
                match (symbols.get(symbol), cell) {
                    (None, _) => return Err(at.error(format!("`{symbol}` is not declared"))),
                    (Some(&Symbol::Routine(index)), Some(cell)) if (4..=8).contains(&bytes) => {
                        cell.copy_from_slice(&routine_address(index).to_le_bytes()[..bytes as usize]);
                        routines[index].is_address_taken = true;
                    }
                    (Some(Symbol::Variable(_)), Some(_)) if bytes == 8 => variable.references.push(reference),
                    _ => return Err(at.error("an address needs 64 bits")),
                }
            }
        }
        Ok(self.unit)
    }
}

/// Where a variable ends that is put after `bytes` others.
pub fn after(bytes: u64, variable: &Declaration) -> u64 {
    bytes.checked_next_multiple_of(variable.align.into()).unwrap_or(bytes).saturating_add(variable.size)
}

impl Parser<'_> {
    /// The directives between a function's parameters and its body.
    pub(super) fn tuning(&mut self) -> Parsed<Tuning> {
        let mut tuning = Tuning::default();
        let sizes = |this: &mut Self| {
            this.take();
            this.list(Self::count).map(|sizes| [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)))
        };
        loop {
            match self.next.text {
                ".maxntid" => tuning.max_threads = Some(sizes(self)?),
                ".reqntid" => tuning.required_threads = Some(sizes(self)?),
                ".reqnctapercluster" => tuning.clusters.required = Some(sizes(self)?),
                ".maxclusterrank" => tuning.clusters.most = Some(sizes(self)?[0]),
                ".maxnreg"
                | ".minnctapersm"
                | ".maxnctapersm"
                | ".abi_preserve"
                | ".abi_preserve_control" => {
                    sizes(self)?;
                }
                ".explicitcluster" => tuning.clusters.is_explicit = self.eat(".explicitcluster"),
                ".blocksareclusters" => tuning.clusters.counts_clusters = self.eat(".blocksareclusters"),
                ".noreturn" => _ = self.take(),
                ".pragma" => {
                    self.take();
                    self.pragma()?;
                }
                _ => return Ok(tuning),
            }
        }
    }

    /// `{ label: .b8 1, 2 .b64 label+4 }`
    fn section(&mut self, section: &mut Section) -> Parsed<()> {
        self.expect("{")?;
        while !self.eat("}") {
            if self.next.kind == Kind::Name {
                section.labels.insert(self.take().to_owned(), section.bytes.len());
                self.expect(":")?;
                continue;
            }
            let Some(size) = [".b8", ".b16", ".b32", ".b64"].into_iter().position(|ty| self.eat(ty)) else {
                return Err(self.expected("a label, data or `}`"));
            };
            self.list(|this| {
                let bits = this.datum(section, 1 << size)?;
                section.bytes.extend(&bits.to_le_bytes()[..1 << size]);
                Ok(())
            })?;
        }
        Ok(())
    }

    fn datum(&mut self, section: &mut Section, bytes: u64) -> Parsed<u64> {
        if !matches!(self.next.kind, Kind::Name | Kind::Dotted) {
            return self.integer();
        }
        let (at, symbol) = (self.at(), self.take().to_owned());
        // The distance between two labels is only ever the length of an index, which nothing here reads.
        if self.next.text == "-" && self.second().kind == Kind::Name {
            self.take();
            self.take();
            return Ok(0);
        }
        section.references.push(Reference { offset: section.bytes.len() as u64, bytes, symbol, at });
        self.offset()
    }
}
