//! The maths and common functions of floats. `native_` and `half_` forms are computed like the full ones.

use std::f64::consts::PI;

use warptape_ir::Pure::*;
use warptape_ir::{FloatCmp, MathFn, Pure, Rounding, Type, Value};

use crate::call::Call;
use crate::emit::{float_bits, fraction_bits};

pub fn expand(c: &Call) -> Option<Vec<Value>> {
    if c.name == "nan" {
        return nan(c);
    }
    c.scalar(0).filter(|scalar| scalar.ty.is_float())?;
    let relaxed = c.name.strip_prefix("native_").or_else(|| c.name.strip_prefix("half_"));
    let name = relaxed.unwrap_or(c.name);
    if let Some(op) = unary(name) {
        return c.each(|[x]| c.op(op, [x]));
    }
    if let Some(op) = binary(name) {
        return c.each(|[x, y]| c.op(op, [x, y]));
    }
    match name {
        "fma" | "mad" => c.each(|[a, b, addend]| c.op(Fma, [a, b, addend])),
        "recip" => c.each(|[x]| c.op(FDiv, [c.float(x, 1.0), x])),
        "rsqrt" => c.each(|[x]| c.op(FDiv, [c.float(x, 1.0), c.op(Sqrt, [x])])),
        "maxmag" => c.each(|[x, y]| by_magnitude(c, FloatCmp::GT, FMax, x, y)),
        "minmag" => c.each(|[x, y]| by_magnitude(c, FloatCmp::LT, FMin, x, y)),
        "degrees" => c.each(|[x]| c.op(FMul, [x, c.float(x, 180.0 / PI)])),
        "radians" => c.each(|[x]| c.op(FMul, [x, c.float(x, PI / 180.0)])),
        "clamp" => c.each(|[x, low, high]| clamp(c, x, low, high)),
        "mix" => c.each(|[x, y, share]| c.op(Fma, [c.op(FSub, [y, x]), share, x])),
        "step" => {
            c.each(|[edge, x]| c.select(c.fcmp(FloatCmp::LT, x, edge), c.float(x, 0.0), c.float(x, 1.0)))
        }
        "smoothstep" => c.each(|[low, high, x]| {
            let t = c.op(FDiv, [c.op(FSub, [x, low]), c.op(FSub, [high, low])]);
            let t = clamp(c, t, c.float(x, 0.0), c.float(x, 1.0));
            c.fold(FMul, [t, t, c.op(Fma, [c.float(x, -2.0), t, c.float(x, 3.0)])])
        }),
        "sign" => c.each(|[x]| {
            let zero = c.float(x, 0.0);
            let signed = c.select(c.fcmp(FloatCmp::EQ, x, zero), x, c.op(CopySign, [c.float(x, 1.0), x]));
            c.select(c.is_nan(x), zero, signed)
        }),
        _ => two_results(c),
    }
}

fn unary(name: &str) -> Option<Pure> {
    use MathFn::*;
    Some(match name {
        "fabs" => FAbs,
        "sqrt" => Sqrt,
        "rint" => Round(Rounding::NearestEven),
        "trunc" => Round(Rounding::Zero),
        "ceil" => Round(Rounding::Up),
        "floor" => Round(Rounding::Down),
        "round" => Math(RoundAway),
        "acos" => Math(Acos),
        "acosh" => Math(Acosh),
        "acospi" => Math(Acospi),
        "asin" => Math(Asin),
        "asinh" => Math(Asinh),
        "asinpi" => Math(Asinpi),
        "atan" => Math(Atan),
        "atanh" => Math(Atanh),
        "atanpi" => Math(Atanpi),
        "cbrt" => Math(Cbrt),
        "cos" => Math(Cos),
        "cosh" => Math(Cosh),
        "cospi" => Math(Cospi),
        "erf" => Math(Erf),
        "erfc" => Math(Erfc),
        "exp" => Math(Exp),
        "exp2" => Math(Exp2),
        "exp10" => Math(Exp10),
        "expm1" => Math(Expm1),
        "ilogb" => Math(Ilogb),
        "lgamma" => Math(Lgamma),
        "log" => Math(Log),
        "log2" => Math(Log2),
        "log10" => Math(Log10),
        "log1p" => Math(Log1p),
        "logb" => Math(Logb),
        "sin" => Math(Sin),
        "sinh" => Math(Sinh),
        "sinpi" => Math(Sinpi),
        "tan" => Math(Tan),
        "tanh" => Math(Tanh),
        "tanpi" => Math(Tanpi),
        "tgamma" => Math(Tgamma),
        _ => return None,
    })
}

