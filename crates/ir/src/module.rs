//! Modules: functions, the variables that they share, and the kernels among them.

use std::sync::Arc;

use crate::{Arena, DebugInfo, Element, Function, SourceVarId, Space, Type, id};

id!(FuncId);
id!(VarId);

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub dialect: Dialect,
    pub functions: Arena<FuncId, Function>,
    pub variables: Arena<VarId, Variable>,
    pub kernels: Vec<Kernel>,
    pub debug: DebugInfo,
}

/// The language whose words findings use, and whose rules hold where the two differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    OpenCl,
    /// Functions may be recursive, and a barrier does not wait for work-items that have ended. Addresses are
    /// computed as integers, and flattening finds the pointers among them. The low 32 bits of a local or a
    /// private address tell it from all others.
    Cuda,
}

impl Module {
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }
}

/// A variable in local, constant or global memory.
#[derive(Clone, Debug)]
pub struct Variable {
    /// As the source spells it; empty for a literal.
    pub name: Arc<str>,
    /// The name by which a launch can give it memory, which then stands in for `initial`. A variable in global
    /// memory that is not `read_only` needs that.
    pub symbol: Arc<str>,
    pub space: Space,
    pub size: u64,
    /// It is the local variable whose size each launch chooses.
    pub is_dynamic: bool,
    /// A power of two that its address is a multiple of.
    pub align: u32,
    pub element: Element,
    pub read_only: bool,
    /// The first bytes; the rest are zero. A local variable has none, and starts undefined.
    pub initial: Arc<[u8]>,
    /// Pointers among the initial bytes. The eight bytes at each offset get that variable's address added.
    pub pointers: Vec<(u64, VarId)>,
    pub source: Option<SourceVarId>,
}

/// A function that the host can launch. It has one IR parameter for each of `params`, except that
/// [`ParamKind::Scalars`] has `count`.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    pub function: FuncId,
    pub params: Vec<Param>,
    pub required_group_size: Option<[u32; 3]>,
    /// The attributes in its declaration, spelled as in the source language.
    pub attributes: String,
    /// The bytes of the local variables that it can reach.
    pub local_bytes: u64,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    /// The type and its qualifiers as OpenCL's argument queries give them: `float4*`, `const restrict`,
    /// `read_only`.
    pub type_name: String,
    pub type_qualifiers: String,
    pub access_qualifier: String,
    pub kind: ParamKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ParamKind {
    /// A scalar or a vector, which the host passes as `size` bytes.
    Scalars { ty: Type, count: u32, size: u64 },
    /// A struct by value. The IR parameter points to read-only bytes, which the function copies to a slot.
    Struct { size: u64 },
    /// A pointer to global, constant or local memory. A launch may also give it as eight bytes.
    Pointer { space: Space, element: Element, is_const: bool },
    /// A `Ptr` to the pixels. The launch's surroundings describe them.
    Image,
    /// A `Ptr` whose bits are the sampler's flags. The host passes eight bytes.
    Sampler,
    /// A `Ptr` that only `Unsupported` instructions use.
    Opaque,
}
