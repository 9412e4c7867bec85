//! The integer functions.

use warptape_ir::Pure::*;
use warptape_ir::{IntCmp, Pure, Scalar, Type, Value};

use crate::call::Call;
use crate::convert::saturate;
use crate::emit::{min_max, range};

pub fn expand(c: &Call) -> Option<Vec<Value>> {
    let scalar = c.scalar(0).filter(|scalar| scalar.ty.is_int())?;
    let by_sign = |signed, unsigned| if scalar.signed { signed } else { unsigned };
    let (min, max) = min_max(scalar);
    let mul_hi = by_sign(MulHiS, MulHiU);
    let unary = |op| c.each(|[x]| c.op(op, [x]));
    let binary = |op| c.each(|[x, y]| c.op(op, [x, y]));
    // A sum is twice the common bits plus the others, or twice all bits less the others.
    let mean = |bits: Pure, join: Pure| {
        c.each(|[x, y]| {
            c.op(join, [c.op(bits, [x, y]), c.op(by_sign(ShrS, ShrU), [c.op(Xor, [x, y]), c.int(x, 1)])])
        })
    };
    match c.name {
        "clz" => unary(LeadingZeros),
        "ctz" => unary(TrailingZeros),
        "popcount" => unary(CountOnes),
        "min" => binary(min),
        "max" => binary(max),
        "add_sat" => binary(by_sign(AddSatS, AddSatU)),
        "sub_sat" => binary(by_sign(SubSatS, SubSatU)),
        "mul_hi" => binary(mul_hi),
        "rotate" => binary(RotateLeft),
        // Beyond 24 bits the result is the implementation's to choose.
        "mul24" => binary(Mul),
        "mad24" => c.each(|[x, y, z]| c.op(Add, [c.op(Mul, [x, y]), z])),
        "mad_hi" => c.each(|[x, y, z]| c.op(Add, [c.op(mul_hi, [x, y]), z])),
        "mad_sat" => c.each(|operands| mad_sat(c, scalar, operands)),
        "abs" => c.each(|[x]| if scalar.signed { c.op(MaxS, [x, c.op(Sub, [c.int(x, 0), x])]) } else { x }),
        "abs_diff" => c.each(|[x, y]| c.op(Sub, [c.op(max, [x, y]), c.op(min, [x, y])])),
        "hadd" => mean(And, Add),
        "rhadd" => mean(Or, Sub),
        "clamp" => c.each(|[x, low, high]| c.op(min, [c.op(max, [x, low]), high])),
        "upsample" => {
            let wide = Type::int(scalar.ty.bits() * 2)?;
            c.each(|[high, low]| {
                let high =
                    c.op(Shl, [c.resize(high, false, wide), c.constant(wide, scalar.ty.bits().into())]);
                c.op(Or, [high, c.resize(low, false, wide)])
            })
        }
        _ => None,
    }
}

fn mad_sat(c: &Call, scalar: Scalar, operands: [Value; 3]) -> Value {
    if let Some(ty) = Type::int(scalar.ty.bits() * 2) {
        let [x, y, z] = operands.map(|operand| c.resize(operand, scalar.signed, ty));
        return saturate(c, c.op(Add, [c.op(Mul, [x, y]), z]), Scalar { ty, ..scalar }, scalar);
    }
    let [x, y, z] = operands;
    let product = c.op(Mul, [x, y]);
    if !scalar.signed {
        return c.select(c.is_nonzero(c.op(MulHiU, [x, y])), c.int(x, -1), c.op(AddSatU, [product, z]));
    }
    // The sum in two words. It fits in one if the upper is only the lower's sign.
    let sign = |word| c.op(ShrS, [word, c.int(word, 63)]);
    let low = c.op(Add, [product, z]);
    let carry = c.resize(c.cmp(IntCmp::LtU, low, product), false, scalar.ty);
    let high = c.fold(Add, [c.op(MulHiS, [x, y]), sign(z), carry]);
    let limit = c.op(Xor, [sign(high), c.constant(scalar.ty, range(scalar).1 as u64)]);
    c.select(c.cmp(IntCmp::Eq, high, sign(low)), low, limit)
}
