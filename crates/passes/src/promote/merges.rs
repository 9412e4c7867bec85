//! Finds the blocks where a part needs a parameter: the iterated dominance frontier of its writes.

use smallvec::SmallVec;
use warptape_ir::cfg::{Dominators, Graph};
use warptape_ir::*;

use super::parts::{PartId, Parts};
use super::survey::Addresses;

#[derive(Clone, Default)]
struct Life {
    writes: SmallVec<[BlockId; 2]>,
    is_read: bool,
    /// A block that writes the part before anything reads it, and dominates all its accesses. The part is
    /// dead elsewhere, which keeps the variables of inlined calls from merging all over their caller.
    home: Option<BlockId>,
}

pub fn place(
    function: &Function,
    graph: &Graph,
    dominators: &Dominators,
    addresses: &Addresses,
    parts: &Parts,
) -> Arena<BlockId, Vec<PartId>> {
    let mut lives = Arena::filled(parts.all.len(), Life::default());
    for &id in dominators.preorder() {
        for inst in &function.blocks[id].insts {
            let [read, written] = parts.spans(function, addresses, inst);
            let reads = read.iter().flat_map(|span| parts.within(span)).map(|part| (part, false));
            for (part, writes) in
                reads.chain(written.iter().flat_map(|span| parts.within(span)).map(|part| (part, true)))
            {
                let life: &mut Life = &mut lives[part];
                let is_first = life.writes.is_empty() && !life.is_read;
                life.home = if is_first && writes {
                    Some(id)
                } else {
                    life.home.filter(|&home| dominators.dominates(home, id))
                };
                life.is_read |= !writes;
                if writes && life.writes.last() != Some(&id) {
                    life.writes.push(id);
                }
            }
        }
    }

    let frontiers = frontiers(function, graph, dominators);
    let mut merges: Arena<BlockId, Vec<PartId>> = Arena::filled(function.blocks.len(), Vec::new());
    for (part, life) in lives.iter().filter(|(_, life)| life.is_read) {
        let mut work = life.writes.clone();
        while let Some(block) = work.pop() {
            for &join in &frontiers[block] {
                let alive = life.home.is_none_or(|home| home != join && dominators.dominates(home, join));
                if alive && merges[join].last() != Some(&part) {
                    merges[join].push(part);
                    work.push(join);
                }
            }
        }
    }
    merges
}

fn frontiers(
    function: &Function,
    graph: &Graph,
    dominators: &Dominators,
) -> Arena<BlockId, SmallVec<[BlockId; 2]>> {
    let mut frontiers = Arena::filled(function.blocks.len(), SmallVec::new());
    for join in function.blocks.ids() {
        for &from in graph.predecessors(join) {
            for block in std::iter::successors(Some(from), |&block| dominators.immediate(block)) {
                if Some(block) == dominators.immediate(join) || frontiers[block].last() == Some(&join) {
                    break;
                }
                frontiers[block].push(join);
            }
        }
    }
    frontiers
}
