//! The evaluator against the documented corner cases, the host's IEEE arithmetic and the definition of rounding.

use warptape_ir::MathFn::*;
use warptape_ir::Pure::*;
use warptape_ir::Rounding::*;
use warptape_ir::Type::*;
use warptape_ir::*;

const ROUNDINGS: [Rounding; 4] = [NearestEven, Zero, Up, Down];
const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::from_bits(0x7ff8 << 48);

fn convert(op: Pure, from: Type, to: Type, bits: u64) -> u64 {
    eval(op, from, to, [bits, 0, 0])
}

fn half(bits: u64) -> f64 {
    f64::from_bits(convert(FloatToFloat(NearestEven), F16, F64, bits))
}

#[test]
fn integers_at_their_edges() {
    let cases: &[(Pure, Type, i64, i64, i64)] = &[
        (DivS, I32, 5, 0, -1),
        (DivU, I8, 5, 0, -1),
        (DivS, I64, i64::MIN, -1, i64::MIN),
        (DivS, I8, -128, -1, -128),
        (DivS, I16, -7, 2, -3),
        (RemS, I16, -7, 2, -1),
        (RemS, I64, i64::MIN, -1, 0),
        (RemU, I32, 9, 0, 9),
        (MulHiS, I64, i64::MIN, 4, -2),
        (MulHiU, I8, -1, -1, -2),
        (Shl, I32, 1, 33, 2),
        (ShrS, I8, -128, 7, -1),
        (ShrU, I8, -128, 7, 1),
        (RotateLeft, I8, 0x81, 1, 3),
        (RotateLeft, I64, 5, 64, 5),
        (AddSatS, I64, i64::MAX, 1, i64::MAX),
        (SubSatS, I8, -100, 100, -128),
        (AddSatU, I16, -2, 5, -1),
        (SubSatU, I32, 2, 5, 0),
        (MinS, I8, -1, 1, -1),
        (MinU, I8, -1, 1, 1),
        (LeadingZeros, I16, 0, 0, 16),
        (LeadingZeros, I32, 1, 0, 31),
        (TrailingZeros, I8, 0, 0, 8),
        (CountOnes, I16, -1, 0, 16),
    ];
    for &(op, ty, a, b, expected) in cases {
        let [a, b, expected] = [a, b, expected].map(|number| number as u64 & ty.mask());
        assert_eq!(eval(op, ty, ty, [a, b, 0]), expected, "{op} {ty} {a:#x} {b:#x}");
    }
}

#[test]
fn single_precision_arithmetic_is_ieee() {
    let mut random = fastrand::Rng::with_seed(1);
    // Few digits make ties, and the second mask makes subnormal products.
    for mask in [u32::MAX, 0x9fff_ffff, 0xffff_f001].into_iter().cycle().take(60_000) {
        let args = [(); 3].map(|()| random.u32(..) & mask);
        let [a, b, c] = args.map(f32::from_bits);
        let exact_fma = [(Fma, a.mul_add(b, c))].into_iter().filter(|(_, result)| !result.is_subnormal());
        for (op, result) in
            [(FAdd, a + b), (FMul, a * b), (FDiv, a / b), (Sqrt, a.sqrt())].into_iter().chain(exact_fma)
        {
            let expected = if result.is_nan() { 0x7fff_ffff } else { result.to_bits() };
            assert_eq!(eval(op, F32, F32, args.map(u64::from)), expected.into(), "{op} {args:x?}");
        }
    }
    // The product is a tie, which only an addend far below the last place of an `f64` breaks.
    let tie = |addend: f32| eval(Fma, F32, F32, [4097f32, 4097.0, addend].map(|x| x.to_bits().into()));
    assert_eq!([tie(-1e-30), tie(1e-30)], [16_785_408f32, 16_785_410.0].map(|x| u64::from(x.to_bits())));
}

#[test]
fn every_gap_between_halves_rounds_the_right_way() {
    assert_eq!([half(1), half(0x3c00), half(0x7bff), half(0xfc00)], [2f64.powi(-24), 1.0, 65504.0, -INF]);
    for low in 0..0x7c00 {
        let high = low + 1;
        let middle = (half(low) + half(high).min(65536.0)) / 2.0;
        let cases = [
            (half(low), [low; 4]),
            (middle.next_down(), [low, low, high, low]),
            (middle, [low + low % 2, low, high, low]),
            (middle.next_up(), [high, low, high, low]),
        ];
        for (x, [even, zero, up, down]) in cases {
            let round =
                |x: f64| ROUNDINGS.map(|rounding| convert(FloatToFloat(rounding), F64, F16, x.to_bits()));
            assert_eq!(round(x), [even, zero, up, down], "{x}");
            assert_eq!(round(-x), [even, zero, down, up].map(|bits| bits | 0x8000), "{x}");
        }
    }
    let far = |x: f64| ROUNDINGS.map(|rounding| convert(FloatToFloat(rounding), F64, F32, x.to_bits()));
    assert_eq!(far(1e300), [0x7f80_0000, 0x7f7f_ffff, 0x7f80_0000, 0x7f7f_ffff]);
    assert_eq!(far(5e-324), [0, 0, 1, 0]);
}

