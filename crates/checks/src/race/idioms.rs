//! Makes atomic the plain accesses that well-known idioms use as atomics, so that they are no races.
//!
//! - `old = *p; while (atomic_cmpxchg(p, old, f(old)) != old) ...` is how float atomics are written where
//!   there is no atomic load. The first read is a guess that the exchange checks.
//! - CUDA code waits for flags and frees locks with `volatile`, which PTX defines as relaxed. That is honoured
//!   for the objects that a kernel waits on. Elsewhere `volatile` stands for a barrier that is missing.

use rustc_hash::{FxHashMap, FxHashSet};
use warptape_ir::cfg::{Dominators, Graph, Loops};
use warptape_ir::{
    Atomic, AtomicOp, BlockId, Dialect, Function, Inst, Op, Order, Pure, Scope, SlotId, ValidModule, Value,
    validate,
};

/// Takes a flattened kernel.
pub fn make_idioms_atomic(module: ValidModule) -> ValidModule {
    let id = module.kernels[0].function;
    let function = &module.functions[id];
    let is_exchange =
        |inst: &Inst| matches!(inst.op, Op::Atomic(Atomic { op: AtomicOp::CompareExchange, .. }));
    let may_poll =
        module.dialect == Dialect::Cuda && insts(function).any(|inst| relaxed(function, inst).is_some());
    if !may_poll && !insts(function).any(is_exchange) {
        return module;
    }
    let flow = Flow::new(function);
    let guesses: FxHashMap<_, _> =
        insts(function).filter(|inst| is_exchange(inst)).flat_map(|inst| flow.guesses(inst)).collect();
    let polled = if may_poll { flow.polled() } else { FxHashSet::default() };
    let mut changed = module.clone().into_inner();
    for inst in changed.functions[id].blocks.values_mut().flat_map(|block| &mut block.insts) {
        let guess = inst.results.first().and_then(|result| guesses.get(result)).copied();
        if let Some(atomic) = relaxed(function, inst).filter(|_| polled.contains(&inst.args[TOKEN])).or(guess)
        {
            inst.op = Op::Atomic(atomic);
        }
    }
    validate(changed).unwrap_or(module)
}

/// The argument of an access that names its object.
const TOKEN: usize = 1;

fn insts(function: &Function) -> impl Iterator<Item = &Inst> {
    function.blocks.values().flat_map(|block| &block.insts)
}

/// The atomic that a volatile access can stand for.
fn relaxed(function: &Function, inst: &Inst) -> Option<Atomic> {
    let (access, op, value) = match (&inst.op, &inst.args[..], &inst.results[..]) {
        (Op::Load(access), _, &[value]) => (access, AtomicOp::Load, value),
        (Op::Store(access), &[_, _, value], _) => (access, AtomicOp::Store, value),
        _ => return None,
    };
    let (ty, order) = (function.type_of(value), Order::Classic);
    (access.volatile && access.align == ty.bytes()).then_some(Atomic {
        op,
        ty,
        space: access.space,
        order,
        scope: Scope::System,
    })
}

/// Where values come from.
struct Flow<'f> {
    function: &'f Function,
    defs: FxHashMap<Value, (BlockId, &'f Inst)>,
    passed: FxHashMap<Value, Vec<Value>>,
}

impl<'f> Flow<'f> {
    fn new(function: &'f Function) -> Self {
        let (mut defs, mut passed) = (FxHashMap::default(), FxHashMap::<Value, Vec<Value>>::default());
        for (id, block) in function.blocks.iter() {
            defs.extend(
                block
                    .insts
                    .iter()
                    .filter(|inst| inst.results.len() == 1)
                    .map(|inst| (inst.results[0], (id, inst))),
            );
            for edge in block.end.edges() {
                let params = function.blocks[edge.to].params.iter();
                params.zip(&edge.args).for_each(|(&param, &arg)| passed.entry(param).or_default().push(arg));
            }
        }
        let mut flow = Self { function, defs, passed };
        flow.pass_through_variables();
        flow
    }

