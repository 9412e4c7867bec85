//! Finds the user's instructions in a flattened kernel, and the points at which each begins and ends.
//!
//! An instruction is the first *run* of steps that share a site. It may go on through blocks of its own, for a
//! predicate or a built-in's loop, up to the block where all its ways join again.

mod accesses;
mod operations;
mod values;

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use warptape_ir::cfg::{self, Graph};
use warptape_ir::{
    self as ir, Arena, BlockId, Dialect, FileId, Function, Inst, Module, Op, SiteId, SourceVarId, Terminator,
    ValidModule, Value, ValueKind,
};
use warptape_passes::flatten;

use self::accesses::{accesses, places};
use self::values::{mark_registers, predicates, tokens, type_of};
use crate::{Block, Instruction, Kernel, Language, Location, Operand, Source, Type};

/// Just before a step of a block, or before the block's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Point {
    pub block: BlockId,
    pub at: usize,
}

/// What ties an instruction to the flattened kernel.
pub struct Anchor {
    pub site: SiteId,
    pub before: Point,
    pub after: Point,
    /// The start of the stretch that it is in: the same lanes run all of that together.
    pub stretch: Point,
    /// Its steps that can be repeated at `before`, to have the addresses and the guard there.
    pub prelude: Vec<Inst>,
    /// A truth value, and what it is in the lanes that are enabled.
    pub guard: Option<(Value, bool)>,
    pub operands: Vec<Value>,
    /// The address of each access, and its length unless that is fixed.
    pub places: Vec<(Value, Option<Value>)>,
    pub results: Vec<Value>,
}

pub struct Survey {
    pub flat: ValidModule,
    pub kernel: Arc<Kernel>,
    /// By the instruction's id.
    pub anchors: Vec<Anchor>,
    /// For each of the user's blocks, the block whose end leaves it, and where that goes for each of its ways.
    pub exits: Vec<(BlockId, Vec<BlockId>)>,
}

/// Nothing, if the kernel cannot be flattened. Running it then says why.
pub fn survey(module: &ValidModule, name: &str) -> Option<Survey> {
    let marked = (module.dialect == Dialect::Cuda).then(|| mark_registers(module)).flatten();
    let flat = flatten(marked.as_ref().unwrap_or(module), name).ok()?;
    let mut surveyor = Surveyor::new(&flat);
    let (blocks, exits) = surveyor.blocks();
    let Surveyor { mut found, parts, language, .. } = surveyor;
    let first_part = found.len();
    found.extend(parts);
    found.iter_mut().enumerate().for_each(|(id, (instruction, _))| instruction.id = id);
    let (all, anchors) = found.into_iter().unzip();

    let mut hasher = DefaultHasher::new();
    (name, flat.to_string()).hash(&mut hasher);
    flat.debug.files.values().for_each(|file| (&file.name, &file.text).hash(&mut hasher));
    let kernel = Kernel { name: name.to_owned(), id: hasher.finish(), language, blocks, all, first_part };
    Some(Survey { flat, kernel: Arc::new(kernel), anchors, exits })
}

/// Steps of one block that share a site. One that reaches past the last step includes the block's end.
#[derive(Clone)]
struct Run {
    block: BlockId,
    steps: Range<usize>,
    site: SiteId,
}

/// A value, and the register that holds it.
type Held = (Value, Option<SourceVarId>);

struct Surveyor<'m> {
    module: &'m Module,
    function: &'m Function,
    language: Language,
    graph: Graph,
    layout: Vec<BlockId>,
    ranks: Arena<BlockId, usize>,
    sources: Arena<FileId, Arc<Source>>,
    tokens: FxHashSet<Value>,
    predicates: FxHashSet<SourceVarId>,
    uses: Arena<Value, u32>,
    sites_seen: FxHashSet<SiteId>,
    /// The user's block that each block is part of.
    owners: Arena<BlockId, Option<usize>>,
    found: Vec<(Instruction, Anchor)>,
    parts: Vec<(Instruction, Anchor)>,
}

impl<'m> Surveyor<'m> {
    fn new(module: &'m Module) -> Self {
        let function = &module.functions[module.kernels[0].function];
        let layout = cfg::layout(function);
        let mut ranks = Arena::filled(function.blocks.len(), usize::MAX);
        layout.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
        let mut uses = Arena::filled(function.values.len(), 0);
        for block in function.blocks.values() {
            let passed = block.end.edges().into_iter().flat_map(|edge| &edge.args);
            let read = block.insts.iter().flat_map(|inst| &inst.args).chain(block.end.operands());
            read.chain(passed).for_each(|&value| uses[value] += 1);
        }
        let source =
            |file: &ir::SourceFile| Arc::new(Source { name: file.name.clone(), text: file.text.clone() });
        Self {
            module,
            function,
            language: if module.dialect == Dialect::Cuda { Language::Cuda } else { Language::OpenCl },
            graph: Graph::new(function),
            layout,
            ranks,
            sources: module.debug.files.values().map(source).collect(),
            tokens: tokens(function),
            predicates: predicates(function),
            uses,
            sites_seen: FxHashSet::default(),
            owners: Arena::filled(function.blocks.len(), None),
            found: Vec::new(),
            parts: Vec::new(),
        }
    }

