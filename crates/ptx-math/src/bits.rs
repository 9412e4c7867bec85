//! Logic, shifts and bit fields.

use smallvec::smallvec;
use warptape_ir::IntCmp::*;
use warptape_ir::Pure::*;
use warptape_ir::{Pure, Type, Value, Values};

use crate::expander::{Expander, one};
use crate::table::{Family, family};

pub const FAMILIES: &[Family] = &[
    family("and pred|BITS: A = A A", |e, x| one(e.op(And, x))),
    family("or pred|BITS: A = A A", |e, x| one(e.op(Or, x))),
    family("xor pred|BITS: A = A A", |e, x| one(e.op(Xor, x))),
    family("not pred|BITS: A = A", |e, x| one(e.not(x[0]))),
    family("cnot BITS: A = A", |e, x| {
        let is_zero = e.with(Cmp(Eq), x[0], 0);
        one(e.resize(is_zero, false, e.kind().ty()))
    }),
    family("lop3 b32: A = A A A A", |e, x| one(look_up(e, &x[..3], x[3]))),
    family("lop3 and|or b32: A pred = A A A A pred", |e, x| {
        let result = look_up(e, &x[..3], x[3]);
        let is_set = e.with(Cmp(Ne), result, 0);
        smallvec![result, e.op(if e.has("and") { And } else { Or }, &[is_set, x[4]])]
    }),
    family("shl BITS: A = A u32", |e, x| one(shift(e, Shl, x[0], x[1]))),
    family("shr BITS|INT: A = A u32", |e, x| one(shift(e, e.by_sign(ShrS, ShrU), x[0], x[1]))),
    family("shf l|r clamp|wrap b32: A = A A u32", funnel),
    family("popc|clz b32|b64: u32 = A", |e, x| {
        let count = e.op(if e.opcode() == "popc" { CountOnes } else { LeadingZeros }, x);
        one(e.resize(count, false, Type::I32))
    }),
    family("brev b32|b64: A = A", |e, x| one(reverse(e, x[0]))),
    family("bfind {shiftamt} WORD|u64|s64: u32 = A", find_highest),
    family("fns b32: A = A u32 s32", find_nth),
    family("bfe WORD|u64|s64: A = A u32 u32", extract),
    family("bfi b32|b64: A = A A u32 u32", insert),
    family("szext clamp|wrap WORD: A = A u32", |e, x| {
        let length = limit(e, x[1]);
        one(extend(e, x[0], length))
    }),
    family("bmsk clamp|wrap b32: A = u32 u32", |e, x| {
        let [place, length] = [x[0], x[1]].map(|count| limit(e, count));
        let mask = low_mask(e, Type::I32, length);
        let moved = shift(e, Shl, mask, place);
        one(e.wrapped(moved))
    }),
    family("prmt b32 {f4e|b4e|rc8|ecl|ecr|rc16}: A = A A A", permute),
];

/// PTX clamps a count at the width, where the IR takes it modulo the width.
fn shift(e: &mut Expander, op: Pure, value: Value, count: Value) -> Value {
    let ty = e.type_of(value);
    let last = u64::from(ty.bits() - 1);
    let limited = if op == ShrS { e.with(MinU, count, last) } else { count };
    let limited = e.resize(limited, false, ty);
    let shifted = e.op(op, &[value, limited]);
    if op == ShrS {
        return shifted;
    }
    let fits = e.with(Cmp(LeU), count, last);
    e.or_else(fits, shifted, 0)
}

/// A count of bits under `.clamp` or `.wrap`.
pub fn limit(e: &mut Expander, count: Value) -> Value {
    if e.has("clamp") { e.with(MinU, count, 32) } else { e.with(And, count, 31) }
}

fn low_mask(e: &mut Expander, ty: Type, length: Value) -> Value {
    let ones = e.constant(ty, u64::MAX);
    let high = shift(e, Shl, ones, length);
    e.not(high)
}

/// The function of `inputs` with this truth table, which does not touch an input that makes no difference.
fn look_up(e: &mut Expander, inputs: &[Value], table: Value) -> Value {
    let Some((&input, rest)) = inputs.split_first() else {
        let bit = e.resize(table, false, Type::I1);
        return e.resize(bit, true, Type::I32);
    };
    let rows = 1 << rest.len();
    let (upper, all) = (e.with(ShrU, table, rows), (1 << rows) - 1);
    let [set, clear] = [upper, table].map(|half| e.with(And, half, all));
    let (op, first, table) = match (e.known(set), e.known(clear)) {
        (Some(a), Some(b)) if a == b => return look_up(e, rest, set),
        (_, Some(0)) => (And, input, set),
        (Some(0), _) => (And, e.not(input), clear),
        (Some(a), _) if a == all => (Or, input, clear),
        (_, Some(b)) if b == all => (Or, e.not(input), set),
        (Some(a), Some(b)) if a ^ b == all => (Xor, input, clear),
        _ => {
            let (set, clear) = (look_up(e, rest, set), look_up(e, rest, clear));
            return blend(e, input, set, clear);
        }
    };
    let second = look_up(e, rest, table);
    e.op(op, &[first, second])
}

fn blend(e: &mut Expander, mask: Value, set: Value, clear: Value) -> Value {
    let others = e.not(mask);
    let parts = [e.op(And, &[set, mask]), e.op(And, &[clear, others])];
    e.op(Or, &parts)
}

fn funnel(e: &mut Expander, x: &[Value]) -> Values {
    let (count, width) = (limit(e, x[2]), e.like(x[2], 32));
    let rest = e.op(Sub, &[width, count]);
    let (left, right) = if e.has("l") { (count, rest) } else { (rest, count) };
    let parts = [shift(e, Shl, x[1], left), shift(e, ShrU, x[0], right)];
    let result = e.op(Or, &parts);
    one(e.wrapped(result))
}

