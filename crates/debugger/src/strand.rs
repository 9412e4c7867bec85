//! One work-item, as the user knows it: an interpreter of the flattened kernel.
//!
//! It works out its own values, variables and private memory. At each effect it waits, and is told what the
//! engine's run of the optimised kernel did there. So it has every value that the optimiser removed, and cannot
//! change the run. Where it would have done something else than the engine did, it is *lost*, and shows nothing.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use warptape_engine::{EffectKind, Item, ObjectId, Root};
use warptape_ir::*;

use crate::kernel::{Calculation, FIRST_SLOT, Kernel, Storage};
use crate::lines::LineId;

/// How far a work-item has come: a count of jumps into cycles that are no loops, the head and the turn of each
/// loop around it, and its step. It only grows, and is equal for work-items that run side by side.
pub type Stamp = SmallVec<[u64; 6]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    /// It stands before an effect.
    Waiting(EffectKind),
    Ended,
    Lost,
}

/// What is known of one of a work-item's own bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Known {
    Value,
    Unset,
    /// It is part of the address of a variable that has none.
    Unavailable,
}

/// The bytes that an access is meant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spot {
    pub token: u32,
    pub address: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Strand {
    pub item: Item,
    pub state: State,
    pub at: usize,
    pub stamp: Stamp,
    pub values: Vec<u64>,
    pub own: Vec<u8>,
    pub known: Vec<Known>,
    /// The line of the last step that had one.
    pub line: Option<LineId>,
    pub barriers: u64,
    lap: Lap,
}

/// Finds the turns of a loop that never leaves its line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Lap {
    Starting { again: bool },
    OnOneLine,
    Moved,
}

impl Strand {
    pub fn new(kernel: &Kernel, item: Item) -> Self {
        let mut strand = Self {
            item,
            state: State::Ready,
            at: 0,
            stamp: smallvec![0, 0],
            values: kernel.values.clone(),
            own: vec![0; kernel.own_bytes],
            known: vec![Known::Unset; kernel.own_bytes],
            line: None,
            barriers: 0,
            lap: Lap::Moved,
        };
        strand.arrive(kernel, 0);
        strand
    }

    pub fn is_alive(&self) -> bool {
        !matches!(self.state, State::Ended | State::Lost)
    }

    /// The outermost line that its next step enters.
    pub fn enters(&self, kernel: &Kernel) -> Option<LineId> {
        kernel.lines.entered(self.line, kernel.steps[self.at].line?)
    }

    /// Whether its next step starts another turn of a loop that has not left its line.
    pub fn repeats(&self) -> bool {
        self.lap == Lap::Starting { again: true }
    }

    #[inline]
    pub fn value(&self, value: Value) -> u64 {
        self.values[value.index()]
    }

    /// What its next step reads, and what it writes.
    pub fn spots(&self, kernel: &Kernel) -> [Option<Spot>; 2] {
        let Some(inst) = kernel.inst(self.at) else { return [None; 2] };
        let spot = |place: usize, bytes: u64| {
            let (address, token) = (self.value(inst.args[place]), self.value(inst.args[place + 1]) as u32);
            let is_lost = token == ObjectId::NOWHERE.0 && kernel.flat.dialect == Dialect::Cuda;
            let token = if is_lost {
                kernel.lookup(address)
            } else {
                kernel.plain.resolve(ObjectId(token), address).0
            };
            Some(Spot { token, address, bytes })
        };
        let size =
            |values: &[Value]| u64::from(kernel.function().type_of(values[0]).bytes()) * values.len() as u64;
        match inst.op {
            Op::Load(_) => [spot(0, size(&inst.results)), None],
            Op::Store(_) => [None, spot(0, size(&inst.args[2..]))],
            Op::Copy { .. } => [spot(2, self.value(inst.args[4])), spot(0, self.value(inst.args[4]))],
            Op::Fill(_) => [None, spot(0, self.value(inst.args[3]))],
            Op::Atomic(Atomic { op, ty, .. }) => {
                let cell = spot(0, ty.bytes().into());
                [cell.filter(|_| op != AtomicOp::Store), cell.filter(|_| op != AtomicOp::Load)]
            }
            _ => [None; 2],
        }
    }

    /// Those of its own bytes that its next step reads from memory, and those that it gives a value.
    pub fn own_spans(&self, kernel: &Kernel) -> [Option<Range<usize>>; 2] {
        match kernel.inst(self.at) {
            Some(Inst { op: Op::Bind { var, offset }, args, .. }) => {
                let info = kernel.function().values[args[0]];
                let is_set = !matches!(info.kind, ValueKind::Undefined(Some(_)));
                [None, bound_span(kernel, *var, *offset, info.ty).filter(|_| is_set)]
            }
            _ => self.spots(kernel).map(|spot| spot?.own(kernel)),
        }
    }

