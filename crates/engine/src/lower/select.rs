//! Picks a step for each instruction. Address arithmetic is folded into the access, and values that are
//! fixed for a whole batch become inputs.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use warptape_ir::{
    Arena, Atomic, AtomicOp, BlockId, Collective, Dialect, Function, Inst, IntCmp, Op, Order, Pure, Scope,
    Spaces, Terminator, Type, Value, ValueKind, Warp, cfg,
};

use super::{Draft, Node, Section};
use crate::code::{Action, Calculation, Class, IndexKind, Input, Meeting, Root, Rule, Shortcut, Transfer};
use crate::isa::Isa;
use crate::plan::Addresses;
use crate::routines;

struct Selector<'f> {
    function: &'f Function,
    isa: Isa,
    defs: Arena<Value, Option<&'f Inst>>,
    inputs: Arena<Value, Option<Input>>,
    zero: Value,
    idle_clocks: FxHashSet<Value>,
    /// The tokens of the objects that are written.
    written: Vec<Value>,
}

/// The draft, and the roots that it may write to.
pub fn select(function: &Function, dialect: Dialect, isa: Isa) -> (Draft, Vec<Option<Root>>) {
    let layout = cfg::layout(function);
    let mut selector = Selector::new(function, &layout, isa);
    let mut classes: Arena<Value, Class> = function.values.values().map(|info| Class::of(info.ty)).collect();
    classes.push(Class::Double);

    let mut sections = Vec::new();
    let mut first_section = Arena::filled(function.blocks.len(), 0);
    let mut ends = Vec::new();
    for &id in &layout {
        let block = &function.blocks[id];
        first_section[id] = sections.len();
        let params = if id == Function::ENTRY { Vec::new() } else { block.params.clone() };
        let mut section = Section { params, nodes: Vec::new(), edges: Vec::new(), after: None };
        for inst in &block.insts {
            let mut node = selector.node(inst);
            section.nodes.extend(node.take_if(|node| matches!(node.action, Action::Arrive { .. })));
            if let Some(meeting) = meeting(inst, dialect) {
                section.nodes.push(Node {
                    action: Action::Meet(0),
                    uses: smallvec![],
                    defs: smallvec![],
                    site: inst.site,
                });
                section.edges.push((sections.len() + 1, Vec::new()));
                let next = Section {
                    params: Vec::new(),
                    nodes: Vec::new(),
                    edges: Vec::new(),
                    after: Some(meeting),
                };
                sections.push(std::mem::replace(&mut section, next));
            }
            section.nodes.extend(node);
        }
        let (action, edges) = exit(&block.end);
        let uses = block.end.operands().into();
        section.nodes.push(Node { action, uses, defs: smallvec![], site: block.end_site });
        ends.push((sections.len(), edges));
        sections.push(section);
    }
    for (section, edges) in ends {
        sections[section].edges =
            edges.into_iter().map(|edge| (first_section[edge.to], edge.args.clone())).collect();
    }
    remove_unused(&mut sections, classes.len());
    let written = selector.written_roots(&layout);
    let addresses = Addresses::of(function, &selector.defs, &selector.inputs);
    (Draft { sections, classes, inputs: selector.inputs, addresses }, written)
}

fn meeting(inst: &Inst, dialect: Dialect) -> Option<Meeting> {
    let whole = if dialect == Dialect::Cuda { Rule::Remaining } else { Rule::All };
    let ordering = |orders| Spaces { local: orders, global: orders };
    let (among, spaces, rule) = match inst.op {
        Op::Barrier { among, spaces } => (among, spaces, whole),
        Op::Collective { among, .. } => (among, ordering(false), whole),
        Op::NamedBarrier { waits: true } => (Scope::Group, ordering(true), Rule::Counted),
        Op::ClusterWait => (Scope::Cluster, ordering(true), Rule::Cluster),
        Op::Warp(kind) => (Scope::SubGroup, ordering(kind == Warp::Meet), Rule::Members(kind)),
        _ => return None,
    };
    let optional = inst.op == Op::Collective { among: Scope::SubGroup, kind: Collective::Shuffle };
    Some(Meeting { among, spaces, optional, rule, site: inst.site })
}

