//! `cvt`. Its first type is that of the result.

use warptape_ir::Pure::*;
use warptape_ir::*;

use crate::Form;
use crate::expander::{Expander, one};
use crate::kind::{Class, Kind};
use crate::table::{Family, family};

pub const FAMILIES: &[Family] = &[
    family("cvt {sat} ANYINT ANYINT: A = B", integer).only(|form| !form.has("sat") || can_saturate(form)),
    family("cvt WHOLE {ftz} {sat} ANYINT f16|bf16|f32|f64: A = B", to_integer).only(suits_types),
    family("cvt RND {ftz} {sat} f16|bf16|f32|f64 ANYINT: A = B", from_integer).only(suits_types),
    family("cvt {RND|WHOLE} {ftz} {sat} f16|bf16|f32|f64 f16|bf16|f32|f64: A = B", float)
        .only(|form| suits_types(form) && rounds_rightly(form)),
    family("cvt rn|rz {relu} {satfinite} f16|bf16 f32: A = B", float)
        .only(|form| form.has("relu") || form.has("satfinite")),
    family("cvt rn|rz {relu} {satfinite} f16x2|bf16x2 f32: A = B B", float),
    family("cvt rn satfinite {relu} e4m3x2|e5m2x2 f32: A = B B", float),
    family("cvt rn satfinite {relu} e4m3x2|e5m2x2 f16x2: A = B", float),
    family("cvt rn {relu} f16x2 e4m3x2|e5m2x2: A = B", float),
    family("cvt rna {satfinite} tf32 f32: A = B", tensor_float_away),
    family("cvt rn|rz {relu} tf32 f32: A = B", tensor_float),
    family("cvt pack sat u16|s16 s32: u32 = B B", pack),
    family("cvt pack sat u2|s2|u4|s4|u8|s8 s32 b32: u32 = B B b32", pack),
];

fn can_saturate(form: &Form) -> bool {
    let (to, from) = (form.kinds[0].range(), form.kinds[1].range());
    from.0 < to.0 || from.1 > to.1
}

fn suits_types(form: &Form) -> bool {
    let has_byte = form.has("u8") || form.has("s8");
    (!form.has("ftz") || form.has("f32")) && !(form.has("bf16") && (form.has("sat") || has_byte))
}

fn rounds_rightly(form: &Form) -> bool {
    let (to, from) = (form.kinds[0], form.kinds[1]);
    match form.modifiers[0] {
        "rn" | "rz" | "rm" | "rp" => (to.bits <= from.bits || form.has("bf16")) && to != from,
        "rni" | "rzi" | "rmi" | "rpi" => to == from,
        _ => to.bits >= from.bits,
    }
}

fn kinds(e: &Expander) -> (Kind, Kind) {
    (e.form.kinds[0], e.form.kinds[1])
}

/// An element of the source.
fn source(e: &mut Expander, operand: Value, index: u32) -> Value {
    const HALF: Class = Class::Small(Format::F16);
    let (to, from) = kinds(e);
    if from.class == HALF && to.ty() == Type::F64 {
        // This way a NaN keeps its payload.
        return e.convert(Bitcast, operand, Type::F16);
    }
    let element = e.element(from, operand, index);
    if !e.has("ftz") || from.bits == 64 || to.class == HALF {
        return element;
    }
    // A GPU flushes with its adder, which shows in what becomes of a NaN.
    let zero = e.float_like(element, -0.0);
    e.op(Rounded { op: Basic::Add, rounding: Rounding::NearestEven, flush: true }, &[zero, element])
}

fn integer(e: &mut Expander, x: &[Value]) -> Values {
    let ((to, from), mut value) = (kinds(e), x[0]);
    let (least, most) = to.range();
    if e.has("sat") && from.range().0 < least {
        value = e.with(MaxS, value, least as u64);
    }
    if e.has("sat") && from.range().1 > most {
        value = e.with(if from.is_signed() { MinS } else { MinU }, value, most as u64);
    }
    one(e.resize(value, from.is_signed(), to.ty()))
}

fn to_integer(e: &mut Expander, x: &[Value]) -> Values {
    let ((to, from), value) = (kinds(e), source(e, x[0], 0));
    // Rounding and cutting off each have a vector loop; doing both at once does not.
    let whole = if e.has("rzi") { value } else { e.op(Round(e.rounding()), &[value]) };
    let result = e.convert(FloatToInt { signed: to.is_signed(), rounding: Rounding::Zero }, whole, to.ty());
    if from.bits < 64 && to.bits < 64 {
        return one(result);
    }
    let (is_nan, top_bit) = (e.is_nan(value), e.like(result, 1 << (to.bits - 1)));
    one(e.select(is_nan, top_bit, result))
}

