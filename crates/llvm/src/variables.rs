//! Variables outside private memory, and their initial bytes. Each is made when code first refers to it.

use warptape_ir::{Pure, SiteId, Space, VarId, Variable};

use crate::Gap;
use crate::lexer::unescape;
use crate::link::{Linker, Target, source_name};
use crate::syntax::*;
use crate::types::{Kind, Types, space};

const MAX_INITIAL_BYTES: u64 = 256 << 20;

impl<'t> Linker<'t, '_> {
    /// Makes the variable, and all that its initialiser points to. `site` is where it is needed.
    pub fn variable(&mut self, id: GlobalId, types: &Types, site: SiteId) -> Result<VarId, Gap> {
        let mut reached = Vec::new();
        let variable = self.declare(id, types, &mut reached)?;
        let mut done = 0;
        while let Some(&(global, variable)) = reached.get(done) {
            if let Err(why) = self.initialise(global, variable, types, site, &mut reached) {
                // Any of them may point to the one that failed.
                let gap = self.variable_gap(global, &why);
                self.variable_ids.extend(reached.iter().map(|&(global, _)| (global, Err(gap.clone()))));
                return Err(gap);
            }
            done += 1;
        }
        Ok(variable)
    }

    fn variable_gap(&self, id: GlobalId, why: &str) -> Gap {
        format!("the variable `{}` ({why})", source_name(self.program.globals[id].symbol.name))
    }

    fn declare(
        &mut self,
        id: GlobalId,
        types: &Types,
        reached: &mut Vec<(GlobalId, VarId)>,
    ) -> Result<VarId, Gap> {
        if let Some(known) = self.variable_ids.get(&id) {
            return known.clone();
        }
        let variable = self.blank(id, types).map_err(|why| self.variable_gap(id, &why))?;
        let variable = self.variables.push(variable);
        self.variable_ids.insert(id, Ok(variable));
        reached.push((id, variable));
        Ok(variable)
    }

    fn blank(&mut self, id: GlobalId, types: &Types) -> Result<Variable, Gap> {
        let global = &self.program.globals[id];
        let contents = global.contents.as_ref().map_err(Gap::clone)?;
        let space = match space(contents.space.into())? {
            Space::Private if contents.read_only => Space::Constant,
            Space::Private | Space::Generic => return Err("it is in no shared address space".into()),
            space => space,
        };
        let mut variable = Variable {
            name: plain_name(global.symbol.name).into(),
            symbol: global.symbol.name.into(),
            space,
            is_dynamic: false,
            align: 1,
            size: types.layout(contents.initial.ty)?.size,
            element: types.element(contents.initial.ty),
            read_only: space != Space::Local && contents.read_only || space == Space::Constant,
            initial: [].into(),
            pointers: Vec::new(),
            source: None,
        };
        if let Some(described) = global.debug.and_then(|node| self.debug.variable(node)) {
            variable.name = described.name;
            variable.element = described.element.unwrap_or(variable.element);
            variable.source = Some(described.source);
        }
        Ok(variable)
    }

    fn initialise(
        &mut self,
        id: GlobalId,
        variable: VarId,
        types: &Types,
        site: SiteId,
        reached: &mut Vec<(GlobalId, VarId)>,
    ) -> Result<(), Gap> {
        let global = &self.program.globals[id];
        let contents = global.contents.as_ref().map_err(Gap::clone)?;
        if self.variables[variable].space == Space::Local {
            return Ok(());
        }
        let room = MAX_INITIAL_BYTES - self.initial_bytes;
        let mut image = Image { types, room, bytes: Vec::new(), pointers: Vec::new() };
        image.write(&contents.initial, 0)?;
        self.initial_bytes += image.bytes.len() as u64;
        self.variables[variable].initial = image.bytes.into();
        for (offset, name) in image.pointers {
            let target = match self.resolve(global.symbol.unit, name) {
                Some(Target::Global(target)) => self.declare(target, types, reached)?,
                Some(Target::Function(_)) => return Err("it holds the address of a function".into()),
                None => return Err(self.undefined(name, site)),
            };
            self.variables[variable].pointers.push((offset, target));
        }
        Ok(())
    }
}