fn reverse(e: &mut Expander, value: Value) -> Value {
    (0..e.type_of(value).bits().ilog2()).fold(value, |value, level| {
        let run = 1 << level;
        let (moved, lower) = ([ShrU, Shl].map(|op| e.with(op, value, run)), u64::MAX / ((1 << run) + 1));
        let lower = e.like(value, lower);
        blend(e, lower, moved[0], moved[1])
    })
}

fn find_highest(e: &mut Expander, x: &[Value]) -> Values {
    let (last, mut value) = (u64::from(e.kind().bits - 1), x[0]);
    if e.kind().is_signed() {
        let sign = e.with(ShrS, value, last);
        value = e.op(Xor, &[value, sign]);
    }
    let (zeros, is_found) = (e.op(LeadingZeros, &[value]), e.with(Cmp(Ne), value, 0));
    let zeros = e.resize(zeros, false, Type::I32);
    let place = if e.has("shiftamt") { zeros } else { e.with(Xor, zeros, last) };
    one(e.or_else(is_found, place, u64::MAX))
}

/// A search downwards is one upwards in the mirror image.
fn find_nth(e: &mut Expander, x: &[Value]) -> Values {
    let (is_down, is_here) = (e.with(Cmp(LtS), x[2], 0), e.with(Cmp(Eq), x[2], 0));
    let (mirrored, flip) = (reverse(e, x[0]), e.resize(is_down, true, Type::I32));
    let (mask, flip) = (e.select(is_down, mirrored, x[0]), e.with(And, flip, 31));
    let (base, count) = (e.op(Xor, &[x[1], flip]), crate::integer::magnitude(e, x[2]));
    let (from_base, count) = (shift(e, ShrU, mask, base), e.with(MaxU, count, 1));
    let at_base = e.with(And, from_base, 1);
    let bits = e.select(is_here, at_base, from_base);
    // The longest run from the base that has too few bits set ends at the one that is sought.
    let start = e.like(bits, 0);
    let length = [16, 8, 4, 2, 1].into_iter().fold(start, |length, step| {
        let longer = e.with(Or, length, step);
        let mask = low_mask(e, Type::I32, longer);
        let run = e.op(And, &[bits, mask]);
        let set = e.op(CountOnes, &[run]);
        let is_short = e.op(Cmp(LtU), &[set, count]);
        e.select(is_short, longer, length)
    });
    let (place, all) = (e.op(Add, &[base, length]), e.op(CountOnes, &[bits]));
    let (place, is_found) = (e.op(Xor, &[place, flip]), e.op(Cmp(GeU), &[all, count]));
    one(e.or_else(is_found, place, u64::MAX))
}

/// The lowest `length` bits, extended by the sign of the type.
fn extend(e: &mut Expander, value: Value, length: Value) -> Value {
    let kind = e.kind();
    if !kind.is_signed() {
        let mask = low_mask(e, kind.ty(), length);
        return e.op(And, &[value, mask]);
    }
    let (width, length) = (e.like(length, kind.bits.into()), e.with(MinU, length, kind.bits.into()));
    let spare = e.op(Sub, &[width, length]);
    let raised = shift(e, Shl, value, spare);
    shift(e, ShrS, raised, spare)
}

/// The manual takes the lowest byte for every type, and a GPU only for 32 bits.
fn field_count(e: &mut Expander, count: Value) -> Value {
    if e.kind().bits == 32 { e.with(And, count, 0xff) } else { count }
}

fn extract(e: &mut Expander, x: &[Value]) -> Values {
    let [place, length] = [x[1], x[2]].map(|count| field_count(e, count));
    let lowered = shift(e, e.by_sign(ShrS, ShrU), x[0], place);
    one(extend(e, lowered, length))
}

fn insert(e: &mut Expander, x: &[Value]) -> Values {
    let [place, length] = [x[2], x[3]].map(|count| field_count(e, count));
    let mask = low_mask(e, e.kind().ty(), length);
    let [mask, field] = [mask, x[0]].map(|value| shift(e, Shl, value, place));
    one(blend(e, mask, field, x[1]))
}

fn permute(e: &mut Expander, x: &[Value]) -> Values {
    // Each mode has four selectors, the first in the lowest bits.
    let modes = [
        ("f4e", 0x6543_5432_4321_3210),
        ("b4e", 0x0123_7012_6701_5670),
        ("rc8", 0x3333_2222_1111_0000),
        ("ecl", 0x3333_3222_3211_3210),
        ("ecr", 0x3210_2210_1110_0000),
        ("rc16", 0x3232_1010_3232_1010),
    ];
    let mut selectors = x[2];
    if let Some(mode) = e.choose(&modes) {
        let (mode, row) = (e.constant(Type::I64, mode), e.with(And, selectors, 3));
        let place = e.with(Shl, row, 4);
        let row = shift(e, ShrU, mode, place);
        selectors = e.resize(row, false, Type::I32);
    }
    let start = e.like(x[0], 0);
    one((0..4).fold(start, |result, index| {
        let selector = e.with(ShrU, selectors, u64::from(4 * index));
        let [is_second, is_sign] = [4, 8].map(|bit| {
            let bit = e.with(And, selector, bit);
            e.with(Cmp(Ne), bit, 0)
        });
        let (word, place) = (e.select(is_second, x[1], x[0]), e.with(And, selector, 3));
        let place = e.with(Shl, place, 3);
        let mut byte = e.op(ShrU, &[word, place]);
        if e.known(is_sign) != Some(0) {
            let extended = e.part(byte, 8, 0, true);
            let sign = e.with(ShrS, extended, 7);
            byte = e.select(is_sign, sign, byte);
        }
        e.put(result, 8, index, byte)
    }))
}