fn from_integer(e: &mut Expander, x: &[Value]) -> Values {
    let ((to, from), rounding) = (kinds(e), e.rounding());
    let ty = if to.bits == 64 { Type::F64 } else { Type::F32 };
    let convert =
        |e: &mut Expander, rounding| e.convert(IntToFloat { signed: from.is_signed(), rounding }, x[0], ty);
    // Whatever single precision has to round is beyond the range of a half.
    let value =
        if to.class == Class::Small(Format::BF16) { e.round_to_odd(convert) } else { convert(e, rounding) };
    let value = e.limited(value);
    one(e.encode(to, value, rounding))
}

/// Of two operands, the first goes into the upper half.
fn float(e: &mut Expander, x: &[Value]) -> Values {
    let ((to, from), rounding) = (kinds(e), e.rounding());
    let element = |index: u32| {
        let mut value = source(e, if x.len() == 2 { x[1 - index as usize] } else { x[0] }, index);
        if matches!(e.form.modifiers[0], "rni" | "rzi" | "rmi" | "rpi") {
            value = e.op(Round(rounding), &[value]);
        }
        if to.class == Class::Float && to != from {
            value = e.convert(FloatToFloat(rounding), value, to.ty());
        }
        if from.bits == 64 {
            value = e.flushed(to, value);
        }
        value = e.limited(value);
        if e.has("satfinite") {
            let greatest = match to.class {
                Class::Small(Format::F16) => 65504.0,
                Class::Small(Format::E4M3) => 448.0,
                Class::Small(Format::E5M2) => 57344.0,
                _ => f32::from_bits(0x7f7f_0000).into(),
            };
            value = finite(e, value, greatest);
        }
        e.encode(to, value, rounding)
    };
    let elements: Values = (0..to.count).map(element).collect();
    one(e.join(&elements))
}

fn finite(e: &mut Expander, value: Value, greatest: f64) -> Value {
    let (size, greatest) = (e.op(FAbs, &[value]), e.float_like(value, greatest));
    let (is_beyond, limit) =
        (e.op(FCmp(FloatCmp::GT), &[size, greatest]), e.op(CopySign, &[greatest, value]));
    e.select(is_beyond, limit, value)
}

/// The bits that single precision has over `.tf32`.
const SPARE: u64 = (1 << 13) - 1;
const INFINITY: u64 = 0x7f80_0000;

fn tensor_float(e: &mut Expander, x: &[Value]) -> Values {
    let value = e.limited(x[0]);
    let mut bits = e.bits_of(value);
    if e.has("rn") {
        let (last, half) = (e.with(ShrU, bits, 13), e.with(Add, bits, SPARE / 2));
        let last = e.with(And, last, 1);
        bits = e.op(Add, &[half, last]);
    }
    let (is_nan, nan) = (e.is_nan(value), e.like(bits, 0x7fff_ffff));
    let result = e.select(is_nan, nan, bits);
    one(e.with(And, result, !SPARE))
}

/// A GPU does this one with integers, so a NaN can become an infinity, or under `.satfinite` a number.
fn tensor_float_away(e: &mut Expander, x: &[Value]) -> Values {
    let step_if = |e: &mut Expander, test, bits, step| {
        let (exponent, stepped) = (e.with(And, bits, INFINITY), e.with(Add, bits, step));
        let holds = e.with(Cmp(test), exponent, INFINITY);
        e.select(holds, stepped, bits)
    };
    let bits = e.bits_of(x[0]);
    let mut bits = step_if(e, IntCmp::Ne, bits, SPARE / 2 + 1);
    if e.has("satfinite") {
        bits = step_if(e, IntCmp::Eq, bits, !SPARE);
    }
    one(e.with(And, bits, !SPARE))
}

fn pack(e: &mut Expander, x: &[Value]) -> Values {
    let to = e.kind();
    let mut word = match x.get(2) {
        Some(&rest) => e.with(RotateLeft, rest, (2 * to.bits).into()),
        None => e.like(x[0], 0),
    };
    for (index, value) in [(0, x[1]), (1, x[0])] {
        let part = e.clamp(value, to);
        word = e.put(word, to.bits, index, part);
    }
    one(word)
}
