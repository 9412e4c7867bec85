//! The scopes and variables that DWARF gives a function of a `-G` build.
//!
//! A variable that lives in registers gets a slot that nothing reads. It is written where the variable comes to
//! a register and where that register changes, and promotion turns those writes into the debugger's `Bind`s.

use std::ops::Range;

use rustc_hash::FxHashMap;
use warptape_ir::*;

use super::function::Lowerer;
use super::operands::{Meaning, OWN, Part};
use super::sites::Context;
use super::source_types::element_of;
use crate::dwarf::{Entry, Location};
use crate::syntax::Statement;

/// A variable that is in a register during some statements.
struct Tenant {
    var: SourceVarId,
    statements: Range<usize>,
    slot: Value,
    ty: Type,
}

#[derive(Default)]
pub struct Locals<'s> {
    /// The statements of each block and inlined call, with the one that starts first at the end.
    ahead: Vec<(Range<usize>, Context)>,
    /// The blocks that are open, with where they end.
    open: Vec<(usize, Context)>,
    tenants: FxHashMap<&'s str, Vec<Tenant>>,
    /// By statement: the registers that variables come to there.
    arrivals: FxHashMap<usize, Vec<(&'s str, usize)>>,
    /// By symbol, with their offsets.
    pub in_memory: FxHashMap<&'s str, Vec<(u64, SourceVarId)>>,
    pub params: Vec<SourceVarId>,
    /// The statement that is being lowered.
    pub statement: usize,
}