fn binary(name: &str) -> Option<Pure> {
    use MathFn::*;
    Some(match name {
        "copysign" => CopySign,
        "divide" => FDiv,
        "fmin" | "min" => FMin,
        "fmax" | "max" => FMax,
        "atan2" => Math(Atan2),
        "atan2pi" => Math(Atan2pi),
        "fdim" => Math(Fdim),
        "fmod" => Math(Fmod),
        "hypot" => Math(Hypot),
        "ldexp" => Math(Ldexp),
        "nextafter" => Math(NextAfter),
        "pow" => Math(Pow),
        "pown" => Math(Pown),
        "powr" => Math(Powr),
        "remainder" => Math(Remainder),
        "rootn" => Math(Rootn),
        _ => return None,
    })
}

/// The functions that store a second result through their last argument.
fn two_results(c: &Call) -> Option<Vec<Value>> {
    use MathFn::*;
    let of = |op| c.each_of(|[x]| c.op(op, [x]));
    let of_two = |op| c.each_of(|[x, y]| c.op(op, [x, y]));
    let (first, second) = match (c.name, c.args.len()) {
        ("sincos", 2) => (of(Math(Sin))?, of(Math(Cos))?),
        ("frexp", 2) => (of(Math(FrexpFraction))?, of(Math(FrexpExponent))?),
        ("lgamma_r", 2) => (of(Math(Lgamma))?, of(Math(LgammaSign))?),
        ("remquo", 3) => (of_two(Math(Remainder))?, of_two(Math(RemquoQuotient))?),
        ("fract", 2) => (c.each_of(|[x]| fract(c, x))?, of(Round(Rounding::Down))?),
        ("modf", 2) => {
            let fraction = |[x]: [Value; 1]| {
                let rest =
                    c.op(FSub, [finite_or_zero(c, x), c.op(Round(Rounding::Zero), [finite_or_zero(c, x)])]);
                c.op(CopySign, [rest, x])
            };
            (c.each_of(fraction)?, of(Round(Rounding::Zero))?)
        }
        _ => return None,
    };
    let (pointer, access) = c.pointer(c.args.len() - 1, second.len())?;
    c.store(access, pointer, &second);
    Some(first)
}

/// Zero with the sign of `x` if that is infinite, else `x`.
fn finite_or_zero(c: &Call, x: Value) -> Value {
    c.select(c.is_infinite(x), c.op(CopySign, [c.float(x, 0.0), x]), x)
}

fn fract(c: &Call, x: Value) -> Value {
    let (x, ty) = (finite_or_zero(c, x), c.type_of(x));
    // For a tiny negative `x`, the difference rounds to 1.
    let below_one = c.constant(ty, float_bits(ty, 1.0) - 1);
    let fraction = c.op(FMin, [c.op(FSub, [x, c.op(Round(Rounding::Down), [x])]), below_one]);
    let zero_or_nan = FloatCmp { unordered: true, ..FloatCmp::EQ };
    c.select(c.fcmp(zero_or_nan, x, c.float(x, 0.0)), x, fraction)
}

fn clamp(c: &Call, x: Value, low: Value, high: Value) -> Value {
    c.op(FMin, [c.op(FMax, [x, low]), high])
}

fn by_magnitude(c: &Call, wins: FloatCmp, on_tie: Pure, x: Value, y: Value) -> Value {
    let (size_x, size_y) = (c.op(FAbs, [x]), c.op(FAbs, [y]));
    c.select(c.fcmp(wins, size_x, size_y), x, c.select(c.fcmp(wins, size_y, size_x), y, c.op(on_tie, [x, y])))
}

/// A quiet NaN with the code in its fraction.
fn nan(c: &Call) -> Option<Vec<Value>> {
    let ty = *c.returns.first().filter(|ty| ty.is_float())?;
    let int = Type::int(ty.bits())?;
    let quiet = 1 << (fraction_bits(ty) - 1);
    c.each(|[code]| {
        let payload = c.op(And, [c.resize(code, false, int), c.constant(int, quiet - 1)]);
        c.convert(Bitcast, c.op(Or, [payload, c.constant(int, float_bits(ty, f64::INFINITY) | quiet)]), ty)
    })
}