    /// Takes a step that is no effect.
    #[inline]
    pub fn step(&mut self, kernel: &Kernel) {
        self.leave_step(kernel);
        if let Some(Calculation { op, from, to, args, result }) = kernel.steps[self.at].pure {
            self.values[result as usize] = eval(op, from, to, args.map(|arg| self.values[arg as usize]));
        } else if let Some(inst) = kernel.inst(self.at) {
            self.execute(kernel, inst);
        } else {
            return self.branch(kernel);
        }
        self.arrive(kernel, self.at + 1);
    }

    /// Passes an effect, which read these bytes or gave this result.
    pub fn pass(&mut self, kernel: &Kernel, given: &[u8]) {
        self.leave_step(kernel);
        let Some(inst) = kernel.inst(self.at) else { return self.give_up(State::Ended) };
        self.barriers += u64::from(self.state == State::Waiting(EffectKind::Barrier));
        self.receive(kernel, inst, given);
        if let (Op::Copy { .. }, [_, Some(to)]) = (&inst.op, self.own_spans(kernel)) {
            // A read that is out of bounds gives no bytes, and stands for zeros.
            self.own[to.clone()].fill(0);
            self.own[to.clone()].iter_mut().zip(given).for_each(|(byte, given)| *byte = *given);
            self.known[to].fill(Known::Value);
        }
        self.arrive(kernel, self.at + 1);
    }

    pub fn give_up(&mut self, state: State) {
        (self.state, self.values, self.own, self.known) = (state, Vec::new(), Vec::new(), Vec::new());
    }

    /// The bytes that its next step, a store, writes.
    pub fn stored(&self, kernel: &Kernel, inst: &Inst) -> SmallVec<[u8; 32]> {
        let size = kernel.function().type_of(inst.args[2]).bytes() as usize;
        inst.args[2..].iter().flat_map(|&arg| self.value(arg).to_le_bytes().into_iter().take(size)).collect()
    }

    fn receive(&mut self, kernel: &Kernel, inst: &Inst, given: &[u8]) {
        for (index, result) in inst.results.iter().enumerate() {
            let ty = kernel.function().type_of(*result);
            let bytes = given.chunks(ty.bytes() as usize).nth(index).unwrap_or(&[]);
            self.values[result.index()] = bits_of(bytes) & ty.mask();
        }
    }

    #[inline]
    fn leave_step(&mut self, kernel: &Kernel) {
        let Some(line) = kernel.steps[self.at].line else { return };
        self.lap = match self.lap {
            Lap::Starting { .. } => Lap::OnOneLine,
            Lap::OnOneLine if self.line == Some(line) => Lap::OnOneLine,
            _ => Lap::Moved,
        };
        self.line = Some(line);
    }

    #[inline]
    fn arrive(&mut self, kernel: &Kernel, at: usize) {
        self.at = at;
        if let Some(last) = self.stamp.last_mut() {
            *last = at as u64;
        }
        let effect = if kernel.steps[at].pure.is_some() { None } else { self.effect(kernel) };
        self.state = effect.map_or(State::Ready, State::Waiting);
    }

    fn effect(&self, kernel: &Kernel) -> Option<EffectKind> {
        let Some(inst) = kernel.inst(self.at) else {
            let end = &kernel.function().blocks[kernel.steps[self.at].block].end;
            return matches!(end, Terminator::Return(_) | Terminator::Exit | Terminator::Trap)
                .then_some(EffectKind::End);
        };
        match inst.op {
            Op::Barrier { .. } | Op::NamedBarrier { waits: true } | Op::ClusterWait => {
                Some(EffectKind::Barrier)
            }
            Op::Query(_) | Op::VarAddr(_) | Op::SlotAddr(_) | Op::ObjectOf | Op::Bind { .. } => None,
            Op::Declare(_) | Op::Fence { .. } | Op::Flight(_) | Op::Report(_) => None,
            Op::NamedBarrier { .. } | Op::ClusterArrive { .. } => None,
            _ if inst.op.places() == 0 => Some(EffectKind::Other),
            _ => {
                let is_shared = |spot: &Spot| kernel.object(spot.token).region().is_some();
                self.spots(kernel).iter().flatten().any(is_shared).then_some(EffectKind::Access)
            }
        }
    }

