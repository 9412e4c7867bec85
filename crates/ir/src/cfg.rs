//! Analyses of a function's control flow. They see only the blocks that the entry reaches, take any graph
//! whose edges lead to blocks that exist, and never recurse.
//!
//! A loop is a natural loop: it has one way in. A cycle with several ways in is no loop here, and one of
//! its edges goes backward in every order.

use smallvec::SmallVec;

use crate::{Arena, BlockId, Function, id};

const UNREACHED: u32 = u32::MAX;

/// The reachable blocks, and the edges between them.
pub struct Graph {
    order: Vec<BlockId>,
    position: Arena<BlockId, u32>,
    predecessors: Arena<BlockId, SmallVec<[BlockId; 2]>>,
}

impl Graph {
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let mut seen = Arena::filled(count, false);
        let mut order = Vec::with_capacity(count);
        let mut stack = vec![(Function::ENTRY, function.blocks[Function::ENTRY].end.edges())];
        seen[Function::ENTRY] = true;
        // The last edge is followed first, so that the reversed order has a branch's `then` side first.
        while let Some((block, edges)) = stack.last_mut() {
            match edges.pop() {
                Some(edge) if seen[edge.to] => {}
                Some(edge) => {
                    seen[edge.to] = true;
                    stack.push((edge.to, function.blocks[edge.to].end.edges()));
                }
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();

        let mut position = Arena::filled(count, UNREACHED);
        let mut predecessors = Arena::filled(count, SmallVec::new());
        for (index, &block) in order.iter().enumerate() {
            position[block] = index as u32;
            for edge in function.blocks[block].end.edges() {
                if predecessors[edge.to].last() != Some(&block) {
                    predecessors[edge.to].push(block);
                }
            }
        }
        Self { order, position, predecessors }
    }

    /// Each block comes after its dominators, and only edges that close a cycle go backward.
    pub fn reverse_post_order(&self) -> &[BlockId] {
        &self.order
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.position[block] != UNREACHED
    }

    /// Where a reachable block is in the reverse post-order.
    pub fn position(&self, block: BlockId) -> u32 {
        self.position[block]
    }

    /// The blocks with an edge to `block`, each once, in reverse post-order.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block]
    }
}

/// Which blocks lie on every path from the entry to another.
pub struct Dominators {
    parent: Arena<BlockId, Option<BlockId>>,
    preorder: Vec<BlockId>,
    span: Arena<BlockId, std::ops::Range<u32>>,
}

impl Dominators {
    pub fn new(graph: &Graph) -> Self {
        let parents = Self::parent_positions(graph);
        let mut sizes = vec![1; parents.len()];
        for at in (1..parents.len()).rev() {
            sizes[parents[at] as usize] += sizes[at];
        }
        let mut parent = Arena::filled(graph.position.len(), None);
        let mut span = Arena::filled(graph.position.len(), 0..0);
        let mut preorder = graph.order.clone();
        let mut next_child = vec![1; parents.len()];
        span[Function::ENTRY] = 0..sizes[0];
        for (at, &block) in graph.order.iter().enumerate().skip(1) {
            let above = parents[at] as usize;
            let start = next_child[above];
            next_child[above] += sizes[at];
            next_child[at] = start + 1;
            parent[block] = Some(graph.order[above]);
            span[block] = start..start + sizes[at];
            preorder[start as usize] = block;
        }
        Self { parent, preorder, span }
    }

    /// The iterative intersection method, on positions in the reverse post-order.
    fn parent_positions(graph: &Graph) -> Vec<u32> {
        let mut parents = vec![UNREACHED; graph.order.len()];
        parents[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (at, &block) in graph.order.iter().enumerate().skip(1) {
                let meet = |mut a: u32, mut b: u32| {
                    while a != b {
                        (a, b) = (a.min(b), parents[a.max(b) as usize]);
                    }
                    a
                };
                // Deepest first: a chain of early exits to one block is then climbed once, not once each.
                let sources = graph.predecessors[block].iter().rev().map(|&from| graph.position[from]);
                let known = sources.filter(|&from| parents[from as usize] != UNREACHED);
                let parent = known.reduce(meet).unwrap_or(0);
                changed |= std::mem::replace(&mut parents[at], parent) != parent;
            }
        }
        parents
    }

    /// The nearest other dominator; none for the entry and for unreachable blocks.
    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        self.parent[block]
    }

    /// A reachable block dominates itself. False if either is unreachable.
    pub fn dominates(&self, above: BlockId, block: BlockId) -> bool {
        !self.span[block].is_empty() && self.span[above].contains(&self.span[block].start)
    }

    /// The reachable blocks, each followed at once by all that it dominates. Siblings are in reverse
    /// post-order.
    pub fn preorder(&self) -> &[BlockId] {
        &self.preorder
    }

    /// The part of [`Self::preorder`] that `block` dominates.
    pub fn span(&self, block: BlockId) -> std::ops::Range<u32> {
        self.span[block].clone()
    }
}

