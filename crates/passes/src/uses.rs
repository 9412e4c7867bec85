//! Finds whether a kernel's code reads and writes through each of its pointer parameters, on any path.
//!
//! A pointer is followed through all arithmetic. One that is stored, or that goes into something unsupported,
//! may be used for anything.

use warptape_ir::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    pub reads: bool,
    pub writes: bool,
}

/// One for each parameter of a flattened kernel; none for those that are no pointers or cannot be followed.
pub fn parameter_uses(flat: &ValidModule) -> Vec<Option<Uses>> {
    let Some(kernel) = flat.kernels.first() else { return Vec::new() };
    let function = &flat.functions[kernel.function];
    let derived = derivations(function);
    let mut next = 0;
    let uses = |param: &Param| {
        let at = next;
        next += if let ParamKind::Scalars { count, .. } = param.kind { count as usize } else { 1 };
        let pointer = function
            .params()
            .get(at)
            .filter(|_| matches!(param.kind, ParamKind::Pointer { .. } | ParamKind::Image))?;
        uses_of(function, &derived, *pointer)
    };
    kernel.params.iter().map(uses).collect()
}

/// For each value, those that are made from it and are wide enough to hold a part of an address.
fn derivations(function: &Function) -> Arena<Value, Vec<Value>> {
    let mut derived = Arena::filled(function.values.len(), Vec::new());
    for block in function.blocks.values() {
        for inst in block
            .insts
            .iter()
            .filter(|inst| matches!(inst.op, Op::Pure(_) | Op::Collective { .. } | Op::Warp(_)))
        {
            for &result in inst.results.iter().filter(|&&result| function.type_of(result) != Type::I1) {
                inst.args.iter().for_each(|&arg| derived[arg].push(result));
            }
        }
        for edge in block.end.edges() {
            edge.args
                .iter()
                .zip(&function.blocks[edge.to].params)
                .for_each(|(&arg, &param)| derived[arg].push(param));
        }
    }
    derived
}

fn uses_of(function: &Function, derived: &Arena<Value, Vec<Value>>, pointer: Value) -> Option<Uses> {
    let mut reached: Arena<Value, bool> = Arena::filled(function.values.len(), false);
    let mut work = vec![pointer];
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut reached[value], true) {
            work.extend(&derived[value]);
        }
    }
    let mut uses = Uses::default();
    for inst in function.blocks.values().flat_map(|block| &block.insts) {
        if matches!(inst.op, Op::Unsupported(_)) && inst.args.is_empty() {
            return None;
        }
        for (at, _) in inst.args.iter().enumerate().filter(|&(_, &arg)| reached[arg]) {
            // A place is a pointer and a token, so a copy's source is its third argument.
            let (reads, writes) = match (&inst.op, at) {
                (Op::Pure(_) | Op::Collective { .. } | Op::Warp(_), _) => (false, false),
                (Op::ObjectOf | Op::Bind { .. }, _) => (false, false),
                (Op::Load(_), 0) | (Op::Copy { .. }, 2) | (Op::Printf(_), _) => (true, false),
                (Op::Store(_) | Op::Fill(_) | Op::Copy { .. }, 0) => (false, true),
                (Op::Atomic(atomic), 0) => (atomic.op != AtomicOp::Store, atomic.op != AtomicOp::Load),
                _ => return None,
            };
            uses = Uses { reads: uses.reads || reads, writes: uses.writes || writes };
        }
    }
    Some(uses)
}
