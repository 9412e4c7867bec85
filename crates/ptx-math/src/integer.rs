//! Integer arithmetic, and the carry flag.

use smallvec::smallvec;
use warptape_ir::IntCmp::*;
use warptape_ir::Pure::*;
use warptape_ir::{Type, Value, Values};

use crate::expander::{Expander, one};
use crate::table::{Family, family};

pub const FAMILIES: &[Family] = &[
    family("add|sub|min|max INT: A = A A", binary),
    family("add|sub sat s32: A = A A", binary),
    family("min|max relu s32|s16x2: A = A A", binary),
    family("add|min|max u16x2|s16x2: A = A A", binary),
    family("div|rem INT: A = A A", divide),
    family("neg SIGNED: A = A", |e, x| one(e.negate(x[0]))),
    family("abs SIGNED: A = A", |e, x| one(magnitude(e, x[0]))),
    family("mul hi|lo INT: A = A A", multiply),
    family("mul wide u16|s16|WORD: W = A A", multiply),
    family("mul24 hi|lo WORD: A = A A", multiply),
    family("mad hi|lo INT: A = A A A", multiply),
    family("mad wide u16|s16|WORD: W = A A W", multiply),
    family("mad24 hi|lo WORD: A = A A A", multiply),
    family("mad|mad24 hi sat s32: A = A A A", multiply),
    family("sad INT: A = A A A", distance),
    family("dp4a WORD WORD: u32 = A B u32", dot),
    family("dp2a lo|hi WORD WORD: u32 = A B u32", dot),
    family("add|sub cc WORD|u64|s64: A = A A", carry),
    family("addc|subc {cc} WORD|u64|s64: A = A A", carry),
    family("mad hi|lo cc WORD|u64|s64: A = A A A", carry),
    family("madc hi|lo {cc} WORD|u64|s64: A = A A A", carry),
];

fn binary(e: &mut Expander, x: &[Value]) -> Values {
    let op = match (e.opcode(), e.has("sat")) {
        ("add", false) => Add,
        ("add", true) => AddSatS,
        ("sub", false) => Sub,
        ("sub", true) => SubSatS,
        ("min", _) => e.by_sign(MinS, MinU),
        _ => e.by_sign(MaxS, MaxU),
    };
    let apply = |e: &mut Expander, x: &[Value]| {
        let result = e.op(op, x);
        if e.has("relu") { e.with(MaxS, result, 0) } else { result }
    };
    if e.kind().count == 1 {
        return one(apply(e, x));
    }
    let halves = [0, 16].map(|place| {
        let halves = [x[0], x[1]].map(|pair| {
            let lowered = e.with(ShrU, pair, place);
            e.resize(lowered, false, Type::I16)
        });
        apply(e, &halves)
    });
    one(e.join(&halves))
}

fn divide(e: &mut Expander, x: &[Value]) -> Values {
    if e.opcode() == "div" {
        return one(e.op(e.by_sign(DivS, DivU), x));
    }
    let (rest, divides) = (e.op(e.by_sign(RemS, RemU), x), e.with(Cmp(Ne), x[1], 0));
    one(e.or_else(divides, rest, u64::MAX))
}

pub fn magnitude(e: &mut Expander, value: Value) -> Value {
    let negated = e.negate(value);
    e.op(MaxS, &[value, negated])
}

fn product(e: &mut Expander, x: &[Value]) -> Value {
    let (kind, mut factors) = (e.kind(), [x[0], x[1]]);
    let is_24 = e.opcode().ends_with("24");
    if is_24 {
        factors = factors.map(|factor| {
            let raised = e.with(Shl, factor, 8);
            e.with(e.by_sign(ShrS, ShrU), raised, 8)
        });
    }
    if e.has("lo") {
        return e.op(Mul, &factors);
    }
    if e.has("hi") && !is_24 {
        return e.op(e.by_sign(MulHiS, MulHiU), &factors);
    }
    let factors = factors.map(|factor| e.resize(factor, kind.is_signed(), kind.doubled().ty()));
    let whole = e.op(Mul, &factors);
    if !is_24 {
        return whole;
    }
    let upper = e.with(ShrU, whole, 16);
    e.resize(upper, false, Type::I32)
}

fn multiply(e: &mut Expander, x: &[Value]) -> Values {
    let product = product(e, x);
    let Some(&addend) = x.get(2) else { return one(product) };
    let sum = e.op(if e.has("sat") { AddSatS } else { Add }, &[product, addend]);
    // Compilers divide by a constant with `mad.hi`.
    one(if e.has("hi") { e.wrapped(sum) } else { sum })
}

fn distance(e: &mut Expander, x: &[Value]) -> Values {
    let ends = e.by_sign([MaxS, MinS], [MaxU, MinU]).map(|end| e.op(end, &x[..2]));
    let distance = e.op(Sub, &ends);
    let sum = e.op(Add, &[distance, x[2]]);
    one(e.wrapped(sum))
}

fn dot(e: &mut Expander, x: &[Value]) -> Values {
    let (count, first) = if e.opcode() == "dp4a" { (4, 0) } else { (2, 2 * u32::from(e.has("hi"))) };
    let sum = (0..count).fold(x[2], |sum, index| {
        let a = e.part(x[0], 32 / count, index, e.form.kinds[0].is_signed());
        let b = e.part(x[1], 8, first + index, e.form.kinds[1].is_signed());
        let product = e.op(Mul, &[a, b]);
        e.op(Add, &[sum, product])
    });
    one(e.wrapped(sum))
}

/// A GPU subtracts by adding the complement, so after a subtraction the flag is set if nothing was borrowed.
fn carry(e: &mut Expander, x: &[Value]) -> Values {
    let subtracts = e.opcode().starts_with("sub");
    let (a, b) = match e.opcode() {
        "mad" | "madc" => (product(e, x), x[2]),
        _ if subtracts => (x[0], e.not(x[1])),
        _ => (x[0], x[1]),
    };
    let carried = if e.form.reads_carry { x[x.len() - 1] } else { e.constant(Type::I1, subtracts.into()) };
    let (partial, carried) = (e.op(Add, &[a, b]), e.resize(carried, false, e.kind().ty()));
    let sum = e.op(Add, &[partial, carried]);
    let mut results: Values = smallvec![e.wrapped(sum)];
    if e.form.writes_carry {
        let carries = [e.op(Cmp(LtU), &[partial, a]), e.op(Cmp(LtU), &[sum, partial])];
        results.push(e.op(Or, &carries));
    }
    results
}
