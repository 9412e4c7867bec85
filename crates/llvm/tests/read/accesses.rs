//! The checks must see the accesses that the source makes, and no others.

use crate::machine::run;
use crate::{kernel, module, with_each_clang};

/// The type that `p` points to, a statement, its accesses, and the first ints afterwards, of 0, 1, 2 and so on.
const CASES: &[(&str, &str, &str, &[i32])] = &[
    ("int4", "p[0].x = 9", "w0..4/16", &[9, 1, 2, 3]),
    ("int4", "p[0].yz = (int2)(8, 9)", "w4..12/4", &[0, 8, 9, 3]),
    ("int4", "p[0].wx = p[1].yz", "r20..28/4 w0..4/16 w12..16/4", &[6, 1, 2, 5]),
    ("int4", "p[0].s3 += 2", "r12..16/4 w12..16/4", &[0, 1, 2, 5]),
    ("int4", "p[0].z++", "r8..12/8 w8..12/8", &[0, 1, 3, 3]),
    ("int4", "p[0].hi *= 2", "r8..16/8 w8..16/8", &[0, 1, 4, 6]),
    ("int4", "p[0].odd.y = 9", "w12..16/4", &[0, 1, 2, 9]),
    ("int4", "p[0].x = p[0].x", "r0..4/16 w0..4/16", &[0, 1, 2, 3]),
    ("int4", "p[0].wzyx = p[1]", "r16..32/16 w0..16/16", &[7, 6, 5, 4]),
    ("int4", "p[0][two] = p[1][two + 1]", "r28..32/4 w8..12/4", &[0, 1, 7, 3]),
    ("int4", "p[0][two] += 5", "r8..12/4 w8..12/4", &[0, 1, 7, 3]),
    ("int4", "p[0].x = p[1][two ? two : 1]", "r24..28/4 w0..4/16", &[6, 1, 2, 3]),
    ("int4", "p[0] = (int4)(p[1].xy, p[2].zw)", "r16..24/16 r40..48/8 w0..16/16", &[4, 5, 10, 11]),
    ("int4", "p[0] = (int4)(p[1].w, p[2].xyz)", "r28..32/4 r32..44/16 w0..16/16", &[7, 8, 9, 10]),
    ("int4", "p[0] = p[1].y", "r20..24/4 w0..16/16", &[5, 5, 5, 5]),
    ("volatile int4", "p[0].y = p[1].z", "r24..28/8 w4..8/4", &[0, 6, 2, 3]),
    ("int8", "p[0].even = 9", "w0..4/32 w8..12/8 w16..20/16 w24..28/8", &[9, 1, 9, 3]),
    // What the source reads or writes whole stays whole.
    ("int4", "p[0] = p[0]", "r0..16/16 w0..16/16", &[0, 1, 2, 3]),
    ("int4", "*p = (*p).yxzw", "r0..16/16 w0..16/16", &[1, 0, 2, 3]),
    ("int4", "int4 v = *p; v.x = 9; *p = v", "r0..16/16 w0..16/16", &[9, 1, 2, 3]),
    ("int4", "*p = (int4)(9, p->yzw)", "r4..16/4 w0..16/16", &[9, 1, 2, 3]),
    ("int4", "p[0].x = (p[1] + 1).y", "r16..32/16 w0..4/16", &[6, 1, 2, 3]),
    ("volatile int4", "int4 unused = p[1]", "r16..32/16", &[]),
    ("int4", "int4 v = 9; v[two] = 1; p->x = v[two] + v[3]", "w0..4/16", &[10]),
    ("int4", "p->x = (p[1] * 2)[two]", "r16..32/16 w0..4/16", &[12]),
    // The fourth element of a 3-vector is padding.
    ("int3", "p[0] = p[1]", "r16..28/16 w0..12/16", &[4, 5, 6, 3]),
    ("int3", "p[0] = 0", "w0..12/16", &[0, 0, 0, 3]),
    ("int3", "p[0] = (int3)(7, 8, 9)", "w0..12/16", &[7, 8, 9, 3]),
    ("int3", "p[0] += two", "r0..12/16 w0..12/16", &[2, 3, 4, 3]),
    ("int3", "p[0].z = p[1].y", "r20..24/4 w8..12/8", &[0, 1, 5, 3]),
    ("int3", "p[0].hi = 9", "w8..12/8", &[0, 1, 9, 3]),
    ("int3", "p[0].zyx = p[1]", "r16..28/16 w0..12/16", &[6, 5, 4, 3]),
    ("int3", "p[0][two] = p[1][two - 1]", "r20..24/4 w8..12/4", &[0, 1, 5, 3]),
    ("char3", "p[1] = p[2]", "r8..11/4 w4..7/4", &[0, 2]),
];

#[test]
fn vector_accesses_are_those_of_the_source() {
    let kernels = CASES.iter().enumerate().map(|(number, (ty, statement, ..))| {
        format!("kernel void k{number}(global {ty} *p) {{ int two = 2; {statement}; }}\n")
    });
    let input: Vec<_> = (0..16i32).flat_map(i32::to_le_bytes).collect();
    with_each_clang(&kernels.collect::<String>(), "", |module| {
        for (number, (_, statement, accesses, after)) in CASES.iter().enumerate() {
            let run = run(module, &format!("k{number}"), &input);
            assert_eq!(run.accesses.join(" "), *accesses, "{statement}");
            assert_eq!(run.ints(after.len()), *after, "{statement}");
        }
    });
}

#[test]
fn a_swizzle_of_a_variable_onto_itself_is_a_read_and_a_write() {
    let text = kernel(
        "%v = load <4 x i32>, ptr addrspace(1) %p, align 16
         %w = shufflevector <4 x i32> %v, <4 x i32> poison, <4 x i32> <i32 1, i32 0, i32 2, i32 3>
         store <4 x i32> %w, ptr addrspace(1) %p, align 16",
    );
    assert_eq!(run(&module(&[&text]), "k", &[]).accesses, ["r0..16/16", "w0..16/16"]);
}

#[test]
fn odd_integers_touch_only_their_bytes() {
    let text =
        kernel("%v = load i56, ptr addrspace(1) %p, align 8\nstore i24 -1, ptr addrspace(1) %p, align 4");
    assert_eq!(
        run(&module(&[&text]), "k", &[]).accesses.join(" "),
        "r0..4/8 r4..6/4 r6..7/2 w0..2/4 w2..3/2"
    );
}
