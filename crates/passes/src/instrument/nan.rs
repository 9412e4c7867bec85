//! Follows the NaNs that a launch makes from operands that are none. A shadow is a [`Mark`].
//!
//! Each making is reported with its operands, under a mark that includes a hash of them. So the mark that
//! reaches global memory finds its own operands, and the log stays small however many NaNs are made.

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::weaver::{self, Rules, cell, weave};
use super::{Maker, Mark, Sighting};
use crate::editor::Editor;

type Weaver<'a> = weaver::Weaver<'a, 1>;

/// The hash lies outside [`Origin::KEY`], so that stores are counted together whatever the operands were.
const HASH_SHIFT: u64 = Origin::KEY.trailing_ones() as u64;
const HASH_BITS: u64 = 14;
/// 2^64 over the golden ratio, which spreads every bit upwards.
const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;

struct Screen;
struct Nan(Vec<Maker>);

/// Reports each NaN that is written or taken for an integer. Without any, none can reach global memory.
pub fn screen(editor: &mut Editor) {
    weave(editor, &mut Screen, &[]);
}

pub fn run(editor: &mut Editor) -> Vec<Maker> {
    let mut rules = Nan(Vec::new());
    weave(editor, &mut rules, &[]);
    rules.0
}

/// Whether any of the floats among `values` is a NaN.
fn any_nan<const N: usize>(w: &mut weaver::Weaver<N>, values: &[Value]) -> Value {
    let floats: Values = values.iter().copied().filter(|&value| w.type_of(value).is_float()).collect();
    let tests: Values =
        floats.iter().map(|&value| w.op(FCmp(FloatCmp::UNORDERED), &[value, value])).collect();
    w.fold(Or, Type::I1, &tests)
}

impl Rules<0> for Screen {
    fn types(_: Type) -> [Type; 0] {
        []
    }

    fn inst(&mut self, w: &mut weaver::Weaver<0>, inst: &Inst) {
        let is_way_out = match inst.op {
            Op::Store(_) | Op::Atomic(_) => true,
            Op::Pure(op) => matches!(op, Bitcast | Encode(..)),
            _ => false,
        };
        if is_way_out {
            let (found, key) = (any_nan(w, &inst.args), w.constant(Type::I64, 0));
            w.report(Sighting::Nan, found, &[key]);
        }
        w.keep(inst);
    }
}

impl Rules<1> for Nan {
    fn types(_: Type) -> [Type; 1] {
        [Type::I64]
    }

    fn inst(&mut self, w: &mut Weaver, inst: &Inst) {
        let (args, results) = (&inst.args[..], &inst.results[..]);
        let read = match inst.op {
            Op::Load(access) => w.load_marks(access, args[0], w.type_of(results[0]), results.len()),
            Op::Atomic(atomic) => w.load_marks(cell(atomic), args[0], atomic.ty, 1),
            _ => Values::new(),
        };
        results.iter().zip(&read).for_each(|(&result, &mark)| w.set(result, [mark]));
        w.keep(inst);
        let marks: Values = args.iter().map(|&arg| w.shadow(arg)[0]).collect();
        let mark = match inst.op {
            Op::Store(access) => return w.store_marks(access, args[0], w.type_of(args[1]), &marks[1..]),
            Op::Atomic(atomic) if atomic.op != AtomicOp::Load => {
                let adds =
                    matches!(atomic.op, AtomicOp::Update(FAdd | Rounded { .. } | Packed(PackedOp::Add, _)));
                let kept = if adds { &read[..] } else { &[] };
                let mark = w.fold(MaxU, Type::I64, &[kept, &marks[marks.len() - 1..]].concat());
                return w.store_marks(cell(atomic), args[0], atomic.ty, &[mark]);
            }
            Op::Pure(Bitcast | FNeg | FAbs | CopySign | Flush | Encode(..)) => marks[0],
            Op::Pure(Join) => w.fold(MaxU, Type::I64, &marks),
            // The mark may be that of the float beside it.
            Op::Pure(Decode { .. }) => {
                let is_nan = any_nan(w, results);
                w.only_if(is_nan, marks[0])
            }
            Op::Pure(Select) => w.op(Select, &[args[0], marks[1], marks[2]]),
            Op::Pure(op) if w.type_of(results[0]).is_float() && w.type_of(args[0]).is_float() => {
                self.arithmetic(w, op, inst, &marks)
            }
            Op::Warp(Warp::Shuffle) => w.shuffled(args)[0],
            Op::Warp(Warp::Dot { odd, .. }) => {
                let (mark, is_nan) = (w.dotted(odd, args, 0), any_nan(w, results));
                w.only_if(is_nan, mark)
            }
            Op::Collective { among, kind } if w.type_of(args[0]).is_float() => {
                let (mark, is_nan) = (w.collect(among, kind, marks[0], &args[1..]), any_nan(w, results));
                w.only_if(is_nan, mark)
            }
            _ => return,
        };
        results.iter().for_each(|&result| w.set(result, [mark]));
    }
}

impl Nan {
    fn arithmetic(&mut self, w: &mut Weaver, op: Pure, inst: &Inst, marks: &[Value]) -> Value {
        let (is_nan, inherited) = (any_nan(w, &inst.results), w.fold(MaxU, Type::I64, marks));
        if matches!(op, FMin | FMax | Round(_) | FloatToFloat(_)) {
            return w.only_if(is_nan, inherited);
        }
        let mut hash = w.constant(Type::I64, 0);
        for &arg in &inst.args {
            let bits = w.widened(arg);
            let turned = w.with(RotateLeft, hash, 31);
            let mixed = w.op(Xor, &[turned, bits]);
            hash = w.with(Mul, mixed, SCATTER);
        }
        let hash = w.with(ShrU, hash, 64 - HASH_BITS);
        let hash = w.with(Shl, hash, HASH_SHIFT);
        let ty = w.type_of(inst.results[0]);
        let op = if let Rounded { op, .. } = op { op.plain() } else { op };
        let own = w.with(Or, hash, Mark::of(&mut self.0, Maker { op, from: ty, to: ty, site: inst.site }));

        let is_given = any_nan(w, &inst.args);
        let is_new = w.not(is_given);
        let is_made = w.op(And, &[is_nan, is_new]);
        w.report(Sighting::NanMade, is_made, &[&[own], &inst.args[..]].concat());
        let mark = w.op(Select, &[is_given, inherited, own]);
        w.only_if(is_nan, mark)
    }
}
