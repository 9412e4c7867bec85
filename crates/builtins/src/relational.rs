//! Comparisons, selections and shuffles. True is 1 for a scalar, and all ones in a vector.

use warptape_ir::Pure::*;
use warptape_ir::{FloatCmp, Value};

use crate::call::Call;
use crate::emit::fraction_bits;

pub fn expand(c: &Call) -> Option<Vec<Value>> {
    let ty = c.scalar(0)?.ty;
    let is_vector = c.args[0].len() > 1;
    match (c.name, c.args) {
        ("any" | "all", [x]) => {
            let joined = c.fold(if c.name == "any" { Or } else { And }, x.iter().map(|&x| c.top_bit(x)));
            Some(vec![c.resize(joined, false, *c.returns.first()?)])
        }
        ("select", _) => c.each(|[a, b, mask]| {
            c.select(if is_vector { c.top_bit(mask) } else { c.is_nonzero(mask) }, b, a)
        }),
        ("bitselect", _) => c.each(|operands: [Value; 3]| {
            // With masks and not with `Xor`, so that an unwritten bit that is not chosen does not count.
            let [a, b, mask] = operands.map(|operand| c.bits(operand));
            let from_a = c.op(And, [a, c.op(Xor, [mask, c.int(mask, -1)])]);
            c.convert(Bitcast, c.op(Or, [from_a, c.op(And, [b, mask])]), ty)
        }),
        ("shuffle", [x, mask]) => shuffle(c, x, mask),
        ("shuffle2", [x, y, mask]) => shuffle(c, &[&x[..], y].concat(), mask),
        _ if ty.is_float() => {
            let result = *c.returns.first().filter(|result| result.is_int())?;
            Some(test(c)?.into_iter().map(|truth| c.resize(truth, is_vector, result)).collect())
        }
        _ => None,
    }
}

fn test(c: &Call) -> Option<Vec<Value>> {
    let compare = |how| c.each(|[x, y]| c.fcmp(how, x, y));
    let is_finite = |x| c.fcmp(FloatCmp::LT, c.op(FAbs, [x]), c.float(x, f64::INFINITY));
    match c.name {
        "isequal" => compare(FloatCmp::EQ),
        "isnotequal" => compare(FloatCmp::NE),
        "isgreater" => compare(FloatCmp::GT),
        "isgreaterequal" => compare(FloatCmp::GE),
        "isless" => compare(FloatCmp::LT),
        "islessequal" => compare(FloatCmp::LE),
        "islessgreater" => compare(FloatCmp { greater: true, ..FloatCmp::LT }),
        "isordered" => compare(FloatCmp { greater: true, ..FloatCmp::LE }),
        "isunordered" => compare(FloatCmp::UNORDERED),
        "isnan" => c.each(|[x]| c.is_nan(x)),
        "isinf" => c.each(|[x]| c.is_infinite(x)),
        "isfinite" => c.each(|[x]| is_finite(x)),
        "isnormal" => c.each(|[x]| {
            let least = c.constant(c.type_of(x), 1 << fraction_bits(c.type_of(x)));
            c.op(And, [c.fcmp(FloatCmp::GE, c.op(FAbs, [x]), least), is_finite(x)])
        }),
        "signbit" => c.each(|[x]| c.top_bit(x)),
        _ => None,
    }
}

/// Only the bits of an index that can number a component count.
fn shuffle(c: &Call, from: &[Value], mask: &[Value]) -> Option<Vec<Value>> {
    let pick = |&index: &Value| {
        if let Some(known) = c.known(index) {
            return from[known as usize % from.len()];
        }
        c.pick(c.op(And, [index, c.int(index, from.len() as i64 - 1)]), from)
    };
    from.len().is_power_of_two().then(|| mask.iter().map(pick).collect())
}
