//! Lowers a kernel, and the functions and variables that it reaches.
//!
//! Registers and `.param` variables become slots, which the passes promote. Addresses stay integers until an
//! access uses them; the passes find the pointers again.

mod arithmetic;
mod call;
mod cluster;
mod depot;
mod formats;
mod function;
mod locals;
mod memory;
mod operands;
mod params;
mod sampling;
pub mod sites;
mod source_types;
mod special;
mod sync;
mod tensor;
pub mod usage;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptape_ir::*;

use self::sites::Sites;
use self::source_types::element_of;
use crate::names::variable_name;
use crate::syntax::{At, Declaration, Instruction, StateSpace, Symbol};
use crate::{Error, GRID_WORKSPACE, KernelInfo, Ptx, Sources, parse};

/// The most statements in a kernel and its callees. Tuned kernels have tens of thousands.
const MAX_STATEMENTS: usize = 2_000_000;

/// Why an instruction was not lowered.
enum Fault {
    /// The PTX is wrong.
    Broken(String),
    /// The text completes "cannot emulate ...".
    Gap(String),
}

type Lowered<T = ()> = Result<T, Fault>;

fn broken<T>(message: impl Into<String>) -> Lowered<T> {
    Err(Fault::Broken(message.into()))
}

fn unknown(instruction: &Instruction) -> Fault {
    Fault::Gap(format!("the PTX instruction `{}`", instruction.spelling()))
}

/// Refuses an instruction that has any other modifier.
fn only(instruction: &Instruction, is_known: impl Fn(&str) -> bool) -> Lowered {
    if instruction.modifiers.iter().all(|modifier| is_known(modifier)) {
        Ok(())
    } else {
        Err(unknown(instruction))
    }
}

const BYTES: Element = Element { size: 1, scalar: None };

/// What a declaration itself says of its elements.
fn declared_element(declaration: &Declaration) -> Element {
    let scalar = (!declaration.ty.untyped).then(|| declaration.ty.scalar());
    Element { size: declaration.ty.bytes() * u64::from(declaration.lanes), scalar }
}

pub fn kernel(ptx: &Ptx, info: &KernelInfo, index: usize, sources: &Sources) -> Result<ValidModule, Error> {
    let mut linker = Linker {
        ptx,
        functions: Arena::default(),
        variables: Arena::default(),
        sites: Sites::new(ptx, sources),
        function_ids: FxHashMap::default(),
        waiting: Vec::new(),
        variable_ids: FxHashMap::default(),
        dynamic: None,
        workspace: None,
        reserved: None,
    };
    let (function, mut params, mut statement_count) = (linker.function(index), Vec::new(), 0);
    while let Some((index, id)) = linker.waiting.pop() {
        let routine = &ptx.unit.routines[index];
        let Some(start) = routine.body else { continue };
        let statements = parse::body(&ptx.text, start)?;
        statement_count += statements.len();
        if statement_count > MAX_STATEMENTS {
            return Err(routine.at.error(format!("the kernel has more than {MAX_STATEMENTS} statements")));
        }
        let (lowered, described) = function::lower(&mut linker, routine, &statements)?;
        linker.functions[id] = lowered;
        params.extend(described);
    }
    let kernel = Kernel {
        name: info.name.clone(),
        function,
        params,
        required_group_size: info.required_threads,
        attributes: String::new(),
        local_bytes: info.static_shared_bytes,
    };
    let Linker { functions, variables, sites, .. } = linker;
    validate(Module {
        dialect: Dialect::Cuda,
        functions,
        variables,
        kernels: vec![kernel],
        debug: sites.debug,
    })
    .map_err(|fault| ptx.unit.routines[index].at.error(format!("a fault in warptape: {fault}")))
}

/// What the functions of one kernel share.
struct Linker<'a> {
    ptx: &'a Ptx,
    functions: Arena<FuncId, Function>,
    variables: Arena<VarId, Variable>,
    sites: Sites<'a>,
    function_ids: FxHashMap<usize, FuncId>,
    /// The routines that are called, and not lowered yet.
    waiting: Vec<(usize, FuncId)>,
    variable_ids: FxHashMap<At, VarId>,
    dynamic: Option<VarId>,
    workspace: Option<VarId>,
    reserved: Option<VarId>,
}

