//! Makes the load that seeds a compare-and-exchange loop atomic.
//!
//! `old = *p; while (atomic_cmpxchg(p, old, f(old)) != old) ...` is how float atomics are written where there
//! is no atomic load. The first read is a guess that the exchange checks, so it is no race.

use rustc_hash::{FxHashMap, FxHashSet};
use warptape_ir::{Atomic, AtomicOp, Function, Inst, Op, Order, Pure, ValidModule, Value, validate};

/// Takes a flattened kernel.
pub fn make_guesses_atomic(module: ValidModule) -> ValidModule {
    let id = module.kernels[0].function;
    let guesses = guesses(&module.functions[id]);
    if guesses.is_empty() {
        return module;
    }
    let mut changed = module.clone().into_inner();
    for inst in changed.functions[id].blocks.values_mut().flat_map(|block| &mut block.insts) {
        if let Some(&atomic) = inst.results.first().and_then(|result| guesses.get(result)) {
            inst.op = Op::Atomic(atomic);
        }
    }
    validate(changed).unwrap_or(module)
}

/// The results of the loads that are guesses, and the atomics to put in their place.
fn guesses(function: &Function) -> FxHashMap<Value, Atomic> {
    let insts = || function.blocks.values().flat_map(|block| &block.insts);
    let exchanges: Vec<_> = insts()
        .filter_map(|inst| match inst.op {
            Op::Atomic(atomic) if atomic.op == AtomicOp::CompareExchange && !inst.results.is_empty() => {
                Some((inst, atomic))
            }
            _ => None,
        })
        .collect();
    let mut found = FxHashMap::default();
    if exchanges.is_empty() {
        return found;
    }
    let defs: FxHashMap<Value, &Inst> =
        insts().filter(|inst| inst.results.len() == 1).map(|inst| (inst.results[0], inst)).collect();
    let mut passed = FxHashMap::<Value, Vec<Value>>::default();
    for edge in function.blocks.values().flat_map(|block| block.end.edges()) {
        function.blocks[edge.to]
            .params
            .iter()
            .zip(&edge.args)
            .for_each(|(&param, &arg)| passed.entry(param).or_default().push(arg));
    }
    for (exchange, atomic) in exchanges {
        let (mut work, mut seen) = (vec![exchange.args[2]], FxHashSet::default());
        while let Some(value) = work.pop() {
            if !seen.insert(value) {
                continue;
            }
            work.extend(passed.get(&value).into_iter().flatten());
            let Some(inst) = defs.get(&value) else { continue };
            match inst.op {
                Op::Pure(Pure::Bitcast) => work.push(inst.args[0]),
                // The second argument is the object's token.
                Op::Load(access) if inst.args[1] == exchange.args[1] && access.align == atomic.ty.bytes() => {
                    found.insert(
                        value,
                        Atomic {
                            op: AtomicOp::Load,
                            ty: function.type_of(value),
                            order: Order::Relaxed,
                            ..atomic
                        },
                    );
                }
                _ => {}
            }
        }
    }
    found
}
