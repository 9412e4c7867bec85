//! Finds the readings of the clock that decide nothing.
//!
//! libcu++ reads the clock in every wait, only to choose how long to sleep. Such a loop is stuck although time passes.

use rustc_hash::FxHashSet;
use warptape_ir::{Arena, Edge, Function, Inst, Op, Terminator, Value};

/// The most blocks that are looked at for one branch.
const MAX_BLOCKS: u32 = 64;

/// The results of those readings.
pub fn idle(function: &Function) -> FxHashSet<Value> {
    let insts = function.blocks.values().flat_map(|block| &block.insts);
    let mut idle: FxHashSet<_> =
        insts.filter(|inst| inst.op == Op::Clock).map(|inst| inst.results[0]).collect();
    if idle.is_empty() {
        return idle;
    }
    let mut sources = Arena::<Value, Vec<Value>>::filled(function.values.len(), Vec::new());
    let mut deciding = Vec::new();
    for block in function.blocks.values() {
        for inst in &block.insts {
            match is_harmless(inst) {
                true => inst.results.iter().for_each(|&result| sources[result].extend(&inst.args)),
                false => deciding.extend(&inst.args),
            }
        }
        for edge in block.end.edges() {
            let params = function.blocks[edge.to].params.iter();
            params.zip(&edge.args).for_each(|(&param, &arg)| sources[param].push(arg));
        }
        if common_goal(function, &block.end, &mut { MAX_BLOCKS }).is_none() {
            deciding.extend(block.end.operands());
        }
    }
    while let Some(value) = deciding.pop() {
        idle.remove(&value);
        deciding.append(&mut sources[value]);
    }
    idle
}

/// Whether the kernel can tell that it has run only from its results.
fn is_harmless(inst: &Inst) -> bool {
    matches!(inst.op, Op::Pure(_) | Op::Bind { .. } | Op::Report(_) | Op::Count(_) | Op::Hook(_))
}

/// The one edge that all ways on from `end` come to, having done nothing.
fn common_goal<'f>(function: &'f Function, end: &'f Terminator, blocks: &mut u32) -> Option<&'f Edge> {
    let mut goals = end.edges().into_iter().map(|edge| {
        let block = &function.blocks[edge.to];
        *blocks = blocks.checked_sub(1)?;
        let is_empty = block.params.is_empty() && block.insts.iter().all(is_harmless);
        Some(is_empty.then(|| common_goal(function, &block.end, blocks)).flatten().unwrap_or(edge))
    });
    let first = goals.next()??;
    goals.all(|goal| goal.is_some_and(|goal| goal.to == first.to && goal.args == first.args)).then_some(first)
}
