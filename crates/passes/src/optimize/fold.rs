//! Exact identities of pure operations.
//!
//! Floats have none beyond constants: even `x * 1` changes a NaN's payload. A pointer is never traded for
//! another with the same bits, since it might belong to another object.

use warptape_ir::Pure::*;
use warptape_ir::*;

use super::number::{Expr, Numbering};

impl Numbering<'_> {
    /// Puts interchangeable operands in one order, with a constant second.
    pub fn ordered(&self, expr: Expr) -> Expr {
        let [a, b, c] = expr.args;
        let op = match expr.op {
            _ if (self.bits(a).is_some(), a) <= (self.bits(b).is_some(), b) => return expr,
            // Of two NaNs, a double keeps the second.
            _ if expr.ty == Type::F64 => return expr,
            Add | Mul | MulHiS | MulHiU | And | Or | Xor | MinS | MinU | MaxS | MaxU | FAdd | FMul => expr.op,
            Fma => return Expr { args: [b, a, c], ..expr },
            Cmp(test) => Cmp(mirrored(test)),
            _ => return expr,
        };
        Expr { op, args: [b, a, b], ..expr }
    }

    /// The value of `expr`, if there is a better way to it.
    pub fn fold(&mut self, expr: Expr) -> Option<Value> {
        let Expr { op, args: [a, b, c], ty } = expr;
        if op == Select {
            return self.fold_select(a, b, c, ty);
        }
        if let Some(value) = self.fold_constants(expr) {
            return Some(value);
        }
        match op {
            Bitcast | Trunc | ZeroExtend | SignExtend => self.fold_conversion(op, a, ty),
            And | Or | MinS | MinU | MaxS | MaxU if a == b => Some(a),
            Sub | Xor if a == b => Some(self.editor.constant(ty, 0)),
            Cmp(_) if a == b => Some(self.editor.constant(ty, eval(op, Type::I64, ty, [0; 3]))),
            And | Or | Xor if self.bits(b).is_none() => {
                let (x, y) = (self.expr(a)?, self.expr(b)?);
                let truths = [x.args[0], y.args[0]];
                let alike = x.op == y.op && matches!(x.op, ZeroExtend | SignExtend);
                (alike && truths.iter().all(|&truth| self.editor.type_of(truth) == Type::I1)).then(|| {
                    let both = self.make(op, &truths, Type::I1);
                    self.make(x.op, &[both], ty)
                })
            }
            _ => self.fold_with_constant(op, a, self.bits(b)?, ty),
        }
    }

    /// Evaluates an expression whose operands are constants, or a choice of two constants.
    fn fold_constants(&mut self, Expr { op, args, ty }: Expr) -> Option<Value> {
        if op == PtrAdd {
            return None;
        }
        let from = self.editor.type_of(args[0]);
        let mut choice = None;
        let (mut set, mut clear) = ([0; 3], [0; 3]);
        for (index, &arg) in args[..op.arity()].iter().enumerate() {
            [set[index], clear[index]] = match self.bits(arg) {
                Some(bits) => [bits; 2],
                None => self.two_valued(arg).filter(|&(on, _)| *choice.get_or_insert(on) == on)?.1,
            };
        }
        let [set, clear] = [set, clear].map(|args| self.editor.constant(ty, eval(op, from, ty, args)));
        Some(choice.map_or(set, |condition| self.make(Select, &[condition, set, clear], ty)))
    }

    /// The condition that alone decides `value`, and its bits when that is set and when it is clear.
    pub fn two_valued(&self, value: Value) -> Option<(Value, [u64; 2])> {
        let Expr { op, args: [condition, set, clear], ty } = self.expr(value)?;
        match op {
            _ if self.editor.type_of(condition) != Type::I1 => None,
            ZeroExtend => Some((condition, [1, 0])),
            SignExtend => Some((condition, [ty.mask(), 0])),
            Select => Some((condition, [self.bits(set)?, self.bits(clear)?])),
            _ => None,
        }
    }

    /// The condition that `condition` is the opposite of.
    pub fn negated(&self, condition: Value) -> Option<Value> {
        self.with_constant(condition, Xor).map(|(inner, _)| inner)
    }

    fn not(&mut self, condition: Value) -> Value {
        self.apply(Xor, condition, 1)
    }

    /// The operands of `value`, if it is `op` with a constant.
    fn with_constant(&self, value: Value, op: Pure) -> Option<(Value, u64)> {
        let expr = self.expr(value).filter(|expr| expr.op == op)?;
        Some((expr.args[0], self.bits(expr.args[1])?))
    }

    fn apply(&mut self, op: Pure, value: Value, bits: u64) -> Value {
        let ty = self.editor.type_of(value);
        let constant = self.editor.constant(if op == PtrAdd { Type::I64 } else { ty }, bits);
        self.make(op, &[value, constant], ty)
    }

    fn is_non_negative(&self, value: Value) -> bool {
        self.ceiling(value) <= self.editor.type_of(value).mask() >> 1
    }

    fn fold_select(&mut self, condition: Value, set: Value, clear: Value, ty: Type) -> Option<Value> {
        if let Some(bits) = self.bits(condition) {
            return Some(if bits != 0 { set } else { clear });
        }
        if let Some(inner) = self.negated(condition) {
            return Some(self.make(Select, &[inner, clear, set], ty));
        }
        Some(match (self.bits(set), self.bits(clear)) {
            _ if set == clear => set,
            (Some(1), _) if ty == Type::I1 => self.make(Or, &[condition, clear], ty),
            (_, Some(0)) if ty == Type::I1 => self.make(And, &[condition, set], ty),
            (Some(0), Some(1)) if ty == Type::I1 => self.not(condition),
            (Some(1), Some(0)) if ty.is_int() => self.make(ZeroExtend, &[condition], ty),
            _ => return None,
        })
    }

    fn fold_conversion(&mut self, op: Pure, value: Value, to: Type) -> Option<Value> {
        let Expr { op: inner, args: [source, ..], ty: middle } = self.expr(value)?;
        let from = self.editor.type_of(source);
        let fits =
            || if op == SignExtend { middle.mask() >> 1 } else { middle.mask() } >= self.ceiling(source);
        let widen = match (inner, op) {
            (Bitcast, Bitcast) if from != Type::Ptr => Bitcast,
            (ZeroExtend | SignExtend | Trunc, Trunc) | (SignExtend, SignExtend) => inner,
            (ZeroExtend, ZeroExtend | SignExtend) => ZeroExtend,
            (Trunc, ZeroExtend | SignExtend) if fits() => ZeroExtend,
            _ => return None,
        };
        let op = if to.bits() < from.bits() { Trunc } else { widen };
        Some(if from == to { source } else { self.make(op, &[source], to) })
    }

    fn fold_with_constant(&mut self, op: Pure, a: Value, k: u64, ty: Type) -> Option<Value> {
        let width = u64::from(ty.bits());
        let power = k.is_power_of_two();
        let log = u64::from(k.trailing_zeros());
        if matches!(op, Add | PtrAdd | Mul | And | Or | Xor)
            && let Some((inner, first)) = self.with_constant(a, op)
        {
            return Some(self.apply(op, inner, eval(op, ty, ty, [first, k, 0])));
        }
        Some(match op {
            Add | PtrAdd | Or | Xor | MaxU if k == 0 => a,
            Shl | ShrS | ShrU | RotateLeft if k.is_multiple_of(width) => a,
            Mul | And if k == 0 => self.editor.constant(ty, 0),
            Or if k == ty.mask() => self.editor.constant(ty, k),
            And if k & k.wrapping_add(1) == 0 && self.ceiling(a) <= k => a,
            Sub => self.apply(Add, a, k.wrapping_neg()),
            Mul if power => self.apply(Shl, a, log),
            DivU if power => self.apply(ShrU, a, log),
            RemU if power => self.apply(And, a, k - 1),
            ShrS if self.is_non_negative(a) => self.apply(ShrU, a, k),
            DivS | RemS if ty.signed(k) > 0 && (k == 1 || self.is_non_negative(a)) => {
                self.apply(if op == DivS { DivU } else { RemU }, a, k)
            }
            DivS | RemS if ty.signed(k) > 0 && power => {
                // Adding k - 1 to a negative number makes the shift round towards zero.
                let sign = if log == 1 { a } else { self.apply(ShrS, a, width - 1) };
                let bias = self.apply(ShrU, sign, width - log);
                let biased = self.make(Add, &[a, bias], ty);
                if op == DivS {
                    return Some(self.apply(ShrS, biased, log));
                }
                let multiple = self.apply(And, biased, k.wrapping_neg());
                self.make(Sub, &[a, multiple], ty)
            }
            Shl | ShrU => {
                let (inner, first) = self.with_constant(a, op)?;
                let total = first % width + k % width;
                if total < width { self.apply(op, inner, total) } else { self.editor.constant(ty, 0) }
            }
            Xor if ty == Type::I1 => {
                let Expr { op, args: [x, y, _], .. } = self.expr(a)?;
                self.make(opposite(op)?, &[x, y], ty)
            }
            _ => return None,
        })
    }
}

/// The test that gives the same answer with its operands swapped.
fn mirrored(test: IntCmp) -> IntCmp {
    use IntCmp::*;
    partner(test, [(LtS, GtS), (LeS, GeS), (LtU, GtU), (LeU, GeU)])
}

fn opposite(op: Pure) -> Option<Pure> {
    use IntCmp::*;
    match op {
        Cmp(test) => Some(Cmp(partner(test, [(Eq, Ne), (LtS, GeS), (LeS, GtS), (LtU, GeU), (LeU, GtU)]))),
        FCmp(FloatCmp { less, equal, greater, unordered }) => {
            Some(FCmp(FloatCmp { less: !less, equal: !equal, greater: !greater, unordered: !unordered }))
        }
        _ => None,
    }
}

fn partner<const N: usize>(test: IntCmp, pairs: [(IntCmp, IntCmp); N]) -> IntCmp {
    let mut both_ways = pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
    both_ways.find(|&(one, _)| one == test).map_or(test, |(_, other)| other)
}
