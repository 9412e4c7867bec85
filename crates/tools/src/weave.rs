//! Puts the hooks and counters that tools have asked for into a flattened kernel, and compiles it.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptape_engine::{Isa, Program};
use warptape_ir::{
    BlockId, Builder, Function, Inst, IntCmp, Op, Pure, SiteId, Terminator, Type, ValidModule, Value,
    validate,
};
use warptape_passes::optimize;

use crate::Instruction;
use crate::counts::Counts;
use crate::survey::{Anchor, Point, Survey};
use crate::tool::Callbacks;

/// The ids of hooks. Instruction `n` has `FIRST_HOOK + 2 * n` before it, and the next one after it.
pub const THREAD_BEGIN: u32 = 0;
pub const THREAD_END: u32 = 1;
pub const FIRST_HOOK: u32 = 2;

/// Where an instruction's hook has each value: after the guard come the operands, an address and a length for each
/// access, and the results.
pub const GUARD: usize = 0;
pub const FIRST_OPERAND: usize = 1;

pub fn first_place(instruction: &Instruction) -> usize {
    FIRST_OPERAND + instruction.operands.len()
}

pub fn first_result(instruction: &Instruction) -> usize {
    first_place(instruction) + 2 * instruction.accesses.len()
}

pub struct Woven {
    pub program: Arc<Program>,
    /// For each of the engine's counters, those of [`Counts`] that it stands for.
    pub counters: Vec<Vec<usize>>,
    /// With nothing counted yet.
    pub counts: Counts,
}

/// The error completes "cannot emulate ...".
pub fn weave(survey: &Survey, wishes: &Callbacks) -> Result<Woven, String> {
    let mut module = survey.flat.clone().into_inner();
    let function = &mut module.functions[module.kernels[0].function];
    let site = function.blocks[Function::ENTRY].end_site;
    let mut weaver =
        Weaver { builder: Builder::new(function, site), added: FxHashMap::default(), counters: 0 };
    let mut counts = Counts::default();
    if wishes.follows_threads() {
        weaver.at(Point { block: Function::ENTRY, at: 0 }, site, |b| {
            _ = b.emit(Op::Hook(THREAD_BEGIN), &[], &[])
        });
    }
    let mut stretches = FxHashMap::default();
    // Parts lie within their instruction, so all that comes after instructions is woven before any comes before one.
    let all = || survey.kernel.all.iter().zip(&survey.anchors);
    for (instruction, anchor) in all().rev() {
        if !wishes.at_hook[2 * instruction.id + 1].is_empty() && anchor.before != anchor.after {
            weaver.hook(instruction, anchor, true);
        }
    }
    for (instruction, anchor) in all() {
        if wishes.counts_instructions {
            let run = *stretches.entry(anchor.stretch).or_insert_with(|| {
                weaver.count(anchor.stretch, anchor.site, |builder| builder.constant(Type::I1, 1))
            });
            let guard = |builder: &mut Builder| Early::new(builder, anchor).guard;
            let enabled = anchor.guard.map_or(run, |_| weaver.count(anchor.before, anchor.site, guard));
            counts.instructions.push([run, enabled]);
        }
        if !wishes.at_hook[2 * instruction.id].is_empty() {
            weaver.hook(instruction, anchor, false);
        }
        if !wishes.at_hook[2 * instruction.id + 1].is_empty() && anchor.before == anchor.after {
            weaver.hook(instruction, anchor, true);
        }
    }
    for (block, targets) in survey.exits.iter().filter(|_| wishes.counts_branches) {
        counts.ways.push(targets.iter().map(|&target| weaver.count_way(*block, target)).collect());
    }
    counts.values = vec![Default::default(); weaver.counters];
    weaver.finish(!wishes.at_thread[1].is_empty());

    let checked = |module| {
        validate(module)
            .map_err(|fault| format!("the kernel with tools, through a fault in warptape: {fault}"))
    };
    let mut module = optimize(checked(module)?).map_err(|refusal| refusal.what)?.into_inner();
    let counters = share_counters(&mut module.functions[module.kernels[0].function]);
    let module: ValidModule = checked(module)?;
    let program = Program::compile(module, Isa::widest()).map_err(|gap| gap.what)?.packing_hooks();
    Ok(Woven { program: Arc::new(program), counters, counts })
}

struct Weaver<'f> {
    builder: Builder<'f>,
    added: FxHashMap<Point, Vec<Inst>>,
    counters: usize,
}

