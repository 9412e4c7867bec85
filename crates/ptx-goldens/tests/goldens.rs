//! Every probe gives on the emulator what it gave on the GPU.

use std::sync::Mutex;
use std::thread;

use warptape_ptx_goldens::{Goldens, kernels, probes};

#[test]
fn every_instruction_agrees_with_the_gpu() {
    let (goldens, probes) = (Goldens::read().unwrap(), probes());
    let mut names: Vec<_> = probes.iter().map(|probe| probe.name.as_str()).collect();
    names.sort_unstable();
    assert!(goldens.names().eq(names), "the probes have changed: take the goldens again");

    let (kernels, problems) = (Mutex::new(kernels(probes)), Mutex::new(Vec::new()));
    let next = || kernels.lock().unwrap().pop();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(kernel) = next() {
                    let found = kernel.problems(|probe, ours, _| goldens.judge(probe, ours));
                    problems.lock().unwrap().extend(found);
                }
            });
        }
    });
    let problems = problems.into_inner().unwrap();
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}
