//! Integers of every width, casts and intrinsics, against Rust's own arithmetic.

use crate::machine::run;
use crate::{kernel, module};

/// Compiles statements that make `%r` from `%a`, `%b` and `%c`.
fn function(from: &str, to: &str, statements: &str) -> impl Fn(&[u128]) -> u128 + use<> {
    let at =
        |name: &str, slot: u32| format!("%{name}.at = getelementptr i128, ptr addrspace(1) %p, i64 {slot}\n");
    let load = |(name, slot)| {
        at(name, slot) + &format!("%{name} = load {from}, ptr addrspace(1) %{name}.at, align 1\n")
    };
    let loads = [("a", 1), ("b", 2), ("c", 3)].map(load).concat();
    let module =
        module(&[&kernel(&format!("{loads}{statements}\nstore {to} %r, ptr addrspace(1) %p, align 1"))]);
    move |args| {
        let input: Vec<_> = [0].iter().chain(args).flat_map(|arg| arg.to_le_bytes()).collect();
        u128::from_le_bytes(run(&module, "k", &input).output())
    }
}

const WIDTHS: [u32; 13] = [1, 3, 8, 12, 24, 32, 33, 48, 56, 64, 65, 96, 128];

fn cut(number: u128, bits: u32) -> u128 {
    number << (128 - bits) >> (128 - bits)
}

fn signed(number: u128, bits: u32) -> i128 {
    (number << (128 - bits)) as i128 >> (128 - bits)
}

/// Triples of numbers of every size and both signs, with the extremes among them.
fn samples(bits: u32) -> impl Iterator<Item = [u128; 3]> {
    let mut rng = fastrand::Rng::with_seed(bits.into());
    let mut number = move || {
        let size = [
            rng.u128(..) >> rng.u32(128 - bits..128),
            1 << rng.u32(..bits),
            0,
            u128::MAX >> (128 - bits) >> 1,
        ];
        cut(size[[0, 0, 0, 0, 1, 2, 3][rng.usize(..7)]] ^ if rng.bool() { u128::MAX } else { 0 }, bits)
    };
    (0..40).map(move |_| [number(), number(), number()])
}

#[test]
fn integers_of_any_width_compute() {
    for bits in WIDTHS {
        let ty = format!("i{bits}");
        for op in "add sub mul udiv urem sdiv srem and or xor shl lshr ashr".split(' ') {
            let compute = function(&ty, &ty, &format!("%r = {op} {ty} %a, %b"));
            for [a, b, _] in samples(bits) {
                let b = if op.contains("sh") { b % u128::from(bits) } else { b };
                let (x, y) = (signed(a, bits), signed(b, bits));
                let expected = match op {
                    "udiv" | "urem" | "sdiv" | "srem" if b == 0 => continue,
                    "add" => a.wrapping_add(b),
                    "sub" => a.wrapping_sub(b),
                    "mul" => a.wrapping_mul(b),
                    "udiv" => a / b,
                    "urem" => a % b,
                    "sdiv" => x.wrapping_div(y) as u128,
                    "srem" => x.wrapping_rem(y) as u128,
                    "and" => a & b,
                    "or" => a | b,
                    "xor" => a ^ b,
                    "shl" => a << b,
                    "lshr" => a >> b,
                    _ => (x >> b) as u128,
                };
                assert_eq!(compute(&[a, b]), cut(expected, bits), "{op} {ty} {a:#x}, {b:#x}");
            }
        }
    }
}

#[test]
fn integers_of_any_width_compare() {
    for bits in WIDTHS {
        for (index, holds) in "eq ne ult uge slt sle sgt".split(' ').enumerate() {
            let compare =
                function(&format!("i{bits}"), "i1", &format!("%r = icmp samesign {holds} i{bits} %a, %b"));
            for [a, b, _] in samples(bits) {
                let (x, y) = (signed(a, bits), signed(b, bits));
                let expected = [a == b, a != b, a < b, a >= b, x < y, x <= y, x > y][index];
                assert_eq!(compare(&[a, b]), expected.into(), "{holds} i{bits} {a:#x}, {b:#x}");
            }
        }
    }
}

