//! Turns functions that call each other in a circle into one that loops, so that it can be inlined.
//!
//! Such a call becomes a jump, and a return becomes a switch on where the call was made. What has to outlive a
//! call, variables in memory and values alike, is kept in private arrays with an element for each depth. So an
//! overrun of such a variable is seen only where it leaves the whole array.

use rustc_hash::FxHashMap;
use warptape_ir::cfg::Graph;
use warptape_ir::*;

use crate::Refusal;
use crate::editor::{Editor, SPILL, for_each_definition, for_each_use, for_each_use_at_end};
use crate::inline::MAX_INLINED_SIZE;
use crate::promote::promote;

/// CUDA's default stack of 1 KiB has room for 64 of the smallest frames.
pub const MAX_DEPTH: u64 = 256;
/// The most functions that a kernel can reach if any is recursive. The search takes the square of it.
const MAX_FUNCTIONS: usize = 4096;

type Functions = Arena<FuncId, Function>;

/// The functions with no recursion left among those that `root` reaches, or nothing if there was none.
pub fn unwind(module: &Module, root: FuncId) -> Result<Option<Functions>, Refusal> {
    let callees = |function: &Function| -> Vec<FuncId> {
        let insts = function.blocks.values().flat_map(|block| &block.insts);
        insts.filter_map(|inst| if let Op::Call(callee) = inst.op { Some(callee) } else { None }).collect()
    };
    let calls: Arena<FuncId, Vec<FuncId>> = module.functions.values().map(callees).collect();
    let reached_from = |id: FuncId| {
        let (mut reached, mut work) = (Arena::filled(calls.len(), false), calls[id].clone());
        while let Some(next) = work.pop() {
            if !std::mem::replace(&mut reached[next], true) {
                work.extend(&calls[next]);
            }
        }
        reached
    };
    let needed: Vec<FuncId> = reached_from(root).iter().filter_map(|(id, &is)| is.then_some(id)).collect();
    // The inliner refuses what is left.
    if needed.len() > MAX_FUNCTIONS || needed.contains(&root) {
        return Ok(None);
    }
    let reach: FxHashMap<FuncId, _> = needed.iter().map(|&id| (id, reached_from(id))).collect();
    let circle_of = |id: FuncId| {
        needed.iter().copied().filter(|other| reach[&id][*other] && reach[other][id]).collect::<Vec<_>>()
    };
    let (mut unwound, mut size) = (None, 0);
    for &entry in needed.iter().filter(|&id| reach[id][*id]) {
        let merged = merge(module, entry, &circle_of(entry))?;
        size += merged.values.len();
        if size > MAX_INLINED_SIZE {
            return Ok(None);
        }
        unwound.get_or_insert_with(|| module.functions.clone())[entry] = merged;
    }
    Ok(unwound)
}

/// A function of the circle, within the merged one.
struct Member {
    entry: BlockId,
    /// Where its returns lead, with their results.
    exit: BlockId,
    /// Where its callers go on, which take those results.
    callers: Vec<BlockId>,
}

struct Merger<'f> {
    code: Builder<'f>,
    members: FxHashMap<FuncId, Member>,
    depth: SlotId,
    /// For each depth, the position of the caller among those of its function.
    returns: SlotId,
}

