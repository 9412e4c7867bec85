//! Bytes, findings and printed text do not depend on the number of threads, however groups interfere.

use fastrand::Rng;
use warptape_checks::{Control, Emulator, Options};

use crate::{compile, geometry, seeds, state};

const WORDS: usize = 1 << 15;

/// What a work-item may do to `a[n]`. From the fourth on, the order of the groups matters.
const STATEMENTS: [&str; 11] = [
    "atomic_add(&a[n], g);",
    "atomic_max(&a[n + 1], g * 7 % 1000);",
    "b[g] += a[n + 2] + a[g + 32000];",
    "a[n + 2] = a[n + 2] * 3 + g;",
    "b[g] ^= atomic_inc(&a[n]);",
    "atomic_xor(&a[n], g);",
    "((global uchar *)a)[n * 4 + 1] = g;",
    "b[g] += atomic_xchg(&a[n + 3], g);",
    "if (g % 997 == 5) printf(\"%u has %u\\n\", g, a[n]);",
    "if (g == get_global_size(0) - 70) a[2] += b[0];",
    "b[g] += a[n];",
];

#[test]
fn threads_change_nothing() {
    for seed in seeds(2) {
        let r = &mut Rng::with_seed(seed);
        let kernel = |number| {
            let spread = r
                .choice(["g % 64 * 4", "g * 4", "g * 2654435761u % 8000 * 4", "get_group_id(0) * 4"])
                .unwrap();
            let choices = if number % 2 == 0 { 3 } else { STATEMENTS.len() };
            let body: Vec<_> = (0..3).map(|_| STATEMENTS[r.usize(..choices)]).collect();
            let (barrier, body) =
                (if r.bool() { "barrier(CLK_GLOBAL_MEM_FENCE);" } else { "" }, body.join("\n"));
            // The delay lets the other threads start.
            let delay = "uint h = g; for (int k = 0; k < 200; k++) h = h * 5 ^ k; b[g] = h;";
            format!(
                "kernel void k{number}(global uint *a, global uint *b) {{ uint g = get_global_id(0), n = {spread};\n{delay} {barrier}\n{body}\n}}\n"
            )
        };
        let source: String = (0..16).map(kernel).collect();
        let module = compile(&source);
        for number in 0..16 {
            let checks = ["memory", "default"][number / 2 % 2].parse().unwrap();
            let [one, two, five] = [1, 2, 5].map(|threads| {
                let mut state = state(
                    &module,
                    &format!("k{number}"),
                    geometry([100, 1], [64, 1]),
                    vec![vec![1; WORDS * 4]; 2],
                );
                let outcome = Emulator::new(Options { checks, threads, seed })
                    .eager()
                    .run(&mut state, &Control::default());
                assert!(outcome.completed);
                (
                    state.memory.iter().map(|held| held.bytes.to_vec()).collect::<Vec<_>>(),
                    outcome.findings,
                    outcome.printed,
                )
            });
            assert!(one == two && one == five, "seed {seed}, k{number}:\n{source}");
        }
    }
}