#[test]
fn integers_of_any_width_convert() {
    for from in WIDTHS {
        let ty = format!("i{from}");
        let cast = |op: &str, to: &str| function(&ty, to, &format!("%r = {op} {ty} %a to {to}"));
        for to in WIDTHS.into_iter().filter(|&to| to != from) {
            for op in if to < from { &["trunc"][..] } else { &["zext", "sext"] } {
                let convert = cast(op, &format!("i{to}"));
                for [a, ..] in samples(from).take(12) {
                    let expected = if *op == "sext" { signed(a, from) as u128 } else { a };
                    assert_eq!(convert(&[a]), cut(expected, to), "{op} {ty} {a:#x} to i{to}");
                }
            }
        }
        let (to_float, to_double) = (cast("uitofp", "float"), cast("sitofp", "double"));
        let from_double = function("double", &ty, &format!("%r = fptosi double %a to {ty}"));
        for [a, ..] in samples(from) {
            let double = signed(a, from) as f64;
            assert_eq!(to_float(&[a]), (a as f32).to_bits().into(), "{ty} {a:#x}");
            assert_eq!(to_double(&[a]), double.to_bits().into(), "{ty} {a:#x}");
            let inside = double * 0.75;
            assert_eq!(
                from_double(&[inside.to_bits().into()]),
                cut(inside as i128 as u128, from),
                "{ty} {inside}"
            );
        }
    }
}

#[test]
fn bit_casts_keep_the_bits_in_any_shape() {
    let families: [(u32, &[&str]); 3] = [
        (128, &["i128", "<2 x double>", "<4 x float>", "<8 x half>", "<16 x i8>", "<4 x i32>"]),
        (48, &["i48", "<3 x i16>", "<6 x i8>", "<48 x i1>", "<2 x i24>", "<16 x i3>"]),
        (8, &["i8", "<8 x i1>", "<1 x i8>"]),
    ];
    for (bits, shapes) in families {
        let int = shapes[0];
        for (first, second) in
            shapes.iter().flat_map(|first| shapes.iter().map(move |second| (first, second)))
        {
            let steps = format!(
                "%x = bitcast {int} %a to {first}\n%y = bitcast {first} %x to {second}\n%r = bitcast {second} %y to {int}"
            );
            let round_trip = function(int, int, &steps);
            assert!(samples(bits).take(8).all(|[a, ..]| round_trip(&[a]) == a), "{first} to {second}");
        }
    }
    let mask =
        function("<4 x i8>", "i4", "%m = icmp slt <4 x i8> %a, splat (i8 0)\n%r = bitcast <4 x i1> %m to i4");
    assert_eq!(mask(&[0x80_01_ff_ff]), 0b1011);
}

#[test]
fn integer_intrinsics_compute() {
    type Oracle = fn(u32, u32, u32) -> u32;
    let cases: [(&str, &str, Oracle); 12] = [
        ("ctpop", "", |a, _, _| a.count_ones()),
        ("ctlz", ", i1 false", |a, _, _| a.leading_zeros()),
        ("cttz", ", i1 false", |a, _, _| a.trailing_zeros()),
        ("bswap", "", |a, _, _| a.swap_bytes()),
        ("bitreverse", "", |a, _, _| a.reverse_bits()),
        ("abs", ", i1 false", |a, _, _| (a as i32).unsigned_abs()),
        ("smin", ", i32 %b", |a, b, _| (a as i32).min(b as i32) as u32),
        ("umax", ", i32 %b", |a, b, _| a.max(b)),
        ("ssub.sat", ", i32 %b", |a, b, _| (a as i32).saturating_sub(b as i32) as u32),
        ("expect", ", i32 1", |a, _, _| a),
        ("fshl", ", i32 %b, i32 %c", |a, b, c| {
            ((u64::from(a) << 32 | u64::from(b)) << (c % 32) >> 32) as u32
        }),
        ("fshr", ", i32 %b, i32 %c", |a, b, c| ((u64::from(a) << 32 | u64::from(b)) >> (c % 32)) as u32),
    ];
    for (name, rest, oracle) in cases {
        let call = function("i32", "i32", &format!("%r = tail call i32 @llvm.{name}.i32(i32 %a{rest})"));
        for [a, b, c] in samples(32) {
            assert_eq!(call(&[a, b, c]), oracle(a as u32, b as u32, c as u32).into(), "{name} {a} {b} {c}");
        }
    }
}

