//! Follows undefined bits. A shadow is a poison and an origin; see [`Origin`].
//!
//! Masks, shifts, changes of width and selects only move bits, and are exact. Sums and products keep the bits
//! below the lowest undefined one, and a comparison is defined if the defined bits decide it. Any other
//! result is all undefined if an operand has an undefined bit. That follows from the origins alone, so a chain
//! of arithmetic costs no poison. Of two origins the greater goes on.

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::Sighting;
use super::decisions::{self, Detour};
use super::weaver::{self, Rules, cell, weave};
use crate::editor::{Editor, SPILL};
use crate::optimize::remove_dead_code;
use crate::prune::reach;

type Weaver<'a> = weaver::Weaver<'a, 2>;
type Shadow = [Value; 2];

struct Uninit {
    /// Whether loads may give undefined values.
    tracks: bool,
    suspect: Arena<Value, bool>,
    joins: Arena<BlockId, Option<BlockId>>,
    detours: Arena<BlockId, Option<Detour>>,
    /// For a block that receives an expression's value, a variable for the origin of its conditions.
    doubts: Arena<BlockId, Option<SlotId>>,
    /// Whether the kernel clears bits atomically, so that setting bits may be its way to write them.
    clears_bits: bool,
}

pub fn run(editor: &mut Editor, debug: &DebugInfo, tracks: bool) {
    let mut joins = decisions::expressions(editor, debug);
    remove_dead_code(editor);
    let mut given = Vec::new();
    for value in editor.function.values.ids() {
        if let ValueInfo { ty, kind: ValueKind::Undefined(var) } = editor.function.values[value] {
            let origin = Origin { holder: Holder::Variable(var), load: None, index: None };
            let shadow = [editor.constant(ty.as_int(), u64::MAX), editor.constant(Type::I64, origin.bits())];
            given.push((value, shadow));
        }
    }
    let suspect = suspects(editor, &joins, given.iter().map(|given| given.0).collect(), tracks);

    let (entries, mut doubts) = (editor.count_entries(), editor.per_block(None));
    let mut detours = Arena::default();
    for id in joins.ids() {
        let is_suspect = editor.function.blocks[id].end.operands().iter().any(|&operand| suspect[operand]);
        detours.push(is_suspect.then(|| decisions::detour(editor, &entries, id)).flatten());
        joins[id] = joins[id].filter(|_| is_suspect);
        if let Some(join) = joins[id] {
            doubts[join].get_or_insert_with(|| editor.temporary(8));
        }
    }
    let mut insts = editor.function.blocks.values().flat_map(|block| &block.insts);
    let clears_bits =
        insts.any(|inst| matches!(inst.op, Op::Atomic(Atomic { op: AtomicOp::Update(And), .. })));
    weave(editor, &mut Uninit { tracks, suspect, joins, detours, doubts, clears_bits }, &given);
}

/// The values that undefined bits can reach.
fn suspects(
    editor: &Editor,
    joins: &Arena<BlockId, Option<BlockId>>,
    mut sources: Vec<Value>,
    tracks: bool,
) -> Arena<Value, bool> {
    let (blocks, mut users) = (&editor.function.blocks, editor.per_value(Values::new()));
    for (param, args) in editor.incoming().iter() {
        args.iter().for_each(|&arg| users[arg].push(param));
    }
    for (id, block) in blocks.iter() {
        for inst in &block.insts {
            match inst.op {
                Op::Pure(_) | Op::Collective { .. } => {
                    inst.args.iter().for_each(|&arg| users[arg].push(inst.results[0]))
                }
                Op::Warp(_) => sources.extend(&inst.results),
                Op::Load(_) | Op::Atomic(_) if tracks => sources.extend(&inst.results),
                _ => {}
            }
        }
        if let Some(join) = joins[id] {
            users[block.end.operands()[0]].extend_from_slice(&blocks[join].params);
        }
    }
    reach(sources, &users)
}

impl Rules<2> for Uninit {
    fn types(ty: Type) -> [Type; 2] {
        [ty.as_int(), Type::I64]
    }

    fn follows(&self, param: Value) -> bool {
        self.suspect[param]
    }

