use std::fs;
use std::process::Command;

use super::helper::{built, holds_pointers_to_their_blocks};
use crate::cuda::build::{FLAGS, build};
use crate::sandbox::{Expect, Sandbox, root, skip};

#[test]
fn checkpoints_are_printed_compared_and_shown() {
    let (sandbox, text) =
        (Sandbox::new(), fs::read_to_string(root().join("tests/checkpoints/blend.trace")).unwrap());
    fs::write(sandbox.path("a"), &text).unwrap();
    sandbox.line("print a --launch 1 --buffer out").exits(0).shows("11.5   22 32.5   43   -1\n");
    assert_eq!(sandbox.line("checksum a --launch 1 --buffer Threads").exits(0).stdout, "7\n");

    // An allocation that only a stored pointer leads to lies elsewhere.
    let moved = text.replace("0x30000", "0x70000").replace("0x00030008", "0x00070008");
    fs::write(sandbox.path("b"), &moved).unwrap();
    sandbox.line("diff a b").exits(0);
    fs::write(sandbox.path("b"), moved.replace("0x42020000", "0x42040000")).unwrap();
    let ran = sandbox.line("diff a b").exits(1);
    ran.shows("first `out[2]` (offset 12): 32.5 in a, 33.0 in b")
        .shows("written by thread")
        .shows("st.global.f32");
    ran.shows("the kernel is to blame").shows("the emulator gets the results of a, and not those of b");

    sandbox.line("view a -o a.html").exits(0);
    assert!(fs::read_to_string(sandbox.path("a.html")).unwrap().contains("fma.rn.f32"));
}

#[test]
fn a_cuda_program_is_helped_compared_and_shown() {
    let nvcc = root().join("scripts/nvcc");
    if !Command::new(&nvcc).arg("--version").output().unwrap().status.success() {
        return skip("it needs nvcc");
    }
    let flags = "-cudart shared -lineinfo -gencode arch=compute_80,code=compute_80";
    let sandbox = built(nvcc, flags, "helper.cu");
    let ran = sandbox.line("run --record a -- ./app tour").exits(0);
    assert_eq!(ran.says("has room for 1020").stdout, "psi:\n0 0.25 0.5\n0.75 1 1.25\n022");
    sandbox.line("run --record b -- ./app odd").exits(0).says("helper.cu:24: checksum failed");
    sandbox.line("flow a").exits(0).shows("[/solve]");
    sandbox.line("print b --launch 2 --buffer psi --slice 4:6").exits(0).shows("    1 -1.25\n");
    let ran = sandbox.line("diff a b").exits(1);
    ran.shows("launch 2 of `fill`").shows("[5]` (offset 20): 1.25 in a, -1.25 in b").shows("helper.cu:9:");
    ran.shows("is 9 in a, 5 in b");
    sandbox.line("view a -o a.html").exits(0);
    assert!(fs::read_to_string(sandbox.path("a.html")).unwrap().contains("__global__ void fill"));
    holds_pointers_to_their_blocks(&sandbox);
}

#[test]
fn the_padding_of_an_argument_does_not_blame_the_host() {
    let source = root().join("crates/cli/tests/cli/data/padded.cu");
    let built = |fault| build(source.to_str().unwrap(), &format!("{FLAGS} -DFAULT={fault}"));
    let (Some(good), Some(bad)) = (built(0), built(1)) else { return };
    let sandbox = Sandbox::new();
    for run in [format!("a -- {good} 0 2"), format!("b -- {bad} 85 2"), format!("c -- {good} 85 3")] {
        sandbox.line(&format!("run --record {run}")).exits(0);
    }
    sandbox.line("diff a b").exits(1).shows("the kernel is to blame").shows("such as its padding");
    sandbox.line("diff a c").exits(1).shows("look at the host").shows("`job` is the bytes");
    sandbox.line("print a --launch 1 --buffer in").exits(0).shows("1 bf16:\n2.5\n");
}
