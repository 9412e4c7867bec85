//! Unrolls loops of a few known turns: those whose counters index a private array, so that it can become
//! values, and those so short that counting is much of their cost.
//!
//! The turns are peeled off in front of the loop, which folding then finds unreachable. So the count decides
//! only whether it pays, never what the kernel computes. A loop that waits for other work-items is left alone.

use rustc_hash::FxHashMap;
use warptape_ir::cfg::{Dominators, Graph, LoopId, Loops};
use warptape_ir::*;

use super::duplicate::{add_copies, seal};
use crate::editor::{Editor, block_size, edge_taken, evaluate};
use crate::promote::MAX_SLOT_SIZE;
use crate::prune::reach;

/// The most instructions that unrolling adds to a kernel.
pub const MAX_GROWTH: usize = 100_000;
/// The most that one loop becomes, if it indexes a private array and if it does not.
const MAX_INDEXING_SIZE: usize = 20_000;
const MAX_PLAIN_SIZE: usize = 300;
const MAX_TURNS: usize = 256;

/// Unrolls at most one loop of each nest, the innermost that can be. If it returns true, the caller must
/// promote the slots that this leaves.
pub fn unroll(editor: &mut Editor, allowance: &mut usize) -> bool {
    super::loops::unify_latches(editor);
    let graph = Graph::new(&editor.function);
    let (dominators, loops) = editor.dominators_and_loops();
    let indices = static_indices(editor);
    let function = &editor.function;
    let mut blocked = Arena::filled(loops.all().len(), false);
    let mut regions = editor.per_block(None);
    let mut chosen = Vec::new();
    for (id, each) in loops.all().iter() {
        let blocks = loops.blocks(id).iter().map(|&block| &function.blocks[block]);
        let size: usize = if blocked[id] { usize::MAX } else { blocks.clone().map(block_size).sum() };
        let is_indexing = function.blocks[each.header].params.iter().any(|&param| indices[param]);
        let room = if is_indexing { MAX_INDEXING_SIZE } else { MAX_PLAIN_SIZE }.min(*allowance);
        let waits = |inst: &Inst| inst.op.waits();
        blocked[id] |= size > MAX_INDEXING_SIZE || blocks.flat_map(|block| &block.insts).any(waits);
        if !blocked[id]
            && let Some(turns) =
                count_turns(function, (&graph, &dominators, &loops), id, MAX_TURNS.min(room / size))
        {
            *allowance -= turns.max(1).saturating_mul(size).min(*allowance);
            loops.blocks(id).iter().for_each(|&block| regions[block] = Some(each.header));
            chosen.push((id, turns));
            blocked[id] = true;
        }
        if let Some(parent) = each.parent {
            blocked[parent] |= blocked[id];
        }
    }
    if chosen.is_empty() {
        return false;
    }
    seal(editor, &regions);
    // Last first, so that a loop's copies inherit its exits to the copies of the next.
    chosen.sort_by_key(|&(id, _)| std::cmp::Reverse(loops.all()[id].header));
    for (id, turns) in chosen {
        peel(editor, &graph, &loops, id, turns + 1);
    }
    editor.settle();
    true
}

/// Puts `count` copies of a loop in front of it.
fn peel(editor: &mut Editor, graph: &Graph, loops: &Loops, id: LoopId, count: usize) {
    let members = loops.blocks(id);
    let header = members[0];
    let places: FxHashMap<BlockId, u32> = members.iter().copied().zip(0..).collect();
    let mut next = header;
    for _ in 0..count {
        let first = editor.function.blocks.len() as u32;
        let mut copies: Vec<Block> =
            members.iter().map(|&block| editor.function.blocks[block].clone()).collect();
        for edge in copies.iter_mut().flat_map(|block| block.end.edges_mut()) {
            match places.get(&edge.to) {
                Some(0) => edge.to = next,
                Some(place) => edge.to = BlockId(first + place),
                None => {}
            }
        }
        next = add_copies(editor, copies);
    }
    for &from in graph.predecessors(header).iter().filter(|&&from| !loops.contains(id, from)) {
        for edge in editor.function.blocks[from].end.edges_mut().into_iter().filter(|edge| edge.to == header)
        {
            edge.to = next;
        }
    }
}

/// How often a loop can go back to its header, if constants alone show that it is at most `limit` times.
fn count_turns(
    function: &Function,
    (graph, dominators, loops): (&Graph, &Dominators, &Loops),
    id: LoopId,
    limit: usize,
) -> Option<usize> {
    let (header, latch) = (loops.all()[id].header, loops.all()[id].latches[0]);
    let params = &function.blocks[header].params;
    // What all the edges from `sources` agree on.
    let passed = |sources: &[BlockId], known: &FxHashMap<Value, u64>| -> FxHashMap<Value, u64> {
        let edges = sources.iter().flat_map(|&from| function.blocks[from].end.edges());
        let edges: Vec<_> = edges.filter(|edge| edge.to == header).collect();
        let agreed = params.iter().enumerate().filter_map(|(index, &param)| {
            let args = edges.iter().map(|edge| edge.args[index]);
            let mut all = args.map(|arg| function.constant(arg).or(known.get(&arg).copied()));
            let first = all.next()??;
            all.all(|other| other == Some(first)).then_some((param, first))
        });
        agreed.collect()
    };
    let outside: Vec<_> = graph.predecessors(header).iter().copied().filter(|&from| from != latch).collect();
    let mut known = passed(&outside, &FxHashMap::default());
    for turns in 0..=limit {
        if known.is_empty() {
            break;
        }
        for &at in loops.blocks(id).iter().filter(|&&at| dominators.dominates(at, latch)) {
            let block = &function.blocks[at];
            for inst in &block.insts {
                let bits = evaluate(function, inst, |value| known.get(&value).copied());
                known.extend(bits.map(|bits| (inst.results[0], bits)));
            }
            let taken =
                block.end.operands().first().and_then(|operand| edge_taken(&block.end, *known.get(operand)?));
            if taken.is_some_and(|edge| !loops.contains(id, edge.to)) {
                return Some(turns);
            }
        }
        known = passed(&[latch], &known);
    }
    None
}

/// The values that go into offsets within those slots whose offsets all come from constants alone.
fn static_indices(editor: &Editor) -> Arena<Value, bool> {
    let function = &editor.function;
    let mut sources = editor.incoming();
    let mut slots = editor.per_value(None);
    let mut offsets = Vec::new();
    let mut dynamic = function.params().to_vec();
    for inst in function.blocks.values().flat_map(|block| &block.insts) {
        match inst.op {
            Op::SlotAddr(slot) if function.slots[slot].size <= MAX_SLOT_SIZE => {
                slots[inst.results[0]] = Some(slot)
            }
            Op::Pure(op) => {
                sources[inst.results[0]] = inst.args.clone();
                if let (Pure::PtrAdd, Some(slot)) = (op, slots[inst.args[0]]) {
                    slots[inst.results[0]] = Some(slot);
                    offsets.push((slot, inst.args[1]));
                }
            }
            _ => dynamic.extend(&inst.results),
        }
    }
    let mut users = editor.per_value(Values::new());
    for (user, sources) in sources.iter() {
        sources.iter().for_each(|&source| users[source].push(user));
    }
    let dynamic = reach(dynamic, &users);
    let mut hopeless = Arena::filled(function.slots.len(), false);
    for &(slot, offset) in &offsets {
        hopeless[slot] |= dynamic[offset];
    }
    reach(offsets.iter().filter(|(slot, _)| !hopeless[*slot]).map(|&(_, offset)| offset).collect(), &sources)
}
