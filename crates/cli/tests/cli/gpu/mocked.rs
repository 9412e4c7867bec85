//! `record` and `replay --on device` on `mock.c`.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::Value;

use crate::sandbox::{Expect, Ran, Sandbox, root};

const HERE: &str = "crates/cli/tests/cli/gpu";

struct Machine(Sandbox);

impl Machine {
    fn new(has_cupti: bool) -> Self {
        let sandbox = Sandbox::new();
        let mut cc = sandbox.command("cc");
        cc.args(["-shared", "-fPIC", "-o", "libcuda.so.1"]).arg(root().join(HERE).join("mock.c"));
        cc.args((!has_cupti).then_some("-DNO_CUPTI")).exits(0);
        for name in ["libcupti.so.13", "libc10_cuda.so"] {
            symlink("libcuda.so.1", sandbox.path(name)).unwrap();
        }
        Self(sandbox)
    }

    /// The words are split at spaces.
    fn warptape(&self, words: &str) -> Command {
        let mut command = self.0.warptape(&words.split(' ').collect::<Vec<_>>());
        command.env("LD_LIBRARY_PATH", self.0.path("")).env_remove("CUDA_VISIBLE_DEVICES");
        command
    }

    fn record(&self, options: &str, scene: &str) -> Command {
        let mut command = self.warptape(format!("record -o t.tape {options}").trim());
        let python = std::env::var("WARPTAPE_TEST_PYTHON").unwrap_or("python3".into());
        command.args(["--", &python]).arg(root().join(HERE).join("program.py")).arg(scene);
        command
    }

    fn json(&self, words: &str, status: i32) -> Value {
        serde_json::from_str(&self.warptape(words).arg("--json").exits(status).stdout).unwrap()
    }

    fn check(&self, launch: u32, status: i32) -> Ran {
        self.warptape(&format!("check t.tape --launch {launch}")).exits(status)
    }
}

fn line_with(text: &str) -> String {
    let line = include_str!("program.py").lines().position(|line| line.contains(text)).unwrap() + 1;
    format!("program.py:{line}")
}

#[test]
fn a_launch_keeps_what_it_can_reach_and_replays_anywhere() {
    let machine = Machine::new(true);
    assert_eq!(machine.record("", "pointers").exits(0).says("recorded 2 launches in").stdout, "42\n");
    machine.warptape("replay t.tape").exits(0).says("2 matching bit for bit");
    let ran = machine.warptape("replay t.tape --on device --repeat 3").exits(0);
    assert!(
        ran.says("replaying on Mock GPU\nwarptape: 2 launches: 2 matching bit for bit")
            .stdout
            .contains("0.250 ms")
    );
    let moved = machine.warptape("replay t.tape --on device").env("MOCK_TAKEN", "1").exits(0);
    moved.says("memory is moved").says("2 matching bit for bit");

    machine.warptape("extract t.tape --launch 2 -o one.tape").exits(0);
    let buffers = machine.json("info one.tape buffers", 0);
    let mut sizes: Vec<_> =
        buffers.as_array().unwrap().iter().map(|it| it["size"].as_u64().unwrap()).collect();
    sizes.sort();
    // The variable, the pointer and the values.
    assert_eq!(sizes, [4, 8, 32]);
    machine.warptape("replay one.tape --on device").exits(0);
    machine.warptape("check t.tape").exits(1).says("blocks of 2000 threads");
}

#[test]
fn edited_ptx_runs_on_the_device() {
    let machine = Machine::new(true);
    machine.record("--kernel chase", "pointers").exits(0).says("1 with memory");
    machine.warptape("extract t.tape --launch 2 --format source -o k.ptx").exits(0);
    let (path, replay) = (machine.0.path("k.ptx"), "replay t.tape --launch 2 --on device --source k.ptx");
    let text = fs::read_to_string(&path).unwrap();
    fs::write(&path, text.replace("add.s32", "sub.s32")).unwrap();
    assert!(machine.warptape(replay).exits(1).stdout.contains("recorded 42, now 40"));
    fs::write(&path, text.replace(".u64 p)", ".u64 p, .param .u32 q)")).unwrap();
    machine.warptape(replay).exits(2).says("has other parameters");
    fs::write(&path, "__global__ void chase(int **where) {}").unwrap();
    machine.warptape(replay).exits(2).says("is not PTX");
}

