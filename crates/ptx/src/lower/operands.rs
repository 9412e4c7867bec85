//! Finds what names stand for, and reads and writes operands.
//!
//! Each part of a register has a slot: the components of a vector, and the halves of a `.b128`.

use smallvec::SmallVec;
use warptape_ir::*;

use super::depot::DEPOT;
use super::function::Lowerer;
use super::{BYTES, Fault, Lowered, broken, declared_element};
use crate::syntax::{Declaration, Name, Operand, StateSpace, Symbol, routine_address};

pub const OWN: Access = Access { space: Space::Private, align: 1, volatile: false };

#[derive(Clone, Copy)]
pub enum Meaning<'s> {
    Register(&'s Declaration),
    Memory(&'s Declaration),
    Routine(usize),
    /// A special register, or nothing.
    Undeclared,
}

/// One scalar of an operand that may have several.
#[derive(Clone, Copy)]
pub enum Part<'s> {
    Whole(&'s Operand<'s>),
    Of(&'s Declaration, &'s str, u32),
}

/// A truth value is kept in a byte.
fn stored(ty: Type) -> Type {
    if ty == Type::I1 { Type::I8 } else { ty }
}

impl<'s> Lowerer<'s, '_> {
    pub fn meaning(&self, name: &str) -> Meaning<'s> {
        let digits = name.bytes().rev().take(10).take_while(u8::is_ascii_digit).count();
        let local = self.scopes.iter().rev().find_map(|scope| {
            let numbered = |start: usize| {
                let declaration = scope.numbered.get(&name[..start])?;
                (name[start..].parse::<u32>().ok()? < declaration.range?).then_some(declaration)
            };
            scope.single.get(name).or_else(|| (name.len() - digits..name.len()).find_map(numbered))
        });
        let unit = &self.linker.ptx.unit;
        match local {
            Some(declaration) if declaration.space == StateSpace::Reg => Meaning::Register(declaration),
            Some(declaration) => Meaning::Memory(declaration),
            None => match unit.symbols.get(name) {
                Some(&Symbol::Variable(index)) => Meaning::Memory(&unit.variables[index]),
                Some(&Symbol::Routine(index)) => Meaning::Routine(index),
                None => Meaning::Undeclared,
            },
        }
    }

    /// An address that every block can use.
    pub fn in_entry(&mut self, op: Op) -> Value {
        let outer = (self.code.block, self.code.site);
        (self.code.block, self.code.site) = (Function::ENTRY, self.prologue);
        let address = self.code.value(op, &[], Type::Ptr);
        (self.code.block, self.code.site) = outer;
        address
    }

    pub fn new_slot(
        &mut self,
        name: &str,
        size: u64,
        element: Element,
        source: Option<SourceVarId>,
    ) -> Value {
        let slot = self.code.function.slots.push(Slot { name: name.into(), size, element, source });
        self.in_entry(Op::SlotAddr(slot))
    }

    /// A slot that the debugger knows by the source variable that it is, or else by its name in the PTX.
    fn listed_slot(&mut self, name: &str, declaration: &Declaration, size: u64) -> Value {
        let element = Element { size: size.max(1), scalar: None };
        if let Some(&[(0, var)]) = self.locals.in_memory.get(name).map(Vec::as_slice) {
            let name = self.linker.sites.debug.vars[var].name.clone();
            return self.new_slot(&name, size, element, Some(var));
        }
        let sites = &mut self.linker.sites;
        let source = sites.debug.vars.push(SourceVar {
            name: name.into(),
            ty: None,
            scope: Some(self.lines.scope),
            declared: Some(sites.in_listing(declaration.at)),
            param: None,
        });
        self.new_slot(name, size, element, Some(source))
    }

    fn cell(&mut self, register: &Declaration, name: &'s str, part: u32) -> Value {
        if let Some(&address) = self.homes.get(&(register.at, name, part)) {
            return address;
        }
        let size = register.ty.ty.bytes().into();
        let address = match register.is_scalar() {
            true => self.listed_slot(name, register, size),
            false => self.listed_slot(&format!("{name}.{part}"), register, size),
        };
        self.start_unset(name, address, stored(register.ty.ty));
        self.homes.insert((register.at, name, part), address);
        address
    }

    /// The `Ptr` to a variable or a parameter.
    pub fn home(&mut self, declaration: &Declaration, name: &'s str) -> Lowered<Value> {
        if let Some(&address) = self.homes.get(&(declaration.at, name, 0)) {
            return Ok(address);
        }
        let refined = |element| self.usage.element(name).filter(|_| element == BYTES).unwrap_or(element);
        let element = refined(declared_element(declaration));
        let is_own =
            self.scopes.iter().any(|scope| scope.single.contains_key(name)) || declaration.range.is_some();
        let address = match declaration.space {
            StateSpace::Param if is_own => self.listed_slot(name, declaration, declaration.size),
            StateSpace::Local if is_own => {
                // The compiler puts all of a function's arrays in one.
                let name = if name.starts_with(DEPOT) { "" } else { name };
                self.new_slot(name, declaration.size, element, None)
            }
            _ if declaration.range.is_some() => {
                return Err(Fault::Gap(format!("the numbered variable `{name}`")));
            }
            _ => {
                let id = self.linker.variable(declaration)?;
                let variable = &mut self.linker.variables[id];
                if variable.element == BYTES && variable.size.is_multiple_of(element.size) {
                    variable.element = element;
                }
                self.in_entry(Op::VarAddr(id))
            }
        };
        self.homes.insert((declaration.at, name, 0), address);
        Ok(address)
    }

    /// `op` on `value` and a constant of its type.
    pub fn with(&mut self, op: Pure, value: Value, bits: u64) -> Value {
        let constant = self.code.constant(self.code.type_of(value), bits);
        self.code.pure(op, &[value, constant])
    }

    pub fn plus(&mut self, value: Value, offset: u64) -> Value {
        match (offset, self.code.type_of(value)) {
            (0, _) => value,
            (_, Type::Ptr) => {
                let offset = self.code.constant(Type::I64, offset);
                self.code.pure(Pure::PtrAdd, &[value, offset])
            }
            _ => self.with(Pure::Add, value, offset),
        }
    }

    /// The bits of `value` as a `ty`, cut or extended.
    pub fn fit(&mut self, value: Value, signed: bool, ty: Type) -> Value {
        let from = self.code.type_of(value);
        if from.bits() == ty.bits() {
            return self.code.convert(Pure::Bitcast, value, ty);
        }
        let bits = self.code.convert(Pure::Bitcast, value, from.as_int());
        let bits = self.code.resize(bits, signed, ty.as_int());
        self.code.convert(Pure::Bitcast, bits, ty)
    }

    pub fn load_cell(&mut self, address: Value, held: Type, ty: Type) -> Value {
        let loaded = if held.bits() == ty.bits() { stored(ty) } else { stored(held) };
        let value = self.code.value(Op::Load(OWN), &[address], loaded);
        self.fit(value, false, ty)
    }

    /// Gives what it has stored.
    pub fn store_cell(&mut self, address: Value, held: Type, mut value: Value, signed: bool) -> Value {
        if self.code.type_of(value).bits() != stored(held).bits() {
            value = self.fit(value, signed, stored(held));
        }
        self.code.emit(Op::Store(OWN), &[address, value], &[]);
        value
    }

    /// The part of a register that a name with its suffix selects.
    fn selected(&self, register: &'s Declaration, name: &Name<'s>) -> Lowered<Part<'s>> {
        let among = |names: [&str; 4]| names.iter().position(|&one| one == name.suffix);
        match among(["x", "y", "z", "w"]).or(among(["r", "g", "b", "a"])) {
            None if register.is_scalar() && name.suffix.is_empty() => Ok(Part::Of(register, name.text, 0)),
            Some(lane) if register.lanes > 1 && (lane as u32) < register.lanes => {
                Ok(Part::Of(register, name.text, lane as u32))
            }
            _ => broken(format!("`{}` does not have the shape that this operand needs", name.text)),
        }
    }

    /// The `count` scalars of an operand.
    pub fn parts(&self, operand: &'s Operand<'s>, count: usize) -> Lowered<SmallVec<[Part<'s>; 4]>> {
        let parts = self.all_parts(operand);
        if parts.len() == count {
            Ok(parts)
        } else {
            broken(format!("expected an operand with {count} parts"))
        }
    }

    pub fn all_parts(&self, operand: &'s Operand<'s>) -> SmallVec<[Part<'s>; 4]> {
        match operand {
            Operand::Vector(items) => return items.iter().map(Part::Whole).collect(),
            Operand::Name(name) if name.suffix.is_empty() => {
                if let Meaning::Register(register) = self.meaning(name.text) {
                    let count = register.lanes * register.ty.parts;
                    return (0..count).map(|part| Part::Of(register, name.text, part)).collect();
                }
            }
            _ => {}
        }
        [Part::Whole(operand)].into_iter().collect()
    }

    pub fn read_part(&mut self, part: Part<'s>, ty: Type) -> Lowered<Value> {
        match part {
            Part::Whole(operand) => self.read(operand, ty),
            Part::Of(register, name, _) if !fits(register, ty) => misfit(register, name, ty),
            Part::Of(register, name, part) => {
                let address = self.cell(register, name, part);
                Ok(self.load_cell(address, register.ty.ty, ty))
            }
        }
    }

    /// A narrower value is extended, as `ld` and `cvt` do.
    pub fn write_part(&mut self, part: Part<'s>, value: Value, signed: bool) -> Lowered {
        let ty = self.code.type_of(value);
        match part {
            Part::Whole(operand) => self.write(operand, value, signed),
            Part::Of(register, name, _) if !fits(register, ty) => misfit(register, name, ty),
            Part::Of(register, name, part) => {
                let address = self.cell(register, name, part);
                let value = self.store_cell(address, register.ty.ty, value, signed);
                self.tell_tenants(name, value);
                Ok(())
            }
        }
    }

    pub fn read(&mut self, operand: &'s Operand<'s>, ty: Type) -> Lowered<Value> {
        match operand {
            Operand::Literal(literal) => Ok(self.code.constant(ty, literal.bits(ty))),
            Operand::Name(name) => self.read_name(name, ty),
            Operand::Not(name) if ty == Type::I1 => {
                self.read_name(name, ty).map(|p| self.with(Pure::Xor, p, 1))
            }
            Operand::Vector(items) if items.len() == 1 => self.read(&items[0], ty),
            Operand::Element(..) if ty.is_int() => {
                let (pointer, declaration) = self.element(operand)?;
                self.address_in_space(pointer, declaration, ty)
            }
            _ => broken("expected a register or a constant"),
        }
    }

    pub fn read_name(&mut self, name: &Name<'s>, ty: Type) -> Lowered<Value> {
        let value = match self.meaning(name.text) {
            Meaning::Register(register) => self.read_part(self.selected(register, name)?, ty)?,
            Meaning::Memory(declaration) => {
                let pointer = self.home(declaration, name.text)?;
                self.address_in_space(pointer, declaration, ty)?
            }
            Meaning::Routine(index) => self.code.constant(ty, routine_address(index)),
            Meaning::Undeclared => self.special(name).map(|value| self.fit(value, false, ty))?,
        };
        if name.offset != 0 && (!ty.is_int() || ty == Type::I1) {
            return broken("only an integer can have an offset");
        }
        Ok(self.plus(value, name.offset))
    }

    pub fn write(&mut self, operand: &'s Operand<'s>, value: Value, signed: bool) -> Lowered {
        match operand {
            Operand::Name(Name { text: "_", .. }) => Ok(()),
            Operand::Name(name) => self.write_name(name, value, signed),
            Operand::Vector(items) if items.len() == 1 => self.write(&items[0], value, signed),
            _ => broken("expected a register to write to"),
        }
    }

    pub fn write_name(&mut self, name: &Name<'s>, value: Value, signed: bool) -> Lowered {
        match self.meaning(name.text) {
            Meaning::Register(register) if name.offset == 0 => {
                self.write_part(self.selected(register, name)?, value, signed)
            }
            Meaning::Undeclared => broken(format!("`{}` is not declared", name.text)),
            _ => broken(format!("`{}` is no register to write to", name.text)),
        }
    }

    /// `d` or `d|p`. The predicate is computed only if it is wanted.
    pub fn write_pair(
        &mut self,
        operand: &'s Operand<'s>,
        value: Value,
        predicate: impl FnOnce(&mut Self) -> Value,
    ) -> Lowered {
        let Operand::Pair(pair) = operand else { return self.write(operand, value, false) };
        let predicate = predicate(self);
        self.write(&pair[0], value, false)?;
        self.write(&pair[1], predicate, false)
    }
}

/// A register may be wider than its use, but a predicate is only ever a predicate.
fn fits(register: &Declaration, ty: Type) -> bool {
    let held = register.ty.ty;
    (held == Type::I1) == (ty == Type::I1) && held.bits() >= ty.bits()
}

fn misfit<T>(register: &Declaration, name: &str, ty: Type) -> Lowered<T> {
    let kind =
        |ty: Type| if ty == Type::I1 { "a predicate".to_owned() } else { format!("{} bits", ty.bits()) };
    broken(format!("`{name}` holds {}, but this needs {}", kind(register.ty.ty), kind(ty)))
}