fn merge(module: &Module, entry: FuncId, circle: &[FuncId]) -> Result<Function, Refusal> {
    let head = &module.functions[entry];
    let mut merged =
        Function { name: head.name.clone(), returns: head.returns.clone(), ..Function::default() };
    let [depth, returns] = [8, 8 * MAX_DEPTH].map(|size| merged.slots.push(temporary(size)));
    let code = Builder::new(&mut merged, head.blocks[Function::ENTRY].end_site);
    let mut merger = Merger { code, members: FxHashMap::default(), depth, returns };
    let types = |function: &Function| {
        function.params().iter().map(|&param| function.type_of(param)).collect::<Vec<_>>()
    };
    for &id in circle {
        let function = &module.functions[id];
        let [entry, exit] = [&types(function), &function.returns].map(|types| merger.block_of(types));
        merger.members.insert(id, Member { entry, exit, callers: Vec::new() });
    }

    let args: Vec<_> = types(head).into_iter().map(|ty| merger.code.add_param(Function::ENTRY, ty)).collect();
    let (done, outside) = (merger.block_of(&head.returns), merger.code.constant(Type::I64, u64::MAX));
    merger.set_depth(outside);
    merger.call(entry, args, done);
    merger.code.block = done;
    merger.code.end(Terminator::Return(merger.params(done).into()));

    for &id in circle {
        let mut editor = Editor::resume(rebound(module, id, circle));
        promote(&mut editor, &[])?;
        merger.add(id, editor.finish());
    }
    circle.iter().for_each(|&id| merger.dispatch(id));
    Ok(merged)
}

/// A function that says again where its variables are after each call within the circle, which has bound them to
/// its own values. Only the source's variables are worth keeping for that; registers become unset.
fn rebound(module: &Module, id: FuncId, circle: &[FuncId]) -> Function {
    let mut function = module.functions[id].clone();
    let scalar =
        |(slot, info): (SlotId, &Slot)| Some((slot, info.source?, Type::int(info.size.min(9) as u32 * 8)?));
    let shown: Vec<_> = function.slots.iter().filter_map(scalar).collect();
    let mut code = Builder::new(&mut function, SiteId(0));
    for block in code.function.blocks.ids() {
        code.block = block;
        for inst in std::mem::take(&mut code.function.blocks[block].insts) {
            let is_recursive = matches!(inst.op, Op::Call(callee) if circle.contains(&callee));
            code.site = inst.site;
            code.function.blocks[block].insts.push(inst);
            for &(slot, var, ty) in shown.iter().take_while(|_| is_recursive) {
                if module.debug.vars[var].ty.is_some() {
                    let at = code.value(Op::SlotAddr(slot), &[], Type::Ptr);
                    let value = code.value(Op::Load(SPILL), &[at], ty);
                    code.emit(Op::Store(SPILL), &[at, value], &[]);
                } else {
                    let unset =
                        code.function.values.push(ValueInfo { ty, kind: ValueKind::Undefined(Some(var)) });
                    code.emit(Op::Bind { var, offset: 0 }, &[unset], &[]);
                }
            }
        }
    }
    function
}

fn temporary(size: u64) -> Slot {
    Slot { name: "".into(), size, element: Element { size: 8, scalar: None }, source: None }
}

