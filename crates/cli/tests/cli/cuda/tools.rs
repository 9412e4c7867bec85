//! Tools on a CUDA program, live and from its tape.

use serde_json::{Value, json};

use super::build::program;
use crate::sandbox::{Expect, Sandbox};

#[test]
fn tools_follow_a_cuda_program() {
    let (Some(words), sandbox) = (program("vector_add"), Sandbox::new()) else { return };
    let tools = ["--tool", "roofline", "--tool", "coalescing", "--tool", "icount"];
    let mut run = sandbox.warptape(&["run", "--report", "report.json", "--record", "t.tape"]);
    run.args(tools).arg("--").args(words).exits(0).says("vector_add.cu:5");
    let live = sandbox.report()["tools"].take();
    // 1,000 sums of two floats into a third.
    assert_eq!([&live["roofline"]["totals"]["flops"], &live["roofline"]["totals"]["bytes"]], [1000, 12_000]);
    assert_eq!(live["coalescing"]["totals"]["store_sectors"], json!(125));

    let replayed = sandbox.warptape(&["replay", "t.tape", "--json"]).args(tools).exits(0).stdout;
    assert_eq!(serde_json::from_str::<Value>(&replayed).unwrap()["tools"], live);
}
