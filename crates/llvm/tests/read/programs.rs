//! OpenCL C through each clang. A kernel stores what each of its expressions gives.

use crate::machine::run;
use crate::with_each_clang;

fn check(options: &str, prelude: &str, statements: &str, cases: &[(&str, i32)]) {
    let stores: String = cases.iter().map(|(expression, _)| format!("*p++ = ({expression});\n")).collect();
    let source =
        format!("{prelude}\nkernel void k(global int *p) {{\nint one = 1;\n{statements}\n{stores}}}");
    with_each_clang(&source, options, |module| {
        for ((expression, expected), found) in cases.iter().zip(run(module, "k", &[]).ints(cases.len())) {
            assert_eq!(found, *expected, "{expression}");
        }
    });
}

#[test]
fn structs_pass_by_value() {
    let prelude = "
        typedef struct { char c; int3 v; short a[3]; } S;
        typedef struct __attribute__((packed)) { char c; long l; } Packed;
        typedef union { float f; uchar b[4]; } U;
        S bumped(S s) { s.v.y++; s.a[2] = 7; return s; }
        inline int twice(int x) { return 2 * x; }
        kernel void other(global int *p, S s) { s.c = 5; *p = s.c; }";
    let statements =
        "S s = {1, (int3)(2, 3, 4)}, t = bumped(s); Packed q[2] = {{1, 2}, {3, 4}}; U u = {1.0f};";
    let cases = [
        ("s.v.y", 3),
        ("t.v.y", 4),
        ("t.a[one + 1]", 7),
        ("q[one].l", 4),
        ("u.b[3]", 0x3f),
        ("twice(4)", 8),
        ("other(p + 9, s), s.c", 1),
    ];
    for options in ["", "-fno-discard-value-names -Xclang -disable-lifetime-markers"] {
        check(options, prelude, statements, &cases);
    }
}

#[test]
fn initialisers_hold_bytes_and_pointers() {
    let prelude = r#"
        constant int sparse[100] = {1, 2, [50] = 3};
        constant struct { char c; constant int *to; float3 v; half h; } table[2] = {{1, &sparse[50], 2.5f, 1}, {2, sparse + 1, 0, 3}};
        constant char *constant words[] = {"a\\\"\xff", "two"};
        constant int4 same = 7;"#;
    let cases = [
        ("sparse[50 * one] + sparse[99 * one]", 3),
        ("*table[one - 1].to * 10 + *table[one].to", 32),
        ("table[one - 1].v.z * 2", 5),
        ("table[one].h", 3),
        ("words[one - 1][1] + words[one - 1][2] + words[one - 1][3]", 92 + 34 - 1),
        ("words[one][2]", 111),
        ("same[one + 2]", 7),
        ("mine[one]", 6),
        ("(size_t)&sparse[3] - (size_t)sparse", 12),
    ];
    let prelude = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{prelude}");
    check("", &prelude, "int mine[] = {5, 6, 7};", &cases);
}

#[test]
fn control_flow_and_operators_work() {
    let prelude = "int walk(int n) {
        int sum = 0;
        for (int i = 0;; i++) {
            int j = i % 4;
            switch (j) { case 0: continue; case 1: sum += 10; case -1: sum++; break; default: goto next; }
            sum += 100;
        next:
            if (i >= n) return sum;
        }
    }";
    let cases = [
        ("walk(6)", 222),
        ("one && !v.x || one < 0", 0),
        ("(v > 2).z + (v && v - 1).x", -1),
        ("(v > 2 ? v : -v).y", -2),
        ("as_uchar16(v).s4", 2),
        ("as_long2(v).y >> 32", 4),
        ("(bool)(one * 256)", 1),
        ("(one * 0xffffffffffffffffULL * 16) >> 64", 15),
        ("(one * 1000000000000LL * 1000000000000LL) % 1000003", 81),
        ("(float)one / 0 != (float)one / 0 * 0", 1),
        ("__builtin_popcount(one * 255) + __builtin_expect(one, 0)", 9),
        ("__builtin_add_overflow(one - 2, 0u, &unsigned_sum)", 1),
    ];
    check("", prelude, "int4 v = (int4)(1, 2, 3, 4); uint unsigned_sum;", &cases);
}

#[test]
fn bit_fields_work() {
    let prelude = "#pragma OPENCL EXTENSION __cl_clang_bitfields : enable
        typedef struct __attribute__((packed)) { int a : 3; uint b : 21; char c; long d : 40; uint e : 7; } B;";
    let statements = "B b = {-2, 70000, 5, -3, 100}; b.a += one; b.d *= 2; b.e += 30;";
    check("", prelude, statements, &[("b.a", -1), ("b.b", 70000), ("b.c", 5), ("b.d", -6), ("b.e", 2)]);
}

#[test]
fn generic_pointers_and_global_variables_work() {
    let prelude = "global int counter = 4; global int *global to = &counter;
        int next(int *p) { static global int calls = 10; return ++*p + calls++; }";
    let statements = "local int shared; shared = 20; int *none = 0; local int *no_local = 0;";
    let cases = [("next(to)", 15), ("next(&shared)", 32), ("counter", 5), ("!none + !no_local", 2)];
    check("-cl-std=CL2.0", prelude, statements, &cases);
}
