//! Follows wrapped integers to addresses. A shadow is a [`Mark`] and the two operands of its maker.
//!
//! Signed arithmetic wraps when its result does not fit. Other arithmetic may have had a negative `int` for
//! an operand, so it has surely wrapped only if the result fits under neither reading. One that has just
//! gone below zero or past the greatest signed number is marked for as long as its top bit stays set, and is
//! wrong once it is widened or divided the wrong way. Masks and unsigned reductions end a mark.

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::weaver::{self, Rules, weave};
use super::{Maker, Mark, Sighting};
use crate::editor::Editor;

type Weaver<'a> = weaver::Weaver<'a, 3>;
type Shadow = [Value; 3];

/// Wrong however it is read. No other mark is as great.
const WRONG: u64 = Mark::ABOVE | Mark::BELOW;

struct Overflow<'a> {
    debug: &'a DebugInfo,
    makers: Vec<Maker>,
    /// The values that stand for numbers. To cut any other short is to unpack it.
    counted: Arena<Value, bool>,
}

pub fn run(editor: &mut Editor, debug: &DebugInfo) -> Vec<Maker> {
    let mut rules = Overflow { debug, makers: Vec::new(), counted: editor.per_value(false) };
    weave(editor, &mut rules, &[]);
    rules.makers
}

impl Rules<3> for Overflow<'_> {
    fn types(_: Type) -> [Type; 3] {
        [Type::I64; 3]
    }

    fn inst(&mut self, w: &mut Weaver, inst: &Inst) {
        let (args, results) = (&inst.args[..], &inst.results[..]);
        for &at in &args[..inst.op.places()] {
            let shadow = w.shadow(at);
            let (is_wrapped, key) = (w.is_nonzero(shadow[0]), w.with(And, shadow[0], Mark::MAKER));
            w.report(Sighting::Wrapped, is_wrapped, &[&[key], &shadow[..]].concat());
        }
        let is_kept = |access: Access, ty: Type| {
            !matches!(access.space, Space::Global | Space::Constant) && !ty.is_float()
        };
        if let Op::Load(access) = inst.op
            && is_kept(access, w.type_of(results[0]))
        {
            let marks = w.load_marks(access, args[0], w.type_of(results[0]), results.len());
            let zero = w.constant(Type::I64, 0);
            results.iter().zip(marks).for_each(|(&result, mark)| w.set(result, [mark, zero, zero]));
        }
        w.keep(inst);
        match inst.op {
            Op::Store(access) if is_kept(access, w.type_of(args[1])) => {
                let stored = |&element: &Value| {
                    let [mark, ..] = w.shadow(element);
                    let (is_marked, stored) = (w.is_nonzero(mark), w.with(Or, mark, Mark::STORED));
                    w.only_if(is_marked, stored)
                };
                let marks: Values = args[1..].iter().map(stored).collect();
                w.store_marks(access, args[0], w.type_of(args[1]), &marks);
            }
            Op::Pure(op) if !w.type_of(results[0]).is_float() && w.type_of(results[0]).bits() > 8 => {
                self.counted[results[0]] = matches!(op, Add | Sub | Mul);
                if let Some(shadow) = self.pure(w, op, args, results[0]) {
                    w.set(results[0], shadow);
                }
            }
            Op::Query(_) => self.counted[results[0]] = true,
            _ => {}
        }
    }
}

