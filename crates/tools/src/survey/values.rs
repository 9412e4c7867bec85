//! The operands and results of the user's instructions: PTX's registers, or the values that cross the bounds of one
//! of LLVM's.

use rustc_hash::{FxHashMap, FxHashSet};
use warptape_ir::{
    self as ir, BlockId, Function, Inst, Op, Pure, SourceVarId, Terminator, ValidModule, Value,
};

use super::{Held, Run, Surveyor};
use crate::{Language, Type};

impl Surveyor<'_> {
    pub(super) fn operands(&self, runs: &[Run], steps: &[&Inst], inside: &FxHashSet<Value>) -> Vec<Held> {
        let is_outer = |held: &Held| !inside.contains(&held.0) && !self.tokens.contains(&held.0);
        if self.language == Language::Cuda {
            let read = |step: &&Inst| match step.op {
                Op::Hook(var) => Some((step.args[0], Some(SourceVarId(var)))),
                _ => None,
            };
            return steps.iter().filter_map(read).filter(is_outer).collect();
        }
        let work: Vec<_> = steps.iter().filter(|step| self.is_users(step)).collect();
        let ends = runs.iter().filter_map(|run| self.terminator(run)).flat_map(Terminator::operands);
        let read = work.iter().flat_map(|step| &step.args).chain(ends).map(|&value| (value, None));
        let mut operands: Vec<Held> = read.filter(is_outer).collect();
        // Where it became different steps, constants and repeats are those of the expansion.
        if work.iter().any(|step| step.op != work[0].op) {
            let mut seen = FxHashSet::default();
            operands.retain(|&(value, _)| self.function.constant(value).is_none() && seen.insert(value));
        }
        if &*self.module.debug.sites[runs[0].site].opcode == "getelementptr" {
            operands.sort_by_key(|held| self.function.type_of(held.0) != ir::Type::Ptr);
        }
        operands
    }

    fn is_users(&self, step: &Inst) -> bool {
        let is_token = step.results.first().is_some_and(|result| self.tokens.contains(result));
        !is_token && !matches!(step.op, Op::Bind { .. } | Op::Declare(_))
    }

    pub(super) fn results(
        &self,
        runs: &[Run],
        steps: &[&Inst],
        inside: &[Value],
        join: Option<BlockId>,
    ) -> Vec<Held> {
        let ends = || runs.iter().filter_map(|run| self.terminator(run));
        let mut results: Vec<Held> = if self.language == Language::Cuda {
            let is_register = |held: &Held| held.1.is_some_and(|var| is_register(&self.module.debug, var));
            steps.iter().filter_map(|step| self.binding(step)).filter(is_register).collect()
        } else {
            let mut own_uses = FxHashMap::<Value, u32>::default();
            let passed = ends().flat_map(Terminator::edges).flat_map(|edge| &edge.args);
            let read = steps.iter().flat_map(|step| &step.args).chain(ends().flat_map(Terminator::operands));
            read.chain(passed).for_each(|&value| *own_uses.entry(value).or_default() += 1);
            // A pointer is also read to find its object.
            let found =
                |value| steps.iter().filter(|step| step.op == Op::ObjectOf && step.args[0] == value).count();
            let leaves = |&value: &Value| {
                own_uses.get(&value).is_none_or(|&own| own < self.uses[value] || own as usize == found(value))
            };
            inside
                .iter()
                .copied()
                .filter(leaves)
                .filter(|value| !self.tokens.contains(value))
                .map(|value| (value, None))
                .collect()
        };
        let Some(join) = join else { return results };
        // What its own blocks give can be seen only as a parameter of the join.
        let inner = &runs[1..runs.len() - 1];
        let is_inner = |value: &Value| {
            let defines = |run: &Run| self.steps(run).iter().any(|step| step.results.contains(value));
            inner.iter().any(|run| defines(run) || self.function.blocks[run.block].params.contains(value))
        };
        let edges = inner.iter().filter_map(|run| self.terminator(run)).flat_map(Terminator::edges);
        let params = &self.function.blocks[join].params;
        let joined: FxHashMap<_, _> =
            edges.filter(|edge| edge.to == join).flat_map(|edge| edge.args.iter().zip(params)).collect();
        results.retain_mut(|(value, _)| {
            *value = joined.get(value).map_or(*value, |param| **param);
            !is_inner(value)
        });
        results
    }
}

