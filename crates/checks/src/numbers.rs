//! Writes the values of the IR as a user would.

use warptape_ir::{Pure, Rounding, Scalar, Type, eval};

/// A float of any width as a double, which holds it exactly.
pub fn float(ty: Type, bits: u64) -> f64 {
    let widen = Pure::FloatToFloat(Rounding::NearestEven);
    f64::from_bits(if ty == Type::F64 { bits } else { eval(widen, ty, Type::F64, [bits, 0, 0]) })
}

pub fn integer(scalar: Scalar, bits: u64) -> i128 {
    if scalar.signed { scalar.ty.signed(bits).into() } else { bits.into() }
}

/// With the fewest digits that tell it from its neighbours.
pub fn spell(scalar: Scalar, bits: u64) -> String {
    match scalar.ty {
        Type::F64 => format!("{:?}", float(scalar.ty, bits)),
        Type::F16 | Type::F32 => format!("{:?}", float(scalar.ty, bits) as f32),
        _ => integer(scalar, bits).to_string(),
    }
}