impl Overflow<'_> {
    fn pure(&mut self, w: &mut Weaver, op: Pure, args: &[Value], result: Value) -> Option<Shadow> {
        let shadows: Vec<Shadow> = args.iter().map(|&arg| w.shadow(arg)).collect();
        let first = shadows[0];
        Some(match op {
            // That packs a number beside another.
            Shl if w.editor.function.constant(args[1]) >= Some(32) => return None,
            Add | Sub | Mul | Shl => {
                let (inherited, own) = (w.carried(&shadows, result), self.make(w, op, args, result));
                w.greater(inherited, own)
            }
            // A wrapped number that is cut to 16 bits is a hash that is reduced.
            Trunc if w.type_of(result) == Type::I16 && self.counted[args[0]] => {
                let (is_plain, own) =
                    (w.with(Cmp(IntCmp::LtU), first[0], WRONG), self.make(w, op, args, result));
                [w.only_if(is_plain, own[0]), own[1], own[2]]
            }
            Trunc if self.counted[args[0]] => {
                let mut own = self.make(w, op, args, result);
                // CUDA cuts a generic address short to get the one in its space.
                if w.type_of(args[0]) == Type::I64 {
                    let high = w.with(ShrU, args[0], 32);
                    for tag in [Space::LOCAL_TAG, Space::PRIVATE_TAG] {
                        let is_number = w.with(Cmp(IntCmp::Ne), high, tag << 24);
                        own[0] = w.only_if(is_number, own[0]);
                    }
                }
                w.greater(first, own)
            }
            Trunc if w.type_of(result) == Type::I32 => first,
            Or | Xor => w.carried(&shadows, result),
            PtrAdd => w.greater(first, shadows[1]),
            Bitcast => first,
            Select => [0, 1, 2].map(|part| w.op(Select, &[args[0], shadows[1][part], shadows[2][part]])),
            ZeroExtend | DivU => w.wrong_if(first, Mark::BELOW),
            SignExtend | DivS => w.wrong_if(first, Mark::ABOVE),
            RemS | ShrS => w.wrong_if(first, Mark::SIGNED),
            MinS | MaxS => {
                let either = w.greater(first, shadows[1]);
                w.wrong_if(either, Mark::SIGNED)
            }
            _ => return None,
        })
    }

    /// The shadow that an operation gives its result by itself.
    fn make(&mut self, w: &mut Weaver, mut op: Pure, args: &[Value], result: Value) -> Shadow {
        let (a, mut b, ty) = (args[0], args[args.len() - 1], w.type_of(result));
        // That is how the compiler writes `--`.
        if op == Add && w.editor.function.constant(b) == Some(ty.mask()) {
            (op, b) = (Sub, w.constant(ty, 1));
        }
        let mark = Mark::of(&mut self.makers, Maker { op, from: w.type_of(a), to: ty, site: w.site });
        let [unsigned, signed] = w.overflows(op, a, b, result);
        let is_signed = self.debug.sites[w.site].signed;
        let mut flagged = |condition, flags| {
            let mark = w.constant(Type::I64, mark | flags);
            w.only_if(condition, mark)
        };
        let mark = if is_signed {
            flagged(signed, WRONG | Mark::SIGNED)
        } else {
            let marks = [flagged(unsigned, Mark::BELOW), flagged(signed, Mark::ABOVE)];
            let mark = w.op(Or, &marks);
            w.lasting(mark, result)
        };
        [mark, w.widened(a), w.widened(b)]
    }
}

impl Weaver<'_> {
    fn is_negative(&mut self, value: Value) -> Value {
        self.with(Cmp(IntCmp::LtS), value, 0)
    }

    /// Whether `result` is not the true one for unsigned operands, and for signed ones.
    fn overflows(&mut self, op: Pure, a: Value, b: Value, result: Value) -> [Value; 2] {
        let differ = |this: &mut Self, x, y| this.op(Cmp(IntCmp::Ne), &[x, y]);
        match op {
            Add | Sub => {
                let (sum, part) = if op == Add { (result, a) } else { (a, result) };
                let signs = [self.op(Xor, &[sum, part]), self.op(Xor, &[sum, b])];
                let both = self.op(And, &signs);
                [self.op(Cmp(IntCmp::LtU), &[sum, b]), self.is_negative(both)]
            }
            Mul => {
                let [unsigned, signed] = [MulHiU, MulHiS].map(|high| self.op(high, &[a, b]));
                let sign = self.with(ShrS, result, u64::from(self.type_of(result).bits() - 1));
                [self.is_nonzero(unsigned), differ(self, signed, sign)]
            }
            Shl => [ShrU, ShrS].map(|back| {
                let restored = self.op(back, &[result, b]);
                differ(self, restored, a)
            }),
            _ => [ZeroExtend, SignExtend].map(|back| {
                let restored = self.convert(back, result, self.type_of(a));
                differ(self, restored, a)
            }),
        }
    }

    /// `mark`, unless it depends on how `value` is read and that no longer matters. All 64 bits of an
    /// address wrap alike, so there it never does.
    fn lasting(&mut self, mark: Value, value: Value) -> Value {
        let mut lasts = self.with(Cmp(IntCmp::GeU), mark, WRONG);
        if self.type_of(value).bits() < 64 {
            let is_ambiguous = self.is_negative(value);
            lasts = self.op(Or, &[lasts, is_ambiguous]);
        }
        self.only_if(lasts, mark)
    }

    /// What `result` inherits from two operands.
    fn carried(&mut self, shadows: &[Shadow], result: Value) -> Shadow {
        let [mark, a, b] = self.greater(shadows[0], shadows[1]);
        [self.lasting(mark, result), a, b]
    }

    fn greater(&mut self, x: Shadow, y: Shadow) -> Shadow {
        let zero = self.constant(Type::I64, 0);
        if x[0] == zero || y[0] == zero {
            return if x[0] == zero { y } else { x };
        }
        let is_first = self.op(Cmp(IntCmp::GeU), &[x[0], y[0]]);
        [0, 1, 2].map(|part| self.op(Select, &[is_first, x[part], y[part]]))
    }

    /// A mark with `flag` is now surely wrong, and any other is gone.
    fn wrong_if(&mut self, [mark, a, b]: Shadow, flag: u64) -> Shadow {
        let (flag, wrong) = (self.with(And, mark, flag), self.with(Or, mark, WRONG));
        let is_flagged = self.is_nonzero(flag);
        [self.only_if(is_flagged, wrong), a, b]
    }
}
