//! Random kernels do the same before and after the passes. `WARPTAPE_SEEDS` asks for more of them.

use warptape_ir::cfg::{Dominators, Graph, Loops};
use warptape_ir::*;
use warptape_passes::{Probe, flatten, instrument, optimize};

use crate::{generate, interpret};

fn compare(generate: fn(u64) -> ValidModule) {
    let seeds = std::env::var("WARPTAPE_SEEDS").map_or(300, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let source = generate(seed);
        let flat = flatten(&source, "k").unwrap_or_else(|refusal| panic!("seed {seed}: {refusal:?}"));
        let fast = optimize(flat.clone()).unwrap_or_else(|refusal| panic!("seed {seed}: {refusal:?}"));
        let probes = [Probe::Trusting, Probe::Tracking, Probe::NanScreen, Probe::Nan, Probe::Overflow];
        let probe = probes[seed as usize % probes.len()];
        let probed =
            instrument(flat.clone(), probe).unwrap_or_else(|refusal| panic!("seed {seed}: {refusal:?}"));
        for input in seed..seed + 4 {
            let expected = interpret::run(&source, input);
            for (name, module) in [("flatten", &flat), ("optimize", &fast), ("instrument", &probed.module)] {
                let seen = interpret::run(module, input);
                let difference = expected.iter().zip(&seen).find(|(a, b)| a != b);
                assert!(seen == expected, "seed {seed}, {name}: {difference:?}\n{flat}\n{module}");
            }
        }
        let graph = Graph::new(&fast.functions[FuncId(0)]);
        let loops = Loops::new(&graph, &Dominators::new(&graph));
        assert!(loops.all().values().all(|each| each.latches.len() == 1), "seed {seed}\n{fast}");
    }
}

#[test]
fn passes_keep_every_access_and_its_bytes() {
    compare(generate::kernel);
}

#[test]
fn folding_is_exact() {
    compare(generate::expressions);
}
