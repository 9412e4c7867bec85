//! Calls, and both sides of the way in which they pass values.
//!
//! A scalar is passed as a value. Anything else is passed as a pointer to the caller's `.param` variable, which
//! the callee copies; the places for such results follow the parameters.

use warptape_ir::*;

use super::function::Lowerer;
use super::operands::{Meaning, OWN, Part};
use super::{Fault, Lowered, broken, only};
use crate::names::demangle;
use crate::syntax::{Declaration, Instruction, Name, Operand, StateSpace, Symbol, routine_address};

#[derive(Clone, Copy)]
struct Call<'s> {
    results: &'s [Operand<'s>],
    args: &'s [Operand<'s>],
}

impl<'s> Lowerer<'s, '_> {
    fn copy(&mut self, to: Value, from: Value, bytes: u64) {
        let bytes = self.code.constant(Type::I64, bytes);
        self.code.emit(Op::Copy { to: OWN, from: OWN }, &[to, from, bytes], &[]);
    }

    /// The function's own parameter or result that is no scalar.
    fn aggregate(&mut self, declaration: &'s Declaration) -> Lowered<Value> {
        match declaration.space {
            StateSpace::Reg => {
                Err(Fault::Gap(format!("`{}`, a vector passed in registers", declaration.name)))
            }
            _ => self.home(declaration, &declaration.name),
        }
    }

    /// Gives the function's own scalar parameter its value.
    pub fn receive(&mut self, param: &'s Declaration, value: Value) -> Lowered {
        if param.space == StateSpace::Reg {
            return self.write_part(Part::Of(param, &param.name, 0), value, false);
        }
        self.home(param, &param.name).map(|home| _ = self.store_cell(home, param.ty.ty, value, false))
    }

    pub fn take_params(&mut self) -> Lowered {
        let signature = &self.routine.signature;
        let passed = |param: &Declaration| if param.is_scalar() { param.ty.ty } else { Type::Ptr };
        let given: Vec<_> = signature
            .params
            .iter()
            .map(|param| self.code.add_param(Function::ENTRY, passed(param)))
            .collect();
        for result in &signature.returns {
            match passed(result) {
                Type::Ptr => self.result_places.push(self.code.add_param(Function::ENTRY, Type::Ptr)),
                ty => self.code.function.returns.push(ty),
            }
        }
        for (param, value) in signature.params.iter().zip(given) {
            match param.is_scalar() {
                true => self.receive(param, value)?,
                false => self.aggregate(param).map(|own| self.copy(own, value, param.size))?,
            }
        }
        Ok(())
    }

    pub fn give_results(&mut self) -> Lowered {
        let (mut values, mut places) = (Values::new(), self.result_places.clone().into_iter());
        for result in &self.routine.signature.returns {
            let ty = result.ty.ty;
            if let Some(place) = places.by_ref().take(usize::from(!result.is_scalar())).next() {
                self.aggregate(result).map(|own| self.copy(place, own, result.size))?;
            } else if result.space == StateSpace::Reg {
                values.push(self.read_part(Part::Of(result, &result.name, 0), ty)?);
            } else {
                values.push(self.home(result, &result.name).map(|home| self.load_cell(home, ty, ty))?);
            }
        }
        self.leave(Terminator::Return(values))
    }

    /// The `.param` variable that an operand of a call names.
    fn param_named(&self, operand: &Operand<'s>) -> Option<(&'s Declaration, &'s str)> {
        let &Operand::Name(Name { text, .. }) = operand else { return None };
        match self.meaning(text) {
            Meaning::Memory(declaration) if declaration.space == StateSpace::Param => {
                Some((declaration, text))
            }
            _ => None,
        }
    }

    /// Where such a variable is, and the type that it holds.
    fn scalar_param(&mut self, operand: &Operand<'s>) -> Lowered<Option<(Value, Type)>> {
        let Some((declaration, name)) = self.param_named(operand) else { return Ok(None) };
        match Type::int(declaration.size.min(9) as u32 * 8) {
            Some(ty) => Ok(Some((self.home(declaration, name)?, ty))),
            None => broken(format!("`{name}` is no scalar")),
        }
    }

    fn argument(&mut self, operand: &'s Operand<'s>, ty: Type) -> Lowered<Value> {
        match self.scalar_param(operand)? {
            Some((home, held)) => Ok(self.load_cell(home, held, ty)),
            None => self.read(operand, ty),
        }
    }

    fn result(&mut self, operand: &'s Operand<'s>, value: Value) -> Lowered {
        match self.scalar_param(operand)? {
            Some((home, held)) => _ = self.store_cell(home, held, value, false),
            None => self.write(operand, value, false)?,
        }
        Ok(())
    }

    fn accepts(&self, routine: usize, call: Call<'s>) -> bool {
        let routine = &self.linker.ptx.unit.routines[routine];
        let fits =
            |(operand, formal): (&Operand<'s>, &Declaration)| match (self.param_named(operand), operand) {
                (Some((actual, _)), _) if formal.is_scalar() && actual.is_scalar() => {
                    actual.size.max(4) == formal.size.max(4)
                }
                (Some((actual, _)), _) => actual.size == formal.size,
                (None, Operand::Name(name)) if formal.is_scalar() => match self.meaning(name.text) {
                    Meaning::Register(register) => register.size >= formal.size,
                    _ => true,
                },
                (None, _) => formal.is_scalar(),
            };
        let all_fit = |actuals: &[Operand<'s>], formals: &[Declaration]| {
            actuals.len() == formals.len() && actuals.iter().zip(formals).all(fits)
        };
        !routine.is_kernel
            && all_fit(call.args, &routine.signature.params)
            && all_fit(call.results, &routine.signature.returns)
    }

    pub fn call(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        only(instruction, |modifier| modifier == "uni")?;
        let (results, rest) = match &instruction.operands[..] {
            [Operand::List(results), rest @ ..] => (&results[..], rest),
            rest => (&[][..], rest),
        };
        let (name, args, rest) = match rest {
            [Operand::Name(name), Operand::List(args), rest @ ..] => (name, &args[..], rest),
            [Operand::Name(name), rest @ ..] => (name, &[][..], rest),
            _ => return broken("`call` takes a function"),
        };
        let (call, unit) = (Call { results, args }, &self.linker.ptx.unit);
        if let Meaning::Routine(index) = self.meaning(name.text) {
            if !self.accepts(index, call) {
                return broken(format!("this call does not fit the declaration of `{}`", name.text));
            }
            let opcode = &mut self.linker.sites.debug.sites[self.code.site].opcode;
            *opcode = format!("{opcode} {}", demangle(name.text)).into();
            return self.direct(index, call);
        }

        let listed = rest.first().and_then(|list| self.targets(list)).unwrap_or_default();
        let is_listed =
            |index| listed.iter().any(|&name| unit.symbols.get(name) == Some(&Symbol::Routine(index)));
        let is_candidate = |&index: &usize| {
            (unit.routines[index].is_address_taken || is_listed(index)) && self.accepts(index, call)
        };
        let candidates: Vec<usize> = (0..unit.routines.len()).filter(is_candidate).collect();
        let (value, from, join) = (self.read_name(name, Type::I64)?, self.code.block, self.code.new_block());
        let mut cases = Vec::new();
        for index in candidates {
            self.code.block = self.code.new_block();
            cases.push((routine_address(index), self.code.block.into()));
            match self.direct(index, call) {
                Err(Fault::Gap(what)) => _ = self.code.emit(Op::Unsupported(what.into()), &[], &[]),
                done => done?,
            }
            self.jump(join);
        }
        let default = self.code.new_block().into();
        self.code.block = from;
        self.code.end(Terminator::Switch { value, cases, default });
        self.code.block = join;
        Ok(())
    }

    fn direct(&mut self, index: usize, call: Call<'s>) -> Lowered {
        let routine = &self.linker.ptx.unit.routines[index];
        if routine.body.is_none() {
            return self.system_call(&routine.symbol, call);
        }
        let (signature, mut args) = (&routine.signature, Values::new());
        let (scalars, others): (Vec<_>, Vec<_>) =
            call.results.iter().zip(&signature.returns).partition(|(_, formal)| formal.is_scalar());
        for (operand, formal) in call.args.iter().zip(&signature.params).chain(others) {
            args.push(match self.param_named(operand) {
                Some((actual, name)) if !formal.is_scalar() => self.home(actual, name)?,
                _ => self.argument(operand, formal.ty.ty)?,
            });
        }
        let types: Vec<Type> = scalars.iter().map(|(_, formal)| formal.ty.ty).collect();
        let results = self.code.emit(Op::Call(self.linker.function(index)), &args, &types);
        scalars.iter().zip(results).try_for_each(|(&(operand, _), value)| self.result(operand, value))
    }

    fn pointer_argument(&mut self, operand: &'s Operand<'s>) -> Lowered<Value> {
        self.argument(operand, Type::I64).map(|address| self.code.convert(Pure::Bitcast, address, Type::Ptr))
    }

    /// PTX Writer's Guide to Interoperability, "System Calls".
    fn system_call(&mut self, symbol: &str, call: Call<'s>) -> Lowered {
        match (symbol, call.args, call.results) {
            ("vprintf", [format, packed], [result]) => {
                let args = [self.pointer_argument(format)?, self.pointer_argument(packed)?];
                let count = self.code.value(Op::PrintfPacked, &args, Type::I32);
                self.result(result, count)
            }
            ("malloc", [size], [result]) => {
                let size = self.argument(size, Type::I64)?;
                let block = self.code.value(Op::Allocate, &[size], Type::Ptr);
                let address = self.code.convert(Pure::Bitcast, block, Type::I64);
                self.result(result, address)
            }
            ("free", [block], []) => {
                self.pointer_argument(block).map(|block| _ = self.code.emit(Op::Free, &[block], &[]))
            }
            ("__assertfail", [condition, file, line, ..], []) => {
                let (condition, file) = (self.pointer_argument(condition)?, self.pointer_argument(file)?);
                let line = self.argument(line, Type::I32)?;
                self.code.emit(Op::AssertionFailed, &[condition, file, line], &[]);
                self.leave(Terminator::Exit)
            }
            _ => Err(Fault::Gap(format!(
                "the call to `{}`, which this module does not define",
                demangle(symbol)
            ))),
        }
    }
}
