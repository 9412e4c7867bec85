//! Calls: of the program's own functions, of OpenCL's built-ins, and of LLVM's intrinsics.

use warptape_ir::{Op, Values};

use super::Lowerer;
use crate::Gap;
use crate::link::{Target, is_reserved, source_name};
use crate::syntax::{Argument, DefinitionId};
use crate::types::TypeId;

impl<'t> Lowerer<'t, '_, '_> {
    pub(super) fn call(
        &mut self,
        callee: &'t str,
        args: &[Argument<'t>],
        returns: TypeId,
    ) -> Result<Values, Gap> {
        if let Some(name) = callee.strip_prefix("llvm.") {
            return self.intrinsic(name, args, returns);
        }
        match self.linker.resolve(self.definition.symbol.unit, callee) {
            Some(Target::Function(id)) => self.call_defined(id, args, returns),
            Some(Target::Global(id)) => Err(match &self.linker.program.globals[id].contents {
                Ok(_) => format!("a call of the variable `{}`", source_name(callee)),
                Err(why) => format!("a call of `{}` ({why})", source_name(callee)),
            }),
            None if is_reserved(callee) => self.call_builtin(callee, args, returns),
            None => Err(self.linker.undefined(callee, self.builder.site)),
        }
    }

    fn call_defined(
        &mut self,
        id: DefinitionId,
        args: &[Argument<'t>],
        returns: TypeId,
    ) -> Result<Values, Gap> {
        let callee = &self.linker.program.functions[id];
        let results = self.types.scalars(returns)?;
        // Units are compiled apart, so nothing has compared a declaration with the definition yet.
        let mut agrees =
            args.len() == callee.params.len() && results == self.types.scalars(callee.returns)?;
        let mut values = Values::new();
        for (arg, param) in args.iter().zip(&callee.params) {
            agrees &= self.types.scalars(arg.operand.ty)? == self.types.scalars(param.ty)?;
            values.extend(self.operand(&arg.operand)?);
        }
        if !agrees {
            let name = source_name(callee.symbol.name);
            return Err(format!("a call of `{name}` whose types are not those of its definition"));
        }
        Ok(self.builder.emit(Op::Call(self.linker.function(id)), &values, &results))
    }

    fn call_builtin(&mut self, symbol: &str, args: &[Argument<'t>], returns: TypeId) -> Result<Values, Gap> {
        let args = args.iter().map(|arg| Ok(self.operand(&arg.operand)?.into_vec()));
        let args = args.collect::<Result<Vec<_>, Gap>>()?;
        let results = self.types.scalars(returns)?;
        Ok(match warptape_builtins::expand(&mut self.builder, symbol, &args, &results) {
            Ok(values) => values.into(),
            Err(gap) => self.builder.emit(Op::Unsupported(gap.into()), &[], &results),
        })
    }
}
