//! `--tool` under `run` and `replay`.

use std::fs;

use serde_json::Value;

use crate::sandbox::{CORRECT, Expect, OVERRUN, Sandbox, root};

#[test]
fn run_and_replay_give_the_same_results() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("warptape_tool.h"), sandbox.warptape(&["tool-header"]).exits(0).stdout).unwrap();
    let mut cc = sandbox.command("cc");
    cc.args(["-shared", "-fPIC", "-I.", "-o", "loads.so"])
        .arg(root().join("examples/tools/loads.c"))
        .exits(0);

    let tools = "--tool icount --tool loads.so --tool cache --tool cache:line=32 --tool coverage:lcov=k.info";
    let ran = sandbox.run(&format!("{tools} --record t.tape"), CORRECT, "detach launch=3 print").exits(0);
    assert_eq!(ran.stdout, "3 ".repeat(64) + "\n");
    ran.says("loads: `k`, 3 launches\n  line        loads\n  <source>:1    192  kernel void k(");
    assert!(fs::read_to_string(sandbox.path("k.info")).unwrap().contains("DA:1,192\n"));
    let live = sandbox.report()["tools"].take();
    assert_eq!([&live["cache"]["totals"]["misses"], &live["cache#2"]["totals"]["misses"]], [6, 24]);

    let replay = |more: &[&str]| {
        sandbox.warptape(&["replay", "t.tape"]).args(tools.split(' ')).args(more).exits(0).stdout
    };
    assert_eq!(serde_json::from_str::<Value>(&replay(&["--json"])).unwrap()["tools"], live);
    assert!(replay(&["--launch", "2"]).contains("matches bit for bit\n\nicount: `k`, 1 launch\n"));

    let listed = sandbox.warptape(&["run", "--tool", "list", "--tool", "./loads.so"]).exits(0).stdout;
    assert_eq!(listed, "./loads.so  Lanes that load from memory\n");
}

#[test]
fn the_results_of_processes_are_added_up_or_missed() {
    let sandbox = Sandbox::new();
    sandbox.run("--tool mem", OVERRUN, "launch fork launch").exits(1);
    let report = sandbox.report();
    let kernels = report["tools"]["mem"]["kernels"].as_array().unwrap();
    assert_eq!(
        (kernels.len(), [&kernels[0]["launches"], &kernels[0]["totals"]["stores"]]),
        (1, [&3.into(), &192.into()])
    );
    assert_eq!(sandbox.error()["count"], 3);

    sandbox
        .run("--tool mem", CORRECT, "launch raise=9")
        .exits(3)
        .says("cannot give tools' results for 1 process");
}

#[test]
fn a_tool_that_fails_leaves_the_program_and_the_others_alone() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("warptape_tool.h"), sandbox.warptape(&["tool-header"]).exits(0).stdout).unwrap();
    let mut cc = sandbox.command("cc");
    cc.args(["-shared", "-fPIC", "-I.", "-o", "narrator.so"]);
    cc.arg(root().join("crates/warptape/tests/tools/narrator.c")).exits(0);
    let ran = sandbox
        .run("--checks none --tool narrator.so:mistake=stage --tool icount", CORRECT, "launch print")
        .exits(2);
    ran.says("error: the tool `narrator` failed at execution begin").says("icount: `k`, 1 launch");
    assert_eq!(ran.stdout, "1 ".repeat(64) + "\n");
}

#[test]
fn tools_are_listed_and_wrong_ones_cost_no_run() {
    let sandbox = Sandbox::new();
    let listed = sandbox.warptape(&["replay", "--tool", "list"]).exits(0).stdout;
    assert_eq!(listed.lines().filter(|line| !line.starts_with(' ')).count(), 12);
    assert!(listed.contains("size=128K"), "{listed}");

    let ran = sandbox.run("--tool ./absent.so", CORRECT, "platforms").exits(2);
    assert_eq!(ran.says("cannot load the tool `./absent.so`").stdout, "");
    sandbox
        .warptape(&["replay", "t.tape", "--on", "device", "--tool", "icount"])
        .exits(2)
        .says("tools run on the emulator");
}
