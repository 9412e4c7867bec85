//! The geometric functions. Only the `fast_` forms overflow or underflow in their sums of squares.

use warptape_ir::Pure::*;
use warptape_ir::{FloatCmp, Rounding, Type, Value};

use crate::call::Call;

pub fn expand(c: &Call) -> Option<Vec<Value>> {
    c.scalar(0).filter(|scalar| scalar.ty.is_float())?;
    let difference = || c.each(|[x, y]| c.op(FSub, [x, y]));
    Some(match (c.name, c.args) {
        ("dot", [p, q]) if p.len() == q.len() => vec![dot(c, p, q)],
        ("cross", [p, q]) if p.len() == q.len() && p.len() >= 3 => {
            let minor = |i: usize, j: usize| c.op(FSub, [c.op(FMul, [p[i], q[j]]), c.op(FMul, [p[j], q[i]])]);
            [minor(1, 2), minor(2, 0), minor(0, 1), c.float(p[0], 0.0)].into_iter().take(p.len()).collect()
        }
        ("length", [p]) => vec![length(c, p)],
        ("distance", _) => vec![length(c, &difference()?)],
        ("normalize", [p]) => normalize(c, p),
        ("fast_length", [p]) => vec![plain_length(c, p)],
        ("fast_distance", _) => vec![plain_length(c, &difference()?)],
        ("fast_normalize", [p]) => plain_normalize(c, p),
        _ => return None,
    })
}

fn dot(c: &Call, p: &[Value], q: &[Value]) -> Value {
    p.iter().zip(q).skip(1).fold(c.op(FMul, [p[0], q[0]]), |sum, (&x, &y)| c.op(Fma, [x, y, sum]))
}

fn plain_length(c: &Call, p: &[Value]) -> Value {
    c.op(Sqrt, [dot(c, p, p)])
}

/// A vector of length zero stays as it is.
fn divisor(c: &Call, p: &[Value]) -> Value {
    let length = plain_length(c, p);
    c.select(c.fcmp(FloatCmp::EQ, length, c.float(length, 0.0)), c.float(length, 1.0), length)
}

fn plain_normalize(c: &Call, p: &[Value]) -> Vec<Value> {
    let divisor = divisor(c, p);
    p.iter().map(|&x| c.op(FDiv, [x, divisor])).collect()
}

fn length(c: &Call, p: &[Value]) -> Value {
    let (safe, scale) = safe_to_square(c, p);
    let length = plain_length(c, &safe);
    to(c, scale.map_or(length, |scale| c.op(FDiv, [length, scale])), c.type_of(p[0]))
}

fn normalize(c: &Call, p: &[Value]) -> Vec<Value> {
    // Infinite components give the direction alone.
    let infinite: Vec<_> = p.iter().map(|&x| c.is_infinite(x)).collect();
    let any = c.fold(Or, infinite.iter().copied());
    let others = c.select(any, c.float(p[0], 0.0), c.float(p[0], 1.0));
    let finite = |(&x, &infinite)| {
        let unit = c.op(CopySign, [c.float(x, 1.0), x]);
        c.op(FMul, [c.select(infinite, unit, x), c.select(infinite, c.float(x, 1.0), others)])
    };
    let p: Vec<_> = p.iter().zip(&infinite).map(finite).collect();
    let (safe, scale) = safe_to_square(c, &p);
    let divisor = divisor(c, &safe);
    let Some(scale) = scale else {
        return safe.iter().map(|&x| to(c, c.op(FDiv, [x, divisor]), c.type_of(p[0]))).collect();
    };
    // Scaling down before dividing would lose the digits of small components.
    let [up, down] = [FMax, FMin].map(|pick| c.op(pick, [scale, c.float(scale, 1.0)]));
    p.iter().map(|&x| c.op(FMul, [c.op(FDiv, [c.op(FMul, [x, up]), divisor]), down])).collect()
}

/// The vector as doubles whose squares are in range, and the power of two that it was multiplied by.
fn safe_to_square(c: &Call, p: &[Value]) -> (Vec<Value>, Option<Value>) {
    if c.type_of(p[0]) != Type::F64 {
        return (p.iter().map(|&x| to(c, x, Type::F64)).collect(), None);
    }
    let power = |exponent: i64| c.constant(Type::F64, ((1023 + exponent) as u64) << 52);
    let largest = c.fold(FMax, p.iter().map(|&x| c.op(FAbs, [x])));
    let if_not_large = c.select(c.fcmp(FloatCmp::LT, largest, power(-450)), power(600), power(0));
    let scale = c.select(c.fcmp(FloatCmp::GT, largest, power(450)), power(-600), if_not_large);
    (p.iter().map(|&x| c.op(FMul, [x, scale])).collect(), Some(scale))
}

fn to(c: &Call, value: Value, ty: Type) -> Value {
    c.convert(FloatToFloat(Rounding::NearestEven), value, ty)
}
