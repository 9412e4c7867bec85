//! Resolves names across units, and lowers the functions that the kernels reach.
//!
//! As with a linker that drops unused code, a missing definition is an error only where a kernel needs it.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use warptape_ir::{Arena, FuncId, Module, SiteId, VarId, Variable};

use crate::debug::DebugReader;
use crate::lexer::unescape_name;
use crate::syntax::*;
use crate::types::Types;
use crate::{Gap, ReadError, kernel, lower, parser};

/// From clang 21 on, a kernel is a stub that calls its body under this prefix, as other kernels do.
const KERNEL_BODY: &str = "__clang_ocl_kern_imp_";

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Function(DefinitionId),
    Global(GlobalId),
}

pub struct Linker<'t, 'p> {
    pub program: &'p Program<'t>,
    pub debug: DebugReader<'t, 'p>,
    pub variables: Arena<VarId, Variable>,
    pub variable_ids: FxHashMap<GlobalId, Result<VarId, Gap>>,
    /// The bytes of all initialisers so far.
    pub initial_bytes: u64,
    /// A name that all units see has no unit.
    symbols: FxHashMap<(Option<UnitId>, &'t str), (Target, Linkage)>,
    /// The functions to lower, in the order in which they were first needed.
    needed: Arena<FuncId, DefinitionId>,
    function_ids: FxHashMap<DefinitionId, FuncId>,
    /// The line of the build log for each name that has no definition.
    undefined: Vec<(&'t str, String)>,
}

pub fn link<'t>(program: &Program<'t>, types: &mut Types<'t>) -> Result<Module, ReadError> {
    types.settle();
    let mut linker = Linker::new(program)?;
    let mut module = Module::default();
    for (id, head) in program.functions.iter().filter(|(_, function)| function.is_kernel) {
        let Symbol { unit, name, .. } = head.symbol;
        if linker.resolve(unit, name) == Some(Target::Function(id)) {
            let function = linker.function(linker.kernel_body(head).unwrap_or(id));
            module.kernels.push(kernel::describe(head, function, types, &mut linker));
        }
    }
    while let Some(&id) = linker.needed.get(FuncId(module.functions.len() as u32)) {
        let definition = &program.functions[id];
        let body = parser::parse_body(definition, types);
        module.functions.push(lower::lower_function(definition, &body, types, &mut linker));
    }
    if !linker.undefined.is_empty() {
        let lines: Vec<_> = linker.undefined.into_iter().map(|(_, line)| line).collect();
        return Err(ReadError::Link(lines.join("\n")));
    }
    module.variables = linker.variables;
    module.debug = linker.debug.finish();
    kernel::count_local_bytes(&mut module);
    Ok(module)
}

/// A symbol as the source spells it, but for mangling.
pub fn source_name(symbol: &str) -> String {
    unescape_name(symbol.strip_prefix(KERNEL_BODY).unwrap_or(symbol))
}

/// Whether the host may launch this function, so that its struct parameters are not in private memory.
pub fn is_launchable(function: &Definition) -> bool {
    function.is_kernel || function.symbol.name.starts_with(KERNEL_BODY)
}

impl<'t, 'p> Linker<'t, 'p> {
    fn new(program: &'p Program<'t>) -> Result<Self, ReadError> {
        let mut linker = Self {
            program,
            debug: DebugReader::new(&program.metadata),
            variables: Arena::default(),
            variable_ids: FxHashMap::default(),
            initial_bytes: 0,
            symbols: FxHashMap::default(),
            needed: Arena::default(),
            function_ids: FxHashMap::default(),
            undefined: Vec::new(),
        };
        for (id, function) in program.functions.iter() {
            linker.define(function.symbol, Target::Function(id))?;
        }
        for (id, global) in program.globals.iter() {
            linker.define(global.symbol, Target::Global(id))?;
        }
        Ok(linker)
    }

    fn define(
        &mut self,
        Symbol { unit, name, linkage }: Symbol<'t>,
        target: Target,
    ) -> Result<(), ReadError> {
        if matches!(linkage, Linkage::Internal | Linkage::Inline) {
            self.symbols.insert((Some(unit), name), (target, linkage));
        }
        if linkage == Linkage::Internal {
            return Ok(());
        }
        match self.symbols.entry((None, name)) {
            Entry::Vacant(entry) => drop(entry.insert((target, linkage))),
            Entry::Occupied(_) if linkage != Linkage::Strong => {}
            Entry::Occupied(entry) if entry.get().1 == Linkage::Strong => {
                return Err(ReadError::Link(format!("error: `{}` is defined twice", source_name(name))));
            }
            Entry::Occupied(mut entry) => drop(entry.insert((target, linkage))),
        }
        Ok(())
    }

    pub fn resolve(&self, unit: UnitId, name: &str) -> Option<Target> {
        let symbols: &FxHashMap<(Option<UnitId>, &str), _> = &self.symbols;
        symbols.get(&(Some(unit), name)).or_else(|| symbols.get(&(None, name))).map(|&(target, _)| target)
    }

    /// The function that a kernel's stub calls. Launching that instead leaves no frame of the stub.
    fn kernel_body(&self, stub: &Definition) -> Option<DefinitionId> {
        let name = format!("{KERNEL_BODY}{}", stub.symbol.name);
        let Target::Function(id) = self.resolve(stub.symbol.unit, &name)? else { return None };
        let signature = |param: &Parameter| (param.ty, param.by_value);
        self.program.functions[id]
            .params
            .iter()
            .map(signature)
            .eq(stub.params.iter().map(signature))
            .then_some(id)
    }

    pub fn function(&mut self, id: DefinitionId) -> FuncId {
        *self.function_ids.entry(id).or_insert_with(|| self.needed.push(id))
    }

    /// Notes a use of a name that nothing defines, which fails the link in the end.
    pub fn undefined(&mut self, name: &'t str, site: SiteId) -> Gap {
        // A compiler stops at a screenful of errors too.
        const MAX_ERRORS: usize = 20;
        let message = format!("`{}` is declared but not defined", source_name(name));
        if self.undefined.len() < MAX_ERRORS && self.undefined.iter().all(|(known, _)| *known != name) {
            self.undefined.push((name, format!("{}error: {message}", self.debug.prefix(site))));
        }
        message
    }
}

/// Whether a function that the program does not define may be a built-in. All but `printf` are overloaded
/// and so mangled, or are helpers of clang's such as `__to_global`.
pub fn is_reserved(symbol: &str) -> bool {
    (symbol.starts_with("_Z") || symbol.starts_with("__") || symbol == "printf")
        && !symbol.starts_with(KERNEL_BODY)
}
