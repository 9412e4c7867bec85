//! Recordings that go wrong: crashes, kills, full disks and damaged tapes.

use std::fs;
use std::os::unix::process::CommandExt;

use warptape_calls::LaunchId;
use warptape_tape::{Argument, Ending, Tape};

use crate::sandbox::{Expect, Sandbox};
use crate::tapes::column;

#[test]
fn the_launch_that_crashed_the_program_is_on_the_tape() {
    let sandbox = Sandbox::new();
    sandbox
        .line("record -o a.tape -- SCENES crash")
        .exits(128 + libc::SIGSEGV)
        .says("launch 2 never finished");
    sandbox.line("extract a.tape --launch 2 -o b.tape").exits(0);
    sandbox.line("check b.tape --report report.json").exits(1);
    assert_eq!(sandbox.error()["location"]["line"], 2);
    assert_eq!(column(&sandbox.replay("a.tape", 3), "matches"), [true.into(), serde_json::Value::Null]);
    sandbox.line("replay b.tape --on device").exits(1).says("launch 1 ended the device's process");
}

#[test]
fn a_program_killed_at_any_point_leaves_every_launch_that_had_begun() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(4));
    for _ in 0..100 {
        let delay = random.u32(..30_000);
        let mut record = sandbox.line(&format!("record -o a.tape -- SCENES doomed {delay}"));
        let printed = String::from_utf8(record.process_group(0).output().unwrap().stdout).unwrap();
        let tape = Tape::open(&sandbox.path("a.tape")).unwrap();
        tape.verify().unwrap();
        assert_eq!(tape.ending(), if delay % 2 == 1 { Ending::Open } else { Ending::Complete });
        let catalog = tape.catalog().unwrap();
        assert!(!printed.is_empty());
        for number in printed.lines().map(|line| line.parse::<u32>().unwrap()) {
            let inputs = catalog.launch(LaunchId(number.into())).unwrap().unwrap().memory.unwrap().inputs;
            assert_eq!(inputs.args[2], Argument::Bytes(number.to_le_bytes().into()));
            assert_eq!(tape.read(inputs.regions[0].before).unwrap().len(), 4096);
        }
        fs::remove_file(sandbox.path("a.tape")).unwrap();
    }
}

#[test]
fn a_tape_cut_by_a_crash_opens_and_says_so() {
    let sandbox = Sandbox::new();
    sandbox.line("record -o a.tape -- SCENES doomed 200001").process_group(0).output().unwrap();
    let bytes = fs::read(sandbox.path("a.tape")).unwrap();
    fs::write(sandbox.path("a.tape"), &bytes[..bytes.len() - 5]).unwrap();
    sandbox.line("replay a.tape --launch 1").exits(0).says("cut by a crash");
}

#[test]
fn when_writing_fails_the_program_runs_on_and_the_tape_reads() {
    let sandbox = Sandbox::new();
    sandbox.record("", "cramped", 3).says("the program ran on unrecorded");
    assert_eq!(sandbox.replay("a.tape", 3)[0]["matches"], true);
    sandbox.line("check a.tape").exits(3).says("after the tape's end");
}

#[test]
fn a_size_limit_holds() {
    let sandbox = Sandbox::new();
    sandbox.record("--max-size 500K", "steady 20", 3).says("listed without memory");
    assert!(sandbox.size("a.tape") <= 500 << 10);
    assert_eq!(sandbox.replay("a.tape", 3).len(), 20);
    sandbox.record("--max-size 4K", "plain", 3).says("ran on unrecorded");
    assert!(sandbox.size("a.tape") <= 4 << 10);
    sandbox.line("replay a.tape").exits(3).says("size limit");
}

#[test]
fn a_run_that_fails_to_start_leaves_the_old_tape() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("a.tape"), "precious").unwrap();
    sandbox.line("record -o a.tape -- ./nonesuch").exits(2);
    sandbox
        .line("record -o a.tape -- SCENES nonesuch")
        .exits(98)
        .says("never used OpenCL")
        .says("left as it was");
    assert_eq!(fs::read(sandbox.path("a.tape")).unwrap(), b"precious");
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}

#[test]
fn cut_corrupt_and_foreign_tapes_are_refused_with_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.record("", "plain", 0);
    let whole = fs::read(sandbox.path("a.tape")).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() * 3 / 4] ^= 1;
    for (bytes, cause) in [
        (&whole[..whole.len() / 2], "cut short"),
        (&whole[..20], "cut short"),
        (&flipped, "corrupt at byte"),
        (b"", "the file is empty"),
        (b"#!/bin/sh\n", "not a tape"),
    ] {
        fs::write(sandbox.path("b.tape"), bytes).unwrap();
        for command in ["replay", "check"] {
            sandbox.line(&format!("{command} b.tape")).exits(2).says(cause);
        }
    }
    sandbox.line("replay .").exits(2).says("directory");
    sandbox.line("check nonesuch").exits(2).says("cannot read nonesuch");
}