impl Merger<'_> {
    fn block_of(&mut self, types: &[Type]) -> BlockId {
        let block = self.code.new_block();
        types.iter().for_each(|&ty| _ = self.code.add_param(block, ty));
        block
    }

    fn params(&self, block: BlockId) -> Vec<Value> {
        self.code.function.blocks[block].params.clone()
    }

    fn depth(&mut self, plus: i64) -> Value {
        let (at, plus) = (
            self.code.value(Op::SlotAddr(self.depth), &[], Type::Ptr),
            self.code.constant(Type::I64, plus as u64),
        );
        let depth = self.code.value(Op::Load(SPILL), &[at], Type::I64);
        self.code.pure(Pure::Add, &[depth, plus])
    }

    fn set_depth(&mut self, depth: Value) {
        let at = self.code.value(Op::SlotAddr(self.depth), &[], Type::Ptr);
        self.code.emit(Op::Store(SPILL), &[at, depth], &[]);
    }

    /// The address of the part of `slot` that belongs to the current depth.
    fn frame(&mut self, slot: SlotId) -> Value {
        let size = self.code.constant(Type::I64, self.code.function.slots[slot].size / MAX_DEPTH);
        let (start, depth) = (self.code.value(Op::SlotAddr(slot), &[], Type::Ptr), self.depth(0));
        let offset = self.code.pure(Pure::Mul, &[depth, size]);
        self.code.pure(Pure::PtrAdd, &[start, offset])
    }

    fn store(&mut self, slot: SlotId, mut value: Value) {
        if self.code.type_of(value) == Type::I1 {
            value = self.code.resize(value, false, Type::I32);
        }
        let at = self.frame(slot);
        self.code.emit(Op::Store(SPILL), &[at, value], &[]);
    }

    fn load(&mut self, slot: SlotId, ty: Type) -> Value {
        let at = self.frame(slot);
        let stored = self.code.value(Op::Load(SPILL), &[at], if ty == Type::I1 { Type::I32 } else { ty });
        self.code.convert(Pure::Trunc, stored, ty)
    }

    /// Ends the current block with a call that comes back to `back`.
    fn call(&mut self, callee: FuncId, args: Vec<Value>, back: BlockId) {
        let (depth, limit) = (self.depth(1), self.code.constant(Type::I64, MAX_DEPTH));
        let condition = self.code.pure(Pure::Cmp(IntCmp::LtU), &[depth, limit]);
        let [fits, too_deep] = [(); 2].map(|()| self.code.new_block());
        self.code.end(Terminator::Branch { condition, then: fits.into(), otherwise: too_deep.into() });
        self.code.block = too_deep;
        self.code.emit(
            Op::Unsupported(format!("recursion more than {MAX_DEPTH} calls deep").into()),
            &[],
            &[],
        );
        self.code.end(Terminator::Exit);

        self.code.block = fits;
        self.set_depth(depth);
        let Some(member) = self.members.get_mut(&callee) else { return };
        let (entry, position) = (member.entry, self.code.constant(Type::I64, member.callers.len() as u64));
        member.callers.push(back);
        self.store(self.returns, position);
        self.code.end(Terminator::Jump(Edge { to: entry, args }));
    }

    /// Leads the returns of a function back to its callers.
    fn dispatch(&mut self, id: FuncId) {
        let (exit, callers) = (self.members[&id].exit, self.members[&id].callers.clone());
        self.code.block = exit;
        let (value, depth) = (self.load(self.returns, Type::I64), self.depth(-1));
        self.set_depth(depth);
        let mut cases: Vec<_> =
            (0..).zip(callers).map(|(key, to)| (key, Edge { to, args: self.params(exit) })).collect();
        if let Some((_, default)) = cases.pop() {
            self.code.end(Terminator::Switch { value, cases, default });
        }
    }

    fn add(&mut self, id: FuncId, mut function: Function) {
        let is_recursive = |op: &Op| matches!(op, Op::Call(callee) if self.members.contains_key(callee));
        let lasting = outliving_calls(&function, is_recursive);
        let merged = &mut *self.code.function;
        let first_value = merged.values.len() as u32;
        function.values.values().for_each(|&info| _ = merged.values.push(info));
        let per_depth = |slot: &Slot| Slot {
            size: slot.size.next_multiple_of(16).saturating_mul(MAX_DEPTH),
            // The debugger would show the outermost call's.
            source: None,
            ..slot.clone()
        };
        let slots: Arena<SlotId, SlotId> =
            function.slots.values().map(|slot| merged.slots.push(per_depth(slot))).collect();
        let homes: FxHashMap<Value, SlotId> = (lasting.into_iter())
            .map(|value| (Value(first_value + value.0), merged.slots.push(temporary(8 * MAX_DEPTH))))
            .collect();
        let blocks: Arena<BlockId, BlockId> = function.blocks.ids().map(|_| self.code.new_block()).collect();
        let Member { entry, exit, .. } = self.members[&id];
        self.code.block = entry;
        self.code.end(Terminator::Jump(Edge { to: blocks[Function::ENTRY], args: self.params(entry) }));

        for (block, &placed) in function.blocks.values_mut().zip(blocks.values()) {
            for_each_definition(block, |value| value.0 += first_value);
            for_each_use(block, |value| value.0 += first_value);
            self.code.block = placed;
            self.code.site = block.insts.first().map_or(block.end_site, |inst| inst.site);
            self.code.function.blocks[placed].params.clone_from(&block.params);
            self.keep(&block.params, &homes);
            for mut inst in std::mem::take(&mut block.insts) {
                self.code.site = inst.site;
                inst.args.iter_mut().for_each(|arg| self.fetch(arg, &homes));
                let results = inst.results.clone();
                self.place(inst, &slots);
                self.keep(&results, &homes);
            }
            self.code.site = block.end_site;
            for_each_use_at_end(&mut block.end, |value| self.fetch(value, &homes));
            block.end.edges_mut().into_iter().for_each(|edge| edge.to = blocks[edge.to]);
            self.code.end(match &block.end {
                Terminator::Return(results) => Terminator::Jump(Edge { to: exit, args: results.to_vec() }),
                end => end.clone(),
            });
        }
    }

    fn place(&mut self, mut inst: Inst, slots: &Arena<SlotId, SlotId>) {
        match inst.op {
            Op::Call(callee) if self.members.contains_key(&callee) => {
                let back = self.code.new_block();
                self.code.function.blocks[back].params = inst.results.to_vec();
                self.call(callee, inst.args.to_vec(), back);
                self.code.block = back;
                return;
            }
            // It would undefine the variable at every depth.
            Op::Declare(_) => return,
            Op::SlotAddr(slot) => {
                inst.args = [self.frame(slots[slot]), self.code.constant(Type::I64, 0)].into_iter().collect();
                inst.op = Op::Pure(Pure::PtrAdd);
            }
            _ => {}
        }
        self.code.function.blocks[self.code.block].insts.push(inst);
    }

    fn keep(&mut self, defined: &[Value], homes: &FxHashMap<Value, SlotId>) {
        for value in defined {
            homes.get(value).inspect(|&&home| self.store(home, *value));
        }
    }

    fn fetch(&mut self, value: &mut Value, homes: &FxHashMap<Value, SlotId>) {
        if let Some(&home) = homes.get(value) {
            *value = self.load(home, self.code.type_of(*value));
        }
    }
}

