use std::fs;

use serde_json::{Value, json};

use super::HEAT;
use crate::sandbox::{Expect, Ran, Sandbox, skip};

fn diff(first: &str, second: &str) -> impl Fn(&str, i32) -> Ran + use<> {
    let sandbox = Sandbox::new();
    sandbox.heat("a", first).heat("b", second);
    move |words, status| sandbox.line(&format!("diff {words}")).exits(status)
}

fn first(ran: &Ran, keys: &str) -> Value {
    let answer: Value = serde_json::from_str(&ran.stdout).unwrap();
    keys.split(' ').map(|key| answer["first"][key].clone()).collect()
}

#[test]
fn a_fault_in_launch_700_of_1000_is_traced_to_its_element_and_line() {
    let diff = diff("steps=1000", "steps=1000 fault=700");
    let ran = diff("a b", 1);
    ran.shows("launch 700 of `spread` (heat.c:").shows("1 of 64 values differs; largest error 1,");
    ran.shows("first `next[37]` (offset 148): 13.5").shows(" in a, 14.5");
    ran.shows("in b, that element is written by work-item (5, 4) of group (0, 0), the last of its 2 writes");
    ran.shows(":8:17  next[i] += 1; // \\u{1b}[2J\n").shows("the kernel is to blame");
    ran.says("699 earlier launches agree bit for bit");
    assert_eq!(
        first(&diff("a b --json", 1), "launch kernel buffer offset index inputs"),
        json!([700, "spread", "d_even", 148, 37, "equal"])
    );
    diff("a a --json", 0).shows("\"first\": null");
}

#[test]
fn an_upload_that_differs_blames_the_host() {
    let ran = diff("", "upload=3")("a b", 1);
    ran.shows("launch 3 ").shows("look at the host").shows("first `now[5]` (offset 20): 15.0");
}

#[test]
fn extra_launches_and_buffers_are_passed_over() {
    diff("sample=1", "sample=1 warm=1")("a b", 0).says("b has 3 launches without a counterpart: 1, 2, 3");
    for fault in [1, 2] {
        let diff = diff("", &format!("warm=1 fault={fault}"));
        assert_eq!(
            first(&diff("a b --json", 1), "launch other_launch inputs"),
            json!([fault, fault + 3, "equal"])
        );
        assert_eq!(first(&diff("b a --json", 1), "launch other_launch"), json!([fault + 3, fault]));
    }
}

#[test]
fn a_kernel_that_has_taken_the_place_of_another_leaves_the_answer_incomplete() {
    diff("sample=1", "warm=1")("a b", 3).shows("among those that could be compared").says("a has 2 launches");
}

#[test]
fn a_program_from_pyopencls_cache_is_the_same_program() {
    const PYTHON: &str = "/usr/bin/python3";
    const SCRIPT: &str = "import sys, numpy as np, pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(False))
program = cl.Program(queue.context, 'kernel void k(global int *x, int n) { *x = n%s; }' % sys.argv[2]).build()
program.k(queue, (1,), None, cl.Buffer(queue.context, 0, 4), np.int32(sys.argv[1])).wait()";
    let sandbox = Sandbox::new();
    if !sandbox.command(PYTHON).args(["-c", "import pyopencl"]).status().is_ok_and(|it| it.success()) {
        return skip("it needs python3-pyopencl");
    }
    for (tape, n, edit) in [("a", "1", ""), ("b", "2", ""), ("c", "1", "+5"), ("c", "1", "+5")] {
        let mut run = sandbox.warptape(&["run", "--record", tape, "--", PYTHON, "-c", SCRIPT, n, edit]);
        run.env("XDG_CACHE_HOME", sandbox.path("cache")).exits(0);
    }
    sandbox.line("info b programs --json").exits(0).shows("\"origin\":\"binary\"");
    assert!(
        !sandbox.line("diff a b").exits(1).shows("`n` is 1 in a, 2 in b").stdout.contains("different source")
    );
    sandbox.line("diff b c").exits(1).shows("different source");
}

#[test]
fn last_bits_agree_unless_equal_bits_are_asked_for() {
    diff("", "noise=2")("a b", 0).says("3 launches agree, 2 only within the tolerance (rtol 1e-5)");
    diff("", "noise=2")("a b --rtol 0", 1).shows("launch 2 ");
    diff("", "noise=2 fault=3")("a b", 1).shows("launch 3 ").shows("agreed only within the tolerance");
    diff("", "poison=2")("a b --atol 1e30", 1).shows("NaN in b");
}

#[test]
fn what_fresh_memory_holds_counts_only_where_it_is_read() {
    let sandbox = Sandbox::new();
    let record = |tape: &str, filling: &str, words: &str| {
        let mut command = sandbox.line(&format!("record -o {tape} -- {} sample=1 {words}", *HEAT));
        command.env("MALLOC_PERTURB_", filling).exits(0);
    };
    record("a", "1", "");
    record("b", "2", "");
    let fresh = |tape| sandbox.line(&format!("checksum {tape} --launch 5 --buffer counts")).exits(0).stdout;
    assert_ne!(fresh("a"), fresh("b"));
    sandbox.line("diff a b").exits(0);
    record("a", "1", "accrue=1");
    record("b", "2", "accrue=1");
    sandbox.line("diff a b").exits(1).shows("launch 6 ").shows("`counts[1]`").shows("may be uninitialised");
}

#[test]
fn pointers_in_memory_are_compared_by_where_they_point() {
    diff("chase=1", "chase=1 shift=1")("a b", 0).says("1 launch agrees");
    diff("chase=1", "chase=2 shift=1")("a b", 1).shows("byte 8").shows("`add` is 1 in a, 2 in b");
}

#[test]
fn blocks_with_equal_hashes_are_not_unpacked() {
    let sandbox = Sandbox::new();
    sandbox.heat("a", "side=256 steps=1");
    let mut bytes = fs::read(sandbox.path("a")).unwrap();
    let plate: Vec<u8> = (0..1 << 14)
        .flat_map(|i| ((i % 256 + 10 * i32::from(i / 256 % 16 < 8)) as f32).to_le_bytes())
        .collect();
    let name = warptape_tape::name_of(&plate);
    let at = bytes.windows(name.len()).position(|it| it == name).unwrap();
    bytes[at + 60] ^= 1;
    fs::write(sandbox.path("b"), bytes).unwrap();
    sandbox.line("print b --launch 1 --buffer now").exits(2).says("corrupt");
    sandbox.line("diff a b").exits(0);
}

#[test]
fn tapes_that_cannot_be_compared_say_why() {
    diff("", "chase=1")("a b", 2)
        .says("different programs: the first launches `spread`, where the second launches `chase`");
    let sandbox = Sandbox::new();
    sandbox.heat("a", "").line(&format!("record --calls-only -o b -- {}", *HEAT)).exits(0);
    sandbox.line("diff a b").exits(3).says("3 launches could not be compared");
    sandbox.line("diff a nothing").exits(2).says("cannot read nothing");
}
