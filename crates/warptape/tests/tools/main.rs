//! Tools, through the public API.

mod callbacks;
mod cuda;
mod libraries;
mod shipped;

use serde_json::Value;
use warptape::tools::{Results, Tool, Tools, load};
use warptape::{Argument, Builder, Checks, Launch, Options};

/// LLVM has `call` on line 2; `icmp` and `br` on 3; `getelementptr`, `load`, `fmul`, `getelementptr`, `store` and
/// `br` on 4; and `ret` on 5.
const SCALE: &str = "kernel void k(global float *a) {
    size_t i = get_global_id(0);
    if (i < 40)
        a[i] = a[i] * 3;
}";

/// Much of what makes lanes part and join, in groups that may run at once.
const TANGLE: &str = "int collatz(int n) {
    int steps = 0;
    while (n > 1) {
        if (++steps > 9) return -1;
        if (n % 2) { n = 3 * n + 1; continue; }
        n /= 2;
    }
    return steps;
}
kernel void k(global float *a) {
    local float tile[40];
    int i = get_global_id(0), l = get_local_id(0), window[4];
    event_t copied = async_work_group_copy(tile, a + i - l, 40, 0);
    wait_group_events(1, &copied);
    for (int k = 0; k < 4; k++) window[k] = k < i % 5 ? collatz(i + k) : 0;
    float x = tile[39 - l];
    switch (i % 7) { case 0: x += 1; case 1: case 2: x *= 2; break; case 5: return; default: x -= window[i % 4]; }
    if (x > 3 && l % 3) x = 1 - x;
    a[i] = x;
}";

/// The kernel `k`, whose buffer holds 0, 1, 2 and so on as floats.
fn launch(source: &str, global: u64, local: u64) -> Launch {
    let values: Vec<_> = (0..global.max(256)).map(|value| value as f32).collect();
    Builder::opencl(source, "k")
        .global([global])
        .local([local])
        .arguments([Argument::array(&values)])
        .build()
        .unwrap()
}

fn unchecked(threads: usize) -> Options {
    Options::new().checks(Checks::NONE).threads(threads)
}

fn attempt(
    launch: &Launch,
    options: Options,
    tools: impl IntoIterator<Item = Tool>,
) -> warptape::Result<Results> {
    let tools = Tools::new(tools);
    let run = launch.run(&options.tools(&tools))?;
    assert!(run.report().is_complete(), "{}", run.report());
    tools.finish()
}

/// What a shipped tool says of the first kernel.
fn report(launch: &Launch, spec: &str) -> Value {
    let results = attempt(launch, unchecked(2), [load(spec).unwrap()]).unwrap();
    results.json()[&results.tools[0].name]["kernels"][0].take()
}

/// The lines of a report, each with these columns.
fn lines<const N: usize>(report: &Value, columns: [&str; N]) -> Vec<(u64, [u64; N])> {
    let row =
        |row: &Value| Some((row["line"].as_u64()?, columns.map(|column| row[column].as_u64().unwrap())));
    report["lines"].as_array().unwrap().iter().filter_map(row).collect()
}

fn totals<const N: usize>(report: &Value, columns: [&str; N]) -> [f64; N] {
    columns.map(|column| report["totals"][column].as_f64().unwrap())
}