    fn execute(&mut self, kernel: &Kernel, inst: &Inst) {
        let result = match inst.op {
            Op::Query(query) => answer(kernel, self.item, query),
            Op::VarAddr(var) => kernel.plain.root(Root::Variable(var)).map_or(0, |(address, id)| {
                let is_ranked = kernel.plain.rank_of(id).is_some();
                if is_ranked { address | answer(kernel, self.item, Query::LocalWindow) } else { address }
            }),
            Op::SlotAddr(slot) => kernel.slots[slot].address,
            Op::ObjectOf => self.token(kernel, inst.args[0]).into(),
            Op::Bind { var, offset } => return self.bind(kernel, var, offset, inst.args[0]),
            Op::Declare(slot) => {
                let home = &kernel.slots[slot];
                self.known[home.bytes.clone()].fill(Known::Unset);
                return self.own[home.bytes.clone()]
                    .iter_mut()
                    .filter(|_| !home.is_kept)
                    .for_each(|byte| *byte = 0);
            }
            _ => return self.access(kernel, inst),
        };
        self.values[inst.results[0].index()] = result;
    }

    /// The engine knows the object of a parameter and of a variable's address, wherever that points.
    fn token(&self, kernel: &Kernel, pointer: Value) -> u32 {
        let entry = &kernel.function().blocks[Function::ENTRY];
        let root = entry.params.iter().position(|&param| param == pointer).map(Root::Param).or_else(|| {
            let mut leaves = entry.insts.iter().take_while(|inst| inst.op.places() == 0);
            match leaves.find(|inst| inst.results.first() == Some(&pointer))?.op {
                Op::VarAddr(var) => Some(Root::Variable(var)),
                Op::SlotAddr(slot) => Some(Root::Slot(slot)),
                _ => None,
            }
        });
        match root {
            Some(Root::Slot(slot)) => FIRST_SLOT + slot.0,
            Some(root) => kernel.plain.root(root).map_or(0, |root| root.1.0),
            None => kernel.lookup(self.value(pointer)),
        }
    }

    fn bind(&mut self, kernel: &Kernel, var: SourceVarId, offset: u32, value: Value) {
        let ValueInfo { ty, kind } = kernel.function().values[value];
        let Some(span) = bound_span(kernel, var, offset, ty) else { return };
        let bits = self.value(value).to_le_bytes();
        self.own[span.clone()].copy_from_slice(&bits[..span.len()]);
        self.known[span].fill(match kind {
            ValueKind::Undefined(None) if ty == Type::Ptr => Known::Unavailable,
            ValueKind::Undefined(_) => Known::Unset,
            _ => Known::Value,
        });
    }

    /// An access to private or constant memory. One that is out of bounds reads zeros and writes nothing.
    fn access(&mut self, kernel: &Kernel, inst: &Inst) {
        let [from, to] = self.spots(kernel);
        let (mut bytes, mut known): (SmallVec<[u8; 32]>, SmallVec<[Known; 32]>) = Default::default();
        if let Some(span) = from.and_then(|spot| spot.own(kernel)) {
            (bytes, known) = (self.own[span.clone()].into(), self.known[span].into());
        } else if let Some(spot) = from {
            let contents = kernel.plain.contents(&[], ObjectId(spot.token), 0);
            bytes = contents.zip(spot.within(kernel)).map_or(&[][..], |(all, span)| &all[span]).into();
        }
        let (old, operand) = (bits_of(&bytes), |position: usize| self.value(inst.args[position]));
        let new: SmallVec<[u8; 32]> = match inst.op {
            Op::Store(_) => self.stored(kernel, inst),
            Op::Fill(_) => {
                smallvec![operand(2) as u8; to.and_then(|spot| spot.own(kernel)).map_or(0, |to| to.len())]
            }
            Op::Atomic(Atomic { op, ty, .. }) => SmallVec::from_slice(&u64::to_le_bytes(match op {
                AtomicOp::Store | AtomicOp::Exchange => operand(2),
                AtomicOp::CompareExchange if old == operand(2) => operand(3),
                AtomicOp::Update(op) => eval(op, ty, ty, [old, operand(2), 0]),
                AtomicOp::Load | AtomicOp::CompareExchange => old,
            })),
            _ => bytes.clone(),
        };
        self.receive(kernel, inst, &bytes);
        for (index, at) in to.and_then(|spot| spot.own(kernel)).unwrap_or_default().enumerate() {
            self.own[at] = new.get(index).copied().unwrap_or(0);
            self.known[at] = known.get(index).copied().unwrap_or(Known::Value);
        }
    }