id! {
    /// A loop of one function. Inner loops have lower ids than the loops around them.
    LoopId
}

pub struct Loop {
    pub header: BlockId,
    /// The blocks with an edge back to the header.
    pub latches: Vec<BlockId>,
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Its part of the layout.
    span: std::ops::Range<usize>,
}

/// The loops of a function, with their nesting.
pub struct Loops {
    loops: Arena<LoopId, Loop>,
    innermost: Arena<BlockId, Option<LoopId>>,
    layout: Vec<BlockId>,
    position: Arena<BlockId, usize>,
}

impl Loops {
    pub fn new(graph: &Graph, dominators: &Dominators) -> Self {
        let count = graph.position.len();
        let mut loops: Arena<LoopId, Loop> = Arena::default();
        let mut innermost = Arena::filled(count, None);
        // A union-find, from each block to the header of the outermost loop found around it so far.
        let mut merged: Arena<BlockId, BlockId> = graph.position.ids().collect();
        for &header in graph.order.iter().rev() {
            let sources = graph.predecessors(header).iter().copied();
            let latches: Vec<_> = sources.filter(|&from| dominators.dominates(header, from)).collect();
            if latches.is_empty() {
                continue;
            }
            let mut work = latches.clone();
            let id = loops.push(Loop { header, latches, parent: None, depth: 1, span: 0..0 });
            innermost[header] = Some(id);
            while let Some(mut block) = work.pop() {
                while merged[block] != block {
                    merged[block] = merged[merged[block]];
                    block = merged[block];
                }
                if block != header {
                    merged[block] = header;
                    match innermost[block] {
                        Some(inner) => loops[inner].parent = Some(id),
                        None => innermost[block] = Some(id),
                    }
                    work.extend(graph.predecessors(block));
                }
            }
        }
        let mut this = Self {
            loops,
            innermost,
            layout: graph.order.clone(),
            position: Arena::filled(count, usize::MAX),
        };
        this.lay_out(graph);
        this
    }

    /// Keeps the reverse post-order, but a header claims room for its whole loop.
    fn lay_out(&mut self, graph: &Graph) {
        let mut sizes = Arena::filled(self.loops.len(), 0);
        for &id in self.innermost.values().flatten() {
            sizes[id] += 1;
        }
        for (id, inner) in self.loops.iter() {
            if let Some(parent) = inner.parent {
                sizes[parent] += sizes[id];
            }
        }
        let mut outside = 0;
        let mut claim = |loops: &mut Arena<LoopId, Loop>, within: Option<LoopId>, size: usize| {
            let next = within.map_or(&mut outside, |id| &mut loops[id].span.end);
            *next += size;
            *next - size
        };
        for &block in &graph.order {
            if let Some(id) = self.headed_by(block) {
                let parent = self.loops[id].parent;
                let start = claim(&mut self.loops, parent, sizes[id]);
                self.loops[id].span = start..start;
                self.loops[id].depth = parent.map_or(1, |parent| self.loops[parent].depth + 1);
            }
            let at = claim(&mut self.loops, self.innermost[block], 1);
            self.layout[at] = block;
            self.position[block] = at;
        }
    }

    pub fn all(&self) -> &Arena<LoopId, Loop> {
        &self.loops
    }

    pub fn innermost(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block]
    }

    pub fn headed_by(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block].filter(|&id| self.loops[id].header == block)
    }

    /// The number of loops around `block`.
    pub fn depth(&self, block: BlockId) -> u32 {
        self.innermost[block].map_or(0, |id| self.loops[id].depth)
    }

    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        self.position.get(block).is_some_and(|at| self.loops[id].span.contains(at))
    }

    /// The blocks of a loop and of those within it, in the order of the layout.
    pub fn blocks(&self, id: LoopId) -> &[BlockId] {
        &self.layout[self.loops[id].span.clone()]
    }

    /// See [`layout`].
    pub fn layout(&self) -> &[BlockId] {
        &self.layout
    }
}

/// The reachable blocks, the entry first, in an order in which only edges that close a cycle go backward.
/// Each loop's blocks are contiguous with the header first, so its exits come after all of it.
pub fn layout(function: &Function) -> Vec<BlockId> {
    let graph = Graph::new(function);
    Loops::new(&graph, &Dominators::new(&graph)).layout
}