    fn blocks(&mut self) -> (Vec<Block>, Vec<(BlockId, Vec<BlockId>)>) {
        let (mut blocks, mut lasts) = (Vec::new(), Vec::new());
        for head in self.layout.clone() {
            if self.owners[head].is_some() {
                continue;
            }
            let (id, first) = (blocks.len(), self.found.len());
            let (mut lines, mut last) = (Vec::new(), head);
            while let Some(join) = self.visit(last, (id, first), &mut lines) {
                last = join;
            }
            if self.found.len() > first {
                self.owners[head] = Some(id);
                blocks.push(Block {
                    id,
                    instructions: first..self.found.len(),
                    successors: Vec::new(),
                    lines,
                });
                lasts.push(last);
            }
        }
        let mut exits = Vec::new();
        for (block, last) in blocks.iter_mut().zip(lasts) {
            let (mut seen, edges) = (FxHashSet::default(), self.function.blocks[last].end.edges());
            let targets = edges.iter().map(|edge| edge.to).filter(|&to| seen.insert(to));
            let (onward, ending): (Vec<_>, Vec<_>) =
                targets.map(|to| (to, self.next_owner(to))).partition(|way| way.1.is_some());
            let successors = onward.iter().filter_map(|way| way.1).collect();
            let targets = onward.iter().chain(ending.first()).map(|way| way.0).collect();
            block.successors = successors;
            exits.push((last, targets));
        }
        (blocks, exits)
    }

    /// Jumps that are no instructions lead on to the user's next block.
    fn next_owner(&self, from: BlockId) -> Option<usize> {
        let onward = |&block: &BlockId| match &self.function.blocks[block].end {
            Terminator::Jump(edge) => Some(edge.to),
            _ => None,
        };
        std::iter::successors(Some(from), onward).take(self.layout.len()).find_map(|block| self.owners[block])
    }

    /// Adds a block's instructions to the user's block `id`, and gives the block in which that goes on.
    fn visit(
        &mut self,
        block: BlockId,
        (id, first): (usize, usize),
        lines: &mut Vec<Location>,
    ) -> Option<BlockId> {
        let (mut stretch, mut next) = (Point { block, at: 0 }, None);
        for run in self.runs(block) {
            let is_new = !self.sites_seen.contains(&run.site);
            let counts = is_new && self.is_instruction(&run);
            if let Some(location) = self.location(run.site).filter(|_| counts || is_new && self.assigns(&run))
                && !lines
                    .iter()
                    .any(|known| known.line == location.line && Arc::ptr_eq(&known.source, &location.source))
            {
                lines.push(location);
            }
            if counts {
                self.sites_seen.insert(run.site);
                let (inner, join) = self.region(&run).unzip();
                let inner = inner.unwrap_or_default();
                inner.iter().chain(&join).for_each(|&block| self.owners[block] = Some(id));
                self.instruction(&run, &inner, join, stretch, (id, self.found.len() - first));
                next = join;
            } else {
                self.add_parts(&run, |_| true, (id, self.found.len() - first));
            }
            let parts_lanes = |step: &Inst| step.op.waits() || matches!(step.op, Op::Unsupported(_));
            if self.steps(&run).iter().any(parts_lanes) {
                stretch.at = self.end_of(&run).at;
            }
        }
        next
    }

    fn runs(&self, id: BlockId) -> Vec<Run> {
        let block = &self.function.blocks[id];
        let sites: Vec<_> = block.insts.iter().map(|inst| inst.site).chain([block.end_site]).collect();
        let mut at = 0;
        let run = |same: &[SiteId]| {
            at += same.len();
            Run { block: id, steps: at - same.len()..at, site: same[0] }
        };
        sites.chunk_by(|a, b| a == b).map(run).collect()
    }

    fn end_of(&self, run: &Run) -> Point {
        Point { block: run.block, at: run.steps.end.min(self.function.blocks[run.block].insts.len()) }
    }

