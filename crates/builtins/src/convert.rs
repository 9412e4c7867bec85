//! `convert_TYPE[_sat][_ROUNDING]`. A float that is out of an integer's range saturates even without `_sat`,
//! where the result is the implementation's to choose.

use warptape_ir::{Pure, Rounding, Scalar, Value};

use crate::call::Call;
use crate::emit::{min_max, range};

pub fn expand(c: &Call) -> Option<Vec<Value>> {
    let (name, rounding) = split_rounding(c.name.strip_prefix("convert_")?);
    let (name, saturates) = name.strip_suffix("_sat").map_or((name, false), |name| (name, true));
    let signed = match name.trim_end_matches(|last: char| last.is_ascii_digit()) {
        "char" | "short" | "int" | "long" | "half" | "float" | "double" => true,
        "uchar" | "ushort" | "uint" | "ulong" => false,
        _ => return None,
    };
    let (from, to) = (c.scalar(0)?, Scalar { ty: *c.returns.first()?, signed });
    let rounding = rounding.unwrap_or(if to.ty.is_float() { Rounding::NearestEven } else { Rounding::Zero });
    c.each(|[x]| match (from.ty.is_float(), to.ty.is_float()) {
        (true, true) => c.convert(Pure::FloatToFloat(rounding), x, to.ty),
        (true, false) => c.convert(Pure::FloatToInt { signed, rounding }, x, to.ty),
        (false, true) => c.convert(Pure::IntToFloat { signed: from.signed, rounding }, x, to.ty),
        (false, false) if saturates => saturate(c, x, from, to),
        (false, false) => c.resize(x, from.signed, to.ty),
    })
}

/// A name without its rounding suffix, and the mode that the suffix asks for.
pub fn split_rounding(name: &str) -> (&str, Option<Rounding>) {
    match name.rsplit_once('_') {
        Some((stem, "rte")) => (stem, Some(Rounding::NearestEven)),
        Some((stem, "rtz")) => (stem, Some(Rounding::Zero)),
        Some((stem, "rtp")) => (stem, Some(Rounding::Up)),
        Some((stem, "rtn")) => (stem, Some(Rounding::Down)),
        _ => (name, None),
    }
}

/// The integer of type `to` that is nearest to `value`.
pub fn saturate(c: &Call, mut value: Value, from: Scalar, to: Scalar) -> Value {
    let ((min, max), (least, greatest)) = (min_max(from), range(to));
    if range(from).0 < least {
        value = c.op(max, [value, c.constant(from.ty, least as u64)]);
    }
    if range(from).1 > greatest {
        value = c.op(min, [value, c.constant(from.ty, greatest as u64)]);
    }
    c.resize(value, from.signed, to.ty)
}
