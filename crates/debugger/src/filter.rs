//! Finds the epochs in which a breakpoint or a watchpoint may stop, at the speed of a plain run.
//!
//! It compiles their tests into a copy of the kernel, where they pause the run. A test that cannot be compiled
//! always pauses. The copy stands in for the plain kernel only if diverged work-items come to their effects in the
//! same order, and so leave the same bytes even where they race.

use rustc_hash::{FxHashMap, FxHashSet};
use warptape_engine::{PAUSING_REPORT, Program, Run};
use warptape_ir::*;
use warptape_launch::Allocation;

use crate::expression::{Base, Node};
use crate::kernel::{Kernel, Storage, start};
use crate::strand::Spot;

const OWN: Access = Access { space: Space::Private, align: 1, volatile: false };

#[derive(Default)]
pub struct Tests {
    /// Truth values, each tested before a step.
    pub conditions: Vec<(usize, Node)>,
    /// Bytes of buffers, and whether reads and writes of them count.
    pub spots: Vec<(Spot, [bool; 2])>,
}

pub struct Filter {
    pub run: Run,
    /// It pauses only where a condition holds.
    pub is_exact: bool,
}

struct Weaver<'a> {
    kernel: &'a Kernel,
    builder: Builder<'a>,
    /// The variables that conditions read get slots, which `optimize` makes values again.
    slots: FxHashMap<SourceVarId, SlotId>,
}

impl Filter {
    /// None if no copy can stand in for the plain kernel.
    pub fn new(kernel: &Kernel, memory: &[Allocation], tests: &Tests) -> Option<Self> {
        let mut module = kernel.flat.clone().into_inner();
        let site = module.debug.sites.push(Site::default());
        let function = &mut module.functions[module.kernels[0].function];
        let mut weaver =
            Weaver { kernel, builder: Builder::new(function, site), slots: FxHashMap::default() };
        let mut conditions: FxHashMap<usize, Vec<Option<&Node>>> = FxHashMap::default();
        for (at, condition) in &tests.conditions {
            conditions.entry(*at).or_default().push(weaver.prepare(condition).then_some(condition));
        }
        for block in kernel
            .function()
            .blocks
            .ids()
            .filter(|&block| kernel.dominators.dominates(Function::ENTRY, block))
        {
            weaver.builder.block = block;
            let insts = std::mem::take(&mut weaver.builder.function.blocks[block].insts);
            for (index, inst) in insts.into_iter().map(Some).chain([None]).enumerate() {
                for condition in conditions.get(&(kernel.blocks[block].start + index)).into_iter().flatten() {
                    let holds = weaver.emit(condition.unwrap_or(&Node::Const(1)), Type::I1);
                    weaver.pause_if(holds);
                }
                if let Some(inst) = inst {
                    weaver.watch(&inst, &tests.spots);
                    weaver.copy(inst);
                }
            }
        }
        let (program, run) =
            start(validate(module).ok()?, &kernel.launch, memory, kernel.plain.setup().seed).ok()?;
        let order = |program: &Program| {
            let mut seen = FxHashSet::default();
            program
                .effect_sites()
                .filter(|&it| kernel.effect_sites.contains(&it) && seen.insert(it))
                .collect::<Vec<_>>()
        };
        let is_exact = conditions.values().flatten().all(Option::is_some);
        (order(&program) == order(&kernel.program) && run.batches() == kernel.plain.batches())
            .then_some(Self { run, is_exact })
    }
}