    fn begin(&mut self, w: &mut Weaver, id: BlockId, params: &[Value]) {
        let none = w.constant(Type::I64, 0);
        if id == Function::ENTRY {
            self.doubts.values().flatten().for_each(|&slot| w.assign(slot, none));
        }
        let Some(slot) = self.doubts[id] else { return };
        let doubt = w.variable(slot);
        w.assign(slot, none);
        for &param in params {
            let shadow = w.shadow(param);
            let shadow = w.chosen_by(doubt, shadow);
            w.set(param, shadow);
        }
    }

    fn inst(&mut self, w: &mut Weaver, inst: &Inst) {
        let args = &inst.args[..];
        args[..inst.op.places()].iter().for_each(|&at| w.require(Sighting::Address, at));
        let is_clean = |values: &[Value]| values.iter().all(|&value| w.is_clean(value));
        match inst.op {
            Op::Pure(op) if !is_clean(args) => {
                let shadow = w.pure(op, args, w.type_of(inst.results[0]));
                w.set(inst.results[0], shadow);
            }
            Op::Load(access) if self.tracks => {
                let shadows = w.load_poison(access, args[0], w.type_of(inst.results[0]), inst.results.len());
                inst.results.iter().zip(shadows).for_each(|(&result, shadow)| w.set(result, shadow));
            }
            Op::Store(access) if !is_clean(&args[1..]) => {
                w.keep(inst);
                let shadows: Vec<_> = args[1..].iter().map(|&element| w.shadow(element)).collect();
                return w.store_poison(access, args[0], &shadows);
            }
            Op::Fill(access) if !is_clean(&args[1..]) => {
                w.require(Sighting::Length, args[2]);
                w.keep(inst);
                // Poison cannot be stored at any length, so the first byte stands for all.
                let (shadow, is_filled) = (w.shadow(args[1]), w.is_nonzero(args[2]));
                let shadow = shadow.map(|part| w.only_if(is_filled, part));
                return w.store_poison(access, args[0], &[shadow]);
            }
            Op::Copy { .. } => w.require(Sighting::Length, args[2]),
            Op::Atomic(atomic) if self.tracks || !is_clean(&args[1..]) => {
                return self.atomic(w, atomic, inst);
            }
            Op::Collective { among, kind } if !is_clean(args) => {
                w.keep(inst);
                let [poison, origin] = w.shadow(args[0]);
                let origin = w.collect(among, kind, origin, &args[1..]);
                let shadow = if kind == Collective::Shuffle {
                    let (poison, [_, lane]) = (w.collect(among, kind, poison, &args[1..]), w.shadow(args[1]));
                    w.chosen_by(lane, [poison, origin])
                } else {
                    w.all_undefined(origin, w.type_of(args[0]))
                };
                return inst.results.iter().for_each(|&result| w.set(result, shadow));
            }
            // Even on clean operands: its partners may be at another place, which has to do the same.
            Op::Warp(kind) => {
                w.require(Sighting::Branch, args[0]);
                w.keep(inst);
                let Some(&result) = inst.results.first() else { return };
                let shadow = w.exchanged(kind, args, w.type_of(result));
                return w.set(result, shadow);
            }
            Op::Allocate => w.require(Sighting::Length, args[0]),
            Op::Free => w.require(Sighting::Address, args[0]),
            Op::Printf(_) => args.iter().for_each(|&arg| w.require(Sighting::Printf, arg)),
            _ => {}
        }
        w.keep(inst);
    }

    fn end(&mut self, w: &mut Weaver, id: BlockId, end: &Terminator) {
        let (sighting, operand) = match *end {
            Terminator::Branch { condition, .. } => (Sighting::Branch, condition),
            Terminator::Switch { value, .. } => (Sighting::Switch, value),
            _ => return,
        };
        if w.is_clean(operand) {
            return;
        }
        let [_, mut origin] = w.shadow(operand);
        for &(condition, leaves) in self.detours[id].iter().flat_map(|detour| &detour.exits) {
            let (stays, [poison, _]) = (w.with(Xor, condition, leaves.into()), w.shadow(condition));
            let matters = w.op(Or, &[stays, poison]);
            origin = w.only_if(matters, origin);
        }
        match self.joins[id].and_then(|join| self.doubts[join]) {
            Some(slot) => {
                let earlier = w.variable(slot);
                let doubt = w.op(MaxU, &[earlier, origin]);
                w.assign(slot, doubt);
            }
            None => w.complain(sighting, origin),
        }
    }
}

