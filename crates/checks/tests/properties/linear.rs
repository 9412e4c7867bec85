//! Where addresses are linear in the ids, the engine proves buffers free of races without looking. That must agree
//! with a list of who touches what.

use std::collections::HashMap;

use fastrand::Rng;
use warptape_checks::{Control, Emulator, Options};
use warptape_findings::Kind;

use crate::{compile, geometry, seeds, state};

const WORDS: i64 = 1 << 16;
const SOURCE: &str = "kernel void k(global int *a, global const int *unused, int4 steps, int2 starts) {
    int4 ids = (int4)(get_local_id(0), get_local_id(1), get_group_id(0), get_group_id(1)) * steps;
    int i = ids.x + ids.y + ids.z + ids.w;
    a[i + starts.x] = a[i + starts.y] + 1 + get_global_linear_id();
}";

#[test]
fn proofs_of_own_bytes_agree_with_a_list() {
    let (module, mut racy) = (compile(SOURCE), 0);
    for seed in seeds(150) {
        let r = &mut Rng::with_seed(seed);
        let sizes = [16, 4, 8, 8];
        // Each axis starts where the others end, give or take.
        let (mut order, mut steps, mut next) = ([0, 1, 2, 3], [0; 4], r.i64(1..4));
        r.shuffle(&mut order);
        for axis in order {
            steps[axis] = if r.bool() { next } else { -next };
            next = next * sizes[axis] + r.choice([-1, 0, 0, 0, 0, 0, 0, 1]).unwrap();
        }
        let starts = [WORDS / 2, WORDS / 2 + r.choice([0, 0, 1, -1, 2, WORDS / 4]).unwrap()];
        let index = |item: i64| {
            (0..4)
                .map(|axis| item / sizes[..axis].iter().product::<i64>() % sizes[axis] * steps[axis])
                .sum::<i64>()
        };
        let mut writers = HashMap::new();
        let mut has_race =
            (0..4096).fold(false, |any, item| any | writers.insert(index(item) + starts[0], item).is_some());
        has_race |=
            (0..4096).any(|item| writers.get(&(index(item) + starts[1])).is_some_and(|&other| other != item));
        racy += u64::from(has_race);

        let [one, two] = [1, 2].map(|threads| {
            let mut state =
                state(&module, "k", geometry([8, 8], [16, 4]), vec![vec![1; WORDS as usize * 4], vec![0; 4]]);
            let words =
                |numbers: &[i64]| numbers.iter().flat_map(|&number| (number as i32).to_le_bytes()).collect();
            state.launch.args.extend([&steps[..], &starts].map(|it| warptape_launch::Arg::Bytes(words(it))));
            let checks = ["race", "none"][threads - 1].parse().unwrap();
            let outcome = Emulator::new(Options { checks, threads, seed: 0 })
                .eager()
                .run(&mut state, &Control::default());
            assert!(outcome.completed);
            (state.memory[0].bytes.to_vec(), outcome.findings)
        });
        assert!(one.0 == two.0, "seed {seed}");
        assert_eq!(one.1.iter().any(|finding| finding.kind == Kind::Race), has_race, "{steps:?} {starts:?}");
    }
    assert!((seeds(30).end..seeds(120).end).contains(&racy), "{racy}");
}