    /// The way out of its block that it takes, once it stands at that block's end.
    pub fn edge<'k>(&self, kernel: &'k Kernel) -> Option<&'k Edge> {
        Some(match &kernel.function().blocks[kernel.steps[self.at].block].end {
            Terminator::Jump(edge) => edge,
            Terminator::Branch { condition, then, otherwise } => {
                if self.value(*condition) != 0 {
                    then
                } else {
                    otherwise
                }
            }
            Terminator::Switch { value, cases, default } => {
                cases.iter().find(|case| case.0 == self.value(*value)).map_or(default, |case| &case.1)
            }
            Terminator::Return(_) | Terminator::Exit | Terminator::Trap => return None,
        })
    }

    fn branch(&mut self, kernel: &Kernel) {
        let (function, Some(edge)) = (kernel.function(), self.edge(kernel)) else { return };
        let passed: SmallVec<[u64; 16]> = edge.args.iter().map(|&arg| self.value(arg)).collect();
        for (param, bits) in function.blocks[edge.to].params.iter().zip(passed) {
            self.values[param.index()] = bits;
        }
        let target = &kernel.blocks[edge.to];
        let (is_head, is_back) = (!target.heads.is_empty(), target.heads.contains(&self.at));
        self.stamp.truncate(1 + 2 * (target.depth - usize::from(is_head && !is_back)));
        if is_back {
            self.stamp[2 * target.depth] += 1;
        } else {
            self.stamp[0] += u64::from(target.start <= self.at);
            self.stamp.extend([target.start as u64, 0].into_iter().filter(|_| is_head));
        }
        if is_head {
            self.lap = Lap::Starting { again: is_back && self.lap == Lap::OnOneLine };
        }
        self.stamp.push(0);
        self.arrive(kernel, target.start);
    }
}

impl Spot {
    /// Its bytes, from the start of its object, if they all lie in that.
    pub fn within(&self, kernel: &Kernel) -> Option<Range<usize>> {
        let (start, size) = kernel.extent(self.token);
        let offset = self.address.wrapping_sub(start);
        (offset <= size.checked_sub(self.bytes)?).then(|| offset as usize..(offset + self.bytes) as usize)
    }

    /// Its bytes among a work-item's own, if it lies in private memory.
    pub fn own(&self, kernel: &Kernel) -> Option<Range<usize>> {
        let (start, span) = (kernel.slot(self.token)?.bytes.start, self.within(kernel)?);
        Some(start + span.start..start + span.end)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.address.wrapping_sub(other.address) < other.bytes
            || other.address.wrapping_sub(self.address) < self.bytes
    }
}

fn bound_span(kernel: &Kernel, var: SourceVarId, offset: u32, ty: Type) -> Option<Range<usize>> {
    let Storage::Bound(bytes, _) = &kernel.storage[var] else { return None };
    Some(bytes.start + offset as usize..bytes.start + (offset + ty.bytes()) as usize)
}

/// The number that the first eight bytes make.
pub fn bits_of(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

pub fn answer(kernel: &Kernel, item: Item, query: Query) -> u64 {
    let geometry = &kernel.launch.geometry;
    let (all, dimension) = match query {
        Query::GlobalId(d) => (geometry.global_id(item.group, item.index), d),
        Query::LocalId(d) => (geometry.local_id(item.index), d),
        Query::GroupId(d) => (geometry.group_id(item.group), d),
        Query::GlobalSize(d) => (geometry.global, d),
        Query::LocalSize(d) => (geometry.local.map(u64::from), d),
        Query::GroupCount(d) => (geometry.groups(), d),
        Query::GlobalOffset(d) => (geometry.offset, d),
        Query::Dimensions => return geometry.dimensions.into(),
        Query::DynamicBytes => return kernel.launch.surroundings.dynamic_local_bytes,
        Query::HasClusters => return kernel.launch.surroundings.cluster.is_some().into(),
        Query::ClusterSize(d) => (kernel.launch.surroundings.cluster.unwrap_or([1; 3]).map(u64::from), d),
        Query::LocalWindow => {
            let rank = kernel.launch.clusters().rank(item.group);
            return Space::LOCAL_TAG << 56 | u64::from(rank) << Space::RANK_SHIFT;
        }
        Query::Image(position, asked) => {
            let image = kernel.launch.surroundings.image(position as usize);
            return image.map_or(0, |image| image.answer(position as usize, asked));
        }
    };
    all[usize::from(dimension)]
}