impl Weaver<'_> {
    /// Returns whether the node can be compiled.
    fn prepare(&mut self, node: &Node) -> bool {
        match node {
            Node::Pure { args, .. } => args.iter().all(|arg| self.prepare(arg)),
            Node::Choose(sides) => sides.iter().all(|side| self.prepare(side)),
            Node::Read(place, _) => match &place.base {
                Base::Memory => self.prepare(&place.offset),
                Base::Fixed(_) => place.offset.constant().is_some(),
                Base::Variable(var) => {
                    let Storage::Bound(bytes, _) = &self.kernel.storage[*var] else { return false };
                    let element = Element { size: 1, scalar: None };
                    let slot = Slot { name: "".into(), size: bytes.len() as u64, element, source: None };
                    self.slots.entry(*var).or_insert_with(|| self.builder.function.slots.push(slot));
                    self.prepare(&place.offset)
                }
            },
            Node::Const(_) | Node::Query(_) | Node::SlotAddress(_) | Node::Register(_) => true,
        }
    }

    fn emit(&mut self, node: &Node, ty: Type) -> Value {
        let value = match node {
            Node::Const(bits) => self.builder.constant(ty, *bits),
            Node::Pure { op, from, to, args } => {
                let args: Vec<_> = args.iter().map(|arg| self.emit(arg, *from)).collect();
                self.builder.value(Op::Pure(*op), &args, *to)
            }
            Node::Choose(sides) => {
                let args =
                    [self.emit(&sides[0], Type::I1), self.emit(&sides[1], ty), self.emit(&sides[2], ty)];
                self.builder.pure(Pure::Select, &args)
            }
            Node::Read(place, _) => {
                let (base, access) = match &place.base {
                    Base::Fixed(value) => {
                        let bytes =
                            place.offset.constant().and_then(|offset| value.bytes.get(offset as usize..));
                        return self.builder.constant(ty, crate::strand::bits_of(bytes.unwrap_or(&[])));
                    }
                    Base::Variable(var) => (Some(self.slots[var]), OWN),
                    Base::Memory => (None, Access { space: Space::Generic, ..OWN }),
                };
                let offset = self.emit(&place.offset, Type::I64);
                let place = self.place(base, offset);
                self.builder.value(Op::Load(access), &place, ty)
            }
            Node::Query(query) => self.builder.value(Op::Query(*query), &[], Type::I64),
            Node::SlotAddress(slot) => self.builder.value(Op::SlotAddr(*slot), &[], Type::Ptr),
            Node::Register(value) => *value,
        };
        self.builder.convert(Pure::Bitcast, value, ty)
    }

    /// An address and its token. Without a slot, `offset` is the address.
    fn place(&mut self, slot: Option<SlotId>, offset: Value) -> [Value; 2] {
        let builder = &mut self.builder;
        let address = match slot.map(|slot| builder.value(Op::SlotAddr(slot), &[], Type::Ptr)) {
            Some(start) => builder.pure(Pure::PtrAdd, &[start, offset]),
            None => builder.convert(Pure::Bitcast, offset, Type::Ptr),
        };
        [address, builder.value(Op::ObjectOf, &[address], Type::I32)]
    }

    fn pause_if(&mut self, holds: Value) {
        let key = self.builder.constant(Type::I64, 0);
        self.builder.emit(Op::Report(PAUSING_REPORT), &[holds, key], &[]);
    }

    fn copy(&mut self, inst: Inst) {
        if let Op::Bind { var, offset } = inst.op
            && let Some(&slot) = self.slots.get(&var)
        {
            let offset = self.builder.constant(Type::I64, offset.into());
            let [address, token] = self.place(Some(slot), offset);
            let is_truth = self.builder.type_of(inst.args[0]) == Type::I1;
            let value =
                if is_truth { self.builder.resize(inst.args[0], false, Type::I8) } else { inst.args[0] };
            self.builder.emit(Op::Store(OWN), &[address, token, value], &[]);
        }
        self.builder.function.blocks[self.builder.block].insts.push(inst);
    }

    fn watch(&mut self, inst: &Inst, spots: &[(Spot, [bool; 2])]) {
        let builder = &mut self.builder;
        let mut size = |values: &[Value]| {
            let bytes = u64::from(builder.type_of(values[0]).bytes()) * values.len() as u64;
            builder.constant(Type::I64, bytes)
        };
        // The space, the position of the address, and the length, of the read and of the write.
        let accesses = match inst.op {
            _ if spots.is_empty() => return,
            Op::Load(access) => [Some((access.space, 0, size(&inst.results))), None],
            Op::Store(access) => [None, Some((access.space, 0, size(&inst.args[2..])))],
            Op::Copy { to, from } => [Some((from.space, 2, inst.args[4])), Some((to.space, 0, inst.args[4]))],
            Op::Fill(access) => [None, Some((access.space, 0, inst.args[3]))],
            Op::Atomic(atomic) => {
                [Some((atomic.space, 0, builder.constant(Type::I64, atomic.ty.bytes().into()))); 2]
            }
            _ => return,
        };
        for (side, access) in accesses.into_iter().enumerate() {
            let Some((Space::Global | Space::Constant | Space::Generic, position, bytes)) = access else {
                continue;
            };
            for (spot, _) in spots.iter().filter(|(_, sides)| sides[side]) {
                // It overlaps if its last byte lies less than both lengths together after the spot's first.
                let builder = &mut self.builder;
                let address = builder.convert(Pure::Bitcast, inst.args[position], Type::I64);
                let [before, rest] =
                    [spot.address + 1, spot.bytes - 1].map(|bits| builder.constant(Type::I64, bits));
                let (shift, room) =
                    (builder.pure(Pure::Sub, &[bytes, before]), builder.pure(Pure::Add, &[bytes, rest]));
                let last = builder.pure(Pure::Add, &[address, shift]);
                let overlaps = builder.pure(Pure::Cmp(IntCmp::LtU), &[last, room]);
                self.pause_if(overlaps);
            }
        }
    }
}