/// The name of a variable that has no debug information. clang calls a kernel's own `kernel.name`.
fn plain_name(symbol: &str) -> String {
    let is_literal =
        symbol.starts_with('.') || symbol.starts_with("__const.") || symbol.parse::<u32>().is_ok();
    if is_literal { String::new() } else { source_name(symbol.split('.').nth(1).unwrap_or(symbol)) }
}

struct Image<'t, 'p> {
    types: &'p Types<'p>,
    room: u64,
    bytes: Vec<u8>,
    pointers: Vec<(u64, &'t str)>,
}

impl<'t> Image<'t, '_> {
    fn write(&mut self, constant: &Operand<'t>, at: u64) -> Result<(), Gap> {
        let (ty, layout) = (constant.ty, self.types.layout(constant.ty)?);
        if matches!(*self.types.kind(ty), Kind::Vector(of, _) if self.types.bits(of) < Some(8)) {
            return Err("it holds a vector of bits".into());
        }
        let lanes = self.types.lanes(ty).1 as usize;
        let mut write_member = |(index, member): (usize, &Operand<'t>)| {
            if self.types.member(ty, index as u64) != Some(member.ty) {
                return Err("its initialiser does not suit its type".into());
            }
            let stride = self.types.layout(member.ty)?.size;
            self.write(member, at + layout.offsets.get(index).map_or_else(|| index as u64 * stride, |&at| at))
        };
        match &constant.expr {
            Expr::Zero | Expr::Undefined => Ok(()),
            Expr::Members(members) => members.iter().enumerate().try_for_each(write_member),
            Expr::Splat(member) => (0..lanes).try_for_each(|index| write_member((index, member))),
            Expr::Text(text) => self.put(at, &unescape(text), layout.size),
            Expr::Bits([low, high]) => {
                let spare = 128u32.checked_sub(self.types.bits(ty).ok_or("it holds a stray number")?);
                let spare = spare.ok_or("it holds an integer of more than 128 bits")?;
                let bits = (u128::from(*high) << 64 | u128::from(*low)) << spare >> spare;
                self.put(at, &bits.to_le_bytes(), layout.size)
            }
            _ if self.types.bits(ty) == Some(64) => {
                let (base, offset) = self.address(constant)?;
                self.pointers.extend(base.map(|name| (at, name)));
                self.put(at, &offset.to_le_bytes(), 8)
            }
            _ => Err(COMPUTED.into()),
        }
    }

    /// Writes no more than `size` of the bytes.
    fn put(&mut self, at: u64, bytes: &[u8], size: u64) -> Result<(), Gap> {
        let bytes = &bytes[..size.min(bytes.len() as u64) as usize];
        let end = at + bytes.len() as u64;
        if end > self.room {
            return Err(format!("the program's initialisers exceed {} MiB", MAX_INITIAL_BYTES >> 20));
        }
        self.bytes.resize(self.bytes.len().max(end as usize), 0);
        self.bytes[at as usize..end as usize].copy_from_slice(bytes);
        Ok(())
    }

    /// A constant of 64 bits, as a variable's name and an offset from it.
    fn address(&self, constant: &Operand<'t>) -> Result<(Option<&'t str>, u64), Gap> {
        let operation = match &constant.expr {
            _ if self.types.bits(constant.ty) != Some(64) => return Err(COMPUTED.into()),
            Expr::Global(name) => return Ok((Some(name), 0)),
            Expr::Operation(operation) => &**operation,
            _ => return Ok((None, constant.literal().ok_or(COMPUTED)?)),
        };
        let (base, step) = match operation {
            Operation::Cast(Cast::Reinterpret | Cast::Resize { .. }, base) => (base, 0),
            Operation::Binary { op: Pure::Add, left, right, .. } => (left, right.literal().ok_or(COMPUTED)?),
            Operation::ElementPointer { of, base, indices } => {
                (base, self.types.element_offset(*of, indices, |_, _| Err(COMPUTED.into()))?)
            }
            _ => return Err(COMPUTED.into()),
        };
        self.address(base).map(|(name, offset)| (name, offset.wrapping_add(step)))
    }
}

const COMPUTED: &str = "its initialiser computes with addresses";