/// The source's own variables, which `-G` describes too, have types.
fn is_register(debug: &ir::DebugInfo, var: SourceVarId) -> bool {
    debug.vars[var].ty.is_none()
}

/// Flattening leaves no trace of a register being read, so each read gets a hook that names its variable. Weaving
/// takes them out again.
pub fn mark_registers(module: &ValidModule) -> Option<ValidModule> {
    let mut module = module.clone().into_inner();
    for Function { blocks, slots, .. } in module.functions.values_mut() {
        let address = |inst: &Inst| match inst.op {
            Op::SlotAddr(slot) => {
                Some((inst.results[0], slots[slot].source.filter(|&var| is_register(&module.debug, var))?))
            }
            _ => None,
        };
        let registers: FxHashMap<_, _> =
            blocks.values().flat_map(|block| &block.insts).filter_map(address).collect();
        for block in blocks.values_mut() {
            let with_mark = |inst: Inst| {
                let var = inst
                    .args
                    .first()
                    .filter(|_| matches!(inst.op, Op::Load(_)))
                    .and_then(|at| registers.get(at));
                let mark = var.map(|var| Inst {
                    op: Op::Hook(var.0),
                    args: inst.results.clone(),
                    results: Default::default(),
                    site: inst.site,
                });
                [Some(inst), mark]
            };
            block.insts =
                std::mem::take(&mut block.insts).into_iter().flat_map(with_mark).flatten().collect();
        }
    }
    ir::validate(module).ok()
}

/// The registers that hold truth values, which are kept as bytes.
pub fn predicates(function: &Function) -> FxHashSet<SourceVarId> {
    let steps = || function.blocks.values().flat_map(|block| &block.insts);
    let widens = |step: &&Inst| {
        step.op == Op::Pure(Pure::ZeroExtend) && function.type_of(step.args[0]) == ir::Type::I1
    };
    let bytes = steps().filter(widens).map(|step| step.results[0]);
    let truths: FxHashSet<_> = bytes.filter(|&value| function.type_of(value) == ir::Type::I8).collect();
    let bound = |step: &Inst| match step.op {
        Op::Bind { var, .. } if truths.contains(&step.args[0]) => Some(var),
        _ => None,
    };
    steps().filter_map(bound).collect()
}

/// The values that only name the objects of accesses.
pub fn tokens(function: &Function) -> FxHashSet<Value> {
    let (mut work, mut sources) = (Vec::new(), FxHashMap::<Value, Vec<Value>>::default());
    for block in function.blocks.values() {
        for inst in &block.insts {
            work.extend((0..inst.op.places()).map(|place| inst.args[2 * place + 1]));
            if inst.op == Op::Pure(Pure::Select) {
                sources.insert(inst.results[0], inst.args[1..].to_vec());
            }
        }
        for edge in block.end.edges() {
            let passed = function.blocks[edge.to].params.iter().zip(&edge.args);
            passed.for_each(|(&param, &arg)| sources.entry(param).or_default().push(arg));
        }
    }
    let mut tokens = FxHashSet::default();
    while let Some(value) = work.pop() {
        if tokens.insert(value) {
            work.extend(sources.remove(&value).unwrap_or_default());
        }
    }
    tokens
}

pub fn type_of(ty: ir::Type) -> Type {
    match ty {
        ir::Type::I1 => Type::I1,
        ir::Type::I8 => Type::I8,
        ir::Type::I16 => Type::I16,
        ir::Type::I32 => Type::I32,
        ir::Type::I64 => Type::I64,
        ir::Type::F16 => Type::F16,
        ir::Type::F32 => Type::F32,
        ir::Type::F64 => Type::F64,
        ir::Type::Ptr => Type::Pointer,
    }
}