impl<'s> Lowerer<'s, '_> {
    pub fn read_locals(&mut self, body: &'s [Statement<'s>]) {
        let dwarf = self.linker.sites.dwarf;
        let labels = body.iter().enumerate().filter_map(|(index, statement)| match statement {
            Statement::Label(name, _) if !dwarf.entries.is_empty() => Some((*name, index)),
            _ => None,
        });
        let Some(&root) = labels.clone().next().and_then(|(first, _)| dwarf.by_symbol.get(first)) else {
            return;
        };
        let labels: FxHashMap<&str, usize> = labels.collect();
        let span = |start: &str, end: &str| Some(*labels.get(start)?..*labels.get(end)?);
        let mut work = vec![(root, self.lines.context)];
        while let Some((index, context)) = work.pop() {
            let mut params = 0;
            for &index in &dwarf.entries[index].children {
                let (entry, sites) = (&dwarf.entries[index], &mut self.linker.sites);
                let inner = match entry.tag() {
                    gimli::DW_TAG_lexical_block => {
                        let function = sites.debug.scopes[context.scope].function.clone();
                        let scope =
                            sites.debug.scopes.push(SourceScope { function, parent: Some(context.scope) });
                        Context { scope, ..context }
                    }
                    gimli::DW_TAG_inlined_subroutine => {
                        let function = dwarf.original(entry).name.as_deref().unwrap_or_default().into();
                        let scope = sites.debug.scopes.push(SourceScope { function, parent: None });
                        let call = entry.place.and_then(|place| sites.frame(&self.lines, place, context));
                        Context { scope, outer: call.or(context.outer) }
                    }
                    gimli::DW_TAG_formal_parameter | gimli::DW_TAG_variable => {
                        let is_param = entry.tag() == gimli::DW_TAG_formal_parameter;
                        params += u32::from(is_param);
                        let var = sites.variable(index, Some(context.scope), is_param.then_some(params));
                        if is_param && context.scope == self.lines.scope {
                            self.locals.params.push(var);
                        }
                        self.settle(var, entry, &span);
                        continue;
                    }
                    _ => continue,
                };
                let statements =
                    entry.start.as_ref().zip(entry.end.as_ref()).and_then(|(start, end)| span(start, end));
                self.locals.ahead.extend(statements.map(|statements| (statements, inner)));
                work.push((index, inner));
            }
        }
        // Of two that start together, the outer was found first.
        self.locals.ahead.sort_by_key(|(statements, _)| statements.start);
        self.locals.ahead.reverse();
        self.locals.open.push((usize::MAX, self.lines.context));
    }

    /// Notes where a variable lives.
    fn settle(
        &mut self,
        var: SourceVarId,
        entry: &'s Entry,
        span: &impl Fn(&str, &str) -> Option<Range<usize>>,
    ) {
        let debug = &self.linker.sites.debug;
        let Some(id) = debug.vars[var].ty else { return };
        let (name, element) = (debug.vars[var].name.clone(), element_of(&debug.types, id));
        let ty = match debug.types[id].shape {
            Shape::Scalar(scalar) => Some(scalar.ty),
            _ => Type::int(debug.types[id].size.min(9) as u32 * 8),
        };
        let (mut slot, in_registers) =
            (None, entry.stays.iter().all(|stay| matches!(stay.location, Location::Register(_))));
        for stay in &entry.stays {
            let statements =
                stay.labels.as_ref().map_or(Some(0..usize::MAX), |[start, end]| span(start, end));
            match (&stay.location, ty, statements) {
                (Location::Memory(symbol, offset), ..) if entry.stays.len() == 1 => {
                    self.locals.in_memory.entry(symbol).or_default().push((*offset, var))
                }
                (Location::Register(register), Some(ty), Some(statements)) if in_registers => {
                    let slot = *slot
                        .get_or_insert_with(|| self.new_slot(&name, ty.bytes().into(), element, Some(var)));
                    let tenants = self.locals.tenants.entry(register).or_default();
                    self.locals.arrivals.entry(statements.start).or_default().push((register, tenants.len()));
                    tenants.push(Tenant { var, statements, slot, ty });
                }
                _ => {}
            }
        }
    }

    /// Follows the blocks that end and start at a label, and the variables that move there.
    pub fn pass_label(&mut self) {
        let Locals { ahead, open, statement, arrivals, .. } = &mut self.locals;
        while let Some((statements, context)) = ahead.pop_if(|(statements, _)| statements.start <= *statement)
        {
            open.push((statements.end, context));
        }
        while open.pop_if(|(end, _)| end <= statement).is_some() {}
        if let Some(&(_, context)) = open.last() {
            self.linker.sites.shift(&mut self.lines, context);
        }
        self.code.site = self.linker.sites.call(self.lines.current);
        for (name, tenant) in arrivals.remove(statement).unwrap_or_default() {
            let Meaning::Register(register) = self.meaning(name) else { continue };
            if let Ok(value) = self.read_part(Part::Of(register, name, 0), register.ty.ty) {
                let Tenant { slot, ty, .. } = self.locals.tenants[name][tenant];
                self.show(slot, ty, value);
            }
        }
    }

    /// Lets a finding name the variable that a register holds, where nothing has written the register.
    pub fn start_unset(&mut self, register: &str, address: Value, ty: Type) {
        let Some(tenant) = self.locals.tenants.get(register).and_then(|tenants| tenants.first()) else {
            return;
        };
        let unset =
            self.code.function.values.push(ValueInfo { ty, kind: ValueKind::Undefined(Some(tenant.var)) });
        let store = Inst {
            op: Op::Store(OWN),
            args: [address, unset][..].into(),
            results: Values::new(),
            site: self.prologue,
        };
        self.code.function.blocks[Function::ENTRY].insts.push(store);
    }

    /// Tells the variables in a register of its new value.
    pub fn tell_tenants(&mut self, register: &str, value: Value) {
        let tenants = self.locals.tenants.get(register).into_iter().flatten();
        let present: Vec<_> = tenants
            .filter(|tenant| tenant.statements.contains(&self.locals.statement))
            .map(|tenant| (tenant.slot, tenant.ty))
            .collect();
        present.into_iter().for_each(|(slot, ty)| self.show(slot, ty, value));
    }

    fn show(&mut self, slot: Value, ty: Type, value: Value) {
        if self.code.type_of(value).bytes() >= ty.bytes() {
            let value = self.fit(value, false, ty);
            self.code.emit(Op::Store(OWN), &[slot, value], &[]);
        }
    }
}
