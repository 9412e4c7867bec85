//! Registers, parameters and variables, with their initialisers.

use warptape_ir::Type;
use warptape_launch::MAX_ALLOCATION_BYTES;

use super::{Parsed, Parser};
use crate::lexer::Kind;
use crate::syntax::{DataType, Declaration, Literal, Reference, Signature, StateSpace};
use crate::texture::Descriptor;

/// The most initialised bytes in a module. A few nested braces can ask for any number.
const MAX_INITIAL_BYTES: u64 = 256 << 20;

impl Parser<'_> {
    pub(super) fn is_at_declaration(&self) -> bool {
        let word = self.next.text.strip_prefix('.').unwrap_or_default();
        StateSpace::named(word).is_some() || word == "tex"
    }

    /// `.reg .b32 a, b;`
    pub(super) fn declarations(&mut self, is_extern: bool) -> Parsed<Vec<Declaration>> {
        let common = Declaration { is_extern, ..self.attributes()? };
        let all = self.list(|this| this.declarator(common.clone()))?;
        self.expect(";").map(|()| all)
    }

    /// `(returns) NAME (parameters)`, where either list may be missing.
    pub(super) fn signature(&mut self) -> Parsed<(String, Signature)> {
        let (returns, name, params) = (self.parameters()?, self.name()?, self.parameters()?);
        Ok((name.to_owned(), Signature { returns, params }))
    }

    fn parameters(&mut self) -> Parsed<Vec<Declaration>> {
        if !self.eat("(") {
            return Ok(Vec::new());
        }
        self.list_until(")", |this| {
            if !matches!(this.next.text, ".param" | ".reg") {
                return Err(this.expected("`.param` or `.reg`"));
            }
            let common = this.attributes()?;
            this.declarator(common)
        })
    }

    /// `(.managed)` and the like; gives whether that is among them.
    pub(super) fn attribute_list(&mut self) -> Parsed<bool> {
        self.expect("(")?;
        let names = self.list_until(")", |this| {
            let name = this.token(Kind::Dotted, "an attribute")?;
            if this.eat("(") {
                this.list_until(")", Self::integer)?;
            }
            Ok(name)
        })?;
        Ok(names.contains(&".managed"))
    }

    /// All from the state space to the name. The size is that of one element.
    fn attributes(&mut self) -> Parsed<Declaration> {
        let (at, first) = (self.at(), self.take());
        let (mut ty, mut lanes, mut align) = (None, 1, None);
        let (mut is_managed, mut is_pointer, mut is_texture) = (false, false, first == ".tex");
        let space = StateSpace::named(&first[1..]).unwrap_or(StateSpace::Global);
        // Before PTX 2.2 constants had banks.
        if space == StateSpace::Const && self.eat("[") {
            self.count()?;
            self.expect("]")?;
        }
        while self.next.kind == Kind::Dotted {
            let (at, word) = (self.at(), &self.take()[1..]);
            match word {
                "align" => {
                    let bytes = Some(self.count()?).filter(|bytes| bytes.is_power_of_two());
                    let bytes = bytes.ok_or_else(|| at.error("an alignment has to be a power of two"))?;
                    // After `.ptr`, it is that of what is pointed to.
                    align = if is_pointer { align } else { Some(bytes) };
                }
                "attribute" => is_managed |= self.attribute_list()?,
                "v2" | "v4" | "v8" => lanes = u32::from(word.as_bytes()[1] - b'0'),
                "ptr" => is_pointer = true,
                "texref" | "surfref" | "samplerref" => (is_texture, ty) = (true, DataType::named("b64")),
                _ if is_pointer && StateSpace::named(word).is_some() => {}
                _ => {
                    ty = Some(DataType::named(word).ok_or_else(|| at.error(format!("`.{word}` is no type")))?)
                }
            }
        }
        let ty = ty.ok_or_else(|| self.expected("a type"))?;
        if ty.ty == Type::I1 && space != StateSpace::Reg {
            return Err(at.error("only a register can be a `.pred`"));
        }
        let size = ty.bytes() * u64::from(lanes);
        let is_texture = is_texture && space == StateSpace::Global;
        Ok(Declaration {
            name: String::new(),
            at,
            space,
            ty,
            lanes,
            is_array: is_texture,
            size: if is_texture { Descriptor::BYTES as u64 } else { size },
            align: align.unwrap_or(size as u32),
            range: None,
            is_extern: false,
            is_managed,
            is_pointer,
            is_texture,
            initial: Vec::new(),
            references: Vec::new(),
        })
    }

    fn declarator(&mut self, common: Declaration) -> Parsed<Declaration> {
        let mut this = Declaration { at: self.at(), name: self.name()?.to_owned(), ..common };
        if self.eat("<") {
            this.range = Some(self.count()?);
            self.expect(">")?;
        }
        let mut lengths = Vec::new();
        while self.eat("[") {
            let is_open = self.next.text == "]" && lengths.is_empty();
            lengths.push(if is_open { None } else { Some(self.integer()?) });
            self.expect("]")?;
            this.is_array = true;
        }
        if this.is_array && this.space == StateSpace::Reg {
            return Err(this.at.error("a register cannot be an array"));
        }
        // The size of the whole, then of an element at each depth.
        let mut sizes = if this.lanes > 1 { vec![this.ty.bytes(), this.size] } else { vec![this.size] };
        for length in lengths.iter().rev() {
            let size = length.map_or(Some(MAX_ALLOCATION_BYTES), |length| length.checked_mul(this.size));
            let size = size.filter(|&size| size <= MAX_ALLOCATION_BYTES);
            this.size = size.ok_or_else(|| this.at.error("this variable has more than 256 GiB"))?;
            sizes.push(this.size);
        }
        sizes.reverse();
        let end = if self.eat("=") { self.initialiser(&mut this, &sizes)? } else { 0 };
        if lengths.first() == Some(&None) {
            this.size = end.next_multiple_of(sizes[1].max(1));
        }
        Ok(this)
    }

    /// Gives the offset at which it ends.
    fn initialiser(&mut self, variable: &mut Declaration, sizes: &[u64]) -> Parsed<u64> {
        if variable.is_texture || !matches!(variable.space, StateSpace::Global | StateSpace::Const) {
            return Err(self.at().error("only data in `.global` and `.const` can have an initialiser"));
        }
        if self.eat("{") {
            return self.braces(variable, sizes, 0);
        }
        self.element(variable, 0, variable.size)
    }

    /// What follows a `{`, for an array of `sizes[0]` bytes at `start`.
    fn braces(&mut self, variable: &mut Declaration, sizes: &[u64], start: u64) -> Parsed<u64> {
        let (mut offset, end) = (start, start + sizes[0]);
        self.list_until("}", |this| {
            if sizes.len() > 2 && offset + sizes[1] <= end && this.eat("{") {
                this.braces(variable, &sizes[1..], offset)?;
                offset += sizes[1];
            } else {
                offset = this.element(variable, offset, end)?;
            }
            Ok(())
        })?;
        Ok(offset)
    }

    fn element(&mut self, variable: &mut Declaration, offset: u64, end: u64) -> Parsed<u64> {
        let (at, bytes) = (self.at(), variable.ty.bytes());
        if offset + bytes > end {
            return Err(at.error(format!("`{}` has no room for this value", variable.name)));
        }
        // `0xFF00(address)` is one byte of an address. Packed structs hold pointers so, with all eight in a row.
        let mut mask = None;
        if self.next.kind == Kind::Number && self.second().text == "(" {
            mask = Some(self.integer()?).filter(|&mask| mask != 0);
            self.expect("(")?;
        }
        let (symbol, literal) = self.address_or_constant()?;
        let mut bits = literal.bits(variable.ty.ty);
        if let Some(mask) = mask {
            self.expect(")")?;
            bits = (literal.bits(Type::I64) & mask) >> mask.trailing_zeros();
        }
        if let Some(symbol) = symbol.filter(|_| mask.is_none_or(|mask| mask == 0xff)) {
            let bytes = if mask.is_some() { 8 } else { bytes };
            variable.references.push(Reference { offset, bytes, symbol, at });
        }
        self.initial_bytes += (offset + bytes).saturating_sub(variable.initial.len() as u64);
        if self.initial_bytes > MAX_INITIAL_BYTES {
            return Err(at.error(format!("the initialisers fill more than {} MiB", MAX_INITIAL_BYTES >> 20)));
        }
        variable.initial.resize(offset as usize, 0);
        variable.initial.extend(&u128::from(bits).to_le_bytes()[..bytes as usize]);
        Ok(offset + bytes)
    }

    fn address_or_constant(&mut self) -> Parsed<(Option<String>, Literal)> {
        if self.next.kind != Kind::Name || self.next.text == "WARP_SZ" {
            return Ok((None, self.constant()?));
        }
        let mut symbol = self.take();
        if symbol == "generic" && self.eat("(") {
            symbol = self.name()?;
            self.expect(")")?;
        }
        Ok((Some(symbol.to_owned()), Literal::Int(self.offset()?)))
    }
}