    fn steps(&self, run: &Run) -> &'m [Inst] {
        &self.function.blocks[run.block].insts[run.steps.start..self.end_of(run).at]
    }

    fn terminator(&self, run: &Run) -> Option<&'m Terminator> {
        let block = &self.function.blocks[run.block];
        (run.steps.end > block.insts.len()).then_some(&block.end)
    }

    fn assigns(&self, run: &Run) -> bool {
        self.steps(run).iter().any(|step| self.binding(step).is_some())
    }

    fn binding(&self, step: &Inst) -> Option<Held> {
        let Op::Bind { var, .. } = step.op else { return None };
        let is_undefined = matches!(self.function.values[step.args[0]].kind, ValueKind::Undefined(_));
        (!is_undefined).then_some((step.args[0], Some(var)))
    }

    fn is_instruction(&self, run: &Run) -> bool {
        let works = |step: &Inst| !matches!(step.op, Op::Bind { .. } | Op::Declare(_) | Op::ObjectOf);
        match (self.language, &*self.module.debug.sites[run.site].opcode) {
            (_, "") => false,
            (Language::Cuda, _) => true,
            // Those of promoted variables leave casts behind.
            (_, opcode) if ["load", "store"].contains(&opcode) || opcode.starts_with("call llvm.mem") => {
                self.steps(run).iter().any(|step| step.op.places() > 0)
            }
            _ => self.terminator(run).is_some() || self.steps(run).iter().any(works),
        }
    }

    fn location(&self, site: SiteId) -> Option<Location> {
        self.module.debug.chain(site).find_map(|site| site.position).map(|at| self.located(at))
    }

    fn located(&self, at: ir::Position) -> Location {
        Location { source: self.sources[at.file].clone(), line: at.line, column: at.column }
    }

    /// The blocks that belong to the instruction that starts with `head`, and the one in which they join.
    fn region(&self, head: &Run) -> Option<(Vec<BlockId>, BlockId)> {
        let (blocks, start) = (&self.function.blocks, self.ranks[head.block]);
        let onward = |end: &'m Terminator| end.edges().into_iter().map(|edge| self.ranks[edge.to]);
        let mut open: BTreeSet<_> = onward(self.terminator(head)?).collect();
        let (mut inner, mut loops_end) = (Vec::new(), start);
        loop {
            let rank = open.pop_first().filter(|&rank| rank > start)?;
            let (id, block) = (self.layout[rank], &blocks[self.layout[rank]]);
            for &from in self.graph.predecessors(id) {
                (blocks[from].end_site == head.site && self.ranks[from] >= start).then_some(())?;
                loops_end = loops_end.max(self.ranks[from]);
            }
            let is_own = block.end_site == head.site && block.insts.iter().all(|inst| inst.site == head.site);
            // A `wgmma` tests its operands one after another.
            let tests_again = is_own
                && matches!(block.end, Terminator::Branch { .. })
                && self.module.debug.sites[head.site].opcode.starts_with("wgmma");
            if open.is_empty() && rank > loops_end && !tests_again {
                return (!inner.is_empty()).then_some((inner, id));
            }
            (is_own && !block.end.edges().is_empty()).then_some(())?;
            open.extend(onward(&block.end).filter(|&to| to > rank || to <= start));
            inner.push(id);
        }
    }

    fn instruction(
        &mut self,
        head: &Run,
        inner: &[BlockId],
        join: Option<BlockId>,
        stretch: Point,
        place: (usize, usize),
    ) {
        let tail = join.map(|block| {
            let first = self.runs(block).swap_remove(0);
            let steps = if first.site == head.site { 0..self.end_of(&first).at } else { 0..0 };
            Run { block, steps, site: head.site }
        });
        let mut runs = vec![head.clone()];
        runs.extend(inner.iter().flat_map(|&block| self.runs(block)).chain(tail.clone()));
        let steps: Vec<&Inst> = runs.iter().flat_map(|run| self.steps(run)).collect();
        let params = inner.iter().chain(&join).flat_map(|&block| &self.function.blocks[block].params);
        let inside: Vec<Value> = steps.iter().flat_map(|step| &step.results).chain(params).copied().collect();
        let is_inside: FxHashSet<Value> = inside.iter().copied().collect();

        let (mut late, mut prelude) = (is_inside.clone(), Vec::new());
        for &step in steps.iter().filter(|step| matches!(step.op, Op::Pure(_) | Op::Query(_))) {
            if !step.args.iter().any(|arg| late.contains(arg)) {
                late.remove(&step.results[0]);
                prelude.push(step.clone());
            }
        }
        let guarded = self.guarded(head, inner, join).filter(|(_, guard)| !late.contains(&guard.0));
        let is_early = |step: &Inst| {
            !places(step).any(|(at, length)| late.contains(&at) || length.is_some_and(|n| late.contains(&n)))
        };
        let mut own = Vec::new();
        for run in &runs {
            // The run in the join is visited again, as one that is no instruction.
            if Some(run.block) != join {
                let is_direct = Some(run.block) == guarded.map(|guarded| guarded.0)
                    || run.block == head.block && guarded.is_none();
                own.extend(
                    self.steps(run).iter().filter(|step| is_direct && self.is_access(step) && is_early(step)),
                );
                self.add_parts(run, |step| !(is_direct && is_early(step)), place);
            }
        }

        let operands = self.operands(&runs, &steps, &is_inside);
        let results = self.results(&runs, &steps, &inside, join);
        let mut instruction = self.described(head.site, &own, place);
        let operand = |&(value, var): &Held| Operand {
            ty: if var.is_some_and(|var| self.predicates.contains(&var)) {
                Type::I1
            } else {
                type_of(self.function.type_of(value))
            },
            name: var.map(|var| self.module.debug.vars[var].name.clone()),
        };
        instruction.operands = operands.iter().map(operand).collect();
        instruction.results = results.iter().map(operand).collect();
        instruction.operations = operations::count(self.language, &instruction.opcode, self.function, &steps);
        instruction.is_guarded = guarded.is_some();
        instruction.ends_thread = self.ends_thread(head);
        instruction.is_branch = match self.language {
            Language::Cuda => {
                ["bra", "brx", "call", "ret", "exit", "trap"].contains(&family(&instruction.opcode))
            }
            Language::OpenCl => self.terminator(head).is_some() && join.is_none(),
        };
        let anchor = Anchor {
            site: head.site,
            before: Point { block: head.block, at: head.steps.start },
            after: self.end_of(tail.as_ref().unwrap_or(head)),
            stretch,
            prelude,
            guard: guarded.map(|guarded| guarded.1),
            operands: operands.iter().map(|held| held.0).collect(),
            places: own.iter().flat_map(|step| places(step)).collect(),
            results: results.iter().map(|held| held.0).collect(),
        };
        self.found.push((instruction, anchor));
    }

    /// The block that a predicate leads to or round, with the predicate and its value on the way there.
    fn guarded(
        &self,
        head: &Run,
        inner: &[BlockId],
        join: Option<BlockId>,
    ) -> Option<(BlockId, (Value, bool))> {
        let Terminator::Branch { condition, then, otherwise } = self.terminator(head)? else { return None };
        let body = *inner.first().filter(|&&body| self.graph.predecessors(body).len() == 1)?;
        let goes_round = [then.to, otherwise.to].contains(&join?);
        (self.language == Language::Cuda && goes_round).then_some((body, (*condition, then.to == body)))
    }

    fn ends_thread(&self, head: &Run) -> bool {
        let Some(end) = self.terminator(head) else { return false };
        let onward = end.edges().into_iter().map(|edge| &self.function.blocks[edge.to]);
        let own = onward.filter(|block| block.end_site == head.site).map(|block| &block.end);
        own.chain([end]).any(|end| end.edges().is_empty())
    }

    /// An instruction with nothing but its place and the accesses of `steps`.
    fn described(&self, site: SiteId, steps: &[&Inst], (block, offset): (usize, usize)) -> Instruction {
        let opcode = self.module.debug.sites[site].opcode.clone();
        let accesses = steps.iter().flat_map(|step| accesses(self.function, step));
        Instruction {
            id: 0,
            block,
            offset,
            opcode,
            location: self.location(site),
            listing: self.module.debug.sites[site].listing.map(|at| self.located(at)),
            operands: Vec::new(),
            results: Vec::new(),
            accesses: accesses.collect(),
            operations: Default::default(),
            is_guarded: false,
            is_branch: false,
            ends_thread: false,
        }
    }

    fn add_parts(&mut self, run: &Run, chosen: impl Fn(&Inst) -> bool, place: (usize, usize)) {
        for (step, at) in self.steps(run).iter().zip(run.steps.clone()) {
            if !self.is_access(step) || !chosen(step) {
                continue;
            }
            let (part, before) = (self.described(run.site, &[step], place), Point { block: run.block, at });
            let anchor = Anchor {
                site: run.site,
                before,
                after: Point { at: at + 1, ..before },
                stretch: before,
                prelude: Vec::new(),
                guard: None,
                operands: Vec::new(),
                places: places(step).collect(),
                results: Vec::new(),
            };
            self.parts.push((part, anchor));
        }
    }
}

/// A PTX opcode without its modifiers.
fn family(opcode: &str) -> &str {
    opcode.split(['.', ' ']).next().unwrap_or_default()
}