fn exit(end: &Terminator) -> (Action, Vec<&warptape_ir::Edge>) {
    let action = match end {
        Terminator::Jump(_) => Action::Jump(0),
        Terminator::Branch { .. } => Action::Branch([0; 2]),
        Terminator::Switch { cases, default, .. } => {
            let mut cases: Vec<_> = cases.iter().collect();
            cases.sort_by_key(|case| case.0);
            cases.dedup_by_key(|case| case.0);
            let action = Action::Switch(cases.iter().map(|case| case.0).collect(), Arc::new([]));
            return (action, cases.iter().map(|case| &case.1).chain([default]).collect());
        }
        Terminator::Return(_) | Terminator::Exit => Action::Return,
        Terminator::Trap => Action::Trap,
    };
    (action, end.edges().into_vec())
}

/// Drops the arithmetic that only folded addresses used.
fn remove_unused(sections: &mut [Section], values: usize) {
    let mut used = Arena::<Value, bool>::filled(values, false);
    for &arg in sections.iter().flat_map(|section| &section.edges).flat_map(|edge| &edge.1) {
        used[arg] = true;
    }
    // A value is defined before all its uses, so one pass backwards sees every use first.
    for section in sections.iter_mut().rev() {
        section.nodes.reverse();
        section.nodes.retain(|node| {
            let needed = !matches!(node.action, Action::Pure(_) | Action::Move) || used[node.defs[0]];
            node.uses.iter().for_each(|&value| used[value] |= needed);
            needed
        });
        section.nodes.reverse();
    }
}

impl<'f> Selector<'f> {
    fn new(function: &'f Function, layout: &[BlockId], isa: Isa) -> Self {
        let constant = |kind| match kind {
            ValueKind::Computed => None,
            ValueKind::Const(bits) => Some(Input::Const(bits)),
            ValueKind::Undefined(_) => Some(Input::Const(0)),
        };
        let mut inputs: Arena<Value, _> = function.values.values().map(|info| constant(info.kind)).collect();
        let zero = inputs.push(Some(Input::Const(0)));
        for (position, &param) in function.params().iter().enumerate() {
            inputs[param] = Some(Input::Value(Root::Param(position)));
        }
        let mut defs = Arena::filled(inputs.len(), None);
        for inst in layout.iter().flat_map(|&id| &function.blocks[id].insts) {
            let &[result] = inst.results.as_slice() else { continue };
            defs[result] = Some(inst);
            inputs[result] = match inst.op {
                Op::Query(query) => Some(Input::Query(query)),
                Op::VarAddr(var) => Some(Input::Value(Root::Variable(var))),
                Op::SlotAddr(slot) => Some(Input::Value(Root::Slot(slot))),
                Op::ObjectOf => match inputs[inst.args[0]] {
                    Some(Input::Value(root)) => Some(Input::Token(root)),
                    _ => None,
                },
                _ => None,
            };
        }
        Self {
            function,
            isa,
            defs,
            inputs,
            zero,
            idle_clocks: super::clocks::idle(function),
            written: Vec::new(),
        }
    }

