//! Finds the blocks where a part needs a parameter: those in the iterated dominance frontier of its writes
//! from which a read can be reached.

use smallvec::SmallVec;
use warptape_ir::cfg::{Dominators, Graph};
use warptape_ir::*;

use super::parts::{PartId, Parts};
use super::survey::Addresses;
use crate::Refusal;

/// The most values that promotion may pass along edges. Variables times branches can grow with the square
/// of a kernel's length.
const MAX_PASSED: usize = 16_000_000;

/// Blocks are listed once each, in the preorder of the dominator tree.
#[derive(Clone, Default)]
struct Life {
    writes: SmallVec<[BlockId; 2]>,
    /// The blocks that read the part before they write it.
    reads: SmallVec<[BlockId; 2]>,
    /// A block that writes the part before anything reads it, and dominates all its accesses. The part is
    /// dead elsewhere, which saves searching all of a caller for the variables of an inlined call.
    home: Option<BlockId>,
}

impl Life {
    fn note(&mut self, block: BlockId, writes: bool, dominators: &Dominators) {
        if self.writes.last() == Some(&block) {
            return;
        }
        let is_first = self.writes.is_empty() && self.reads.is_empty();
        self.home = self
            .home
            .filter(|&home| dominators.dominates(home, block))
            .or((is_first && writes).then_some(block));
        if writes {
            self.writes.push(block);
        } else if self.reads.last() != Some(&block) {
            self.reads.push(block);
        }
    }
}

pub fn place(
    function: &Function,
    graph: &Graph,
    dominators: &Dominators,
    addresses: &Addresses,
    parts: &Parts,
) -> Result<Arena<BlockId, Vec<PartId>>, Refusal> {
    let mut lives = Arena::<PartId, _>::filled(parts.all.len(), Life::default());
    for &id in dominators.preorder() {
        for inst in &function.blocks[id].insts {
            for (span, writes) in parts.spans(function, addresses, inst).iter().zip([false, true]) {
                for part in span.iter().flat_map(|span| parts.within(span)) {
                    lives[part].note(id, writes, dominators);
                }
            }
        }
    }

    let frontiers = frontiers(function, graph, dominators);
    let mut merges: Arena<BlockId, Vec<PartId>> = Arena::filled(function.blocks.len(), Vec::new());
    // Each holds the last part for which it was true of a block, and so never has to be cleared.
    let [mut writes, mut joins] = [(); 2].map(|()| Arena::filled(function.blocks.len(), None));
    let mut passed = 0;
    for (part, life) in lives.iter().filter(|(_, life)| !life.reads.is_empty()) {
        life.writes.iter().for_each(|&block| writes[block] = Some(part));
        let mut sources = life.writes.to_vec();
        let mut next = 0;
        while let Some(&block) = sources.get(next) {
            for &join in &frontiers[block] {
                let alive = life.home.is_none_or(|home| home != join && dominators.dominates(home, join));
                if alive && joins[join].replace(part) != Some(part) && writes[join] != Some(part) {
                    sources.push(join);
                }
            }
            next += 1;
        }

        let nearest = Nearest::new(sources, dominators);
        let unwritten = |block: &BlockId| writes[*block] != Some(part);
        // The blocks that need the value that the part has at their start.
        let mut needy = life.reads.to_vec();
        while let Some(block) = needy.pop() {
            let above = || nearest.at_or_above(dominators.immediate(block)?, dominators).filter(unwritten);
            let source = if joins[block] == Some(part) { Some(block) } else { above() };
            if let Some(join) = source.filter(|&join| merges[join].last() != Some(&part)) {
                merges[join].push(part);
                needy.extend(graph.predecessors(join).iter().copied().filter(unwritten));
                passed += graph.predecessors(join).len();
            }
        }
        if passed > MAX_PASSED {
            let what =
                format!("`{}`: its branches carry more than {MAX_PASSED} values of variables", function.name);
            return Err(Refusal { what, site: None });
        }
    }
    Ok(merges)
}

/// Finds a block's nearest dominator among some blocks. Each entry holds from its place in the preorder on.
struct Nearest(Vec<(u32, Option<BlockId>)>);

impl Nearest {
    fn new(mut blocks: Vec<BlockId>, dominators: &Dominators) -> Self {
        blocks.sort_by_key(|&block| dominators.span(block).start);
        let mut entries = vec![(0, None)];
        let mut path: Vec<BlockId> = Vec::new();
        for block in blocks.into_iter().map(Some).chain([None]) {
            let start = block.map_or(u32::MAX, |block| dominators.span(block).start);
            while let Some(left) = path.pop_if(|above| dominators.span(*above).end <= start) {
                entries.push((dominators.span(left).end, path.last().copied()));
            }
            entries.push((start, block));
            path.extend(block);
        }
        Self(entries)
    }

    fn at_or_above(&self, block: BlockId, dominators: &Dominators) -> Option<BlockId> {
        self.0[self.0.partition_point(|&(from, _)| from <= dominators.span(block).start) - 1].1
    }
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
