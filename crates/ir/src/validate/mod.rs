//! Checks a module once, so that nothing after it has to.
//!
//! Blocks that the entry does not reach must be well typed, but may use values that nothing defines.

mod function;

use crate::*;

/// The most bytes that a variable or a slot may have, so that sums of sizes do not overflow.
pub const MAX_OBJECT_SIZE: u64 = 1 << 40;

/// A module that keeps every rule in this crate's documentation.
#[derive(Clone, Debug)]
pub struct ValidModule(Module);

impl ValidModule {
    pub fn into_inner(self) -> Module {
        self.0
    }
}

impl std::ops::Deref for ValidModule {
    type Target = Module;
    fn deref(&self) -> &Module {
        &self.0
    }
}

#[derive(Debug, thiserror::Error)]
#[error("invalid IR: {0}")]
pub struct InvalidIr(String);

pub fn validate(module: Module) -> Result<ValidModule, InvalidIr> {
    check_module(&module).map_err(InvalidIr)?;
    Ok(ValidModule(module))
}

type Checked = Result<(), String>;

fn require(holds: bool, fault: &str) -> Checked {
    if holds { Ok(()) } else { Err(fault.into()) }
}

fn exists<I: Id + std::fmt::Debug, T>(arena: &Arena<I, T>, id: impl Into<Option<I>>) -> Checked {
    match id.into() {
        Some(id) if arena.get(id).is_none() => Err(format!("{id:?} does not exist")),
        _ => Ok(()),
    }
}

fn check_module(module: &Module) -> Checked {
    check_debug(&module.debug).map_err(|fault| format!("debug tables: {fault}"))?;
    for variable in module.variables.values() {
        check_variable(module, variable).map_err(|fault| format!("variable `{}`: {fault}", variable.name))?;
    }
    // Calls are checked against the callee's parameters, so every function's come first.
    for check in [function::check_signature, function::check_body] {
        for function in module.functions.values() {
            check(module, function).map_err(|fault| format!("function `{}`: {fault}", function.name))?;
        }
    }
    for kernel in &module.kernels {
        check_kernel(module, kernel).map_err(|fault| format!("kernel `{}`: {fault}", kernel.name))?;
    }
    Ok(())
}

fn check_object(size: u64, element: Element) -> Checked {
    require(size <= MAX_OBJECT_SIZE, "it has more than 2^40 bytes")?;
    require(element.size > 0, "its elements have no size")
}

fn check_variable(module: &Module, variable: &Variable) -> Checked {
    check_object(variable.size, variable.element)?;
    exists(&module.debug.vars, variable.source)?;
    require(variable.initial.len() as u64 <= variable.size, "it has more initial bytes than bytes")?;
    require(variable.align.is_power_of_two(), "its alignment is no power of two")?;
    require(!variable.is_dynamic || variable.space == Space::Local, "it is dynamic and not local")?;
    for &(offset, target) in &variable.pointers {
        exists(&module.variables, target)?;
        require(offset.saturating_add(8) <= variable.size, "an initial pointer lies outside it")?;
    }
    match variable.space {
        Space::Global | Space::Constant => Ok(()),
        Space::Local => require(
            variable.initial.is_empty() && variable.pointers.is_empty(),
            "it is local and initialised",
        ),
        Space::Private | Space::Generic => Err(format!("it is in {} memory", variable.space.name())),
    }
}

fn check_kernel(module: &Module, kernel: &Kernel) -> Checked {
    exists(&module.functions, kernel.function)?;
    let function = &module.functions[kernel.function];
    require(function.returns.is_empty(), "it returns a value")?;
    let mut types = function.params().iter().map(|&value| function.type_of(value));
    for param in &kernel.params {
        let (ty, count) = match param.kind {
            ParamKind::Scalars { ty, count, size } => {
                let needed = u64::from(ty.bytes()) * u64::from(count);
                require(needed <= size, "a parameter's scalars do not fit in its size")?;
                (ty, count)
            }
            ParamKind::Pointer { element, .. } => check_object(0, element).map(|()| (Type::Ptr, 1))?,
            _ => (Type::Ptr, 1),
        };
        if !(0..count).all(|_| types.next() == Some(ty)) {
            return Err(format!("parameter `{}` needs {count} of {ty} in the function", param.name));
        }
    }
    require(types.next().is_none(), "its function has more parameters")
}

fn check_debug(debug: &DebugInfo) -> Checked {
    for (id, site) in debug.sites.iter() {
        exists(&debug.files, site.position.map(|at| at.file))?;
        exists(&debug.files, site.listing.map(|at| at.file))?;
        exists(&debug.scopes, site.scope)?;
        require(site.inlined_at < Some(id), "a site is inlined at a later one")?;
    }
    for (id, scope) in debug.scopes.iter() {
        require(scope.parent < Some(id), "a scope lies within a later one")?;
    }
    for var in debug.vars.values() {
        exists(&debug.files, var.declared.map(|at| at.file))?;
        exists(&debug.scopes, var.scope)?;
        exists(&debug.types, var.ty)?;
    }
    check_types(&debug.types)
}

/// A type may point to itself but not contain itself, so that a walk over its parts ends.
fn check_types(types: &Arena<SourceTypeId, SourceType>) -> Checked {
    let parts = |id: SourceTypeId| -> Vec<SourceTypeId> {
        match &types[id].shape {
            Shape::Array { of, .. } | Shape::Vector { of, .. } => [*of].into(),
            Shape::Record(fields) => fields.iter().map(|field| field.ty).collect(),
            Shape::Scalar(_) | Shape::Pointer { .. } | Shape::Opaque => Vec::new(),
        }
    };
    let mut containers = Arena::filled(types.len(), 0usize);
    for (id, ty) in types.iter() {
        if let Shape::Pointer { to, .. } = ty.shape {
            exists(types, to)?;
        }
        for part in parts(id) {
            exists(types, part)?;
            containers[part] += 1;
        }
    }
    let mut free: Vec<_> = types.ids().filter(|&id| containers[id] == 0).collect();
    while let Some(id) = free.pop() {
        for part in parts(id) {
            containers[part] -= 1;
            if containers[part] == 0 {
                free.push(part);
            }
        }
    }
    require(containers.values().all(|&count| count == 0), "a type contains itself")
}