#[test]
fn overflow_is_flagged() {
    for bits in [8, 32, 33, 63] {
        for name in ["sadd", "uadd", "ssub", "usub", "smul", "umul"] {
            let (ty, pair) = (format!("i{bits}"), format!("{{ i{bits}, i1 }}"));
            let call = format!(
                "%s = call {pair} @llvm.{name}.with.overflow.{ty}({ty} %a, {ty} %b)\n%r = extractvalue {pair} %s"
            );
            let (result, flag) =
                (function(&ty, &ty, &format!("{call}, 0")), function(&ty, "i1", &format!("{call}, 1")));
            let number = |it: u128| if name.starts_with('s') { signed(it, bits) } else { it as i128 };
            for [a, b, _] in samples(bits) {
                let exact = match &name[1..] {
                    "add" => number(a) + number(b),
                    "sub" => number(a) - number(b),
                    _ => number(a) * number(b),
                };
                let wrapped = cut(exact as u128, bits);
                assert_eq!(
                    (result(&[a, b]), flag(&[a, b])),
                    (wrapped, (number(wrapped) != exact).into()),
                    "{name} {ty} {a} {b}"
                );
            }
        }
    }
}

#[test]
fn each_float_is_in_one_class() {
    let magnitudes = [0, 1, 0x7f_ffff, 0x80_0000, 0x7f7f_ffff, 0x7f80_0000, 0x7f80_0001, 0x7fc0_0000];
    for class in 0..10 {
        let test = function(
            "float",
            "i1",
            &format!("%r = call i1 @llvm.is.fpclass.f32(float %a, i32 {})", 1 << class),
        );
        for (sign, classes) in [(0, [6, 7, 7, 8, 8, 9, 0, 1]), (1 << 31, [5, 4, 4, 3, 3, 2, 0, 1])] {
            assert_eq!(magnitudes.map(|it| test(&[sign | it]) == 1), classes.map(|it| it == class));
        }
    }
}

#[test]
fn float_literals_are_exact() {
    let cases = [
        ("float", "1.500000e+00", 0x3fc0_0000),
        ("float", "-0.000000e+00", 0x8000_0000),
        ("float", "0x36A0000000000000", 1),
        ("float", "0x380FFFFFC0000000", 0x7f_ffff),
        ("float", "0x47EFFFFFE0000000", 0x7f7f_ffff),
        ("float", "0xFFF0000000000000", 0xff80_0000),
        ("float", "0x7FF0000020000000", 0x7f80_0001),
        ("half", "0xH3C00", 0x3c00),
        ("double", "1.000000e-01", 0x3fb9_9999_9999_999a),
    ];
    for (ty, literal, bits) in cases {
        assert_eq!(function(ty, ty, &format!("%r = freeze {ty} {literal}"))(&[]), bits, "{literal}");
    }
}

#[test]
fn a_multiply_add_is_fused() {
    let call = "%r = call fast float @llvm.fmuladd.f32(float %a, float %a, float %b)";
    let (a, b) = (1.0 + f32::EPSILON, -1.0 - 2.0 * f32::EPSILON);
    let result = function("float", "float", call)(&[a, b].map(|it| it.to_bits().into()));
    assert_eq!(f32::from_bits(result as u32), f32::EPSILON * f32::EPSILON);
}

#[test]
fn aggregates_phis_and_atomics_work() {
    let text = kernel(
        "%s = insertvalue { i8, [2 x <2 x i32>] } zeroinitializer, <2 x i32> <i32 5, i32 6>, 1, 1
         br label %loop
         loop:
         %x = phi i32 [ 1, %0 ], [ %y, %loop ]
         %y = phi i32 [ 2, %0 ], [ %x, %loop ]
         %n = atomicrmw add ptr addrspace(1) %p, i32 1 syncscope(\"workgroup\") monotonic, align 4
         switch i32 %n, label %loop [
           i32 3, label %done
         ]
         done:
         fence acq_rel
         %c = cmpxchg weak ptr addrspace(1) %p, i32 4, i32 %x acq_rel acquire, align 4
         %swapped = extractvalue { i32, i1 } %c, 1
         %t = insertvalue { i8, [2 x <2 x i32>] } %s, i8 9, 0
         %u = select i1 %swapped, { i8, [2 x <2 x i32>] } %t, { i8, [2 x <2 x i32>] } undef
         %q = getelementptr inbounds nuw i8, ptr addrspace(1) %p, i64 8
         store { i8, [2 x <2 x i32>] } %u, ptr addrspace(1) %q, align 8",
    );
    assert_eq!(run(&module(&[&text]), "k", &[]).ints(8), [2, 0, 9, 0, 0, 0, 5, 6]);
}

#[test]
fn a_computed_index_picks_its_lane() {
    let steps = "%v = bitcast i32 %a to <4 x i8>
                 %lane = extractelement <4 x i8> %v, i32 %b
                 %w = insertelement <4 x i8> %v, i8 %lane, i32 %c
                 %r = bitcast <4 x i8> %w to i32";
    assert_eq!(function("i32", "i32", steps)(&[0x44_33_22_11, 3, 1]), 0x44_33_44_11);
}
