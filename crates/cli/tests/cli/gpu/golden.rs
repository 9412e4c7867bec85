//! The tapes in `tests/tapes/h200` and `h100`, which `tests/gpu` recorded.

use std::process::Command;

use crate::sandbox::{Expect, Sandbox, root};

/// Each has one launch of a Triton kernel, or a scene of a compiled program.
const CORRECT: &str =
    "softmax layer_norm scan sort dropout attention pointers allocators threads cooperative";

fn on_tape(sandbox: &Sandbox, words: &str, name: &str) -> Command {
    let mut command = sandbox.warptape(&words.split(' ').collect::<Vec<_>>());
    command.arg(root().join(format!("tests/tapes/h200/{name}.tape")));
    command
}

#[test]
fn the_emulator_gets_the_gpus_results_and_finds_nothing() {
    let sandbox = Sandbox::new();
    for name in CORRECT.split(' ') {
        on_tape(&sandbox, "replay", name).exits(0).says("matching");
        let found = on_tape(&sandbox, "check", name).exits(0).stderr;
        assert!(!found.contains("warning"), "{name}: {found}");
    }
}

#[test]
fn tensor_cores_give_the_gpus_bits() {
    let sandbox = Sandbox::new();
    for kind in ["mma", "wgmma", "bf16", "tf32", "fp8", "tma"] {
        let name = format!("matmul_{kind}");
        on_tape(&sandbox, "replay --rtol 0", &name).exits(0).says("matching");
        on_tape(&sandbox, "check", &name).exits(0);
    }
}

#[test]
fn clusters_give_the_gpus_bits() {
    let (sandbox, tape) = (Sandbox::new(), root().join("tests/tapes/h100/clusters.tape"));
    sandbox.warptape(&["replay", "--rtol", "0"]).arg(&tape).exits(0).says("13 matching bit for bit");
    sandbox.warptape(&["check"]).arg(&tape).exits(0);
}

#[test]
fn products_of_matrices_count_their_operations() {
    // Two for each of 64 x 64 x 128 products.
    for name in ["matmul_mma", "matmul_wgmma"] {
        let ran = on_tape(&Sandbox::new(), "replay --tool ops", name).exits(0);
        assert!([ran.stdout, ran.stderr].concat().contains("1,048,576"), "{name}");
    }
}

#[test]
fn planted_bugs_are_found_at_their_lines() {
    let sandbox = Sandbox::new();
    let found = |name| {
        on_tape(&sandbox, "check --report report.json", name).exits(1);
        let findings = sandbox.report()["findings"].as_array().unwrap().clone();
        assert!(!findings.is_empty());
        findings.into_iter().filter(|finding| finding["severity"] == "error")
    };
    for (name, kind, file) in [
        ("overrun", "out-of-bounds", "kernels.py"),
        ("race", "race", "kernels.py"),
        ("fault", "out-of-bounds", "scenes.cu"),
    ] {
        for finding in found(name) {
            assert!(
                finding["kind"] == kind && finding["location"]["file"].as_str().unwrap().ends_with(file),
                "{finding}"
            );
        }
    }
    on_tape(&sandbox, "check", "overrun").exits(1).says("has 600 elements").says("# The mask is missing.");
    on_tape(&sandbox, "check", "overrun").exits(1).says("--finding out-of-bounds@184\n");
    on_tape(&sandbox, "check", "race").exits(1).says("so_far = tl.load").says("it is not atomic");
    on_tape(&sandbox, "check", "fault").exits(1).says("values[places[threadIdx.x]] = 1");
}

#[test]
fn buffers_have_the_sources_names() {
    let listed = on_tape(&Sandbox::new(), "info", "pointers").arg("buffers").exits(0).stdout;
    assert!(["head", "weights", "calls"].iter().all(|name| listed.contains(name)), "{listed}");
}

#[test]
fn floats_keep_their_type_on_the_way_through_shared_memory() {
    for (name, buffer, element) in [
        ("layer_norm", "out", "f32"),
        ("matmul_mma", "c", "f16"),
        ("matmul_bf16", "c", "bf16"),
        ("scan", "out", "i32"),
    ] {
        let shown = on_tape(&Sandbox::new(), &format!("print --launch 1 --buffer {buffer}"), name).exits(0);
        assert!([shown.stdout, shown.stderr].concat().contains(&format!(" {element}")), "{name}");
    }
}
