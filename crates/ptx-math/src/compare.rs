//! Comparison and selection.

use warptape_ir::IntCmp::*;
use warptape_ir::Pure::*;
use warptape_ir::*;

use crate::Form;
use crate::expander::{Expander, one};
use crate::kind::{Class, Kind, int};
use crate::table::{Family, family};

/// A family with two operands to compare, and one that also has a predicate to combine the answer with.
macro_rules! comparisons {
    ($($opcode:literal $types:literal $outputs:literal $compared:literal;)* and $($others:expr,)*) => {&[
        $(
            family(concat!($opcode, " TEST|lo|ls|hi|hs {ftz} ", $types, ": ", $outputs, " = ", $compared), compare)
                .only(is_legal),
            family(
                concat!($opcode, " TEST|lo|ls|hi|hs BOOL {ftz} ", $types, ": ", $outputs, " = ", $compared, " pred"),
                compare,
            )
            .only(is_legal),
        )*
        $($others,)*
    ]};
}

pub const FAMILIES: &[Family] = comparisons! {
    "setp" "BITS|INT|f32|f64|f16|bf16" "pred" "A A";
    "setp" "BITS|INT|f32|f64|f16x2|bf16x2" "pred pred" "A A";
    "set" "WORD|f32 BITS|INT|f32|f64" "A" "B B";
    "set" "f16|bf16 BITS|INT|f16|f32|f64" "A" "B B";
    "set" "u16|s16|WORD f16|bf16" "A" "B B";
    "set" "bf16 bf16" "A" "B B";
    "set" "f16x2|WORD f16x2" "A" "B B";
    "set" "bf16x2|WORD bf16x2" "A" "B B";
    and
    family("selp BITS|INT|f32|f64: A = A A pred", |e, x| one(e.select(x[2], x[0], x[1]))),
    family("slct BITS|INT|f32|f64 s32: A = A A B", select_by_sign),
    family("slct {ftz} BITS|INT|f32|f64 f32: A = A A B", select_by_sign),
    family("testp finite|infinite|number|notanumber|normal|subnormal f32|f64: pred = A", classify),
};

fn compared(form: &Form) -> Kind {
    form.kinds[form.kinds.len() - 1]
}

fn is_legal(form: &Form) -> bool {
    let (test, ty) = (form.modifiers[0], form.modifiers[form.modifiers.len() - 1]);
    let is_unsigned_test = matches!(test, "lo" | "ls" | "hi" | "hs");
    let suits = match compared(form).class {
        Class::Unsigned if ty.starts_with('b') => matches!(test, "eq" | "ne"),
        Class::Unsigned if is_unsigned_test => true,
        Class::Unsigned | Class::Signed => test.len() == 2 && !is_unsigned_test,
        _ => !is_unsigned_test,
    };
    suits && (!form.has("ftz") || matches!(ty, "f32" | "f16" | "f16x2") && !form.has("bf16"))
}

pub fn int_test(e: &Expander, signed: bool) -> Pure {
    let (lt, le, gt, ge) = if signed { (LtS, LeS, GtS, GeS) } else { (LtU, LeU, GtU, GeU) };
    let tests = [
        ("ne", Ne),
        ("lt", lt),
        ("le", le),
        ("gt", gt),
        ("ge", ge),
        ("lo", lt),
        ("ls", le),
        ("hi", gt),
        ("hs", ge),
    ];
    Cmp(e.choose(&tests).unwrap_or(Eq))
}

fn float_test(name: &str) -> Pure {
    let among = |names: [&str; 4]| names.contains(&&name[..2]);
    FCmp(FloatCmp {
        less: among(["lt", "le", "ne", "nu"]),
        equal: among(["eq", "le", "ge", "nu"]),
        greater: among(["gt", "ge", "ne", "nu"]),
        unordered: name == "nan" || name.ends_with('u'),
    })
}

fn compare(e: &mut Expander, x: &[Value]) -> Values {
    let kind = compared(e.form);
    let test = if kind.is_int() { int_test(e, kind.is_signed()) } else { float_test(e.form.modifiers[0]) };
    let answer = |index| {
        let operands = [x[0], x[1]].map(|operand| {
            let element = e.element(kind, operand, index);
            e.flushed(kind, element)
        });
        e.op(test, &operands)
    };
    let mut answers: Values = (0..kind.count).map(answer).collect();
    if answers.len() < e.form.outputs.len() {
        answers.push(e.not(answers[0]));
    }
    if let Some(op) = e.choose(&[("and", And), ("or", Or), ("xor", Xor)]) {
        answers.iter_mut().for_each(|answer| *answer = e.op(op, &[*answer, x[2]]));
    }
    if e.opcode() == "setp" {
        return answers;
    }
    let to = e.kind();
    let (ty, truth) = match to.class {
        Class::Float => (Type::F32, 1f32.to_bits().into()),
        Class::Small(format) => (Type::I16, if format == Format::F16 { 0x3c00 } else { 0x3f80 }),
        _ => (int(to.bits / kind.count), u64::MAX),
    };
    let truth = e.constant(ty, truth);
    let elements: Values = answers.iter().map(|&answer| e.or_else(answer, truth, 0)).collect();
    one(e.join(&elements))
}

fn select_by_sign(e: &mut Expander, x: &[Value]) -> Values {
    let kind = compared(e.form);
    let number = e.flushed(kind, x[2]);
    let is_first = e.with(if kind.is_int() { Cmp(GeS) } else { FCmp(FloatCmp::GE) }, number, 0);
    one(e.select(is_first, x[0], x[1]))
}

/// Zero counts as normal.
fn classify(e: &mut Expander, x: &[Value]) -> Values {
    let size = e.op(FAbs, x);
    let least = if e.kind().bits == 32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    one(match e.form.modifiers[0] {
        "finite" => e.with_float(float_test("lt"), size, f64::INFINITY),
        "infinite" => e.with_float(float_test("eq"), size, f64::INFINITY),
        "number" => e.op(float_test("num"), &[size, size]),
        "notanumber" => e.is_nan(size),
        class => {
            let bounds =
                [("gt", 0.0), ("lt", least)].map(|(test, bound)| e.with_float(float_test(test), size, bound));
            let is_subnormal = e.op(And, &bounds);
            if class == "subnormal" {
                return one(is_subnormal);
            }
            let is_finite = e.with_float(float_test("lt"), size, f64::INFINITY);
            e.op(Xor, &[is_finite, is_subnormal])
        }
    })
}
