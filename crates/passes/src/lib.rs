//! Transformations of the IR that keep every access the source makes.
//!
//! An access to memory other than private, an atomic, a barrier or a collective is never removed, merged,
//! repeated, speculated or reordered, and keeps its site. Neither is a private access that could fault.

mod editor;
mod images;
mod inline;
mod instrument;
mod objects;
mod optimize;
mod pointers;
mod promote;
mod prune;
mod reach;
mod recursion;
mod uses;

use warptape_ir::*;

use crate::editor::Editor;
pub use crate::instrument::{Maker, Mark, Probe, Sighting};
pub use crate::reach::{Reach, reach};
pub use crate::uses::{Uses, parameter_uses};

/// Why a kernel cannot be prepared. The text completes "cannot emulate ...".
#[derive(Debug)]
pub struct Refusal {
    pub what: String,
    /// A site of the module that was passed in.
    pub site: Option<SiteId>,
}

/// The kernel alone, as one function without calls in which variables are promoted to values and every
/// access names its object. These are the instructions that the user knows.
///
/// Sites keep their ids, and more are added. Variables and slots get new ids.
pub fn flatten(module: &ValidModule, kernel: &str) -> Result<ValidModule, Refusal> {
    let missing = || Refusal { what: format!("`{kernel}`: the program has no such kernel"), site: None };
    let kernel = module.kernel(kernel).ok_or_else(missing)?;
    let mut debug = module.debug.clone();
    let is_cuda = module.dialect == Dialect::Cuda;
    let unwound = if is_cuda { recursion::unwind(module, kernel.function)? } else { None };
    let functions = unwound.as_ref().unwrap_or(&module.functions);
    let (mut editor, origins) = inline::inline(functions, kernel.function, &mut debug)?;
    let by_value = structs_by_value(kernel, &editor.function);
    promote::promote(&mut editor, &by_value)?;
    if is_cuda {
        pointers::recover(&mut editor);
    }
    images::resolve(kernel, &mut editor.function);
    inline::share_slots(&mut editor, &origins);
    let variables = reached_variables(module, &mut editor.function);
    let prologue = debug.sites.push(Site::default());
    assemble(
        editor,
        prologue,
        kernel,
        Module { dialect: module.dialect, variables, debug, ..Module::default() },
    )
}

/// A flattened kernel that does the same, and makes the same accesses in the same order, in fewer steps.
///
/// Undefined values become zero, and some branches become selects. Sites and variables keep their ids.
pub fn optimize(flat: ValidModule) -> Result<ValidModule, Refusal> {
    rework(flat, None).map(|done| done.module)
}

/// An optimised kernel that also watches its own values.
pub struct Instrumented {
    pub module: ValidModule,
    /// Whether, under [`Probe::Trusting`], the engine would not see every read of undefined bits, since a
    /// private array that may be read before it is written has become values.
    pub misses_reads: bool,
    pub makers: Vec<Maker>,
}

/// As [`optimize`], with a probe.
pub fn instrument(flat: ValidModule, probe: Probe) -> Result<Instrumented, Refusal> {
    rework(flat, Some(probe))
}

fn rework(flat: ValidModule, probe: Option<Probe>) -> Result<Instrumented, Refusal> {
    let mut module = flat.into_inner();
    let functions: Vec<Function> = module.functions.values_mut().map(std::mem::take).collect();
    let (Ok([mut function]), Some(kernel)) = (<[Function; 1]>::try_from(functions), module.kernels.pop())
    else {
        return Err(Refusal { what: "a module that is not one flattened kernel".into(), site: None });
    };
    module.functions = Arena::default();
    // Tokens follow from the pointers, so they are simply found again at the end.
    if std::mem::take(&mut function.tracks_objects) {
        function.blocks.values_mut().flat_map(|block| &mut block.insts).for_each(objects::drop_tokens);
    }
    let by_value = structs_by_value(&kernel, &function);
    let prologue = module.debug.sites.push(Site::default());
    let mut editor = Editor::resume(function);
    let makers = probe.map(|probe| instrument::run(&mut editor, &module.debug, prologue, probe));
    optimize::run(&mut editor, prologue, &by_value)?;
    let misses_reads = probe == Some(Probe::Trusting) && editor.reads_unwritten;
    let module = assemble(editor, prologue, &kernel, module)?;
    Ok(Instrumented { module, misses_reads, makers: makers.unwrap_or_default() })
}

/// Completes `rest` with its one kernel.
fn assemble(
    mut editor: Editor,
    prologue: SiteId,
    kernel: &Kernel,
    mut rest: Module,
) -> Result<ValidModule, Refusal> {
    objects::track(&mut editor, prologue);
    let function = rest.functions.push(editor.finish());
    rest.kernels = vec![Kernel { function, ..kernel.clone() }];
    validate(rest).map_err(|fault| Refusal {
        what: format!("`{}`, through a fault in warptape: {fault}", kernel.name),
        site: None,
    })
}

fn structs_by_value(kernel: &Kernel, function: &Function) -> Vec<(Value, u64)> {
    let sizes = kernel.params.iter().flat_map(|param| match param.kind {
        ParamKind::Scalars { count, .. } => std::iter::repeat_n(None, count as usize),
        ParamKind::Struct { size } => std::iter::repeat_n(Some(size), 1),
        _ => std::iter::repeat_n(None, 1),
    });
    function.params().iter().zip(sizes).filter_map(|(&param, size)| Some((param, size?))).collect()
}

/// The variables that `function` can reach, in their old order. It is changed to use their new ids.
fn reached_variables(module: &Module, function: &mut Function) -> Arena<VarId, Variable> {
    let insts = function.blocks.values_mut().flat_map(|block| &mut block.insts);
    let uses: Vec<&mut VarId> =
        insts.filter_map(|inst| if let Op::VarAddr(var) = &mut inst.op { Some(var) } else { None }).collect();
    let mut reached = Arena::filled(module.variables.len(), false);
    let mut work: Vec<VarId> = uses.iter().map(|var| **var).collect();
    while let Some(var) = work.pop() {
        if !std::mem::replace(&mut reached[var], true) {
            work.extend(module.variables[var].pointers.iter().map(|&(_, target)| target));
        }
    }
    let mut kept: Arena<VarId, Variable> = Arena::default();
    let moved: Arena<VarId, VarId> = module
        .variables
        .iter()
        .map(|(id, var)| if reached[id] { kept.push(var.clone()) } else { id })
        .collect();
    let pointers = kept.values_mut().flat_map(|var| &mut var.pointers).map(|(_, target)| target);
    for var in pointers.chain(uses) {
        *var = moved[*var];
    }
    kept
}