    fn node(&mut self, inst: &Inst) -> Option<Node> {
        if inst.results.first().is_some_and(|&result| self.inputs[result].is_some()) {
            return None;
        }
        let type_of = |value| self.function.type_of(value);
        let mut uses = inst.args.clone();
        let all_in_more = |uses: &mut SmallVec<[Value; 4]>| uses.insert_many(0, [self.zero; 3]);
        let action = match &inst.op {
            Op::Pure(op) => calculation(self.isa, *op, type_of(inst.args[0]), type_of(inst.results[0])),
            Op::ObjectOf => Action::Lookup,
            Op::Load(access) => {
                let transfer = self.address(&mut uses, type_of(inst.results[0]), inst.results.len());
                Action::Load(Transfer { align: access.align, volatile: access.volatile, ..transfer })
            }
            Op::Store(access) => {
                let transfer = self.address(&mut uses, type_of(inst.args[2]), inst.args.len() - 2);
                Action::Store(Transfer { align: access.align, volatile: access.volatile, ..transfer })
            }
            Op::Atomic(atomic) => {
                let is_blind = atomic.order == Order::Classic && inst.results.is_empty();
                let order = if is_blind { Order::Relaxed } else { atomic.order };
                Action::Atomic(self.address(&mut uses, atomic.ty, 1), Atomic { order, ..*atomic })
            }
            Op::LoadPoison(_) => {
                Action::LoadPoison(self.address(&mut uses, type_of(inst.results[0]), inst.results.len() / 2))
            }
            Op::StorePoison(_) => {
                Action::StorePoison(self.address(&mut uses, type_of(inst.args[2]), inst.args.len() / 2 - 1))
            }
            Op::Declare(slot) => Action::Declare(*slot),
            Op::Report(code) => Action::Report(*code),
            Op::Copy { to, from } => {
                all_in_more(&mut uses);
                Action::Copy([to.align, from.align])
            }
            Op::Fill(access) => {
                all_in_more(&mut uses);
                Action::Fill(access.align)
            }
            Op::Printf(counts) => {
                all_in_more(&mut uses);
                let mut types = inst.args[1..].iter().map(|&value| type_of(value));
                Action::Printf(
                    counts.iter().map(|&count| types.by_ref().take(count.into()).collect()).collect(),
                )
            }
            Op::Collective { among, kind } => Action::Collective(*among, *kind, type_of(inst.args[0])),
            Op::Warp(kind) => {
                Action::Warp(*kind, inst.args.get(1).map_or(Type::I32, |&value| type_of(value)))
            }
            Op::ActiveMask => Action::ActiveMask,
            Op::Flight(flight) => Action::Flight(*flight),
            Op::NamedBarrier { waits } => Action::Arrive { waits: *waits },
            Op::ClusterArrive { releases } => Action::ArriveInCluster { releases: *releases },
            Op::PrintfPacked => Action::PrintfPacked,
            Op::AssertionFailed => Action::AssertionFailed,
            Op::Allocate => Action::Allocate,
            Op::Free => Action::Free,
            Op::Clock => Action::Clock { is_idle: self.idle_clocks.contains(&inst.results[0]) },
            Op::Count(counter) => Action::Count(*counter),
            Op::Hook(id) => {
                all_in_more(&mut uses);
                Action::Hook(*id)
            }
            Op::Fence { order, scope, spaces } => Action::Fence(*order, *scope, *spaces),
            Op::Unsupported(what) => Action::Unsupported(what.clone()),
            Op::Call(_) | Op::Window(_) | Op::ClusterWindow | Op::ImageTrait(_) => {
                Action::Unsupported("a kernel that was not flattened".into())
            }
            Op::Query(_) | Op::VarAddr(_) | Op::SlotAddr(_) => return None,
            Op::Barrier { .. } | Op::ClusterWait | Op::Bind { .. } => return None,
        };
        match inst.op {
            Op::Atomic(atomic) if atomic.op == AtomicOp::Load => {}
            Op::Store(_) | Op::StorePoison(_) | Op::Atomic(_) | Op::Copy { .. } | Op::Fill(_) => {
                self.written.push(inst.args[1])
            }
            _ => {}
        }
        Some(Node { action, uses, defs: inst.results.clone(), site: inst.site })
    }