#[test]
fn integers_and_floats_convert_in_every_direction() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let n = random.i64(..) >> random.u32(..64);
        let to = |ty, signed, rounding| convert(IntToFloat { signed, rounding }, I64, ty, n as u64);
        assert_eq!(to(F64, true, NearestEven), (n as f64).to_bits());
        assert_eq!(to(F32, false, NearestEven), (n as u64 as f32).to_bits().into());
        let [zero, up, down] =
            [Zero, Up, Down].map(|rounding| f32::from_bits(to(F32, true, rounding) as u32));
        assert!(down as i128 <= n.into() && up as i128 >= n.into() && zero == if n < 0 { up } else { down });
        assert!(up == down || up == down.next_up());
    }
    let int = |x: f64, ty, signed| {
        ROUNDINGS.map(|rounding| convert(FloatToInt { signed, rounding }, F64, ty, x.to_bits()))
    };
    assert_eq!(int(2.5, I32, true), [2, 2, 3, 2]);
    assert_eq!(int(-1.5, I8, true), [0xfe, 0xff, 0xff, 0xfe]);
    assert_eq!(int(-1e30, I16, true), [0x8000; 4]);
    assert_eq!(int(300.0, I8, false), [0xff; 4]);
    assert_eq!(int(-3.0, I64, false), [0; 4]);
    assert_eq!(int(NAN, I64, true), [0; 4]);
}

#[test]
fn special_values_of_float_functions() {
    let cases = [
        (FMin, 0.0, -0.0, -0.0),
        (FMax, -0.0, 0.0, 0.0),
        (FMax, NAN, -1.0, -1.0),
        (FMin, NAN, -NAN, -NAN),
        (FSub, INF, INF, -NAN),
        (FNeg, NAN, 0.0, -NAN),
        (Round(NearestEven), -0.5, 0.0, -0.0),
        (Math(RoundAway), 2.5, 0.0, 3.0),
        (Math(Acosh), -1e10, 0.0, NAN),
        (Math(Sinpi), 3.0, 0.0, 0.0),
        (Math(Sinpi), -2.0, 0.0, -0.0),
        (Math(Sinpi), INF, 0.0, NAN),
        (Math(Cospi), 1.5, 0.0, 0.0),
        (Math(Cospi), 1e30, 0.0, 1.0),
        (Math(Tanpi), 1.0, 0.0, -0.0),
        (Math(Tanpi), -1.0, 0.0, 0.0),
        (Math(Tanpi), 0.5, 0.0, INF),
        (Math(Tanpi), 1.5, 0.0, -INF),
        (Math(Tanpi), -0.5, 0.0, -INF),
        (Math(Atanpi), -INF, 0.0, -0.5),
        (Math(Atan2pi), INF, -INF, 0.75),
        (Math(Logb), -0.0, 0.0, -INF),
        (Math(Logb), -9.0, 0.0, 3.0),
        (Math(FrexpFraction), -INF, 0.0, -INF),
        (Math(Fdim), INF, INF, 0.0),
        (Math(Fdim), NAN, 1.0, NAN),
        (Math(Pow), 1.0, NAN, 1.0),
        (Math(Powr), 1.0, INF, NAN),
        (Math(Powr), -0.0, -1.0, INF),
        (Math(Powr), -1.0, 2.0, NAN),
        (Math(NextAfter), 0.0, -0.0, -0.0),
        (Math(Pown), NAN, 0.0, 1.0),
        (Math(Rootn), -8.0, 3.0, -2.0),
        (Math(Rootn), -0.0, -3.0, -INF),
        (Math(Rootn), -4.0, 2.0, NAN),
        (Math(Ldexp), 3.0, -1.0, 1.5),
    ];
    for (op, x, y, expected) in cases {
        for ty in [F16, F32, F64].into_iter().filter(|&ty| ty == F64 || (op != FNeg && x != 1e30)) {
            let narrow = |x: f64| {
                if ty == F64 { x.to_bits() } else { convert(FloatToFloat(NearestEven), F64, ty, x.to_bits()) }
            };
            let second = if op.accepts(&[ty, I32], ty) { u64::from(y as i32 as u32) } else { narrow(y) };
            let expected = if expected.is_nan() && ty != F64 { ty.mask() >> 1 } else { narrow(expected) };
            assert_eq!(eval(op, ty, ty, [narrow(x), second, 0]), expected, "{op} {ty} {x} {y}");
        }
    }
    let int = |function, x: f64, y: f64| eval(Math(function), F64, I32, [x.to_bits(), y.to_bits(), 0]) as i32;
    assert_eq!([0.0, NAN, 5e-324].map(|x| int(Ilogb, x, 0.0)), [i32::MIN, i32::MAX, -1074]);
    assert_eq!([-0.5, -2.0, 3.0].map(|x| int(LgammaSign, x, 0.0)), [-1, 0, 1]);
    assert_eq!([int(FrexpExponent, 8.0, 0.0), int(RemquoQuotient, -391.0, 3.0)], [4, -2]);
    assert_eq!(
        [[0, 0xbc00, 0], [0x7c00, 0, 0]].map(|args| eval(Math(NextAfter), F16, F16, args)),
        [0x8001, 0x7bff]
    );
}

#[test]
fn roots_of_large_numbers_are_accurate() {
    for n in [3, 5, 7] {
        let root = 3.0 * 2f64.powi(990 / n);
        let found = eval(Math(Rootn), F64, F64, [root.powi(n).to_bits(), n as u64, 0]);
        assert!(found.abs_diff(root.to_bits()) <= 2, "{n}");
    }
}
