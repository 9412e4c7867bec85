//! A function under change, and the steps that every pass shares.
//!
//! Between passes, every block is reachable, blocks are numbered in reverse post-order, equal constants are
//! one value, and no replacement is pending. [`Editor::settle`] restores that.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warptape_ir::cfg::{self, Dominators, Graph, Loops};
use warptape_ir::*;

/// An access to a variable that a pass adds, and that promotion then removes.
pub const SPILL: Access = Access { space: Space::Private, align: 1, volatile: false };

/// What promotion owes to the definedness of private memory.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Poison {
    #[default]
    Ignored,
    /// The engine notices a load of undefined bits, so promotion has to do so in its place.
    Trusted,
    /// Poison is loaded and stored, and has to be promoted with the values.
    Tracked,
}

#[derive(Default)]
pub struct Editor {
    pub function: Function,
    pub poison: Poison,
    /// Whether promotion has replaced a read of a variable that may not have been written.
    pub reads_unwritten: bool,
    constants: FxHashMap<ValueInfo, Value>,
    /// What each value has been replaced by, or itself.
    successor: Arena<Value, Value>,
}

impl Editor {
    /// Takes up a function that [`Self::finish`] gave.
    pub fn resume(function: Function) -> Self {
        let mut constants = FxHashMap::default();
        let successor = function.values.iter().map(|(value, &info)| match info.kind {
            ValueKind::Computed => value,
            _ => *constants.entry(info).or_insert(value),
        });
        let mut editor = Self { successor: successor.collect(), constants, function, ..Self::default() };
        editor.settle();
        editor
    }

    /// A new computed value, or the one constant or undefined value of its kind.
    pub fn value(&mut self, info: ValueInfo) -> Value {
        let mut add = || self.successor.push(self.function.values.push(info));
        match info.kind {
            ValueKind::Computed => add(),
            _ => *self.constants.entry(info).or_insert_with(add),
        }
    }

    pub fn computed(&mut self, ty: Type) -> Value {
        self.value(ValueInfo { ty, kind: ValueKind::Computed })
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.value(ValueInfo { ty, kind: ValueKind::Const(bits & ty.mask()) })
    }

    pub fn undefined(&mut self, ty: Type, var: Option<SourceVarId>) -> Value {
        self.value(ValueInfo { ty, kind: ValueKind::Undefined(var) })
    }

    pub fn is_undefined(&self, value: Value) -> bool {
        matches!(self.function.values[value].kind, ValueKind::Undefined(_))
    }

    /// A new slot without a name.
    pub fn temporary(&mut self, size: u64) -> SlotId {
        let element = Element { size, scalar: None };
        self.function.slots.push(Slot { name: "".into(), size, element, source: None })
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function.type_of(value)
    }

    /// A side table with an item for each value that there is now.
    pub fn per_value<T: Clone>(&self, item: T) -> Arena<Value, T> {
        Arena::filled(self.function.values.len(), item)
    }

    pub fn per_block<T: Clone>(&self, item: T) -> Arena<BlockId, T> {
        Arena::filled(self.function.blocks.len(), item)
    }

    /// Appends an instruction with one result to `out`.
    pub fn emit(&mut self, out: &mut Vec<Inst>, site: SiteId, op: Op, args: &[Value], ty: Type) -> Value {
        let result = self.computed(ty);
        out.push(inst(op, args, &[result], site));
        result
    }

    /// Makes every use of `old` a use of `new`, at the next [`Self::settle`].
    pub fn replace(&mut self, old: Value, new: Value) {
        self.successor[old] = self.resolve(new);
    }

    pub fn resolve(&mut self, value: Value) -> Value {
        follow(&mut self.successor, value)
    }

    pub fn settle(&mut self) {
        let graph = Graph::new(&self.function);
        reorder(&mut self.function, graph.reverse_post_order());
        for block in self.function.blocks.values_mut() {
            for_each_use(block, |value| *value = follow(&mut self.successor, *value));
        }
    }

    pub fn dominators_and_loops(&self) -> (Dominators, Loops) {
        let graph = Graph::new(&self.function);
        let dominators = Dominators::new(&graph);
        let loops = Loops::new(&graph, &dominators);
        (dominators, loops)
    }

    /// The number of edges that lead to each block.
    pub fn count_entries(&self) -> Arena<BlockId, u32> {
        let mut entries = self.per_block(0);
        for edge in self.function.blocks.values().flat_map(|block| block.end.edges()) {
            entries[edge.to] += 1;
        }
        entries
    }

    /// The blocks that an edge leads back to: loop headers, and the like in irreducible cycles.
    pub fn find_headers(&self) -> Arena<BlockId, bool> {
        let mut headers = self.per_block(false);
        for (id, block) in self.function.blocks.iter() {
            for edge in block.end.edges() {
                headers[edge.to] |= edge.to <= id;
            }
        }
        headers
    }

    /// For each parameter of a block, the values that edges pass to it.
    pub fn incoming(&self) -> Arena<Value, Values> {
        let mut incoming = self.per_value(SmallVec::new());
        for edge in self.function.blocks.values().flat_map(|block| block.end.edges()) {
            for (&param, &arg) in self.function.blocks[edge.to].params.iter().zip(&edge.args) {
                incoming[param].push(arg);
            }
        }
        incoming
    }