    fn made_by(&self, value: Value, op: Pure) -> Option<&'f [Value]> {
        self.defs[value].filter(|inst| inst.op == Op::Pure(op)).map(|inst| inst.args.as_slice())
    }

    /// Replaces the pointer at the head of `uses` by a base and an index.
    fn address(&self, uses: &mut SmallVec<[Value; 4]>, element: Type, count: usize) -> Transfer {
        let (mut base, mut index, mut offset) = (uses[0], None, 0i64);
        while let Some(&[pointer, bytes]) = self.made_by(base, Pure::PtrAdd) {
            match self.function.constant(bytes) {
                Some(bytes) => offset = offset.wrapping_add(bytes as i64),
                None if index.is_none() => index = Some(bytes),
                None => break,
            }
            base = pointer;
        }
        let (index, scale) = index.map_or((self.zero, 0), |bytes| self.scaled(bytes));
        let narrow = |op| {
            self.made_by(index, op).map(|args| args[0]).filter(|&v| self.function.type_of(v) == Type::I32)
        };
        let (index, kind) = match (narrow(Pure::SignExtend), narrow(Pure::ZeroExtend)) {
            (Some(narrow), _) => (narrow, IndexKind::Signed32),
            (_, Some(narrow)) => (narrow, IndexKind::Unsigned32),
            _ => (index, IndexKind::Wide),
        };
        uses[0] = base;
        uses.insert(1, index);
        let (element, align) = (element.bytes().into(), element.bytes());
        Transfer {
            index: kind,
            scale,
            offset,
            element,
            count: count as u32,
            align,
            volatile: false,
            is_quiet: false,
        }
    }

    fn scaled(&self, bytes: Value) -> (Value, i64) {
        let by_constant = |op| {
            let args = self.made_by(bytes, op)?;
            Some((args[0], self.function.constant(args[1])?))
        };
        let shifted = || by_constant(Pure::Shl).map(|(index, count)| (index, 1 << (count % 64)));
        by_constant(Pure::Mul).or_else(shifted).map_or((bytes, 1), |(index, scale)| (index, scale as i64))
    }

    /// Follows the tokens of written objects back through selects and block parameters.
    fn written_roots(&mut self, layout: &[BlockId]) -> Vec<Option<Root>> {
        let mut passed = Arena::<Value, Vec<Value>>::filled(self.inputs.len(), Vec::new());
        for edge in layout.iter().flat_map(|&id| self.function.blocks[id].end.edges()) {
            for (&param, &arg) in self.function.blocks[edge.to].params.iter().zip(&edge.args) {
                passed[param].push(arg);
            }
        }
        let mut seen = FxHashSet::default();
        let mut roots = Vec::new();
        while let Some(token) = self.written.pop() {
            if !seen.insert(token) {
                continue;
            }
            match (self.inputs[token], self.made_by(token, Pure::Select)) {
                (Some(Input::Token(root)), _) => roots.push(Some(root)),
                (Some(Input::Const(0)), _) => {}
                (_, Some(args)) => self.written.extend(&args[1..]),
                _ if passed[token].is_empty() => roots.push(None),
                _ => self.written.extend(&passed[token]),
            }
        }
        roots
    }
}

fn calculation(isa: Isa, op: Pure, from: Type, to: Type) -> Action {
    if matches!(op, Pure::Bitcast | Pure::ZeroExtend) && Class::of(from) == Class::of(to) {
        return Action::Move;
    }
    let shortcut = match op {
        Pure::Select => Shortcut::Select,
        Pure::And => Shortcut::And,
        Pure::Or => Shortcut::Or,
        _ if from.bits() < 32 => Shortcut::None,
        Pure::Add | Pure::PtrAdd => Shortcut::Add,
        Pure::Sub => Shortcut::Sub,
        Pure::Mul => Shortcut::Mul,
        Pure::Shl => Shortcut::Shl,
        Pure::Xor => Shortcut::Xor,
        Pure::ShrU | Pure::ShrS => Shortcut::Shr { signed: op == Pure::ShrS },
        Pure::DivU | Pure::DivS => Shortcut::Divide { signed: op == Pure::DivS, remains: false },
        Pure::RemU | Pure::RemS => Shortcut::Divide { signed: op == Pure::RemS, remains: true },
        Pure::MinS => Shortcut::Pick(IntCmp::LeS),
        Pure::MinU => Shortcut::Pick(IntCmp::LeU),
        Pure::MaxS => Shortcut::Pick(IntCmp::GeS),
        Pure::MaxU => Shortcut::Pick(IntCmp::GeU),
        Pure::Trunc if to == Type::I32 => Shortcut::Trunc,
        Pure::ZeroExtend => Shortcut::Extend { signed: false },
        Pure::SignExtend => Shortcut::Extend { signed: true },
        Pure::Cmp(cmp) => Shortcut::Cmp(cmp),
        _ => Shortcut::None,
    };
    Action::Pure(Calculation { op, from, to, routine: routines::find(isa, op, from, to), shortcut })
}
