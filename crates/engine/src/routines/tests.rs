//! Holds every routine, on every instruction set of this processor, to `eval`.

use warptape_ir::{Basic, FloatCmp, Format, IntCmp, MathFn, PackedOp, Pure, QuickFn, Rounding, Type, eval};

use super::find;
use crate::code::Class;
use crate::isa::{CHUNK, Isa};

const TYPES: [Type; 9] =
    [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::F32, Type::F64, Type::Ptr];
const LANES: usize = 256 * CHUNK;

fn operations() -> Vec<Pure> {
    use {IntCmp::*, Pure::*};
    let mut all = vec![
        Add, Sub, Mul, MulHiS, MulHiU, DivS, DivU, RemS, RemU, And, Or, Xor, Shl, ShrS, ShrU, RotateLeft,
    ];
    all.extend([
        MinS,
        MinU,
        MaxS,
        MaxU,
        AddSatS,
        AddSatU,
        SubSatS,
        SubSatU,
        LeadingZeros,
        TrailingZeros,
        CountOnes,
    ]);
    all.extend([FAdd, FSub, FMul, FDiv, Fma, FMin, FMax, FNeg, FAbs, CopySign, Sqrt, Select, PtrAdd]);
    all.extend([Trunc, ZeroExtend, SignExtend, Join, Flush]);
    {
        use MathFn::*;
        all.extend([Exp, Exp2, Exp10, Log, Log2, Log10, Tanh, Sin, Cos, Pow].map(Math));
    }
    for flush in [false, true] {
        use QuickFn::*;
        all.extend([Exp2, Log2, Sin, Cos, Tanh, Rsqrt].map(|function| Quick { function, flush }));
    }
    for format in [Format::F16, Format::BF16] {
        all.extend([0, 1].map(|index| Decode { format, index }));
        all.push(Encode(format, Rounding::NearestEven));
        all.extend([PackedOp::Add, PackedOp::Min, PackedOp::Max].map(|op| Packed(op, format)));
    }
    all.extend([Eq, Ne, LtS, LeS, GtS, GeS, LtU, LeU, GtU, GeU].map(Cmp));
    all.extend((0..16).map(|n| {
        FCmp(FloatCmp { less: n & 1 != 0, equal: n & 2 != 0, greater: n & 4 != 0, unordered: n & 8 != 0 })
    }));
    for rounding in [Rounding::NearestEven, Rounding::Zero, Rounding::Up, Rounding::Down] {
        all.extend([Round(rounding), FloatToFloat(rounding)]);
        for op in [Basic::Add, Basic::Sub, Basic::Mul, Basic::Div, Basic::Fma, Basic::Sqrt] {
            all.extend([false, true].map(|flush| Rounded { op, rounding, flush }));
        }
        all.extend(
            [false, true]
                .into_iter()
                .flat_map(|signed| [FloatToInt { signed, rounding }, IntToFloat { signed, rounding }]),
        );
    }
    all
}

fn operand(ty: Type, random: &mut fastrand::Rng) -> u64 {
    let floats = [
        0.0,
        0.5,
        1.0,
        2.5,
        1e-40,
        f32::MIN_POSITIVE.into(),
        0.999_999_94,
        65520.0,
        1e-310,
        2147483647.5,
        2147483648.0,
        4294967296.0,
        9223372036854775808.0,
        18446744073709551616.0,
        f64::INFINITY,
        f64::NAN,
    ];
    let float = random.choice(floats).unwrap().copysign(random.f64() - 0.5);
    let bits = match (random.u8(..4), ty) {
        (0, _) => random.u64(..),
        (2, Type::F64) if float.is_nan() => random.u64(..) | f64::INFINITY.to_bits(),
        (1, _) => (random.i64(..) >> random.u32(..64)) as u64,
        (_, Type::F32) => (float as f32).to_bits().into(),
        (_, Type::F64) => float.to_bits(),
        (2, Type::F16) => {
            eval(Pure::FloatToFloat(Rounding::NearestEven), Type::F64, ty, [float.to_bits(), 0, 0])
        }
        // With few digits, products and sums often fall on ties.
        (_, Type::F16) => random.u64(..) & 0xfe21,
        _ => random
            .choice([0u64, 1 << (ty.bits() - 1), ty.bits().into()])
            .unwrap()
            .wrapping_add_signed(random.i64(-1..2)),
    };
    bits & ty.mask()
}

/// The lanes as a register of this type holds them.
fn pack(values: &[u64], ty: Type) -> Vec<u64> {
    let width = Class::of(ty).chunk_bytes() * 8 / CHUNK;
    values
        .chunks(64 / width)
        .map(|word| word.iter().enumerate().map(|(i, value)| value << (i * width)).sum())
        .collect()
}

#[test]
fn every_routine_agrees_with_eval() {
    let (mut random, mut tested) = (fastrand::Rng::with_seed(1), 0);
    let pairs = || TYPES.into_iter().flat_map(|a| TYPES.map(|b| (a, b)));
    for (op, ((from, other), to)) in operations()
        .into_iter()
        .flat_map(|op| pairs().flat_map(|pair| TYPES.map(|to| (pair, to))).map(move |types| (op, types)))
    {
        let types = [from, other, other];
        if !op.accepts(&types[..op.arity()], to)
            || op.arity() == 1 && other != from
            || find(Isa::widest(), op, from, to).is_none()
        {
            continue;
        }
        for uniform in [0, 1, 2, 4] {
            let lanes = |position: usize| match operand(types[position], &mut random) {
                value if uniform >> position & 1 != 0 => vec![value; LANES],
                _ => (0..LANES).map(|_| operand(types[position], &mut random)).collect(),
            };
            let args = [0, 1, 2].map(lanes);
            let expected: Vec<_> =
                (0..LANES).map(|lane| eval(op, from, to, args.each_ref().map(|arg| arg[lane]))).collect();
            let held = [0, 1, 2]
                .map(|n| if uniform >> n & 1 != 0 { args[n].clone() } else { pack(&args[n], types[n]) });
            for isa in Isa::available() {
                let (routine, mut result) = (find(isa, op, from, to).unwrap(), pack(&[0; LANES], to));
                let [a, b, c] = held.each_ref().map(|operand| operand.as_ptr().cast());
                // SAFETY: each buffer has `LANES` lanes of its type.
                unsafe { (routine.vector)(result.as_mut_ptr().cast(), a, b, c, uniform, LANES / CHUNK) };
                assert!(result == pack(&expected, to), "{op:?} from {from:?} to {to:?} on {isa:?}");
                for (lane, &expected) in expected.iter().enumerate().take(256) {
                    let [a, b, c] = args.each_ref().map(|arg| arg[lane]);
                    assert_eq!(
                        (routine.scalar)(a, b, c),
                        expected,
                        "{op:?} of {from:?} {a:#x} {b:#x} {c:#x}"
                    );
                }
            }
        }
        tested += 1;
    }
    assert!(tested > 150, "only {tested} routines were found");
}