    /// With `-G`, a variable whose address is taken stays in private memory. Its loads get what any of its stores wrote.
    fn pass_through_variables(&mut self) {
        let mut stored = FxHashMap::<_, Vec<Value>>::default();
        for inst in
            insts(self.function).filter(|inst| matches!(inst.op, Op::Store(_)) && inst.args.len() == 3)
        {
            if let Some(cell) = self.cell(inst.args[0]) {
                stored.entry(cell).or_default().push(inst.args[2]);
            }
        }
        for inst in
            insts(self.function).filter(|inst| matches!(inst.op, Op::Load(_)) && inst.results.len() == 1)
        {
            if let Some(values) = self.cell(inst.args[0]).and_then(|cell| stored.get(&cell)) {
                self.passed.insert(inst.results[0], values.clone());
            }
        }
    }

    /// The private variable that a pointer is known to point into, and the offset.
    fn cell(&self, mut pointer: Value) -> Option<(SlotId, u64)> {
        let mut offset = 0u64;
        loop {
            let inst = self.defs.get(&pointer)?.1;
            match inst.op {
                Op::SlotAddr(slot) => return Some((slot, offset)),
                Op::Pure(Pure::PtrAdd) => offset = offset.wrapping_add(self.function.constant(inst.args[1])?),
                _ => return None,
            }
            pointer = inst.args[0];
        }
    }

    /// The first instructions that are not `transparent` on the ways back from `values`.
    fn sources(&self, values: &[Value], transparent: impl Fn(&Op) -> bool) -> Vec<(BlockId, &'f Inst)> {
        let (mut work, mut seen, mut sources) = (values.to_vec(), FxHashSet::default(), Vec::new());
        while let Some(value) = work.pop() {
            if !seen.insert(value) {
                continue;
            }
            work.extend(self.passed.get(&value).into_iter().flatten());
            match self.defs.get(&value) {
                Some((_, inst)) if transparent(&inst.op) => work.extend(&inst.args),
                source => sources.extend(source),
            }
        }
        sources
    }

    /// The results of the loads that are guesses for an exchange, and the atomics to put in their place.
    fn guesses(&self, exchange: &Inst) -> Vec<(Value, Atomic)> {
        let (Op::Atomic(atomic), false) = (&exchange.op, exchange.results.is_empty()) else {
            return Vec::new();
        };
        let guess = |(_, inst): (_, &Inst)| {
            let Op::Load(access) = inst.op else { return None };
            let ty = self.function.type_of(inst.results[0]);
            (inst.args[TOKEN] == exchange.args[TOKEN] && access.align == atomic.ty.bytes()).then_some((
                inst.results[0],
                Atomic { op: AtomicOp::Load, ty, order: Order::Relaxed, ..*atomic },
            ))
        };
        let is_cast = |op: &Op| {
            matches!(op, Op::Pure(Pure::Bitcast | Pure::Trunc | Pure::ZeroExtend | Pure::SignExtend))
        };
        self.sources(&exchange.args[2..3], is_cast).into_iter().filter_map(guess).collect()
    }

    /// The tokens of the objects that a loop reads, atomically or as volatile, to decide whether it ends.
    fn polled(&self) -> FxHashSet<Value> {
        let graph = Graph::new(self.function);
        let (loops, mut polled) = (Loops::new(&graph, &Dominators::new(&graph)), FxHashSet::default());
        for (id, block) in self.function.blocks.iter() {
            let leaves = |&around: &_| block.end.edges().iter().any(|edge| !loops.contains(around, edge.to));
            let Some(around) = loops.innermost(id).filter(leaves) else { continue };
            for (home, inst) in
                self.sources(block.end.operands(), |op| matches!(op, Op::Pure(_) | Op::Warp(_)))
            {
                let polls = matches!(inst.op, Op::Atomic(_)) || relaxed(self.function, inst).is_some();
                polled.extend((polls && loops.contains(around, home)).then(|| inst.args[TOKEN]));
            }
        }
        polled
    }
}