/// The values that are defined before one of the chosen calls and used after it.
fn outliving_calls(function: &Function, is_chosen: impl Fn(&Op) -> bool) -> Vec<Value> {
    // A point is a block and the number of its instructions that have run.
    let mut defined = Arena::filled(function.values.len(), None);
    let mut uses = Arena::<Value, Vec<(BlockId, usize)>>::filled(function.values.len(), Vec::new());
    let mut calls = Arena::<BlockId, Vec<usize>>::filled(function.blocks.len(), Vec::new());
    for (id, block) in function.blocks.iter() {
        block.params.iter().for_each(|&param| defined[param] = Some((id, 0)));
        for (at, inst) in block.insts.iter().enumerate() {
            inst.args.iter().for_each(|&arg| uses[arg].push((id, at)));
            inst.results.iter().for_each(|&result| defined[result] = Some((id, at + 1)));
            calls[id].extend(is_chosen(&inst.op).then_some(at));
        }
        let passed = block.end.edges().into_iter().flat_map(|edge| &edge.args);
        passed.chain(block.end.operands()).for_each(|&value| uses[value].push((id, block.insts.len())));
    }
    let (graph, mut seen_for) = (Graph::new(function), Arena::filled(function.blocks.len(), None));
    let outlives = |&value: &Value| {
        let Some((home, start)) = defined[value] else { return false };
        while let Some((block, end)) = uses[value].pop() {
            let from = if block == home { start } else { 0 };
            if calls[block].iter().any(|at| (from..end).contains(at)) {
                return true;
            }
            for &before in graph.predecessors(block).iter().filter(|_| block != home) {
                if seen_for[before].replace(value) != Some(value) {
                    uses[value].push((before, usize::MAX));
                }
            }
        }
        false
    };
    function.values.ids().filter(outlives).collect()
}