impl Uninit {
    fn atomic(&self, w: &mut Weaver, atomic: Atomic, inst: &Inst) {
        let (at, operands) = (inst.args[0], &inst.args[1..]);
        let old = if self.tracks {
            w.load_poison(cell(atomic), at, atomic.ty, 1)[0]
        } else {
            Self::types(atomic.ty).map(|ty| w.constant(ty, 0))
        };
        w.keep(inst);
        inst.results.iter().filter(|_| self.tracks).for_each(|&result| w.set(result, old));
        let mut origins: Values = operands.iter().map(|&operand| w.shadow(operand)[1]).collect();
        let new = match atomic.op {
            AtomicOp::Load => return,
            AtomicOp::Store | AtomicOp::Exchange => w.shadow(operands[0]),
            op => {
                // Many work-items may write bits of one cell in one step, so it counts as all written.
                if !(self.clears_bits && matches!(op, AtomicOp::Update(And | Or))) {
                    origins.push(old[1]);
                }
                let origin = w.fold(MaxU, Type::I64, &origins);
                w.all_undefined(origin, atomic.ty)
            }
        };
        w.store_poison(cell(atomic), at, &[new]);
    }
}

impl Weaver<'_> {
    fn require(&mut self, sighting: Sighting, value: Value) {
        if !self.is_clean(value) {
            let [_, origin] = self.shadow(value);
            self.complain(sighting, origin);
        }
    }

    fn complain(&mut self, sighting: Sighting, origin: Value) {
        let (condition, key) = (self.is_origin(origin), self.with(And, origin, Origin::KEY));
        self.report(sighting, condition, &[key, origin]);
    }

    fn is_origin(&mut self, origin: Value) -> Value {
        self.with(Cmp(IntCmp::GtU), origin, Origin::COMPUTED)
    }

    fn variable(&mut self, slot: SlotId) -> Value {
        let address = self.emit(Op::SlotAddr(slot), &[], &[Type::Ptr]);
        self.emit(Op::Load(SPILL), &address, &[Type::I64])[0]
    }

    fn assign(&mut self, slot: SlotId, origin: Value) {
        let address = self.emit(Op::SlotAddr(slot), &[], &[Type::Ptr])[0];
        self.emit(Op::Store(SPILL), &[address, origin], &[]);
    }

    fn exchanged(&mut self, kind: Warp, args: &[Value], ty: Type) -> Shadow {
        if kind == Warp::Shuffle {
            let shadow = self.shuffled(args);
            let [_, lane] = self.shadow(args[2]);
            return self.chosen_by(lane, shadow);
        }
        if let Warp::Dot { odd, .. } = kind {
            let origin = self.dotted(odd, args, 1);
            return self.all_undefined(origin, ty);
        }
        let [poison, origin] = self.shadow(args[1]);
        let origin = self.emit(Op::Warp(Warp::Reduce(MaxU)), &[args[0], origin], &[Type::I64])[0];
        if kind == Warp::Ballot {
            return [self.emit(Op::Warp(kind), &[args[0], poison], &[ty])[0], origin];
        }
        self.all_undefined(origin, ty)
    }

    /// The shadow of something computed, of which every bit depends on every operand.
    fn all_undefined(&mut self, origin: Value, ty: Type) -> Shadow {
        let is_undefined = self.is_origin(origin);
        [self.convert(SignExtend, is_undefined, ty.as_int()), self.with(Or, origin, Origin::COMPUTED)]
    }

    /// `shadow`, unless what chose the value has an `origin`.
    fn chosen_by(&mut self, origin: Value, shadow: Shadow) -> Shadow {
        let (is_undefined, ty) = (self.is_origin(origin), self.type_of(shadow[0]));
        let instead = [self.constant(ty, u64::MAX), self.with(Or, origin, Origin::COMPUTED)];
        [0, 1].map(|part| self.op(Select, &[is_undefined, instead[part], shadow[part]]))
    }

    /// The shadow of a result that may have lost all the undefined bits of its operands.
    fn remaining(&mut self, poison: Value, origin: Value) -> Shadow {
        let is_left = self.is_nonzero(poison);
        [poison, self.only_if(is_left, origin)]
    }

    fn pure(&mut self, op: Pure, args: &[Value], ty: Type) -> Shadow {
        let (poisons, origins): (Values, Values) = args.iter().map(|&arg| self.shadow(arg).into()).unzip();
        let (poisons, origin) = (&poisons[..], self.fold(MaxU, Type::I64, &origins));
        let computed = self.with(Or, origin, Origin::COMPUTED);
        match op {
            And | Or => {
                // A bit is open if it is undefined, or leaves the result to the other operand.
                let [a, b] = [0, 1].map(|side| {
                    let neutral = if op == And { args[side] } else { self.not(args[side]) };
                    self.op(Or, &[neutral, poisons[side]])
                });
                let through = [self.op(And, &[poisons[0], b]), self.op(And, &[poisons[1], a])];
                // The greater, with the bit that says it is computed on top.
                let left = [0, 1].map(|side| {
                    let [_, origin] = self.remaining(through[side], origins[side]);
                    self.with(RotateLeft, origin, 63)
                });
                let worse = self.op(MaxU, &left);
                [self.op(Or, &through), self.with(RotateLeft, worse, 1)]
            }
            Xor => {
                // To flip defined bits of a partly defined word is to copy the others.
                let (poison, either) =
                    (self.op(Or, poisons), [0, 1].map(|side| self.op(Or, &[args[side], poisons[side]])));
                let flipped =
                    [self.op(And, &[poisons[0], either[1]]), self.op(And, &[poisons[1], either[0]])];
                let flipped = self.op(Or, &flipped);
                let tests = [self.is_nonzero(flipped), self.with(Cmp(IntCmp::Eq), poison, u64::MAX)];
                let is_computed = self.op(Or, &tests);
                [poison, self.op(Select, &[is_computed, computed, origin])]
            }
            Add | Sub | Mul => {
                let (either, zero) = (self.op(Or, poisons), self.constant(ty, 0));
                let upwards = self.op(Sub, &[zero, either]);
                [self.op(Or, &[either, upwards]), computed]
            }
            Shl | ShrS | ShrU | RotateLeft => {
                let count = self.with(And, poisons[1], u64::from(ty.bits() - 1));
                let ([_, count], moved) =
                    (self.remaining(count, origins[1]), self.op(op, &[poisons[0], args[1]]));
                let shadow = self.remaining(moved, origins[0]);
                self.chosen_by(count, shadow)
            }
            Bitcast => [poisons[0], origin],
            Join => [self.emit(Op::Pure(op), poisons, &[ty])[0], origin],
            Decode { format, index } => {
                let own = ((1 << format.bits()) - 1) << (format.bits() * u32::from(index));
                let poison = self.with(And, poisons[0], own);
                let [_, origin] = self.remaining(poison, origin);
                self.all_undefined(origin, ty)
            }
            ZeroExtend | SignExtend => [self.convert(op, poisons[0], ty), origin],
            Trunc => {
                let poison = self.convert(op, poisons[0], ty);
                self.remaining(poison, origin)
            }
            Select => {
                let shadow = [poisons, &origins].map(|parts| self.op(Select, &[args[0], parts[1], parts[2]]));
                self.chosen_by(origins[0], shadow)
            }
            Cmp(test) if self.type_of(args[0]).is_int() => {
                let poison = self.undecided(test, [args[0], args[1]], [poisons[0], poisons[1]]);
                self.remaining(poison, computed)
            }
            _ => self.all_undefined(origin, ty),
        }
    }

    /// Whether the undefined bits can change the answer of a comparison.
    fn undecided(&mut self, test: IntCmp, args: [Value; 2], poisons: [Value; 2]) -> Value {
        use IntCmp::*;
        let unsigned = match test {
            Eq | Ne => {
                let (either, different) = (self.op(Or, &poisons), self.op(Xor, &args));
                let (is_open, all) = (self.is_nonzero(either), self.op(Or, &[different, either]));
                let could_be_equal = self.op(Cmp(Eq), &[all, either]);
                return self.op(And, &[is_open, could_be_equal]);
            }
            LtS => LtU,
            LeS => LeU,
            GtS => GtU,
            GeS => GeU,
            _ => test,
        };
        let sign = if unsigned == test { 0 } else { 1 << (self.type_of(args[0]).bits() - 1) };
        let [[a_least, a_most], [b_least, b_most]] = [0, 1].map(|side| {
            let ordered = self.with(Xor, args[side], sign);
            let most = self.op(Or, &[ordered, poisons[side]]);
            [self.op(Xor, &[most, poisons[side]]), most]
        });
        let extremes = [[a_least, b_most], [a_most, b_least]].map(|pair| self.op(Cmp(unsigned), &pair));
        self.op(Xor, &extremes)
    }
}
