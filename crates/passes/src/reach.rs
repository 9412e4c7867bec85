//! Finds what memory a kernel can reach besides that of its pointer parameters and its variables.

use warptape_ir::*;

#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    /// It uses a pointer that was loaded, or made from a number, and which may so point anywhere.
    pub follows_pointers: bool,
    /// It calls `malloc` or `free`.
    pub allocates: bool,
}

/// Of a flattened kernel.
pub fn reach(flat: &ValidModule) -> Reach {
    let Some(kernel) = flat.kernels.first() else { return Reach::default() };
    let function = &flat.functions[kernel.function];
    let insts = || function.blocks.values().flat_map(|block| &block.insts);
    let mut is_root: Arena<Value, bool> =
        function.values.values().map(|info| info.kind != ValueKind::Computed).collect();
    let named = insts().filter(|inst| matches!(inst.op, Op::VarAddr(_) | Op::SlotAddr(_)));
    for &root in named.flat_map(|inst| &inst.results).chain(function.params()) {
        is_root[root] = true;
    }
    let allocates = insts().any(|inst| matches!(inst.op, Op::Allocate | Op::Free));
    let follows = |inst: &Inst| match inst.op {
        Op::ObjectOf => !is_root[inst.args[0]],
        // Its arguments may point to strings.
        Op::PrintfPacked => true,
        _ => false,
    };
    Reach { follows_pointers: allocates || insts().any(follows), allocates }
}