#[test]
fn tensors_have_their_own_bounds_and_launches_their_python_lines() {
    let machine = Machine::new(true);
    assert_eq!(machine.record("", "tensors").exits(0).stdout, "1\n");
    machine.check(1, 0);
    machine.check(2, 1).says("has 8 elements").says(&line_with("cuda.cuLaunchKernel"));
    machine.check(3, 1).says("128 times");
    let flow = machine.warptape("flow t.tape").exits(0).stdout;
    assert!(flow.contains(&line_with("pool, threads)")) && flow.contains(&line_with("pool, 136)")), "{flow}");
}

#[test]
fn a_fault_leaves_its_inputs() {
    let machine = Machine::new(true);
    assert_eq!(
        machine
            .record("", "fault")
            .exits(3)
            .says("faulted on the device with CUDA_ERROR_ILLEGAL_ADDRESS")
            .stdout,
        "700\n"
    );
    machine.check(1, 1).says("error[out-of-bounds]");
    machine.warptape("replay t.tape --on device").exits(1).says("it faults on the GPU");
    machine.record("--calls-only", "fault").exits(0).says("recorded 1 launch, calls only");
}

#[test]
fn launches_are_listed_alike_with_and_without_their_memory() {
    let machine = Machine::new(true);
    let listed = |options| {
        assert_eq!(machine.record(options, "repeated").exits(0).says("recorded 3 launches").stdout, "2\n");
        let launches = machine.json("info t.tape launches", 0);
        let parts = |it: &Value| ["number", "global", "where"].map(|key| it[key].clone());
        let first_buffer = |it: &Value| it["buffers"][0]["number"].clone();
        Vec::from_iter(launches.as_array().unwrap().iter().map(|it| (parts(it), first_buffer(it))))
    };
    let whole = listed("");
    for options in ["--calls-only", "--kernel nothing", "--launches 3"] {
        assert_eq!(listed(options), whole, "{options}");
    }
    machine.warptape("replay t.tape").exits(0).says("1 matching bit for bit");
    machine.warptape("check t.tape").exits(1).says("blocks of 2000 threads");
}

#[test]
fn a_program_that_is_killed_loses_no_call() {
    let machine = Machine::new(true);
    machine.record("--calls-only", "killed").exits(137).says("recorded 3 launches, calls only");
    machine.record("--launches 2", "killed").exits(137).says("recorded 3 launches, 1 with memory");
    machine.warptape("replay t.tape").exits(0).says("1 matching bit for bit");
}

#[test]
fn a_graph_is_named_and_its_capture_left_alone() {
    let machine = Machine::new(true);
    assert_eq!(
        machine.record("", "graph").exits(3).says("inside CUDA graphs").says("recorded 1 launch in").stdout,
        "1\n"
    );
    machine.warptape("replay t.tape").exits(0);
}

#[test]
fn what_stands_in_the_way_is_named_and_the_program_runs_on() {
    let machine = Machine::new(true);
    let record = |name: &str, value: &str, words: &str| {
        assert_eq!(machine.record("", "pointers").env(name, value).exits(3).says(words).stdout, "42\n");
    };
    record("MOCK_BUSY", "1", "another profiler is attached");
    record("WARPTAPE_CUPTI", "/no/libcupti.so", "WARPTAPE_CUPTI names no CUPTI");
    record("CUDA_INJECTION64_PATH", "libm.so.6", "another tool is attached");
    let doctor =
        |machine: &Machine| String::from_utf8(machine.warptape("doctor").output().unwrap().stdout).unwrap();
    assert!(doctor(&machine).contains("Mock GPU (CUDA 13.0)"));

    machine.record("", "pointers").exits(0);
    machine
        .warptape("replay t.tape --on device")
        .env("CUDA_VISIBLE_DEVICES", "")
        .exits(3)
        .says("finds no GPU");
    machine.warptape("replay t.tape --on device --device 2").exits(2).says("1  Mock GPU");
    fs::write(machine.0.path("libcuda.so.1"), "no library").unwrap();
    machine.warptape("replay t.tape --on device").exits(3).says("install NVIDIA's driver");

    let bare = Machine::new(false);
    if !doctor(&bare).contains("CUPTI is not installed") {
        return crate::sandbox::skip("this machine has a CUPTI of its own");
    }
    assert_eq!(
        bare.record("", "pointers").exits(3).says("pip install 'nvidia-cuda-cupti==13.*'").stdout,
        "42\n"
    );
}