impl Weaver<'_> {
    /// What `emit` appends goes to `point`, after all that is there already.
    fn at(&mut self, point: Point, site: SiteId, emit: impl FnOnce(&mut Builder)) {
        (self.builder.block, self.builder.site) = (point.block, site);
        let length = self.builder.function.blocks[point.block].insts.len();
        emit(&mut self.builder);
        let new = self.builder.function.blocks[point.block].insts.drain(length..);
        self.added.entry(point).or_default().extend(new);
    }

    fn count(&mut self, point: Point, site: SiteId, condition: impl FnOnce(&mut Builder) -> Value) -> usize {
        let counter = self.counters;
        self.counters += 1;
        self.at(point, site, |builder| {
            let condition = condition(builder);
            builder.emit(Op::Count(counter as u32), &[condition], &[]);
        });
        counter
    }

    /// Counts in front of the branch, since lanes that leave a loop at different times go on together.
    fn count_way(&mut self, from: BlockId, to: BlockId) -> usize {
        let block = &self.builder.function.blocks[from];
        let (point, site, end) =
            (Point { block: from, at: block.insts.len() }, block.end_site, block.end.clone());
        self.count(point, site, |builder| match end {
            Terminator::Branch { condition, then, otherwise } if then.to != otherwise.to => {
                is(builder, condition, then.to == to)
            }
            Terminator::Switch { value, cases, default } => {
                let mut any = builder.constant(Type::I1, 0);
                for (key, _) in cases.iter().filter(|case| (case.1.to == to) != (default.to == to)) {
                    let key = builder.constant(builder.type_of(value), *key);
                    let equal = builder.pure(Pure::Cmp(IntCmp::Eq), &[value, key]);
                    any = builder.pure(Pure::Or, &[any, equal]);
                }
                is(builder, any, default.to != to)
            }
            _ => builder.constant(Type::I1, 1),
        })
    }

    fn hook(&mut self, instruction: &Instruction, anchor: &Anchor, is_after: bool) {
        self.at(if is_after { anchor.after } else { anchor.before }, anchor.site, |builder| {
            let early = Early::new(builder, anchor);
            let mut args = vec![early.guard];
            args.extend(&anchor.operands);
            for (&(address, length), access) in anchor.places.iter().zip(&instruction.accesses) {
                let fixed = builder.constant(Type::I64, access.bytes.unwrap_or(0));
                args.extend([early.copy_of(address), length.map_or(fixed, |length| early.copy_of(length))]);
            }
            args.extend(anchor.results.iter().filter(|_| is_after));
            builder.emit(Op::Hook(FIRST_HOOK + 2 * instruction.id as u32 + u32::from(is_after)), &args, &[]);
        });
    }

    fn finish(mut self, marks_ends: bool) {
        for id in self.builder.function.blocks.ids() {
            let block = &self.builder.function.blocks[id];
            let (end, site) = (Point { block: id, at: block.insts.len() }, block.end_site);
            if marks_ends && block.end.edges().is_empty() {
                self.at(end, site, |builder| _ = builder.emit(Op::Hook(THREAD_END), &[], &[]));
            }
            let insts = &mut self.builder.function.blocks[id].insts;
            for (at, inst) in std::mem::take(insts).into_iter().map(Some).chain([None]).enumerate() {
                insts.extend(self.added.remove(&Point { block: id, at }).unwrap_or_default());
                // The survey's marks have done their work.
                insts.extend(inst.filter(|inst| !matches!(inst.op, Op::Hook(_))));
            }
        }
    }
}

/// An instruction's guard and addresses, worked out apart from it. Optimising removes what is spare.
struct Early {
    copies: FxHashMap<Value, Value>,
    guard: Value,
}

impl Early {
    fn new(builder: &mut Builder, anchor: &Anchor) -> Self {
        let mut early = Self { copies: FxHashMap::default(), guard: builder.constant(Type::I1, 1) };
        for step in anchor.prelude.iter().filter(|_| anchor.guard.is_some() || !anchor.places.is_empty()) {
            let args: Vec<_> = step.args.iter().map(|&arg| early.copy_of(arg)).collect();
            let copy = builder.value(step.op.clone(), &args, builder.type_of(step.results[0]));
            early.copies.insert(step.results[0], copy);
        }
        if let Some((condition, wanted)) = anchor.guard {
            early.guard = is(builder, early.copy_of(condition), wanted);
        }
        early
    }

    fn copy_of(&self, value: Value) -> Value {
        self.copies.get(&value).copied().unwrap_or(value)
    }
}

fn is(builder: &mut Builder, condition: Value, wanted: bool) -> Value {
    let flip = builder.constant(Type::I1, (!wanted).into());
    builder.pure(Pure::Xor, &[condition, flip])
}

/// Where optimising has joined blocks or unrolled a loop, one step counts for all that have the same lanes.
fn share_counters(function: &mut Function) -> Vec<Vec<usize>> {
    let mut counters: Vec<Vec<usize>> = Vec::new();
    for block in function.blocks.values_mut() {
        let mut by_condition = FxHashMap::default();
        block.insts.retain_mut(|inst| {
            if inst.op.waits() || matches!(inst.op, Op::Unsupported(_)) {
                by_condition.clear();
            }
            let Op::Count(counter) = &mut inst.op else { return true };
            let shared = *by_condition.entry(inst.args[0]).or_insert(counters.len());
            let is_first = shared == counters.len();
            counters.extend(is_first.then(Vec::new));
            counters[shared].push(std::mem::replace(counter, shared as u32) as usize);
            is_first
        });
    }
    counters
}