impl Linker<'_> {
    fn function(&mut self, routine: usize) -> FuncId {
        *self.function_ids.entry(routine).or_insert_with(|| {
            let id = self.functions.push(Function::default());
            self.waiting.push((routine, id));
            id
        })
    }

    /// A variable in shared, global or constant memory, with those that its initialiser points to.
    fn variable(&mut self, declaration: &Declaration) -> Lowered<VarId> {
        let (unit, mut work) = (&self.ptx.unit, Vec::new());
        let id = self.declare(declaration, &mut work)?;
        while let Some((holder, declaration)) = work.pop() {
            for reference in &declaration.references {
                let fits = reference.bytes == 8 && reference.offset + 8 <= declaration.size;
                let (Some(&Symbol::Variable(index)), true) = (unit.symbols.get(&reference.symbol), fits)
                else {
                    return Err(Fault::Gap(format!("the initialiser of `{}`", declaration.name)));
                };
                let target = self.declare(&unit.variables[index], &mut work)?;
                self.variables[holder].pointers.push((reference.offset, target));
            }
        }
        Ok(id)
    }

    fn declare<'d>(
        &mut self,
        from: &'d Declaration,
        new: &mut Vec<(VarId, &'d Declaration)>,
    ) -> Lowered<VarId> {
        let is_dynamic = from.is_extern && from.space == StateSpace::Shared;
        if let Some(id) = self.dynamic.filter(|_| is_dynamic) {
            self.variables[id].align = self.variables[id].align.max(from.align);
            return Ok(id);
        }
        if let Some(&id) = self.variable_ids.get(&from.at) {
            return Ok(id);
        }
        let name: Arc<str> = variable_name(&from.name).into();
        let space = match from.space {
            StateSpace::Shared => Space::Local,
            _ if from.is_extern => return Err(Fault::Gap(format!("`{name}`, which another module defines"))),
            StateSpace::Global => Space::Global,
            StateSpace::Const => Space::Constant,
            _ => return Err(Fault::Gap(format!("`{name}`, a thread's variable outside any function"))),
        };
        let is_literal = name.starts_with("$str") || name.starts_with("__unnamed_");
        let entry = self.sites.dwarf.by_symbol.get(&from.name);
        let source = entry.map(|&entry| self.sites.variable(entry, None, None));
        let debug = &self.sites.debug;
        let ty = source.and_then(|source| debug.vars[source].ty);
        let id = self.variables.push(Variable {
            name: if is_literal { "".into() } else { name },
            symbol: from.name.as_str().into(),
            space,
            size: if is_dynamic { 0 } else { from.size },
            is_dynamic,
            align: from.align,
            element: ty.map_or(declared_element(from), |ty| element_of(&debug.types, ty)),
            read_only: is_literal || space == Space::Constant,
            initial: from.initial[..].into(),
            pointers: Vec::new(),
            source,
        });
        self.dynamic = self.dynamic.or(is_dynamic.then_some(id));
        self.variable_ids.insert(from.at, id);
        new.push((id, from));
        Ok(id)
    }

    fn workspace(&mut self) -> VarId {
        *self
            .workspace
            .get_or_insert_with(|| self.variables.push(implicit(GRID_WORKSPACE, Space::Constant, 8)))
    }

    /// The shared memory that devices keep for cooperative groups, whose tiles of several warps meet there.
    fn reserved(&mut self) -> VarId {
        *self
            .reserved
            .get_or_insert_with(|| self.variables.push(implicit("%reserved_smem", Space::Local, 1024)))
    }
}

/// A variable that lies behind a special register.
fn implicit(name: &str, space: Space, size: u64) -> Variable {
    Variable {
        name: name.into(),
        symbol: name.into(),
        space,
        size,
        is_dynamic: false,
        align: 8,
        element: BYTES,
        read_only: space == Space::Constant,
        initial: [].into(),
        pointers: Vec::new(),
        source: None,
    }
}