    /// Takes a block's contents, and leaves one that nothing may lead to.
    pub fn take_block(&mut self, id: BlockId) -> Block {
        take_block(&mut self.function, id)
    }

    pub fn size(&self) -> usize {
        self.function.blocks.values().map(block_size).sum()
    }

    /// The function, with its blocks in layout order and without the values and slots that it does not use.
    pub fn finish(self) -> Function {
        let mut function = self.function;
        let layout = cfg::layout(&function);
        reorder(&mut function, &layout);
        let mut values = Compactor::new(std::mem::take(&mut function.values));
        let mut slots = Compactor::new(std::mem::take(&mut function.slots));
        for block in function.blocks.values_mut() {
            for_each_definition(block, |value| values.keep(value));
            for_each_use(block, |value| values.keep(value));
            for inst in &mut block.insts {
                if let Op::SlotAddr(slot) | Op::Declare(slot) = &mut inst.op {
                    slots.keep(slot);
                }
            }
        }
        Function { values: values.kept, slots: slots.kept, ..function }
    }
}

/// Copies the items of an arena that are asked for, and gives their new ids.
struct Compactor<I, T> {
    all: Arena<I, T>,
    moved: Arena<I, Option<I>>,
    kept: Arena<I, T>,
}

impl<I: Id, T: Clone> Compactor<I, T> {
    fn new(all: Arena<I, T>) -> Self {
        Self { moved: Arena::filled(all.len(), None), all, kept: Arena::default() }
    }

    fn keep(&mut self, id: &mut I) {
        *id = *self.moved[*id].get_or_insert_with(|| self.kept.push(self.all[*id].clone()));
    }
}

fn follow(successor: &mut Arena<Value, Value>, mut value: Value) -> Value {
    while successor[value] != value {
        successor[value] = successor[successor[value]];
        value = successor[value];
    }
    value
}

fn take_block(function: &mut Function, id: BlockId) -> Block {
    let empty = block(Vec::new(), Terminator::Trap, function.blocks[id].end_site);
    std::mem::replace(&mut function.blocks[id], empty)
}

/// Keeps the blocks of `order`, numbered by it.
fn reorder(function: &mut Function, order: &[BlockId]) {
    let mut moved = Arena::filled(function.blocks.len(), Function::ENTRY);
    let mut blocks = Arena::default();
    for &id in order {
        moved[id] = blocks.push(take_block(function, id));
    }
    for edge in blocks.values_mut().flat_map(|block| block.end.edges_mut()) {
        edge.to = moved[edge.to];
    }
    function.blocks = blocks;
}

pub fn inst(op: Op, args: &[Value], results: &[Value], site: SiteId) -> Inst {
    Inst { op, args: Values::from_slice(args), results: Values::from_slice(results), site }
}

/// A block without instructions.
pub fn block(params: Vec<Value>, end: Terminator, end_site: SiteId) -> Block {
    Block { params, insts: Vec::new(), end, end_site }
}

/// The measure of all limits on growth.
pub fn block_size(block: &Block) -> usize {
    1 + block.params.len() + block.insts.len() + block.end.edges().len() / 2
}

pub fn for_each_definition(block: &mut Block, visit: impl FnMut(&mut Value)) {
    block.params.iter_mut().chain(block.insts.iter_mut().flat_map(|inst| &mut inst.results)).for_each(visit);
}

pub fn for_each_use(block: &mut Block, mut visit: impl FnMut(&mut Value)) {
    block.insts.iter_mut().flat_map(|inst| &mut inst.args).for_each(&mut visit);
    for_each_use_at_end(&mut block.end, visit);
}

pub fn for_each_use_at_end(end: &mut Terminator, mut visit: impl FnMut(&mut Value)) {
    match end {
        Terminator::Branch { condition: value, .. } | Terminator::Switch { value, .. } => visit(value),
        Terminator::Return(values) => values.iter_mut().for_each(&mut visit),
        Terminator::Jump(_) | Terminator::Exit | Terminator::Trap => {}
    }
    end.edges_mut().into_iter().flat_map(|edge| &mut edge.args).for_each(visit);
}

/// The edge that a branch or a switch takes when its operand is `bits`.
pub fn edge_taken(end: &Terminator, bits: u64) -> Option<&Edge> {
    match end {
        Terminator::Branch { then, otherwise, .. } => Some(if bits != 0 { then } else { otherwise }),
        Terminator::Switch { cases, default, .. } => {
            Some(cases.iter().find(|(key, _)| *key == bits).map_or(default, |(_, edge)| edge))
        }
        _ => None,
    }
}

/// The result of a pure instruction, if `known` gives all its operands.
pub fn evaluate(function: &Function, inst: &Inst, known: impl Fn(Value) -> Option<u64>) -> Option<u64> {
    let Op::Pure(op) = inst.op else { return None };
    let mut args = [0; 3];
    for (bits, &arg) in args.iter_mut().zip(&inst.args) {
        *bits = function.constant(arg).or_else(|| known(arg))?;
    }
    Some(eval(op, function.type_of(inst.args[0]), function.type_of(inst.results[0]), args))
}
