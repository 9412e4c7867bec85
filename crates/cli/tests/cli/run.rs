//! What `run` finds in kernels.

use serde_json::json;

use crate::sandbox::{CORRECT, Expect, OVERRUN, Sandbox, compile, root, skip};

#[test]
fn a_correct_program_gets_its_results_and_a_summary() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run("", CORRECT, "launch=3 print").exits(0);
    assert_eq!(ran.stdout, "3 ".repeat(64) + "\n");
    assert_eq!(ran.stderr, "warptape: no findings in 3 launches\n");
    let report = sandbox.report();
    assert_eq!((&report["launches"], &report["findings"]), (&json!(3), &json!([])));
}

#[test]
fn an_overrun_is_shown_once_and_spares_the_host() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run("", OVERRUN, "launch=1000 print").exits(1);
    assert_eq!(ran.stdout, format!("0 {}\n", "7 ".repeat(63)));
    ran.says("<source>:3:").says("out[i + 1] = 7;").says("out[64]").says("work-item 63");
    ran.says("1,000 times in all").says("warptape: 1 error in 1,000 launches\n");
    assert_eq!(ran.stderr.matches("error[out-of-bounds]").count(), 1);
    assert!(!ran.stderr.contains('\x1b'));
    let error = sandbox.error();
    assert_eq!([&error["launch"], &error["count"], &error["location"]["line"]], [1, 1000, 3]);
    assert_eq!([&error["access"]["index"], &error["access"]["length"]], [64, 64]);
}

#[test]
fn checks_can_be_turned_off() {
    let ran = Sandbox::new().run("--checks NONE", OVERRUN, "launch print").exits(0);
    assert_eq!(ran.stdout, format!("0 {}\n", "7 ".repeat(63)));
    Sandbox::new().run("--checks memory,rase", CORRECT, "").exits(2).says("no check is called \"rase\"");
}

#[test]
fn a_kernel_that_does_not_compile_gives_the_log_and_the_error_code() {
    let source = "kernel void k(global int *out) {\n  out[0] = missing;\n}";
    let ran = Sandbox::new().run("", source, "launch").exits(91);
    assert!(ran.stdout.starts_with("build failed with -11\n"), "{ran:?}");
    assert!(ran.stdout.contains(":2:12: error: use of undeclared identifier 'missing'"), "{ran:?}");
}

#[test]
fn what_cannot_be_emulated_is_named_with_its_line() {
    let source = "kernel void k(global int *out) {\n  __asm__ volatile(\"nop\");\n}";
    let sandbox = Sandbox::new();
    sandbox.run("--checks memory", source, "launch=2").exits(3).says("unsupported: ").says("<source>:2:");
    let gaps = &sandbox.report()["unsupported"];
    assert_eq!(gaps.as_array().unwrap().len(), 1);
    assert_eq!([&gaps[0]["launch"], &gaps[0]["location"]["line"]], [1, 2]);
}

#[test]
fn bytes_and_findings_do_not_depend_on_the_thread_count() {
    let tickets = "kernel void k(global int *p) { int i = get_global_id(0); if (i) p[i] = atomic_inc(p); }";
    let racy = "kernel void k(global int *p) { int i = get_global_id(0); p[i * 7 % 9] = p[i + 1] * 3 + i; }";
    for (source, status) in [(tickets, 0), (racy, 1)] {
        let [one, two] = ["--threads 1", "--threads 2"].map(|threads| {
            let sandbox = Sandbox::new();
            let ran = sandbox.run(threads, source, "launch=5 print").exits(status);
            (ran.stdout, ran.stderr, sandbox.report())
        });
        assert_eq!(one, two);
    }
}

#[test]
fn the_readme_shows_what_the_example_gives() {
    let program = compile("examples/smooth.c");
    let ran = Sandbox::new().warptape(&["run", "--", &program]).current_dir(root()).exits(1);
    let readme = std::fs::read_to_string(root().join("README.md")).unwrap();
    ran.says(readme.split("```\n").nth(1).unwrap());
}

#[test]
fn pyopencl_works_with_the_systems_loader_and_with_its_own() {
    let script = "
import numpy, sys, pyopencl as cl, pyopencl.array
queue = cl.CommandQueue(cl.create_some_context())
out = cl.array.zeros(queue, 64, numpy.int32)
cl.Program(queue.context, sys.argv[1]).build().k(queue, (64,), None, out.data)
print(len(cl.get_platforms()), out.get().sum())";
    for python in ["/usr/bin/python3".into(), root().join(".venv/bin/python")] {
        let sandbox = Sandbox::new();
        if !sandbox.command(&python).args(["-c", "import pyopencl"]).status().is_ok_and(|end| end.success()) {
            skip(&format!("{} has no PyOpenCL; scripts/test installs it", python.display()));
            continue;
        }
        // The second run builds from PyOpenCL's cache of binaries.
        for _ in 0..2 {
            let mut run = sandbox.warptape(&["run", "--report", "report.json", "--"]);
            let ran = run.arg(&python).args(["-c", script, OVERRUN]).env("PYOPENCL_CTX", "portable").exits(1);
            assert_eq!(ran.stdout, "1 441\n");
            assert_eq!(sandbox.error()["location"]["line"], 3);
        }
    }
}
